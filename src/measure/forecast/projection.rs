//! What the samples say of the whole build, and what they cannot.

use super::needs::project_needs;
use super::plan::{BuildTerms, ForecastBuild};
use super::sample::IndexPageStats;
use super::sampling::Sampling;
use crate::measure::diagnose::{Basis, DiagnosisInput};
use crate::measure::stats::Coverage;
use crate::os::machine::cores;
use crate::record::forecast::{Estimate, Figure, IndexForecast, Needs, UnknownFigure};
use crate::record::{DiagnosisKind, Index, Warning, Workers};

/// Passing through buffers takes further calls of the operator class, and saves reads.
const DOUBT_OF_BUFFERS: f64 = 1.5;
/// With fewer of its rows, IVFFlat's clustering ends after a few passes.
const SMALLEST_SHARE_CLUSTERED: f64 = 0.25;

/// How the WAL of the real build follows from that of the samples.
#[derive(Debug, Clone, Copy, Default)]
pub enum WalLogging {
    #[default]
    AsSampled,
    /// With `wal_level=minimal`, an index of this size or more is synced and not logged.
    SkippedFrom(u64),
    /// Only the samples' server skips it.
    Unsampled,
}

/// Adds the images of the table's pages that its first reader will log.
pub fn add_hint_wal(forecast: &mut IndexForecast, bytes: Estimate) {
    let Some(wal) = &mut forecast.needs.wal_bytes else {
        return;
    };
    *wal = [*wal, bytes.map(f64::round)].into_iter().sum();
    let figure = Figure::WalBytes;
    if figure.is_vague(*wal) && !figure.is_among(&forecast.unknown) {
        let why = "the server logs a whole page of the table when its hint bits are first set after a \
                   checkpoint, and some pages may still lack them; VACUUM the table first";
        let why = why.into();
        forecast.unknown.push(UnknownFigure { figure, why });
    }
}

impl Sampling {
    pub(super) fn seconds(&self) -> Estimate {
        let trend = self.trend(self.stats.rows);
        let in_memory = self
            .tried_fixes
            .get(&DiagnosisKind::MemoryCliff)
            .filter(|_| !trend.is_whole());
        let share =
            in_memory.and_then(|tried_fix| trend.share_of_disk_time(&self.stats, tried_fix));
        let seconds = trend
            .seconds(&self.stats)
            .map(|seconds| seconds * share.unwrap_or(1.0));
        let buffered = trend.buffered_bytes(&self.stats, self.needs().index_bytes);
        let seconds = seconds.widened(buffered.map_or(1.0, |_| DOUBT_OF_BUFFERS));
        let processes = |workers: u32| f64::from(1 + workers);
        let sampled = processes(trend.last.usage.workers.requested);
        let planned = processes(self.needs().workers).max(sampled);
        match (self.scales_settings, self.stats.method.as_str()) {
            // Its workers have ranges of their own, and leave the leader next to nothing to do alone.
            (true, "brin") => {
                let at_once = |processes: f64| processes.min(cores() as f64);
                seconds.map(|seconds| seconds * at_once(sampled) / at_once(planned))
            }
            (true, _) => seconds,
            // Workers that no sample had may win nothing, or their full share.
            (false, _) => Estimate {
                value: seconds.value / (planned / sampled).sqrt(),
                low: seconds.low / (planned / sampled),
                high: seconds.high,
            },
        }
    }

    fn needs(&self) -> Needs {
        let mut needs = project_needs(&self.stats, &self.empty, &self.samples);
        let each_part = needs.index_bytes.value / self.stats.parts.max(1) as f64;
        needs.wal_bytes = match self.wal_logging {
            // What is left is the catalogs', whose pages may or may not be logged whole.
            WalLogging::SkippedFrom(bytes) if each_part >= bytes as f64 => {
                let catalogs = self.empty.usage.wal_bytes.map(|bytes| bytes as f64);
                catalogs.map(|bytes| Estimate {
                    value: bytes,
                    low: 0.0,
                    high: 2.0 * bytes,
                })
            }
            WalLogging::Unsampled => None,
            _ => needs.wal_bytes,
        };
        needs
    }

    /// What is projected of the whole build.
    pub(super) fn with_diagnosis_input<T>(&self, judge: impl FnOnce(&DiagnosisInput) -> T) -> T {
        let (needs, last) = (self.needs(), self.trend(0).last);
        let sorted_rows = self.trend(self.stats.rows).sorted_rows(&self.stats);
        let spills = self.stats.sort_spills(last.sort_size(), sorted_rows) == Some(true);
        let memory = self.trend(self.stats.rows).memory(&self.stats, &needs);
        let index = Index {
            bytes: needs.index_bytes.value as u64,
            ..Index::default()
        };
        judge(&DiagnosisInput {
            name: &self.name,
            basis: Basis::Forecast,
            stats: Some(&self.stats),
            seconds: Some(self.seconds().value),
            workers: Some(Workers {
                requested: needs.workers,
                started: needs.workers,
            }),
            spilled_bytes: Some(needs.temp_bytes.value as u64).filter(|bytes| spills && *bytes > 0),
            memory_needed: needs.memory_bytes,
            private_memory_bytes: Some(memory.private_bytes.value as u64),
            index: Some(&index),
            most_index_bytes: Some(needs.index_bytes.high as u64),
            ..DiagnosisInput::default()
        })
    }

    pub fn project(&self, terms: BuildTerms) -> ForecastBuild {
        let (seconds, needs) = (self.seconds(), self.needs());
        let memory = self.trend(self.stats.rows).memory(&self.stats, &needs);
        let unknown = |figure: Figure| {
            let is_open = figure == Figure::Seconds && self.why_time_is_open().is_some();
            let is_vague = figure.is_vague(figure.of(seconds, &needs)?);
            let why = self.why_unknown(figure, &needs);
            (is_open || is_vague).then_some(UnknownFigure { figure, why })
        };
        let forecast = IndexForecast {
            index: terms.index.clone(),
            statement: terms.statement.clone(),
            table: self.stats.table.clone(),
            rows: self.stats.rows,
            lock: terms.held_lock,
            seconds,
            peak_memory_bytes: (memory.private_bytes)
                .map(|it| it.round() + memory.shared_bytes as f64),
            shared_memory_bytes: memory.shared_bytes,
            unknown: Figure::ALL.into_iter().filter_map(unknown).collect(),
            needs,
            ..IndexForecast::default()
        };
        ForecastBuild {
            terms,
            forecast,
            diagnoses: self.with_diagnosis_input(|input| input.diagnoses(&self.tried_fixes)),
        }
    }

    /// Why only the low end of the time holds, if so.
    pub fn why_time_is_open(&self) -> Option<&'static str> {
        let trend = self.trend(self.stats.rows);
        let clustered = trend.share_clustered(&self.stats);
        if self.has_missed_the_cliff() && self.scales_settings {
            Some(
                "no sample was large enough to outgrow the memory, after which a graph grows far more slowly; raise --budget",
            )
        } else if self.has_missed_the_cliff() {
            Some(
                "no sample was large enough to outgrow the memory, after which a graph grows far more slowly; --server BINDIR shows that on small samples",
            )
        } else if clustered.is_some_and(|share| share < SMALLEST_SHARE_CLUSTERED) {
            Some(
                "IVFFlat first clusters up to 50 rows for each list, and no sample had a quarter of those; raise --budget",
            )
        } else {
            None
        }
    }

    fn why_unknown(&self, figure: Figure, needs: &Needs) -> String {
        let trend = self.trend(self.stats.rows);
        let why = match figure {
            Figure::Seconds if let Some(why) = self.why_time_is_open() => why,
            Figure::Seconds if trend.has_one_steep_step(&self.stats) => {
                "only the last sample grew far faster than its rows; raise --budget"
            }
            Figure::TempBytes
                if trend
                    .buffered_bytes(&self.stats, needs.index_bytes)
                    .is_some() =>
            {
                "with buffering, as past effective_cache_size, GiST keeps rows in a temporary file, whose size no sample shows"
            }
            Figure::TempBytes if self.stats.method == "gin" => match trend.last.page_stats {
                IndexPageStats::Gin { .. } => {
                    "GIN's workers write each key once for each batch of rows, and the samples leave open how many keys there are, or whether those fit in memory; raise --budget"
                }
                _ => {
                    "GIN's workers write each key once for each batch of rows, and no sample's keys were counted, which takes a --server BINDIR and an index of some pages but under 1 GB"
                }
            },
            Figure::TempBytes if needs.temp_bytes.value == 0.0 => {
                "the sort will only just fit into maintenance_work_mem, or not"
            }
            _ => "the samples were too small; raise --budget",
        };
        why.into()
    }

    /// What makes the forecast less sure than its range says.
    pub fn doubts(&self) -> Option<Warning> {
        const FURTHEST_TESTED: f64 = 200.0;
        let trend = self.trend(self.stats.rows);
        if trend.is_whole() || self.why_time_is_open().is_some() {
            None
        } else if trend.earlier.is_none() {
            Some(Warning::OneSample)
        } else if let Some(rows) = self.too_few_covered() {
            Some(Warning::FewRowsIndexed { rows })
        } else if trend.reach > FURTHEST_TESTED {
            Some(Warning::FarBeyondSamples {
                factor: trend.reach,
            })
        } else {
            None
        }
    }

    /// The rows of the last sample that a partial index holds, if they leave much to chance. Rows
    /// that lie together are sampled together, so it also matters how few pages they could fill.
    fn too_few_covered(&self) -> Option<u64> {
        const FEWEST_ROWS: f64 = 500.0;
        const FEWEST_PAGES: f64 = 30.0;
        let Coverage::Share(share) = self.stats.coverage else {
            return None;
        };
        let trend = self.trend(self.stats.rows);
        let rows = share * trend.last.rows as f64;
        let pages = share * self.stats.pages as f64 / trend.reach;
        (rows < FEWEST_ROWS || pages < FEWEST_PAGES).then_some(rows.round() as u64)
    }
}
