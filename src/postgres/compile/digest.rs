//! Telling files, and the code in them, apart.

use std::fs;
use std::path::Path;

use object::elf::{SHF_ALLOC, SHT_NOTE};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectSection};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Context, Result};
use crate::record::HashedFile;

/// A digest of what an ELF file loads, but for its notes, which hold the build id.
pub fn code_digest(file: &Path) -> Option<u64> {
    let bytes = fs::read(file).ok()?;
    let elf = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    let mut digest = Xxh3::new();
    for section in elf.sections() {
        let header = section.elf_section_header();
        let is_loaded = header.sh_flags(elf.endian()).contains(SHF_ALLOC);
        if is_loaded && header.sh_type(elf.endian()) != SHT_NOTE {
            digest.update(&section.size().to_le_bytes());
            digest.update(section.data().ok()?);
        }
    }
    Some(digest.digest())
}

/// The rustc or clang that made a file, which `--make` or the project itself may have chosen. Every
/// file also names gcc, for the start-up code that is linked into it.
pub(super) fn other_compiler_of(file: &Path) -> Option<String> {
    let bytes = fs::read(file).ok()?;
    let elf = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    let comments = String::from_utf8_lossy(elf.section_by_name(".comment")?.data().ok()?);
    let find = |mark| comments.split('\0').find(|line| line.contains(mark));
    let compiler = find("rustc version").or_else(|| find("clang version"))?;
    Some(compiler.into())
}

pub fn hashed(file: &Path) -> Result<HashedFile> {
    let content = fs::read(file).or_unreadable(file)?;
    let name = file.file_name().unwrap_or_default();
    Ok(HashedFile {
        file: name.to_string_lossy().into_owned(),
        sha256: sha256(&content),
    })
}

pub(super) fn sha256(content: &[u8]) -> String {
    let digest = Sha256::digest(content);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn build_id(file: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(file).ok()?;
    let elf = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    Some(elf.build_id().ok()??.to_vec())
}
