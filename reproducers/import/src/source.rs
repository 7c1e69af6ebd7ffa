//! Where an import takes its inputs from.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use repro_sandbox::fs::{HostFolder, Node, Tree, path};

use crate::{ImportError, git};

/// A folder that may hold the files that a log names: a checkout, or any part of one.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) top: Node,
    /// What to call it in a message.
    pub(crate) name: String,
    pub(crate) commit: Option<String>,
}

impl Source {
    pub fn folder(folder: &Path) -> Result<Self, ImportError> {
        let listed = folder.read_dir().and_then(|_| folder.canonicalize());
        let root: PathBuf = listed.map_err(|cause| ImportError::Source {
            folder: folder.to_owned(),
            cause,
        })?;
        Ok(Self {
            name: root.display().to_string(),
            top: Node::Host(HostFolder::new(root)),
            commit: None,
        })
    }

    /// One commit of a git checkout. Its work tree and index are not touched.
    pub fn commit(checkout: &Path, revision: &str) -> Result<Self, ImportError> {
        let (commit, top) = git::open(checkout, revision)?;
        Ok(Self {
            top,
            name: format!("commit {commit:.12} of {}", checkout.display()),
            commit: Some(commit),
        })
    }

    /// Files that a user supplies, by their paths in a checkout or by any tail of those.
    pub fn files(files: Tree) -> Self {
        Self {
            top: Node::Folder(files),
            name: "the supplied files".to_owned(),
            commit: None,
        }
    }

    /// Calls it something else in messages, such as a name that gives no path away.
    pub fn named(self, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, ..self }
    }

    /// The longest tail of `path` that is a file here.
    ///
    /// Paths come from a stranger's log, so hidden files and folders are never found.
    pub(crate) fn find(&self, path: &str) -> Option<String> {
        let names: Vec<_> = path::names(path).collect();
        let visible = names
            .iter()
            .rposition(|name| name.starts_with('.'))
            .map_or(0, |at| at + 1);
        (visible..names.len()).find_map(|start| self.spell(&names[start..]))
    }

    /// A file's path as it is here. xunit reports turn the dots in a folder's name into `_`.
    fn spell(&self, names: &[&str]) -> Option<String> {
        let (mut node, mut spelled) = (self.top.clone(), String::new());
        for (index, &name) in names.iter().enumerate() {
            let is_folder = index + 1 < names.len();
            let dotted = || {
                let children = (is_folder && name.contains('_')).then(|| node.children())?;
                let names = children.into_iter().map(|(name, _)| name);
                names
                    .filter(|it| !it.starts_with('.'))
                    .find(|it| it.replace('.', "_") == name)
            };
            let name = node.child(name).map(|_| name.to_owned()).or_else(dotted)?;
            node = node.child(&name)?;
            spelled = path::join(&spelled, &name);
        }
        matches!(node, Node::File { .. } | Node::Link(_)).then_some(spelled)
    }

    pub(crate) fn read(&self, path: &str) -> Option<bytes::Bytes> {
        match self.top.get(path)? {
            Node::File { content, .. } => content.read().ok(),
            _ => None,
        }
    }

    /// The major version of LLVM that a whole checkout builds.
    pub(crate) fn llvm_version(&self) -> Option<u32> {
        static MAJOR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"set\(LLVM_VERSION_MAJOR ([0-9]+)\)").unwrap());
        ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"]
            .iter()
            .find_map(|file| {
                MAJOR.captures(&String::from_utf8_lossy(&self.read(file)?))?[1]
                    .parse()
                    .ok()
            })
    }
}
