//! Shows one commit of a checkout as a folder, without touching its work tree or index.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use repro_sandbox::fs::{FolderSource, LazyFolder, Node};

use crate::ImportError;

/// The commit's full id and its top folder. Objects are read as they are first needed.
pub(crate) fn open(checkout: &Path, revision: &str) -> Result<(String, Node), ImportError> {
    let repository = repro_git::Repository::at(checkout);
    let commit = repository.resolve(revision)?;
    let mut git = repository.command();
    let git = git
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = git.spawn().map_err(repro_git::Error::NotStarted)?;
    let output = BufReader::new(child.stdout.take().expect("stdout is piped"));
    let objects = Arc::new(Objects {
        id_bytes: commit.len() / 2,
        batch: Mutex::new((child, output)),
    });
    let top = Folder::node(objects, format!("{commit}^{{tree}}"));
    Ok((commit, top))
}

struct Objects {
    id_bytes: usize,
    batch: Mutex<(Child, BufReader<ChildStdout>)>,
}

impl Objects {
    fn read(&self, id: &str) -> Option<Vec<u8>> {
        let (child, output) = &mut *self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        writeln!(child.stdin.as_mut()?, "{id}").ok()?;
        let mut header = String::new();
        output.read_line(&mut header).ok()?;
        let size: usize = header.split_whitespace().nth(2)?.parse().ok()?;
        let mut content = vec![0; size + 1];
        output.read_exact(&mut content).ok()?;
        content.pop();
        Some(content)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let (child, _) = self.batch.get_mut().unwrap_or_else(PoisonError::into_inner);
        // Waiting closes git's input, which ends it.
        child.wait().ok();
    }
}

struct Folder {
    objects: Arc<Objects>,
    id: String,
    entries: OnceLock<BTreeMap<String, Entry>>,
}

struct Entry {
    mode: String,
    id: String,
    node: OnceLock<Node>,
}

impl Folder {
    fn node(objects: Arc<Objects>, id: String) -> Node {
        let entries = OnceLock::new();
        Node::Lazy(LazyFolder::new(Self {
            objects,
            id,
            entries,
        }))
    }

    /// A tree object is a run of `MODE NAME\0ID`.
    fn entries(&self) -> &BTreeMap<String, Entry> {
        self.entries.get_or_init(|| {
            let object = self.objects.read(&self.id).unwrap_or_default();
            let mut rest = &object[..];
            let entries = std::iter::from_fn(|| {
                let (head, tail) = rest.split_at(memchr::memchr(0, rest)?);
                let id;
                (id, rest) = tail[1..].split_at_checked(self.objects.id_bytes)?;
                let head = String::from_utf8_lossy(head);
                let (mode, name) = head.split_once(' ')?;
                let (mode, id, node) = (mode.to_owned(), hex::encode(id), OnceLock::new());
                Some((name.to_owned(), Entry { mode, id, node }))
            });
            entries.collect()
        })
    }

    fn load(&self, entry: &Entry) -> Option<Node> {
        let content = || self.objects.read(&entry.id);
        Some(match entry.mode.as_str() {
            "40000" => Self::node(self.objects.clone(), entry.id.clone()),
            "120000" => Node::Link(String::from_utf8(content()?).ok()?),
            "100755" => Node::executable(content()?),
            _ => Node::file(content()?),
        })
    }
}

impl FolderSource for Folder {
    fn names(&self) -> io::Result<Vec<String>> {
        Ok(self.entries().keys().cloned().collect())
    }

    /// A submodule, or an object that a partial clone cannot fetch, is a missing input.
    fn child(&self, name: &str) -> io::Result<Option<Node>> {
        let load = |entry: &Entry| {
            entry
                .node
                .get_or_init(|| self.load(entry).unwrap_or(Node::Missing))
                .clone()
        };
        Ok(self.entries().get(name).map(load))
    }
}
