//! Finds the tests in a folder, as lit does.

use repro_sandbox::fs::{Node, path};

use super::{Build, Config, Mounts};
use crate::Test;

/// The paths, in the source tree, of the tests that `start` names: itself if it is a file, and
/// otherwise those below it, sorted.
pub fn discover(start: &Test, build: Build) -> Vec<String> {
    let Some(folder) = start.source.get(&start.path).filter(Node::is_folder) else {
        return vec![start.path.clone()];
    };
    let mut config = Config::of_suite(&start.suite, build, &Mounts::default());
    for file in start
        .local_configs()
        .iter()
        .filter(|_| start.path != start.suite.folder)
    {
        apply(&mut config, start.source.get(file));
    }
    let mut tests = Vec::new();
    search(&folder, &start.path, config, &mut tests);
    tests
}

fn search(folder: &Node, folder_path: &str, mut config: Config, tests: &mut Vec<String>) {
    apply(&mut config, folder.child(Config::LOCAL_FILE));
    for (name, node) in folder.children() {
        if name.starts_with('.') || name == "Output" || config.excludes.contains(&name) {
            continue;
        }
        let child = path::join(folder_path, &name);
        if node.is_folder() {
            search(&node, &child, config.clone(), tests);
        } else if config.suffixes.iter().any(|suffix| name.ends_with(suffix)) {
            tests.push(child);
        }
    }
}

/// A file that cannot be interpreted is reported by each of its tests.
fn apply(config: &mut Config, file: Option<Node>) {
    if let Some(Node::File { content, .. }) = file {
        let _ = config.apply_local(&content.read().unwrap_or_default());
    }
}
