//! Why a build stops.

/// A server stops on the same rows, but for `Unordered`.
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
}
