//! A straight line through log-log points.

use std::ops::RangeInclusive;

use super::student::{RISK, t_factor};

/// `cost = scale × size ^ exponent`.
#[derive(Debug, Clone)]
pub struct PowerLaw {
    pub exponent: f64,
    /// The interval of the exponent. `None` for two points.
    pub interval: Option<RangeInclusive<f64>>,
    mean_log_size: f64,
    mean_log_cost: f64,
}

/// Fits (size, cost) points. `None` without two sizes of positive cost.
pub fn fit_power_law(points: impl IntoIterator<Item = (f64, f64)>) -> Option<PowerLaw> {
    let logs: Vec<(f64, f64)> = points
        .into_iter()
        .filter(|(_, cost)| *cost > 0.0)
        .map(|(size, cost)| (size.ln(), cost.ln()))
        .collect();
    let sum = |term: &dyn Fn(f64, f64) -> f64| logs.iter().map(|(x, y)| term(*x, *y)).sum::<f64>();
    let count = logs.len() as f64;
    let mean_x = sum(&|x, _| x) / count;
    let mean_y = sum(&|_, y| y) / count;
    let spread = sum(&|x, _| (x - mean_x).powi(2));
    if spread <= 1e-12 {
        return None;
    }
    let exponent = sum(&|x, y| (x - mean_x) * (y - mean_y)) / spread;
    let mut interval = None;
    if logs.len() > 2 {
        let squares = sum(&|x, y| (y - mean_y - exponent * (x - mean_x)).powi(2));
        let half_width = t_factor(logs.len() - 2, RISK) * (squares / (count - 2.0) / spread).sqrt();
        interval = Some(exponent - half_width..=exponent + half_width);
    }
    Some(PowerLaw {
        exponent,
        interval,
        mean_log_size: mean_x,
        mean_log_cost: mean_y,
    })
}

impl PowerLaw {
    /// The cost at `size` if the exponent were the one given.
    pub fn at(&self, size: f64, exponent: f64) -> f64 {
        (self.mean_log_cost + exponent * (size.ln() - self.mean_log_size)).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::fit_power_law;

    #[test]
    fn a_square_law_is_found_and_extended() {
        let points = [10.0, 20.0, 40.0].map(|size: f64| (size, 3.0 * size * size));
        let law = fit_power_law(points).unwrap();
        assert!((law.at(100.0, law.exponent) - 30_000.0).abs() < 1e-3);
        assert!((law.exponent - 2.0).abs() < 1e-9);
        assert!(*law.interval.unwrap().end() < 2.001);
    }

    #[test]
    fn one_size_gives_no_law() {
        assert!(fit_power_law([(10.0, 1.0), (10.0, 2.0)]).is_none());
    }
}
