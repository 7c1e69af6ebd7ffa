//! Lays a native toolchain's files into a test's tree, and picks those that the jail mounts.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Mount;
use crate::Description;
use crate::fs::{Content, FolderSource, LazyFolder, Node, Tree, path, unless_absent};
use crate::process::utility_file;

/// A file or folder of the host that the jail mounts read-only. All else is copied in on demand.
#[derive(Clone, Debug)]
pub struct Bind {
    pub host: PathBuf,
    pub at: String,
}

/// Copying a file this small costs less than mounting it.
const SMALL_FILE: u64 = 1 << 20;
const MAX_LINKS_FOLLOWED: usize = 40;

/// Entries by their absolute paths, of which none lies below another.
#[derive(Default)]
struct Entries(BTreeMap<String, (PathBuf, Node)>);

/// A folder of the host just as a mount shows it: nothing is hidden, and links keep their text.
struct WholeFolder(PathBuf);

/// Adds `mounts` to `tree`, with what they put in `/llvm` moved to `prefix`. `overlay` will be laid
/// over the result, so nothing that it touches can be mounted.
pub fn mount(
    mounts: &[Mount],
    prefix: &str,
    tree: &mut Tree,
    overlay: &Tree,
) -> Result<Vec<Bind>, String> {
    let prefix = path::normalize(&path::join("/", prefix));
    let moved = |at: &str| match path::strip_folder(at, Description::USUAL_PREFIX) {
        Some(inside) if at.starts_with('/') => path::normalize(&path::join(&prefix, inside)),
        _ => at.to_owned(),
    };
    let mut entries = Entries::default();
    for mount in mounts {
        let (at, host, node) = match mount {
            Mount::Link { at, target } => (at, PathBuf::new(), Node::Link(moved(target))),
            Mount::Host { host, at } => {
                let found = host
                    .canonicalize()
                    .and_then(|real| Ok((node_at(&real)?, real)));
                let (node, real) =
                    found.map_err(|cause| format!("cannot use {}: {cause}", host.display()))?;
                (at, real, node)
            }
        };
        entries.insert(path::normalize(&path::join("/", &moved(at))), host, node, 0);
    }

    tree.insert("/usr/bin/env", utility_file("env"));
    tree.insert_file("/etc/passwd", "user:x:1000:1000::/home/user:/bin/sh\n");
    tree.insert_file("/etc/hosts", "127.0.0.1 localhost repro\n");
    tree.insert_folder("/dev/shm");
    let system = tree.clone();
    let mut binds = Vec::new();
    for (at, (host, node)) in entries.0 {
        let is_large = match &node {
            Node::File { content, .. } => content.size() > SMALL_FILE,
            other => other.is_folder(),
        };
        tree.insert(&at, node);
        if is_large && leaves_free(&system, &at) && leaves_free(overlay, &at) {
            binds.push(Bind { host, at });
        }
    }
    // Links and search paths inside the toolchain may name its usual place.
    if tree.get(Description::USUAL_PREFIX).is_none() {
        tree.insert_link(Description::USUAL_PREFIX, prefix);
    }
    Ok(binds)
}

/// Whether `tree` has nothing at `at`, and only plain folders on the way there.
fn leaves_free(tree: &Tree, at: &str) -> bool {
    let mut folder = Node::Folder(tree.clone());
    for name in path::names(at) {
        match folder.child(name) {
            None => return true,
            Some(inner @ Node::Folder(_)) => folder = inner,
            Some(_) => break,
        }
    }
    false
}

impl Entries {
    fn insert(&mut self, at: String, host: PathBuf, node: Node, links_followed: usize) {
        for (end, _) in at.match_indices('/').skip(1) {
            match self.0.remove(&at[..end]) {
                Some((above, Node::Link(target))) if links_followed < MAX_LINKS_FOLLOWED => {
                    let real = path::join(path::parent(&at[..end]), &target) + &at[end..];
                    self.0
                        .insert(at[..end].to_owned(), (above, Node::Link(target)));
                    return self.insert(path::normalize(&real), host, node, links_followed + 1);
                }
                Some((above, folder)) => self.split(&at[..end], &above, &folder),
                None => {}
            }
        }
        let below = format!("{at}/");
        if !node.is_folder() {
            self.0.retain(|other, _| !other.starts_with(&below));
        } else if let Some((earlier, folder)) = self.0.remove(&at) {
            self.split(&at, &earlier, &folder);
        }
        let next = self.0.range(below.clone()..).next();
        if next.is_some_and(|(other, _)| other.starts_with(&below)) {
            for (name, child) in node.children() {
                self.insert(
                    path::join(&at, &name),
                    host.join(name),
                    child,
                    links_followed,
                );
            }
        } else {
            self.0.insert(at, (host, node));
        }
    }

    /// Enters a folder's children in its place.
    fn split(&mut self, at: &str, host: &Path, folder: &Node) {
        for (name, child) in folder.children() {
            self.0
                .insert(path::join(at, &name), (host.join(name), child));
        }
    }
}

fn node_at(host: &Path) -> io::Result<Node> {
    let metadata = host.symlink_metadata()?;
    if metadata.is_dir() {
        Ok(Node::Lazy(LazyFolder::new(WholeFolder(host.to_owned()))))
    } else if metadata.is_symlink() {
        Ok(Node::Link(host.read_link()?.to_string_lossy().into_owned()))
    } else if metadata.is_file() {
        Ok(Node::File {
            executable: metadata.permissions().mode() & 0o100 != 0,
            content: Content::Host {
                path: host.into(),
                size: metadata.len(),
            },
        })
    } else {
        Err(io::ErrorKind::NotFound.into())
    }
}

impl FolderSource for WholeFolder {
    fn names(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in self.0.read_dir()? {
            names.extend(entry?.file_name().into_string());
        }
        names.sort();
        Ok(names)
    }

    fn child(&self, name: &str) -> io::Result<Option<Node>> {
        match matches!(name, "" | "." | "..") || name.contains(['/', '\0']) {
            true => Ok(None),
            false => unless_absent(node_at(&self.0.join(name))),
        }
    }
}
