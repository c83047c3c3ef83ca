//! Samples and counts by machine instruction, with the code itself. A run keeps it, since its
//! binaries are linked anew for each layout and removed afterwards.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::lines::{Frame, SourceLine};
use super::names::{clean, libc_routine};
use crate::error::Result;
use crate::os::objdump::{Instruction, disassemble};

/// How many functions a run keeps the code of, by their samples and again by their instructions.
const KEPT_FUNCTIONS: usize = 40;

/// The code of one function in one binary.
#[derive(Debug)]
pub struct Body {
    pub address: u64,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct CodePosition {
    pub body: Arc<Body>,
    /// From the body's start. For a caller's frame it lies inside the call instruction.
    pub offset: u32,
}

/// What is known of the instruction at one offset.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct InstructionCost {
    pub samples: f64,
    /// Taken in the functions that it called.
    pub call_samples: f64,
    /// How often the counted build ran it.
    pub count: u64,
    /// As counted. Otherwise it is the next frame of a sample, which a tail call may have replaced.
    pub callee: Option<String>,
    pub line: Option<SourceLine>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FunctionCode {
    pub symbol: String,
    /// In the first layout that it was seen in.
    pub address: u64,
    pub bytes: Vec<u8>,
    /// By offset.
    pub costs: BTreeMap<u32, InstructionCost>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MachineCode {
    /// As Rust names it, such as `x86_64`.
    pub architecture: String,
    pub functions: Vec<FunctionCode>,
}

impl MachineCode {
    pub fn instructions_of(&self, function: &FunctionCode) -> Result<Vec<Instruction>> {
        disassemble(&function.bytes, &self.architecture)
    }
}

/// By name and size. A function has the same of both in every layout, and its clones differ in size.
#[derive(Debug, Clone, Default)]
pub struct CodeCosts(BTreeMap<(String, usize), FunctionCode>);

impl CodeCosts {
    /// `None` for a frame whose code is not known.
    pub fn at(&mut self, frame: &Frame) -> Option<&mut InstructionCost> {
        let CodePosition { body, offset } = frame.code.as_ref()?;
        let symbol = libc_routine(&clean(&frame.name)).to_string();
        let function = self.0.entry((symbol.clone(), body.bytes.len()));
        let function = function.or_insert_with(|| FunctionCode {
            symbol,
            address: body.address,
            bytes: body.bytes.clone(),
            costs: BTreeMap::new(),
        });
        let cost = function.costs.entry(*offset).or_default();
        if cost.line.is_none() {
            cost.line = frame.origin.as_ref().map(|it| it.place.innermost().clone());
        }
        Some(cost)
    }

    /// `frames` is root first.
    pub fn add_samples(&mut self, frames: &[Frame], samples: f64) {
        for (depth, frame) in frames.iter().enumerate() {
            // A call that recurs counts once in a stack.
            let recurs = frames[depth + 1..]
                .iter()
                .rev()
                .skip(1)
                .any(|it| it.name == frame.name);
            match (self.at(frame), frames.get(depth + 1)) {
                (Some(cost), None) => cost.samples += samples,
                (Some(cost), Some(callee)) if !recurs => {
                    cost.call_samples += samples;
                    cost.callee.get_or_insert_with(|| clean(&callee.name));
                }
                _ => {}
            }
        }
    }

    /// `None` if no function's code is known.
    pub fn hottest(&self) -> Option<MachineCode> {
        let sizes: [fn(&InstructionCost) -> f64; 2] = [|it| it.samples, |it| it.count as f64];
        let mut kept = BTreeMap::new();
        for size in sizes {
            let sum = |function: &FunctionCode| function.costs.values().map(size).sum::<f64>();
            let mut all = Vec::from_iter(self.0.iter().map(|entry| (sum(entry.1), entry)));
            all.retain(|(sum, _)| *sum > 0.0);
            all.sort_by(|a, b| b.0.total_cmp(&a.0));
            kept.extend(all.into_iter().take(KEPT_FUNCTIONS).map(|(_, entry)| entry));
        }
        (!kept.is_empty()).then(|| MachineCode {
            architecture: std::env::consts::ARCH.into(),
            functions: kept.into_values().cloned().collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
