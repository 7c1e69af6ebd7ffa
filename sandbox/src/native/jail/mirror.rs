//! Copies the test's files into a jail as its programs ask for them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use rustix::fs::{FileType, OFlags, Stat};
use rustix::io::Errno;

use super::INIT;
use super::root::{Root, finish_writing};
use crate::fs::{FileKind, FileSystem, InodeId, Metadata, path};
use crate::process::{ORACLE, TOOL, UTILITY};

/// What a jail has been given, by absolute path.
pub struct Mirror {
    pub known: BTreeMap<String, Known>,
    /// The bytes that were copied in, which do not count towards the test's limit.
    pub supplied: u64,
    /// The folders, and the links with their targets, that lookups have passed since the jail last
    /// removed or moved anything.
    routes: FxHashMap<String, Option<String>>,
}

/// An entry on which the test's file system and the jail agreed when they were last compared.
#[derive(Clone)]
pub enum Known {
    Absent,
    /// A mount or a device, which is never copied in either direction.
    Fixture,
    /// Once it is listed, all its entries are known.
    Folder {
        is_listed: bool,
    },
    /// An empty file that shows a name in a listing. It is filled when it is looked up.
    Placeholder,
    Link(String),
    File(Box<KnownFile>),
}

#[derive(Clone)]
pub struct KnownFile {
    pub metadata: Metadata,
    pub content: Bytes,
    pub inode_in_jail: u64,
    /// `None` if the file was written so lately that another write might not change it.
    pub stamp: Option<Stamp>,
}

/// The size, the mode and the times of a file in the jail.
pub type Stamp = (i64, u32, [(i64, u64); 2]);

const MAX_LINKS_FOLLOWED: usize = 40;

pub fn stamp(file: &Stat) -> Stamp {
    let times = [
        (file.st_mtime, file.st_mtime_nsec),
        (file.st_ctime, file.st_ctime_nsec),
    ];
    (file.st_size, file.st_mode, times)
}

/// Whether a file is one of the sandbox's own programs, for which the jail gets a stand-in.
fn is_own_program(content: &[u8]) -> bool {
    [UTILITY, TOOL, ORACLE]
        .iter()
        .any(|mark| content.starts_with(mark.as_bytes()))
}

impl Mirror {
    pub fn new<'a>(fixtures: impl Iterator<Item = &'a str>) -> Self {
        let mut known = BTreeMap::new();
        for fixture in fixtures {
            for (end, _) in fixture.match_indices('/') {
                known.insert(
                    fixture[..end.max(1)].to_owned(),
                    Known::Folder { is_listed: false },
                );
            }
            known.insert(fixture.to_owned(), Known::Fixture);
        }
        Self {
            known,
            supplied: 0,
            routes: FxHashMap::default(),
        }
    }

    pub fn has_stand_in(&self, at: &str) -> bool {
        matches!(self.known.get(at), Some(Known::File(file)) if is_own_program(&file.content))
    }

    pub fn forget_routes(&mut self) {
        self.routes.clear();
    }

    /// Supplies all that Linux will pass on its way to the absolute path `named`, and returns where
    /// that leads if there is something. `folder` gives the caller's working directory.
    pub fn reach(
        &mut self,
        root: &Root,
        fs: &mut FileSystem,
        named: &str,
        follow: bool,
        folder: &dyn Fn() -> Option<String>,
    ) -> io::Result<Option<String>> {
        let follow = follow || named.ends_with('/') || named.ends_with("/.");
        let mut pending = Vec::from_iter(path::names(named).rev().map(String::from));
        let (mut at, mut links_followed) = (String::new(), 0);
        while let Some(name) = pending.pop() {
            if name == ".." {
                // The file system notes a path that leaves the source tree.
                if self.is_folder(&at) {
                    let rest = Vec::from_iter(pending.iter().rev().map(String::as_str));
                    let _ = fs.link_metadata(&format!("{at}/../{}", rest.join("/")));
                }
                at.truncate(at.rfind('/').unwrap_or(0));
                continue;
            }
            let parent_length = at.len();
            at.extend(["/", &name]);
            let target = match at.as_str() {
                "/proc" | "/proc/self" => None,
                "/proc/self/cwd" => folder(),
                _ if at.starts_with("/proc/") => return Ok(None),
                _ if let Some(route) = self.routes.get(&at) => route.clone(),
                _ => {
                    self.supply(root, fs, &at)?;
                    let route = match root
                        .describe(&at)
                        .map(|it| FileType::from_raw_mode(it.st_mode))
                    {
                        Ok(FileType::Directory) => None,
                        Ok(FileType::Symlink) if let Ok(target) = root.read_link(&at) => {
                            Some(target)
                        }
                        Ok(_) if pending.is_empty() => break,
                        _ => return Ok(None),
                    };
                    self.routes.insert(at.clone(), route.clone());
                    route
                }
            };
            if let Some(target) = target.filter(|_| follow || !pending.is_empty()) {
                links_followed += 1;
                if links_followed > MAX_LINKS_FOLLOWED {
                    return Ok(None);
                }
                pending.extend(path::names(&target).rev().map(String::from));
                at.truncate(if target.starts_with('/') {
                    0
                } else {
                    parent_length
                });
            }
        }
        Ok(Some(if at.is_empty() { "/".to_owned() } else { at }))
    }

    /// Gives the folder at `at` all its entries.
    pub fn list(&mut self, root: &Root, fs: &mut FileSystem, at: &str) -> io::Result<()> {
        let Some(Known::Folder {
            is_listed: is_listed @ false,
        }) = self.known.get_mut(at)
        else {
            return Ok(());
        };
        *is_listed = true;
        for (name, _, kind) in fs.list(at).unwrap_or_default() {
            let entry = path::join(at, &name);
            if kind != FileKind::File {
                self.supply(root, fs, &entry)?;
            } else if !self.known.contains_key(&entry) {
                let made = root.file(&entry, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL);
                self.record(&entry, made.map(|_| Known::Placeholder).map_err(Into::into))?;
            }
        }
        Ok(())
    }

    /// Supplies all that lies below `at`, which could not be found once it has moved.
    pub fn fill(&mut self, root: &Root, fs: &mut FileSystem, at: &str) -> io::Result<()> {
        let mut pending = vec![at.to_owned()];
        while let Some(at) = pending.pop() {
            self.supply(root, fs, &at)?;
            if let Some(Known::Folder { is_listed }) = self.known.get_mut(&at) {
                *is_listed = true;
                let entries = fs.list(&at).unwrap_or_default().into_iter();
                pending.extend(entries.map(|(name, ..)| path::join(&at, &name)));
            }
        }
        Ok(())
    }

    /// Takes out of the jail whatever is no longer so in the test's file system.
    pub fn refresh(&mut self, root: &Root, fs: &mut FileSystem) {
        self.forget_routes();
        let mut stale = BTreeMap::new();
        for (at, known) in &mut self.known {
            let found = match known {
                Known::Fixture => continue,
                Known::Absent | Known::Placeholder => None,
                _ if stale.contains_key(path::parent(at)) => None,
                _ => fs.link_metadata(at).ok(),
            };
            let holds = found.is_some_and(|found| match known {
                Known::Folder { is_listed } => {
                    *is_listed = false;
                    found.kind == FileKind::Folder && root.set_mode(at, found.mode).is_ok()
                }
                Known::Link(target) => fs.read_link(at).is_ok_and(|now| now == *target),
                Known::File(file) => {
                    let is_same =
                        |now: Bytes| std::ptr::eq(&*now, &*file.content) || now == file.content;
                    found == file.metadata && fs.content(found.inode).is_ok_and(is_same)
                }
                _ => false,
            });
            if !holds {
                stale.insert(at.clone(), matches!(known, Known::Absent));
            }
        }
        for (at, is_absent) in stale.into_iter().rev() {
            // A folder that holds a mount stays.
            if is_absent || root.remove(&at) != Err(Errno::NOTEMPTY) {
                self.known.remove(&at);
            }
        }
    }

    fn is_folder(&self, at: &str) -> bool {
        matches!(self.known.get(at), Some(Known::Folder { .. }))
    }

    /// Copies one entry in, unless the jail already has its own say about that name.
    fn supply(&mut self, root: &Root, fs: &mut FileSystem, at: &str) -> io::Result<()> {
        let flags = match self.known.get(at) {
            None if self.is_folder(path::parent(at)) => OFlags::CREATE | OFlags::EXCL,
            Some(Known::Placeholder) => OFlags::empty(),
            _ => return Ok(()),
        };
        let made = match fs.link_metadata(at) {
            Ok(found) if found.kind == FileKind::Folder => {
                let made = root.create_folder(at, found.mode);
                made.map(|()| Known::Folder { is_listed: false })
                    .map_err(Into::into)
            }
            Ok(_) if let Ok(target) = fs.read_link(at) => {
                let made = root.create_link(&target, at);
                made.map(|()| Known::Link(target)).map_err(Into::into)
            }
            Ok(found) if let Ok(content) = fs.content(found.inode) => {
                self.supply_file(root, at, flags, found, content)
            }
            _ => Ok(Known::Absent),
        };
        self.record(at, made)
    }

    fn supply_file(
        &mut self,
        root: &Root,
        at: &str,
        flags: OFlags,
        metadata: Metadata,
        content: Bytes,
    ) -> io::Result<Known> {
        if metadata.links > 1
            && let Some((twin, _)) = self.find_file(|file| file.metadata.inode == metadata.inode)
        {
            let _ = root.remove(at);
            root.create_hard_link(twin, at)?;
            return Ok(self.known[twin].clone());
        }
        let mut file = root.file(at, OFlags::WRONLY | flags)?;
        let bytes = if is_own_program(&content) {
            INIT
        } else {
            &content
        };
        self.supplied += (bytes.len() as u64).next_multiple_of(4096);
        file.write_all(bytes)?;
        if metadata.mode & 0o111 != 0 {
            file = finish_writing(file)?;
        }
        file.set_permissions(PermissionsExt::from_mode(metadata.mode))?;
        let time = UNIX_EPOCH + metadata.modified;
        file.set_times(
            std::fs::FileTimes::new()
                .set_modified(time)
                .set_accessed(time),
        )?;
        let made = rustix::fs::fstat(&file)?;
        let (inode_in_jail, stamp) = (made.st_ino, Some(stamp(&made)));
        Ok(Known::File(Box::new(KnownFile {
            metadata,
            content,
            inode_in_jail,
            stamp,
        })))
    }

    pub fn find_file(&self, is_wanted: impl Fn(&KnownFile) -> bool) -> Option<(&str, InodeId)> {
        self.known.iter().find_map(|(at, known)| match known {
            Known::File(file) if is_wanted(file) => Some((at.as_str(), file.metadata.inode)),
            _ => None,
        })
    }

    fn record(&mut self, at: &str, made: io::Result<Known>) -> io::Result<()> {
        let known = match made {
            Ok(known) => known,
            // A program has put something else in the way, and that stands.
            Err(error)
                if matches!(
                    Errno::from_io_error(&error),
                    Some(
                        Errno::EXIST
                            | Errno::NOENT
                            | Errno::NOTDIR
                            | Errno::LOOP
                            | Errno::NAMETOOLONG
                    )
                ) =>
            {
                Known::Absent
            }
            Err(error) => return Err(error),
        };
        self.known.insert(at.to_owned(), known);
        Ok(())
    }
}

/// The loader or the interpreter that Linux opens for a program, with no system call to show it.
pub fn interpreter_of(root: &Root, program: &str) -> Option<String> {
    const PT_INTERP: usize = 3;
    let mut start = [0; 4096];
    let length = root
        .file(program, OFlags::RDONLY)
        .ok()?
        .read_at(&mut start, 0)
        .ok()?;
    let start = &start[..length];
    let number = |at: usize, size: usize| {
        let bytes = start.get(at..)?.get(..size)?.iter().rev();
        Some(bytes.fold(0, |number, byte| number << 8 | usize::from(*byte)))
    };
    let text = match start.strip_prefix(b"#!") {
        Some(line) => line.trim_ascii_start(),
        None => {
            let headers = number(0x20, 8).filter(|at| *at < length)?;
            let mut headers = (0..number(0x38, 2)?).map(|index| headers + index * 56);
            let header = headers.find(|header| number(*header, 4) == Some(PT_INTERP))?;
            start.get(number(header + 8, 8)?..)?
        }
    };
    let name = text
        .split(|byte| *byte == 0 || byte.is_ascii_whitespace())
        .next()?;
    String::from_utf8(name.to_vec()).ok()
}
