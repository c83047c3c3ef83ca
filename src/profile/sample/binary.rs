//! An ELF file's function names and unwind tables.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use framehop::ExplicitModuleSectionInfo;
use object::{
    Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind, SymbolMap,
    SymbolMapEntry,
};

use crate::profile::names::demangle;

pub type SectionBytes = Arc<[u8]>;

struct FunctionSymbol {
    address: u64,
    size: u64,
    name: String,
}

impl SymbolMapEntry for FunctionSymbol {
    fn address(&self) -> u64 {
        self.address
    }

    fn size(&self) -> u64 {
        self.size
    }
}

struct Segment {
    in_file: Range<u64>,
    linked_at: u64,
}

pub struct Binary {
    functions: SymbolMap<FunctionSymbol>,
    segments: Vec<Segment>,
    pub sections: ExplicitModuleSectionInfo<SectionBytes>,
}

type Elf<'a> = object::File<'a, &'a ReadCache<std::fs::File>>;

fn with_elf<T>(path: &Path, read: impl FnOnce(&Elf) -> T) -> Option<T> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    Some(read(&object::File::parse(&cache).ok()?))
}

/// A symbol without a size is left out, since it would name all the code up to the next symbol.
fn functions(file: &Elf) -> Vec<FunctionSymbol> {
    let mut functions = Vec::new();
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        if symbol.kind() == SymbolKind::Text
            && symbol.size() > 0
            && let Ok(name) = symbol.name()
        {
            functions.push(FunctionSymbol {
                address: symbol.address(),
                size: symbol.size(),
                name: name.to_string(),
            });
        }
    }
    functions
}

/// The names in a distribution's separate package of debug symbols.
fn separate_functions(file: &Elf) -> Option<Vec<FunctionSymbol>> {
    let (first, rest) = file.build_id().ok()??.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let path = format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug");
    with_elf(Path::new(&path), functions)
}

fn function_map(file: &Elf) -> SymbolMap<FunctionSymbol> {
    let mut symbols = functions(file);
    symbols.extend(separate_functions(file).unwrap_or_default());
    // Of several names for one address, the shortest is the one that people know.
    symbols.sort_by_key(|symbol| (symbol.address, symbol.name.len()));
    symbols.dedup_by_key(|symbol| symbol.address);
    SymbolMap::new(symbols)
}

fn segments(file: &Elf) -> Vec<Segment> {
    let mut segments = Vec::new();
    for segment in file.segments() {
        let (start, length) = segment.file_range();
        segments.push(Segment {
            in_file: start..start + length,
            linked_at: segment.address(),
        });
    }
    segments
}

fn unwind_sections(file: &Elf) -> ExplicitModuleSectionInfo<SectionBytes> {
    let place = |name| {
        let section = file.section_by_name(name)?;
        Some(section.address()..section.address() + section.size())
    };
    let bytes = |name| Some(SectionBytes::from(file.section_by_name(name)?.data().ok()?));
    ExplicitModuleSectionInfo {
        text_svma: place(".text"),
        got_svma: place(".got"),
        eh_frame_svma: place(".eh_frame"),
        eh_frame: bytes(".eh_frame"),
        eh_frame_hdr_svma: place(".eh_frame_hdr"),
        eh_frame_hdr: bytes(".eh_frame_hdr"),
        ..Default::default()
    }
}

impl Binary {
    /// A file that cannot be read has no names.
    pub fn open(path: &Path) -> Binary {
        let read = with_elf(path, |file| Binary {
            functions: function_map(file),
            segments: segments(file),
            sections: unwind_sections(file),
        });
        read.unwrap_or_else(|| Binary {
            functions: SymbolMap::new(Vec::new()),
            segments: Vec::new(),
            sections: ExplicitModuleSectionInfo::default(),
        })
    }

    /// The address that a byte of the file was linked at.
    pub fn linked_address(&self, file_offset: u64) -> Option<u64> {
        let holds_it = |segment: &&Segment| segment.in_file.contains(&file_offset);
        let segment = self.segments.iter().find(holds_it)?;
        Some(segment.linked_at + (file_offset - segment.in_file.start))
    }

    /// Only a function that holds the address: in a stripped file the nearest name is a wrong one.
    pub fn function_at(&self, linked_address: u64) -> Option<String> {
        Some(demangle(&self.functions.containing(linked_address)?.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_past_the_end_of_a_function_does_not_take_its_name() {
        let binary = Binary::open(&std::env::current_exe().unwrap());
        let mut neighbours = binary.functions.symbols().windows(2);
        let apart = neighbours.find(|pair| pair[0].address + pair[0].size < pair[1].address);
        let function = &apart.expect("some function is followed by padding")[0];
        let end = function.address + function.size;
        assert_eq!(binary.function_at(end - 1), Some(demangle(&function.name)));
        assert_eq!(binary.function_at(end), None);
    }
}
