//! An unpacked toolchain pack, ready to run.

use std::io;
use std::path::{Path, PathBuf};

use crate::manifest::Manifest;

pub struct Toolchain {
    manifest: Manifest,
    pub folder: PathBuf,
    pub compiled_folder: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Toolchain {
    /// Reads the manifest in `folder`. Native code is kept in `compiled_folder`.
    pub fn open(folder: &Path, compiled_folder: &Path) -> Result<Self, ToolchainError> {
        let path = folder.join(Manifest::FILE_NAME);
        let read = || Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        let manifest = read().map_err(|cause| ToolchainError::Io { path, cause })?;
        Ok(Self {
            manifest,
            folder: folder.to_owned(),
            compiled_folder: compiled_folder.to_owned(),
        })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }
}
