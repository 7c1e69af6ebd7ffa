//! Makes unpatched LLVM behave as on Windows. `docs/windows.md` says how far.
//!
//! A few sources are compiled again, with `guest/windows` in front of LLVM's headers. All other
//! objects are those of the Linux pack.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::flags::text;
use super::graph::Compilation;
use super::ninja::OUT;
use super::workshop::Workshop;
use crate::{Result, files};

/// The files of `guest/` that only such a pack has.
pub const C_SOURCE: &str = "windows/files.c";
const CXX_SOURCE: &str = "windows/support.cpp";
const PROGRAM: &str = "/lib/Support/Program.cpp";

/// The sources whose `_WIN32` branches need nothing of Windows itself, and so are taken.
const OWN_BRANCHES: [&str; 14] = [
    "/Support/CommandLine.cpp",
    "/Lex/InitHeaderSearch.cpp",
    "/Lex/PPDirectives.cpp",
    "/ToolChains/CommonArgs.cpp",
    "/ToolChains/HIPAMD.cpp",
    "/ToolChains/HIPUtility.cpp",
    "/Frontend/DependencyFile.cpp",
    "/Frontend/SARIFDiagnostic.cpp",
    "/Frontend/TextDiagnostic.cpp",
    "/Tooling/JSONCompilationDatabase.cpp",
    "/lld/COFF/DebugTypes.cpp",
    "/lld/COFF/InputFiles.cpp",
    "/lld/ELF/Driver.cpp",
    "/lld/ELF/InputFiles.cpp",
];

/// Unix's versions of these step aside for those of `support.cpp`.
const REPLACED: [(&str, &str); 2] = [
    ("/lib/Support/Path.cpp", "can_execute openFile"),
    (
        PROGRAM,
        "findProgramByName ChangeStdoutMode ChangeStdoutToBinary commandLineFitsWithinSystemLimits",
    ),
];

/// The flags that go first for `source`, if it differs on Windows.
pub fn flags(workshop: &Workshop, source: &str) -> Result<Option<Vec<String>>> {
    static DIFFERS: LazyLock<Regex> = LazyLock::new(|| {
        let names = "is_style_(posix|windows)|EnvPathSeparator|FindInEnvPath|LLVM_HOST_TRIPLE";
        Regex::new(&format!(r"{names}|RedirectingFileSystem::|JsonSupport\.h"))
            .expect("a valid pattern")
    });
    let content = files::read_text(source.as_ref())?;
    let mut flags = vec![format!("-I{}", text(workshop.guest().join("windows")))];
    let replaced = REPLACED.iter().filter(|(end, _)| source.ends_with(end));
    let names = replaced.flat_map(|(_, names)| names.split(' '));
    flags.extend(names.map(|name| format!("-D{name}=unix_{name}")));
    if let Some(end) = OWN_BRANCHES.iter().find(|end| source.ends_with(*end)) {
        let file = format!("{OUT}/windows/{}.h", end.replace('/', "_"));
        files::update(&workshop.wasm().join(&file), prelude(&content))?;
        let folder = text(Path::new(source).with_file_name(""));
        flags.extend([format!("-iquote{folder}"), format!("-include{file}")]);
    }
    Ok((flags.len() > 1 || DIFFERS.is_match(&content)).then_some(flags))
}

/// How `support.cpp` is compiled: as one of the sources among `members` that it completes.
pub fn support<'a>(
    workshop: &Workshop,
    mut members: impl Iterator<Item = &'a Compilation>,
) -> Option<(Vec<String>, String)> {
    let mut words = members
        .find(|it| it.source.ends_with(PROGRAM))?
        .words
        .clone();
    words.insert(1, format!("-I{}", text(workshop.guest().join("windows"))));
    Some((words, text(workshop.guest().join(CXX_SOURCE))))
}

/// Reads a source's headers first, so that only its own text sees `_WIN32`.
fn prelude(source: &str) -> String {
    // These can be read only once, or only where they stand.
    let is_guarded = |line: &str| {
        !["Config/config.h", ".inc", ".def"]
            .iter()
            .any(|it| line.contains(it))
    };
    let (mut prelude, mut depth) = (String::new(), 0);
    for line in source.lines() {
        if line.starts_with("#if") {
            depth += 1;
        } else if line.starts_with("#endif") {
            depth -= 1;
        } else if depth == 0 && line.starts_with("#include") && is_guarded(line) {
            prelude.extend([line, "\n"]);
        }
    }
    prelude + "#define _WIN32 1\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_prelude_has_the_headers_that_are_always_read() {
        let source = "#include \"A.h\"\n#ifdef X\n#include <x.h>\n#endif\n#include \"B.def\"\n#include <map>\n";
        let wanted = "#include \"A.h\"\n#include <map>\n#define _WIN32 1\n";
        assert_eq!(super::prelude(source), wanted);
    }
}
