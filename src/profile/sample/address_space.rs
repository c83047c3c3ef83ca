//! Which file's code lies at which address of a process.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use framehop::Module;
use rustc_hash::FxHashMap;

use super::binary::{Binary, SectionBytes};
use crate::os::process::Process;
use crate::profile::names::UNKNOWN;

/// Reads each file once, however many processes map it.
#[derive(Default)]
pub struct Binaries(FxHashMap<PathBuf, Rc<Binary>>);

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
        path: &str,
        binaries: &mut Binaries,
    ) -> Mapping {
        let binary = binaries
            .0
            .entry(path.into())
            .or_insert_with_key(|path| Rc::new(Binary::open(path)))
            .clone();
        // The first and last page of a mapping can belong to a neighbouring segment; its middle cannot.
        let middle = (range.end - range.start) / 2;
        let bias = (range.start + middle).wrapping_sub(
            binary
                .linked_address(file_offset + middle)
                .unwrap_or(file_offset + middle),
        );
        Mapping {
            range,
            bias,
            file_name: path
                .rsplit('/')
                .next()
                .unwrap_or(path)
                .trim_matches(['[', ']'])
                .to_string(),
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
pub struct AddressSpace(pub Vec<Mapping>);

impl AddressSpace {
    pub fn of(process: Process, binaries: &mut Binaries) -> AddressSpace {
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let maps = process.file("maps").unwrap_or_default();
        let mut mapping = |line| {
            let [range, permissions, offset, _device, _inode, path] =
                str::splitn(line, 6, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (start, end) = range
                .split_once('-')
                .filter(|_| permissions.contains('x'))?;
            Some(Mapping::new(
                hex(start)?..hex(end)?,
                hex(offset)?,
                path.trim(),
                binaries,
            ))
        };
        AddressSpace(maps.lines().filter_map(&mut mapping).collect())
    }

    /// The function's name, or else one that says which file the unknown code is in.
    pub fn name_at(&self, address: u64) -> String {
        let Some(mapping) = self
            .0
            .iter()
            .rev()
            .find(|mapping| mapping.range.contains(&address))
        else {
            return UNKNOWN.to_string();
        };
        mapping
            .binary
            .function_at(address.wrapping_sub(mapping.bias))
            .unwrap_or_else(|| format!("[unknown in {}]", mapping.file_name))
    }
}
