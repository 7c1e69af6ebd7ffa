//! Native toolchains: conda-forge's releases, and folders of the user's.

mod fetcher;
mod folder;
mod hip;
mod lock;
mod placement;
mod probe;
mod release;
mod shared;
mod supplies;

pub use fetcher::Fetcher;
pub use folder::Folder;
pub use release::{PREFIX, find, releases};

/// Whether the jail and conda-forge's packages are for this kind of machine.
pub const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));
