//! Why a build stops.

/// A server stops on the same rows, but for those that only `bulk` refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    #[error(
        "a point is in no quadrant of its centroid, because of NaN, opposite infinities or \
         rounding at a distance of 1e-6; PostgreSQL fails on these rows too \
         (\"getQuadrant: impossible case\")"
    )]
    NoQuadrant,
    #[error("`bulk` cannot partition NaN coordinates")]
    Unordered,
    #[error(
        "`bulk` cannot build a tree of over {0} levels, which these rows need: a text is \
         megabytes long, or thousands of texts each continue another"
    )]
    TooDeep(u32),
}
