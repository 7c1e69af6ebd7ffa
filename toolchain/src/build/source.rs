//! Where the source comes from, and what a manifest says about it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flate2::read::MultiGzDecoder;
use fs_err::{self as fs, File};
use liblzma::read::XzDecoder;
use regex::Regex;
use repro_git::Repository;
use repro_sandbox::manifest;

use super::flags::text;
use super::tree::{PARTS, Tree, UNUSED};
use super::{Origin, debian};
use crate::error::IoContext;
use crate::{Error, Home, Report, Result, files, host};

/// An origin that was found and pinned down.
pub struct Sources {
    pub path: PathBuf,
    pub record: manifest::Provenance,
    kind: Kind,
}

enum Kind {
    Archive,
    Folder,
    Commit(String),
}

/// LLVM's version as its source states it.
pub struct Version {
    pub number: String,
    pub is_final: bool,
}

impl Sources {
    pub fn locate(origin: &Origin, home: &Home, report: Report) -> Result<Self> {
        let mut source = match origin {
            Origin::Release(release) => {
                return Self::archive(debian::fetch(home, release, report)?);
            }
            Origin::Path(path) if path.is_file() => Self::archive(fs::canonicalize(path)?)?,
            Origin::Path(path) => Self::folder(path)?,
            Origin::Commit {
                repository,
                revision,
            } => Self::commit(repository, revision)?,
        };
        source.record.path = Some(text(&source.path));
        Ok(source)
    }

    fn archive(path: PathBuf) -> Result<Self> {
        let record = manifest::Provenance {
            archive: path.file_name().map(text),
            sha256: Some(files::sha256(&path)?),
            ..Default::default()
        };
        let kind = Kind::Archive;
        Ok(Self { path, record, kind })
    }

    fn folder(given: &Path) -> Result<Self> {
        let path = fs::canonicalize(given)?;
        // People also name `llvm-project/llvm`, as they do to CMake.
        let root = path
            .ancestors()
            .take(2)
            .find(|root| root.join("llvm/CMakeLists.txt").is_file());
        let path = root.ok_or_else(|| not_llvm(given))?.to_owned();
        let mut record = manifest::Provenance::default();
        if path.join(".git").exists() {
            let repository = Repository::at(&path);
            record.commit = Some(repository.resolve("HEAD")?);
            let status = ["status", "--porcelain", "--untracked-files=normal", "--"];
            let status = status.into_iter().chain(PARTS).map(String::from);
            record.modified = !repository.output(status.chain(exclusions()))?.is_empty();
        }
        let kind = Kind::Folder;
        Ok(Self { path, record, kind })
    }

    fn commit(repository: &Path, revision: &str) -> Result<Self> {
        let path = fs::canonicalize(repository)?;
        let commit = Repository::at(&path).resolve(revision)?;
        let top = Repository::at(&path).output(["rev-parse", "--show-toplevel"]);
        let record = manifest::Provenance {
            commit: Some(commit.clone()),
            ..Default::default()
        };
        Ok(Self {
            path: top.map_or(path, PathBuf::from),
            record,
            kind: Kind::Commit(commit),
        })
    }

    /// Makes `folder` a copy of the source.
    pub fn copy_to(&mut self, folder: &Path) -> Result<()> {
        let stamp = folder.with_extension("sha256");
        let archive = self.record.sha256.clone();
        if archive.is_some() && fs::read_to_string(&stamp).ok() == archive {
            return Ok(());
        }
        let last = fs::read_to_string(&stamp).unwrap_or_default();
        files::update(&stamp, "")?;
        let mut tree = Tree::new(folder.to_owned());
        match &self.kind {
            Kind::Folder => {
                tree.take_folder(&self.path)?;
                // The checkout may have changed while this build waited for its turn.
                let now = Self::folder(&self.path)?.record;
                self.record.modified |= now.modified || now.commit != self.record.commit;
            }
            Kind::Archive => self.unpack(&mut tree)?,
            Kind::Commit(commit) if let Some(changed) = self.changed_between(&last, commit) => {
                let repository = Repository::at(&self.path);
                let listing = [
                    "--literal-pathspecs",
                    "ls-tree",
                    "-z",
                    "--name-only",
                    commit,
                    "--",
                ];
                let kept = repository.output(
                    listing
                        .into_iter()
                        .chain(changed.iter().map(String::as_str)),
                )?;
                if !changed.is_empty() && !kept.is_empty() {
                    let mut command = repository.command();
                    command.args([
                        "--literal-pathspecs",
                        "archive",
                        "--format=tar",
                        "--prefix=top/",
                        commit,
                        "--",
                    ]);
                    self.take_output(command.args(kept.split_terminator('\0')), &mut tree)?;
                }
                tree.finish_only(&changed)?;
                return files::update(&stamp, commit);
            }
            Kind::Commit(commit) => {
                let repository = Repository::at(&self.path);
                let listing = ["ls-tree", "--name-only", commit, "--"];
                let parts = repository.output(listing.into_iter().chain(PARTS))?;
                if parts.is_empty() {
                    return Err(not_llvm(&self.path));
                }
                let mut command = repository.command();
                command.args(["archive", "--format=tar", "--prefix=top/", commit, "--"]);
                self.take_output(command.args(parts.lines()).args(exclusions()), &mut tree)?;
            }
        }
        tree.finish()?;
        if !folder.join("llvm/CMakeLists.txt").is_file() {
            return Err(not_llvm(&self.path));
        }
        match &self.kind {
            Kind::Commit(commit) => files::update(&stamp, commit),
            _ => files::update(&stamp, archive.unwrap_or_default()),
        }
    }

    /// The files that differ, if `last` is a commit and they are few enough for a command line.
    fn changed_between(&self, last: &str, commit: &str) -> Option<Vec<String>> {
        let repository = Repository::at(&self.path);
        let last = repository.resolve(last).ok()?;
        let words = [
            "diff",
            "-z",
            "--name-only",
            "--no-renames",
            &last,
            commit,
            "--",
        ];
        let listing = repository
            .output(
                words
                    .into_iter()
                    .chain(PARTS)
                    .map(String::from)
                    .chain(exclusions()),
            )
            .ok()?;
        (listing.len() < 100_000)
            .then(|| listing.split_terminator('\0').map(String::from).collect())
    }

    fn unpack(&self, tree: &mut Tree) -> Result<()> {
        let file = File::open(&self.path)?;
        match self
            .path
            .extension()
            .and_then(|extension| extension.to_str())
        {
            Some("tar") => tree.take_tar(file, &self.path),
            Some("gz" | "tgz") => tree.take_tar(MultiGzDecoder::new(file), &self.path),
            Some("zst") => tree.take_tar(
                zstd::Decoder::new(file).doing("read", &self.path)?,
                &self.path,
            ),
            Some("xz" | "txz") => tree.take_tar(XzDecoder::new_multi_decoder(file), &self.path),
            _ => Err(Error::invalid(
                self.path.display(),
                "expected a folder, or a .tar, .tar.gz, .tar.xz or .tar.zst file",
            )),
        }
    }

    fn take_output(&self, command: &mut Command, tree: &mut Tree) -> Result<()> {
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = child.doing("run", command.get_program())?;
        let taken = tree.take_tar(child.stdout.take().expect("a pipe"), &self.path);
        let output = child
            .wait_with_output()
            .doing("run", command.get_program())?;
        // A program that we stopped reading from dies without a word, and the cause is then ours.
        if !output.status.success() && (taken.is_ok() || !output.stderr.is_empty()) {
            return Err(host::failure(command, &output.stderr));
        }
        taken
    }

    /// What sets this source apart from the release of its version, for a toolchain's name.
    pub fn suffix(&self, version: &Version) -> String {
        match (&self.record.commit, &self.record.sha256) {
            (Some(commit), _) if self.record.modified => format!("-g{}-dirty", &commit[..12]),
            (Some(commit), _) => format!("-g{}", &commit[..12]),
            (None, Some(_)) if version.is_final => String::new(),
            (None, Some(hash)) => format!("-snapshot-{}", &hash[..8]),
            (None, None) => "-local".to_owned(),
        }
    }
}

impl Version {
    pub fn read(tree: &Path) -> Result<Self> {
        let places = ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"];
        let text: String = places
            .iter()
            .filter_map(|place| files::read_text(&tree.join(place)).ok())
            .collect();
        let part = |name: &str| {
            let pattern =
                Regex::new(&format!(r#"set\(LLVM_VERSION_{name}\s*"?([\w-]*)"?\)"#)).ok()?;
            Some(pattern.captures(&text)?[1].to_owned())
        };
        let numbers: Option<Vec<_>> = ["MAJOR", "MINOR", "PATCH"].into_iter().map(part).collect();
        Ok(Self {
            number: numbers
                .ok_or_else(|| Error::invalid("the source", "it states no LLVM version"))?
                .join("."),
            is_final: part("SUFFIX").is_none_or(|suffix| suffix.is_empty()),
        })
    }
}

fn exclusions() -> impl Iterator<Item = String> {
    PARTS
        .iter()
        .flat_map(|part| UNUSED.map(|unused| format!(":(exclude){part}/{unused}")))
}

fn not_llvm(path: &Path) -> Error {
    let path = path.display();
    Error::Request(format!(
        "{path} has no llvm/CMakeLists.txt; give the top of llvm-project"
    ))
}
