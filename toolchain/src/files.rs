//! File operations that name the file when they fail.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::error::IoContext;
use crate::{Error, Result};

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).doing("create", path)
}

/// Removes a folder, if it is there.
pub fn remove_folder(path: &Path) -> Result<()> {
    removed(fs::remove_dir_all(path), path)
}

/// Removes a file, if it is there.
pub fn remove_file(path: &Path) -> Result<()> {
    removed(fs::remove_file(path), path)
}

fn removed(result: io::Result<()>, path: &Path) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.doing("remove", path),
    }
}

/// Removes all that is in a folder but the entry `keep`. Files go first, as they are stamps.
pub fn empty_folder(folder: &Path, keep: &str) -> Result<()> {
    let entries = fs::read_dir(folder).doing("read", folder)?.flatten();
    let paths = entries
        .filter(|entry| entry.file_name() != keep)
        .map(|entry| entry.path());
    let (folders, files): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    files
        .iter()
        .try_for_each(|file| fs::remove_file(file).doing("remove", file))?;
    folders.iter().try_for_each(|inner| remove_folder(inner))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).doing("create", to)
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).doing("read", path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    create_folder(to.parent().unwrap_or(to))?;
    let mut source = File::open(from).doing("read", from)?;
    let copied = File::create(to).and_then(|mut target| io::copy(&mut source, &mut target));
    copied.map(drop).doing("write", to)
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry.doing("read", from)?;
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            create_folder(&target)?;
        } else {
            copy(entry.path(), &target)?;
        }
    }
    Ok(())
}

/// Creates a folder and holds it against other processes until the result is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    create_folder(folder)?;
    let file = File::open(folder).doing("open", folder)?;
    file.lock().doing("lock", folder)?;
    Ok(file)
}

/// Replaces a file in one step, so that no reader sees half of it.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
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
    File::open(path)
        .and_then(sha256_of_reader)
        .doing("read", path)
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
