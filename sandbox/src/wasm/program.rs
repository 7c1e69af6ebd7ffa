//! A compiled module, loaded and ready to start processes.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::thread::ThreadId;

use memmap2::Mmap;
use wasmtime::{InstancePre, Result};

use super::engine::Tier;
use super::instance::{Machine, Process};
use super::memory::{Layout, Slot, prefer_huge_pages};
use super::{compile, imports, names, seal};
use crate::lock;
use crate::manifest::Module;

pub const CODE: &str = "code";
pub const LAYOUT: &str = "layout.json";
pub const CONSTANTS: &str = "constants";
/// The memory after the constants, as the module defines it.
pub const VARIABLES: &str = "variables";
/// The same to the memory's end, once the libraries' constructors have run.
pub const SNAPSHOT: &str = "snapshot";
pub const NAMES: &str = "names";

pub struct Program {
    pub tier: Tier,
    pub(super) linked: InstancePre<Process>,
    pub(super) layout: Layout,
    names: Mmap,
    constants: File,
    variables: Mmap,
    snapshot: Option<Mmap>,
    /// Each idle instance, with the thread whose core may still have its memory cached.
    idle: Mutex<Vec<(ThreadId, Machine)>>,
}

impl Program {
    /// Loads `module`, which is the file `source`, compiling it first if there is no sound code. With
    /// [`Tier::Quick`], optimized code is still taken where there is some.
    pub fn obtain(
        source: &Path,
        module: &Module,
        compiled_folder: &Path,
        tier: Tier,
        progress: &dyn Fn(f64),
    ) -> Result<Self> {
        let [quick, optimized] =
            [Tier::Quick, Tier::Optimized].map(|it| compile::location(compiled_folder, module, it));
        let (tier, folder) =
            match tier == Tier::Quick && tier.is_available() && !seal::holds(&optimized) {
                true => (Tier::Quick, &quick),
                false => (Tier::Optimized, &optimized),
            };
        if !seal::holds(folder) {
            compile::compile(source, module, folder, tier, progress)?;
            if tier == Tier::Optimized {
                let _ = fs::remove_dir_all(&quick);
            }
        }
        Self::load(folder, tier)
    }

    pub(super) fn load(folder: &Path, tier: Tier) -> Result<Self> {
        // SAFETY: `compile` wrote these files on this machine, and their seal shows them unchanged.
        let module =
            unsafe { wasmtime::Module::deserialize_file(tier.engine()?, folder.join(CODE))? };
        let image = module.image_range();
        prefer_huge_pages(image.start, image.end.addr() - image.start.addr());
        // SAFETY: the same.
        let map = |name: &str| unsafe { Mmap::map(&File::open(folder.join(name))?) };
        let has_snapshot = folder.join(SNAPSHOT).exists();
        Ok(Self {
            tier,
            linked: imports::link(&module)?,
            layout: serde_json::from_slice(&fs::read(folder.join(LAYOUT))?)?,
            names: map(NAMES)?,
            constants: File::open(folder.join(CONSTANTS))?,
            variables: map(VARIABLES)?,
            snapshot: has_snapshot.then(|| map(SNAPSHOT)).transpose()?,
            idle: Mutex::default(),
        })
    }

    /// A new process's variables and the size of its memory. With `initialized`, the libraries'
    /// constructors have run in it, if the module allows that.
    pub(super) fn image(&self, initialized: bool) -> (&[u8], usize) {
        match self.snapshot.as_ref().filter(|_| initialized) {
            Some(snapshot) => (snapshot, self.layout.read_only.end + snapshot.len()),
            None => (&self.variables, self.layout.initial_size),
        }
    }

    pub(super) fn new_slot(&self) -> io::Result<Slot> {
        Slot::new(&self.layout, &self.constants)
    }

    pub(super) fn take_idle(&self) -> Option<Machine> {
        let (mut idle, thread) = (lock(&self.idle), std::thread::current().id());
        let own = idle.iter().rposition(|(user, _)| *user == thread);
        let index = own.or(idle.len().checked_sub(1))?;
        Some(idle.remove(index).1)
    }

    pub(super) fn keep_idle(&self, machine: Machine) {
        lock(&self.idle).push((std::thread::current().id(), machine));
    }

    /// The demangled name of a function.
    pub(super) fn function_name(&self, function: u32) -> String {
        names::find(&self.names, function)
            .map_or_else(|| format!("<function {function}>"), str::to_owned)
    }
}
