//! What a search found, as the record has it.

use super::reading::Observation;
use super::search::{ConfirmedLoss, Hunted};
use super::suspect::Suspect;
use crate::record::hunt::{Hunt, Loss, LossMetric, SkippedShape, Suspicion};
use crate::spec::shape::TableShape;

/// `rank` counts from 0 for the worst.
pub fn loss_file(rank: usize) -> String {
    format!("loss-{}.sql", rank + 1)
}

pub fn summarise(hunted: &Hunted) -> Hunt {
    let mut record = Hunt {
        stopped: hunted.stopped.as_ref().map(ToString::to_string),
        losses: hunted
            .losses
            .iter()
            .zip(0..)
            .map(|(found, rank)| loss(found, rank))
            .collect(),
        dismissed: hunted.dismissed,
        unconfirmed: hunted.unconfirmed.iter().map(suspicion).collect(),
        ..Hunt::default()
    };
    for (shape, sighting) in &hunted.screened {
        match &sighting.shared_fault {
            Some(why) if sighting.readings.is_empty() => {
                record.skipped.push(SkippedShape {
                    shape: shape.to_string(),
                    why: format!("every variant {why}"),
                });
                continue;
            }
            Some(why) => record
                .warnings
                .push(format!("on {shape}, every variant {why}")),
            None => {}
        }
        record.tried += 1;
        note_coverage(&mut record, shape);
        record
            .metrics
            .extend(sighting.readings.iter().map(|reading| reading.metric));
    }
    if hunted.lacks_simple_shapes && hunted.stopped.is_none() {
        let warning = "the search ended before it had tried every kind of data; raise --budget";
        record.warnings.push(warning.into());
    }
    record.metrics.insert(LossMetric::Failure);
    if record.metrics.contains(&LossMetric::QueryTime) {
        record.metrics.insert(LossMetric::Answers);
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
