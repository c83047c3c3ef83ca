//! What is done with a workload's rows.

use serde::{Deserialize, Serialize};

use super::sql::identifier;
use crate::engine::opclass;
use crate::engine::spgist::Definition;
use crate::engine::value::ValueType;
use crate::error::{Result, unknown_name};

const DEFAULT_FILLFACTOR: u8 = 80;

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
        let is_wanted = |name: &str| opclass.is_none_or(|wanted| wanted.eq_ignore_ascii_case(name));
        if value_type == ValueType::Int4 && is_wanted("int4_ops") {
            return Ok(Experiment::BtreeConcurrently { late_rows: 0 });
        }
        let suited = opclass::ALL
            .iter()
            .filter(|class| class.types.contains(&value_type));
        match suited.clone().find(|class| is_wanted(class.name)) {
            Some(class) => Ok(Experiment::Spgist(Definition {
                class,
                fillfactor: DEFAULT_FILLFACTOR,
            })),
            None => Err(unknown_name(
                &format!("operator class for {}", value_type.name()),
                opclass.unwrap_or_default(),
                suited.map(|class| class.name),
            )),
        }
    }

    /// As SQL on the table `t(v)`.
    pub(super) fn statement(&self) -> String {
        match self {
            Experiment::Spgist(Definition { class, fillfactor }) => {
                create_index("spgist", Some(class.name), Some(*fillfactor))
            }
            Experiment::CountScan => "SELECT count(*) FROM t".into(),
            Experiment::BtreeConcurrently { .. } => {
                "CREATE INDEX CONCURRENTLY t_idx ON t USING btree (v)".into()
            }
            Experiment::OnServers {
                method,
                opclass,
                fillfactor,
            } => create_index(method, opclass.as_deref(), *fillfactor),
        }
    }
}

fn create_index(method: &str, opclass: Option<&str>, fillfactor: Option<u8>) -> String {
    let key = match opclass {
        Some(opclass) => format!("v {}", identifier(opclass)),
        None => "v".into(),
    };
    let method = identifier(method);
    let mut statement = format!("CREATE INDEX t_idx ON t USING {method} ({key})");
    if let Some(fillfactor) = fillfactor {
        statement += &format!(" WITH (fillfactor = {fillfactor})");
    }
    statement
}
