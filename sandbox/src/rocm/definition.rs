//! A layout as it is written down.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LayoutError, bitcode};
use crate::fs::{Node, Tree, path};

/// Paths are relative to `root` unless they start with `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub format: u32,
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The details that were not confirmed in a source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from_memory: Vec<String>,
    pub root: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub empty_files: Vec<String>,
    /// An empty header would make a compile fail for the wrong reason, so reading one of these
    /// makes the run UNSUPPORTED.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub version_files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub device_libraries: Vec<DeviceLibraries>,
}

/// A folder of bitcode files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceLibraries {
    pub folder: String,
    #[serde(default = "DeviceLibraries::usual_suffix")]
    pub suffix: String,
    pub names: Vec<String>,
    /// Each stands for a library `oclc_isa_version_ISA`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub isas: Vec<String>,
}

/// What stands at one path of a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    Folder,
    File(&'a str),
    Header,
    Link(&'a str),
    Bitcode,
}

pub(super) const MAX_ENTRIES: usize = 50_000;
const MAX_PATH_BYTES: usize = 1024;
const MAX_DEPTH: usize = 32;

impl Definition {
    /// The newest format that this release reads.
    pub const FORMAT: u32 = 1;

    /// Every entry by its absolute path.
    pub fn entries(&self) -> BTreeMap<String, Entry<'_>> {
        let entries = self.written_entries();
        entries
            .map(|(at, entry)| (path::normalize(&path::join(&self.root, &at)), entry))
            .collect()
    }

    fn written_entries(&self) -> impl Iterator<Item = (String, Entry<'_>)> {
        let plain = [
            (&self.folders, Entry::Folder),
            (&self.empty_files, Entry::File("")),
            (&self.headers, Entry::Header),
        ];
        let plain = plain
            .into_iter()
            .flat_map(|(all, entry)| all.iter().map(move |at| (at, entry)));
        let links = self
            .links
            .iter()
            .map(|(at, target)| (at, Entry::Link(target)));
        let files = self
            .version_files
            .iter()
            .map(|(at, text)| (at, Entry::File(text)));
        let named = plain
            .chain(links)
            .chain(files)
            .map(|(at, entry)| (at.clone(), entry));
        let libraries = self
            .device_libraries
            .iter()
            .flat_map(DeviceLibraries::paths);
        named.chain(libraries.map(|at| (at, Entry::Bitcode)))
    }

    pub(super) fn check(&self) -> Result<(), LayoutError> {
        let invalid = |cause: String| Err(LayoutError::Invalid(cause));
        let is_name_part = |part: char| part.is_ascii_alphanumeric() || "._+-".contains(part);
        if self.format > Self::FORMAT {
            return Err(LayoutError::NewerFormat(self.format));
        }
        if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_name_part) {
            return invalid("its name must be 1 to 64 letters, digits or `._+-`".to_owned());
        }
        if !self.root.starts_with('/') {
            return invalid("its root must be an absolute path".to_owned());
        }
        for (count, (at, _)) in self.written_entries().enumerate() {
            let at = path::join(&self.root, &at);
            if count == MAX_ENTRIES {
                return invalid(format!("it has more than {MAX_ENTRIES} entries"));
            }
            if at.len() > MAX_PATH_BYTES || path::names(&at).count() > MAX_DEPTH {
                return invalid(format!("the path {at:.80}... is too long"));
            }
            if at.contains(char::is_control) || path::names(&at).any(|name| name == "..") {
                return invalid(format!("the path {at:?} holds `..` or a control character"));
            }
        }
        Ok(())
    }
}

impl DeviceLibraries {
    pub(super) fn usual_suffix() -> String {
        ".bc".to_owned()
    }

    fn paths(&self) -> impl Iterator<Item = String> {
        let isas = self
            .isas
            .iter()
            .map(|isa| format!("oclc_isa_version_{isa}"));
        let names = self.names.iter().cloned().chain(isas);
        names.map(|name| path::join(&self.folder, &(name + &self.suffix)))
    }
}

impl<'a> Entry<'a> {
    /// The kind of entry, and a file's text or a link's target.
    pub fn describe(self) -> (&'static str, &'a str) {
        match self {
            Entry::Folder => ("folder", ""),
            Entry::File(text) => ("file", text),
            Entry::Header => ("header", ""),
            Entry::Link(target) => ("link", target),
            Entry::Bitcode => ("bitcode", ""),
        }
    }

    pub(super) fn node(self) -> Node {
        match self {
            Entry::Folder => Node::Folder(Tree::new()),
            Entry::File(text) => Node::file(text.to_owned()),
            Entry::Header => Node::Missing,
            Entry::Link(target) => Node::Link(target.to_owned()),
            Entry::Bitcode => Node::file(bitcode::empty_module()),
        }
    }
}
