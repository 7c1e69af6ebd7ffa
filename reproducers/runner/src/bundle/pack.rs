//! Finds a test's inputs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use repro_lit::{Directive, Script, named_paths};
use repro_model::Outcome;
use repro_sandbox::Toolchain;
use repro_sandbox::fs::{Access, FileKind, FileSystem, HostFolder, Node, Tree, path};

use super::{Bundle, BundleError, MAX_ENTRIES, MAX_SIZE, Manifest, io_error};
use crate::{RunOptions, Session, Test, TestError};

/// A new bundle, and the outcome of the run that found its inputs.
pub struct Packed {
    pub bundle: Bundle,
    pub outcome: Outcome,
}

impl Bundle {
    /// Packs what `test` reads when it runs, every path that its RUN lines name, and `includes`,
    /// which are the only way for a file outside its source tree to get in.
    pub fn pack(
        test: &Test,
        includes: &[PathBuf],
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
    ) -> Result<Packed, BundleError> {
        let (test, mut named) = with_includes(test, includes)?;
        let mut session = Session::new(&test, toolchain, options);
        session.parallel = false;
        let mut untouched = session.shell.fork();
        let outcome = session.run()?;

        for command in session
            .script
            .iter()
            .flat_map(|script| every_command(script, &test, options))
        {
            let paths = named_paths::in_source(&command, &options.mounts);
            // `-I %S` names the test's folder, not all that lies in it.
            let surrounds_test =
                |file: &String| path::strip_folder(&test.path, &path::normalize(file)).is_some();
            named.extend(paths.into_iter().filter(|file| !surrounds_test(file)));
        }
        untouched.folder.clone_from(&options.mounts.source);
        for pattern in &named {
            for file in untouched.expand_glob(pattern) {
                touch_all(&mut untouched.fs(), &options.mounts.source, &file);
            }
        }

        let mut manifest = Manifest::of(&test);
        manifest.rocm = options.rocm.clone().or(manifest.rocm);
        manifest.missing.extend(session.withheld());
        let seen = session.observations.seen();
        let mut nodes = Vec::new();
        for (file, access) in seen.iter().filter(|(file, _)| !path::escapes(file)) {
            let Some(node) = test.source.get(file) else {
                continue;
            };
            // A listing needs only names, so a file that was no more than listed stays behind.
            for (name, child) in if *access == Access::Listed {
                node.children()
            } else {
                Vec::new()
            } {
                let file = path::join(file, &name);
                if !seen.contains_key(&file) {
                    let is_file = matches!(child, Node::File { .. });
                    nodes.push((file, if is_file { Node::Missing } else { child }));
                }
            }
            nodes.push((file.clone(), node));
        }
        let files = copy(nodes, &mut manifest.missing)?;
        Ok(Packed {
            bundle: Self::new(manifest, files)?,
            outcome,
        })
    }
}

/// The script's commands, and the text of the `%if` branches that this toolchain did not take.
fn every_command(script: &Script, test: &Test, options: &RunOptions) -> Vec<String> {
    let source = path::join(&options.mounts.source, &test.path);
    let raw = script.directives.script.iter().map(|(_, directive)| {
        let (Directive::Run(text) | Directive::Define(text) | Directive::Redefine(text)) =
            directive;
        let with_folder = |text: String, name| text.replace(name, path::parent(&source));
        ["%S", "%p", "%/S", "%/p"]
            .into_iter()
            .fold(text.replace("%}", " ").replace("%{", " "), with_folder)
            .replace("%s", &source)
    });
    script
        .lines
        .iter()
        .map(|line| line.command.clone())
        .chain(raw)
        .collect()
}

/// Looks up `file` and all below it, through links too, so that they count as observed.
fn touch_all(fs: &mut FileSystem, source: &str, file: &str) {
    let mut pending = vec![path::join(source, file)];
    let mut visited = BTreeSet::new();
    while let Some(file) = pending.pop().filter(|_| visited.len() <= MAX_ENTRIES) {
        let is_link = fs
            .link_metadata(&file)
            .is_ok_and(|found| found.kind == FileKind::Link);
        let Ok(real) = fs.canonicalize(&file) else {
            continue;
        };
        // A link to one of its own ancestors must not pull in all that lies there.
        let is_ancestor = is_link && path::strip_folder(&file, &real).is_some();
        if !is_ancestor
            && path::strip_folder(&real, source).is_some()
            && visited.insert(real.clone())
        {
            let entries = fs.list(&real).into_iter().flatten();
            pending.extend(entries.map(|(name, ..)| path::join(&real, &name)));
        }
    }
}

fn copy(nodes: Vec<(String, Node)>, missing: &mut BTreeSet<String>) -> Result<Tree, BundleError> {
    let size = |(_, node): &(String, Node)| match node {
        Node::File { content, .. } => content.size(),
        _ => 0,
    };
    if nodes.iter().map(size).sum::<u64>() > MAX_SIZE {
        return Err(BundleError::TooLarge(MAX_SIZE));
    }
    let mut files = Tree::new();
    for (file, node) in nodes {
        match node {
            Node::Missing => drop(missing.insert(file)),
            Node::Link(_) => files.insert(&file, node),
            Node::File {
                content,
                executable,
            } => {
                let bytes = content.read().map_err(io_error(Path::new(&file)))?;
                files.insert(
                    &file,
                    if executable {
                        Node::executable(bytes)
                    } else {
                        Node::file(bytes)
                    },
                );
            }
            _ => files.insert_folder(&file),
        }
    }
    Ok(files)
}

/// The test in a source tree that also holds `includes`, and their paths in it. The tree's root
/// moves up as far as it must, so that relative paths from the test still lead to them.
fn with_includes(test: &Test, includes: &[PathBuf]) -> Result<(Test, Vec<String>), BundleError> {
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
