//! The two builds that make a profile-guided pack. Each keeps its objects apart from the plain ones.

use std::path::PathBuf;

use fs_err as fs;

use super::flags;
use super::ninja::{Edge, NinjaFile, OUT, shell_line};
use super::workshop::Workshop;
use crate::{Error, Profile, Result, files};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Guidance {
    #[default]
    None,
    /// The tools count what they do, for a [`Profile`].
    Instrumented,
    /// The compiler optimizes for the profile in this file.
    Profile(PathBuf),
}

/// The file of `guest/` that reports the counts.
pub const C_SOURCE: &str = "profile.c";

impl Guidance {
    /// Refuses a wrong file before anything is built.
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Profile(file) if !fs::read(file)?.starts_with(Profile::START.as_bytes()) => {
                Err(Error::invalid(
                    file.display(),
                    "`repro lit --write-profile` did not write it",
                ))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn folder(&self) -> String {
        match self {
            Self::None => OUT.to_owned(),
            Self::Instrumented => format!("{OUT}/instrumented"),
            Self::Profile(_) => format!("{OUT}/guided"),
        }
    }

    pub(super) fn flags(&self) -> Vec<String> {
        let own = match self {
            Self::None => return Vec::new(),
            Self::Instrumented => flags::INSTRUMENT.to_owned(),
            Self::Profile(_) => format!("-fprofile-use={}", self.indexed()),
        };
        flags::words(&own)
            .chain(flags::words(flags::PROFILE_NAMES))
            .collect()
    }

    /// What each compile reads besides its source.
    pub(super) fn input(&self) -> Option<String> {
        matches!(self, Self::Profile(_)).then(|| self.indexed())
    }

    /// Adds the step that makes [`Self::input`].
    pub(super) fn add(&self, workshop: &Workshop, ninja: &mut NinjaFile) -> Result<()> {
        if let Self::Profile(file) = self {
            let (copy, output) = (self.folder() + "/profile.txt", self.indexed());
            files::update(&workshop.wasm().join(&copy), fs::read(file)?)?;
            let program = workshop.compilers.path("llvm-profdata");
            ninja.add(Edge {
                output: &output,
                command: shell_line(&[&program, "merge", &copy, "-o", &output]),
                inputs: &[copy],
                ..Edge::default()
            });
        }
        Ok(())
    }

    fn indexed(&self) -> String {
        self.folder() + "/profile.profdata"
    }
}
