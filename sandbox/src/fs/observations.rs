//! A record of what a run saw of its source tree, taken at the moment that it looked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::{Node, path};
use crate::lock;

/// A record of how one folder of the starting tree was used. Clones share the record.
#[derive(Clone, Debug)]
pub struct Observations {
    folder: Arc<str>,
    record: Arc<Mutex<Record>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// The path was looked up, whether or not it exists. It starts with `..` if it left the folder.
    LookedUp,
    /// The file's bytes were read.
    Read,
    /// The folder's entries were read.
    Listed,
}

/// What one access found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    path: String,
    access: Access,
    fingerprint: String,
}

#[derive(Debug, Default)]
struct Record {
    fingerprints: BTreeMap<(String, Access), String>,
    absent_bytes: usize,
    /// Whether something was left out, or one path was seen in two states.
    is_unreliable: bool,
}

const ABSENT: &str = "absent";
/// The tree bounds the paths that exist, but a test can ask for others without end.
const MAX_ABSENT_BYTES: usize = 32 << 20;
const ENTRY_BYTES: usize = 128;

impl Observations {
    pub(super) fn new(folder: &str) -> Self {
        Self {
            folder: folder.into(),
            record: Arc::default(),
        }
    }

    /// Each path that was used, relative to the observed folder, with the most that was done to it.
    pub fn seen(&self) -> BTreeMap<String, Access> {
        lock(&self.record).fingerprints.keys().cloned().collect()
    }

    /// All that the run learned from the folder. There is no such list if the folder changed
    /// between two looks at one path.
    pub fn sightings(&self) -> Option<Vec<Sighting>> {
        let record = lock(&self.record);
        let all = record.fingerprints.clone().into_iter();
        let sightings = all.map(|((path, access), fingerprint)| Sighting {
            path,
            access,
            fingerprint,
        });
        (!record.is_unreliable).then(|| sightings.collect())
    }

    pub(super) fn looked_up(&self, origin: &str, found: Option<&Node>) {
        self.note(origin, Access::LookedUp, || of_entry(found));
    }

    pub(super) fn read(&self, origin: &str, bytes: &[u8]) {
        self.note(origin, Access::Read, || of_bytes(bytes));
    }

    pub(super) fn listed(&self, origin: &str, children: &[(String, Node)]) {
        self.note(origin, Access::Listed, || of_listing(children));
    }

    /// Notes a path that goes up from the folder at `origin`, and then on through `rest`.
    pub(super) fn went_up<'a>(&self, origin: &str, rest: impl Iterator<Item = &'a str>) {
        if *origin == *self.folder {
            let escape = path::normalize(&format!("../{}", Vec::from_iter(rest).join("/")));
            self.insert(&escape, Access::LookedUp, ABSENT.to_owned());
        }
    }

    fn note(&self, origin: &str, access: Access, fingerprint: impl FnOnce() -> String) {
        if let Some(relative) = path::strip_folder(origin, &self.folder) {
            self.insert(relative, access, fingerprint());
        }
    }

    fn insert(&self, path: &str, access: Access, fingerprint: String) {
        let (mut record, key) = (lock(&self.record), (path.to_owned(), access));
        if let Some(earlier) = record.fingerprints.get(&key) {
            record.is_unreliable |= *earlier != fingerprint;
            return;
        }
        if fingerprint == ABSENT {
            if record.absent_bytes > MAX_ABSENT_BYTES {
                record.is_unreliable = true;
                return;
            }
            record.absent_bytes += ENTRY_BYTES + path.len();
        }
        record.fingerprints.insert(key, fingerprint);
    }
}

impl Sighting {
    /// Whether the same access would find the same in `folder` now.
    pub fn holds_in(&self, folder: &Node) -> bool {
        let now = || {
            let mut node = Some(folder.clone());
            for name in path::names(&self.path) {
                node = node.map_or(Ok(None), |node| node.try_child(name)).ok()?;
            }
            match (self.access, node) {
                (Access::LookedUp, node) => Some(of_entry(node.as_ref())),
                (Access::Read, Some(Node::File { content, .. })) => {
                    Some(of_bytes(&content.read().ok()?))
                }
                (Access::Listed, Some(node)) => Some(of_listing(&node.try_children().ok()?)),
                _ => None,
            }
        };
        now().is_some_and(|now| now == self.fingerprint)
    }
}

fn of_entry(node: Option<&Node>) -> String {
    match node {
        None => ABSENT.to_owned(),
        Some(Node::Missing) => "missing".to_owned(),
        Some(Node::Link(target)) => format!("link {target}"),
        Some(Node::File {
            content,
            executable,
        }) => format!("file {executable} {}", content.size()),
        Some(Node::Folder(_) | Node::Host(_) | Node::Lazy(_)) => "folder".to_owned(),
    }
}

fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(&blake3::hash(bytes).as_bytes()[..16])
}

fn of_listing(children: &[(String, Node)]) -> String {
    let mut listing = Vec::new();
    for (name, node) in children {
        let kind = [node.is_folder(), matches!(node, Node::Link(_))];
        listing.extend(name.bytes().chain(*b"/").chain(kind.map(u8::from)));
    }
    of_bytes(&listing)
}
