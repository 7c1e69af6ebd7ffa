//! What to build.

use std::path::PathBuf;

use repro_sandbox::manifest::Manifest;
use repro_sandbox::{Cancel, Host};

use super::Guidance;

#[derive(Clone, Debug)]
pub struct Request {
    pub origin: Origin,
    /// Empty for llc, opt and the test tools. [`Self::ALL`] also brings zlib, zstd and clang's analyzer.
    pub tools: Vec<String>,
    /// Empty for AMDGPU, SPIRV and X86.
    pub targets: Vec<String>,
    pub variant: Variant,
    /// Whether to optimize across files: faster tools, for a slower build and rebuild.
    pub lto: bool,
    pub guidance: Guidance,
    /// By default the name tells the version, the commit and the variant.
    pub name: Option<String>,
    /// By default one for each core.
    pub jobs: Option<usize>,
    /// Whether the source is a stranger's, so that its CMake and TableGen must run in a jail.
    pub jailed: bool,
    pub cancel: Cancel,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// A version such as `22` or `22.1.8`, from Debian's source archives.
    Release(String),
    /// A source tarball, or a folder as it is now.
    Path(PathBuf),
    /// One commit of a git repository, whose work tree is left alone.
    Commit {
        repository: PathBuf,
        revision: String,
    },
}

/// The settings in which bots differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    pub assertions: bool,
    pub expensive_checks: bool,
    pub reverse_iteration: bool,
    pub host: Host,
}

impl Request {
    /// Stands for every tool, or every target.
    pub const ALL: &str = "all";

    pub(super) fn is_complete(&self) -> bool {
        self.tools.iter().any(|tool| tool == Self::ALL)
    }

    /// Whether any build of its commit, variant, tools and targets is as good as another.
    pub(super) fn is_plain(&self) -> bool {
        self.name.is_none() && !self.lto && self.guidance == Guidance::None
    }

    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            tools: Vec::new(),
            targets: Vec::new(),
            variant: Variant::default(),
            lto: false,
            guidance: Guidance::None,
            name: None,
            jobs: None,
            jailed: false,
            cancel: Cancel::default(),
        }
    }
}

impl Default for Variant {
    fn default() -> Self {
        Self {
            assertions: true,
            expensive_checks: false,
            reverse_iteration: false,
            host: Host::Linux,
        }
    }
}

impl Variant {
    pub fn of(manifest: &Manifest) -> Self {
        Self {
            assertions: manifest.assertions,
            expensive_checks: manifest.expensive_checks,
            reverse_iteration: manifest.reverse_iteration,
            host: manifest.host,
        }
    }

    /// The end of a toolchain's name; empty for the standard variant.
    pub(super) fn suffix(self) -> String {
        let words = [
            (!self.assertions, "-noassert"),
            (self.expensive_checks, "-expensive"),
            (self.reverse_iteration, "-reverse"),
            (true, self.host.toolchain_suffix()),
        ];
        words
            .iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, word)| *word)
            .collect()
    }
}
