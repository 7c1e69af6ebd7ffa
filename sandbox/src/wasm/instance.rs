//! One tool's process, from its start to its exit or crash.

use std::sync::Arc;

use wasi_common::WasiCtx;
use wasmtime::unix::StoreExt;
use wasmtime::{Instance, Memory, ResourceLimiter, Result, Store, Trap, bail, format_err};

use super::engine::ENGINE;
use super::memory::{Slot, WASM_PAGE};
use super::watchdog::Watch;
use super::{Program, backtrace, wasi};
use crate::process::{self, Exit, Launch};
use crate::step::Step;
use crate::{Halt, Limit, Unsupported};

/// What the host knows of a running process.
pub struct Process {
    pub step: Arc<Step>,
    pub tool: String,
    pub launch: Launch,
    pub wasi: WasiCtx,
    pub slot: Arc<Slot>,
    pub memory: Option<Memory>,
    /// Set by the import that ends the process.
    pub exit: Option<Exit>,
}

/// Runs `tool` to its end. The caller's thread needs a large stack.
pub fn run(program: &Program, step: &Arc<Step>, tool: &str, launch: Launch) -> Result<Exit, Halt> {
    // A constructor can read the environment, and the snapshot saw none.
    let initialized = process::is_ordinary(&launch.environment);
    let ended = with_instance(
        program,
        step,
        tool,
        launch,
        initialized,
        |store, instance| {
            let start = instance.get_typed_func::<(), ()>(&mut *store, "_start")?;
            Ok(match start.call(&mut *store, ()) {
                Ok(()) => Exit::Code(0),
                Err(error) => finish(program, store, instance, &error),
            })
        },
    );
    step.check()?;
    ended.map_err(|error| Halt::Broken(format!("cannot start {tool}: {error:#}")))
}

/// Runs the libraries' constructors, and returns the memory that follows the constants.
pub fn initialize(program: &Program) -> Result<Vec<u8>> {
    let step = Step::detached();
    let launch = Launch::detached(&step);
    with_instance(program, &step, "", launch, false, |store, instance| {
        let initialize = instance.get_typed_func::<(), ()>(&mut *store, "initialize")?;
        initialize.call(&mut *store, ())?;
        let memory = store.data().memory.expect("the instance has a memory");
        Ok(memory.data(&*store)[program.layout.read_only.end..].to_vec())
    })
}

fn with_instance<T>(
    program: &Program,
    step: &Arc<Step>,
    tool: &str,
    launch: Launch,
    initialized: bool,
    use_instance: impl FnOnce(&mut Store<Process>, Instance) -> Result<T>,
) -> Result<T> {
    let (slot, size) = program.take_slot(initialized)?;
    let process = Process {
        wasi: wasi::context(step, &launch)?,
        step: step.clone(),
        tool: tool.to_owned(),
        launch,
        slot: slot.clone(),
        memory: None,
        exit: None,
    };
    let mut store = Store::new(&ENGINE, process);
    store.limiter(|process| process);
    let faulting = slot.clone();
    // SAFETY: the handler reads the kernel's record of the signal and atomics, and calls
    // `mprotect`, all of which is async-signal-safe.
    unsafe {
        store.set_signal_handler(move |_, info, _| {
            faulting.absorb_fault((*info).si_addr() as usize)
        });
    }
    let instance = slot.provide(|| program.linked.instantiate(&mut store))?;
    let memory = instance.get_memory(&mut store, "memory");
    let memory = memory.ok_or_else(|| format_err!("the module exports no memory"))?;
    memory.grow(
        &mut store,
        ((size - program.layout.initial_size) / WASM_PAGE) as u64,
    )?;
    store.data_mut().memory = Some(memory);

    let watch = Watch::new(&slot, step);
    let result = use_instance(&mut store, instance);
    drop((watch, store));
    program.return_slot(slot);
    result
}

/// Ends a process whose `_start` did not return. A trap is delivered to LLVM as the signal that
/// native code would get, so that it prints its `Stack dump:`.
fn finish(
    program: &Program,
    store: &mut Store<Process>,
    instance: Instance,
    error: &wasmtime::Error,
) -> Exit {
    let trapped = match error.downcast_ref() {
        Some(Trap::UnreachableCodeReached) => Exit::SIGILL,
        Some(Trap::IntegerDivisionByZero | Trap::IntegerOverflow) => Exit::SIGFPE,
        _ => Exit::SIGSEGV,
    };
    if store.data().step.check().is_err() {
        return Exit::Signal(trapped);
    }
    if store.data().exit.is_none()
        && let Ok(handler) = instance.get_typed_func::<i32, ()>(&mut *store, "fatal_signal")
    {
        // The handler ends by recording its exit, or crashes in turn.
        let _ = handler.call(&mut *store, trapped);
    }
    let Process { exit, launch, .. } = store.data();
    let exit = exit.unwrap_or(Exit::Signal(trapped));
    let symbolize = !launch
        .environment
        .contains_key("LLVM_DISABLE_SYMBOLIZATION");
    if matches!(exit, Exit::Signal(_)) && symbolize {
        let _ = launch
            .io
            .stderr
            .write(backtrace::render(program, error).as_bytes());
    }
    exit
}

impl ResourceLimiter for Process {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if self.launch.memory_above + desired as u64 > self.step.limits.memory {
            self.memory_grow_failed(format_err!("over the limit"))?;
        }
        Ok(true)
    }

    /// LLVM would abort on a refusal, which would look like the test's own failure.
    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> Result<()> {
        self.step.halt(Unsupported::Limit {
            limit: Limit::Memory,
            value: self.step.limits.memory,
        });
        bail!("out of memory")
    }

    fn table_growing(&mut self, current: usize, _: usize, _: Option<usize>) -> Result<bool> {
        Ok(current == 0)
    }
}
