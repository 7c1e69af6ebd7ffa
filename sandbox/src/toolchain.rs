//! An unpacked toolchain pack, ready to run.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::fs::{HostFolder, Node, Tree};
use crate::manifest::{Manifest, Module};
use crate::wasm::{CompileProgress, Program, Tier};
use crate::{lock, process};

pub struct Toolchain {
    manifest: Manifest,
    folder: PathBuf,
    compiled_folder: PathBuf,
    /// What is mounted at the prefix: `root/`, and a file for each tool.
    tree: Tree,
    /// The tier to compile if this machine has no native code yet.
    first_tier: Tier,
    /// One for each of the manifest's modules, loaded on first use.
    programs: Vec<Mutex<Option<Arc<Program>>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot load {}: {cause}", path.display())]
    Module { path: PathBuf, cause: String },
}

impl Toolchain {
    /// Reads the manifest in `folder`. Native code is kept in `compiled_folder`.
    pub fn open(folder: &Path, compiled_folder: &Path) -> Result<Self, ToolchainError> {
        let path = folder.join(Manifest::FILE_NAME);
        let read = || Ok(serde_json::from_slice::<Manifest>(&std::fs::read(&path)?)?);
        let manifest = read().map_err(|cause| ToolchainError::Io { path, cause })?;
        let mut tree = Tree::new();
        tree.insert("", Node::Host(HostFolder::new(folder.join("root"))));
        for tool in &manifest.tools {
            tree.insert(&format!("bin/{tool}"), process::tool_file(tool));
        }
        Ok(Self {
            programs: manifest.modules().map(|_| Mutex::default()).collect(),
            manifest,
            folder: folder.to_owned(),
            compiled_folder: compiled_folder.to_owned(),
            tree,
            first_tier: Tier::Optimized,
        })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Lets a first use start on unoptimized code, which is ready ten times sooner. The caller
    /// should see to [`Self::optimize`] later.
    pub fn with_quick_start(self) -> Self {
        Self {
            first_tier: Tier::Quick,
            ..self
        }
    }

    /// Loads the native code, compiling it first if this machine has none. `progress` is called
    /// only for a compile.
    pub fn prepare(&self, progress: &dyn Fn(CompileProgress)) -> Result<(), ToolchainError> {
        self.load_all(self.first_tier, progress)
    }

    /// Like [`Self::prepare`], but accepts only optimized code.
    pub fn optimize(&self, progress: &dyn Fn(CompileProgress)) -> Result<(), ToolchainError> {
        self.load_all(Tier::Optimized, progress)
    }

    /// Whether unoptimized code is loaded.
    pub fn is_unoptimized(&self) -> bool {
        let mut loaded = self
            .programs
            .iter()
            .filter_map(|program| lock(program).clone());
        loaded.any(|program| program.tier == Tier::Quick)
    }

    /// Deletes the native code that other releases of this program made for this toolchain.
    pub fn remove_stale_code(&self) -> Result<(), ToolchainError> {
        let path = self.compiled_folder.clone();
        (self.manifest.modules())
            .try_for_each(|module| crate::wasm::remove_stale(&self.compiled_folder, module))
            .map_err(|cause| ToolchainError::Io { path, cause })
    }

    fn load_all(
        &self,
        tier: Tier,
        progress: &dyn Fn(CompileProgress),
    ) -> Result<(), ToolchainError> {
        let toolchain = &self.manifest.name;
        for (index, module) in self.manifest.modules().enumerate() {
            self.load(index, module, tier, &|fraction| {
                progress(CompileProgress {
                    toolchain,
                    fraction,
                })
            })?;
        }
        Ok(())
    }

    /// The files of the toolchain, relative to its prefix.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn program(&self, tool: &str) -> Result<Arc<Program>, ToolchainError> {
        let mut companions = self.manifest.companions.iter().zip(1..);
        match companions.find(|(companion, _)| companion.tools.iter().any(|name| name == tool)) {
            Some((companion, index)) => {
                self.load(index, &companion.module, self.first_tier, &|_| {})
            }
            None => self.load(0, &self.manifest.module, self.first_tier, &|_| {}),
        }
    }

    fn load(
        &self,
        index: usize,
        module: &Module,
        tier: Tier,
        progress: &dyn Fn(f64),
    ) -> Result<Arc<Program>, ToolchainError> {
        let mut loaded = lock(&self.programs[index]);
        if let Some(program) = &*loaded
            && (program.tier == Tier::Optimized || tier == Tier::Quick)
        {
            return Ok(program.clone());
        }
        let path = self.folder.join(&module.path);
        match Program::obtain(&path, module, &self.compiled_folder, tier, progress) {
            Ok(program) => Ok(loaded.insert(Arc::new(program)).clone()),
            Err(error) => Err(ToolchainError::Module {
                path,
                cause: format!("{error:#}"),
            }),
        }
    }
}
