use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Content, Node, path};

/// A read-only view of one folder of the host.
///
/// Links are shown as links and never followed on the host, so the view ends at its root.
/// Devices, pipes and `.git`, which can hold credentials, are hidden.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostFolder {
    root: Arc<Path>,
    relative: String,
}

impl HostFolder {
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self {
            root: root.as_ref().into(),
            relative: String::new(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.root.join(&self.relative)
    }

    pub(super) fn child(&self, name: &str) -> io::Result<Option<Node>> {
        if matches!(name, "" | "." | ".." | ".git") || name.contains(['/', '\0']) {
            return Ok(None);
        }
        let relative = path::join(&self.relative, name);
        let location = self.root.join(&relative);
        let Some(metadata) = unless_absent(location.symlink_metadata())? else {
            return Ok(None);
        };
        Ok(if metadata.is_dir() {
            let root = self.root.clone();
            Some(Node::Host(Self { root, relative }))
        } else if metadata.is_symlink() {
            self.link(&location, &location.read_link()?)
        } else {
            metadata.is_file().then(|| Node::File {
                executable: metadata.permissions().mode() & 0o100 != 0,
                content: Content::Host {
                    path: location.into(),
                    size: metadata.len(),
                },
            })
        })
    }

    pub(super) fn children(&self) -> io::Result<Vec<(String, Node)>> {
        let mut children = Vec::new();
        for entry in unless_absent(self.path().read_dir())?.into_iter().flatten() {
            if let Ok(name) = entry?.file_name().into_string() {
                children.extend(self.child(&name)?.map(|node| (name, node)));
            }
        }
        children.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(children)
    }

    /// A link into the view is made relative, so that it works wherever the view is mounted.
    /// One to something real outside it is an input that cannot be supplied.
    fn link(&self, location: &Path, target: &Path) -> Option<Node> {
        if let Ok(inside) = target.strip_prefix(&self.root) {
            let up = "../".repeat(path::names(&self.relative).count());
            return Some(Node::Link(format!("./{up}{}", inside.to_str()?)));
        }
        let text = target.to_str()?;
        let leaves = target.is_absolute()
            || path::escapes(&path::normalize(&path::join(&self.relative, text)));
        Some(if leaves && location.exists() {
            Node::Missing
        } else {
            Node::Link(text.to_owned())
        })
    }
}

/// Tells a path that leads to nothing from a failure to look, which must not pass for absence.
pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
