//! What is said about a run: the answer, then the evidence, then the advice.

mod identity;
mod indexes;
pub mod layouts;
mod opening;
mod profiles;
mod provenance;
mod resources;
mod tables;
mod times;
pub mod variants;

pub(super) use opening::{layout_allowance, rounds, warnings, workload};
pub use opening::{opening, run_warnings};
pub use profiles::{
    function_tables, only_profile, partial_profile, shown_profiles, what_profiles_measure,
    where_to_look,
};
pub(super) use provenance::statement;
pub use resources::phase_names;
pub(super) use times::step_of;

use crate::record::{Diagnosis, LoadedRun, Run};
use crate::report::sections::{Section, Table};
use crate::report::{builds, causes, timeline};

pub fn full(opened: &LoadedRun) -> Vec<Section> {
    let mut sections = opening(opened);
    sections.extend(times(&opened.run));
    sections.extend(causes::of_run(opened, 8));
    sections.extend(evidence(opened));
    sections.extend(function_tables(opened, 15));
    sections.extend(advice(&opened.run));
    sections.extend(where_to_look(opened));
    sections.extend(details(&opened.run));
    sections
}

pub fn times(run: &Run) -> Vec<Section> {
    let tables = [times::times(run), times::steps(run)];
    let sections = tables.into_iter().filter_map(Table::into_section);
    sections.chain(builds::describe(run, usize::MAX)).collect()
}

pub fn evidence(opened: &LoadedRun) -> Vec<Section> {
    let run = &opened.run;
    let mut sections = Vec::from_iter(layouts::spread(run));
    let tables = [
        times::instructions(run),
        resources::phases(run),
        times::queries(run),
        times::writes(run),
        indexes::sizes(run),
        resources::resources(run),
        times::other_changes(run),
    ];
    sections.extend(tables.into_iter().filter_map(Table::into_section));
    sections.extend(timeline::describe(opened));
    sections.extend(identity::describe(run));
    sections.extend(indexes::checks(run));
    sections.extend(provenance::search(run));
    sections
}

pub fn advice(run: &Run) -> Vec<Section> {
    [notes(run), diagnoses(&run.diagnoses)].concat()
}

pub fn notes(run: &Run) -> Vec<Section> {
    let mut sections = Vec::new();
    for variant in &run.variants {
        for notice in &variant.notices {
            let note = format!("{}'s server said: {notice}", variant.name);
            sections.push(Section::Note(note));
        }
    }
    sections.extend(run.metadata.notes.iter().cloned().map(Section::Note));
    sections
}

pub fn diagnoses(all: &[Diagnosis]) -> Vec<Section> {
    let mut sections = Vec::new();
    for diagnosis in all {
        let text = format!("Diagnosis: {} {}", diagnosis.finding, diagnosis.advice);
        sections.push(Section::Text(text.trim_end().into()));
        sections.extend(diagnosis.sql.clone().map(Section::Sql));
    }
    sections
}

pub fn details(run: &Run) -> Vec<Section> {
    let tables = [
        resources::counters(run),
        indexes::shapes(run),
        provenance::servers(run),
    ];
    let mut sections: Vec<Section> = tables.into_iter().filter_map(Table::into_section).collect();
    sections.extend(provenance::shared_settings(run));
    sections.extend(provenance::code(run));
    sections.extend(provenance::workload(run));
    sections.push(provenance::machine_and_command(run));
    sections
}
