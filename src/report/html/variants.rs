//! The table that says what each variant is, and leads to its flamegraphs.

use super::Neighbours;
use super::markup::{escape, link};
use crate::record::{LoadedRun, Variant};
use crate::report::difference::Orientation;
use crate::report::flamegraph::compared_with;
use crate::report::summary::variants::description;

pub fn render(opened: &LoadedRun, neighbours: Neighbours) -> String {
    let has_links = neighbours == Neighbours::Svgs && !opened.profiles.is_empty();
    let mut rows = "<tr><th>variant</th><th>what it is</th>".to_string();
    if has_links {
        rows += "<th>flamegraphs as SVG</th>";
    }
    for variant in &opened.run.variants {
        let description = escape(&description(&opened.run, variant));
        let name = escape(&variant.name);
        rows += &format!("</tr>\n<tr><td>{name}</td><td>{description}</td>");
        if has_links {
            rows += &format!("<td>{}</td>", links(opened, variant));
        }
    }
    format!("<h2>The variants</h2>\n<table class=\"variants\">\n{rows}</tr></table>\n")
}

fn links(opened: &LoadedRun, variant: &Variant) -> String {
    let name = &variant.name;
    if opened.profile(name).is_err() {
        return String::new();
    }
    let mut links = vec![link(&format!("{name}.svg"), "profile")];
    if compared_with(opened, name).is_some() {
        for (orientation, text) in [
            (Orientation::CallersFirst, "difference"),
            (Orientation::Inverted, "inverted"),
        ] {
            links.push(link(&orientation.file(&format!("{name}.")), text));
        }
    }
    links.join(" ")
}
