//! Pinned imitations of ROCm installs.
//!
//! clang's HIP driver decides by the names in an install, so a [`Layout`] holds folders, links,
//! version files and device libraries that are valid but empty.
//!
//! ```
//! let layout = repro_sandbox::rocm::Layout::builtin("5.7")?;
//! assert!(layout.tree().get("/opt/rocm-5.7.1/amdgcn/bitcode/ocml.bc").is_some());
//! # Ok::<(), repro_sandbox::rocm::LayoutError>(())
//! ```

mod bitcode;
mod capture;
mod definition;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::fs::{Tree, path};
pub use definition::{Definition, DeviceLibraries, Entry};

/// A checked [`Definition`] with its files and their hash. Clones are cheap.
///
/// It is stored whole, so a bundle does not depend on the layouts of the release that reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Layout(Arc<Checked>);

#[derive(Debug, PartialEq, Eq)]
struct Checked {
    definition: Definition,
    name: String,
    hash: String,
    tree: Tree,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    hash: String,
    #[serde(flatten)]
    definition: Definition,
}

#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error(
        "there is no ROCm layout {name:?}; give one of {}, or a file from `repro rocm capture`",
        Layout::names().collect::<Vec<_>>().join(", ")
    )]
    Unknown { name: String },
    #[error("cannot read {}: {cause}", path.display())]
    Io {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("not a ROCm layout: {0}")]
    Syntax(#[from] toml::de::Error),
    #[error("the ROCm layout has format {0}, which is newer than this release; upgrade repro")]
    NewerFormat(u32),
    #[error("the ROCm layout is invalid: {0}")]
    Invalid(String),
    #[error("{} holds no HIP version file and no device library; name ROCm's top folder", .0.display())]
    NotRocm(PathBuf),
}

macro_rules! builtin {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("layouts/", $name, ".toml")))),*]
    };
}

const BUILTIN: [(&str, &str); 14] = builtin![
    "none", "3.5", "3.9", "4.5", "5.2", "5.7", "6.0", "6.2", "6.4", "7.0", "therock", "spack",
    "debian", "fedora"
];

const MAX_FILE_BYTES: u64 = 16 << 20;

impl Layout {
    /// The layout of a run that names no other.
    pub const DEFAULT: &str = "none";

    /// Where the link that stands for an install's own clang expects the toolchain.
    pub const TOOLS: &str = "/llvm";

    /// The built-in layouts' names: releases from the oldest, then distributions.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|(name, _)| *name)
    }

    pub fn all() -> Vec<Self> {
        (0..BUILTIN.len()).map(Self::builtin_at).collect()
    }

    /// A built-in layout. This never reads a file, so the name may come from a stranger.
    pub fn builtin(name: &str) -> Result<Self, LayoutError> {
        let index = Self::names().position(|known| known == name);
        index
            .map(Self::builtin_at)
            .ok_or_else(|| LayoutError::Unknown {
                name: name.to_owned(),
            })
    }

    fn builtin_at(index: usize) -> Self {
        static PARSED: [OnceLock<Layout>; BUILTIN.len()] = [const { OnceLock::new() }; _];
        let parse = || {
            let definition = toml::from_str(BUILTIN[index].1).expect("a test parses each of them");
            Self(Arc::new(Checked::new(definition)))
        };
        PARSED[index].get_or_init(parse).clone()
    }

    /// A built-in layout, or else the one in a file of that name.
    pub fn find(name_or_file: &str) -> Result<Self, LayoutError> {
        let file = Path::new(name_or_file);
        Self::builtin(name_or_file).or_else(|unknown| {
            let size = file
                .metadata()
                .ok()
                .filter(|it| it.is_file())
                .ok_or(unknown)?
                .len();
            if size > MAX_FILE_BYTES {
                let limit = MAX_FILE_BYTES >> 20;
                return Err(LayoutError::Invalid(format!(
                    "it is larger than {limit} MiB"
                )));
            }
            Self::parse(&std::fs::read_to_string(file).map_err(LayoutError::io(file))?)
        })
    }

    /// Its files, for clang of release `major`. That stands in for the install's own, and so has
    /// the same resource folder under its own number.
    pub fn tree_for(&self, major: u32) -> Tree {
        let mut tree = self.tree().clone();
        for libraries in &self.0.definition.device_libraries {
            let folder = path::join(&self.0.definition.root, &libraries.folder);
            if let Some((prefix, rest)) = folder.split_once("/lib/clang/")
                && let own = format!("{prefix}/lib/clang/{major}")
                && tree.get(&format!("{prefix}/bin/clang")).is_some()
                && tree.get(&own).is_none()
            {
                tree.insert_link(&own, path::names(rest).next().unwrap_or_default());
            }
        }
        tree
    }

    pub fn parse(text: &str) -> Result<Self, LayoutError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        // TOML keeps the line ends inside a string of several lines.
        let text = &text.replace("\r\n", "\n");
        match toml::from_str(text) {
            Ok(definition) => Self::new(definition),
            Err(error) => Err(match toml::from_str(text) {
                Ok(Header { format }) if format > Definition::FORMAT => {
                    LayoutError::NewerFormat(format)
                }
                _ => error.into(),
            }),
        }
    }

    pub fn new(definition: Definition) -> Result<Self, LayoutError> {
        definition.check()?;
        let mut checked = Checked::new(definition);
        if Self::builtin(&checked.name).is_ok_and(|builtin| builtin.hash() != checked.hash) {
            checked.name = format!("{}+{:.8}", checked.name, checked.hash);
        }
        Ok(Self(Arc::new(checked)))
    }

    /// The same layout under a name that no layout with other files has.
    pub fn distinguished(&self) -> Self {
        let name = format!("{:.55}+{:.8}", self.0.definition.name, self.hash());
        Self(Arc::new(Checked::new(Definition {
            name,
            ..self.0.definition.clone()
        })))
    }

    /// An edited copy of a built-in layout has the start of its hash after that name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// A hash of what a guest can see. The name and description play no part.
    pub fn hash(&self) -> &str {
        &self.0.hash
    }

    /// The files, rooted at `/`.
    pub fn tree(&self) -> &Tree {
        &self.0.tree
    }

    pub fn definition(&self) -> &Definition {
        &self.0.definition
    }

    /// The text that [`Layout::parse`] reads.
    pub fn to_toml(&self) -> String {
        toml::to_string_pretty(self.definition()).expect("a definition is strings and tables")
    }
}

impl Checked {
    fn new(definition: Definition) -> Self {
        let mut tree = Tree::new();
        let mut hasher = blake3::Hasher::new();
        for (path, entry) in definition.entries() {
            tree.insert(&path, entry.node());
            let (kind, content) = entry.describe();
            hasher.update(format!("{path}\0{kind}\0{}\0{content}", content.len()).as_bytes());
        }
        Self {
            name: definition.name.clone(),
            definition,
            hash: hasher.finalize().to_hex().to_string(),
            tree,
        }
    }
}

impl Default for Layout {
    fn default() -> Self {
        Self::builtin_at(0)
    }
}

impl From<Layout> for Stored {
    fn from(layout: Layout) -> Self {
        Self {
            hash: layout.hash().to_owned(),
            definition: layout.definition().clone(),
        }
    }
}

impl TryFrom<Stored> for Layout {
    type Error = LayoutError;

    fn try_from(stored: Stored) -> Result<Self, LayoutError> {
        let layout = Self::new(stored.definition)?;
        if layout.hash() != stored.hash {
            return Err(LayoutError::Invalid(
                "its files do not match its hash".to_owned(),
            ));
        }
        Ok(layout)
    }
}

impl LayoutError {
    fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::Io { path, cause }
    }
}
