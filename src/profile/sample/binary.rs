//! An ELF file's function names and unwind tables.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use framehop::ExplicitModuleSectionInfo;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use crate::profile::names::demangle;

pub type SectionBytes = Arc<[u8]>;

struct Symbol {
    range: Range<u64>,
    name: String,
}

#[derive(Default)]
pub struct Binary {
    /// Sorted by address.
    symbols: Vec<Symbol>,
    /// Each segment's bytes in the file, and the address that they were linked at.
    segments: Vec<(Range<u64>, u64)>,
    pub sections: ExplicitModuleSectionInfo<SectionBytes>,
}

type Elf<'a> = object::File<'a, &'a ReadCache<std::fs::File>>;

fn with_elf<T>(path: &Path, read: impl FnOnce(&Elf) -> T) -> Option<T> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    Some(read(&object::File::parse(&cache).ok()?))
}

fn functions(file: &Elf) -> Vec<Symbol> {
    let defined = file
        .symbols()
        .chain(file.dynamic_symbols())
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let function = |symbol: object::Symbol<_>| {
        Some(Symbol {
            range: symbol.address()..symbol.address() + symbol.size(),
            name: symbol.name().ok()?.to_string(),
        })
    };
    defined.filter_map(function).collect()
}

/// The names in a distribution's separate package of debug symbols.
fn separate_symbols(file: &Elf) -> Option<Vec<Symbol>> {
    let id: String = file
        .build_id()
        .ok()??
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    with_elf(
        Path::new(&format!(
            "/usr/lib/debug/.build-id/{}/{}.debug",
            id.get(..2)?,
            &id[2..]
        )),
        functions,
    )
}

impl Binary {
    /// A file that cannot be read has no names.
    pub fn open(path: &Path) -> Binary {
        with_elf(path, Binary::read).unwrap_or_default()
    }

    fn read(file: &Elf) -> Binary {
        let mut symbols = functions(file);
        symbols.extend(separate_symbols(file).unwrap_or_default());
        // Of several names for one address, the shortest is the one that people know.
        symbols.sort_by_key(|symbol| (symbol.range.start, symbol.name.len()));
        symbols.dedup_by_key(|symbol| symbol.range.start);
        let place = |name| {
            file.section_by_name(name)
                .map(|section| section.address()..section.address() + section.size())
        };
        let bytes = |name| {
            file.section_by_name(name)
                .and_then(|section| section.data().ok())
                .map(SectionBytes::from)
        };
        let segment = |segment: object::Segment<_>| {
            let (start, len) = segment.file_range();
            (start..start + len, segment.address())
        };
        Binary {
            symbols,
            segments: file.segments().map(segment).collect(),
            sections: ExplicitModuleSectionInfo {
                text_svma: place(".text"),
                got_svma: place(".got"),
                eh_frame_svma: place(".eh_frame"),
                eh_frame: bytes(".eh_frame"),
                eh_frame_hdr_svma: place(".eh_frame_hdr"),
                eh_frame_hdr: bytes(".eh_frame_hdr"),
                ..Default::default()
            },
        }
    }

    /// The address that a byte of the file was linked at.
    pub fn linked_address(&self, file_offset: u64) -> Option<u64> {
        let (bytes, address) = self
            .segments
            .iter()
            .find(|(bytes, _)| bytes.contains(&file_offset))?;
        Some(address + (file_offset - bytes.start))
    }

    /// Only a function that holds the address: in a stripped file the nearest name is a wrong one.
    pub fn function_at(&self, linked_address: u64) -> Option<String> {
        let symbol = self.symbols[..self
            .symbols
            .partition_point(|symbol| symbol.range.start <= linked_address)]
            .last()?;
        symbol
            .range
            .contains(&linked_address)
            .then(|| demangle(&symbol.name))
    }
}
