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

pub use opening::{opening, run_warnings};
pub use profiles::{function_tables, partial_profile, shown_profiles, what_profiles_measure};
pub use resources::phase_names;

use crate::record::{Diagnosis, Opened, Run};
use crate::report::blocks::{Block, Table};
use crate::report::timeline;

/// For the terminal.
pub fn brief(opened: &Opened) -> Vec<Block> {
    let mut blocks = opening(opened);
    blocks.extend(provenance::statement(&opened.run));
    blocks.extend(evidence(opened));
    blocks.extend(function_tables(opened, 10));
    blocks.extend(advice(&opened.run));
    blocks
}

pub fn full(opened: &Opened) -> Vec<Block> {
    let mut blocks = opening(opened);
    blocks.extend(evidence(opened));
    blocks.extend(function_tables(opened, 15));
    blocks.extend(advice(&opened.run));
    blocks.extend(details(&opened.run));
    blocks
}

pub fn evidence(opened: &Opened) -> Vec<Block> {
    let run = &opened.run;
    let times = [times::times(run), times::steps(run)];
    let mut blocks: Vec<Block> = times.into_iter().filter_map(Table::into_block).collect();
    blocks.extend(layouts::spread(run));
    let tables = [
        times::instructions(run),
        resources::phases(run),
        times::queries(run),
        times::writes(run),
        indexes::sizes(run),
        resources::resources(run),
    ];
    blocks.extend(tables.into_iter().filter_map(Table::into_block));
    blocks.extend(timeline::describe(opened));
    blocks.extend(identity::describe(run));
    blocks.extend(indexes::checks(run));
    blocks.extend(provenance::search(run));
    blocks
}

pub fn advice(run: &Run) -> Vec<Block> {
    let mut blocks = Vec::new();
    for variant in &run.variants {
        for notice in &variant.notices {
            let note = format!("{}'s server said: {notice}", variant.name);
            blocks.push(Block::Note(note));
        }
    }
    blocks.extend(run.notes.iter().cloned().map(Block::Note));
    blocks.extend(diagnoses(&run.diagnoses));
    blocks
}

pub fn diagnoses(all: &[Diagnosis]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for diagnosis in all {
        let text = format!("Diagnosis: {} {}", diagnosis.finding, diagnosis.advice);
        blocks.push(Block::Text(text));
        blocks.extend(diagnosis.sql.clone().map(Block::Sql));
    }
    blocks
}

pub fn details(run: &Run) -> Vec<Block> {
    let tables = [
        resources::counters(run),
        indexes::shapes(run),
        provenance::servers(run),
    ];
    let mut blocks: Vec<Block> = tables.into_iter().filter_map(Table::into_block).collect();
    blocks.extend(provenance::code(run));
    blocks.extend(provenance::workload(run));
    blocks.push(provenance::machine_and_command(run));
    blocks
}
