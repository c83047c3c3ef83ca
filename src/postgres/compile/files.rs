//! Copying and removing trees of files.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// Everything under a folder that is not itself a folder, in order. Links are not followed.
pub fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.into_path())
}

pub fn bytes_under(folder: &Path) -> u64 {
    let sizes = files_under(folder).filter_map(|file| file.symlink_metadata().ok());
    sizes.map(|metadata| metadata.len()).sum()
}

pub fn name_of(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions
        .iter()
        .any(|wanted| path.extension() == Some(wanted.as_ref()))
}

/// Where `path`, which is under `from`, belongs under `to`.
pub fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    let relative = path.strip_prefix(from).unwrap_or(path);
    to.components().chain(relative.components()).collect()
}

/// Makes a folder and its parents open to the server's user, whatever the umask.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    if let Some(parent) = folder.parent() {
        make_folder(parent)?;
    }
    fs::create_dir(folder)?;
    open_to_all(folder)
}

pub fn open_to_all(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

/// Copies a file or a folder. Links become files, so that nothing written to the copy can reach
/// the original, and times are kept, so that a fresh copy gives make nothing to do.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) if cause.path().is_some_and(Path::is_symlink) => continue,
            Err(cause) => return Err(cause.into()),
        };
        let copy = moved(entry.path(), from, to);
        if entry.file_type().is_dir() {
            make_folder(&copy)?;
            continue;
        }
        make_folder(copy.parent().unwrap_or(to))?;
        write_runnable(&copy, File::open(entry.path())?)?;
        File::open(&copy)?.set_modified(entry.metadata()?.modified()?)?;
    }
    Ok(())
}

/// Writes a file that anyone may read and run.
pub fn write_runnable(path: &Path, mut content: impl Read) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.lock()?;
    io::copy(&mut content, &mut file)?;
    drop(file);
    // A child that another thread is starting has our open files for a moment, and a file cannot
    // be run while it is open for writing. The lock lasts just as long.
    File::open(path)?.lock_shared()?;
    open_to_all(path)
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
    }
}

pub fn make_empty(folder: &Path) -> io::Result<()> {
    remove(folder)?;
    make_folder(folder)
}

/// Lets the server's user reach what is in a folder, without listing it.
pub fn make_passable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o711))
}
