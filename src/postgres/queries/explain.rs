//! What `EXPLAIN (ANALYZE, FORMAT JSON)` says of a query.

use serde_json::Value;

use crate::error::{Context, Result, failure};
use crate::postgres::indexes::IndexInfo;

const BLOCKS: [&str; 4] = [
    "Shared Hit Blocks",
    "Shared Read Blocks",
    "Local Hit Blocks",
    "Local Read Blocks",
];
const HEAP_BLOCKS: [&str; 2] = ["Exact Heap Blocks", "Lossy Heap Blocks"];

pub struct Explained(Value);

/// What a plan did with the indexes that were built.
pub struct IndexUse {
    /// With the table's pages, unless `heap_pages` has those.
    pub pages: u64,
    pub heap_pages: Option<u64>,
    /// Whether the index was asked for the nearest neighbours of a value.
    pub orders_by_distance: bool,
}

impl Explained {
    pub fn parse(json: &str) -> Result<Explained> {
        let mut plans: Value = serde_json::from_str(json).or_fail("cannot read a query's plan")?;
        Ok(Explained(plans[0].take()))
    }

    /// Without planning, and without sending the result.
    pub fn seconds(&self) -> Result<f64> {
        match self.0["Execution Time"].as_f64() {
            Some(milliseconds) => Ok(milliseconds / 1e3),
            None => Err(failure!("a query's plan does not say how long it took")),
        }
    }

    /// `None` if the plan has no scan of these indexes.
    pub fn index_use(&self, indexes: &[IndexInfo]) -> Option<IndexUse> {
        let is_ours = |node: &&Value| {
            let mut names = indexes.iter().map(|index| &index.bare_name);
            names.any(|name| node["Index Name"] == *name)
        };
        let all = nodes(&self.0["Plan"]);
        let scans: Vec<&Value> = all.iter().copied().filter(is_ours).collect();
        if scans.is_empty() {
            return None;
        }
        let mut heap_pages = None;
        if scans
            .iter()
            .all(|scan| scan["Node Type"] == "Bitmap Index Scan")
        {
            let above_ours = all.iter().filter(|node| nodes(node).iter().any(is_ours));
            heap_pages = Some(above_ours.map(|node| sum(node, &HEAP_BLOCKS)).sum());
        }
        Some(IndexUse {
            pages: scans.iter().map(|scan| sum(scan, &BLOCKS)).sum(),
            heap_pages,
            orders_by_distance: scans.iter().any(|scan| !scan["Order By"].is_null()),
        })
    }
}

/// This node and all below it.
fn nodes(node: &Value) -> Vec<&Value> {
    let children = node["Plans"].as_array().into_iter().flatten();
    let mut all = vec![node];
    all.extend(children.flat_map(nodes));
    all
}

fn sum(node: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| node[key].as_u64()).sum()
}
