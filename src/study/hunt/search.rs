//! Screens many shapes cheaply, reduces the worst, and confirms them on fresh rounds.

use super::reading::{Reading, ShapeResult};
use super::shapes::ShapeSupply;
use super::suspect::Suspect;
use crate::config::shape::TableShape;
use crate::error::{Error, Result, failure};
use crate::record::Quantity;
use crate::record::hunt::{GrownFunction, LossKind};

/// The intervals of a confirmation hold for this many together.
pub const MOST_CONFIRMATIONS: usize = 10;
const SIZING_ROWS: usize = 5000;
const ROW_COUNTS: [usize; 6] = [2000, 5000, 10_000, 20_000, 50_000, 100_000];
const WANTED_BUILD_SECONDS: f64 = 0.12;
/// The shares of the budget until which screening goes first, while simple shapes are left and in
/// any case, and after which it would leave no time to confirm.
const SIMPLE_SHAPES_UNTIL: f64 = 0.7;
const SCREENING_UNTIL: f64 = 0.35;
const NO_SCREENING_AFTER: f64 = 0.85;
/// A feature is dropped if this share of the loss stays without it.
const KEPT_BY_A_REDUCTION: f64 = 0.7;
/// A suspect is news only if it is this much worse than the known losses that it contains.
const NEWS: f64 = 1.5;
const TRIES_FOR_A_NEW_SHAPE: usize = 100;

/// One confirmation can show a loss in every quantity.
pub fn most_losses() -> usize {
    Quantity::decisive().count() * MOST_CONFIRMATIONS
}

pub trait ShapeRunner {
    /// Runs all variants for a few rounds.
    fn screen(&mut self, shape: &TableShape) -> Result<ShapeResult>;
    /// Runs the suspects' variant and the baseline, on rounds that no screening has seen. The
    /// suspects differ only in their metric.
    fn confirm(&mut self, suspects: &[Suspect]) -> Result<ShapeResult>;
    /// The share of the budget that is used up.
    fn spent(&self) -> f64;
}

pub struct ConfirmedLoss {
    /// Its reading is that of the fresh rounds alone.
    pub found: Suspect,
    pub grown: Vec<GrownFunction>,
}

#[derive(Default)]
pub struct HuntResult {
    pub screened: Vec<(TableShape, ShapeResult)>,
    /// The worst first.
    pub losses: Vec<ConfirmedLoss>,
    /// The suspects that fresh rounds left open, and then those without any.
    pub unconfirmed: Vec<Suspect>,
    /// Suspects that fresh rounds did not bear out.
    pub dismissed: usize,
    /// Whether the search ended before it had tried each feature by itself.
    pub lacks_simple_shapes: bool,
    pub stopped: Option<Error>,
}

/// Without `has_fixed_rows`, it chooses how many rows the shapes have.
pub fn hunt(
    shapes: &mut dyn ShapeRunner,
    mut plain: TableShape,
    has_fixed_rows: bool,
) -> Result<HuntResult> {
    if !has_fixed_rows {
        plain.rows = choose_rows(shapes, &plain)?;
    }
    let mut search = ShapeSearch {
        shapes,
        supply: ShapeSupply::new(plain.clone()),
        result: HuntResult::default(),
        settled: Vec::new(),
        confirmations: 0,
    };
    usable(search.screen(&plain)?)?;
    search.result.stopped = search.run().err();
    search.result.screened.retain(|(_, it)| !it.is_unfinished);
    search.result.lacks_simple_shapes = search.untried_simple_shape().is_some();
    let not_followed_up = search.open_suspects();
    let mut result = search.result;
    result.unconfirmed.extend(not_followed_up);
    let severity = |loss: &ConfirmedLoss| loss.found.reading.severity();
    result
        .losses
        .sort_by(|a, b| severity(b).total_cmp(&severity(a)));
    Ok(result)
}

/// If no side can build on the plain shape, the index or the set-up is at fault.
fn usable(plain: &ShapeResult) -> Result<()> {
    match &plain.shared_fault {
        Some(fault) if plain.readings.is_empty() => {
            Err(failure!("on the plainest table, every variant {fault}"))
        }
        _ => Ok(()),
    }
}

fn choose_rows(shapes: &mut dyn ShapeRunner, plain: &TableShape) -> Result<usize> {
    let mut small = plain.clone();
    small.rows = SIZING_ROWS;
    let shape_result = shapes.screen(&small)?;
    usable(&shape_result)?;
    let affordable = SIZING_ROWS as f64 * WANTED_BUILD_SECONDS / shape_result.build_seconds;
    let fitting = ROW_COUNTS
        .into_iter()
        .rfind(|rows| *rows as f64 <= affordable);
    Ok(fitting.unwrap_or(ROW_COUNTS[0]))
}

struct ShapeSearch<'a> {
    shapes: &'a mut dyn ShapeRunner,
    supply: ShapeSupply,
    result: HuntResult,
    /// Suspects that were followed up, whatever came of it.
    settled: Vec<Suspect>,
    confirmations: usize,
}

impl ShapeSearch<'_> {
    fn run(&mut self) -> Result<()> {
        while self.shapes.spent() < 1.0 && self.confirmations < MOST_CONFIRMATIONS {
            let spent = self.shapes.spent();
            let suspect = self.next_suspect();
            let is_urgent = suspect.as_ref().is_some_and(Suspect::is_urgent);
            let simple_shape = self.untried_simple_shape();
            let screens_until = match simple_shape {
                _ if suspect.is_none() => NO_SCREENING_AFTER,
                Some(_) => SIMPLE_SHAPES_UNTIL,
                None => SCREENING_UNTIL,
            };
            let mut shape = None;
            if spent < screens_until && !is_urgent {
                shape = simple_shape.or_else(|| self.untried_mixture());
            }
            match (shape, suspect) {
                (Some(shape), _) => {
                    self.screen(&shape)?;
                }
                (None, Some(suspect)) => self.follow_up(suspect)?,
                (None, None) => break,
            }
        }
        Ok(())
    }

    fn position_of(&self, shape: &TableShape) -> Option<usize> {
        self.result
            .screened
            .iter()
            .position(|(known, _)| known == shape)
    }

    /// No shape is screened twice.
    fn screen(&mut self, shape: &TableShape) -> Result<&ShapeResult> {
        let position = self
            .position_of(shape)
            .unwrap_or(self.result.screened.len());
        if position == self.result.screened.len() {
            let shape_result = self.shapes.screen(shape)?;
            self.result.screened.push((shape.clone(), shape_result));
        }
        Ok(&self.result.screened[position].1)
    }

    fn untried_simple_shape(&self) -> Option<TableShape> {
        let mut simple = self.supply.simple_shapes().into_iter();
        simple.find(|shape| self.position_of(shape).is_none())
    }

    fn untried_mixture(&mut self) -> Option<TableShape> {
        let worst = self
            .suspects()
            .into_iter()
            .next()
            .map(|suspect| suspect.shape);
        for _ in 0..TRIES_FOR_A_NEW_SHAPE {
            let shape = self.supply.mixture(worst.as_ref());
            if self.position_of(&shape).is_none() {
                return Some(shape);
            }
        }
        None
    }

    /// The worst first.
    fn suspects(&self) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for (shape, shape_result) in &self.result.screened {
            for reading in shape_result
                .readings
                .iter()
                .filter(|reading| reading.is_suspicious())
            {
                suspects.push(Suspect {
                    shape: shape.clone(),
                    reading: reading.clone(),
                });
            }
        }
        suspects.sort_by(|a, b| b.reading.severity().total_cmp(&a.reading.severity()));
        suspects
    }

    /// The suspects that were neither followed up nor are explained by the losses that are known.
    fn open_suspects(&self) -> Vec<Suspect> {
        let mut suspects = self.suspects();
        suspects.retain(|suspect| {
            let known = self.result.losses.iter().map(|loss| &loss.found);
            let contained = known.filter(|loss| suspect.contains(loss));
            let explained: f64 = contained.map(|loss| loss.reading.severity()).sum();
            suspect.reading.severity() > NEWS * explained
                && !self.settled.iter().any(|other| other.is_same_as(suspect))
        });
        suspects
    }

    /// Simple shapes come first: a kind of data with no loss yet, and then any clear loss.
    fn next_suspect(&self) -> Option<Suspect> {
        let open = self.open_suspects();
        let is_new_kind = |suspect: &&Suspect| {
            let mut known = self.result.losses.iter();
            !known.any(|loss| loss.found.has_kind_of(suspect))
        };
        let simple = || open.iter().filter(|suspect| suspect.is_simple());
        let clear = simple().find(|suspect| suspect.is_clear());
        let chosen = simple().find(is_new_kind).or(clear);
        chosen.or(open.first()).cloned()
    }

    fn follow_up(&mut self, suspect: Suspect) -> Result<()> {
        let reduced = self.reduce(suspect.clone())?;
        let mut together = self.open_suspects();
        if together.iter().any(|open| open.is_same_as(&reduced)) {
            together
                .retain(|open| open.is_same_as(&reduced) || open.can_share_rounds_with(&reduced));
            self.confirm(&together)?;
            self.settled.extend(together);
        }
        self.settled.extend([suspect, reduced]);
        Ok(())
    }

    /// Drops the features that the loss does not need.
    fn reduce(&mut self, mut suspect: Suspect) -> Result<Suspect> {
        let original = suspect.clone();
        let Reading {
            variant, metric, ..
        } = &original.reading;
        let enough = KEPT_BY_A_REDUCTION * original.reading.severity();
        for feature in original.shape.features() {
            if self.shapes.spent() >= 1.0 {
                break;
            }
            let shape = suspect.shape.without(*feature);
            if let Some(reading) = self.screen(&shape)?.reading(variant, *metric)
                && reading.severity() >= enough
            {
                let reading = reading.clone();
                suspect = Suspect { shape, reading };
            }
        }
        Ok(suspect)
    }

    fn confirm(&mut self, suspects: &[Suspect]) -> Result<()> {
        let mut shape_result = self.shapes.confirm(suspects)?;
        self.confirmations += 1;
        for suspect in suspects {
            let Reading {
                variant, metric, ..
            } = &suspect.reading;
            let grown = match metric {
                LossKind::Worse(quantity) => {
                    shape_result.grown.remove(quantity).unwrap_or_default()
                }
                LossKind::Fault(_) => Vec::new(),
            };
            match shape_result.reading(variant, *metric) {
                Some(reading) if reading.is_certain_loss() => {
                    let found = Suspect {
                        shape: suspect.shape.clone(),
                        reading: reading.clone(),
                    };
                    self.result.losses.push(ConfirmedLoss { found, grown });
                }
                Some(reading) if reading.is_ruled_out() => self.result.dismissed += 1,
                _ => self.result.unconfirmed.push(suspect.clone()),
            }
        }
        // A crash may show only in one of many builds. It becomes a suspect of its own.
        if let Some(position) = self.position_of(&suspects[0].shape) {
            let screening = &mut self.result.screened[position].1;
            for fault in shape_result.readings.into_iter().filter(Reading::is_fault) {
                if screening.reading(&fault.variant, fault.metric).is_none() {
                    screening.readings.push(fault);
                }
            }
        }
        Ok(())
    }
}
