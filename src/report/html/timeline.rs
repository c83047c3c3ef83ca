//! Each variant's timeline: its phases, and one row for each process. `explorer/time_range.js` adds the
//! choice of a range.

use super::axis::Axis;
use super::folds::Fold;
use super::markup::escape;
use crate::record::{LoadedRun, NamedSpan, TimeBreakdown, Timeline, Track};
use crate::units;

/// A partitioned table can start new workers for each of its thousands of partitions.
const MOST_ROWS: usize = 64;
/// A narrower phase or wait could be neither seen nor clicked.
const NARROWEST_PERCENT: f64 = 0.1;

/// The parts of a breakdown, from the bottom of a row to its top.
#[derive(Clone, Copy)]
enum Part {
    Cpu,
    Queued,
    Waiting,
    Other,
}

impl Part {
    const ALL: [Part; 4] = [Part::Cpu, Part::Queued, Part::Waiting, Part::Other];

    fn class(self) -> &'static str {
        match self {
            Part::Cpu => "cpu",
            Part::Queued => "queued",
            Part::Waiting => "waiting",
            Part::Other => "other",
        }
    }

    fn label(self) -> &'static str {
        match self {
            Part::Cpu => "CPU",
            Part::Queued => "queued for a core",
            Part::Waiting => "wait event",
            Part::Other => "idle or other",
        }
    }

    fn seconds(self, breakdown: &TimeBreakdown) -> f64 {
        match self {
            Part::Cpu => breakdown.cpu_seconds.unwrap_or(0.0),
            Part::Queued => breakdown.queued_seconds.unwrap_or(0.0),
            Part::Waiting => breakdown.waiting_seconds(),
            Part::Other => breakdown.other_seconds,
        }
    }
}

/// Empty for a run that has no timeline.
pub fn render(opened: &LoadedRun) -> String {
    let variants = opened.run.variants.iter();
    let timelines =
        Vec::from_iter(variants.filter_map(|it| Some((&it.name, opened.timeline(&it.name)?))));
    let Some(longest) = timelines.iter().map(|(_, it)| it.seconds).reduce(f64::max) else {
        return String::new();
    };
    // On one scale, a faster build is a shorter row.
    let axis = Axis::from_zero(longest);
    let figures: String = timelines
        .iter()
        .map(|(name, timeline)| figure(name, timeline, &axis))
        .collect();
    let (title, fold) = match opened.run.watched {
        Some(_) => ("Timeline of what was watched", Fold::Open),
        None => ("Timeline of the first build", Fold::Closed),
    };
    let swatch = |part: Part| {
        format!(
            "<span class=\"key {}\"></span> {}",
            part.class(),
            part.label()
        )
    };
    let legend = Part::ALL.map(swatch).join(" ");
    let html = format!(
        "<section id=\"timelines\">\n\
         <p class=\"note\">Each row is a process, and its height divides each moment: {legend}</p>\n\
         {figures}</section>\n"
    );
    fold.around(title, &html)
}

fn figure(variant: &str, timeline: &Timeline, axis: &Axis) -> String {
    let variant = escape(variant);
    let seconds = axis.end();
    let phase = |span: &NamedSpan| {
        let NamedSpan { from, to, .. } = span;
        let attributes = format!("class=\"phase\" disabled data-from=\"{from}\" data-to=\"{to}\"");
        labelled("button", &attributes, span, seconds)
    };
    let phases: String = timeline.phases.iter().filter_map(phase).collect();
    let phases = if phases.is_empty() {
        phases
    } else {
        lane("phase", "", &phases)
    };
    let tracks = timeline.processes.iter().take(MOST_ROWS);
    let rows: String = tracks.map(|track| row(track, seconds)).collect();
    let left_out = match timeline.processes.len().saturating_sub(MOST_ROWS) {
        0 => String::new(),
        more => format!("<p class=\"note\">Rows that are not drawn: {more}.</p>"),
    };
    format!(
        "<figure class=\"timeline\" tabindex=\"-1\" data-variant=\"{variant}\" data-axis-seconds=\"{seconds}\">\
         <figcaption>{variant}, {}</figcaption>\n{phases}\
         <div class=\"processes\">{rows}\
         <div class=\"overlay\"><div class=\"stretch\" hidden></div></div></div>\n\
         {}\n\
         {left_out}<p class=\"stretch-note note\"></p><div class=\"stretch-graph\"></div></figure>\n",
        units::seconds(timeline.seconds),
        axis.labels("Wall time in seconds"),
    )
}

fn lane(name: &str, hint: &str, content: &str) -> String {
    format!(
        "<div class=\"lane\" title=\"{}\"><span>{}</span><div>{content}</div></div>\n",
        escape(hint),
        escape(name)
    )
}

/// An element as wide as the span, with its name.
fn labelled(tag: &str, attributes: &str, span: &NamedSpan, seconds: f64) -> Option<String> {
    let length = span.to - span.from;
    let (left, width) = (100.0 * span.from / seconds, 100.0 * length / seconds);
    let name = escape(&span.name);
    (width >= NARROWEST_PERCENT).then(|| {
        format!(
            "<{tag} {attributes} style=\"left:{left:.2}%;width:{width:.2}%\" \
             title=\"{name}, {}\"><span>{name}</span></{tag}>",
            units::seconds(length)
        )
    })
}

fn row(track: &Track, seconds: f64) -> String {
    let breakdown = track.breakdown();
    let share = |part: Part| {
        format!(
            "{} {}",
            part.label(),
            units::seconds(part.seconds(&breakdown))
        )
    };
    let hint = format!("process {}: {}", track.pid, Part::ALL.map(share).join(", "));
    // Each area reaches down to the bottom, so the tallest is drawn first.
    let areas = (1..=Part::ALL.len()).rev();
    let areas: String = areas
        .map(|parts| area(track, &Part::ALL[..parts], seconds))
        .collect();
    let mut content = format!(
        "<svg viewBox=\"0 -100 1000 100\" preserveAspectRatio=\"none\" role=\"img\" \
         aria-label=\"{}\">{areas}</svg>",
        escape(&hint)
    );
    for wait in track.long_waits() {
        content.extend(labelled("span", "class=\"wait\"", &wait, seconds));
    }
    lane(&track.name, &hint, &content)
}

/// As high as these parts are together, in the colour of the last.
fn area(track: &Track, parts: &[Part], seconds: f64) -> String {
    let x = |time: f64| 1000.0 * time / seconds;
    let start = track.spans.first().map_or(0.0, |span| span.from);
    let mut path = format!("M{:.1} 0", x(start));
    for span in track
        .spans
        .iter()
        .filter(|span| span.breakdown.seconds > 0.0)
    {
        let sum: f64 = parts.iter().map(|part| part.seconds(&span.breakdown)).sum();
        path += &format!(
            "V{:.0}H{:.1}",
            -100.0 * sum / span.breakdown.seconds,
            x(span.to())
        );
    }
    let class = parts.last().map_or("", |part| part.class());
    format!("<path class=\"{class}\" d=\"{path}V0Z\"/>")
}
