use std::sync::Arc;
use std::{fmt, io};

use super::Node;

/// Something that can list a folder and fetch its entries, such as a commit in a repository.
pub trait FolderSource: Send + Sync {
    /// The entries' names, sorted.
    fn names(&self) -> io::Result<Vec<String>>;
    fn child(&self, name: &str) -> io::Result<Option<Node>>;
}

/// A read-only folder whose entries are fetched as they are needed.
#[derive(Clone)]
pub struct LazyFolder(Arc<dyn FolderSource>);

impl LazyFolder {
    pub fn new(source: impl FolderSource + 'static) -> Self {
        Self(Arc::new(source))
    }

    pub(super) fn child(&self, name: &str) -> io::Result<Option<Node>> {
        self.0.child(name)
    }

    pub(super) fn children(&self) -> io::Result<Vec<(String, Node)>> {
        let mut children = Vec::new();
        for name in self.0.names()? {
            children.extend(self.child(&name)?.map(|node| (name, node)));
        }
        Ok(children)
    }
}

impl fmt::Debug for LazyFolder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("LazyFolder")
    }
}

impl PartialEq for LazyFolder {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for LazyFolder {}
