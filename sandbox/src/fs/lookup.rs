//! From a path to its inode, which is made from the starting tree when it is first met.

use std::collections::BTreeMap;

use super::system::{Data, Folder, Inode, ROOT};
use super::{FileSystem, FsError, InodeId, Node, path};
use crate::Unsupported;

/// Where a path leads.
pub(super) struct Place {
    pub folder: InodeId,
    /// Empty if the path ends in `..` or is the root.
    pub name: String,
    pub inode: Option<InodeId>,
}

const MAX_LINKS_FOLLOWED: usize = 40;
const MAX_NAME: usize = 255;

impl FileSystem {
    pub(super) fn find(&mut self, path: &str, follow: bool) -> Result<InodeId, FsError> {
        self.locate(path, follow)?.inode.ok_or(FsError::NotFound)
    }

    /// Resolves a path. Only its last name may be absent.
    pub(super) fn locate(&mut self, path: &str, follow: bool) -> Result<Place, FsError> {
        self.check_deadline()?;
        if path.len() >= Self::MAX_PATH {
            return Err(FsError::NameTooLong);
        }
        let path = &*self.host.read(path);
        let wants_folder = path.ends_with('/') || path.ends_with("/.");
        let mut pending: Vec<String> = path::names(path).rev().map(String::from).collect();
        let mut place = Place::folder(ROOT);
        let mut links_followed = 0;
        while let Some(name) = pending.pop() {
            let folder = place.inode.ok_or(FsError::NotFound)?;
            if name == ".." {
                self.check_deadline()?;
                let lower = &self.folder(folder)?.lower;
                if let (Some((_, origin)), Some(observations)) = (lower, &self.observations) {
                    observations.went_up(origin, pending.iter().rev().map(String::as_str));
                }
                place = Place::folder(self.inodes[&folder].parent);
                continue;
            }
            let (name, inode) = self.child_by_hosts_rules(folder, name)?;
            place = match inode.map(|inode| &self.inodes[&inode].data) {
                Some(Data::Link(target)) if follow || wants_folder || !pending.is_empty() => {
                    let is_own = target == Self::WORKING_FOLDER;
                    let target = if is_own { &self.working_folder } else { target };
                    links_followed += 1;
                    if links_followed > MAX_LINKS_FOLLOWED {
                        return Err(FsError::Loop);
                    }
                    pending.extend(path::names(target).rev().map(String::from));
                    Place::folder(if target.starts_with('/') {
                        ROOT
                    } else {
                        folder
                    })
                }
                _ => Place {
                    folder,
                    name,
                    inode,
                },
            };
        }
        if let Some(inode) = place.inode.filter(|_| wants_folder) {
            self.folder(inode)?;
        }
        Ok(place)
    }

    /// Windows finds a name in any case, and keeps the case in which it was made.
    fn child_by_hosts_rules(
        &mut self,
        parent: InodeId,
        mut name: String,
    ) -> Result<(String, Option<InodeId>), FsError> {
        let mut inode = self.child(parent, &name)?;
        if inode.is_none() && !self.host.is_linux() {
            if !self.host.allows_name(&name) {
                return Err(FsError::NotFound);
            }
            let mut entries = self.entries(parent)?.into_iter();
            if let Some((own, ..)) = entries.find(|(own, ..)| own.eq_ignore_ascii_case(&name)) {
                inode = self.child(parent, &own)?;
                name = own;
            }
        }
        Ok((name, inode))
    }

    fn child(&mut self, parent: InodeId, name: &str) -> Result<Option<InodeId>, FsError> {
        let folder = self.folder(parent)?;
        self.permit(parent, 0o100)?;
        if name.len() > MAX_NAME {
            return Err(FsError::NameTooLong);
        }
        if let Some(known) = folder.entries.get(name) {
            return Ok(*known);
        }
        let Some((lower, folder_origin)) = &folder.lower else {
            return Ok(None);
        };
        let origin = path::join(folder_origin, name);
        let node = lower
            .try_child(name)
            .map_err(|cause| self.fail(&origin, cause))?;
        if let Some(observations) = &self.observations {
            observations.looked_up(&origin, node.as_ref());
        }
        let id = InodeId::of(origin.as_bytes());
        let (data, mode) = match node {
            None => return Ok(None),
            Some(Node::Missing) => {
                let missing = Unsupported::Input { path: origin };
                self.refusal.get_or_insert(missing);
                return Err(FsError::NotFound);
            }
            Some(_) if Self::DEVICES.contains(&origin.as_str()) => (Data::Null, 0o666),
            Some(Node::File {
                content,
                executable,
            }) => (
                Data::Original(content, Some(origin)),
                if executable { 0o755 } else { 0o644 },
            ),
            Some(Node::Link(target)) => (Data::Link(target), 0o777),
            Some(node @ (Node::Folder(_) | Node::Host(_) | Node::Lazy(_))) => {
                let folder = Folder {
                    lower: Some((node, origin)),
                    entries: BTreeMap::new(),
                };
                (Data::Folder(folder), 0o755)
            }
        };
        let inode = Inode::new(data, mode, Self::EPOCH, parent, name);
        self.inodes.insert(id, inode);
        self.folder_mut(parent).insert(name.to_owned(), Some(id));
        Ok(Some(id))
    }
}

impl Place {
    fn folder(folder: InodeId) -> Self {
        Self {
            folder,
            name: String::new(),
            inode: Some(folder),
        }
    }
}
