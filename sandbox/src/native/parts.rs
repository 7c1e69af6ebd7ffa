//! Works out from a test's commands what a native toolchain must supply.

use std::collections::BTreeSet;

use super::Part;
use crate::fs::path;
use crate::llvm;

/// With one of these, a compiler's driver does not link.
const STOPS_EARLY: [&str; 5] = ["-c", "-S", "-E", "-fsyntax-only", "--precompile"];
/// With one of these, it reads none of the system's headers and libraries.
const NEEDS_NO_SYSTEM: [&str; 3] = ["-###", "-cc1", "-fc1"];

/// The parts that `commands` may need. It depends on their text alone, so that a test sees the same
/// files whatever else is installed.
pub fn parts_for<'a>(commands: impl IntoIterator<Item = &'a str>) -> BTreeSet<Part> {
    let mut parts = BTreeSet::new();
    for command in commands
        .into_iter()
        .flat_map(|line| line.split(['|', '&', ';']))
    {
        let words = Vec::from_iter(command.split([' ', '\t', '=', '"', '\'']));
        let has = |options: &[&str]| words.iter().any(|word| options.contains(word));
        let names =
            |is_wanted: fn(&str) -> bool| words.iter().any(|word| is_wanted(path::file_name(word)));
        if names(|name| name.starts_with("python") || name.ends_with(".py")) {
            parts.insert(Part::Python);
        }
        if names(|name| name == "wasm-ld" || name.split(['.', '-']).any(|piece| piece == "lld")) {
            parts.insert(Part::Lld);
        }
        let is_driver = |name: &str| {
            let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '-');
            matches!(
                name,
                "clang" | "clang++" | "clang-cl" | "clang-cpp" | "flang" | "flang-new"
            )
        };
        if names(is_driver) {
            parts.insert(Part::Clang);
        }
        if names(llvm::is_clang_tool) {
            parts.extend([Part::Clang, Part::ClangTools]);
        }
        // The driver for a GPU links even when it only compiles, and names the linker when it only prints.
        if names(is_driver)
            && !has(&NEEDS_NO_SYSTEM[1..])
            && ["hip", "amdgcn", "offload"]
                .iter()
                .any(|word| command.contains(word))
        {
            parts.insert(Part::Lld);
            parts.extend((!has(&NEEDS_NO_SYSTEM)).then_some(Part::ClangTools));
        }
        if names(is_driver) && !has(&NEEDS_NO_SYSTEM) {
            parts.insert(Part::Headers);
            parts.extend(command.contains("-fopenmp").then_some(Part::OpenMp));
            if !has(&STOPS_EARLY) {
                parts.extend([Part::Lld, Part::CompilerRt]);
            } else if command.contains("-fsanitize") {
                parts.insert(Part::CompilerRt);
            }
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::Part::*;
    use super::*;

    #[test]
    fn a_command_asks_only_for_what_it_may_use() {
        let check = |command, parts: &[Part]| {
            assert_eq!(Vec::from_iter(parts_for([command])), parts, "{command}");
        };
        check("llc < /src/clang.ll | FileCheck /src/clang.ll", &[]);
        check(
            "/llvm/bin/clang -cc1 -emit-llvm /src/clang/test/a.c",
            &[Clang],
        );
        check(
            "/llvm/bin/clang -### /src/a.c 2>&1 | FileCheck /src/a.c",
            &[Clang],
        );
        check("clang -### -fuse-ld=lld a.c", &[Clang, Lld]);
        check(
            "clang++ -S a.cc -o - | python3 check.py",
            &[Clang, Headers, Python],
        );
        check("clang a.c -o a && ./a", &[Clang, Lld, CompilerRt, Headers]);
        check("clang-format a.c", &[Clang, ClangTools]);
        check("llvm-mc a.s -o a.o; ld.lld a.o", &[Lld]);
    }
}
