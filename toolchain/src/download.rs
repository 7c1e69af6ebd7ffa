//! Fetches a file whose size and hash are known. What has arrived is kept for the next attempt.

use std::fmt;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use repro_net::Client;

use crate::error::{Error, Result};
use crate::files;
use crate::home::Home;

/// The disk space for downloads that were never finished.
const BUDGET: u64 = 1 << 30;

/// A place that files come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    /// An address with no `/` at its end.
    Http(String),
}

/// A file at a location, and what it must be.
pub struct Pinned<'a> {
    pub path: &'a str,
    pub size: u64,
    pub sha256: &'a str,
}

impl Location {
    /// Reads an address or a folder, which is relative to `base`.
    pub fn parse(location: &str, base: &Path) -> Option<Self> {
        let location = location.trim();
        let scheme = location
            .split_once("://")
            .map(|(scheme, _)| scheme.to_lowercase());
        match scheme.as_deref() {
            _ if location.is_empty() => None,
            Some("http" | "https") => Some(Self::Http(location.trim_end_matches('/').to_owned())),
            _ => Some(Self::Folder(
                base.join(location.trim_start_matches("file://")),
            )),
        }
    }

    /// The content of a small file.
    pub fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.append(path, &mut content, 0, limit, &|_| {})?;
        Ok(content)
    }

    /// The whole file, checked, with no name on disk. `progress` is told how many bytes are here.
    pub fn fetch(&self, wanted: &Pinned, home: &Home, progress: &dyn Fn(u64)) -> Result<File> {
        fs::create_dir_all(home.downloads())?;
        let name = files::sha256_of_bytes(wanted.sha256) + ".part";
        let partial = home.downloads().join(name);
        let mut options = fs::OpenOptions::new();
        let mut file = options
            .read(true)
            .append(true)
            .create(true)
            .open(&partial)?;
        // Another process that wants the same file waits here, and then finds it whole.
        file.file().lock()?;
        trim(home, BUDGET);
        let mut start = file.metadata()?.len();
        loop {
            if start < wanted.size {
                self.append(wanted.path, &mut file, start, wanted.size, progress)?;
            }
            file.rewind()?;
            let found = files::sha256_of_reader(&file)?;
            let checked = files::check_hash(&self.address(wanted.path), wanted.sha256, found);
            if checked.is_ok() || start == 0 {
                files::remove_file(&partial)?;
                file.rewind()?;
                // The lock is only for the download, so others need not wait for the unpacking.
                file.file().unlock()?;
                return checked.map(|()| file);
            }
            // The fault may lie in what an earlier attempt left.
            file.set_len(0)?;
            start = 0;
        }
    }

    fn append(
        &self,
        path: &str,
        sink: &mut dyn io::Write,
        start: u64,
        limit: u64,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        match self {
            Self::Folder(folder) => std::fs::File::open(folder.join(path))
                .and_then(|mut file| {
                    file.seek(io::SeekFrom::Start(start))?;
                    io::copy(&mut file.take(limit - start), sink)
                })
                .map(|copied| progress(start + copied))
                .map_err(|error| self.failure(path, error)),
            Self::Http(address) => Client::default()
                .download(&format!("{address}/{path}"), sink, start, limit, progress)
                .map_err(|error| self.failure(path, error)),
        }
    }

    pub fn address(&self, path: &str) -> String {
        format!("{self}/{path}")
    }

    pub fn failure(&self, path: &str, reason: impl ToString) -> Error {
        Error::Fetch {
            address: self.address(path),
            reason: reason.to_string(),
        }
    }
}

/// Shows the location without any password in it.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(formatter),
            Self::Http(address) => {
                let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
                let authority = rest.split('/').next().unwrap_or(rest);
                let host = authority.rfind('@').map_or(0, |at| at + 1);
                write!(formatter, "{scheme}://{}", &rest[host..])
            }
        }
    }
}

/// Deletes the oldest unfinished downloads beyond `budget` bytes, apart from those under way.
pub fn trim(home: &Home, budget: u64) {
    let is_ours = |name: &str| {
        name.strip_suffix(".part")
            .is_some_and(|hash| files::is_hex(hash, 64))
    };
    for partial in files::beyond_budget(files::entries_named(&home.downloads(), is_ours), budget) {
        if std::fs::File::open(&partial).is_ok_and(|file| file.try_lock().is_ok()) {
            // This is a cache, so a failure costs only disk space.
            let _ = fs::remove_file(partial);
        }
    }
}
