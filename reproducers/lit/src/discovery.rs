//! Finds the tests in a folder, as lit does.

use repro_model::{Mounts, Suite};
use repro_sandbox::fs::{Node, path};

use crate::{Build, Config, local_configs};

/// The paths, in the source tree, of the tests that `start` names: itself if it is a file, and
/// otherwise those below it, sorted.
pub fn discover(source: &Node, suite: &Suite, start: &str, build: Build) -> Vec<String> {
    let Some(folder) = source.get(start).filter(Node::is_folder) else {
        return vec![start.to_owned()];
    };
    let mut config = Config::of_suite(suite, build, &Mounts::default());
    for file in local_configs(suite, start)
        .iter()
        .filter(|_| start != suite.folder)
    {
        apply(&mut config, source.get(file), file);
    }
    let mut tests = Vec::new();
    search(&folder, start, config, &mut tests);
    tests
}

fn search(folder: &Node, folder_path: &str, mut config: Config, tests: &mut Vec<String>) {
    let file = path::join(folder_path, crate::LOCAL_CONFIG);
    apply(&mut config, folder.child(crate::LOCAL_CONFIG), &file);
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
fn apply(config: &mut Config, file: Option<Node>, path: &str) {
    if let Some(Node::File { content, .. }) = file {
        let _ = config.apply_local(path, &content.read().unwrap_or_default());
    }
}
