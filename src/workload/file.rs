//! The TOML workload file.

use serde::{Deserialize, Serialize};

use super::generate::Values;
use super::{DEFAULT_SEED, Order};
use crate::engine::opclass;
use crate::engine::spgist::Definition;
use crate::engine::toggle::{TOGGLES, Toggle, ToggleKind};
use crate::engine::value::ValueType;
use crate::error::{Result, bad_input, unknown_name};
use crate::limits;
use crate::text::Text;

const DEFAULT_FILLFACTOR: u8 = 80;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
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
    pub(super) values: Values,
}

/// What is done with the rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Experiment {
    Spgist(Definition),
    CountScan,
    BtreeConcurrently {
        late_rows: usize,
    },
    /// An index method that only servers have.
    OnServers {
        method: String,
        opclass: Option<String>,
        fillfactor: Option<u8>,
    },
}

impl Experiment {
    /// The index that the engine builds on a type, by default or with a named operator class.
    pub fn for_type(value_type: ValueType, opclass: Option<&str>) -> Result<Experiment> {
        let suited = || {
            opclass::ALL
                .iter()
                .copied()
                .filter(|class| class.types.contains(&value_type))
        };
        let class = match opclass {
            None => suited().next(),
            Some(name)
                if value_type == ValueType::Int4 && name.eq_ignore_ascii_case("int4_ops") =>
            {
                None
            }
            Some(name) => Some(
                suited()
                    .find(|class| class.name.eq_ignore_ascii_case(name))
                    .ok_or_else(|| {
                        unknown_name(
                            &format!("operator class for {}", value_type.name()),
                            name,
                            suited().map(|class| class.name),
                        )
                    })?,
            ),
        };
        let spgist = |class| {
            Experiment::Spgist(Definition {
                class,
                fillfactor: DEFAULT_FILLFACTOR,
            })
        };
        Ok(class.map_or(Experiment::BtreeConcurrently { late_rows: 0 }, spgist))
    }
}

pub fn value_type_named(name: &str) -> Result<ValueType> {
    ValueType::named(name)
        .ok_or_else(|| unknown_name("type", name, ValueType::ALL.map(ValueType::name)))
}

impl Recipe {
    pub fn parse(text: &Text, default_name: &str) -> Result<Recipe> {
        let file: File = toml::from_str(&text.content).map_err(|error| {
            let line = error.span().map_or(1, |span| {
                text.content[..text.content.floor_char_boundary(span.start)]
                    .matches('\n')
                    .count()
                    + 1
            });
            bad_input!("{}, line {line}: {}", text.name, error.message().trim())
        })?;
        file.check(default_name)
            .map_err(|error| error.at(&text.name))
    }
}

impl File {
    fn check(self, default_name: &str) -> Result<Recipe> {
        if !(1..=limits::ROWS).contains(&self.rows) {
            return Err(bad_input!("rows must be from 1 to {}", limits::ROWS));
        }
        let value_type = value_type_named(&self.value_type)?;
        self.values.check()?;
        let probes = || {
            TOGGLES
                .iter()
                .filter(|entry| entry.kind != ToggleKind::Optimization)
        };
        let probe = |name: &String| {
            let found = probes().find(|entry| entry.name.eq_ignore_ascii_case(name));
            found
                .map(|entry| entry.toggle)
                .ok_or_else(|| unknown_name("probe", name, probes().map(|entry| entry.name)))
        };
        Ok(Recipe {
            experiment: self.experiment(value_type)?,
            probes: self.probes.iter().map(probe).collect::<Result<_>>()?,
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
        if self
            .fillfactor
            .is_some_and(|fillfactor| !(10..=100).contains(&fillfactor))
        {
            return Err(bad_input!("fillfactor must be from 10 to 100"));
        }
        let method = self.method.as_deref().map(str::to_lowercase);
        let is_int4 = value_type == ValueType::Int4;
        let mut experiment = match method.as_deref() {
            Some("count-scan") if is_int4 => Experiment::CountScan,
            Some("btree-concurrently") if is_int4 => Experiment::BtreeConcurrently { late_rows: 0 },
            Some(method @ ("count-scan" | "btree-concurrently")) => {
                return Err(bad_input!("method {method:?} needs type = \"int4\""));
            }
            Some("spgist") if is_int4 => {
                return Err(bad_input!("SP-GiST has no operator class for int4"));
            }
            None | Some("spgist") => Experiment::for_type(value_type, self.opclass.as_deref())?,
            Some(method) => Experiment::OnServers {
                method: method.into(),
                opclass: self.opclass.clone(),
                fillfactor: self.fillfactor,
            },
        };
        match (&mut experiment, self.fillfactor, self.late_rows) {
            (Experiment::Spgist(definition), Some(fillfactor), None) => {
                definition.fillfactor = fillfactor
            }
            (Experiment::BtreeConcurrently { late_rows }, None, Some(late)) => *late_rows = late,
            (Experiment::OnServers { .. }, _, None) | (_, None, None) => {}
            _ => {
                return Err(bad_input!(
                    "late_rows is only for btree-concurrently, and fillfactor only for other indexes"
                ));
            }
        }
        Ok(experiment)
    }
}
