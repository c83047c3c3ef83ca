//! The parts of a concurrent build, which are timed apart.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// All that a plain CREATE INDEX does.
    Build,
    TidCollect,
    TidSort,
    Merge,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Phase::Build => "build",
            Phase::TidCollect => "tid-collect",
            Phase::TidSort => "tid-sort",
            Phase::Merge => "merge",
        }
    }
}

/// Is told of each phase as it ends.
pub type OnPhase<'a> = &'a mut dyn FnMut(Phase);
