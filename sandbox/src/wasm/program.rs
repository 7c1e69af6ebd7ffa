//! A compiled module, loaded and ready to start processes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use memmap2::Mmap;
use wasmtime::{InstancePre, Result};

use super::engine::ENGINE;
use super::instance::Process;
use super::memory::{Layout, Slot};
use super::{compile, imports};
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
    pub(super) linked: InstancePre<Process>,
    pub(super) layout: Layout,
    folder: PathBuf,
    constants: File,
    variables: Mmap,
    snapshot: Option<Mmap>,
    /// Each idle slot, with the thread whose core may still have it cached.
    idle: Mutex<Vec<(ThreadId, Arc<Slot>)>>,
}

impl Program {
    /// Loads `module`, which is the file `source`, compiling it first if nobody has.
    pub fn obtain(
        source: &Path,
        module: &Module,
        compiled_folder: &Path,
        progress: &dyn Fn(f64),
    ) -> Result<Self> {
        let folder = compile::location(compiled_folder, module);
        if !folder.exists() {
            compile::compile(source, module, &folder, progress)?;
        }
        Self::load(&folder).map_err(|error| {
            error.context(format!("delete {} to compile it again", folder.display()))
        })
    }

    pub(super) fn load(folder: &Path) -> Result<Self> {
        // SAFETY: these files are written only by `compile`, on this machine, and never changed.
        let module = unsafe { wasmtime::Module::deserialize_file(&ENGINE, folder.join(CODE))? };
        // SAFETY: the same.
        let map = |name: &str| unsafe { Mmap::map(&File::open(folder.join(name))?) };
        let has_snapshot = folder.join(SNAPSHOT).exists();
        Ok(Self {
            linked: imports::link(&module)?,
            layout: serde_json::from_slice(&fs::read(folder.join(LAYOUT))?)?,
            folder: folder.to_owned(),
            constants: File::open(folder.join(CONSTANTS))?,
            variables: map(VARIABLES)?,
            snapshot: has_snapshot.then(|| map(SNAPSHOT)).transpose()?,
            idle: Mutex::default(),
        })
    }

    /// A memory for a new process, and its size. With `initialized`, it is one in which the
    /// libraries' constructors have run, if the module allows that.
    pub(super) fn take_slot(&self, initialized: bool) -> io::Result<(Arc<Slot>, usize)> {
        let reused = {
            let mut idle = lock(&self.idle);
            let thread = std::thread::current().id();
            let own = idle.iter().rposition(|(user, _)| *user == thread);
            own.or(idle.len().checked_sub(1))
                .map(|index| idle.remove(index))
        };
        let slot = match reused {
            Some((_, slot)) => slot,
            None => Arc::new(Slot::new(&self.layout, &self.constants)?),
        };
        let (variables, size) = match self.snapshot.as_ref().filter(|_| initialized) {
            Some(snapshot) => (snapshot, self.layout.read_only.end + snapshot.len()),
            None => (&self.variables, self.layout.initial_size),
        };
        slot.restore(variables, size)?;
        Ok((slot, size))
    }

    pub(super) fn return_slot(&self, slot: Arc<Slot>) {
        if slot.release() {
            lock(&self.idle).push((std::thread::current().id(), slot));
        }
    }

    /// The demangled name of each function, in the same order.
    pub(super) fn function_names(&self, functions: &[u32]) -> Vec<String> {
        let mut names: Vec<_> = functions
            .iter()
            .map(|index| format!("<function {index}>"))
            .collect();
        let file = File::open(self.folder.join(NAMES)).into_iter();
        for line in file
            .flat_map(|file| BufReader::new(file).lines())
            .map_while(Result::ok)
        {
            let (index, name) = line.split_once(' ').unwrap_or_default();
            let index = index.parse().ok();
            for (function, slot) in functions.iter().zip(&mut names) {
                if index == Some(*function) {
                    name.clone_into(slot);
                }
            }
        }
        names
    }
}
