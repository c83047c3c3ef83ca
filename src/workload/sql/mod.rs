//! SQL as text: where statements end, what each one does, and how to write names and literals.
//! Nothing here parses SQL's grammar or talks to a server.

mod alter_table;
mod commands;
mod conditionals;
mod copy_command;
mod create_index;
mod lexer;
mod migration;
mod names;
mod psql;
mod quote;
mod reach;
mod settings;
mod split;
mod statement;
mod token;

pub use alter_table::NewColumn;
pub use create_index::{CreateIndex, IndexKey};
pub use migration::{MigrationStep, Reindex, ReindexScope, bare_name};
pub use names::Names;
pub use quote::{identifier, literal, quoted_identifier, text_array, without_public};
pub(super) use split::leading_statements;
pub use split::{Field, PsqlFile, Reading, ScriptServer, split};
pub use statement::Statement;
pub use token::sized_types;
