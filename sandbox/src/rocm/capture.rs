//! Records the shape of a real install.

use std::fs;
use std::path::Path;

use super::definition::MAX_ENTRIES;
use super::{Definition, DeviceLibraries, Layout, LayoutError};
use crate::fs::path;

/// Deeper than this, an install is mostly the kernels and headers of its math libraries.
const FULL_DEPTH: usize = 3;
const SEARCH_DEPTH: usize = 10;
const MAX_VERSION_FILE_BYTES: u64 = 4096;
const USUAL_ROOT: &str = "/opt/rocm";

impl Layout {
    /// Records the names and links in `folder`, and the text of its version files. No other file
    /// is opened, and no link in it is followed.
    pub fn capture(folder: &Path, name: &str) -> Result<Self, LayoutError> {
        let root = folder.canonicalize().map_err(LayoutError::io(folder))?;
        let root_text = root.to_string_lossy().into_owned();
        let mut capture = Capture {
            root: &root,
            is_shared: ["/", "/usr", "/usr/local"].contains(&root_text.as_str()),
            count: 0,
            definition: Definition {
                format: Definition::FORMAT,
                name: name.to_owned(),
                description: format!("Captured from {root_text}"),
                root: root_text.clone(),
                ..Definition::default()
            },
        };
        capture.visit("")?;
        let Capture {
            is_shared,
            mut definition,
            ..
        } = capture;
        if definition.version_files.is_empty() && definition.device_libraries.is_empty() {
            return Err(LayoutError::NotRocm(folder.to_owned()));
        }
        if !is_shared {
            let given = std::path::absolute(folder).map_err(LayoutError::io(folder))?;
            for alias in [&path::normalize(&given.to_string_lossy()), USUAL_ROOT] {
                let overlaps = path::strip_folder(&root_text, alias).is_some()
                    || path::strip_folder(alias, &root_text).is_some();
                if !overlaps {
                    definition.links.insert(alias.to_owned(), root_text.clone());
                }
            }
        }
        Self::new(definition)
    }
}

struct Capture<'a> {
    root: &'a Path,
    /// The folder holds other software too, whose names are left out.
    is_shared: bool,
    count: usize,
    definition: Definition,
}

impl Capture<'_> {
    fn visit(&mut self, folder: &str) -> Result<(), LayoutError> {
        let location = self.root.join(folder);
        let entries = match location.read_dir() {
            Ok(entries) => entries,
            // A folder that the user cannot list is as closed to their clang.
            Err(_) if !folder.is_empty() => return Ok(()),
            Err(cause) => return Err(LayoutError::io(&location)(cause)),
        };
        let mut entries: Vec<_> = entries.flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name();
            let Some(name) = name
                .to_str()
                .filter(|name| !name.contains(char::is_control))
            else {
                continue;
            };
            let at = path::join(folder, name);
            if self.is_wanted(&at) {
                self.record(&at, &entry)
                    .map_err(LayoutError::io(&entry.path()))?;
                self.count += 1;
            }
            if self.count > MAX_ENTRIES {
                return Err(LayoutError::Invalid(format!(
                    "it has more than {MAX_ENTRIES} entries"
                )));
            }
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && path::names(&at).count() < SEARCH_DEPTH {
                self.visit(&at)?;
            }
        }
        Ok(())
    }

    fn is_wanted(&self, at: &str) -> bool {
        let is_probed = |name: &str| {
            matches!(name, "amdgcn" | "hip" | ".hipVersion") || name.starts_with("libamdhip64")
        };
        path::names(at).any(is_probed) || (!self.is_shared && path::names(at).count() <= FULL_DEPTH)
    }

    fn record(&mut self, at: &str, entry: &fs::DirEntry) -> std::io::Result<()> {
        let definition = &mut self.definition;
        let metadata = entry.metadata()?;
        let (folder, name) = (path::parent(at), path::file_name(at));
        let is_version_file = name == ".hipVersion"
            || (matches!(path::file_name(folder), "hip" | ".info") && name.starts_with("version"));
        if metadata.is_dir() {
            definition.folders.push(at.to_owned());
        } else if metadata.is_symlink() {
            let target = entry.path().read_link()?.to_string_lossy().into_owned();
            definition.links.insert(at.to_owned(), target);
        } else if is_version_file && metadata.is_file() && metadata.len() <= MAX_VERSION_FILE_BYTES
        {
            let text = String::from_utf8_lossy(&fs::read(entry.path())?).into_owned();
            definition.version_files.insert(at.to_owned(), text);
        } else if let Some(library) = name.strip_suffix(".bc") {
            match definition
                .device_libraries
                .last_mut()
                .filter(|last| last.folder == folder)
            {
                Some(libraries) => libraries.names.push(library.to_owned()),
                None => definition.device_libraries.push(DeviceLibraries {
                    folder: folder.to_owned(),
                    suffix: DeviceLibraries::usual_suffix(),
                    names: vec![library.to_owned()],
                    isas: Vec::new(),
                }),
            }
        } else if path::names(folder).any(|name| name == "include") {
            definition.headers.push(at.to_owned());
        } else {
            definition.empty_files.push(at.to_owned());
        }
        Ok(())
    }
}
