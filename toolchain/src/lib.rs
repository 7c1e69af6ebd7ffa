//! Gets toolchains: from a mirror, as the starter, or by building LLVM.
//!
//! ```no_run
//! let store = repro_toolchain::Store::from_env()?;
//! let manifest = store.select(Some("22"))?;
//! let folder = store.install(&manifest.name, &|_| {})?;
//! # Ok::<(), repro_toolchain::Error>(())
//! ```

mod build;
mod download;
mod error;
mod files;
mod home;
mod host;
mod mirror;
mod pack;
mod progress;
mod starter;
mod store;
mod tools;
mod yowasp;

pub use build::{Origin, Request, Variant, release_tests};
pub use error::{Error, Result};
pub use home::Home;
pub use mirror::{Mirror, Offer};
pub use progress::{Amount, Progress, Report};
pub use store::Store;
pub use tools::{TEST_TOOLS, build_command, quote};
