//! One of conda-forge's builds of LLVM.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use repro_sandbox::{Description, Installation, NativeFiles, Part};

use super::fetcher::{Fetcher, Recipe};
use super::lock::{self, LOCK, Release};
use super::{IS_SUPPORTED, placement, shared};
use crate::{Home, Result, files};

pub const PREFIX: &str = "native-";

struct Installed(&'static Release, Fetcher);

/// Oldest first.
pub fn releases() -> &'static [Release] {
    if IS_SUPPORTED { &LOCK.releases } else { &[] }
}

/// The release that `native-17`, `17` or `17.0.6` means.
pub fn find(spec: &str) -> Option<&'static Release> {
    let number = spec.strip_prefix(PREFIX).unwrap_or(spec);
    let wanted = number
        .starts_with(|first: char| first.is_ascii_digit())
        .then(|| format!("{number}."))?;
    releases()
        .iter()
        .find(|it| format!("{}.", it.version).starts_with(&wanted))
}

impl Release {
    pub fn name(&self) -> String {
        format!("{PREFIX}{}", self.version)
    }

    pub fn description(&self) -> Description {
        let shared = [
            &LOCK.shared.system,
            &LOCK.shared.headers,
            &LOCK.shared.python,
        ];
        let packages = self
            .parts
            .optional
            .values()
            .chain([&self.parts.llvm])
            .chain(shared)
            .flatten();
        let id = files::sha256_of_bytes(String::from_iter(
            packages.map(|path| lock::pinned(path).sha256),
        ));
        let has = |package| {
            self.parts
                .llvm
                .iter()
                .any(|path| path.starts_with(&format!("linux-64/{package}-")))
        };
        let libraries = [
            ("libzlib", "zlib"),
            ("zstd", "zstd"),
            ("libxml2", "libxml2"),
        ];
        let features = libraries
            .into_iter()
            .filter(|(package, _)| has(*package))
            .map(|(_, feature)| feature);
        Description {
            release: true,
            tools: self.tools.split(' ').map(String::from).collect(),
            targets: self.targets.split(' ').map(String::from).collect(),
            default_triple: placement::TRIPLE.to_owned(),
            features: features.map(String::from).collect(),
            ..Description::native(self.name(), id, &self.version)
        }
    }

    pub fn download_size(&self) -> u64 {
        self.parts
            .llvm
            .iter()
            .map(|path| lock::pinned(path).size)
            .sum()
    }

    pub fn is_installed(&self, home: &Home) -> bool {
        home.native().join(self.name()).join("packages").exists()
    }

    /// What the releases share goes with the last of them.
    pub fn remove(&self, home: &Home) -> Result<()> {
        let remove = |owner: &str| {
            let (folder, bin) = (
                home.native().join(owner),
                home.native().join(format!(".{owner}")),
            );
            let _lock = files::lock(&folder)?;
            // No test must find a view that is half gone.
            files::remove_folder(&bin)?;
            fs_err::rename(&folder, &bin)?;
            files::remove_folder(&bin)
        };
        remove(&self.name())?;
        match releases().iter().any(|other| other.is_installed(home)) {
            true => Ok(()),
            false => shared::OWNERS.into_iter().try_for_each(remove),
        }
    }

    pub fn installation(&'static self, fetcher: Fetcher) -> impl Installation {
        Installed(self, fetcher)
    }
}

impl Installation for Installed {
    fn files(&self, parts: &BTreeSet<Part>) -> Result<NativeFiles, String> {
        let Self(release, fetcher) = self;
        let optional = parts
            .iter()
            .filter_map(|part| release.parts.optional.get(part));
        let recipe = Recipe {
            owner: &release.name(),
            packages: release
                .parts
                .llvm
                .iter()
                .chain(optional.flatten())
                .collect(),
            placement: placement::llvm,
        };
        let install = || -> Result<_> {
            let mut files = shared::files(fetcher, parts, false)?;
            let prefix = fetcher.view(&recipe, link_tools)?;
            if parts.contains(&Part::OpenMp) && prefix.join("include").exists() {
                files
                    .mounts
                    .push(shared::mount(prefix.join("include"), "/usr/local/include"));
            }
            files
                .mounts
                .push(shared::mount(prefix, Description::USUAL_PREFIX));
            // A copy of a tool, and a program that a test builds, find no library by themselves.
            let libraries = format!("{}/lib", Description::USUAL_PREFIX);
            files
                .environment
                .insert("LD_LIBRARY_PATH".to_owned(), libraries);
            Ok(files)
        };
        install().map_err(|error| error.to_string())
    }
}

/// Gives `bin/` the names that a build folder has there.
fn link_tools(prefix: &Path) -> io::Result<()> {
    let mut links = Vec::new();
    for entry in prefix.join("libexec/llvm").read_dir().into_iter().flatten() {
        let name = entry?.file_name();
        links.push((Path::new("../libexec/llvm").join(&name), name));
    }
    if prefix.join("bin/clang").exists() {
        links.push(("clang".into(), "clang++".into()));
    }
    let links = links
        .into_iter()
        .map(|(target, name)| (target, prefix.join("bin").join(name)));
    links
        .filter(|(_, link)| !link.exists())
        .try_for_each(|(target, link)| symlink(target, link))
}
