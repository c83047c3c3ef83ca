//! Leads: the places in one profile where a known kind of small change would save work.

mod families;
mod rules;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Profile;

const MOST_LEADS: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Lead {
    pub kind: LeadKind,
    pub caller: String,
    pub callee: String,
    /// Of the call, where there is debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub calls_per_row: f64,
    /// The calls' share of all instructions, or of the time where only calls were counted. A fix
    /// saves a part of it.
    pub share_percent: f64,
    pub advice: String,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum LeadKind {
    Lookup,
    Allocation,
    SmallCopy,
    Comparison,
    Detoast,
    CallOverhead,
    Conversion,
    Reset,
}

impl LeadKind {
    pub fn name(self) -> &'static str {
        match self {
            LeadKind::Lookup => "lookup",
            LeadKind::Allocation => "allocation",
            LeadKind::SmallCopy => "small-copy",
            LeadKind::Comparison => "comparison",
            LeadKind::Detoast => "detoast",
            LeadKind::CallOverhead => "call-overhead",
            LeadKind::Conversion => "conversion",
            LeadKind::Reset => "reset",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            LeadKind::Lookup => "Look it up once, before the loop, and keep the result.",
            LeadKind::Allocation => {
                "Allocate only where the memory is needed, reuse one buffer, or use the stack."
            }
            LeadKind::SmallCopy => {
                "Give the compiler a constant length, or assign the fields, to spare the call."
            }
            LeadKind::Comparison => {
                "Compare the values directly, through sort support or a specialised sort."
            }
            LeadKind::Detoast => "Detoast the value once, or read its short header as it is.",
            LeadKind::CallOverhead => "Inline the function, or test its usual case in the caller.",
            LeadKind::Conversion => "Convert the value directly, not by way of text.",
            LeadKind::Reset => "Skip the reset where nothing was allocated.",
        }
    }
}

/// Largest first. Empty without exact calls on a known number of rows. `table_rows` are those that
/// the profile's time stands for.
pub fn leads(profile: &Profile, table_rows: u64) -> Vec<Lead> {
    let mut leads = rules::apply(profile, table_rows).unwrap_or_default();
    leads.sort_by(|a, b| b.share_percent.total_cmp(&a.share_percent));
    // Tiny functions are many, and must not crowd out a lead of another kind.
    let mut overheads = 0;
    leads.retain(|lead| {
        overheads += usize::from(lead.kind == LeadKind::CallOverhead);
        lead.kind != LeadKind::CallOverhead || overheads <= 2
    });
    leads.truncate(MOST_LEADS);
    leads
}
