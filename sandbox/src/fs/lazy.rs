use std::fmt;
use std::sync::Arc;

use super::Node;

/// Something that can list a folder and fetch its entries, such as a commit in a repository.
pub trait FolderSource: Send + Sync {
    /// The entries' names, sorted.
    fn names(&self) -> Vec<String>;
    fn child(&self, name: &str) -> Option<Node>;
}

/// A read-only folder whose entries are fetched as they are needed.
#[derive(Clone)]
pub struct LazyFolder(Arc<dyn FolderSource>);

impl LazyFolder {
    pub fn new(source: impl FolderSource + 'static) -> Self {
        Self(Arc::new(source))
    }

    pub(super) fn child(&self, name: &str) -> Option<Node> {
        self.0.child(name)
    }

    pub(super) fn children(&self) -> Vec<(String, Node)> {
        let names = self.0.names().into_iter();
        names
            .filter_map(|name| self.child(&name).map(|node| (name, node)))
            .collect()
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
