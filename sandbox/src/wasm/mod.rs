//! Everything that knows wasmtime: preparing a pack's module, and running it as a process.

mod backtrace;
mod compile;
mod engine;
mod imports;
mod instance;
mod memory;
mod polling;
#[cfg(test)]
mod polling_tests;
mod program;
mod rewrite;
#[cfg(test)]
mod support_tests;
mod wasi;
mod wasi_fs;
mod watchdog;

pub use compile::CompileProgress;
pub(crate) use compile::remove_stale;
pub(crate) use engine::{Tier, WASM_STACK};
pub(crate) use instance::run;
pub(crate) use program::Program;
