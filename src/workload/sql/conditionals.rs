//! psql's `\if`, `\elif`, `\else` and `\endif`.

use crate::error::{Result, bad_input};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    /// No branch has been taken yet, and a later one may be.
    Awaited,
    /// An earlier branch was taken, or the whole block is skipped.
    Passed,
}

struct Block {
    branch: Branch,
    has_else: bool,
}

/// The open blocks of one file, outermost first.
#[derive(Default)]
pub struct Conditionals(Vec<Block>);

/// As psql reads a boolean: any beginning of a word that leaves no doubt.
pub fn boolean(text: &str) -> Option<bool> {
    let text = text.to_ascii_lowercase();
    let begins_one = |words: [&str; 4]| words.iter().any(|word| word.starts_with(&text));
    match [["true", "yes", "on", "1"], ["false", "no", "off", "0"]].map(begins_one) {
        [is_true, is_false] if is_true != is_false => Some(is_true),
        _ => None,
    }
}

impl Conditionals {
    pub const COMMANDS: [&str; 4] = ["if", "elif", "else", "endif"];

    pub fn is_active(&self) -> bool {
        self.0.last().is_none_or(|it| it.branch == Branch::Taken)
    }

    /// `command` is one of `COMMANDS`. As in psql, an expression that cannot matter is not read.
    pub fn follow(&mut self, command: &str, expression: &str) -> Result<()> {
        if command == "if" {
            let branch = if self.is_active() {
                Branch::Awaited
            } else {
                Branch::Passed
            };
            let has_else = false;
            self.0.push(Block { branch, has_else });
        }
        let Some(block) = self.0.last_mut() else {
            return Err(bad_input!("\\{command} has no \\if before it"));
        };
        if command == "endif" {
            self.0.pop();
            return Ok(());
        }
        if std::mem::replace(&mut block.has_else, command == "else") {
            return Err(bad_input!("\\{command} cannot follow \\else"));
        }
        block.branch = match (block.branch, boolean(expression)) {
            (Branch::Taken | Branch::Passed, _) => Branch::Passed,
            _ if block.has_else => Branch::Taken,
            (_, Some(true)) => Branch::Taken,
            (_, Some(false)) => Branch::Awaited,
            (_, None) if let Some(name) = expression.strip_prefix(':') => {
                return Err(bad_input!(
                    "the variable {name} has no value; give it one with -v {name}=on"
                ));
            }
            (_, None) => {
                return Err(bad_input!(
                    "\\{command} needs a value such as on or off, and has {expression:?}"
                ));
            }
        };
        Ok(())
    }

    /// For the end of the file.
    pub fn require_closed(&self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        Err(bad_input!("an \\if has no \\endif"))
    }
}
