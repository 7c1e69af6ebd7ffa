//! Adds the files that the user names to a test's source tree.

use std::path::{Path, PathBuf};

use repro_sandbox::fs::{HostFolder, Node, Tree, path};

use super::{BundleError, io_error};
use crate::{Test, TestError};

/// The test in a source tree that also holds `includes`, and their paths in it. The tree's root
/// moves up as far as it must, so that relative paths from the test still lead to them.
pub fn with_includes(
    test: &Test,
    includes: &[PathBuf],
) -> Result<(Test, Vec<String>), BundleError> {
    let Some(old_root) = test.host_root.as_deref().filter(|_| !includes.is_empty()) else {
        return Ok((test.clone(), Vec::new()));
    };
    let mut places = Vec::new();
    for include in includes {
        let real = include.canonicalize().map_err(io_error(include))?;
        // A link keeps its own name, since that is what the test uses.
        let parent = std::path::absolute(include)
            .ok()
            .and_then(|file| file.parent()?.canonicalize().ok());
        let place = parent
            .zip(include.file_name())
            .map(|(folder, name)| folder.join(name));
        places.push((place.unwrap_or(real.clone()), real));
    }
    let holds_all = |root: &&Path| places.iter().all(|(place, _)| place.starts_with(root));
    let root = old_root.ancestors().find(holds_all).unwrap_or(old_root);
    let relative = |place: &Path| {
        let text = place.strip_prefix(root).ok().and_then(Path::to_str);
        text.map(String::from)
            .ok_or_else(|| TestError::NotUtf8(place.to_owned()))
    };

    let (shift, mut tree, mut test) = (relative(old_root)?, Tree::new(), test.clone());
    tree.insert(&shift, test.source.clone());
    let text = test.read(&test.path).unwrap_or_default();
    let mut named = Vec::new();
    for (place, real) in &places {
        let file = relative(place)?;
        let node = match real.is_dir() {
            true => Node::Host(HostFolder::new(real)),
            false => {
                let folder = Node::Host(HostFolder::new(real.parent().unwrap_or(real)));
                let node = real
                    .file_name()
                    .and_then(|name| folder.child(name.to_str()?));
                node.ok_or_else(|| io_error(real)(std::io::ErrorKind::InvalidInput.into()))?
            }
        };
        tree.insert(&file, node);
        let absolute = place.to_string_lossy();
        if memchr::memmem::find(&text, absolute.as_bytes()).is_some() {
            test.aliases.insert(absolute.into_owned(), file.clone());
        }
        named.push(file);
    }
    test.path = path::join(&shift, &test.path);
    test.suite.folder = path::normalize(&path::join(&shift, &test.suite.folder));
    test.source = Node::Folder(tree);
    test.host_root = Some(root.to_owned());
    Ok((test, named))
}
