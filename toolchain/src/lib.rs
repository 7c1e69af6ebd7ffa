//! Gets toolchains: packs from a mirror or the builder, native releases, and a user's own builds.
//!
//! ```no_run
//! let store = repro_toolchain::Store::from_env()?;
//! let toolchain = store.open(&store.resolve(Some("22"))?)?;
//! # Ok::<(), repro_toolchain::Error>(())
//! ```

mod apt;
mod build;
mod commits;
mod download;
mod error;
mod files;
mod home;
mod host;
mod link;
mod mirror;
mod native;
mod pack;
mod profile;
mod progress;
mod selection;
mod starter;
mod store;
mod tools;
mod yowasp;

pub use build::{Guidance, Origin, Request, Variant, check_builder, release_tests};
pub use commits::Commits;
pub use error::{Error, Result};
pub use home::Home;
pub use mirror::{Mirror, Offer};
pub use profile::Profile;
pub use progress::{Amount, Progress, Report, Reporter};
pub use selection::Listed;
pub use store::{Folders, Store};
pub use tools::TEST_TOOLS;
