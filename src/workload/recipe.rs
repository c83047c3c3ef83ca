//! The TOML workload file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::dataset::{DEFAULT_SEED, Dataset, Overrides};
use super::experiment::Experiment;
use super::generate::{self, Values};
use super::order::{Order, arrange};
use crate::engine::toggle::{TOGGLES, Toggle, ToggleKind};
use crate::engine::value::ValueType;
use crate::error::{Result, bad_input, unknown_name};
use crate::os::machine::require_memory;
use crate::text::{self, Charset, Text};
use crate::{limits, units};

/// For a row, its rearranged copy and the key that sorts it.
const MEMORY_PER_ROW: u64 = 128;

/// The file as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecipeFile {
    name: Option<String>,
    #[serde(default)]
    description: String,
    #[serde(rename = "type")]
    value_type: String,
    method: Option<String>,
    opclass: Option<String>,
    fillfactor: Option<u8>,
    late_rows: Option<usize>,
    rows: usize,
    order: Option<Order>,
    seed: Option<u64>,
    #[serde(default)]
    probes: Vec<String>,
    #[serde(default)]
    values: Values,
}

/// A checked workload file.
#[derive(Debug, Clone, Serialize)]
pub struct Recipe {
    pub name: String,
    pub description: String,
    pub value_type: ValueType,
    pub experiment: Experiment,
    pub rows: usize,
    pub order: Order,
    pub seed: u64,
    pub probes: Vec<Toggle>,
    values: Values,
}

pub fn value_type_named(name: &str) -> Result<ValueType> {
    ValueType::named(name)
        .ok_or_else(|| unknown_name("type", name, ValueType::ALL.map(ValueType::name)))
}

impl Recipe {
    pub fn open(path: &Path, charset: Charset) -> Result<Recipe> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Recipe::parse(&text::read_as(path, limits::TOML_BYTES, charset)?, &name)
    }

    pub fn parse(text: &Text, default_name: &str) -> Result<Recipe> {
        let file: RecipeFile = toml::from_str(&text.content).map_err(|error| {
            let line = text.line_at(error.span().map_or(0, |span| span.start));
            bad_input!("{}, line {line}: {}", text.name, error.message().trim())
        })?;
        file.check(default_name)
            .map_err(|error| error.at(&text.name))
    }

    /// Makes the rows.
    pub fn table(&self, overrides: Overrides) -> Result<Dataset> {
        let count = overrides.rows.unwrap_or(self.rows);
        let order = overrides.order.unwrap_or(self.order);
        let seed = overrides.seed.unwrap_or(self.seed);
        require_memory(
            count as u64 * MEMORY_PER_ROW,
            &format!("making {}", units::plural(count, "row")),
            "lower --rows",
        )?;
        let rows = generate::rows(&self.values, self.value_type, count, seed)
            .map_err(|error| error.at(&self.name))?;
        Ok(Dataset {
            name: self.name.clone(),
            experiment: self.experiment.clone(),
            rows: arrange(rows, order, seed),
            order: Some(order),
            seed,
            probes: self.probes.clone(),
            notes: Vec::new(),
        })
    }
}

fn probe_named(name: &str) -> Result<Toggle> {
    let probes = TOGGLES
        .iter()
        .filter(|entry| entry.kind != ToggleKind::Optimization);
    let found = probes
        .clone()
        .find(|entry| entry.name.eq_ignore_ascii_case(name));
    match found {
        Some(entry) => Ok(entry.toggle),
        None => Err(unknown_name("probe", name, probes.map(|entry| entry.name))),
    }
}

impl RecipeFile {
    fn check(self, default_name: &str) -> Result<Recipe> {
        if !(1..=limits::ROWS).contains(&self.rows) {
            return Err(bad_input!("rows must be from 1 to {}", limits::ROWS));
        }
        let value_type = value_type_named(&self.value_type)?;
        self.values.check()?;
        let mut experiment = self.experiment(value_type)?;
        self.apply_options(&mut experiment)?;
        let probes = self.probes.iter().map(|name| probe_named(name));
        Ok(Recipe {
            experiment,
            probes: probes.collect::<Result<_>>()?,
            name: self.name.unwrap_or_else(|| default_name.to_string()),
            description: self.description,
            value_type,
            rows: self.rows,
            order: self.order.unwrap_or(self.values.natural_order()),
            seed: self.seed.unwrap_or(DEFAULT_SEED),
            values: self.values,
        })
    }

    fn experiment(&self, value_type: ValueType) -> Result<Experiment> {
        let method = self.method.as_deref().map(str::to_lowercase);
        let is_int4 = value_type == ValueType::Int4;
        match method.as_deref() {
            Some("count-scan") if is_int4 => Ok(Experiment::CountScan),
            Some("btree-concurrently") if is_int4 => {
                Ok(Experiment::BtreeConcurrently { late_rows: 0 })
            }
            Some(method @ ("count-scan" | "btree-concurrently")) => {
                Err(bad_input!("method {method:?} needs type = \"int4\""))
            }
            Some("spgist") if is_int4 => Err(bad_input!("SP-GiST has no operator class for int4")),
            None | Some("spgist") => Experiment::for_type(value_type, self.opclass.as_deref()),
            Some(method) => Ok(Experiment::OnServers {
                method: method.into(),
                opclass: self.opclass.clone(),
                fillfactor: None,
            }),
        }
    }

    fn apply_options(&self, experiment: &mut Experiment) -> Result<()> {
        let misplaced = || {
            bad_input!(
                "late_rows is only for btree-concurrently, and fillfactor only for other indexes"
            )
        };
        if let Some(wanted) = self.fillfactor {
            if !(10..=100).contains(&wanted) {
                return Err(bad_input!("fillfactor must be from 10 to 100"));
            }
            match experiment {
                Experiment::Spgist(definition) => definition.fillfactor = wanted,
                Experiment::OnServers { fillfactor, .. } => *fillfactor = Some(wanted),
                _ => return Err(misplaced()),
            }
        }
        if let Some(wanted) = self.late_rows {
            let Experiment::BtreeConcurrently { late_rows } = experiment else {
                return Err(misplaced());
            };
            *late_rows = wanted;
        }
        Ok(())
    }
}
