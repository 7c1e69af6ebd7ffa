//! A test and the source tree around it, on disk or in a bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use repro_lit::{Build, Script};
use repro_model::{Bot, Mounts, Suite};
use repro_sandbox::fs::{FileSystem, HostFolder, Node, Tree, path};
use repro_sandbox::rocm::Layout;

#[derive(Clone, Debug)]
pub struct Test {
    /// The source tree: an LLVM checkout, or the folder of a test that is in none.
    pub source: Node,
    /// The test's path in the source tree.
    pub path: String,
    pub suite: Suite,
    /// Inputs that could not be supplied: relative to the source tree, or absolute.
    pub missing: BTreeSet<String>,
    /// Absolute paths that RUN lines name, each with the path in the source tree that serves it.
    pub aliases: BTreeMap<String, String>,
    /// RUN lines to use in place of the file's, by line number. Substitutions apply to them.
    pub replaced_lines: BTreeMap<u32, String>,
    /// The ROCm layout to run on, unless the run names another.
    pub rocm: Option<Layout>,
    /// What a bot saw, if the test was imported from its log.
    pub bot: Option<Bot>,
    /// Where the source tree is on this machine, if it is.
    pub host_root: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum TestError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not valid UTF-8, which the sandbox needs paths to be", .0.display())]
    NotUtf8(PathBuf),
}

impl Test {
    pub fn new(source: Node, path: impl Into<String>, suite: Suite) -> Self {
        Self {
            source,
            path: path.into(),
            suite,
            missing: BTreeSet::new(),
            aliases: BTreeMap::new(),
            replaced_lines: BTreeMap::new(),
            rocm: None,
            bot: None,
            host_root: None,
        }
    }

    /// The test, or the folder of tests, at `location` on this machine.
    pub fn locate(location: &Path) -> Result<Self, TestError> {
        let location = location.canonicalize().map_err(|cause| TestError::Io {
            path: location.to_owned(),
            cause,
        })?;
        let relative = |path: &Path, root: &Path| {
            let text = path.strip_prefix(root).ok().and_then(Path::to_str);
            text.map(String::from)
                .ok_or_else(|| TestError::NotUtf8(path.to_owned()))
        };
        let own_folder = location
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(&location);
        let suite = own_folder
            .ancestors()
            .find_map(|folder| Some((folder, suite_name_in(folder)?)));
        let host = |folder| Node::Host(HostFolder::new(folder));

        let (root, source, suite) = match suite {
            Some((folder, name))
                if let Some(root) = folder.ancestors().find(|root| is_monorepo(root)) =>
            {
                let folder = relative(folder, root)?;
                (root, host(root), Suite { name, folder })
            }
            // One project alone: what lies beside it is no part of the source tree.
            Some((folder, name))
                if matches!(name.as_str(), Suite::LLVM | Suite::CLANG | "lld" | "MLIR")
                    && let Some(project) = folder.parent()
                    && let Some(root) = project.parent() =>
            {
                let mut tree = Tree::new();
                tree.insert(&relative(project, root)?, host(project));
                let folder = relative(folder, root)?;
                (root, Node::Folder(tree), Suite { name, folder })
            }
            _ => (own_folder, host(own_folder), Suite::standalone()),
        };
        Ok(Self {
            host_root: Some(root.to_owned()),
            ..Self::new(source, relative(&location, root)?, suite)
        })
    }

    /// Another test of the same suite.
    pub fn sibling(&self, path: &str) -> Self {
        Self {
            path: path.to_owned(),
            ..self.clone()
        }
    }

    pub fn path_in_suite(&self) -> &str {
        path::strip_folder(&self.path, &self.suite.folder).unwrap_or(&self.path)
    }

    /// The name that lit prints.
    pub fn name(&self) -> String {
        format!("{} :: {}", self.suite.name, self.path_in_suite())
    }

    /// Reads a file of the source tree, following links.
    pub fn read(&self, file: &str) -> Option<Bytes> {
        let mut tree = Tree::new();
        tree.insert("source", self.source.clone());
        FileSystem::new(tree, u64::MAX)
            .read(&format!("source/{file}"))
            .ok()
    }

    /// The test's commands on `build`. `read` gives a file of the source tree.
    pub fn script(
        &self,
        build: Build,
        mounts: &Mounts,
        read: &mut dyn FnMut(&str) -> Option<Bytes>,
    ) -> Result<Script, String> {
        Script::of(
            &self.suite,
            &self.path,
            &self.replaced_lines,
            build,
            mounts,
            read,
        )
    }

    /// Whether `file`, a path that the source tree lacks, is a file on this machine all the same.
    pub(crate) fn is_withheld(&self, file: &str) -> bool {
        let on_host = |root: &PathBuf| root.join(file).is_file();
        (file.starts_with('/') || path::escapes(file))
            && self.host_root.as_ref().is_some_and(on_host)
    }
}

/// The name that the `lit.cfg.py` in `folder` gives its suite.
fn suite_name_in(folder: &Path) -> Option<String> {
    let read = |name| std::fs::read_to_string(folder.join(name)).ok();
    let config = read("lit.cfg.py").or_else(|| read("lit.cfg"))?;
    let (_, rest) = config.split_once("config.name = ")?;
    Some(rest.lines().next()?.split(['"', '\'']).nth(1)?.to_owned())
}

fn is_monorepo(root: &Path) -> bool {
    let has = |name| root.join(name).exists();
    has("llvm/CMakeLists.txt") && (has("cmake/Modules") || has(".git"))
}
