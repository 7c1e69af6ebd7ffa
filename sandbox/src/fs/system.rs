//! Inodes, and everything that reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::{Content, FsError, Node, Observations, Tree, path};
use crate::deadline::Deadline;
use crate::{Halt, Host, Limit, Unsupported};

/// A file system that starts as a [`Tree`] and keeps its changes in memory.
///
/// Inodes are made from the tree when they are first looked up, so making and cloning one costs
/// only what has been touched. Relative paths start at the root.
#[derive(Clone)]
pub struct FileSystem {
    /// Whose rules paths and names follow.
    pub(crate) host: Host,
    pub(super) inodes: FxHashMap<InodeId, Inode>,
    pub(super) capacity: u64,
    pub(super) used: u64,
    pub(super) open_files: u32,
    pub(super) now: Duration,
    pub(super) has_real_clock: bool,
    pub(super) step: u64,
    pub(super) created: u64,
    /// What each folder entry that this step changed held before it.
    pub(super) journal: BTreeMap<(InodeId, String), Option<InodeId>>,
    pub(super) modified: BTreeSet<InodeId>,
    pub(super) refusal: Option<Unsupported>,
    /// The running step's. Past it no path resolves, which ends every loop over files.
    pub(super) deadline: Deadline,
    pub(super) interruption: Option<Halt>,
    fault: Option<String>,
    /// The working directory of the process that runs now, to which `/proc/self/cwd` leads.
    pub(crate) working_folder: String,
    pub(super) observations: Option<Observations>,
}

/// An inode number. It is a hash of where the file came from, so it does not depend on what was
/// looked up before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InodeId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    Link,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub inode: InodeId,
    pub kind: FileKind,
    pub size: u64,
    pub mode: u32,
    pub links: u32,
    pub modified: Duration,
}

#[derive(Clone)]
pub(super) struct Inode {
    pub data: Data,
    pub mode: u32,
    pub modified: Duration,
    pub links: u32,
    pub handles: u32,
    pub parent: InodeId,
    pub name: String,
}

#[derive(Clone)]
pub(super) enum Data {
    /// A file of the starting tree, with its path there until it has been read.
    Original(Content, Option<String>),
    Written(Arc<Vec<u8>>),
    Folder(Folder),
    Link(String),
    Null,
}

#[derive(Clone, Default)]
pub(super) struct Folder {
    /// The node that this folder started as, and its path then.
    pub lower: Option<(Node, String)>,
    /// Names that were looked up or changed. `None` hides the lower one.
    pub entries: BTreeMap<String, Option<InodeId>>,
}

pub(super) const ROOT: InodeId = InodeId(2);

impl FileSystem {
    /// When every file of the starting tree was last changed: 2024-01-01.
    pub const EPOCH: Duration = Duration::from_secs(1_704_067_200);

    /// A path this long names nothing, as on Linux.
    pub(crate) const MAX_PATH: usize = 4096;
    /// The target of a link that leads to the running process's working directory.
    pub(crate) const WORKING_FOLDER: &str = "<cwd>";
    /// Reading and writing these does nothing, unless a process opens one as a standard stream.
    pub(crate) const DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

    /// `capacity` bounds the bytes that can be written on top of `tree`.
    pub fn new(tree: Tree, capacity: u64) -> Self {
        let folder = Folder {
            lower: Some((Node::Folder(tree), "/".to_owned())),
            entries: BTreeMap::new(),
        };
        let root = Inode::new(Data::Folder(folder), 0o755, Self::EPOCH, ROOT, "");
        Self {
            host: Host::Linux,
            inodes: FxHashMap::from_iter([(ROOT, root)]),
            capacity,
            used: 0,
            open_files: 0,
            now: Self::EPOCH,
            has_real_clock: false,
            step: 0,
            created: 0,
            journal: BTreeMap::new(),
            modified: BTreeSet::new(),
            refusal: None,
            deadline: Deadline::default(),
            interruption: None,
            fault: None,
            working_folder: "/".to_owned(),
            observations: None,
        }
    }

    /// Starts to record the use of `folder`, in this file system and its later clones.
    pub fn observe(&mut self, folder: &str) -> Observations {
        self.observations.insert(Observations::new(folder)).clone()
    }

    /// Adds its own use to a record that another file system of the same tree began.
    pub fn observe_with(&mut self, observations: Observations) {
        self.observations = Some(observations);
    }

    pub fn metadata(&mut self, path: &str) -> Result<Metadata, FsError> {
        self.find(path, true).map(|inode| self.describe(inode))
    }

    /// Like [`Self::metadata`], but describes a link rather than its target.
    pub fn link_metadata(&mut self, path: &str) -> Result<Metadata, FsError> {
        self.find(path, false).map(|inode| self.describe(inode))
    }

    pub fn is_folder(&mut self, path: &str) -> bool {
        self.metadata(path)
            .is_ok_and(|metadata| metadata.kind == FileKind::Folder)
    }

    pub fn read(&mut self, path: &str) -> Result<Bytes, FsError> {
        let inode = self.find(path, true)?;
        self.permit(inode, 0o400)?;
        self.content(inode)
    }

    pub fn read_link(&mut self, path: &str) -> Result<String, FsError> {
        let inode = self.find(path, false)?;
        match &self.inodes[&inode].data {
            Data::Link(target) if target == Self::WORKING_FOLDER => Ok(self.working_folder.clone()),
            Data::Link(target) => Ok(target.clone()),
            _ => Err(FsError::Invalid),
        }
    }

    /// The path without links, `.` or `..`.
    pub fn canonicalize(&mut self, path: &str) -> Result<String, FsError> {
        self.find(path, true).map(|inode| self.path_of(inode))
    }

    /// A folder's entries, sorted by name.
    pub fn list(&mut self, path: &str) -> Result<Vec<(String, InodeId, FileKind)>, FsError> {
        let inode = self.find(path, true)?;
        self.permit(inode, 0o400)?;
        self.entries(inode)
    }

    /// The permission bits of an inode, or none for a number that names nothing.
    pub fn mode(&self, inode: InodeId) -> Option<u32> {
        let mode = self.inodes.get(&inode)?.mode;
        Some(match self.host {
            Host::Linux => mode,
            // It knows only whether a file can be written.
            Host::Windows => {
                if mode & 0o200 == 0 {
                    0o555
                } else {
                    0o777
                }
            }
        })
    }

    /// Why the host failed to supply a file, if it ever did. Nothing that ran since can be trusted.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// Why this step can no longer be judged, such as a missing input or a lack of room.
    pub(crate) fn refusal(&self) -> Option<Halt> {
        (self.interference()).or_else(|| self.refusal.clone().map(Halt::from))
    }

    pub(crate) fn check_deadline(&mut self) -> Result<(), FsError> {
        self.deadline.check().map_err(|halt| {
            self.interruption = Some(halt);
            FsError::Halted
        })
    }

    /// Why an operation of this step was denied its true answer, if one was. A caller may have
    /// taken that for an absent file, so it overrules whatever the step concluded.
    pub(crate) fn interference(&self) -> Option<Halt> {
        let fault = self.fault.clone().map(Halt::Broken);
        fault.or_else(|| self.interruption.clone())
    }

    pub(crate) fn describe(&self, id: InodeId) -> Metadata {
        let inode = &self.inodes[&id];
        let (kind, size) = match &inode.data {
            Data::Original(content, _) => (FileKind::File, content.size()),
            Data::Written(bytes) => (FileKind::File, bytes.len() as u64),
            Data::Folder(_) => (FileKind::Folder, 4096),
            Data::Link(target) => (FileKind::Link, target.len() as u64),
            Data::Null => (FileKind::Device, 0),
        };
        Metadata {
            inode: id,
            kind,
            size,
            mode: inode.mode,
            links: inode.links,
            modified: inode.modified,
        }
    }

    pub(crate) fn content(&mut self, id: InodeId) -> Result<Bytes, FsError> {
        struct Shared(Arc<Vec<u8>>);
        impl AsRef<[u8]> for Shared {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let capacity = self.capacity;
        match &mut self.inode_mut(id).data {
            Data::Original(content, _) if content.size() > capacity => Err(self.out_of_room()),
            Data::Original(Content::Memory(bytes), None) => Ok(bytes.clone()),
            Data::Original(content, origin) => {
                let origin = origin.clone().unwrap_or_default();
                let bytes = content.read().map_err(|cause| self.fail(&origin, cause))?;
                if let Some(observations) = &self.observations {
                    observations.read(&origin, &bytes);
                }
                self.inode_mut(id).data = Data::Original(Content::Memory(bytes.clone()), None);
                Ok(bytes)
            }
            Data::Written(bytes) => Ok(Bytes::from_owner(Shared(bytes.clone()))),
            Data::Null => Ok(Bytes::new()),
            Data::Folder(_) => Err(FsError::IsFolder),
            Data::Link(_) => Err(FsError::Loop),
        }
    }

    pub(super) fn size_limit(&self) -> Unsupported {
        Unsupported::Limit {
            limit: Limit::Files,
            value: self.capacity,
        }
    }

    pub(crate) fn out_of_room(&mut self) -> FsError {
        self.refusal.get_or_insert(self.size_limit());
        FsError::NoSpace
    }

    pub(super) fn fail(&mut self, origin: &str, cause: io::Error) -> FsError {
        self.fault
            .get_or_insert(format!("cannot read the host's file at {origin}: {cause}"));
        FsError::Halted
    }

    pub(super) fn entries(
        &mut self,
        id: InodeId,
    ) -> Result<Vec<(String, InodeId, FileKind)>, FsError> {
        let mut entries = Vec::new();
        if let Some((lower, origin)) = self.folder(id)?.lower.clone() {
            let children = lower
                .try_children()
                .map_err(|cause| self.fail(&origin, cause))?;
            if let Some(observations) = &self.observations {
                observations.listed(&origin, &children);
            }
            let folder = self.folder(id)?;
            for (name, node) in children {
                let kind = match node {
                    _ if folder.entries.contains_key(&name) => continue,
                    Node::File { .. } | Node::Missing => FileKind::File,
                    Node::Folder(_) | Node::Host(_) | Node::Lazy(_) => FileKind::Folder,
                    Node::Link(_) => FileKind::Link,
                };
                let inode = InodeId::of(path::join(&origin, &name).as_bytes());
                entries.push((name, inode, kind));
            }
        }
        for (name, inode) in &self.folder(id)?.entries {
            entries.extend(inode.map(|inode| (name.clone(), inode, self.describe(inode).kind)));
        }
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }

    pub(super) fn path_of(&self, mut id: InodeId) -> String {
        let mut names = Vec::new();
        while let Some(inode) = self.inodes.get(&id).filter(|_| id != ROOT) {
            names.push(inode.name.as_str());
            id = inode.parent;
        }
        names.reverse();
        format!("/{}", names.join("/"))
    }

    /// Checks the owner's permission bits: the guest owns every file and is not root.
    pub(super) fn permit(&self, id: InodeId, bits: u32) -> Result<(), FsError> {
        if self.inodes[&id].mode & bits == bits {
            Ok(())
        } else {
            Err(FsError::Denied)
        }
    }

    pub(super) fn folder(&self, id: InodeId) -> Result<&Folder, FsError> {
        match &self.inodes[&id].data {
            Data::Folder(folder) => Ok(folder),
            _ => Err(FsError::NotFolder),
        }
    }

    pub(super) fn folder_mut(&mut self, id: InodeId) -> &mut BTreeMap<String, Option<InodeId>> {
        match &mut self.inode_mut(id).data {
            Data::Folder(folder) => &mut folder.entries,
            _ => unreachable!("a place's folder is a folder"),
        }
    }

    pub(super) fn inode_mut(&mut self, id: InodeId) -> &mut Inode {
        let inode = self.inodes.get_mut(&id);
        inode.expect("an inode stays while it is linked or open")
    }
}

impl InodeId {
    pub(super) fn of(origin: &[u8]) -> Self {
        let hash = blake3::hash(origin);
        let (first, _) = hash.as_bytes().split_first_chunk().expect("32 bytes");
        Self(u64::from_le_bytes(*first) >> 1)
    }
}

impl Inode {
    pub fn new(data: Data, mode: u32, modified: Duration, parent: InodeId, name: &str) -> Self {
        Self {
            data,
            mode,
            modified,
            links: 1,
            handles: 0,
            parent,
            name: name.to_owned(),
        }
    }
}
