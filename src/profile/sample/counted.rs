//! Gives Callgrind's counts the lines and machine code that samples have, from the same binaries.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::binary::{Binary, BinaryCache};
use super::debug_files::FileSystem;
use super::roots::{ProcessRole, below_dispatcher};
use crate::profile::lines::Frame;
use crate::profile::work::{Context, Costs, Position, Work};
use crate::profile::{Recording, Stacks};

/// The counts of functions with less of the whole are not set beside their machine code.
const SMALLEST_SHARE_FOR_CODE: f64 = 5e-4;

/// Finds addresses in the files that Callgrind names, which must not have changed since.
pub struct Locator {
    cache: BinaryCache,
    binaries: FxHashMap<Arc<str>, Option<Rc<Binary>>>,
    known: FxHashMap<(Arc<str>, u64), Frame>,
    /// Applied to each frame that is found.
    adjust: fn(&mut Frame),
}

impl Locator {
    pub fn new(adjust: fn(&mut Frame)) -> Locator {
        Locator {
            cache: BinaryCache::default(),
            binaries: FxHashMap::default(),
            known: FxHashMap::default(),
            adjust,
        }
    }

    fn frame(&mut self, context: &Context, position: &Position) -> &Frame {
        let object = &context.object;
        let frame = self.known.entry((object.clone(), position.address));
        frame.or_insert_with(|| {
            let binary = self.binaries.entry(object.clone()).or_insert_with(|| {
                let files = FileSystem { root: "/".into() };
                self.cache.read(files.open(Path::new(&**object))?, &files)
            });
            let mut frame = match binary {
                Some(binary) => binary.frame_at(context.symbol.clone(), position.address),
                None => Frame::named(&context.symbol),
            };
            (self.adjust)(&mut frame);
            frame
        })
    }

    /// Makes the counts of a build of `rows` rows the recording's work.
    pub fn record(&mut self, costs: &Costs, rows: u64, recording: &mut Recording) {
        let work = costs.to_work(rows, |context, position| {
            let origin = self.frame(context, position).origin.as_ref()?;
            recording.note_files(origin);
            Some(origin.place.clone())
        });
        let smallest = SMALLEST_SHARE_FOR_CODE * work.instructions().unwrap_or(0) as f64;
        let mut large = Vec::from_iter(&work.functions);
        large.retain(|function| function.instructions.unwrap_or(0) as f64 >= smallest);
        let is_large = |context: &Context| large.iter().any(|it| it.symbol == context.symbol);
        let wanted: Vec<bool> = costs.contexts.iter().map(is_large).collect();
        for own in costs.own.iter().filter(|own| wanted[own.context]) {
            let frame = self.frame(&costs.contexts[own.context], &own.position);
            if let Some(cost) = recording.code.at(frame) {
                cost.count += own.cost;
            }
        }
        let mut calls = Vec::from_iter(costs.calls.iter().filter(|call| wanted[call.caller]));
        // An indirect call is named after its most frequent target, which comes last.
        calls.sort_by_key(|call| call.calls);
        let mut seen = FxHashSet::default();
        for call in calls {
            let caller = &costs.contexts[call.caller];
            if let Some(cost) = recording.code.at(self.frame(caller, &call.position)) {
                // Callgrind adds the jump in a library's linkage table to the call's own count.
                if seen.insert((&caller.object, call.position.address)) {
                    cost.count = 0;
                }
                cost.count += call.calls;
                cost.callee = Some(costs.contexts[call.callee].symbol.clone());
            }
        }
        recording.work = Some(work);
    }
}

/// Starts a server's counted stacks as its sampled ones start.
pub fn root_at_statement(work: &mut Work) {
    let Some(stacks) = &mut work.stacks else {
        return;
    };
    let mut rooted = Stacks::default();
    for (names, weight) in stacks.sorted() {
        let root = [ProcessRole::Leader.root()];
        rooted.add_named(root.into_iter().chain(below_dispatcher(&names)), weight);
    }
    *stacks = rooted;
}
