//! File operations that name the file when they fail.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::IoContext;
use crate::{Error, Result};

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).doing("create", path)
}

/// Removes a folder, if it is there.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.doing("remove", path),
    }
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).doing("create", to)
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
