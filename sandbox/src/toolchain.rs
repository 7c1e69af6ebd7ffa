//! A toolchain of either kind, ready to run.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::description::Description;
use crate::fs::Tree;
use crate::manifest::Manifest;
use crate::native::{self, Installation, NativeFiles, Part};
use crate::pack::{Pack, ToolchainError};
use crate::process::ToolRunner;
use crate::supplies::Supplies;
use crate::wasm::CompileProgress;

pub struct Toolchain {
    description: Description,
    content: ToolchainContent,
    supplies: Option<Arc<dyn Supplies>>,
}

/// What runs one sandbox's programs.
#[derive(Clone)]
pub struct Runners {
    pub tools: Arc<dyn ToolRunner>,
    /// For Linux executables, if the sandbox can run any.
    pub programs: Option<Arc<dyn ToolRunner>>,
}

enum ToolchainContent {
    Pack(Arc<Pack>),
    Native(Arc<dyn Installation>),
    Absent,
}

impl Toolchain {
    /// Opens the pack in `folder`. Its machine code is kept in `compiled_folder`.
    pub fn open(folder: &Path, compiled_folder: &Path) -> Result<Self, ToolchainError> {
        let pack = Pack::open(folder, compiled_folder)?;
        Ok(Self {
            description: pack.manifest.description(),
            content: ToolchainContent::Pack(Arc::new(pack)),
            supplies: None,
        })
    }

    pub fn native(description: Description, installation: Arc<dyn Installation>) -> Self {
        Self {
            description,
            content: ToolchainContent::Native(installation),
            supplies: None,
        }
    }

    /// The toolchain of [`Description::absent_on`], on which nothing can run.
    pub fn absent(description: Description) -> Self {
        Self {
            description,
            content: ToolchainContent::Absent,
            supplies: None,
        }
    }

    pub fn with_supplies(self, supplies: Arc<dyn Supplies>) -> Self {
        let supplies = Some(supplies);
        Self { supplies, ..self }
    }

    pub fn supplies(&self) -> Option<&dyn Supplies> {
        self.supplies.as_deref()
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    /// What the pack says about itself, if this is one.
    pub fn pack_manifest(&self) -> Option<&Manifest> {
        self.pack().map(|pack| &pack.manifest)
    }

    /// Lets a pack's first use start on unoptimized code, which is ready ten times sooner. The
    /// caller should see to [`Self::optimize`] later.
    pub fn with_quick_start(self) -> Self {
        self.pack().inspect(|pack| pack.allow_quick_start());
        self
    }

    /// Fetches the part of a native toolchain that every test needs.
    pub fn fetch(&self) -> Result<(), String> {
        match &self.content {
            ToolchainContent::Pack(_) => Ok(()),
            ToolchainContent::Absent => Err(self.absence()),
            ToolchainContent::Native(installation) => {
                installation.files(&BTreeSet::new()).map(drop)
            }
        }
    }

    /// Loads a pack's machine code, compiling it first if this machine has none. `progress` is
    /// called only for a compile.
    pub fn prepare(&self, progress: &dyn Fn(CompileProgress)) -> Result<(), ToolchainError> {
        self.pack().map_or(Ok(()), |pack| pack.prepare(progress))
    }

    /// Like [`Self::prepare`], but accepts only optimized code.
    pub fn optimize(&self, progress: &dyn Fn(CompileProgress)) -> Result<(), ToolchainError> {
        self.pack().map_or(Ok(()), |pack| pack.optimize(progress))
    }

    /// Whether unoptimized code is loaded.
    pub fn is_unoptimized(&self) -> bool {
        self.pack().is_some_and(Pack::is_unoptimized)
    }

    /// Deletes the machine code that other releases of this program made for a pack.
    pub fn remove_stale_code(&self) -> Result<(), ToolchainError> {
        self.pack().map_or(Ok(()), Pack::remove_stale_code)
    }

    /// Lays the toolchain's files into `tree`, with its tools below `prefix`, and returns what runs
    /// them. `overlay` is what will be laid over the result.
    pub(crate) fn mount(
        &self,
        tree: &mut Tree,
        overlay: &Tree,
        prefix: &str,
        parts: &BTreeSet<Part>,
    ) -> Result<Runners, String> {
        let jail = |files: NativeFiles, tree: &mut Tree| {
            let binds = native::mount(&files.mounts, prefix, tree, overlay)?;
            native::runner(files, binds)
        };
        Ok(match &self.content {
            ToolchainContent::Pack(pack) => {
                pack.mount(tree, prefix);
                let python = self.supplies().filter(|_| parts.contains(&Part::Python));
                Runners {
                    tools: pack.clone(),
                    programs: python.map(|it| jail(it.python()?, tree)).transpose()?,
                }
            }
            ToolchainContent::Native(installation) => {
                let tools = jail(installation.files(parts)?, tree)?;
                let programs = Some(tools.clone());
                Runners { tools, programs }
            }
            ToolchainContent::Absent => return Err(self.absence()),
        })
    }

    /// Says how to get this toolchain, if it is absent.
    pub fn absence(&self) -> String {
        let (host, major) = (self.description.host.name(), self.description.major());
        format!(
            "there is no {host} pack of this toolchain; `repro toolchain build {major} --host {} --tools all` builds one",
            host.to_lowercase()
        )
    }

    fn pack(&self) -> Option<&Pack> {
        match &self.content {
            ToolchainContent::Pack(pack) => Some(pack),
            ToolchainContent::Native(_) | ToolchainContent::Absent => None,
        }
    }
}
