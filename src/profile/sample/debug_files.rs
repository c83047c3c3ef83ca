//! Finds the debug information that was moved out of a binary, in the places where gdb looks.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ReadCache};

const DEBUG_FOLDER: &str = "/usr/lib/debug";

pub type Elf<'a> = object::File<'a, &'a ReadCache<&'a File>>;

pub fn with_elf<T>(file: &File, read: impl FnOnce(&Elf) -> T) -> Option<T> {
    let cache = ReadCache::new(file);
    Some(read(&object::File::parse(&cache).ok()?))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A file, with the path by which its process knows it.
pub struct Located {
    pub file: File,
    pub path: PathBuf,
}

/// The files as one process sees them, which may be in a container.
pub struct FileSystem {
    pub root: PathBuf,
}

impl FileSystem {
    pub fn open(&self, path: &Path) -> Option<Located> {
        let outside = self.root.join(path.strip_prefix("/").ok()?);
        // Opening a pipe would never return.
        if !outside.is_file() {
            return None;
        }
        Some(Located {
            file: File::open(outside).ok()?,
            path: path.into(),
        })
    }

    /// The file that holds what was stripped from the binary at `path`.
    pub fn debug_file(&self, binary: &Elf, path: &Path) -> Option<Located> {
        let build_id = binary.build_id().ok().flatten();
        let by_id = build_id.and_then(|id| self.by_build_id(id));
        by_id.or_else(|| self.by_debug_link(binary, path.parent()?))
    }

    /// The file into which `dwz` moved what several debug files have in common.
    pub fn shared_debug_file(&self, debug: &Located) -> Option<Located> {
        let link = |elf: &Elf| {
            let (name, id) = elf.gnu_debugaltlink().ok()??;
            Some((PathBuf::from(OsStr::from_bytes(name)), id.to_vec()))
        };
        let (name, id) = with_elf(&debug.file, link)??;
        let has_the_id = |found: &Located| {
            with_elf(&found.file, |elf| elf.build_id() == Ok(Some(&id))) == Some(true)
        };
        let by_name = self.open(&debug.path.with_file_name(name));
        by_name.filter(has_the_id).or_else(|| self.by_build_id(&id))
    }

    fn by_build_id(&self, id: &[u8]) -> Option<Located> {
        let (first, rest) = id.split_first()?;
        let path = format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{}.debug", hex(rest));
        self.open(Path::new(&path))
    }

    /// A name alone could lead to the file of another build, so the link has a checksum too.
    fn by_debug_link(&self, binary: &Elf, folder: &Path) -> Option<Located> {
        let (name, checksum) = binary.gnu_debuglink().ok()??;
        let folders = [
            folder.into(),
            folder.join(".debug"),
            Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?),
        ];
        let open = |folder: &PathBuf| self.open(&folder.join(OsStr::from_bytes(name)));
        let is_the_one = |found: &Located| crc32(&found.file) == Some(checksum);
        folders.iter().filter_map(open).find(is_the_one)
    }
}

fn crc32(file: &File) -> Option<u32> {
    let (mut reader, mut sum) = (BufReader::new(file), crc32fast::Hasher::new());
    while let piece @ [_, ..] = reader.fill_buf().ok()? {
        let length = piece.len();
        sum.update(piece);
        reader.consume(length);
    }
    Some(sum.finalize())
}

/// Leads to an open file even if it has lost its name.
pub fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)).into()
}

/// Fedora and its relatives keep the names of static functions in a small, packed ELF file.
pub fn embedded_symbol_file(binary: &Elf) -> Option<Vec<u8>> {
    let mut packed = binary.section_by_name(".gnu_debugdata")?.data().ok()?;
    let mut unpacked = Vec::new();
    lzma_rs::xz_decompress(&mut packed, &mut unpacked).ok()?;
    Some(unpacked)
}
