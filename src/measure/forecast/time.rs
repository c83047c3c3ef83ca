//! The time of the whole build, from how the time grew up to the largest sample.

use super::sample::{SampleBuild, Trend};
use crate::measure::stats::{MEGABYTE, Repeats, TableStats};
use crate::record::TriedFix;
use crate::record::forecast::Estimate;
use crate::stats::median;

/// A measured time is off by about this share of itself, and by the second share of its fixed costs.
const RELATIVE_NOISE: f64 = 0.2;
const NOISE_OF_FIXED_COSTS: f64 = 0.7;
/// Time usually grows as the rows to about this power, as trees deepen and caches fill. Two noisy
/// samples say less than that does, so what they show is weighed against it.
const USUAL_EXPONENT: f64 = 1.025;
const USUAL_GRAPH_EXPONENT: f64 = 1.25;
/// With fewer, sorting is too little of the time to say how that grows.
const FEWEST_ROWS_OF_A_SORT: f64 = 1000.0;
const SPREAD_OF_EXPONENTS: f64 = 0.08;
/// Beyond these by more than the noise, growth is of another kind.
const QUADRATIC_FROM: f64 = 1.3;
const FIXED_COST_BELOW: f64 = 0.85;
/// A hiccup of the machine can pass for a smaller fixed cost.
const SMALLEST_FIXED_SECONDS: f64 = 0.2;
/// A shorter build shows little but its fixed costs, whose noise a projection multiplies.
const SHORTEST_TELLING_SECONDS: f64 = 0.1;
const TELLING_MULTIPLE_OF_FIXED_COSTS: f64 = 3.0;
/// The range's factor is `exp(NEAR + FAR × distance)`.
const NEAR: f64 = 0.25;
const FAR: f64 = 0.065;

/// The exponent between two samples.
struct Growth {
    step: f64,
    earlier_work: f64,
    exponent: f64,
    error: f64,
}

impl Growth {
    fn is_steep(&self) -> bool {
        self.exponent - self.error > QUADRATIC_FROM
    }
}

impl Trend<'_> {
    /// `None` where the method says how the time grows.
    fn unexplained_growth(&self, stats: &TableStats) -> Option<Growth> {
        let is_explained =
            stats.method == "hnsw" || stats.lists.is_some() || stats.repeats.is_some();
        self.growth().filter(|_| !is_explained && !self.is_whole())
    }

    fn is_sorted(&self, stats: &TableStats) -> bool {
        (stats.sort_bytes_a_row(self.last.sort_size(), self.last.rows)).is_some()
    }

    /// The factor by which the last sample must grow for its rows to outweigh the fixed costs, or `None`
    /// if they do. Workers start anew for each partition, and join a short build when much of it is done.
    pub fn too_short_by(&self) -> Option<f64> {
        let fixed = self.empty.seconds;
        let growing = (self.last.seconds - self.last.clustering_seconds - fixed).max(0.0);
        let telling = SHORTEST_TELLING_SECONDS.max(TELLING_MULTIPLE_OF_FIXED_COSTS * fixed);
        (growing < telling).then(|| telling / growing)
    }

    /// What the noise of a short sample's fixed costs makes of the whole time.
    fn doubt_of_fixed_costs(&self) -> f64 {
        let noise = NOISE_OF_FIXED_COSTS * self.empty.seconds;
        self.too_short_by().map_or(0.0, |_| noise * self.reach)
    }

    /// Whether the noise hides if the time grows far faster than the rows, as a sort's cannot.
    pub fn may_be_steep(&self, stats: &TableStats) -> bool {
        let is_undecided = |it: Growth| (it.exponent - QUADRATIC_FROM).abs() <= it.error;
        !self.is_sorted(stats) && self.unexplained_growth(stats).is_some_and(is_undecided)
    }

    /// Whether the time is taken to grow far faster than the rows on the word of the last sample alone.
    pub fn has_one_steep_step(&self, stats: &TableStats) -> bool {
        if !self
            .unexplained_growth(stats)
            .is_some_and(|it| it.is_steep())
        {
            return false;
        }
        let before = Trend::new(self.empty, &self.all[..self.all.len() - 1], 0).growth();
        before.is_none_or(|it| it.exponent < QUADRATIC_FROM.sqrt())
    }

    /// Of the rows that IVFFlat will cluster, the share that the last sample had.
    pub fn share_clustered(&self, stats: &TableStats) -> Option<f64> {
        let whole = stats.clustered_of(self.rows()).filter(|rows| *rows > 0.0)?;
        Some(stats.clustered_of(self.last.rows)? / whole)
    }

    /// IVFFlat clusters a limited number of rows, in more passes the more they are, and then finds the
    /// nearest centre for every row.
    fn with_clustering(&self, stats: &TableStats) -> Option<Estimate> {
        let growth = 1.0 / self.share_clustered(stats).filter(|share| *share > 0.0)?;
        let clustering = self.last.clustering_seconds;
        let assigning = (self.last.seconds - clustering - self.empty.seconds).max(0.0);
        let clustering = Estimate {
            value: clustering * growth,
            low: clustering * growth.sqrt(),
            high: clustering * growth * growth.sqrt(),
        };
        Some(clustering.map(|seconds| seconds + assigning * self.reach + self.empty.seconds))
    }

    /// The fixed costs of starting a build and its workers. An empty build shows them, and so does each small sample
    /// once its rows are taken off at what they cost in the last one.
    fn fixed_seconds(&self) -> f64 {
        let small = self
            .all
            .iter()
            .filter(|sample| 8 * sample.rows < self.last.rows);
        let without_rows = |sample: &SampleBuild| {
            let each_row =
                (self.last.seconds - sample.seconds) / (self.last.rows - sample.rows) as f64;
            (sample.seconds - each_row * sample.rows as f64).max(self.empty.seconds)
        };
        median(small.map(without_rows).chain([self.empty.seconds]))
    }

    fn work(&self, sample: &SampleBuild) -> f64 {
        (sample.seconds - self.fixed_seconds()).max(sample.seconds / 4.0)
    }

    fn growth(&self) -> Option<Growth> {
        let (step, earlier_work) = (self.step()?, self.work(self.earlier?));
        Some(Growth {
            step,
            earlier_work,
            exponent: (self.work(self.last) / earlier_work).ln() / step.ln(),
            error: RELATIVE_NOISE.hypot(NOISE_OF_FIXED_COSTS * self.fixed_seconds() / earlier_work)
                / step.ln(),
        })
    }

    pub fn seconds(&self, stats: &TableStats) -> Estimate {
        let spread = (NEAR + FAR * self.distance()).exp();
        if self.is_whole() {
            return Estimate::within(self.last.seconds, spread);
        }
        if let Some(seconds) = self.with_clustering(stats) {
            return seconds.widened(spread).blurred(self.doubt_of_fixed_costs());
        }
        let is_graph = stats.method == "hnsw";
        let usual = self.usual_exponent(stats);
        let chains = stats.repeats.filter(|repeats| repeats.chain_pages() > 1.0);
        let work = match self.growth() {
            _ if let Some(repeats) = chains => self.walking_chains(repeats),
            None => Estimate::within(self.deepening(usual), spread),
            Some(growth) if !is_graph && growth.is_steep() => {
                let steep = self.quadratic(&growth);
                match self.has_one_steep_step(stats) {
                    true => Estimate {
                        low: self.deepening(usual).min(steep.low),
                        ..steep
                    },
                    false => steep,
                }
            }
            Some(growth)
                if growth.exponent + growth.error < FIXED_COST_BELOW
                    && growth.earlier_work > SMALLEST_FIXED_SECONDS =>
            {
                self.with_fixed_cost(&growth, usual)
            }
            Some(growth) => {
                let trust = 1.0 / (1.0 + (growth.error / SPREAD_OF_EXPONENTS).powi(2));
                let work = self.deepening(usual + trust * (growth.exponent - usual));
                let mut work = self
                    .leaving_the_caches(stats)
                    .map(|cost_factor| work * cost_factor);
                if self.may_be_steep(stats) {
                    work.high = work.high.max(self.quadratic(&growth).high);
                }
                work
            }
        };
        // A sample of GIN has fewer rows for each key, and so pays more for the keys.
        let work = match stats.method.as_str() {
            "gin" => Estimate {
                value: work.value / 1.2,
                low: work.low / 1.4,
                high: work.high,
            },
            _ => work,
        };
        let work = work.widened(spread).blurred(self.doubt_of_fixed_costs());
        work.map(|work| work + self.fixed_seconds())
    }

    fn usual_exponent(&self, stats: &TableStats) -> f64 {
        match stats.method.as_str() {
            "hnsw" => USUAL_GRAPH_EXPONENT,
            // A sort compares each row log(rows) times. The rows that are left out are only read.
            "btree" => {
                let sorted = stats.largest_part_of(self.last.rows).unwrap_or(0.0);
                let share = stats.indexed_of(1).unwrap_or(0.0);
                USUAL_EXPONENT.max(1.0 + share / sorted.max(FEWEST_ROWS_OF_A_SORT).ln())
            }
            _ => USUAL_EXPONENT,
        }
    }

    /// Each doubling of the rows adds as much to the cost of a row as the last one did.
    fn deepening(&self, exponent: f64) -> f64 {
        let cost_factor = 1.0 + (exponent - 1.0).max(0.0) * self.reach.ln();
        self.work(self.last) * self.reach * cost_factor.max(0.5)
    }

    /// How much costlier an insert gets as its tree outgrows the processor's caches, which a small
    /// sample fits in. The low end is for rows in order, which keep to a few pages, and the high
    /// end for rows in no order.
    fn leaving_the_caches(&self, stats: &TableStats) -> Estimate {
        const PAST_ALL_CACHES: f64 = 256.0 * MEGABYTE as f64;
        // GiST computes more for each page that it visits, so a miss weighs less.
        let weight = match stats.method.as_str() {
            "spgist" => 0.2,
            "gist" if !self.is_sorted(stats) => 0.08,
            _ => 0.0,
        };
        let room = PAST_ALL_CACHES / self.last.index_bytes.max(MEGABYTE) as f64;
        let cost_factor = 1.0 + weight * room.min(self.reach).max(1.0).ln();
        Estimate {
            value: cost_factor.sqrt(),
            low: 1.0,
            high: cost_factor,
        }
    }

    /// Each insert into a hash index walks its bucket, on average half of its final length. That of
    /// a sample is often too short for the cost to show.
    fn walking_chains(&self, repeats: Repeats) -> Estimate {
        const PAGE_IN_INSERTS: f64 = 0.15;
        let walked = repeats.chain_pages() / 2.0;
        Estimate::within(PAGE_IN_INSERTS, 1.5).map(|page| {
            let cost_factor = (1.0 + page * walked) / (1.0 + page * walked / self.reach);
            self.work(self.last) * self.reach * cost_factor
        })
    }

    /// One part in proportion to the rows, and one to their square. The low end is for a plain power.
    fn quadratic(&self, growth: &Growth) -> Estimate {
        let work = self.work(self.last);
        let cost_factor = work / (growth.earlier_work * growth.step);
        let square_share = ((1.0 - 1.0 / cost_factor) / (1.0 - 1.0 / growth.step)).clamp(0.0, 1.0);
        let value = work * self.reach * (1.0 + square_share * (self.reach - 1.0));
        let power = work * self.reach.powf(growth.exponent.min(2.0));
        Estimate {
            value,
            low: power.min(value),
            high: value,
        }
        // An error in the count of the rows is squared too.
        .widened(1.1)
    }

    /// Work such as clustering a fixed number of rows, which an empty build does not show. The high
    /// end is for two samples that only happened to look so.
    fn with_fixed_cost(&self, growth: &Growth, usual: f64) -> Estimate {
        let work = self.work(self.last);
        let growing_share = (1.0 - growth.earlier_work / work) / (1.0 - 1.0 / growth.step);
        let growing_share = growing_share.clamp(0.1, 1.0);
        let all_growing = self.deepening(usual);
        let value = (1.0 - growing_share) * work + growing_share * all_growing;
        Estimate {
            value,
            low: value.min(all_growing),
            high: value.max(all_growing),
        }
    }

    /// The share of its rows that the last sample's graph took, if it outgrew the memory.
    pub fn share_fitted(&self, stats: &TableStats) -> Option<f64> {
        let fitted = self.last.usage.graph_overflowed_at? as f64;
        Some(fitted / stats.largest_part_of(self.last.rows)?.max(fitted))
    }

    /// The samples of a graph that will outgrow the memory are built mostly on disk, but the real
    /// build has its first rows in memory. `in_memory` is the last sample with enough of it.
    pub fn share_of_disk_time(&self, stats: &TableStats, in_memory: &TriedFix) -> Option<f64> {
        let fitting = stats.share_in_graph_memory()?;
        let fitted = self.share_fitted(stats)?;
        let memory_time = (1.0 / in_memory.speedup()).min(1.0);
        let disk_time = (1.0 - fitted * memory_time) / (1.0 - fitted).max(0.1);
        Some(fitting * memory_time + (1.0 - fitting) * disk_time)
    }
}
