//! The figures that a walk over a tree collects.

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TreeFigures {
    /// Live leaf tuples, nulls included.
    pub leaf_tuples: u64,
    pub inner_tuples: u64,
    /// The most inner tuples on one path.
    pub depth: u32,
    /// Inner tuples above the average row.
    pub mean_depth: f64,
    /// Rows by depth, in at most 16 bands of equal width.
    pub rows_by_depth: Vec<RowsAtDepths>,
    /// Children of the average inner tuple.
    pub fan_out: f64,
    pub leaf_pages: u64,
    pub inner_pages: u64,
    /// Pages with no live tuple.
    pub free_pages: u64,
    pub leaf_fill_percent: f64,
    pub inner_fill_percent: f64,
    pub all_the_same_tuples: u64,
    pub dead_tuples: u64,
    pub redirect_tuples: u64,
    pub placeholder_tuples: u64,
    pub nulls: NullsFigures,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RowsAtDepths {
    pub from: u32,
    pub to: u32,
    pub rows: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct NullsFigures {
    pub leaf_tuples: u64,
    pub inner_tuples: u64,
    pub depth: u32,
}

impl TreeFigures {
    /// Fills in what follows from the number of rows at each depth.
    pub(super) fn set_depths(&mut self, rows_at: &[u64]) {
        let weighted: u64 = rows_at
            .iter()
            .zip(0..)
            .map(|(rows, depth)| rows * depth)
            .sum();
        self.mean_depth = weighted as f64 / rows_at.iter().sum::<u64>().max(1) as f64;
        let width = rows_at.len().div_ceil(16).max(1);
        let bands = rows_at.chunks(width).zip((0..).step_by(width));
        let bands = bands.map(|(band, from)| RowsAtDepths {
            from,
            to: from + band.len() as u32 - 1,
            rows: band.iter().sum(),
        });
        self.rows_by_depth = bands.skip_while(|band| band.rows == 0).collect();
    }
}
