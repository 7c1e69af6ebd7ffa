//! Runs LLVM's tools, built for wasm32-wasi, on an in-memory file system.

pub mod fs;
mod limits;
pub mod manifest;
pub mod rocm;
mod toolchain;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use limits::{Cancel, Halt, Limit, Limits, Unsupported};
pub use toolchain::{Toolchain, ToolchainError};

/// A panic in one run must not take the others with it, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
