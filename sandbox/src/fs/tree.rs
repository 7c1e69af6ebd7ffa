use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::{HostFolder, LazyFolder, path};

/// An immutable folder of files, folders and links. Clones share their contents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(Arc<BTreeMap<String, Node>>);

/// One entry of a [`Tree`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    File {
        content: Content,
        executable: bool,
    },
    Folder(Tree),
    Link(String),
    /// A folder of the host, read on demand and never written.
    Host(HostFolder),
    /// Any other folder that is read on demand.
    Lazy(LazyFolder),
    /// An input that could not be supplied. A step that reaches for it cannot be judged.
    Missing,
}

/// A file's bytes, or where to read them when they are first needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Memory(Bytes),
    Host { path: Arc<Path>, size: u64 },
}

impl Tree {
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts `node` at `path`, making folders on the way. Two folders are merged; otherwise the
    /// new node replaces the old.
    pub fn insert(&mut self, path: &str, node: Node) {
        let nested = path::names(path).rev().fold(node, |node, name| {
            Node::Folder(Tree(Arc::new(BTreeMap::from([(name.to_owned(), node)]))))
        });
        for (name, node) in nested.children() {
            self.merge(name, node);
        }
    }

    pub fn insert_file(&mut self, path: &str, content: impl Into<Bytes>) {
        self.insert(path, Node::file(content));
    }

    pub fn insert_folder(&mut self, path: &str) {
        self.insert(path, Node::Folder(Tree::new()));
    }

    pub fn insert_link(&mut self, path: &str, target: impl Into<String>) {
        self.insert(path, Node::Link(target.into()));
    }

    fn merge(&mut self, name: String, node: Node) {
        let entries = Arc::make_mut(&mut self.0);
        let merged = match entries.remove(&name) {
            Some(old) if old.is_folder() && node.is_folder() => {
                let mut tree = old.into_tree();
                for (name, child) in node.children() {
                    tree.merge(name, child);
                }
                Node::Folder(tree)
            }
            _ => node,
        };
        entries.insert(name, merged);
    }

    /// The node at `path`. Links are not followed.
    pub fn get(&self, path: &str) -> Option<Node> {
        Node::Folder(self.clone()).get(path)
    }

    /// Every node with its relative path, each folder before what it holds.
    pub fn walk(&self) -> Vec<(String, Node)> {
        Node::Folder(self.clone()).walk()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Node {
    pub fn file(content: impl Into<Bytes>) -> Self {
        Node::File {
            content: Content::Memory(content.into()),
            executable: false,
        }
    }

    pub fn executable(content: impl Into<Bytes>) -> Self {
        Node::File {
            content: Content::Memory(content.into()),
            executable: true,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Node::Folder(_) | Node::Host(_) | Node::Lazy(_))
    }

    /// Like [`Self::try_child`], but takes what the host cannot read for absent.
    pub fn child(&self, name: &str) -> Option<Node> {
        self.try_child(name).unwrap_or_default()
    }

    pub fn try_child(&self, name: &str) -> io::Result<Option<Node>> {
        Ok(match self {
            Node::Folder(tree) => tree.0.get(name).cloned(),
            Node::Host(folder) => folder.child(name)?,
            Node::Lazy(folder) => folder.child(name)?,
            _ => None,
        })
    }

    /// Like [`Self::try_children`], but takes a folder that the host cannot read for empty.
    pub fn children(&self) -> Vec<(String, Node)> {
        self.try_children().unwrap_or_default()
    }

    /// A folder's entries, sorted by name.
    pub fn try_children(&self) -> io::Result<Vec<(String, Node)>> {
        Ok(match self {
            Node::Folder(tree) => Vec::from_iter(BTreeMap::clone(&tree.0)),
            Node::Host(folder) => folder.children()?,
            Node::Lazy(folder) => folder.children()?,
            _ => Vec::new(),
        })
    }

    /// The node at `path` below this one. Links are not followed.
    pub fn get(&self, path: &str) -> Option<Node> {
        path::names(path).try_fold(self.clone(), |node, name| node.child(name))
    }

    /// Every node below this one with its relative path, each folder before what it holds.
    pub fn walk(&self) -> Vec<(String, Node)> {
        let mut found = Vec::new();
        let mut pending = self.children();
        pending.reverse();
        while let Some((folder, node)) = pending.pop() {
            let children = node.children().into_iter().rev();
            pending.extend(children.map(|(name, child)| (path::join(&folder, &name), child)));
            found.push((folder, node));
        }
        found
    }

    fn into_tree(self) -> Tree {
        match self {
            Node::Folder(tree) => tree,
            other => Tree(Arc::new(other.children().into_iter().collect())),
        }
    }
}

impl Content {
    pub fn size(&self) -> u64 {
        match self {
            Content::Memory(bytes) => bytes.len() as u64,
            Content::Host { size, .. } => *size,
        }
    }

    pub fn read(&self) -> io::Result<Bytes> {
        match self {
            Content::Memory(bytes) => Ok(bytes.clone()),
            Content::Host { path, .. } => std::fs::read(path).map(Bytes::from),
        }
    }
}
