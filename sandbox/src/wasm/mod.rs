//! Everything that knows wasmtime: preparing a pack's module, and running it as a process.

mod backtrace;
mod compile;
mod engine;
#[cfg(test)]
mod fault_tests;
mod imports;
mod instance;
mod memory;
mod names;
mod polling;
#[cfg(test)]
mod polling_tests;
mod program;
mod rewrite;
mod seal;
#[cfg(test)]
mod support_tests;
mod wasi;
mod wasi_fs;
mod watchdog;

pub(crate) use compile::remove_stale;
pub use compile::{CompileProgress, remove_code};
pub(crate) use engine::Tier;
pub(crate) use instance::run;
pub(crate) use program::Program;
