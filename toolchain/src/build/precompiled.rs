//! Precompiled headers, chosen from what each group of sources includes most.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use fs_err as fs;
use regex::{Regex, RegexSet};

use super::flags::text;
use super::graph::Compilation;
use super::ninja::{Edge, NinjaFile, OUT, compile_line};
use super::workshop::Workshop;
use crate::{Result, files};

/// Each group's name and sources. The first match counts.
const GROUPS: [(&str, &str); 9] = [
    ("std", "^llvm/lib/(Support|Demangle)/"),
    ("clang-sema", "^clang/lib/Sema/"),
    ("clang-codegen", "^clang/lib/CodeGen/"),
    ("support", "^clang/lib/(Driver|Basic|Lex|Format)/"),
    ("clang-ast", "^clang/lib/"),
    (
        "support",
        "/(MCTargetDesc|AsmParser|Disassembler|TargetInfo)/",
    ),
    ("codegen", "^llvm/lib/(Target|CodeGen)/"),
    (
        "ir",
        "^llvm/lib/(IR|Analysis|Transforms|Passes|LTO|Linker|Bitcode|Frontend|SandboxIR)/",
    ),
    ("support", "^llvm/lib/|^lld/"),
];
/// A smaller group does not repay its header.
const MIN_MEMBERS: usize = 10;
/// A header is precompiled when one source in this many includes it.
const RARITY: usize = 25;

pub fn group_of(workshop: &Workshop, compilation: &Compilation) -> Option<&'static str> {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(GROUPS.map(|(_, pattern)| pattern)).expect("valid patterns")
    });
    let path = compilation
        .source
        .strip_prefix(&text(workshop.source()))?
        .trim_start_matches('/');
    let first = PATTERNS.matches(path).into_iter().next();
    first
        .filter(|_| path.ends_with(".cpp"))
        .map(|index| GROUPS[index].0)
}

/// Adds the step that precompiles a group's header, and returns its output.
pub fn add(
    workshop: &Workshop,
    ninja: &mut NinjaFile,
    group: &str,
    members: &[&Compilation],
) -> Result<Option<String>> {
    if members.len() < MIN_MEMBERS {
        return Ok(None);
    }
    let header = format!("{OUT}/precompiled/{group}.h");
    let output = format!("{header}.pch");
    // A new choice recompiles the whole group, so the old one stands until it fails to compile.
    let has_failed = fs::metadata(workshop.wasm().join(&output)).is_ok_and(|file| file.len() == 0);
    if has_failed || !workshop.wasm().join(&header).exists() {
        files::update(&workshop.wasm().join(&header), choose(group, members)?)?;
    }
    let mut words = members[0].words.clone();
    words.retain(|word| !word.ends_with("_EXPORTS"));
    words.extend(["-fpch-instantiate-templates", "-xc++-header"].map(String::from));
    ninja.add(Edge {
        output: &output,
        command: format!("{} || : >{output}", compile_line(&words, &header, &output)),
        inputs: &[header],
        lists_headers: true,
    });
    Ok(Some(output))
}

/// Tries `line` with the precompiled header. A few sources clash with it, and compile without.
pub fn with_fallback(line: &str, precompiled: &str) -> String {
    format!("{line} -include-pch {precompiled} 2>/dev/null || {line}")
}

fn choose(group: &str, members: &[&Compilation]) -> Result<String> {
    let projects = if group.starts_with("clang") {
        "llvm|clang"
    } else {
        "llvm"
    };
    let include = format!(r#"(?m)^#include ("({projects})/[\w/]+\.h"|<[a-z_]+>)"#);
    let include = Regex::new(&include).expect("a valid pattern");
    // These define macros or short names that sources which never asked for them trip over.
    let unfit = Regex::new(r"Config/config\.h|Intrinsics[A-Z]|PatternMatch|Windows")
        .expect("a valid pattern");
    let mut counts = BTreeMap::<String, usize>::new();
    for member in members {
        let source = files::read_text(member.source.as_ref())?;
        let lines: BTreeSet<_> = include
            .find_iter(&source)
            .map(|found| found.as_str())
            .collect();
        for line in lines {
            *counts.entry(format!("{line}\n")).or_default() += 1;
        }
    }
    counts.retain(|line, count| {
        *count > 1 && *count * RARITY >= members.len() && !unfit.is_match(line)
    });
    Ok(counts.into_keys().collect())
}
