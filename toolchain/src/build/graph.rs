//! What CMake decided: which objects make each tool, and how each is compiled.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::{Error, Result, files};

pub struct Graph {
    /// The inputs of each output in `build.ninja`.
    edges: HashMap<String, Edge>,
    commands: HashMap<String, Compilation>,
}

#[derive(Clone, Default)]
struct Edge {
    explicit: Vec<String>,
    /// Implicit and order-only inputs.
    others: Vec<String>,
}

#[derive(Clone)]
pub struct Compilation {
    /// The compiler and its flags, without the input and the output.
    pub words: Vec<String>,
    pub source: String,
}

/// What one executable is linked from.
pub struct Program {
    pub objects: Vec<String>,
    pub libraries: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Entry {
    command: String,
    file: String,
}

impl Graph {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("compile_commands.json");
        let entries: Vec<Entry> = serde_json::from_str(&files::read_text(&path)?)
            .map_err(|error| Error::invalid(path.display(), error))?;
        let commands = entries.into_iter().filter_map(|entry| {
            let mut words = shlex::split(&entry.command)?;
            let rest = words.split_off(words.iter().position(|word| word == "-o")?);
            let source = entry.file;
            Some((rest.get(1)?.clone(), Compilation { words, source }))
        });
        Ok(Self {
            edges: parse_edges(&files::read_text(&folder.join("build.ninja"))?),
            commands: commands.collect(),
        })
    }

    pub fn program(&self, tool: &str) -> Option<Program> {
        let mut edge = self.edges.get(&format!("bin/{tool}"))?;
        // `bin/clang` is a link to `bin/clang-22`.
        if let [target] = &edge.explicit[..]
            && target.starts_with("bin/")
        {
            edge = self.edges.get(target)?;
        }
        let libraries = edge
            .others
            .iter()
            .filter(|input| input.ends_with(".a") && self.edges.contains_key(*input));
        let program = Program {
            objects: self.objects(edge),
            libraries: libraries.cloned().collect(),
        };
        (!program.objects.is_empty()).then_some(program)
    }

    pub fn members(&self, library: &str) -> Vec<String> {
        self.edges
            .get(library)
            .map(|edge| self.objects(edge))
            .unwrap_or_default()
    }

    /// How to compile an object that `program` or `members` named.
    pub fn compilation(&self, object: &str) -> &Compilation {
        &self.commands[object]
    }

    /// The targets that generate the headers and sources that `objects` need.
    pub fn prerequisites<'a>(&self, objects: impl Iterator<Item = &'a String>) -> Vec<&str> {
        let inputs = objects
            .filter_map(|object| self.edges.get(object))
            .flat_map(|edge| &edge.others);
        Vec::from_iter(inputs.map(String::as_str).collect::<BTreeSet<_>>())
    }

    /// Everything that making `targets` involves.
    pub fn closure<'a>(&'a self, targets: &[&'a str]) -> HashSet<&'a str> {
        let mut seen = HashSet::new();
        let mut pending = targets.to_vec();
        while let Some(target) = pending.pop() {
            if let (true, Some(edge)) = (seen.insert(target), self.edges.get(target)) {
                pending.extend(edge.explicit.iter().chain(&edge.others).map(String::as_str));
            }
        }
        seen
    }

    fn objects(&self, edge: &Edge) -> Vec<String> {
        edge.explicit
            .iter()
            .filter(|input| self.commands.contains_key(*input))
            .cloned()
            .collect()
    }
}

fn parse_edges(text: &str) -> HashMap<String, Edge> {
    let mut edges = HashMap::new();
    for line in text.lines().filter_map(|line| line.strip_prefix("build ")) {
        // Escaped separators are parked on characters that no path holds.
        let line = line
            .replace("$$", "\x01")
            .replace("$ ", "\x02")
            .replace("$:", "\x03");
        let paths = |list: &str| -> Vec<String> {
            let words = list
                .split(' ')
                .filter(|word| !matches!(*word, "" | "|" | "||"));
            words
                .map(|word| {
                    word.replace('\x01', "$")
                        .replace('\x02', " ")
                        .replace('\x03', ":")
                })
                .collect()
        };
        let Some((outputs, rule_and_inputs)) = line.split_once(": ") else {
            continue;
        };
        let inputs = rule_and_inputs.trim_start_matches(|character| character != ' ');
        let (explicit, others) = inputs.split_at(inputs.find(" |").unwrap_or(inputs.len()));
        let edge = Edge {
            explicit: paths(explicit),
            others: paths(others),
        };
        edges.extend(
            paths(outputs)
                .into_iter()
                .map(|output| (output, edge.clone())),
        );
    }
    edges
}
