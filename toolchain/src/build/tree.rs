//! The private copy of LLVM's source.
//!
//! A file is written only when its content differs, so ninja's time stamps follow content. A
//! restored backup, another commit or an edit during a build can then neither hide a change nor
//! cause needless work.

use std::collections::HashSet;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;
use walkdir::WalkDir;

use crate::error::IoContext;
use crate::{Result, files};

/// The folders of llvm-project that LLVM, clang and lld are built from.
pub const PARTS: [&str; 7] = [
    "clang",
    "cmake",
    "libc",
    "libunwind",
    "lld",
    "llvm",
    "third-party",
];
/// The folders of each part that no build reads.
pub const UNUSED: [&str; 2] = ["test", "unittests"];

pub struct Tree {
    folder: PathBuf,
    wanted: HashSet<PathBuf>,
}

impl Tree {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            wanted: HashSet::new(),
        }
    }

    pub fn take_folder(&mut self, checkout: &Path) -> Result<()> {
        let relative = |path: &Path| path.strip_prefix(checkout).unwrap_or(path).to_owned();
        let entries = WalkDir::new(checkout)
            .follow_links(true)
            .min_depth(1)
            .into_iter();
        let entries = entries.filter_entry(|entry| {
            let is_build_folder =
                entry.file_type().is_dir() && entry.path().join("CMakeCache.txt").exists();
            is_used(&relative(entry.path())) && !is_build_folder
        });
        for entry in entries {
            let entry = match entry {
                // Editors and clangd leave links that lead nowhere.
                Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
                entry => entry.doing("read", checkout)?,
            };
            if entry.file_type().is_file() {
                let content = fs::read(entry.path())?;
                let mode = fs::metadata(entry.path())?.permissions().mode();
                self.put(relative(entry.path()), &content, mode)?;
            }
        }
        Ok(())
    }

    /// Takes the files of a tar stream that has everything in one top folder.
    pub fn take_tar(&mut self, stream: impl Read, origin: &Path) -> Result<()> {
        let mut archive = tar::Archive::new(stream);
        let mut content = Vec::new();
        for entry in archive.entries().doing("read", origin)? {
            let mut entry = entry.doing("read", origin)?;
            let path = entry.path().doing("read", origin)?;
            let parts = path
                .components()
                .skip_while(|part| *part == Component::CurDir);
            let path: PathBuf = parts.skip(1).collect();
            if entry.header().entry_type().is_file() && is_used(&path) {
                content.clear();
                entry.read_to_end(&mut content).doing("read", origin)?;
                self.put(path, &content, entry.header().mode().unwrap_or(0))?;
            }
        }
        // A decompressor checks its sum at the very end.
        std::io::copy(&mut archive.into_inner(), &mut std::io::sink()).doing("read", origin)?;
        Ok(())
    }

    /// Removes every file that was not taken, and the folders that this leaves empty.
    pub fn finish(self) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        for entry in WalkDir::new(&self.folder).min_depth(1).contents_first(true) {
            let entry = entry.doing("read", &self.folder)?;
            if entry.file_type().is_dir() {
                // This fails, as it should, when the folder still has files.
                let _ = fs::remove_dir(entry.path());
            } else if !self.wanted.contains(entry.path()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Like [`Self::finish`], where nothing but these files can have changed.
    pub fn finish_only(self, changed: &[String]) -> Result<()> {
        let files = changed
            .iter()
            .filter(|file| is_used(Path::new(file)))
            .map(|file| self.folder.join(file));
        for file in files.filter(|file| !self.wanted.contains(file) && file.is_file()) {
            fs::remove_file(&file)?;
            // Each fails, as it should, when the folder still has files.
            let _ = file.ancestors().skip(1).try_for_each(fs::remove_dir);
        }
        Ok(())
    }

    fn put(&mut self, path: PathBuf, content: &[u8], mode: u32) -> Result<()> {
        let target = self.folder.join(path);
        if !fs::read(&target).is_ok_and(|old| old == content) {
            // Between commits a file can become a folder, and a folder a file.
            if target.is_dir() {
                files::remove_folder(&target)?;
            } else if let Some(file) = target.ancestors().skip(1).find(|path| path.is_file()) {
                fs::remove_file(file)?;
            }
            fs::create_dir_all(target.parent().unwrap_or(&self.folder))?;
            fs::write(&target, content)?;
            if mode & 0o100 != 0 {
                fs::set_permissions(&target, std::fs::Permissions::from_mode(0o755))?;
            }
        }
        self.wanted.insert(target);
        Ok(())
    }
}

fn is_used(path: &Path) -> bool {
    let is_among = |index, names: &[&str]| {
        path.iter()
            .nth(index)
            .is_some_and(|part| names.iter().any(|name| part == *name))
    };
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    is_among(0, &PARTS) && !is_among(1, &UNUSED) && path.components().all(is_plain)
}
