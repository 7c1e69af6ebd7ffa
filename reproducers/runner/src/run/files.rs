//! Lays out the files that a test starts with, apart from the toolchain's.

use repro_sandbox::Description;
use repro_sandbox::fs::{Node, Tree, path};
use repro_sandbox::rocm::Layout;

use super::RunOptions;
use crate::Test;

pub fn of(test: &Test, toolchain: &Description, options: &RunOptions) -> Tree {
    let mounts = &options.mounts;
    let in_source = |file: &str| path::normalize(&path::join(&mounts.source, file));
    let mut tree = options.layout_for(test).tree_for(toolchain.major());
    let prefix = mounts.tools.as_deref().unwrap_or(toolchain.prefix());
    if !tree.is_empty() && path::strip_folder(prefix, Layout::TOOLS).is_none() {
        tree.insert_link(Layout::TOOLS, prefix);
    }
    // The starter's prefix is also its sysroot, below which clang looks for ROCm.
    if toolchain.is_starter() && !tree.is_empty() {
        let sysroot = toolchain.prefix();
        for folder in ["/opt", "/usr"] {
            tree.insert_link(&format!("{sysroot}{folder}"), folder);
        }
    }
    for file in &test.missing {
        tree.insert(&in_source(file), Node::Missing);
    }
    // Inner aliases come first, so that the link for an enclosing folder replaces them.
    for (alias, file) in test.aliases.iter().rev() {
        tree.insert_link(alias, in_source(file));
    }
    tree.insert(&mounts.source, test.source.clone());
    tree.insert_folder(path::parent(&repro_lit::temporary(mounts, &test.path)));
    tree
}
