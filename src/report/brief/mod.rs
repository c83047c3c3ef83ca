//! A result in few lines: for the terminal, for a mail and for a pull request. `summary` has it all.

mod fit;
mod hunt;
mod numbers;
mod parts;
mod table;

pub use hunt::hunt;
pub use numbers::PatchNumbers;

use super::sections::Section;
use super::{markdown, plain, summary};
use crate::record::LoadedRun;
use fit::{Part, fit};

/// A screen has 24 lines, of which two go to the path of the report.
const TERMINAL_LINES: usize = 22;
const MAIL_LINES: usize = 40;
/// Without the blank ones, which Markdown does not show.
const MARKDOWN_LINES: usize = 10;

pub fn terminal(opened: &LoadedRun) -> String {
    let (run, width) = (&opened.run, plain::screen_width());
    let numbers = PatchNumbers::of(run);
    let parts = vec![
        parts::answer(opened),
        parts::best_sql(run),
        parts::warnings(opened),
        table::times(run, &numbers, width),
        parts::builds(run),
        parts::causes(opened, &numbers, width),
        parts::what_was_built(run),
        parts::phases(run),
        parts::diagnoses(run),
        parts::leads(opened, width),
        parts::functions(opened, width),
        parts::notes(run),
    ];
    on_one_screen(numbered(parts, &numbers))
}

/// A study's answer with its SQL, its warnings, and as many of its other sections as fit.
pub fn study(sections: Vec<Section>) -> String {
    // SQL belongs to the sentence before it.
    let groups = sections.chunk_by(|_, next| matches!(next, Section::Sql(_)));
    let part = |group: &[Section]| match group[0] {
        Section::Lead(_) | Section::Warning(_) => Part::whole(group.to_vec()),
        _ => Part::whole(group.to_vec()).optional(),
    };
    on_one_screen(groups.map(part).collect())
}

fn on_one_screen(parts: Vec<Part>) -> String {
    plain::screen(&fit(parts, |sections| {
        plain::screen(sections).lines().count() <= TERMINAL_LINES
    }))
}

pub fn mail(opened: &LoadedRun) -> String {
    let (run, width) = (&opened.run, plain::MAIL_WIDTH);
    let numbers = PatchNumbers::of(run);
    let parts = vec![
        parts::answer(opened),
        parts::best_sql(run),
        parts::warnings(opened),
        table::times(run, &numbers, width),
        parts::builds(run),
        parts::phases(run),
        parts::causes(opened, &numbers, width),
        parts::diagnoses_that_fit(run),
        parts::leads(opened, width).optional(),
        parts::workload(run),
        parts::machine_and_command(run),
    ];
    plain::mail(&fit(numbered(parts, &numbers), |sections| {
        plain::mail(sections).lines().count() <= MAIL_LINES
    }))
}

pub fn markdown(opened: &LoadedRun) -> String {
    let (run, width) = (&opened.run, usize::MAX);
    let numbers = PatchNumbers::of(run);
    let parts = vec![
        parts::answer(opened),
        parts::best_sql(run).optional(),
        parts::warnings(opened),
        table::times(run, &numbers, width).optional(),
        parts::builds(run).optional(),
        parts::causes_in_a_sentence(opened).optional(),
        parts::leads(opened, width).optional(),
    ];
    let visible = fit(numbered(parts, &numbers), |sections| {
        let text = markdown::render(sections);
        text.lines().filter(|line| !line.is_empty()).count() <= MARKDOWN_LINES
    });
    let mut folded = summary::full(opened);
    folded.retain(|section| !matches!(section, Section::Lead(_) | Section::Warning(_)));
    markdown::render(&visible) + &markdown::folded(&folded)
}

fn numbered(mut parts: Vec<Part>, numbers: &PatchNumbers) -> Vec<Part> {
    for section in parts.iter_mut().flat_map(Part::sections_mut) {
        numbers.apply_to(section);
    }
    parts
}
