//! Everything that changes a [`FileSystem`], and the record of what one step changed.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::lookup::Place;
use super::system::{Data, Folder, Inode, ROOT};
use super::{FileKind, FileSystem, FsError, InodeId, path};
use crate::Halt;
use crate::deadline::Deadline;

/// How to open a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Open {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub no_follow: bool,
}

impl Open {
    pub fn read() -> Self {
        Self {
            read: true,
            ..Self::default()
        }
    }

    /// As the shell's `>`, or `>>` with `append`.
    pub fn write(append: bool) -> Self {
        Self {
            write: true,
            create: true,
            append,
            truncate: !append,
            ..Self::default()
        }
    }
}

/// What a name counts towards the capacity, so that empty files cannot fill the host.
const ENTRY_COST: u64 = 1024;
/// A step that timed out still reports its files, if their paths have no more bytes than this.
const LISTED_IN_NO_TIME: u64 = 1 << 20;
const MAX_OPEN_FILES: u32 = 4096;

impl FileSystem {
    pub fn write(&mut self, path: &str, content: &[u8]) -> Result<(), FsError> {
        let inode = self.open(path, Open::write(false))?;
        let written = self.write_at(inode, 0, content);
        self.close(inode);
        written
    }

    pub fn create_folder(&mut self, path: &str) -> Result<(), FsError> {
        let place = self.locate(path, false)?;
        self.create(&place, Data::Folder(Folder::default()), 0o755)?;
        Ok(())
    }

    /// Makes a folder and any that lead to it.
    pub fn create_folders(&mut self, path: &str) -> Result<(), FsError> {
        let mut folder = String::new();
        for name in path::names(path) {
            folder = format!("{folder}/{name}");
            if !self.is_folder(&folder) {
                self.create_folder(&folder)?;
            }
        }
        Ok(())
    }

    pub fn create_link(&mut self, target: &str, path: &str) -> Result<(), FsError> {
        if target.is_empty() {
            return Err(FsError::NotFound);
        }
        if target.len() >= Self::MAX_PATH {
            return Err(FsError::NameTooLong);
        }
        let place = self.locate(path, false)?;
        self.charge(target.len() as u64)?;
        self.create(&place, Data::Link(target.to_owned()), 0o777)?;
        Ok(())
    }

    pub fn create_hard_link(&mut self, existing: &str, path: &str) -> Result<(), FsError> {
        let inode = self.find(existing, false)?;
        if self.folder(inode).is_ok() {
            return Err(FsError::Denied);
        }
        let place = self.locate(path, false)?;
        self.claim(&place)?;
        self.inode_mut(inode).links += 1;
        self.set_entry(&place, Some(inode));
        Ok(())
    }

    pub fn remove_file(&mut self, path: &str) -> Result<(), FsError> {
        let place = self.locate(path, false)?;
        self.remove(&place, false)
    }

    pub fn remove_folder(&mut self, path: &str) -> Result<(), FsError> {
        let place = self.locate(path, false)?;
        self.remove(&place, true)
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), FsError> {
        let (from, to) = (self.locate(from, false)?, self.locate(to, false)?);
        let inode = from.inode.ok_or(FsError::NotFound)?;
        if to.inode == Some(inode) {
            return Ok(());
        }
        let mut ancestor = to.folder;
        while ancestor != ROOT && ancestor != inode {
            ancestor = self.inodes[&ancestor].parent;
        }
        if ancestor == inode || from.name.is_empty() {
            return Err(FsError::Invalid);
        }
        self.permit(from.folder, 0o200)?;
        self.permit(to.folder, 0o200)?;
        self.charge(ENTRY_COST)?;
        if to.inode.is_some() {
            self.remove(&to, self.folder(inode).is_ok())?;
        }
        self.set_entry(&from, None);
        self.set_entry(&to, Some(inode));
        let moved = self.inode_mut(inode);
        (moved.parent, moved.name) = (to.folder, to.name);
        self.modified.insert(inode);
        Ok(())
    }

    pub fn set_mode(&mut self, id: InodeId, mode: u32) {
        if let Some(inode) = self.inodes.get_mut(&id).filter(|inode| !inode.is_null()) {
            inode.mode = mode & 0o7777;
            self.modified.insert(id);
        }
    }

    /// Sets the time of the last change, to the present if none is given.
    pub fn set_modified(&mut self, id: InodeId, time: Option<Duration>) {
        self.inode_mut(id).modified = time.unwrap_or(self.now);
        self.modified.insert(id);
    }

    /// Opens a file or folder. Each success needs one [`Self::close`].
    pub(crate) fn open(&mut self, path: &str, open: Open) -> Result<InodeId, FsError> {
        if self.open_files == MAX_OPEN_FILES {
            return Err(FsError::TooManyOpen);
        }
        let exclusive = open.create && open.exclusive;
        let place = self.locate(path, !open.no_follow && !exclusive)?;
        let inode = match place.inode {
            Some(_) if exclusive => return Err(FsError::Exists),
            Some(inode) => {
                match self.describe(inode).kind {
                    FileKind::Link => return Err(FsError::Loop),
                    FileKind::Folder if open.write || open.create => return Err(FsError::IsFolder),
                    _ => {}
                }
                self.permit(
                    inode,
                    u32::from(open.read) << 8 | u32::from(open.write) << 7,
                )?;
                if open.truncate {
                    self.resize(inode, 0)?;
                }
                inode
            }
            None if !open.create => return Err(FsError::NotFound),
            None if path.ends_with('/') => return Err(FsError::IsFolder),
            None => self.create(&place, Data::Written(Arc::default()), 0o644)?,
        };
        self.inode_mut(inode).handles += 1;
        self.open_files += 1;
        Ok(inode)
    }

    pub(crate) fn close(&mut self, id: InodeId) {
        self.inode_mut(id).handles -= 1;
        self.open_files -= 1;
        self.collect(id);
    }

    pub(crate) fn write_at(&mut self, id: InodeId, at: u64, data: &[u8]) -> Result<(), FsError> {
        let end = at.saturating_add(data.len() as u64);
        let size = end.max(self.describe(id).size);
        if let Some(bytes) = self.resized(id, size)? {
            bytes[at as usize..end as usize].copy_from_slice(data);
        }
        Ok(())
    }

    pub(crate) fn resize(&mut self, id: InodeId, size: u64) -> Result<(), FsError> {
        self.resized(id, size).map(drop)
    }

    /// Forgets the last step's changes, and seeds the inode numbers and times of the next.
    pub(crate) fn begin_step(&mut self, step: u64, now: Duration, deadline: Deadline) {
        (self.deadline, self.interruption) = (deadline, None);
        (self.step, self.created, self.refusal) = (step, 0, None);
        self.now = if self.has_real_clock {
            real_time()
        } else {
            now
        };
        self.journal.clear();
        self.modified.clear();
    }

    /// Stamps changes with the real time from now on, as programs in a jail do.
    pub(crate) fn use_real_clock(&mut self) {
        (self.has_real_clock, self.now) = (true, real_time());
    }

    /// Whether this step left anything different. A temporary file that it removed does not count.
    pub(crate) fn changed(&self) -> bool {
        !self.modified.is_empty() || !self.journal.is_empty()
    }

    /// Lifts the deadline, and returns the files that the step wrote and left, sorted by path.
    pub(crate) fn end_step(&mut self) -> Result<Vec<(String, Bytes)>, Halt> {
        let deadline = std::mem::take(&mut self.deadline);
        let (mut files, mut path_bytes) = (Vec::new(), 0);
        for id in self.modified.clone() {
            if matches!(self.inodes[&id].data, Data::Written(_)) {
                let path = self.path_of(id);
                path_bytes += path.len() as u64;
                // Moving folders into each other makes paths of any length for little room.
                if path_bytes > self.capacity {
                    return Err(self.size_limit().into());
                }
                if path_bytes > LISTED_IN_NO_TIME {
                    deadline.check()?;
                }
                files.extend(self.content(id).map(|bytes| (path, bytes)));
            }
        }
        files.sort();
        Ok(files)
    }

    /// The bytes of a file, made `size` long and ready to change. A device has none.
    fn resized(&mut self, id: InodeId, size: u64) -> Result<Option<&mut Vec<u8>>, FsError> {
        let charged = match &self.inodes[&id].data {
            Data::Null => return Ok(None),
            Data::Folder(_) | Data::Link(_) => return Err(FsError::IsFolder),
            Data::Original(..) => 0,
            Data::Written(bytes) => bytes.len() as u64,
        };
        self.charge(size.saturating_sub(charged))?;
        self.used -= charged.saturating_sub(size);
        if matches!(self.inodes[&id].data, Data::Original(..)) {
            let original = if size == 0 {
                Bytes::new()
            } else {
                self.content(id)?
            };
            self.inode_mut(id).data = Data::Written(Arc::new(original.into()));
        }
        self.set_modified(id, None);
        let Data::Written(bytes) = &mut self.inode_mut(id).data else {
            unreachable!("the file was just made writable");
        };
        let bytes = Arc::make_mut(bytes);
        if size < charged {
            bytes.truncate(size as usize);
            bytes.shrink_to_fit();
        }
        bytes.resize(size as usize, 0);
        Ok(Some(bytes))
    }

    fn create(&mut self, place: &Place, data: Data, mode: u32) -> Result<InodeId, FsError> {
        self.claim(place)?;
        let id = loop {
            self.created += 1;
            let id = InodeId::of(&[self.step, self.created].map(u64::to_le_bytes).concat());
            if !self.inodes.contains_key(&id) {
                break id;
            }
        };
        let inode = Inode::new(data, mode, self.now, place.folder, &place.name);
        self.inodes.insert(id, inode);
        self.modified.insert(id);
        self.set_entry(place, Some(id));
        Ok(id)
    }

    /// Checks that a new name may be made at `place`, and pays for it.
    fn claim(&mut self, place: &Place) -> Result<(), FsError> {
        if place.inode.is_some() {
            return Err(FsError::Exists);
        }
        self.permit(place.folder, 0o200)?;
        self.charge(ENTRY_COST)
    }

    fn remove(&mut self, place: &Place, as_folder: bool) -> Result<(), FsError> {
        let id = place.inode.ok_or(FsError::NotFound)?;
        match (self.folder(id).is_ok(), as_folder) {
            (true, false) => return Err(FsError::IsFolder),
            (false, true) => return Err(FsError::NotFolder),
            (true, true) if !self.entries(id)?.is_empty() => return Err(FsError::NotEmpty),
            _ if place.name.is_empty() => return Err(FsError::Invalid),
            _ if self.inodes[&id].is_null() => return Err(FsError::Denied),
            _ => self.permit(place.folder, 0o200)?,
        }
        self.set_entry(place, None);
        self.inode_mut(id).links -= 1;
        self.collect(id);
        Ok(())
    }

    fn set_entry(&mut self, place: &Place, inode: Option<InodeId>) {
        let name = place.name.clone();
        let old = self.folder_mut(place.folder).insert(name.clone(), inode);
        let key = (place.folder, name);
        if *self.journal.entry(key.clone()).or_insert(old.flatten()) == inode {
            self.journal.remove(&key);
        }
    }

    /// Frees an inode that is neither linked nor open.
    fn collect(&mut self, id: InodeId) {
        let inode = &self.inodes[&id];
        if inode.links == 0 && inode.handles == 0 {
            if let Data::Written(bytes) = &inode.data {
                self.used -= bytes.len() as u64;
            }
            self.inodes.remove(&id);
            self.modified.remove(&id);
        }
    }

    fn charge(&mut self, bytes: u64) -> Result<(), FsError> {
        if bytes > self.capacity - self.used {
            return Err(self.out_of_room());
        }
        self.used += bytes;
        Ok(())
    }
}

fn real_time() -> Duration {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
}

impl Inode {
    fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }
}
