//! File operations that `fs_err` lacks.

use std::cmp::Reverse;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::error::{Error, IoContext, Result};

/// Removes a folder, if it is there.
pub fn remove_folder(path: &Path) -> Result<()> {
    removed(fs::remove_dir_all(path))
}

/// Removes a file, if it is there.
pub fn remove_file(path: &Path) -> Result<()> {
    removed(fs::remove_file(path))
}

fn removed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => Ok(result?),
    }
}

/// Removes files and folders. Files go first, as they are stamps.
pub fn remove_all(paths: Vec<PathBuf>) -> Result<()> {
    let (folders, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
    files.iter().try_for_each(|file| remove_file(file))?;
    folders.iter().try_for_each(|folder| remove_folder(folder))
}

/// Makes `path` a new, empty folder.
pub fn renew_folder(path: &Path) -> Result<()> {
    remove_folder(path)?;
    Ok(fs::create_dir_all(path)?)
}

/// The entries of a folder, if it is there, whose names are wanted.
///
/// `REPRO_HOME` may be a folder that has a user's own `sources` or `builds`. So whatever tidies the
/// home lists the names that we make, and never empties one of its folders.
pub fn entries_named(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted));
    wanted.map(|entry| entry.path()).collect()
}

pub fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The files or folders that must go so that the rest, those changed last, fit in `budget` bytes.
pub fn beyond_budget(mut paths: Vec<PathBuf>, budget: u64) -> Vec<PathBuf> {
    paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|it| it.modified()).ok()));
    let mut total = 0;
    paths.retain(|path| {
        let entries = WalkDir::new(path).into_iter().flatten();
        let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.len()));
        total += sizes.sum::<u64>();
        total > budget
    });
    paths
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    io::copy(&mut File::open(from)?, &mut File::create(to)?)?;
    Ok(())
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry.doing("read", from)?;
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&target)?;
        } else {
            copy(entry.path(), &target)?;
        }
    }
    Ok(())
}

/// Creates a folder and holds it against other processes until the result is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::open(folder)?;
    file.file().lock().doing("lock", folder)?;
    Ok(file)
}

/// Replaces a file of ours in one step, so that no reader sees half of it.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(std::fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .doing("write in", folder)?;
    write(file.as_file_mut()).doing("write", path)?;
    file.persist(path).doing("write", path)?;
    Ok(())
}

/// Writes a file unless it already has this content, so that its time stamp means something.
pub fn update(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let content = content.as_ref();
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    replace(path, |file| file.write_all(content))
}

pub fn sha256_of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn sha256_of_reader(mut reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

pub fn sha256(path: &Path) -> Result<String> {
    Ok(sha256_of_reader(File::open(path)?)?)
}

pub fn check_hash(what: &str, expected: &str, found: String) -> Result<()> {
    if found.eq_ignore_ascii_case(expected) {
        return Ok(());
    }
    Err(Error::WrongHash {
        what: what.to_owned(),
        expected: expected.escape_debug().to_string(),
        found,
    })
}
