//! What a test may need beside any toolchain, and is fetched only then.

use std::path::PathBuf;

use crate::NativeFiles;

/// The host's side. An error is a message for the user.
pub trait Supplies: Send + Sync {
    fn headers(&self, set: HeaderSet) -> Result<Headers, String>;
    /// Python, and all that a jail needs to run it.
    fn python(&self) -> Result<NativeFiles, String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderSet {
    /// C and C++ for x86-64 Linux, in `usr/include` and `usr/lib`.
    System,
    /// HIP in `usr/include/hip`, and the device libraries in `lib/amdgcn/bitcode`.
    Hip,
}

pub struct Headers {
    pub folder: PathBuf,
    /// The packages that they are from, each with its version.
    pub packages: Vec<String>,
}
