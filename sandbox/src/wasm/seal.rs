//! Notices damage to a folder of machine code, which would otherwise look like a tool's crash.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

const SEAL: &str = "seal.json";

#[derive(Serialize, Deserialize)]
struct Sealed {
    name: String,
    size: u64,
    modified: SystemTime,
    hash: String,
}

/// Records what the files in `folder` hold, once they are on the disk.
pub fn apply(folder: &Path) -> io::Result<()> {
    let seal = |entry: io::Result<DirEntry>| {
        let entry = entry?;
        let (file, metadata) = (File::open(entry.path())?, entry.metadata()?);
        let (synced, hash) = rayon::join(|| file.sync_all(), || hash(&file));
        Ok(Sealed {
            name: entry.file_name().to_string_lossy().into_owned(),
            size: metadata.len(),
            modified: metadata.modified()?,
            hash: synced.and(hash)?,
        })
    };
    let all = (folder.read_dir()?.map(seal)).collect::<io::Result<Vec<_>>>()?;
    fs::write(folder.join(SEAL), serde_json::to_vec(&all)?)
}

/// Hashing takes many times as long as a test, so it is done only for a file whose time changed.
pub fn holds(folder: &Path) -> bool {
    let is_intact = |sealed: &Sealed| -> io::Result<bool> {
        let path = folder.join(&sealed.name);
        let metadata = path.metadata()?;
        if metadata.len() != sealed.size || metadata.modified()? == sealed.modified {
            return Ok(metadata.len() == sealed.size);
        }
        let file = File::open(path)?;
        let is_same = hash(&file)? == sealed.hash;
        if is_same {
            let _ = file.set_modified(sealed.modified);
        }
        Ok(is_same)
    };
    let seal = fs::read(folder.join(SEAL)).unwrap_or_default();
    serde_json::from_slice::<Vec<Sealed>>(&seal)
        .is_ok_and(|all| all.iter().all(|sealed| is_intact(sealed).unwrap_or(false)))
}

fn hash(file: &File) -> io::Result<String> {
    Ok(blake3::Hasher::new()
        .update_reader(file)?
        .finalize()
        .to_string())
}
