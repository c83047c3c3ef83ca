//! Reads the rows' keys into memory that the partitioning may reorder.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::arena;
use super::partition::Item;
use crate::engine::calls::count_call;
use crate::engine::datum::Datum;
use crate::engine::rows::Rows;

const ROWS_PER_TASK: usize = 1 << 14;

pub struct Keys<K> {
    pub values: Vec<Item<K>>,
    pub nulls: Vec<Item<()>>,
}

/// Reads every row's key, or gives `None` if `key` cannot hold one of them.
#[inline(never)]
pub fn read_keys<K: Copy + Send + Zeroable>(
    rows: &Rows,
    key: impl Fn(Datum) -> Option<K> + Sync,
) -> Option<Keys<K>> {
    count_call();
    let tids = rows.parts().tids;
    let mut values: Vec<Item<K>> = arena::zeroed(rows.len());
    let nulls = values
        .par_chunks_mut(ROWS_PER_TASK)
        .enumerate()
        .map(|(task, items)| {
            let mut nulls = Vec::new();
            for (item, row) in items.iter_mut().zip(task * ROWS_PER_TASK..) {
                match rows.value(row) {
                    Some(value) => {
                        *item = Item {
                            key: key(value)?,
                            row: tids[row],
                        }
                    }
                    None => nulls.push(Item {
                        key: (),
                        row: tids[row],
                    }),
                }
            }
            Some(nulls)
        });
    let nulls = nulls.collect::<Option<Vec<_>>>()?.concat();
    if !nulls.is_empty() {
        // No row has the TID of all zeros that the nulls' slots still hold.
        values.retain(|item| item.row != [0; 6]);
    }
    Some(Keys { values, nulls })
}
