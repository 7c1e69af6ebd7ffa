//! `lock.json`, which `scripts/lock-native` writes: every package, by its file in the channel.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use repro_sandbox::Part;
use serde::Deserialize;

use crate::download::Pinned;

pub static LOCK: LazyLock<Lock> =
    LazyLock::new(|| serde_json::from_str(include_str!("lock.json")).expect("a test parses it"));

pub type Packages = Vec<String>;

#[derive(Deserialize)]
pub struct Lock {
    pub shared: Shared,
    /// Oldest first.
    pub releases: Vec<Release>,
    /// Each package's SHA-256 and size, with a space between them.
    packages: BTreeMap<String, String>,
}

/// What does not depend on the release.
#[derive(Deserialize)]
pub struct Shared {
    /// The C library.
    pub system: Packages,
    pub headers: Packages,
    pub device_libraries: Packages,
    pub python: Packages,
    pub bubblewrap: Packages,
}

#[derive(Deserialize)]
pub struct Release {
    pub version: String,
    /// The tools of all its parts, with spaces between them.
    pub tools: String,
    pub targets: String,
    pub parts: Parts,
}

#[derive(Deserialize)]
pub struct Parts {
    pub llvm: Packages,
    #[serde(flatten)]
    pub optional: BTreeMap<Part, Packages>,
}

pub fn pinned(path: &str) -> Pinned<'_> {
    let (sha256, size) = LOCK.packages[path].split_once(' ').unwrap_or_default();
    let size = size.parse().expect("a test reads every package's size");
    Pinned { path, size, sha256 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_release_from_11_on_is_pinned_with_its_test_tools() {
        for (release, major) in LOCK.releases.iter().zip(11..) {
            assert!(release.version.starts_with(&format!("{major}.")));
            for tool in ["FileCheck", "not", "llc", "opt", "clang"] {
                assert!(
                    release.tools.split(' ').any(|it| it == tool),
                    "{major} {tool}"
                );
            }
            let Parts { llvm, optional } = &release.parts;
            for package in optional
                .values()
                .flatten()
                .chain(llvm)
                .map(|path| pinned(path))
            {
                assert!(package.size > 0 && crate::files::is_hex(package.sha256, 64));
            }
        }
        assert!(LOCK.releases.len() >= 12);
    }
}
