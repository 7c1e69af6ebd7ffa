//! The host's only way to a jail's files.
//!
//! A process of the jail can swap any entry for a link at any moment, and the host would follow that
//! link in its own file system. So Linux is told to follow none, and to stay below the jail's root.

use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

use crate::fs::path;

/// Paths are absolute in the jail, and hold no `.`, `..` or link.
pub struct Root {
    folder: OwnedFd,
    device: u64,
    /// The jail's `/proc`, opened before any program could move it.
    pub processes: OwnedFd,
}

/// Gives a file back for reading, once nobody has it open for writing: until then Linux refuses to
/// execute it. A child that another thread is starting has a copy of each descriptor for a moment,
/// and a lock lasts until the last copy is closed.
pub fn finish_writing(file: File) -> std::io::Result<File> {
    let reader = File::open(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let is_locked = file.try_lock().is_ok();
    drop(file);
    // A process of the jail could take the lock, so the wait has an end.
    let started = Instant::now();
    while is_locked
        && reader.try_lock_shared().is_err()
        && started.elapsed() < Duration::from_secs(1)
    {
        std::thread::sleep(Duration::from_micros(200));
    }
    reader.unlock()?;
    Ok(reader)
}

impl Root {
    pub fn new(folder: OwnedFd) -> Result<Self> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self {
            device: rustix::fs::fstat(&folder)?.st_dev,
            processes: rustix::fs::openat(&folder, "proc", flags, Mode::empty())?,
            folder,
        })
    }

    /// Whether an entry is in the jail's own file system, and not mounted from the host.
    pub fn owns(&self, entry: &Stat) -> bool {
        entry.st_dev == self.device
    }

    pub fn space(&self) -> Result<rustix::fs::StatFs> {
        rustix::fs::fstatfs(&self.folder)
    }

    pub fn describe(&self, at: &str) -> Result<Stat> {
        self.insist(at, || rustix::fs::fstat(self.open(at, OFlags::PATH)?))
    }

    pub fn read_link(&self, at: &str) -> Result<String> {
        let link = self.insist(at, || self.open(at, OFlags::PATH))?;
        let target = rustix::fs::readlinkat(link, "", Vec::new())?;
        target.into_string().map_err(|_| Errno::ILSEQ)
    }

    /// A folder's entries. A name that is not UTF-8 is `None`.
    pub fn names(&self, at: &str) -> Result<Vec<Option<String>>> {
        let mut names = Vec::new();
        for entry in Dir::new(self.insist(at, || self.open(at, OFlags::DIRECTORY))?)? {
            match entry?.file_name().to_str() {
                Ok("." | "..") => {}
                name => names.push(name.ok().map(String::from)),
            }
        }
        Ok(names)
    }

    /// Opens a plain file.
    pub fn file(&self, at: &str, flags: OFlags) -> Result<File> {
        let file = self.insist(at, || {
            self.open(at, flags | OFlags::NONBLOCK | OFlags::NOCTTY)
        })?;
        let is_plain = FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode).is_file();
        is_plain.then(|| file.into()).ok_or(Errno::INVAL)
    }

    pub fn create_folder(&self, at: &str, mode: u32) -> Result<()> {
        self.in_parent(at, |folder, name| {
            rustix::fs::mkdirat(folder, name, Mode::RWXU)
        })?;
        self.set_mode(at, mode)
    }

    pub fn create_link(&self, target: &str, at: &str) -> Result<()> {
        self.in_parent(at, |folder, name| {
            rustix::fs::symlinkat(target, folder, name)
        })
    }

    pub fn create_hard_link(&self, existing: &str, at: &str) -> Result<()> {
        self.in_parent(existing, |old_folder, old_name| {
            self.in_parent(at, |folder, name| {
                rustix::fs::linkat(old_folder, old_name, folder, name, AtFlags::empty())
            })
        })
    }

    pub fn remove(&self, at: &str) -> Result<()> {
        self.in_parent(at, |folder, name| {
            match rustix::fs::unlinkat(folder, name, AtFlags::empty()) {
                Err(Errno::ISDIR) => rustix::fs::unlinkat(folder, name, AtFlags::REMOVEDIR),
                other => other,
            }
        })
    }

    pub fn set_mode(&self, at: &str, mode: u32) -> Result<()> {
        self.insist(at, || self.change_mode(&self.open(at, OFlags::PATH)?, mode))
    }

    fn change_mode(&self, entry: &OwnedFd, mode: u32) -> Result<()> {
        let found = rustix::fs::fstat(entry)?;
        if !self.owns(&found) || FileType::from_raw_mode(found.st_mode).is_symlink() {
            return Err(Errno::INVAL);
        }
        // `fchmod` refuses a descriptor that only names a file.
        rustix::fs::chmod(
            format!("/proc/self/fd/{}", entry.as_raw_fd()),
            Mode::from_raw_mode(mode),
        )
    }

    fn open(&self, at: &str, flags: OFlags) -> Result<OwnedFd> {
        let mode = if flags.contains(OFlags::CREATE) {
            Mode::RWXU
        } else {
            Mode::empty()
        };
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::openat2(&self.folder, format!(".{at}"), flags, mode, resolve)
    }

    fn in_parent(&self, at: &str, operation: impl Fn(&OwnedFd, &str) -> Result<()>) -> Result<()> {
        let (folder, flags) = (path::parent(at), OFlags::PATH | OFlags::DIRECTORY);
        self.insist(folder, || {
            operation(&self.open(folder, flags)?, path::file_name(at))
        })
    }

    /// A test may take away its own permissions, and then they bind a host that is not root. This
    /// gives them back on the way to `at` for as long as `operation` needs them.
    fn insist<T>(&self, at: &str, operation: impl Fn() -> Result<T>) -> Result<T> {
        match operation() {
            Err(Errno::ACCESS) => {}
            result => return result,
        }
        let mut loosened = Vec::new();
        for end in at.match_indices('/').map(|(end, _)| end).chain([at.len()]) {
            let entry = match end {
                0 => rustix::io::fcntl_dupfd_cloexec(&self.folder, 0),
                _ => self.open(&at[..end], OFlags::PATH),
            };
            let Ok(entry) = entry else { break };
            let mode = rustix::fs::fstat(&entry)?.st_mode;
            if mode & 0o700 != 0o700 && self.change_mode(&entry, mode | 0o700).is_ok() {
                loosened.push((entry, mode));
            }
        }
        let result = operation();
        for (entry, mode) in loosened {
            self.change_mode(&entry, mode)?;
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_can_start_though_its_descriptor_was_copied() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("true");
        std::fs::copy("/bin/true", &program).unwrap();
        let file = File::options().write(true).open(&program).unwrap();
        let copy = file.try_clone().unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(50));
            drop(copy);
        });
        finish_writing(file).unwrap();
        assert!(
            std::process::Command::new(program)
                .status()
                .unwrap()
                .success()
        );
    }
}
