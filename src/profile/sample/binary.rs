//! An ELF file's function names, lines and unwind tables.

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use framehop::ExplicitModuleSectionInfo;
use object::{
    Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind, SymbolMap, SymbolMapEntry,
};
use rustc_hash::FxHashMap;

use super::debug_files::{Elf, FileSystem, Located, embedded_symbol_file, hex, with_elf};
use super::line_table::LineTable;
use crate::profile::lines::{BinaryStamp, Frame, Origin};
use crate::profile::machine_code::{Body, CodePosition};
use crate::profile::names::demangle;

/// How many bytes before an instruction its line is looked for.
const FURTHEST_LINE: usize = 128;
/// The code of a longer function is not kept.
const LONGEST_BODY: u64 = 64 << 10;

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
    lines: Option<(LineTable, BinaryStamp)>,
    file: Option<File>,
    /// By address, as far as they were asked for.
    bodies: RefCell<FxHashMap<u64, Option<Arc<Body>>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct FileVersion {
    device: u64,
    inode: u64,
    modified: SystemTime,
}

/// Reads each file once, however many processes and builds map it. Clones share what was read.
#[derive(Clone, Default)]
pub struct BinaryCache(Rc<RefCell<FxHashMap<FileVersion, Rc<Binary>>>>);

impl BinaryCache {
    pub(super) fn read(&self, found: Located, files: &FileSystem) -> Option<Rc<Binary>> {
        let metadata = found.file.metadata().ok()?;
        let version = FileVersion {
            device: metadata.dev(),
            inode: metadata.ino(),
            modified: metadata.modified().ok()?,
        };
        if let Some(known) = self.0.borrow().get(&version) {
            return Some(known.clone());
        }
        let read = |elf: &Elf| Binary::read(elf, &found, &version, files);
        let binary = Rc::new(with_elf(&found.file, read)?);
        self.0.borrow_mut().insert(version, binary.clone());
        Some(binary)
    }

    /// Frees what was read of files that are gone, as an earlier layout's are.
    pub fn forget_removed(&self) {
        self.0.borrow_mut().retain(|_, binary| {
            let found = binary.file.as_ref().and_then(|file| file.metadata().ok());
            found.is_some_and(|found| found.nlink() > 0)
        });
    }
}

/// A symbol without a size is left out, since it would name all the code up to the next symbol.
fn functions<'data>(file: &impl Object<'data>) -> Vec<FunctionSymbol> {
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

fn function_map(file: &Elf, debug: Option<&File>) -> SymbolMap<FunctionSymbol> {
    let mut symbols = functions(file);
    if let Some(debug) = debug {
        symbols.extend(with_elf(debug, |elf| functions(elf)).unwrap_or_default());
    } else if let Some(embedded) = embedded_symbol_file(file)
        && let Ok(embedded) = object::File::parse(&*embedded)
    {
        symbols.extend(functions(&embedded));
    }
    // Of several names for one address, the shortest is the one that people know.
    symbols.sort_by_key(|symbol| (symbol.address, symbol.name.len()));
    symbols.dedup_by_key(|symbol| symbol.address);
    SymbolMap::new(symbols)
}

fn code_segments(file: &Elf) -> Vec<Segment> {
    let mut segments = Vec::new();
    for segment in file.segments().filter(|it| it.permissions().executable()) {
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

fn line_table(holder: &Located, files: &FileSystem) -> Option<LineTable> {
    if !with_elf(&holder.file, |elf| elf.has_debug_symbols())? {
        return None;
    }
    let shared = files.shared_debug_file(holder).map(|shared| shared.file);
    Some(LineTable::new(holder.file.try_clone().ok()?, shared))
}

impl Binary {
    fn read(elf: &Elf, found: &Located, version: &FileVersion, files: &FileSystem) -> Binary {
        let debug = files.debug_file(elf, &found.path);
        let stamp = BinaryStamp {
            id: match elf.build_id() {
                Ok(Some(id)) => hex(id),
                _ => format!("{}:{}", version.device, version.inode),
            },
            modified: version.modified,
        };
        let lines = line_table(debug.as_ref().unwrap_or(found), files);
        Binary {
            functions: function_map(elf, debug.as_ref().map(|debug| &debug.file)),
            segments: code_segments(elf),
            sections: unwind_sections(elf),
            lines: lines.map(|lines| (lines, stamp)),
            file: found.file.try_clone().ok(),
            bodies: RefCell::default(),
        }
    }

    pub fn frame_at(&self, name: String, linked_address: u64) -> Frame {
        Frame {
            name,
            origin: self.origin_at(linked_address),
            code: self.code_at(linked_address),
        }
    }

    fn code_at(&self, linked_address: u64) -> Option<CodePosition> {
        let function = self.functions.containing(linked_address)?;
        let mut bodies = self.bodies.borrow_mut();
        let body = bodies.entry(function.address);
        let body = body.or_insert_with(|| self.read_body(function).map(Arc::new));
        Some(CodePosition {
            body: body.clone()?,
            offset: (linked_address - function.address) as u32,
        })
    }

    fn read_body(&self, function: &FunctionSymbol) -> Option<Body> {
        let address = function.address;
        let start = self.segments.iter().find_map(|segment| {
            let start = segment.in_file.start + address.checked_sub(segment.linked_at)?;
            segment.in_file.contains(&start).then_some(start)
        })?;
        let size = Some(function.size).filter(|size| *size <= LONGEST_BODY)?;
        let mut bytes = vec![0; size as usize];
        self.file.as_ref()?.read_exact_at(&mut bytes, start).ok()?;
        Some(Body { address, bytes })
    }

    /// A compiler gives no line to an instruction that it made for several. Such a one counts
    /// towards the line before it in the code, as it does in a debugger.
    fn origin_at(&self, linked_address: u64) -> Option<Origin> {
        let (lines, stamp) = self.lines.as_ref()?;
        let function = self.functions.containing(linked_address)?;
        let mut backwards = (function.address..=linked_address)
            .rev()
            .take(FURTHEST_LINE);
        Some(Origin {
            place: backwards.find_map(|address| lines.place_at(address))?,
            binary: stamp.clone(),
        })
    }

    /// The address that the start of this range of the file has when it is mapped as code. Its
    /// pages can hold other segments too, which are linked at other addresses.
    pub fn linked_address(&self, mapped: Range<u64>) -> Option<u64> {
        let overlaps =
            |it: &&Segment| it.in_file.start < mapped.end && mapped.start < it.in_file.end;
        let segment = self.segments.iter().find(overlaps)?;
        let from_segment = mapped.start.wrapping_sub(segment.in_file.start);
        Some(segment.linked_at.wrapping_add(from_segment))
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
        let files = FileSystem { root: "/".into() };
        let own = files.open(&std::env::current_exe().unwrap()).unwrap();
        let binary = BinaryCache::default().read(own, &files).unwrap();
        let mut neighbours = binary.functions.symbols().windows(2);
        let apart = neighbours.find(|pair| pair[0].address + pair[0].size < pair[1].address);
        let function = &apart.expect("some function is followed by padding")[0];
        let end = function.address + function.size;
        assert_eq!(binary.function_at(end - 1), Some(demangle(&function.name)));
        assert_eq!(binary.function_at(end), None);
    }
}
