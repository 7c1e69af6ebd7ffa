//! Copies what a jail's programs changed back into the test's file system.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{FileType, OFlags, Stat};

use super::mirror::{Known, KnownFile, Mirror, stamp};
use super::root::Root;
use crate::fs::{FileSystem, FsError, path};
use crate::step::StepState;
use crate::{Halt, Limit, Unsupported};

/// The clock that stamps files may stand still for this long.
const CLOCK_TICK: Duration = Duration::from_millis(50);

pub fn collect(mirror: &mut Mirror, root: &Root, step: &StepState) -> Result<(), Halt> {
    let found = scan(mirror, root, step)?;
    let mut fs = step.fs();
    // The jail has checked permissions already, as they were at the time.
    for (at, _) in mirror
        .known
        .iter()
        .filter(|(_, known)| matches!(known, Known::Folder { .. }))
    {
        change_mode(&mut fs, at, |mode| mode | 0o700);
    }
    let is_gone = |(at, known): &(&String, &Known)| {
        let entry = found.get(*at);
        let kind = entry.map(|entry| FileType::from_raw_mode(entry.st_mode));
        match known {
            Known::Absent | Known::Fixture => false,
            Known::Folder { .. } => kind != Some(FileType::Directory),
            Known::Placeholder => kind != Some(FileType::RegularFile),
            Known::Link(target) => root.read_link(at).as_ref() != Ok(target),
            Known::File(file) => entry.is_none_or(|entry| entry.st_ino != file.inode_in_jail),
        }
    };
    let gone = Vec::from_iter(
        mirror
            .known
            .iter()
            .filter(is_gone)
            .map(|(at, _)| at.clone()),
    );
    for at in gone.iter().rev() {
        let _ = fs.remove_file(at).or_else(|_| fs.remove_folder(at));
        mirror.known.remove(at);
    }
    let mut result = Ok(());
    for (at, entry) in &found {
        if let Err(Skipped::TooLarge) = copy_back(mirror, root, &mut fs, at, entry, step) {
            let (limit, value) = (Limit::Files, step.limits.files);
            result = Err(Unsupported::Limit { limit, value }.into());
            break;
        }
    }
    for (at, entry) in found.iter().rev() {
        if FileType::from_raw_mode(entry.st_mode).is_dir() {
            change_mode(&mut fs, at, |_| entry.st_mode & 0o777);
        }
    }
    drop(fs);
    step.check().and(result)
}

/// Every entry of the jail's own file system.
fn scan(mirror: &Mirror, root: &Root, step: &StepState) -> Result<BTreeMap<String, Stat>, Halt> {
    let (mut found, mut pending) = (BTreeMap::new(), vec!["/".to_owned()]);
    let mut path_bytes = 0;
    while let Some(at) = pending.pop() {
        step.check()?;
        let entry = match root.describe(&at) {
            _ if matches!(mirror.known.get(&at), Some(Known::Fixture)) => continue,
            Ok(entry) if root.owns(&entry) => entry,
            Err(rustix::io::Errno::NAMETOOLONG) => {
                return Err(cannot_keep("a path this long").into());
            }
            _ => continue,
        };
        if FileType::from_raw_mode(entry.st_mode).is_dir() {
            let names = root
                .names(&at)
                .map_err(|error| Halt::Broken(format!("cannot list the jail's {at}: {error}")))?;
            for name in names {
                let Some(name) = name else {
                    step.raise_doubt(cannot_keep("a file name that is not UTF-8"));
                    continue;
                };
                // Many short names in a deep folder cost the host far more than the jail.
                path_bytes += (at.len() + name.len()) as u64;
                if path_bytes > step.limits.files + mirror.supplied {
                    let (limit, value) = (Limit::Files, step.limits.files);
                    return Err(Unsupported::Limit { limit, value }.into());
                }
                pending.push(path::join(&at, &name));
            }
        }
        found.insert(at, entry);
    }
    Ok(found)
}

/// Why an entry was not copied back.
enum Skipped {
    TooLarge,
    /// It changed meanwhile, or the file system refused it and has said why if that matters.
    Lost,
}

fn copy_back(
    mirror: &mut Mirror,
    root: &Root,
    fs: &mut FileSystem,
    at: &str,
    entry: &Stat,
    step: &StepState,
) -> Result<(), Skipped> {
    let known = mirror
        .known
        .get(at)
        .filter(|known| !matches!(known, Known::Absent));
    let copied = match (FileType::from_raw_mode(entry.st_mode), known) {
        (_, Some(Known::File(file))) if file.stamp == Some(stamp(entry)) => return Ok(()),
        (FileType::RegularFile, None | Some(Known::File(_))) => {
            // A file with holes takes no room in the jail.
            if entry.st_size as u64 > step.limits.files {
                return Err(Skipped::TooLarge);
            }
            Known::File(Box::new(copy_file(mirror, root, fs, at, entry)?))
        }
        (_, Some(_)) => return Ok(()),
        (FileType::Directory, None) => {
            fs.create_folder(at)?;
            Known::Folder { is_listed: true }
        }
        (FileType::Symlink, None) => {
            let target = root.read_link(at).map_err(|_| Skipped::Lost)?;
            fs.create_link(&target, at)?;
            Known::Link(target)
        }
        _ => {
            step.raise_doubt(cannot_keep("a named pipe or socket that outlives it"));
            return Ok(());
        }
    };
    mirror.known.insert(at.to_owned(), copied);
    Ok(())
}

fn copy_file(
    mirror: &Mirror,
    root: &Root,
    fs: &mut FileSystem,
    at: &str,
    entry: &Stat,
) -> Result<KnownFile, Skipped> {
    fs.check_deadline()?;
    let size = entry.st_size as u64;
    let mut content = Vec::with_capacity(size as usize);
    let file = root.file(at, OFlags::RDONLY).map_err(|_| Skipped::Lost)?;
    file.take(size)
        .read_to_end(&mut content)
        .map_err(|_| Skipped::Lost)?;
    if fs.link_metadata(at).is_err() {
        let twin = (entry.st_nlink > 1)
            .then(|| mirror.find_file(|file| file.inode_in_jail == entry.st_ino));
        match twin.flatten() {
            Some((twin, _)) => fs.create_hard_link(twin, at)?,
            None => fs.write(at, &[])?,
        }
    }
    let before = fs.link_metadata(at)?;
    let inode = before.inode;
    let is_rewritten = fs.content(inode)? != content && !mirror.has_stand_in(at);
    if is_rewritten {
        fs.resize(inode, 0)?;
        fs.write_at(inode, 0, &content)?;
    }
    let modified = Duration::new(
        entry.st_mtime.clamp(0, u32::MAX.into()) as u64,
        entry.st_mtime_nsec as u32,
    );
    if is_rewritten || (before.mode, before.modified) != (entry.st_mode & 0o777, modified) {
        fs.set_mode(inode, entry.st_mode & 0o777);
        fs.set_modified(inode, Some(modified));
    }
    let is_settled = UNIX_EPOCH + modified + CLOCK_TICK < SystemTime::now();
    Ok(KnownFile {
        metadata: fs.describe(inode),
        content: fs.content(inode)?,
        inode_in_jail: entry.st_ino,
        stamp: is_settled.then(|| stamp(entry)),
    })
}

fn change_mode(fs: &mut FileSystem, at: &str, change: impl Fn(u32) -> u32) {
    if let Ok(found) = fs.link_metadata(at)
        && change(found.mode) != found.mode
    {
        fs.set_mode(found.inode, change(found.mode));
    }
}

fn cannot_keep(what: &str) -> Unsupported {
    Unsupported::SystemCall { name: what.into() }
}

impl From<FsError> for Skipped {
    fn from(_: FsError) -> Self {
        Self::Lost
    }
}
