//! Runs LLVM's tools, as wasm or in a jail, on an in-memory file system.
//!
//! A [`Toolchain`] is an unpacked pack or a native build. A [`Shell`] holds one test's files and
//! runs its command lines, which see nothing else of the host.
//!
//! ```
//! use repro_sandbox::{Setup, Shell};
//!
//! let mut shell = Shell::new(Setup::default());
//! let time = std::time::Duration::from_secs(1);
//! let ran = shell.run("echo one > /tmp/a && sed s/one/two/ /tmp/a", 0, time);
//! assert_eq!(ran.stdout, "two\n");
//! ```

mod deadline;
mod description;
mod diagnosis;
pub mod fs;
mod host;
mod libraries;
mod limits;
pub mod llvm;
pub mod manifest;
mod native;
mod pack;
mod process;
pub mod rocm;
pub mod shell;
mod starter;
mod step;
mod stream;
mod supplies;
mod threads;
mod toolchain;
mod wasm;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use description::{Ability, Description, Kind};
pub use host::Host;
pub use limits::{Cancel, Halt, Limit, Limits, Unsupported};
pub use native::{Installation, Mount, NativeFiles, Part, parts_for};
pub use pack::ToolchainError;
pub use process::{Environment, Exit};
pub use shell::{Ran, Setup, Shell, Stage};
pub use stream::{LISTENER, Listener};
pub use supplies::{HeaderSet, Headers, Supplies};
pub use threads::thread_pool;
pub use toolchain::Toolchain;
pub use wasm::{CompileProgress, remove_code};

/// A panic in one run must not take the others with it, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
