//! What a search found, as the record has it.

use super::reading::Observation;
use super::search::{ConfirmedLoss, HuntResult};
use super::suspect::Suspect;
use crate::config::shape::TableShape;
use crate::record::hunt::{FaultKind, Hunt, Loss, LossKind, SkippedShape, Suspicion};
use crate::record::{Metadata, Quantity, Warning};

/// `rank` counts from 0 for the worst.
pub fn loss_file(rank: usize) -> String {
    format!("loss-{}.sql", rank + 1)
}

pub fn summarise(result: &HuntResult, metadata: Metadata) -> Hunt {
    let mut record = Hunt {
        metadata: Metadata {
            stopped: result.stopped.as_ref().map(ToString::to_string),
            ..metadata
        },
        losses: result
            .losses
            .iter()
            .zip(0..)
            .map(|(found, rank)| loss(found, rank))
            .collect(),
        dismissed: result.dismissed,
        unconfirmed: result.unconfirmed.iter().map(suspicion).collect(),
        ..Hunt::default()
    };
    for (shape, shape_result) in &result.screened {
        match &shape_result.shared_fault {
            Some(why) if shape_result.readings.is_empty() => {
                record.skipped.push(SkippedShape {
                    shape: shape.to_string(),
                    why: format!("every variant {why}"),
                });
                continue;
            }
            Some(why) => record.metadata.warnings.push(Warning::SharedFault {
                shape: shape.to_string(),
                fault: why.clone(),
            }),
            None => {}
        }
        record.tried += 1;
        note_coverage(&mut record, shape);
        record
            .metrics
            .extend(shape_result.readings.iter().map(|reading| reading.metric));
    }
    if result.lacks_simple_shapes && result.stopped.is_none() {
        record.metadata.warnings.push(Warning::UntriedShapes);
    }
    record.metrics.insert(LossKind::Fault(FaultKind::Failure));
    if record
        .metrics
        .contains(&LossKind::Worse(Quantity::QueryTime))
    {
        record.metrics.insert(LossKind::Fault(FaultKind::Answers));
    }
    record
}

fn note_coverage(record: &mut Hunt, shape: &TableShape) {
    let basics = [
        ("type", shape.key_type.to_string()),
        ("rows", shape.rows.to_string()),
    ];
    let features = shape
        .features()
        .iter()
        .map(|feature| (feature.name(), feature.value()));
    for (name, value) in basics.into_iter().chain(features) {
        let values = record.covered.entry(name.into()).or_default();
        if !values.contains(&value) {
            values.push(value);
        }
    }
}

fn loss(ConfirmedLoss { found, grown }: &ConfirmedLoss, rank: usize) -> Loss {
    let mut loss = Loss {
        shape: found.shape.to_string(),
        variant: found.reading.variant.clone(),
        metric: found.reading.metric,
        ratio: None,
        interval: None,
        fault: None,
        workload: loss_file(rank),
        functions: grown.clone(),
    };
    match &found.reading.observation {
        Observation::Ratio { value, interval } => {
            loss.ratio = Some(*value);
            loss.interval = *interval;
        }
        Observation::Fault(fault) => loss.fault = Some(fault.clone()),
    }
    loss
}

fn suspicion(suspect: &Suspect) -> Suspicion {
    Suspicion {
        shape: suspect.shape.to_string(),
        variant: suspect.reading.variant.clone(),
        metric: suspect.reading.metric,
    }
}
