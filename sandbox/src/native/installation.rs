//! How a native toolchain's files are handed to the sandbox.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use crate::process::Environment;

/// The host's side of a native toolchain.
pub trait Installation: Send + Sync {
    /// The files of LLVM's own tools and of `parts`, which are fetched if they are not installed. A
    /// part that this toolchain cannot have is left out. This is called once for each test.
    fn files(&self, parts: &BTreeSet<Part>) -> Result<NativeFiles, String>;
}

/// Something large that most tests do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Clang,
    /// clang's other programs, such as `clang-format` and `clang-offload-bundler`.
    ClangTools,
    Lld,
    CompilerRt,
    OpenMp,
    /// The C and C++ headers, and the libraries and `ld` that link a program.
    Headers,
    Python,
}

/// All that a jail has of the host, the dynamic loader and the C library included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NativeFiles {
    /// Folders that overlap are merged. Otherwise a later mount replaces an earlier one.
    pub mounts: Vec<Mount>,
    /// Variables for each process that does not set them. `LD_LIBRARY_PATH` is appended instead.
    pub environment: Environment,
    /// The program that makes the jail, if not the `bwrap` on the `PATH`.
    pub bubblewrap: Option<PathBuf>,
}

/// One entry of the jail's file system. `at` is absolute, and the tools are in `/llvm/bin`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mount {
    /// A file or folder of the host, read-only. Links in a folder are followed in the jail.
    Host {
        host: PathBuf,
        at: String,
    },
    Link {
        at: String,
        target: String,
    },
}
