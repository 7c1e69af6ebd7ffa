//! A bundle: one test and every input that it needs, in one file. `docs/bundles.md` has the format.

mod export;
mod includes;
mod pack;
mod read;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use repro_model::{Bot, Suite};
use repro_sandbox::fs::{Node, Tree};
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::pack::Packed;
use crate::{RunError, Test, TestError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    pub manifest: Manifest,
    /// The part of the source tree that the test needs: files in memory, folders and links.
    pub files: Tree,
}

/// `manifest.json`. A field that is empty is left out, so that adding one changes no bundle's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = BundleManifest)]
pub struct Manifest {
    pub format: u32,
    /// The test's path among the files.
    pub test: String,
    pub suite: Suite,
    /// Inputs that could not be supplied: relative to the source tree, or absolute.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub missing: BTreeSet<String>,
    /// Absolute paths that RUN lines name, each with the file that serves it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, String>,
    /// RUN lines to use in place of the test's, by line number.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced_lines: BTreeMap<u32, String>,
    /// The ROCm layout to run on, whole and with its hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub rocm: Option<Layout>,
    /// What a bot saw, if the bundle was imported from its log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bot: Option<Bot>,
}

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("the file is empty")]
    Empty,
    #[error("it is not compressed with zstd, so it is no bundle")]
    NotZstd,
    #[error("it is cut off or damaged: {0}")]
    Damaged(io::Error),
    #[error("it has format {0}, and this repro reads only up to {FORMAT}; upgrade repro")]
    NewerFormat(u64),
    #[error("its manifest.json {0}")]
    Manifest(String),
    #[error("its entry {path:?} {problem}")]
    Entry { path: String, problem: &'static str },
    #[error("it holds more than {} MiB unpacked, the most that is allowed", .0 >> 20)]
    TooLarge(u64),
    #[error("it holds more than {MAX_ENTRIES} files and folders, the most that is allowed")]
    TooMany,
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Disk(#[from] repro_disk::DiskError),
    #[error("the test cannot be read: {0}")]
    Unresolved(String),
    #[error(transparent)]
    Test(#[from] TestError),
    #[error(transparent)]
    Run(#[from] RunError),
}

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 1;
pub const MAX_SIZE: u64 = 1 << 30;
pub const MAX_ENTRIES: usize = 100_000;
const MANIFEST: &str = "manifest.json";
const FILES: &str = "files";

impl Manifest {
    pub fn of(test: &Test) -> Self {
        Self {
            format: FORMAT,
            test: test.path.clone(),
            suite: test.suite.clone(),
            missing: test.missing.clone(),
            aliases: test.aliases.clone(),
            replaced_lines: test.replaced_lines.clone(),
            rocm: test.rocm.clone(),
            bot: test.bot.clone(),
        }
    }
}

impl Bundle {
    /// The first bytes of every bundle.
    pub const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

    /// A bundle of exactly these files, for a test that is in no checkout.
    pub fn standalone(test_path: &str, files: Tree) -> Result<Self, BundleError> {
        let test = Test::new(Node::Folder(files.clone()), test_path, Suite::standalone());
        Self::new(Manifest::of(&test), files)
    }

    pub fn test(&self) -> Test {
        let manifest = self.manifest.clone();
        Test {
            missing: manifest.missing,
            aliases: manifest.aliases,
            replaced_lines: manifest.replaced_lines,
            rocm: manifest.rocm,
            bot: manifest.bot,
            ..Test::new(
                Node::Folder(self.files.clone()),
                manifest.test,
                manifest.suite,
            )
        }
    }
}

fn io_error(path: &std::path::Path) -> impl Fn(io::Error) -> BundleError {
    move |cause| BundleError::Io {
        path: path.to_owned(),
        cause,
    }
}
