//! Which file's code lies at which address of a process.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use framehop::Module;
use procfs::process::{MMPermissions, MMapPath};
use rustc_hash::FxHashMap;

use super::binary::{Binary, SectionBytes};
use crate::os::process::Process;
use crate::profile::names::UNKNOWN;

/// Reads each file once, however many processes map it.
#[derive(Default)]
pub struct BinaryCache(FxHashMap<PathBuf, Rc<Binary>>);

impl BinaryCache {
    fn open(&mut self, path: &Path) -> Rc<Binary> {
        let entry = self.0.entry(path.into());
        entry.or_insert_with(|| Rc::new(Binary::open(path))).clone()
    }
}

#[derive(Clone)]
pub struct Mapping {
    range: Range<u64>,
    /// Added to a linked address, it gives the address in the process.
    bias: u64,
    file_name: String,
    binary: Rc<Binary>,
}

impl Mapping {
    pub fn new(
        range: Range<u64>,
        file_offset: u64,
        path: &Path,
        binaries: &mut BinaryCache,
    ) -> Mapping {
        let binary = binaries.open(path);
        // The first and last page of a mapping can belong to a neighbouring segment, but its
        // middle cannot.
        let half = (range.end - range.start) / 2;
        let middle_in_file = file_offset + half;
        let middle_as_linked = binary.linked_address(middle_in_file);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        Mapping {
            bias: (range.start + half).wrapping_sub(middle_as_linked.unwrap_or(middle_in_file)),
            range,
            file_name: file_name.trim_matches(['[', ']']).to_string(),
            binary,
        }
    }

    pub fn module(&self) -> Module<SectionBytes> {
        Module::new(
            self.file_name.clone(),
            self.range.clone(),
            self.bias,
            self.binary.sections.clone(),
        )
    }
}

#[derive(Clone, Default)]
pub struct AddressSpace {
    /// A later one hides an earlier one at the same address.
    pub mappings: Vec<Mapping>,
}

impl AddressSpace {
    /// Empty for a process that has ended, or that we may not look at.
    pub fn of(process: Process, binaries: &mut BinaryCache) -> AddressSpace {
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
            mappings.push(Mapping::new(start..end, map.offset, path, binaries));
        }
        AddressSpace { mappings }
    }

    /// The function's name, or else one that says which file the unknown code is in.
    pub fn name_at(&self, address: u64) -> String {
        let holds_it = |mapping: &&Mapping| mapping.range.contains(&address);
        let Some(mapping) = self.mappings.iter().rfind(holds_it) else {
            return UNKNOWN.to_string();
        };
        mapping
            .binary
            .function_at(address.wrapping_sub(mapping.bias))
            .unwrap_or_else(|| format!("[unknown in {}]", mapping.file_name))
    }
}
