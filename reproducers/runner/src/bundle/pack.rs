//! Finds a test's inputs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use repro_lit::{Directive, Script, named_paths};
use repro_model::{Outcome, Status};
use repro_sandbox::Toolchain;
use repro_sandbox::fs::{Access, FileKind, FileSystem, Node, Tree, path};

use super::includes::with_includes;
use super::{Bundle, BundleError, MAX_ENTRIES, MAX_SIZE, Manifest, io_error};
use crate::{Reach, RunOptions, Session, Test};

/// A new bundle, and the outcome of the run that found its inputs.
pub struct Packed {
    pub bundle: Bundle,
    pub outcome: Outcome,
}

impl Bundle {
    /// Packs what `test` reads when it runs, every path that its RUN lines name, and `includes`,
    /// which are the only way for a file outside its source tree, or a hidden one outside a suite, to get in.
    pub fn pack(
        test: &Test,
        includes: &[PathBuf],
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
    ) -> Result<Packed, BundleError> {
        let test = Test {
            source: Reach::OwnTest(test.path.clone()).limit(&test.source),
            ..test.clone()
        };
        let (test, mut named) = with_includes(&test, includes)?;
        let mut session = Session::new(&test, toolchain, options);
        session.parallel = false;
        let mut untouched = session.shell.fork();
        let outcome = session.run()?;

        let mut searched = BTreeSet::new();
        for command in session
            .script
            .iter()
            .flat_map(|script| every_command(script, &test, options))
        {
            let paths = named_paths::in_source(&command, &options.mounts);
            // `-I %S` names the test's folder, not all that lies in it.
            let surrounds_test =
                |file: &String| path::strip_folder(&test.path, &path::normalize(file)).is_some();
            let (folders, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(surrounds_test);
            searched.extend(folders);
            named.extend(files);
        }
        untouched.folder.clone_from(&options.mounts.source);
        for pattern in &named {
            for file in untouched.expand_glob(pattern) {
                touch_all(&mut untouched.fs(), &options.mounts.source, &file);
            }
        }

        if outcome.status == Status::Unsupported {
            touch_headers(
                &mut untouched.fs(),
                &options.mounts.source,
                &test.path,
                &searched,
            );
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

/// Looks up what `test` includes from its own folder or from `folders`, and so on for each header.
/// This stands in for a run that another toolchain will be able to make.
fn touch_headers(fs: &mut FileSystem, source: &str, test: &str, folders: &BTreeSet<String>) {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m-u)^\s*#?\s*(?:include|import)\s*["<]([^">\n]+)[">]"#).unwrap()
    });
    let (mut pending, mut visited) = (vec![path::join(source, test)], BTreeSet::new());
    while let Some(file) = pending.pop() {
        let real = fs
            .canonicalize(&file)
            .ok()
            .filter(|real| path::strip_folder(real, source).is_some());
        let Some(real) = real.filter(|real| visited.insert(real.clone())) else {
            continue;
        };
        for found in INCLUDE.captures_iter(&fs.read(&real).unwrap_or_default()) {
            let name = String::from_utf8_lossy(&found[1]);
            pending.push(path::join(path::parent(&real), &name));
            pending.extend(
                folders
                    .iter()
                    .map(|folder| path::join(&path::join(source, folder), &name)),
            );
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
