//! What a builder's name and paths give away about its host and its build.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Each field is a guess, and is absent when the log gives no sign.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Machine {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
    /// How its tools were built, such as `hwasan` or `expensive checks`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<String>,
    /// The ROCm release that it has installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rocm: Option<String>,
}

/// A name, the words that betray it, and the end of its usual triple.
const SYSTEMS: [(&str, &str, &str); 6] = [
    ("Windows", "windows win win64 msvc", "pc-windows-msvc"),
    ("macOS", "darwin macos mac apple", "apple-darwin"),
    ("AIX", "aix", "ibm-aix"),
    ("Solaris", "solaris solaris11", "pc-solaris2.11"),
    ("FreeBSD", "freebsd", "unknown-freebsd"),
    (
        "Linux",
        "linux ubuntu debian fedora rhel sles",
        "unknown-linux-gnu",
    ),
];

const ARCHITECTURES: [(&str, &str); 9] = [
    ("x86_64", "x64 amd64"),
    ("aarch64", "aarch64 arm64"),
    ("armv7", "arm armv7 armv8"),
    ("powerpc64le", "ppc64le powerpc64le"),
    ("powerpc64", "ppc64 ppc64be powerpc64"),
    ("s390x", "s390x systemz"),
    ("riscv64", "riscv riscv64"),
    ("sparcv9", "sparc sparcv9 sparc64"),
    ("i686", "i386 i686"),
];

const BUILDS: [(&str, &str); 10] = [
    ("hwasan", "hwasan"),
    ("asan", "asan"),
    ("msan", "msan"),
    ("tsan", "tsan"),
    ("ubsan", "ubsan"),
    (Machine::EXPENSIVE_CHECKS, "expensive"),
    (Machine::REVERSE_ITERATION, "reverse"),
    ("LTO", "lto thinlto"),
    (
        "a bootstrapped compiler",
        "bootstrap stage2 2stage multistage",
    ),
    (Machine::NO_ASSERTIONS, "noassert noasserts"),
];

impl Machine {
    pub const EXPENSIVE_CHECKS: &str = "expensive checks";
    pub const REVERSE_ITERATION: &str = "reverse iteration";
    pub const NO_ASSERTIONS: &str = "no assertions";

    /// `names` are the builder's name and its folders, the most trusted first.
    pub fn guess(names: &[&str], output: &str) -> Self {
        static ROCM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:/opt/rocm-|Found HIP installation: \S+ version )([0-9]+\.[0-9]+)")
                .unwrap()
        });
        let text = names
            .join(" ")
            .to_lowercase()
            .replace("x86_64", "x64")
            .replace("x86-64", "x64");
        let words: Vec<_> = text.split(|it: char| !it.is_ascii_alphanumeric()).collect();
        let first_sign = |signs: &str| {
            words
                .iter()
                .position(|word| signs.split(' ').any(|it| it == *word))
        };
        let earliest = |table: &mut dyn Iterator<Item = (&str, &str)>| {
            let seen = table.filter_map(|(name, signs)| Some((first_sign(signs)?, name)));
            seen.min().map(|(_, name)| name.to_owned())
        };
        let by_path = names.iter().find_map(|name| match name.as_bytes() {
            [_, b':', b'/' | b'\\', ..] => Some("Windows".to_owned()),
            _ => name.starts_with("/Users/").then(|| "macOS".to_owned()),
        });
        let builds = BUILDS
            .iter()
            .filter(|(_, signs)| first_sign(signs).is_some());
        Self {
            system: by_path.or_else(|| earliest(&mut SYSTEMS.iter().map(|it| (it.0, it.1)))),
            architecture: earliest(&mut ARCHITECTURES.iter().copied()),
            build: builds.map(|(name, _)| (*name).to_owned()).collect(),
            rocm: ROCM.captures(output).map(|found| found[1].to_owned()),
        }
    }

    /// The host in words, such as `aarch64 Linux`.
    pub fn host(&self) -> Option<String> {
        let parts = self.architecture.iter().chain(&self.system);
        Some(parts.cloned().collect::<Vec<_>>().join(" ")).filter(|host| !host.is_empty())
    }

    /// Of `layouts`, which come oldest first, the newest that is not newer than its ROCm release.
    pub fn layout<'a>(&self, layouts: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let numbers = |release: &str| {
            let (major, minor) = release.split_once('.')?;
            major.parse::<u32>().ok().zip(minor.parse::<u32>().ok())
        };
        let installed = numbers(self.rocm.as_ref()?)?;
        layouts
            .filter(|name| numbers(name).is_some_and(|release| release <= installed))
            .last()
    }

    /// The default triple that such a host usually has.
    pub fn triple(&self) -> Option<String> {
        self.host()?;
        let system = self.system.as_deref().unwrap_or("Linux");
        let (_, _, rest) = SYSTEMS.iter().find(|(name, _, _)| *name == system)?;
        Some(format!(
            "{}-{rest}",
            self.architecture.as_deref().unwrap_or("x86_64")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(names: &[&str], triple: Option<&str>, build: &[&str]) {
        let machine = Machine::guess(names, "");
        assert_eq!(machine.triple().as_deref(), triple);
        assert_eq!(machine.build, build);
    }

    #[test]
    fn names_and_paths_give_the_host_and_build() {
        let linux = Some("aarch64-unknown-linux-gnu");
        check(
            &["ibis-aarch64-linux-hwasan", "/b/x86_64/obj"],
            linux,
            &["hwasan"],
        );
        check(&["c:/ws/obj"], Some("x86_64-pc-windows-msvc"), &[]);
        check(
            &["premerge Linux x64"],
            Some("x86_64-unknown-linux-gnu"),
            &[],
        );
        check(
            &["/home/darwinian/warm/build-expensive"],
            None,
            &["expensive checks"],
        );
        assert_eq!(
            Machine::guess(&[], "-L/opt/rocm-6.2.4/lib").rocm.as_deref(),
            Some("6.2")
        );
        assert_eq!(
            Machine::guess(&[], "/opt/rocm-3.10.0")
                .layout(["3.5", "3.9", "4.5", "none"].into_iter()),
            Some("3.9")
        );
    }
}
