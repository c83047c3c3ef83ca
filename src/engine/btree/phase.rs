//! The parts of a concurrent build, which are timed apart.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuildStage {
    /// All that a plain CREATE INDEX does.
    Build,
    TidCollect,
    TidSort,
    Merge,
}

impl BuildStage {
    pub fn name(self) -> &'static str {
        match self {
            BuildStage::Build => "build",
            BuildStage::TidCollect => "tid-collect",
            BuildStage::TidSort => "tid-sort",
            BuildStage::Merge => "merge",
        }
    }
}
