//! One variant's build of a range of rows, whichever the experiment.

use std::hint::black_box;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::engine::btree::{ConcurrentBuild, build_concurrently};
use crate::engine::count_scan::count_rows;
use crate::engine::page::{PAGE_SIZE, Page};
use crate::engine::rows::Rows;
use crate::engine::spgist::{Builder, empty_index, seeded_draws};
use crate::engine::toggle::{Toggle, Toggles};
use crate::engine::value::ValueType;
use crate::engine::{BuildError, bulk, heap};
use crate::error::{Result, bad_input};
use crate::os::clock::{Elapsed, Stopwatch};
use crate::record::Phase;
use crate::workload::{Dataset, Experiment};

/// The function that holds all of a build's work, where profiles start and instructions are
/// counted.
pub const ROOT: &str = "index_build";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub experiment: Experiment,
    pub value_type: ValueType,
    pub seed: u64,
}

impl Task {
    pub fn of(dataset: &Dataset) -> Task {
        Task {
            experiment: dataset.experiment.clone(),
            value_type: dataset.rows.value_type,
            seed: dataset.seed,
        }
    }
}

/// What all variants read. Making it is not timed.
pub struct BuildInput {
    pub rows: Rows,
    heap: Vec<Page>,
    /// The index as it is before these rows.
    snapshot: Option<Vec<Page>>,
}

impl BuildInput {
    pub fn new(task: &Task, rows: Rows, snapshot: Option<Vec<Page>>) -> BuildInput {
        let heap = match task.experiment {
            Experiment::CountScan => heap::load(&rows, 0),
            Experiment::BtreeConcurrently { late_rows } => {
                heap::load(&rows, late_rows.min(rows.len()))
            }
            _ => Vec::new(),
        };
        BuildInput {
            rows,
            heap,
            snapshot,
        }
    }
}

/// Generous, so that the array of pages is not moved in the middle of a timed slice.
pub fn index_bytes(rows: &Rows) -> usize {
    2 * (rows.value_bytes() + 24 * rows.len()) + 8 * PAGE_SIZE
}

/// The `nth` of `count` equal parts of a build. A sort has no equal parts, so there a slice is the
/// work up to its next pause, and it takes as many as it needs.
#[derive(Debug, Clone, Copy)]
pub struct Slice {
    pub nth: usize,
    pub count: usize,
}

impl Slice {
    pub const WHOLE: Slice = Slice { nth: 0, count: 1 };

    fn is_whole(self) -> bool {
        self.count == 1
    }

    fn of(self, len: usize) -> Range<usize> {
        self.nth * len / self.count..(self.nth + 1) * len / self.count
    }
}

pub struct Build<'a> {
    task: &'a Task,
    input: &'a BuildInput,
    toggles: Toggles,
    builder: Option<Builder>,
    /// A concurrent build that has begun and not ended.
    paused: Option<ConcurrentBuild<'a>>,
    pages: Vec<Page>,
    pub depth: Option<u32>,
    pub phases: Vec<Phase>,
}

impl<'a> Build<'a> {
    pub fn new(task: &'a Task, input: &'a BuildInput, toggles: Toggles) -> Self {
        let mut pages = Vec::new();
        if matches!(task.experiment, Experiment::Spgist(_)) && !toggles.has(Toggle::Bulk) {
            let snapshot = input.snapshot.as_deref().unwrap_or_default();
            pages.reserve(snapshot.len() + index_bytes(&input.rows) / PAGE_SIZE);
            pages.extend_from_slice(snapshot);
        }
        Build {
            task,
            input,
            toggles,
            builder: None,
            paused: None,
            pages,
            depth: None,
            phases: Vec::new(),
        }
    }

    /// Work that cannot be sliced must be given `Slice::WHOLE`.
    #[inline(always)]
    pub fn run(&mut self, slice: Slice, layout: usize) -> Result<()> {
        index_build(self, slice, layout).map_err(|error| bad_input!("{error}"))
    }

    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }

    /// Takes a concurrent build to its next pause, and books the time to its phase.
    #[inline(always)]
    fn step(&mut self, layout: usize) {
        let begin = || build_concurrently(&self.input.heap, self.toggles, layout);
        let mut build = self.paused.take().unwrap_or_else(begin);
        let mut watch = Stopwatch::of_thread();
        let step = build.step();
        let (name, seconds) = (step.stage.name(), watch.lap().cpu);
        match self.phases.last_mut() {
            Some(phase) if phase.name == name => phase.seconds += seconds,
            _ => self.phases.push(Phase {
                name: name.into(),
                seconds,
            }),
        }
        match step.tree {
            Some(tree) => {
                self.pages = tree.pages;
                self.depth = Some(tree.depth);
            }
            None => self.paused = Some(build),
        }
    }

    pub fn into_pages(self) -> Vec<Page> {
        self.builder.map_or(self.pages, Builder::finish)
    }
}

#[inline(never)]
fn index_build(build: &mut Build, slice: Slice, layout: usize) -> Result<(), BuildError> {
    let Build {
        task,
        input,
        toggles,
        ..
    } = *build;
    match task.experiment {
        Experiment::Spgist(definition) => {
            match bulk::for_class(definition.class).filter(|_| toggles.has(Toggle::Bulk)) {
                Some(bulk) => build.pages = bulk(&input.rows)?,
                None => {
                    let builder = build.builder.get_or_insert_with(|| {
                        if build.pages.is_empty() {
                            build.pages.extend(empty_index());
                        }
                        Builder::new(
                            definition,
                            toggles,
                            seeded_draws(task.seed),
                            std::mem::take(&mut build.pages),
                        )
                    });
                    builder.insert(&input.rows, slice.of(input.rows.len()), layout)?;
                }
            }
        }
        Experiment::CountScan => drop(black_box(count_rows(
            &input.heap[slice.of(input.heap.len())],
            toggles,
            layout,
        ))),
        Experiment::BtreeConcurrently { .. } => {
            build.step(layout);
            while slice.is_whole() && build.is_paused() {
                build.step(layout);
            }
        }
        Experiment::OnServers { .. } => unreachable!("no engine variant is chosen for it"),
    }
    // Not a tail call, so that this frame stays on every stack.
    black_box(Ok(()))
}

/// One whole build in this process.
pub fn build_once(task: &Task, rows: Rows, toggles: Toggles) -> Result<Elapsed> {
    let input = BuildInput::new(task, rows, None);
    let mut build = Build::new(task, &input, toggles);
    let mut watch = Stopwatch::of_process();
    build.run(Slice::WHOLE, 0)?;
    Ok(watch.lap())
}
