//! One tool's process, from its start to its exit or crash.

use std::sync::Arc;

use wasi_common::WasiCtx;
use wasmtime::unix::StoreExt;
use wasmtime::{
    Global, Instance, Memory, ResourceLimiter, Result, Store, Trap, Val, bail, format_err,
};

use super::memory::{Slot, WASM_PAGE};
use super::rewrite::STACK_POINTER;
use super::watchdog::Watch;
use super::{Program, backtrace, wasi};
use crate::process::{self, Exit, Launch};
use crate::step::StepState;
use crate::{Halt, Limit, Unsupported};

/// An instance, which runs one process after another. All its state is its memory and its stack
/// pointer, and keeping it saves wasmtime from filling in the function table each time.
pub struct Machine {
    store: Store<Process>,
    instance: Instance,
    memory: Memory,
    stack_pointer: Global,
    stack_top: Val,
}

/// What the host knows of a running process.
pub struct Process {
    pub step: Arc<StepState>,
    pub tool: String,
    pub launch: Launch,
    pub wasi: WasiCtx,
    pub slot: Arc<Slot>,
    /// Whether descriptor 2 may no longer be the stream that the process started with.
    pub has_moved_stderr: bool,
    /// Set by the import that ends the process.
    pub exit: Option<Exit>,
}

/// Runs `tool` to its end. The caller's thread needs a large stack.
pub fn run(
    program: &Program,
    step: &Arc<StepState>,
    tool: &str,
    launch: Launch,
) -> Result<Exit, Halt> {
    // A constructor can read the environment, and the snapshot saw none.
    let initialized = process::is_ordinary(&launch.environment);
    let ended = with_machine(program, step, tool, launch, initialized, |machine| {
        Ok(match machine.call("_start", ())? {
            Ok(()) => Exit::Code(0),
            Err(error) => machine.finish(program, &error),
        })
    });
    step.check()?;
    ended.map_err(|error| Halt::Broken(format!("cannot start {tool}: {error:#}")))
}

/// Runs the libraries' constructors, and returns the memory that follows the constants.
pub fn initialize(program: &Program) -> Result<Vec<u8>> {
    let step = StepState::detached();
    with_machine(
        program,
        &step,
        "",
        Launch::detached(&step),
        false,
        |machine| {
            machine.call("initialize", ())??;
            Ok(machine.memory.data(&machine.store)[program.layout.read_only.end..].to_vec())
        },
    )
}

fn with_machine<T>(
    program: &Program,
    step: &Arc<StepState>,
    tool: &str,
    launch: Launch,
    initialized: bool,
    work: impl FnOnce(&mut Machine) -> Result<T>,
) -> Result<T> {
    let mut machine = program
        .take_idle()
        .map_or_else(|| Machine::new(program), Ok)?;
    let slot = machine.store.data().slot.clone();
    let process = Process::new(step, tool, launch, &slot)?;
    let idle = std::mem::replace(machine.store.data_mut(), process);

    // wasmtime learns of a memory's size only by growing it, so the last page is left to that.
    let (variables, size) = program.image(initialized);
    // SAFETY: only this machine runs in the slot, and it is new or was released unspoiled.
    unsafe { slot.restore(variables, size)? };
    slot.set_size(size - WASM_PAGE);
    machine.memory.grow(&mut machine.store, 1)?;
    machine
        .stack_pointer
        .set(&mut machine.store, machine.stack_top)?;

    let watch = Watch::new(&slot, step);
    let result = work(&mut machine);
    drop(watch);
    *machine.store.data_mut() = idle;
    // SAFETY: the process has ended, and this thread still owns the machine.
    if unsafe { slot.release() } {
        program.keep_idle(machine);
    }
    result
}

impl Machine {
    fn new(program: &Program) -> Result<Self> {
        let (slot, step) = (Arc::new(program.new_slot()?), StepState::detached());
        let idle = Process::new(&step, "", Launch::detached(&step), &slot)?;
        let mut store = Store::new(program.linked.module().engine(), idle);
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
        let missing = |what| format_err!("the module has no {what}");
        let memory = instance
            .get_memory(&mut store, "memory")
            .ok_or_else(|| missing("memory"))?;
        let stack_pointer = instance
            .get_global(&mut store, STACK_POINTER)
            .ok_or_else(|| missing("stack"))?;
        Ok(Self {
            stack_top: stack_pointer.get(&mut store),
            store,
            instance,
            memory,
            stack_pointer,
        })
    }

    /// The outer error is a missing export, and the inner one the end of the process.
    fn call<P: wasmtime::WasmParams>(&mut self, export: &str, parameters: P) -> Result<Result<()>> {
        let function = self
            .instance
            .get_typed_func::<P, ()>(&mut self.store, export)?;
        Ok(function.call(&mut self.store, parameters))
    }

    /// Ends a process whose `_start` did not return. A trap is delivered to LLVM as the signal
    /// that native code would get, so that it prints its `Stack dump:`.
    fn finish(&mut self, program: &Program, error: &wasmtime::Error) -> Exit {
        let trapped = match error.downcast_ref() {
            Some(Trap::UnreachableCodeReached) => Exit::SIGILL,
            Some(Trap::IntegerDivisionByZero | Trap::IntegerOverflow) => Exit::SIGFPE,
            _ => Exit::SIGSEGV,
        };
        if self.store.data().step.check().is_err() {
            return Exit::Signal(trapped);
        }
        if self.store.data().exit.is_none() {
            // The handler ends by recording its exit, or crashes in turn.
            let _ = self.call("fatal_signal", trapped);
        }
        let Process { exit, launch, .. } = self.store.data();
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
}

impl Process {
    fn new(step: &Arc<StepState>, tool: &str, launch: Launch, slot: &Arc<Slot>) -> Result<Self> {
        Ok(Self {
            wasi: wasi::context(step, &launch)?,
            step: step.clone(),
            tool: tool.to_owned(),
            launch,
            slot: slot.clone(),
            has_moved_stderr: false,
            exit: None,
        })
    }
}

impl ResourceLimiter for Process {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if self.launch.memory_above + desired as u64 > self.step.limits.memory {
            self.memory_grow_failed(format_err!("over the limit"))?;
        }
        Ok(true)
    }

    /// LLVM would abort on a refusal, which would look like the test's own failure.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> Result<()> {
        let (limit, value) = (Limit::Memory, self.step.limits.memory);
        self.step
            .halt(match error.downcast_ref::<std::io::Error>() {
                Some(cause) => Halt::Broken(format!(
                    "this machine refused {} more memory: {cause}",
                    self.tool
                )),
                None => Unsupported::Limit { limit, value }.into(),
            });
        bail!("out of memory")
    }

    fn table_growing(&mut self, current: usize, _: usize, _: Option<usize>) -> Result<bool> {
        Ok(current == 0)
    }
}
