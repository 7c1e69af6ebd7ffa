//! Files and folders that must not outlive an error or an interruption.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A file or folder that this process has just made. It is deleted when the value is dropped, or by
/// [`remove_unfinished_and`], unless it has been kept.
#[derive(Debug)]
pub struct Unfinished(PathBuf);

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
const PREFIX: &str = ".repro-";

impl Unfinished {
    /// Creates a folder at `path`, which must be free.
    pub fn folder(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let mut all = unfinished();
        fs::create_dir(&path)?;
        all.push(path.clone());
        Ok(Self(path))
    }

    /// Creates a file at `path`, which must be free.
    pub fn file(path: &Path) -> io::Result<(Self, File)> {
        let path = std::path::absolute(path)?;
        let mut all = unfinished();
        let file = File::create_new(&path)?;
        all.push(path.clone());
        Ok((Self(path), file))
    }

    /// Creates a hidden folder in `parent`.
    pub fn folder_in(parent: &Path) -> io::Result<Self> {
        with_free_name(parent, Self::folder)
    }

    /// Creates a hidden file in `parent`.
    pub fn file_in(parent: &Path) -> io::Result<(Self, File)> {
        with_free_name(parent, Self::file)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn keep(self) {
        unfinished().retain(|path| *path != self.0);
    }

    /// Keeps it under its final name.
    pub fn rename(self, to: &Path) -> io::Result<()> {
        let mut all = unfinished();
        fs::rename(&self.0, to)?;
        all.retain(|path| *path != self.0);
        Ok(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let mut all = unfinished();
        if let Some(index) = all.iter().position(|path| *path == self.0) {
            remove(&all.swap_remove(index));
        }
    }
}

/// Deletes all that is unfinished, and calls `exit` before any other thread can make more.
pub fn remove_unfinished_and<T>(exit: impl FnOnce() -> T) -> T {
    let mut all = unfinished();
    all.drain(..).for_each(|path| remove(&path));
    exit()
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_free_name<T>(parent: &Path, make: fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let mut names = tempfile::Builder::new();
    let made = names.prefix(PREFIX).disable_cleanup(true);
    Ok(made.make_in(parent, make)?.into_parts().0)
}

fn remove(path: &Path) {
    if fs::remove_file(path).is_ok() {
        return;
    }
    // Another thread may still be filling the folder.
    let is_refilled = |error: io::Error| error.kind() == io::ErrorKind::DirectoryNotEmpty;
    while fs::remove_dir_all(path).is_err_and(is_refilled) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_made_and_not_kept_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        Unfinished::folder(&path("kept")).unwrap().keep();
        assert!(Unfinished::folder(&path("kept")).is_err());
        let dropped = Unfinished::folder_in(folder.path()).unwrap();
        fs::write(dropped.path().join("inside"), "").unwrap();
        drop(dropped);
        let left = folder.path().read_dir().unwrap();
        assert_eq!(
            Vec::from_iter(left.map(|it| it.unwrap().path())),
            [path("kept")]
        );
    }
}
