//! Runs one tool as if it were a program of this machine, on the files that its arguments name.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use repro_sandbox::fs::{Content, HostFolder, Node, Tree, path};
use repro_sandbox::shell::{self, Input};
use repro_sandbox::{Halt, Kind, Ran, Setup, Shell, Toolchain, parts_for};

use crate::headers::Mounted;
use crate::{RunError, RunOptions};

/// Options whose value may be joined to them and be a path.
const JOINED: [&str; 7] = ["@", "-I", "-L", "-o", "-MF", "-isystem", "-iquote"];

/// A tool's command line on this machine.
pub struct Exec<'a> {
    pub command: &'a [String],
    /// The working directory.
    pub folder: &'a str,
    pub input: Input,
}

/// What the arguments name, at the paths that it has on this machine.
#[derive(Default)]
struct Named {
    tree: Tree,
    /// The working directory, and the folders that are named or that named files are in.
    folders: BTreeSet<String>,
    has_files: bool,
}

impl Exec<'_> {
    /// The result's files are those that belong on this machine: what was written beside the named
    /// files, or in the working directory.
    pub fn run(&self, toolchain: &Arc<Toolchain>, options: &RunOptions) -> Result<Ran, RunError> {
        let mut named = Named::default();
        named.add_folder(self.folder);
        for word in &self.command[1..] {
            named.add(word, self.folder, true);
        }
        let line = Vec::from_iter(self.command.iter().map(|word| shell::quote(word))).join(" ");
        let (description, layout) = (
            toolchain.description(),
            options.rocm.clone().unwrap_or_default(),
        );
        // A jail takes in all of the input before it starts, so it gets none that it would not read.
        let asks_for_input = self
            .command
            .array_windows()
            .any(|[before, word]| word == "-" && before != "-o");
        let reads = description.kind == Kind::Pack
            || asks_for_input
            || !named.has_files
            || self.command[0] == "FileCheck";
        let mut headers = Mounted::default();
        loop {
            let mut tree = layout.tree_for(description.major());
            for part in [&headers.tree, &named.tree] {
                tree.insert("", Node::Folder(part.clone()));
            }
            let mut shell = Shell::new(Setup {
                toolchain: Some(toolchain.clone()),
                tree,
                parts: parts_for([line.as_str()])
                    .into_iter()
                    .filter(|_| description.kind == Kind::Native)
                    .collect(),
                limits: options.limits,
                ..Setup::default()
            });
            self.folder.clone_into(&mut shell.folder);
            shell.input = reads.then(|| self.input.clone());
            let on_compile = options.on_compile.as_deref().unwrap_or(&|_| {});
            let ran = shell.run_conclusively(options.limits.time, on_compile, |shell, time| {
                shell.run(&line, 0, time)
            });
            let mut ran = ran.map_err(|error| RunError::Sandbox(error.to_string()))?;
            if let Err(Halt::Unsupported(lack)) = &ran.exit
                && headers
                    .add(lack, &line, toolchain, &layout)
                    .map_err(RunError::Sandbox)?
            {
                continue;
            }
            ran.files
                .retain(|(file, _)| named.folders.contains(path::parent(file)));
            return Ok(ran);
        }
    }
}

impl Named {
    fn add_folder(&mut self, folder: &str) {
        if self.tree.get(folder).is_none() {
            self.tree.insert_folder(folder);
        }
        self.folders.insert(folder.to_owned());
    }

    /// `follows` is whether a response file's words count too.
    fn add(&mut self, word: &str, here: &str, follows: bool) {
        let joined = JOINED.iter().find_map(|option| word.strip_prefix(option));
        let value = word.split_once('=').map(|(_, value)| value);
        let plain = Some(word).filter(|word| !word.starts_with(['-', '@']));
        for name in [plain, value, joined]
            .into_iter()
            .flatten()
            .filter(|it| !it.is_empty())
        {
            let at = path::normalize(&path::join(here, name));
            // The sandbox has devices of its own.
            if path::strip_folder(&at, "/dev").is_some()
                && !at.starts_with("/dev/fd/")
                && !at.starts_with("/dev/shm/")
            {
                continue;
            }
            let host = Path::new(here).join(name);
            match host.metadata() {
                Ok(found) if found.is_dir() => {
                    self.tree.insert(&at, Node::Host(HostFolder::new(host)));
                    self.folders.insert(at);
                    continue;
                }
                Ok(found) if found.is_file() => {
                    let content = Content::Host {
                        path: host.as_path().into(),
                        size: found.len(),
                    };
                    if follows && word.starts_with('@') {
                        let words = String::from_utf8_lossy(&content.read().unwrap_or_default())
                            .into_owned();
                        for word in words.split_whitespace() {
                            self.add(word.trim_matches(['"', '\'']), here, false);
                        }
                    }
                    self.tree.insert(
                        &at,
                        Node::File {
                            content,
                            executable: false,
                        },
                    );
                    self.has_files = true;
                }
                // The shell's `<(command)`.
                Ok(_) if at.starts_with("/dev/fd/") => {
                    self.tree
                        .insert_file(&at, Bytes::from(std::fs::read(&host).unwrap_or_default()));
                }
                _ => {}
            }
            if host.parent().is_some_and(Path::is_dir) {
                self.add_folder(path::parent(&at));
            }
        }
    }
}
