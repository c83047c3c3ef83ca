//! The workloads of `workloads/`, embedded.

use super::recipe::Recipe;
use crate::error::{Result, unknown_name};
use crate::text::Text;

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../workloads/", $name, ".toml")))),*]
    };
}

const FILES: &[(&str, &str)] = embed!(
    "range-series",
    "points-quad",
    "points-kd",
    "boxes",
    "words",
    "networks",
    "int-concurrently",
    "count-scan"
);

pub const DEFAULT: &str = FILES[0].0;

pub fn named(name: &str) -> Result<Recipe> {
    let Some((name, content)) = FILES.iter().find(|file| file.0.eq_ignore_ascii_case(name)) else {
        let unknown = unknown_name("workload", name, FILES.iter().map(|file| file.0));
        return Err(unknown.then("`spgbench list` shows them all"));
    };
    Recipe::parse(&Text::new(*name, *content), name)
}

pub fn all() -> Result<Vec<Recipe>> {
    FILES.iter().map(|file| named(file.0)).collect()
}
