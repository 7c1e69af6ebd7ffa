//! Where repro keeps its state.

use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::{Error, Result};

/// `REPRO_HOME`, or the platform's folders. None of them is created until something is stored.
#[derive(Clone, Debug)]
pub struct Home {
    data: PathBuf,
    cache: PathBuf,
    config: PathBuf,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        if let Some(folder) = std::env::var_os("REPRO_HOME").filter(|value| !value.is_empty()) {
            return Ok(Self::at(folder));
        }
        let folders = ProjectDirs::from("", "", "repro").ok_or(Error::NoHome)?;
        Ok(Self {
            data: folders.data_dir().to_owned(),
            cache: folders.cache_dir().to_owned(),
            config: folders.config_dir().to_owned(),
        })
    }

    /// A home with everything in one folder.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        Self {
            data: folder.clone(),
            cache: folder.clone(),
            config: folder,
        }
    }

    /// State that cannot be made again.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// State that is safe to delete.
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// Unpacked packs, one folder each.
    pub fn toolchains(&self) -> PathBuf {
        self.data.join("toolchains")
    }

    /// Native releases and what they run on, one folder each.
    pub fn native(&self) -> PathBuf {
        self.data.join("native")
    }

    /// Packs' machine code, by module hash.
    pub fn compiled(&self) -> PathBuf {
        self.cache.join("compiled")
    }

    pub fn outcomes(&self) -> PathBuf {
        self.cache.join("outcomes")
    }

    /// Build folders, one for each source and variant.
    pub fn builds(&self) -> PathBuf {
        self.cache.join("builds")
    }

    /// Downloads that are not yet whole.
    pub fn downloads(&self) -> PathBuf {
        self.cache.join("downloads")
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }
}
