//! The folders and files that go with a test. Its path is relative to the source tree.

use repro_model::{Mounts, Suite};
use repro_sandbox::fs::path;

pub const LOCAL_CONFIG: &str = "lit.local.cfg";

/// lit's `%t`.
pub fn temporary(mounts: &Mounts, test_path: &str) -> String {
    let name = path::file_name(test_path);
    format!("{}/Output/{name}.tmp", working_folder(mounts, test_path))
}

pub fn working_folder(mounts: &Mounts, test_path: &str) -> String {
    let inside = path::strip_folder(test_path, &mounts.mirrored).unwrap_or(test_path);
    path::parent(&path::join(&mounts.build, inside)).to_owned()
}

/// Where each `lit.local.cfg` that governs the test would be, outermost first.
pub fn local_configs(suite: &Suite, test_path: &str) -> Vec<String> {
    let inside = path::strip_folder(test_path, &suite.folder).unwrap_or(test_path);
    let mut folders = vec![suite.folder.clone()];
    for name in path::names(path::parent(inside)) {
        folders.push(path::join(&folders[folders.len() - 1], name));
    }
    folders
        .iter()
        .map(|folder| path::join(folder, LOCAL_CONFIG))
        .collect()
}
