//! The system that a toolchain's programs believe they run on.

use std::borrow::Cow;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::fs::path;

/// Windows is imitated. Its one drive, `C:`, is the sandbox's root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    #[default]
    Linux,
    Windows,
}

impl Host {
    fn pick(self, linux: &'static str, windows: &'static str) -> &'static str {
        match self {
            Self::Linux => linux,
            Self::Windows => windows,
        }
    }

    pub fn is_linux(&self) -> bool {
        *self == Self::Linux
    }

    pub fn name(self) -> &'static str {
        self.pick("Linux", "Windows")
    }

    /// How the names of its toolchains end.
    pub fn toolchain_suffix(self) -> &'static str {
        self.pick("", "-windows")
    }

    pub fn triple(self) -> &'static str {
        self.pick("x86_64-unknown-linux-gnu", "x86_64-pc-windows-msvc")
    }

    pub fn program_suffix(self) -> &'static str {
        self.pick("", ".exe")
    }

    pub fn separator(self) -> &'static str {
        self.pick("/", r"\")
    }

    /// What stands between the folders of `PATH`.
    pub fn list_separator(self) -> &'static str {
        self.pick(":", ";")
    }

    /// The value of `PATH` that has these folders.
    pub fn list<'a>(self, folders: impl IntoIterator<Item = &'a str>) -> String {
        Vec::from_iter(folders.into_iter().map(|it| self.spell(it))).join(self.list_separator())
    }

    /// An absolute path of the sandbox, as the host's programs write it.
    pub fn spell(self, file: &str) -> String {
        match self {
            Self::Linux => file.to_owned(),
            Self::Windows => format!("C:{}", file.replace('/', r"\")),
        }
    }

    /// The path of the sandbox that a program means. A drive starts it anew, so that joining a
    /// folder and an absolute path needs no care.
    pub fn read(self, file: &str) -> Cow<'_, str> {
        if self.is_linux() {
            return file.into();
        }
        let mut plain = String::new();
        for name in file.split_inclusive(['/', '\\']) {
            match name.trim_end_matches(['/', '\\']) {
                "C:" | "c:" => plain = "/".to_owned(),
                _ => plain += &name.replace('\\', "/"),
            }
        }
        if path::file_name(&plain).eq_ignore_ascii_case("nul") {
            return "/dev/null".into();
        }
        // Windows removes `..` before it looks at any folder.
        let end = if plain.ends_with('/') { "/." } else { "" };
        match path::normalize(&plain) {
            here if here.is_empty() && !plain.is_empty() => ".".into(),
            plain => (plain + end).into(),
        }
    }

    /// The name of the program at `file`, without what the host adds to it.
    pub fn program_name(self, file: &str) -> String {
        let file = self.read(file);
        let name = path::file_name(&file);
        name.strip_suffix(self.program_suffix())
            .unwrap_or(name)
            .to_owned()
    }

    pub(crate) fn allows_name(self, name: &str) -> bool {
        self.is_linux() || !name.contains(['<', '>', '"', '|', '?', '*'])
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut all = [Self::Linux, Self::Windows].into_iter();
        all.find(|host| host.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| format!("there is no host {name:?}; choose linux or windows"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_name_the_sandboxs_files() {
        for (file, meant) in [
            (r"C:\src/a.c", "/src/a.c"),
            (r"/build/c:\src\absent\..\a.c", "/src/a.c"),
            (r"sub\a.c", "sub/a.c"),
            ("C:", "//."),
            (r"/build/NUL", "/dev/null"),
            (r"/build/D:\a", "/build/D:/a"),
        ] {
            assert_eq!(Host::Windows.read(file), meant);
            assert_eq!(Host::Linux.read(file), file);
        }
        assert_eq!(Host::Windows.list(["/a/b", "/c"]), r"C:\a\b;C:\c");
        assert_eq!(Host::Windows.program_name(r"C:\bin\ld.lld.exe"), "ld.lld");
    }
}
