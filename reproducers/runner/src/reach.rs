//! Decides which files of a source tree may go into a bundle without the user's naming them.
//!
//! A test, a log or a client can name any path, and a bundle is made to be shared. So whatever
//! packs a bundle reads its source through [`Reach::limit`].

use std::io;
use std::sync::Arc;

use repro_sandbox::fs::{FolderSource, LazyFolder, Node, path};

/// Whose commands read the tree.
#[derive(Clone, Debug)]
pub enum Reach {
    /// Those of the user's own test at this path. They reach all but the hidden files outside a
    /// suite, which count as missing inputs.
    OwnTest(String),
    /// Those of a log or a client. In a checkout they reach only the suites and these paths, and in
    /// any other folder all but hidden files. They cannot tell whether the rest exists.
    Stranger(Vec<String>),
}

/// A folder that lies in no suite.
struct Limited {
    folder: Node,
    path: String,
    reach: Arc<Reach>,
    /// Whether all its entries but the hidden ones can be reached.
    is_open: bool,
}

/// No suite of llvm-project lies deeper than `openmp/libomptarget/test` and its like.
const MAX_SUITE_DEPTH: usize = 4;

impl Reach {
    /// The part of `source` that is within reach. Links lead nowhere else, since the sandbox
    /// follows them inside the result.
    pub fn limit(self, source: &Node) -> Node {
        if has_config(source) && !is_checkout(source) {
            return source.clone();
        }
        Node::Lazy(LazyFolder::new(Limited {
            folder: source.clone(),
            path: String::new(),
            is_open: matches!(self, Self::OwnTest(_)) || !is_checkout(source),
            reach: Arc::new(self),
        }))
    }
}

impl FolderSource for Limited {
    fn names(&self) -> io::Result<Vec<String>> {
        let names = self
            .folder
            .try_children()?
            .into_iter()
            .map(|(name, _)| name);
        Ok(names.filter(|name| !self.is_hidden(name)).collect())
    }

    fn child(&self, name: &str) -> io::Result<Option<Node>> {
        let Some(node) = self.folder.try_child(name)? else {
            return Ok(None);
        };
        let path = path::join(&self.path, name);
        let is_open = match &*self.reach {
            Reach::OwnTest(_) if self.is_hidden(name) => return Ok(Some(Node::Missing)),
            Reach::Stranger(_) if self.is_hidden(name) => return Ok(None),
            Reach::OwnTest(_) => true,
            Reach::Stranger(granted) => self.is_open || granted.contains(&path),
        };
        let is_shallow = path::names(&path).count() <= MAX_SUITE_DEPTH;
        Ok(match node.is_folder() {
            false => is_open.then_some(node),
            true if (name == "test" && is_shallow) || has_config(&node) => Some(node),
            true => {
                let reach = self.reach.clone();
                let limited = Self {
                    folder: node,
                    path,
                    reach,
                    is_open,
                };
                (is_open || limited.leads_on()?).then(|| Node::Lazy(LazyFolder::new(limited)))
            }
        })
    }
}

impl Limited {
    fn is_hidden(&self, name: &str) -> bool {
        let is_on_the_way =
            |test| path::strip_folder(test, &path::join(&self.path, name)).is_some();
        name.starts_with('.')
            && !matches!(&*self.reach, Reach::OwnTest(test) if is_on_the_way(test))
    }

    /// Whether anything below it is within reach. Otherwise even its name stays private.
    fn leads_on(&self) -> io::Result<bool> {
        let is_below = |granted: &String| path::strip_folder(granted, &self.path).is_some();
        if matches!(&*self.reach, Reach::Stranger(granted) if granted.iter().any(is_below)) {
            return Ok(true);
        } else if path::names(&self.path).count() >= MAX_SUITE_DEPTH {
            return Ok(false);
        }
        // Nearly every project answers at the first try, with no listing.
        let is_reached = |name: &str| self.child(name).is_ok_and(|it| it.is_some());
        Ok(is_reached("test") || self.names()?.iter().any(|name| is_reached(name)))
    }
}

fn has_config(folder: &Node) -> bool {
    ["lit.cfg.py", "lit.cfg"]
        .iter()
        .any(|name| folder.child(name).is_some())
}

/// Whether it is llvm-project, or one of its projects.
fn is_checkout(folder: &Node) -> bool {
    let projects = ["", "llvm", "clang", "lld", "mlir", "flang", "compiler-rt"];
    let has_tests = |project| folder.get(project).and_then(|it| it.child("test"));
    projects
        .into_iter()
        .filter_map(has_tests)
        .any(|it| it.is_folder())
}

#[cfg(test)]
mod tests {
    use repro_sandbox::fs::Tree;

    use super::*;

    fn reached(reach: Reach, files: &str) -> String {
        let mut tree = Tree::new();
        files.split(' ').for_each(|file| tree.insert_file(file, ""));
        let all = reach.limit(&Node::Folder(tree)).walk().into_iter();
        let leaves = all.filter(|(_, node)| node.children().is_empty());
        Vec::from_iter(leaves.map(|(file, _)| file)).join(" ")
    }

    #[test]
    fn a_stranger_reaches_only_suites_and_what_is_granted() {
        let files = ".env a/b/test/c llvm/.env llvm/include/x.td llvm/lib/y llvm/test/Inputs/.v notes.txt secret/plan";
        let stranger =
            |granted: &[&str]| Reach::Stranger(granted.iter().map(|it| it.to_string()).collect());
        assert_eq!(
            reached(stranger(&[]), files),
            "a/b/test/c llvm/test/Inputs/.v"
        );
        assert_eq!(
            reached(stranger(&["llvm/include", ".env"]), files),
            "a/b/test/c llvm/include/x.td llvm/test/Inputs/.v"
        );
        assert_eq!(
            reached(stranger(&[]), ".ssh/id a.ll b/.env b/c.h"),
            "a.ll b/c.h"
        );
    }

    #[test]
    fn a_test_reaches_itself_and_all_that_is_not_hidden() {
        let own = Reach::OwnTest(".t.ll".to_owned());
        assert_eq!(reached(own, ".ssh/id .t.ll a/.env a/b"), ".t.ll a/b");
    }
}
