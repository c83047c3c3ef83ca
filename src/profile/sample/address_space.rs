//! Which file's code lies at which address of a process.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use framehop::Module;
use procfs::process::{MMPermissions, MMapPath};

use super::binary::{Binary, BinaryCache, SectionBytes};
use super::debug_files::{FileSystem, Located};
use crate::os::process::Process;
use crate::profile::ReplacedFile;
use crate::profile::lines::Frame;
use crate::profile::names::UNKNOWN;

/// The kernel puts this after the path of a mapped file that no longer has it.
const DELETED: &str = " (deleted)";

pub struct Mapping {
    range: Range<u64>,
    /// Added to a linked address, it gives the address in the process.
    bias: u64,
    file_name: String,
    binary: Option<Rc<Binary>>,
    replaced: Option<ReplacedFile>,
}

/// A range of code as the kernel lists it.
pub struct Mapped<'a> {
    pub range: Range<u64>,
    pub file_offset: u64,
    pub path: &'a Path,
}

impl Mapped<'_> {
    fn path_before_deletion(&self) -> Option<&Path> {
        Some(Path::new(self.path.to_str()?.strip_suffix(DELETED)?))
    }

    /// The file that is mapped, whatever lies at its path now.
    fn open(&self, process: &Path, files: &FileSystem) -> Option<Located> {
        let Some(path) = self.path_before_deletion() else {
            return files.open(self.path);
        };
        let program = process.join("exe");
        let link = if program.read_link().is_ok_and(|it| it == self.path) {
            program
        } else {
            // Only root may follow these.
            let Range { start, end } = self.range;
            process.join(format!("map_files/{start:x}-{end:x}"))
        };
        Some(Located {
            file: File::open(link).ok()?,
            path: path.into(),
        })
    }
}

impl Mapping {
    pub fn new(process: Process, mapped: &Mapped, binaries: &BinaryCache) -> Mapping {
        let folder = PathBuf::from(format!("/proc/{}", process.0));
        let root = folder.join("root");
        // A process that has ended meanwhile has no root, and most likely had ours.
        let files = FileSystem {
            root: if root.exists() { root } else { "/".into() },
        };
        let found = mapped.open(&folder, &files);
        let binary = found.and_then(|found| binaries.read(found, &files));
        let range = mapped.range.clone();
        let in_file = mapped.file_offset..mapped.file_offset + (range.end - range.start);
        let linked_at = binary.as_ref().and_then(|it| it.linked_address(in_file));
        let path = mapped.path_before_deletion().unwrap_or(mapped.path);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        Mapping {
            bias: range
                .start
                .wrapping_sub(linked_at.unwrap_or(mapped.file_offset)),
            range,
            file_name: file_name.trim_matches(['[', ']']).to_string(),
            replaced: mapped.path_before_deletion().map(|path| ReplacedFile {
                path: path.into(),
                is_readable: binary.is_some(),
            }),
            binary,
        }
    }

    pub fn module(&self) -> Module<SectionBytes> {
        let sections = self.binary.as_ref().map(|binary| binary.sections.clone());
        Module::new(
            self.file_name.clone(),
            self.range.clone(),
            self.bias,
            sections.unwrap_or_default(),
        )
    }

    pub fn holds(&self, address: u64) -> bool {
        self.range.contains(&address)
    }

    pub fn linked_address(&self, address: u64) -> u64 {
        address.wrapping_sub(self.bias)
    }

    pub fn function_at(&self, address: u64) -> Option<String> {
        let binary = self.binary.as_ref()?;
        binary.function_at(self.linked_address(address))
    }
}

#[derive(Default)]
pub struct AddressSpace {
    /// A later one hides an earlier one at the same address.
    pub mappings: Vec<Mapping>,
}

impl AddressSpace {
    /// Empty for a process that has ended, or that we may not look at.
    pub fn of(process: Process, binaries: &BinaryCache) -> AddressSpace {
        let maps = procfs::process::Process::new(process.0).and_then(|found| found.maps());
        let mut mappings = Vec::new();
        for map in maps.into_iter().flatten() {
            if !map.perms.contains(MMPermissions::EXECUTE) {
                continue;
            }
            let path = match &map.pathname {
                MMapPath::Path(path) => path,
                MMapPath::Vdso => Path::new("[vdso]"),
                _ => continue,
            };
            let (start, end) = map.address;
            let mapped = Mapped {
                range: start..end,
                file_offset: map.offset,
                path,
            };
            mappings.push(Mapping::new(process, &mapped, binaries));
        }
        AddressSpace { mappings }
    }

    pub fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        self.mappings.iter().rfind(|mapping| mapping.holds(address))
    }

    /// The function's name, or else one that says which file the unknown code is in.
    pub fn name_at(&self, address: u64) -> String {
        let Some(mapping) = self.mapping_at(address) else {
            return UNKNOWN.to_string();
        };
        let name = mapping.function_at(address);
        name.unwrap_or_else(|| format!("[unknown in {}]", mapping.file_name))
    }

    pub fn frame_at(&self, address: u64) -> Frame {
        let name = self.name_at(address);
        match self.mapping_at(address) {
            Some(mapping) if let Some(binary) = &mapping.binary => {
                binary.frame_at(name, mapping.linked_address(address))
            }
            _ => Frame::named(&name),
        }
    }

    pub fn replaced_file_at(&self, address: u64) -> Option<&ReplacedFile> {
        self.mapping_at(address)?.replaced.as_ref()
    }
}
