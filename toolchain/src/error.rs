//! What can go wrong while getting a toolchain.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find a home folder; set REPRO_HOME")]
    NoHome,
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    /// From `fs_err`, whose messages name the file.
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Git(#[from] repro_git::Error),
    #[error("{what} is not valid: {reason}")]
    Invalid { what: String, reason: String },
    #[error("{what} has format {format}, which is newer than this repro; upgrade repro")]
    NewerFormat { what: String, format: u64 },
    #[error("cannot fetch {address}: {reason}")]
    Fetch { address: String, reason: String },
    #[error(
        "{what} has SHA-256 {found}, but {expected} was expected; nothing was installed, so try again or tell the source's owner"
    )]
    WrongHash {
        what: String,
        expected: String,
        found: String,
    },
    #[error(
        "no pack is installed or on offer; run `repro toolchain starter` or `repro toolchain build`, or set REPRO_MIRROR"
    )]
    NoToolchains,
    #[error("no toolchain matches `{spec}`; choose from {}, or make one with `repro toolchain build`", known.join(", "))]
    NoMatch { spec: String, known: Vec<String> },
    #[error("toolchain `{name}` is not installed; see `repro toolchain list`")]
    NotInstalled { name: String },
    #[error("{} must be installed first; on Debian, run `sudo apt-get install {}`", programs.join(", "), packages.join(" "))]
    MissingPrograms {
        programs: Vec<String>,
        packages: Vec<String>,
    },
    #[error(transparent)]
    Load(#[from] repro_sandbox::ToolchainError),
    #[error("the build was cancelled")]
    Cancelled,
    /// The request cannot be met, whatever state the source is in.
    #[error("{0}")]
    Request(String),
    /// The source is at fault, so a bisection should skip this commit.
    #[error("this source does not compile:\n{excerpt}\nthe full log is {}", log.display())]
    DoesNotCompile { excerpt: String, log: PathBuf },
    /// A host program failed for a reason other than the source, such as a full disk.
    #[error("`{program}` failed:\n{excerpt}")]
    Program { program: String, excerpt: String },
    #[error("{name} was built but not installed, because it failed its smoke test:\n{reason}")]
    SmokeTest { name: String, reason: String },
}

impl Error {
    pub(crate) fn invalid(what: impl ToString, reason: impl ToString) -> Self {
        Self::Invalid {
            what: what.to_string(),
            reason: reason.to_string(),
        }
    }
}

/// Names the file or program in an I/O error that did not come from `fs_err`.
pub(crate) trait IoContext<T> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.as_ref().to_owned(),
            cause: cause.into(),
        })
    }
}
