//! Stacks from a call graph. The cost of a context is divided among its callers in proportion, so
//! a stack is exact as far as the file tells contexts apart.

use std::collections::BTreeMap;

use super::costs::Costs;
use crate::profile::stacks::{FrameId, Stacks};

/// A callee with less of the whole stays with its caller, which bounds the number of stacks.
const NARROWEST_SHARE: f64 = 2e-5;
const DEEPEST: usize = 128;

#[derive(Default, Clone)]
struct Outflow {
    own: f64,
    callees: BTreeMap<usize, f64>,
}

struct Unfolding {
    outflows: Vec<Outflow>,
    frames: Vec<FrameId>,
    narrowest: f64,
    /// The contexts from the root to the present one.
    path: Vec<usize>,
    stacks: Stacks,
}

pub fn unfold(costs: &Costs) -> Stacks {
    let mut outflows = vec![Outflow::default(); costs.contexts.len()];
    let mut inflows = vec![0.0; costs.contexts.len()];
    for cost in &costs.own {
        outflows[cost.context].own += cost.cost as f64;
    }
    for call in &costs.calls {
        let callees = &mut outflows[call.caller].callees;
        *callees.entry(call.callee).or_default() += call.cost as f64;
        inflows[call.callee] += call.cost as f64;
    }
    let mut stacks = Stacks::default();
    let names = costs.contexts.iter().map(|it| it.symbol.as_bytes());
    // What no call accounts for began in its context.
    let from_nowhere = |(outflow, inflow): (&Outflow, f64)| {
        (outflow.own + outflow.callees.values().sum::<f64>() - inflow).max(0.0)
    };
    let roots = Vec::from_iter(outflows.iter().zip(inflows).map(from_nowhere));
    let mut unfolding = Unfolding {
        frames: names.map(|name| stacks.frame(name)).collect(),
        narrowest: NARROWEST_SHARE * roots.iter().sum::<f64>(),
        outflows,
        path: Vec::new(),
        stacks,
    };
    for (context, weight) in roots.into_iter().enumerate() {
        if weight > unfolding.narrowest {
            unfolding.descend(context, weight);
        }
    }
    unfolding.stacks
}

impl Unfolding {
    fn descend(&mut self, context: usize, weight: f64) {
        self.path.push(context);
        let Outflow { own, mut callees } = self.outflows[context].clone();
        // The cost of a call that leads back is part of the costs on the way to it.
        callees.retain(|callee, _| !self.path.contains(callee));
        let whole = own + callees.values().sum::<f64>();
        let mut left = weight;
        for (callee, cost) in callees {
            let part = weight * cost / whole;
            if part > self.narrowest && self.path.len() < DEEPEST {
                self.descend(callee, part);
                left -= part;
            }
        }
        let mut frames: Vec<FrameId> = self.path.iter().map(|at| self.frames[*at]).collect();
        frames.dedup();
        self.stacks.add(&frames, left.round());
        self.path.pop();
    }
}
