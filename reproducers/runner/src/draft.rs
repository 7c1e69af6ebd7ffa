//! Makes bundles from loose files: a new test, or an edited copy of a bundle.

use std::collections::BTreeMap;

use bytes::Bytes;
use repro_lit::{Directive, Directives};
use repro_sandbox::fs::{Node, Tree, path};
use repro_sandbox::shell;

use crate::bundle::MAX_ENTRIES;
use crate::{Bundle, BundleError};

/// New contents by path. `None` removes a file.
pub type Changes = BTreeMap<String, Option<Bytes>>;

const MAX_DEPTH: usize = 100;
/// Where an input is kept that RUN lines name by an absolute path.
const OUTSIDE: &str = "outside";

pub fn new(name: Option<String>, text: Bytes, mut files: Changes) -> Result<Bundle, BundleError> {
    let name = name.unwrap_or_else(|| names_for(&text).remove(0));
    if files.insert(name.clone(), Some(text)).is_some() {
        return Err(bad_path(
            &name,
            "is both the test's name and one of its files",
        ));
    }
    Bundle::standalone(&path::normalize(&name), apply(Tree::new(), &files)?)
}

/// A file with no RUN line, and a test that runs `command` on it.
pub fn of_command(name: String, text: Bytes, command: &str) -> Result<Bundle, BundleError> {
    let list = shell::parse(command).unwrap_or_default();
    let words = match &list.0[..] {
        [(_, pipeline)]
            if let [only] = &pipeline[..]
                && only.redirections.is_empty() =>
        {
            &only.words
        }
        _ => {
            return Err(bad_path(
                command,
                "is not one tool with its options, such as `llc -O2`",
            ));
        }
    };
    let words = Vec::from_iter(words.iter().map(|word| word.text.clone()));
    let test = new(Some(name), text, Changes::new())?
        .test()
        .with_command(&words)?;
    let mut files = Tree::new();
    files.insert("", test.source);
    Bundle::standalone(&test.path, files)
}

/// The names that a test could have had, the likeliest first. Only clang goes by the name.
pub fn names_for(text: &[u8]) -> Vec<String> {
    let likeliest = guess_suffix(&String::from_utf8_lossy(text));
    let of_clang = ["c", "cpp", "hip", "cu", "cl", "m"];
    let others = of_clang
        .into_iter()
        .filter(|it| *it != likeliest && of_clang.contains(&likeliest));
    [likeliest]
        .into_iter()
        .chain(others)
        .map(|suffix| format!("test.{suffix}"))
        .collect()
}

/// A name for code that has no RUN line.
pub fn name_for(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let starts_line = |words: &[&str]| {
        text.lines()
            .any(|line| words.iter().any(|it| line.starts_with(it)))
    };
    let comment = match () {
        () if starts_line(&["---"]) => "#",
        () if starts_line(&["define ", "declare ", "target ", "@"]) => ";",
        () => "//",
    };
    format!("input.{}", guess_suffix(&format!("{comment} RUN:\n{text}")))
}

pub fn edit(base: &Bundle, changes: Changes) -> Result<Bundle, BundleError> {
    let mut manifest = base.manifest.clone();
    let mut placed = Changes::new();
    for (mut file, content) in changes {
        if content.is_some() && manifest.missing.remove(&file) && file.starts_with('/') {
            let inside = format!("{OUTSIDE}{}", path::normalize(&file));
            manifest.aliases.insert(file, inside.clone());
            file = inside;
        }
        placed.insert(file, content);
    }
    let files = apply(base.files.clone(), &placed)?;
    let is_altered = |file: &String| {
        let old = base.files.get(file);
        old.is_some() && old != files.get(file)
    };
    // What a bot saw says nothing about other input.
    if placed.keys().any(is_altered) {
        manifest.bot = None;
    }
    let mut edited = Bundle::new(manifest, files)?;
    if !base.manifest.replaced_lines.is_empty() {
        edited.manifest.replaced_lines = follow_replacements(base, &edited);
    }
    Ok(edited)
}

/// `tree` with the changes. A file keeps its mode.
pub fn apply(mut tree: Tree, changes: &Changes) -> Result<Tree, BundleError> {
    let mut names = 0;
    for file in changes.keys() {
        let depth = path::names(file).count();
        names += depth;
        if file.starts_with('/') || path::names(file).any(|name| name == "..") {
            return Err(bad_path(file, "must be a relative path without '..'"));
        } else if !(1..=MAX_DEPTH).contains(&depth) {
            return Err(bad_path(file, "has an empty or too deep a path"));
        } else if names > MAX_ENTRIES {
            return Err(BundleError::TooMany);
        }
    }
    let is_removed = |file: &String| changes.get(file).is_some_and(Option::is_none);
    if changes.keys().any(is_removed) {
        for (file, node) in std::mem::take(&mut tree).walk() {
            match node {
                Node::Folder(_) => tree.insert_folder(&file),
                _ if is_removed(&file) => {}
                _ => tree.insert(&file, node),
            }
        }
    }
    for (file, content) in changes {
        let Some(content) = content.clone() else {
            continue;
        };
        let mut folder = path::parent(file);
        while !folder.is_empty() {
            if tree.get(folder).is_some_and(|node| !node.is_folder()) {
                return Err(bad_path(file, "lies below a file or a link"));
            }
            folder = path::parent(folder);
        }
        let node = match tree.get(file) {
            Some(Node::File {
                executable: true, ..
            }) => Node::executable(content),
            Some(node) if node.is_folder() => return Err(bad_path(file, "is a folder")),
            _ => Node::file(content),
        };
        tree.insert(file, node);
    }
    Ok(tree)
}

/// A log's RUN line stands in for the file's wherever that has moved, until the user changes it.
fn follow_replacements(base: &Bundle, edited: &Bundle) -> BTreeMap<u32, String> {
    let run_lines = |bundle: &Bundle| {
        let text = bundle
            .test()
            .read(&bundle.manifest.test)
            .unwrap_or_default();
        let script = Directives::parse(&text).map(|directives| directives.script);
        let script = script.into_iter().flatten();
        Vec::from_iter(script.filter_map(|(line, directive)| match directive {
            Directive::Run(command) => Some((line, command)),
            _ => None,
        }))
    };
    let mut unpaired = run_lines(edited);
    let moved = run_lines(base).into_iter().filter_map(|(old, command)| {
        let place = unpaired.iter().position(|(_, other)| *other == command)?;
        let (new, _) = unpaired.remove(place);
        Some((new, base.manifest.replaced_lines.get(&old)?.clone()))
    });
    moved.collect()
}

/// clang picks the language by a file's suffix, and llc tells MIR by it.
fn guess_suffix(text: &str) -> &'static str {
    let first = text.lines().find_map(|line| line.split_once("RUN:"));
    let comment = first.map_or("", |(comment, _)| comment);
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match comment
        .trim_start_matches(['\u{feff}', ' ', '\t'])
        .chars()
        .next()
    {
        Some('#') if has(&["\nname:", "-run-pass"]) => "mir",
        Some('#') => "s",
        Some('/') if has(&["llvm-mc"]) => "s",
        Some('/') if has(&["-cl-std", "__kernel "]) => "cl",
        Some('/') if has(&["--offload-arch=gfx", "--hip-", "--rocm-path", "<hip/"]) => "hip",
        Some('/')
            if has(&[
                "%clangxx",
                "=c++",
                "=gnu++",
                "template",
                "namespace ",
                "std::",
                "class ",
            ]) =>
        {
            "cpp"
        }
        Some('/') => "c",
        _ => "ll",
    }
}

fn bad_path(file: &str, problem: &'static str) -> BundleError {
    BundleError::Entry {
        path: file[..file.floor_char_boundary(200)].to_owned(),
        problem,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(file: &str, text: &'static str) -> Changes {
        Changes::from([(file.to_owned(), Some(text.into()))])
    }

    #[test]
    fn a_replaced_line_moves_with_its_text_until_that_is_edited() {
        let mut base = new(None, "; RUN: a\n; RUN: b\n".into(), Changes::new()).unwrap();
        base.manifest.replaced_lines = [(1, "A".into()), (2, "B".into())].into();
        let edited = edit(&base, change("test.ll", "\n\n; RUN: a\n; RUN: c\n")).unwrap();
        assert_eq!(edited.manifest.replaced_lines, [(3, "A".into())].into());
    }

    #[test]
    fn a_supplied_input_is_no_longer_missing() {
        let mut base = new(None, "; RUN: a\n".into(), Changes::new()).unwrap();
        base.manifest.missing = ["/bot/a.h".into(), "b.h".into()].into();
        let edited = edit(&base, change("/bot/a.h", "a")).unwrap();
        assert_eq!(edited.manifest.missing, ["b.h".into()].into());
        let inside = &edited.manifest.aliases["/bot/a.h"];
        assert_eq!(edited.test().read(inside).unwrap(), "a");
    }

    #[test]
    fn no_file_silently_replaces_another() {
        for file in ["test.ll", "test.ll/a", "", "../a", "/a"] {
            let bundle = new(None, "; RUN: a\n".into(), change(file, "x"));
            assert!(bundle.is_err(), "{file}");
        }
    }

    #[test]
    fn the_suffix_follows_the_text() {
        assert_eq!(guess_suffix("\u{feff}; RUN: llc %s"), "ll");
        assert_eq!(guess_suffix("\u{feff}// RUN: %clang %s"), "c");
        assert_eq!(guess_suffix("// RUN: %clang -std=c++20 %s"), "cpp");
        assert_eq!(guess_suffix("# RUN: llc %s\n---\nname: f"), "mir");
    }
}
