//! Makes a test of a file and a command, so that nobody has to write a RUN line.

use std::path::Path;

use repro_model::Suite;
use repro_sandbox::fs::{Node, Tree, path};
use repro_sandbox::shell;

use crate::draft::{self, Changes};
use crate::{BundleError, Test};

impl Test {
    /// A file that is only in memory. `command` decides its suffix.
    pub fn of_input(content: Vec<u8>, command: &[String]) -> Self {
        let name = match command.first().map(|tool| path::file_name(tool)) {
            Some("clang") => "input.c",
            Some("clang++") => "input.cpp",
            Some("llvm-mc") => "input.s",
            _ => "input.ll",
        };
        let mut tree = Tree::new();
        tree.insert_file(name, content);
        Self::new(Node::Folder(tree), name, Suite::standalone())
    }

    /// A test beside this file, which passes when `command` succeeds. The file is added to the
    /// command unless that names it, and text output is shown unless it says where that goes.
    pub fn with_command(&self, command: &[String]) -> Result<Self, BundleError> {
        let file = path::file_name(&self.path);
        let arguments = command
            .array_windows()
            .map(|[before, word]| match word.as_str() {
                "-" if before != "-o" => file.to_owned(),
                _ => self.as_seen_from_here(word),
            });
        let mut words = Vec::from_iter(command.first().cloned().into_iter().chain(arguments));
        let has = |flags: &[&str]| {
            command
                .iter()
                .any(|word| flags.contains(&word.split('=').next().unwrap_or_default()))
        };
        let for_text: &[&str] = match command.first().map_or("", String::as_str) {
            _ if has(&["-o", "-filetype", "--filetype", "-disable-output"]) => &[],
            "opt" if !has(&["-S"]) => &["-S"],
            "llc" => &["-o", "-"],
            "clang" | "clang++" if has(&["-S"]) => &["-o", "-"],
            _ => &[],
        };
        words.extend(for_text.iter().map(|word| word.to_string()));
        if !words.iter().any(|word| word == file) {
            words.push(file.to_owned());
        }
        let words = words
            .iter()
            .map(|word| shell::quote(&word.replace('%', "%%").replace('\n', " ")));
        let line = format!("# RUN: cd %S && {}\n", Vec::from_iter(words).join(" "));

        let (mut tree, test) = (Tree::new(), format!("{}.test", self.path));
        tree.insert("", self.source.clone());
        let tree = draft::apply(tree, &Changes::from([(test.clone(), Some(line.into()))]))?;
        Ok(Self {
            source: Node::Folder(tree),
            path: test,
            suite: Suite::standalone(),
            ..self.clone()
        })
    }

    /// A word of the user's, in which a path at or below the file's folder is relative to that.
    fn as_seen_from_here(&self, word: &str) -> String {
        let start = match word.starts_with('-') {
            true if word.starts_with("-I") => 2,
            true => word.find('=').map_or(word.len(), |at| at + 1),
            false => 0,
        };
        let (option, value) = word.split_at(start);
        let relative = || {
            let folder = self.host_root.as_ref()?.join(path::parent(&self.path));
            let named = Path::new(value).canonicalize().ok()?;
            let relative = named.strip_prefix(folder).ok()?.to_str()?;
            Some(format!(
                "{option}{}",
                if relative.is_empty() { "." } else { relative }
            ))
        };
        relative().unwrap_or_else(|| word.to_owned())
    }
}
