//! Disassembles with binutils' `objdump`.

use std::io::Write;
use std::process::Command;

use crate::error::{Context, Result, bad_input, failure};

pub struct Instruction {
    /// From the start of the code.
    pub offset: u32,
    pub text: String,
}

/// `architecture` is as Rust names it.
pub fn disassemble(code: &[u8], architecture: &str) -> Result<Vec<Instruction>> {
    let machine = match architecture {
        "x86_64" => "i386:x86-64",
        "aarch64" => "aarch64",
        other => return Err(bad_input!("--asm cannot read the code of {other:?}")),
    };
    let mut file = tempfile::NamedTempFile::new().or_fail("cannot make a temporary file")?;
    file.write_all(code)
        .or_fail("cannot write a temporary file")?;
    let output = Command::new("objdump")
        .args([
            "--disassemble-all",
            "--no-show-raw-insn",
            "-b",
            "binary",
            "-m",
            machine,
        ])
        .arg(file.path())
        .output()
        .or_fail("--asm needs objdump, from binutils")?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(failure!("objdump failed: {}", complaint.trim()));
    }
    let instruction = |line: &str| {
        let (offset, text) = line.trim_start().split_once(":\t")?;
        Some(Instruction {
            offset: u32::from_str_radix(offset, 16).ok()?,
            // The comment works out an address, which is not known for code that stands alone.
            text: Vec::from_iter(text.split("  # ").next()?.split_whitespace()).join(" "),
        })
    };
    let listing = String::from_utf8_lossy(&output.stdout);
    Ok(listing.lines().filter_map(instruction).collect())
}
