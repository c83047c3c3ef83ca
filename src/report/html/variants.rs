//! The table that says what each variant is. It names the SVGs and does not link to them, since a
//! page may be sent alone.

use super::markup::escape;
use crate::record::{LoadedRun, Variant};
use crate::report::difference::Orientation;
use crate::report::flamegraph::compared_with;
use crate::report::summary::variants::description;

pub fn render(opened: &LoadedRun) -> String {
    let has_svgs = !opened.profiles.is_empty();
    let mut rows = "<tr><th>variant</th><th>what it is</th>".to_string();
    if has_svgs {
        rows += "<th>flamegraphs in the run's folder</th>";
    }
    for variant in &opened.run.variants {
        let description = escape(&description(&opened.run, variant));
        let name = escape(&variant.name);
        rows += &format!("</tr>\n<tr><td>{name}</td><td>{description}</td>");
        if has_svgs {
            let code = |file: &String| format!("<code>{}</code> ", escape(file));
            let files: String = svgs(opened, variant).iter().map(code).collect();
            rows += &format!("<td>{files}</td>");
        }
    }
    format!("<table class=\"variants\">\n{rows}</tr></table>\n")
}

fn svgs(opened: &LoadedRun, variant: &Variant) -> Vec<String> {
    let name = &variant.name;
    if opened.profile(name).is_err() {
        return Vec::new();
    }
    let mut files = vec![format!("{name}.svg")];
    if compared_with(opened, name).is_some() {
        let orientations = [Orientation::CallersFirst, Orientation::Inverted];
        files.extend(orientations.map(|it| it.file(&format!("{name}."))));
    }
    files
}
