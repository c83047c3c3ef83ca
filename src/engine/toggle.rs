//! The micro-optimizations and probes, and sets of them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Toggle {
    Memset,
    Procinfo,
    Labels,
    IsReset,
    TidInt8,
    IsResetLate,
    NoReset,
    ShortValues,
    Bulk,
    #[cfg(feature = "planted")]
    Planted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToggleKind {
    /// Part of `--opt=all`. Must leave the index as it is.
    Optimization,
    /// Explains a cost; runs when named.
    Probe,
    /// Builds another tree; runs when named.
    Algorithm,
}

#[derive(Debug, Clone, Copy)]
pub struct Description {
    pub toggle: Toggle,
    pub name: &'static str,
    pub kind: ToggleKind,
    pub effect: &'static str,
}

const fn describe(
    toggle: Toggle,
    name: &'static str,
    kind: ToggleKind,
    effect: &'static str,
) -> Description {
    Description {
        toggle,
        name,
        kind,
        effect,
    }
}

/// In the order of [`Toggle`].
pub const TOGGLES: &[Description] = &[
    describe(
        Toggle::Memset,
        "memset",
        ToggleKind::Optimization,
        "clear choose's result with an inline word loop, not C memset",
    ),
    describe(
        Toggle::Procinfo,
        "procinfo",
        ToggleKind::Optimization,
        "look choose up once per row, not once per level",
    ),
    describe(
        Toggle::Labels,
        "labels",
        ToggleKind::Optimization,
        "allocate no label array for unlabelled nodes",
    ),
    describe(
        Toggle::IsReset,
        "is-reset",
        ToggleKind::Optimization,
        "keep isReset in the generic context; clear it before allocating",
    ),
    describe(
        Toggle::TidInt8,
        "tid-int8",
        ToggleKind::Optimization,
        "sort TIDs as by-value int8 in the validation pass",
    ),
    describe(
        Toggle::IsResetLate,
        "is-reset-late",
        ToggleKind::Probe,
        "as is-reset, but clear the flag after allocating: no tail call",
    ),
    describe(
        Toggle::NoReset,
        "no-reset",
        ToggleKind::Probe,
        "never reset the per-tuple context: the floor",
    ),
    describe(
        Toggle::ShortValues,
        "short-values",
        ToggleKind::Probe,
        "copy the range at every level, as PostgreSQL 15 and 18 do",
    ),
    describe(
        Toggle::Bulk,
        "bulk",
        ToggleKind::Algorithm,
        "partition all rows top-down on all cores and pack the pages",
    ),
    #[cfg(feature = "planted")]
    describe(
        Toggle::Planted,
        "planted",
        ToggleKind::Optimization,
        "descend twice for one row in SPGBENCH_PLANT_EVERY",
    ),
];

impl Toggle {
    pub fn named(name: &str) -> Option<Toggle> {
        TOGGLES
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name))
            .map(|entry| entry.toggle)
    }

    pub fn description(self) -> &'static Description {
        &TOGGLES[self as usize]
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toggles(u16);

impl Toggles {
    #[inline(always)]
    pub fn has(self, toggle: Toggle) -> bool {
        self.0 & (1 << toggle as u16) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Toggle> {
        TOGGLES
            .iter()
            .map(|entry| entry.toggle)
            .filter(move |toggle| self.has(*toggle))
    }

    pub fn has_kind(self, kind: ToggleKind) -> bool {
        self.iter().any(|toggle| toggle.description().kind == kind)
    }

    pub fn names(self) -> Vec<&'static str> {
        self.iter()
            .map(|toggle| toggle.description().name)
            .collect()
    }

    pub fn union(self, other: Toggles) -> Toggles {
        Toggles(self.0 | other.0)
    }
}

impl FromIterator<Toggle> for Toggles {
    fn from_iter<I: IntoIterator<Item = Toggle>>(toggles: I) -> Toggles {
        Toggles(
            toggles
                .into_iter()
                .fold(0, |bits, toggle| bits | 1 << toggle as u16),
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_in_the_order_of_the_enum() {
        for entry in super::TOGGLES {
            assert_eq!(entry.toggle.description().name, entry.name);
        }
    }
}
