//! Remembers outcomes.
//!
//! An entry is found by the test's text, the toolchain and the options. It also lists every other
//! path that the run looked at, and counts only while all of those are unchanged.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use repro_model::{Outcome, short_hash};
use repro_sandbox::Description;
use repro_sandbox::fs::{Access, Node, path};
use serde::{Deserialize, Serialize};

use super::RunOptions;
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
    /// Each path, whether it was listed, and its fingerprint.
    inputs: Vec<(String, bool, String)>,
    outcome: O,
}

/// How long the outcomes of another build of this program are kept.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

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
        let text = fingerprint(test, &test.path, false);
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
        let mut inputs = record.inputs.iter();
        let unchanged =
            inputs.all(|(file, listed, then)| fingerprint(self.test, file, *listed) == *then);
        unchanged.then_some(record.outcome)
    }

    /// A cache that cannot be written only costs time, so errors are dropped.
    pub fn store(&self, seen: BTreeMap<String, Access>, outcome: &Outcome) {
        let others = seen.into_iter().filter(|(file, _)| *file != self.test.path);
        let inputs = others.map(|(file, access)| {
            let listed = access == Access::Listed;
            let fingerprint = fingerprint(self.test, &file, listed);
            (file, listed, fingerprint)
        });
        let inputs = inputs.collect();
        let _ = self.write(&Record { inputs, outcome });
    }

    fn write(&self, record: &Record<&Outcome>) -> io::Result<()> {
        let folder = self.file.parent().ok_or(io::ErrorKind::NotFound)?;
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            remove_stale(folder.parent().unwrap_or(folder))?;
        }
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.persist(&self.file)?;
        Ok(())
    }
}

fn remove_stale(cache: &Path) -> io::Result<()> {
    for build in cache.read_dir()?.flatten() {
        if build
            .metadata()?
            .modified()?
            .elapsed()
            .is_ok_and(|age| age > KEPT_FOR)
        {
            let _ = fs::remove_dir_all(build.path());
        }
    }
    Ok(())
}

fn fingerprint(test: &Test, file: &str, listed: bool) -> String {
    if path::escapes(file) {
        return format!("outside {}", test.is_withheld(file));
    }
    match test.source.get(file) {
        None => "absent".to_owned(),
        Some(Node::Missing) => "missing".to_owned(),
        Some(Node::Link(target)) => format!("link {target}"),
        Some(Node::File {
            content,
            executable,
        }) => {
            format!(
                "file {executable} {:?}",
                content.read().ok().map(|bytes| short_hash(&bytes))
            )
        }
        Some(folder) if listed => {
            let children = folder.children().into_iter();
            let kinds = children
                .map(|(name, node)| (name, node.is_folder(), matches!(node, Node::Link(_))));
            short_hash(format!("{:?}", Vec::from_iter(kinds)).as_bytes())
        }
        Some(_) => "folder".to_owned(),
    }
}
