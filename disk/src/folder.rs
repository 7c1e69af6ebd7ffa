//! Folders that the user names for a command to fill.

use std::fs::{self, File};
use std::path::Path;

use crate::DiskError;

/// Creates `folder`, or accepts it if it is empty.
pub fn claim_empty_folder(folder: &Path) -> Result<(), DiskError> {
    let entries = fs::create_dir_all(folder).and_then(|()| folder.read_dir());
    match entries.map_err(DiskError::writing(folder))?.next() {
        Some(_) => Err(DiskError::NotEmpty(folder.to_owned())),
        None => Ok(()),
    }
}

/// Takes `folder` for repro's own use, so that what is in it may be replaced and deleted. It must
/// be new or empty, or hold the file `marker` from an earlier call.
pub fn claim_folder(folder: &Path, marker: &str) -> Result<(), DiskError> {
    let marker = folder.join(marker);
    let claimed = claim_empty_folder(folder).and_then(|()| {
        let created = File::create(&marker);
        created.map(drop).map_err(DiskError::writing(folder))
    });
    claimed.or_else(|error| marker.is_file().then_some(()).ok_or(error))
}
