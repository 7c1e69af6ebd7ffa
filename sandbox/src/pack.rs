//! An unpacked toolchain pack, whose tools run as wasm.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::fs::{FsError, HostFolder, Node, Tree};
use crate::manifest::{Abi, Manifest, Module};
use crate::process::{self, Exit, Launch, ToolRunner};
use crate::step::StepState;
use crate::wasm::{CompileProgress, Program, Tier};
use crate::{Halt, Unsupported, lock, starter, threads, wasm};

pub struct Pack {
    pub manifest: Manifest,
    folder: PathBuf,
    compiled_folder: PathBuf,
    /// What is mounted at the prefix: `root/`, and a file for each tool.
    tree: Tree,
    /// Whether to start on unoptimized code if this machine has no machine code yet.
    starts_quickly: AtomicBool,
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

impl Pack {
    pub fn open(folder: &Path, compiled_folder: &Path) -> Result<Self, ToolchainError> {
        let path = folder.join(Manifest::FILE_NAME);
        let read = || Ok(serde_json::from_slice::<Manifest>(&std::fs::read(&path)?)?);
        let manifest = read().map_err(|cause| ToolchainError::Io { path, cause })?;
        let mut tree = Tree::new();
        tree.insert("", Node::Host(HostFolder::new(folder.join("root"))));
        for tool in &manifest.tools {
            let file = format!("bin/{tool}{}", manifest.host.program_suffix());
            tree.insert(&file, process::tool_file(tool));
        }
        Ok(Self {
            programs: manifest.modules().map(|_| Mutex::default()).collect(),
            manifest,
            folder: folder.to_owned(),
            compiled_folder: compiled_folder.to_owned(),
            tree,
            starts_quickly: AtomicBool::new(false),
        })
    }

    pub fn allow_quick_start(&self) {
        self.starts_quickly.store(true, Relaxed);
    }

    fn first_tier(&self) -> Tier {
        match self.starts_quickly.load(Relaxed) {
            true => Tier::Quick,
            false => Tier::Optimized,
        }
    }

    pub fn prepare(&self, progress: &dyn Fn(CompileProgress)) -> Result<(), ToolchainError> {
        self.load_all(self.first_tier(), progress)
    }

    pub fn optimize(&self, progress: &dyn Fn(CompileProgress)) -> Result<(), ToolchainError> {
        self.load_all(Tier::Optimized, progress)
    }

    pub fn is_unoptimized(&self) -> bool {
        let mut loaded = self
            .programs
            .iter()
            .filter_map(|program| lock(program).clone());
        loaded.any(|program| program.tier == Tier::Quick)
    }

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

    pub fn mount(&self, tree: &mut Tree, prefix: &str) {
        tree.insert(prefix, Node::Folder(self.tree.clone()));
    }

    fn program(&self, tool: &str) -> Result<Arc<Program>, ToolchainError> {
        let mut companions = self.manifest.companions.iter().zip(1..);
        match companions.find(|(companion, _)| companion.tools.iter().any(|name| name == tool)) {
            Some((companion, index)) => {
                self.load(index, &companion.module, self.first_tier(), &|_| {})
            }
            None => self.load(0, &self.manifest.module, self.first_tier(), &|_| {}),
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

impl ToolRunner for Pack {
    fn run(
        &self,
        step: &Arc<StepState>,
        tool: &str,
        launch: Launch,
    ) -> Result<Result<Exit, FsError>, Halt> {
        if !self.manifest.has_tool(tool) {
            return Err(Unsupported::Tool { name: tool.into() }.into());
        }
        let program = self.program(tool);
        let program = program.map_err(|error| Halt::Broken(error.to_string()))?;
        if self.manifest.module_of(tool).abi == Abi::WasiP1 {
            starter::examine_launch(step, &launch);
        }
        threads::on_large_stack(|| wasm::run(&program, step, tool, launch))
            .map_err(|error| Halt::Broken(format!("cannot start {tool}: {error}")))?
            .map(Ok)
    }
}
