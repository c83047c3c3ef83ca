//! Finds what a statement would do beyond its own database, where dropping that database would
//! not undo it. This guards against mistakes only: SQL that is put together at run time can hide
//! anything.

use super::statement::Statement;
use super::token::{
    Token, Tokens, after, after_any, after_optional, begins, begins_any, dotted_name, from_keyword,
    tokens,
};

/// What all databases of a server share.
const SHARED_OBJECTS: [&str; 9] = [
    "DATABASE",
    "GROUP",
    "OWNED",
    "PARAMETER",
    "ROLE",
    "SUBSCRIPTION",
    "SYSTEM",
    "TABLESPACE",
    "USER",
];

const SHARED_CATALOGS: [&str; 11] = [
    "pg_auth_members",
    "pg_authid",
    "pg_database",
    "pg_db_role_setting",
    "pg_parameter_acl",
    "pg_replication_origin",
    "pg_shdepend",
    "pg_shdescription",
    "pg_shseclabel",
    "pg_subscription",
    "pg_tablespace",
];

/// The beginnings of the names of functions that act on the server, its files or other servers.
const REACHING_FUNCTIONS: &[&str] = &[
    "autoprewarm_",
    "dblink",
    "lo_export",
    "pg_backup_start",
    "pg_backup_stop",
    "pg_buffercache_evict",
    "pg_cancel_backend",
    "pg_copy_logical_replication_slot",
    "pg_copy_physical_replication_slot",
    "pg_create_logical_replication_slot",
    "pg_create_physical_replication_slot",
    "pg_create_restore_point",
    "pg_drop_replication_slot",
    "pg_file_rename",
    "pg_file_unlink",
    "pg_file_write",
    "pg_logical_emit_message",
    "pg_logical_slot_get_",
    "pg_promote",
    "pg_reload_conf",
    "pg_replication_origin_advance",
    "pg_replication_origin_create",
    "pg_replication_origin_drop",
    "pg_replication_origin_session_setup",
    "pg_replication_slot_advance",
    "pg_rotate_logfile",
    "pg_start_backup",
    "pg_stat_reset_replication_slot",
    "pg_stat_reset_shared",
    "pg_stat_reset_slru",
    "pg_stat_reset_subscription_stats",
    "pg_stat_statements_reset",
    "pg_stop_backup",
    "pg_switch_wal",
    "pg_switch_xlog",
    "pg_sync_replication_slots",
    "pg_terminate_backend",
    "pg_wal_replay_pause",
    "pg_wal_replay_resume",
    "pg_xlog_replay_pause",
    "pg_xlog_replay_resume",
];

/// Functions that run the SQL in a string.
const RUNS_STRINGS: [&str; 4] = ["crosstab", "query_to_xml", "ts_rewrite", "ts_stat"];
/// In PL/pgSQL, a command can follow each of these.
const BEFORE_COMMAND: [&str; 5] = ["ATOMIC", "BEGIN", "ELSE", "LOOP", "THEN"];
/// The strings that follow these are data or messages.
const BEFORE_DATA: [&str; 5] = ["COMMENT", "DELETE", "INSERT", "RAISE", "UPDATE"];
/// How many strings within strings are searched. Deeper ones are refused unread.
const DEEPEST_STRING: usize = 8;

impl Statement {
    /// The few words that show it to act outside its database, if any do.
    pub fn reaches_outside_database(&self) -> Option<String> {
        in_code(&self.text, 0)
    }
}

/// `code` is a statement, a function's body or a string that may be executed.
fn in_code(code: &str, depth: usize) -> Option<String> {
    if depth > DEEPEST_STRING {
        return Some("code in deeply nested strings".into());
    }
    let tokens: Vec<Token> = tokens(code).collect();
    // A string may be assigned in one command and executed in another.
    let executes = depth > 0 && tokens.iter().any(|token| token.is("EXECUTE"));
    tokens.split(|token| token.is(";")).find_map(|command| {
        in_command(command, depth).or_else(|| {
            let runs_strings = executes || command.iter().any(|token| token.is_any(&RUNS_STRINGS));
            if runs_strings {
                in_executed_strings(command, depth)
            } else {
                None
            }
        })
    })
}

/// `tokens` lie between two semicolons.
fn in_command(tokens: &Tokens, depth: usize) -> Option<String> {
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at(at);
        let may_start_command = before
            .last()
            .is_none_or(|last| last.is_any(&BEFORE_COMMAND));
        if may_start_command
            && let Some(words) = shared_object_command(rest)
                .or_else(|| rewrite_of_all_tables(rest))
                .or_else(|| foreign_server(rest))
                .or_else(|| privilege_or_label(rest))
                .or_else(|| two_phase_command(rest))
                .or_else(|| copy_out_of_server(rest))
                .or_else(|| in_body(rest, depth))
        {
            return Some(words);
        }
        if let Some(words) = catalog_write(rest).or_else(|| reaching_call(before, rest)) {
            return Some(words);
        }
    }
    None
}

fn in_body(command: &Tokens, depth: usize) -> Option<String> {
    let body = if begins(command, &["DO"]) {
        command
    } else {
        let created = after_optional(after(command, &["CREATE"])?, &["OR", "REPLACE"]);
        let routine = after_any(created, &["FUNCTION", "PROCEDURE"])?;
        from_keyword(routine, &["AS"])?.get(..2)?
    };
    body.iter()
        .filter_map(Token::string)
        .find_map(|code| in_code(&code, depth + 1))
}

fn in_executed_strings(command: &Tokens, depth: usize) -> Option<String> {
    let executes_here = command.iter().any(|token| token.is("EXECUTE"));
    let strings: Vec<String> = command
        .iter()
        .take_while(|token| executes_here || !token.is_any(&BEFORE_DATA))
        .filter_map(Token::string)
        .collect();
    let in_one = strings.iter().find_map(|code| in_code(code, depth + 1));
    if in_one.is_some() || strings.len() < 2 {
        return in_one;
    }
    // As in 'GRANT ' || name || ' TO reader'.
    in_code(&strings.join(" "), depth + 1)
}

fn spelled(words: &[Token]) -> String {
    let words: Vec<&str> = words.iter().map(|word| word.text).collect();
    words.join(" ").to_uppercase()
}

fn shared_object_command(command: &Tokens) -> Option<String> {
    let object = after_any(command, &["CREATE", "ALTER", "DROP", "REASSIGN"])?;
    let is_mapping = after(object, &["USER", "MAPPING"])
        .is_some_and(|mapping| begins_any(mapping, &["FOR", "IF"]));
    if is_mapping || !begins_any(object, &SHARED_OBJECTS) {
        return None;
    }
    Some(spelled(&command[..2]))
}

/// Such a command also locks and rewrites the catalogs that all databases share.
fn rewrite_of_all_tables(command: &Tokens) -> Option<String> {
    if begins(command, &["REINDEX"]) {
        let kinds = ["SYSTEM", "DATABASE", "INDEX", "TABLE", "SCHEMA"];
        let target = from_keyword(command, &kinds)?;
        after_any(target, &["SYSTEM", "DATABASE"])?;
        return Some(format!("REINDEX {}", spelled(&target[..1])));
    }
    let rest = after(command, &["VACUUM"])?;
    let options = if begins(rest, &["("]) {
        rest.iter().position(|token| token.is(")"))? + 1
    } else {
        let is_option = |token: &&Token| token.is_any(&["FULL", "FREEZE", "VERBOSE", "ANALYZE"]);
        rest.iter().take_while(is_option).count()
    };
    let names_no_table = options == rest.len();
    if names_no_table && rest.iter().any(|token| token.is("FULL")) {
        return Some("VACUUM FULL of every table".into());
    }
    None
}

/// Through any wrapper but the one that reads files, a foreign table may be written to.
fn foreign_server(command: &Tokens) -> Option<String> {
    let server = after(command, &["CREATE", "SERVER"])?;
    let wrapper = from_keyword(server, &["WRAPPER"])?.get(1)?.name()?;
    if wrapper == "file_fdw" {
        return None;
    }
    Some(format!("CREATE SERVER for {wrapper}"))
}

fn privilege_or_label(command: &Tokens) -> Option<String> {
    let (verb, clause) = if begins(command, &["SECURITY", "LABEL"]) {
        (&command[..2], from_keyword(command, &["ON"])?)
    } else if begins(command, &["COMMENT", "ON"]) {
        (&command[..1], &command[1..])
    } else if begins_any(command, &["GRANT", "REVOKE"]) {
        (&command[..1], from_keyword(command, &["ON", "TO", "FROM"])?)
    } else {
        return None;
    };
    let Some(object) = after(clause, &["ON"]) else {
        return Some(format!("{} role {}", spelled(verb), spelled(&clause[..1])));
    };
    let name = after_any(object, &SHARED_OBJECTS)?;
    // A table, too, may be called "database".
    if begins_any(name, &["TO", "FROM", ",", "."]) {
        return None;
    }
    Some(format!("{} {}", spelled(verb), spelled(&clause[..2])))
}

fn two_phase_command(command: &Tokens) -> Option<String> {
    let prepares = after(command, &["PREPARE", "TRANSACTION"])
        .is_some_and(|name| !begins_any(name, &["AS", "("]));
    let finishes =
        after_any(command, &["COMMIT", "ROLLBACK"]).is_some_and(|rest| begins(rest, &["PREPARED"]));
    if prepares || finishes {
        return Some(spelled(&command[..2]));
    }
    None
}

fn copy_out_of_server(command: &Tokens) -> Option<String> {
    let copied = after(command, &["COPY"])?;
    let (direction, end) = from_keyword(copied, &["FROM", "TO"])?.split_first()?;
    if begins(end, &["PROGRAM"]) {
        Some(format!("COPY {} PROGRAM", spelled(&[*direction])))
    } else if direction.is("FROM") {
        shared_catalog(copied).map(|catalog| format!("COPY {catalog} FROM"))
    } else if begins_any(end, &["STDOUT", "STDIN"]) {
        None
    } else {
        Some("COPY TO a file".into())
    }
}

fn catalog_write(tokens: &Tokens) -> Option<String> {
    const WRITES: [&[&str]; 12] = [
        &["ALTER", "TABLE"],
        &["CLUSTER"],
        &["DELETE", "FROM"],
        &["INSERT", "INTO"],
        &["LOCK", "TABLE"],
        &["LOCK"],
        &["MERGE", "INTO"],
        &["REINDEX", "TABLE"],
        &["TRUNCATE", "TABLE"],
        &["TRUNCATE"],
        &["UPDATE"],
        &["VACUUM", "FULL"],
    ];
    WRITES.iter().find_map(|write| {
        let catalog = shared_catalog(after(tokens, write)?)?;
        Some(format!("{} {catalog}", write.join(" ")))
    })
}

/// The shared catalog whose name the tokens begin with.
fn shared_catalog(tokens: &Tokens) -> Option<String> {
    let (mut name, _) = dotted_name(after_optional(tokens, &["ONLY"]));
    let table = name.pop()?;
    let in_catalog = name.last().is_none_or(|schema| schema == "pg_catalog");
    if in_catalog && SHARED_CATALOGS.contains(&table.as_str()) {
        return Some(table);
    }
    None
}

fn reaching_call(before: &Tokens, rest: &Tokens) -> Option<String> {
    let [function, bracket, ..] = rest else {
        return None;
    };
    if !bracket.is("(") {
        return None;
    }
    let name = function.name()?;
    let unqualified = match before {
        [earlier @ .., _schema, dot] if dot.is(".") => earlier,
        _ => before,
    };
    // After these words the name is that of a table, or of a function that is not being called.
    let is_call = !unqualified
        .last()
        .is_some_and(|word| word.is_any(&["FUNCTION", "TABLE", "INTO", "COPY"]));
    if is_call
        && REACHING_FUNCTIONS
            .iter()
            .any(|start| name.starts_with(start))
    {
        return Some(format!("{name}()"));
    }
    None
}
