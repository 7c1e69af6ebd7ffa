//! Remembers outcomes.
//!
//! An entry is found by the test's text, the toolchain and the options. It also lists what the run
//! saw of the source tree at the moment that it looked, and counts only while all of that holds.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use repro_model::{Outcome, short_hash};
use repro_sandbox::Description;
use repro_sandbox::fs::Sighting;
use serde::{Deserialize, Serialize};

use super::{RunOptions, Session};
use crate::Test;

/// A folder of outcomes, which any number of processes may share.
#[derive(Clone, Debug)]
pub struct Cache {
    /// The part for this very program: another build of it could give other outcomes.
    folder: PathBuf,
}

pub struct Entry<'a> {
    file: PathBuf,
    test: &'a Test,
}

#[derive(Serialize, Deserialize)]
struct Record<O> {
    sightings: Vec<Sighting>,
    /// The paths outside the source tree that the test named, and whether this machine had each.
    outside: Vec<(String, bool)>,
    outcome: O,
}

/// The disk space for the outcomes of all builds of this program. The oldest go first.
const BUDGET: u64 = 1 << 30;
/// How much is written, on average, between two looks at the whole cache.
const SLACK: u64 = BUDGET / 16;
const BLOCK: u64 = 4096;

impl Cache {
    pub fn new(folder: &Path) -> Self {
        static BUILD: LazyLock<String> = LazyLock::new(|| {
            let program = std::env::current_exe().and_then(fs::metadata).ok();
            let identity = program.map(|file| (file.len(), file.modified().ok()));
            short_hash(format!("{} {identity:?}", env!("CARGO_PKG_VERSION")).as_bytes())
        });
        Self {
            folder: folder.join(&*BUILD),
        }
    }

    pub(super) fn entry<'a>(
        &self,
        test: &'a Test,
        toolchain: &Description,
        options: &RunOptions,
    ) -> Entry<'a> {
        let text = test.read(&test.path).map(|text| short_hash(&text));
        let Test {
            source: _,
            path,
            suite,
            missing,
            aliases,
            replaced_lines,
            rocm: _,
            bot: _,
            host_root,
        } = test;
        let layout = options.layout_for(test);
        let host_root = host_root.as_deref().map(Path::to_string_lossy);
        let key = (
            text,
            path,
            suite,
            missing,
            aliases,
            replaced_lines,
            host_root,
            toolchain,
            options,
            (layout.name(), layout.hash()),
        );
        let key = short_hash(&serde_json::to_vec(&key).expect("plain data"));
        Entry {
            file: self.folder.join(key),
            test,
        }
    }
}

impl Entry<'_> {
    pub fn load(&self) -> Option<Outcome> {
        let record: Record<Outcome> = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        let is_unchanged = record
            .sightings
            .iter()
            .all(|it| it.holds_in(&self.test.source))
            && (record.outside.iter()).all(|(file, then)| self.test.is_withheld(file) == *then);
        is_unchanged.then_some(record.outcome)
    }

    /// A cache that cannot be written only costs time, so errors are dropped.
    pub fn store(&self, session: &Session, outcome: &Outcome) {
        if let Some(sightings) = session.observations.sightings() {
            let withheld = |file: String| (file.clone(), self.test.is_withheld(&file));
            let outside = session.outside().into_iter().map(withheld).collect();
            let _ = self.write(&Record {
                sightings,
                outside,
                outcome,
            });
        }
    }

    fn write(&self, record: &Record<&Outcome>) -> io::Result<()> {
        let folder = self.file.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let (bytes, mut file) = (
            serde_json::to_vec(record)?,
            tempfile::NamedTempFile::new_in(folder)?,
        );
        file.write_all(&bytes)?;
        file.persist(&self.file)?;
        // Processes share no counter, so chance decides which of them pays for a look.
        if RandomState::new().hash_one(0) % SLACK < (bytes.len() as u64).next_multiple_of(BLOCK) {
            trim(folder.parent().unwrap_or(folder), BUDGET)?;
        }
        Ok(())
    }
}

/// Deletes the oldest entries beyond `budget` bytes, and nothing that is not named like an entry.
fn trim(cache: &Path, budget: u64) -> io::Result<()> {
    let is_ours = |entry: &fs::DirEntry| {
        hex::decode(entry.file_name().as_encoded_bytes()).is_ok_and(|hash| hash.len() == 16)
    };
    let mut entries = Vec::new();
    for build in cache.read_dir()?.flatten().filter(is_ours) {
        for entry in build
            .path()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_ours)
        {
            entries.extend(
                entry
                    .metadata()
                    .map(|file| (file.modified().ok(), file.len(), entry.path())),
            );
        }
    }
    entries.sort();
    let mut total = 0;
    for (_, size, file) in entries.into_iter().rev() {
        total += size.next_multiple_of(BLOCK);
        if total > budget {
            let _ = fs::remove_file(file);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_entries_of_any_build_go_first() {
        let cache = tempfile::tempdir().unwrap();
        let files = [("old", "a"), ("new", "b"), ("old", "c"), ("new", "d")];
        let files =
            files.map(|(build, key)| [build, key].map(|it| short_hash(it.as_bytes())).join("/"));
        for (age, name) in (0..).zip(["notes/a".to_owned()].iter().chain(&files)) {
            let file = cache.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, "x").unwrap();
            fs::File::open(file)
                .unwrap()
                .set_modified(UNIX_EPOCH + Duration::from_secs(age))
                .unwrap();
        }
        trim(cache.path(), 2 * BLOCK).unwrap();
        assert_eq!(
            files.map(|name| cache.path().join(name).exists()),
            [false, false, true, true]
        );
        assert!(cache.path().join("notes/a").exists());
    }
}
