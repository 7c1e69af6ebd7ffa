//! Runs LLVM's own CMake: for the guest, and natively for TableGen.

use std::path::Path;
use std::process::Command;

use fs_err as fs;
use walkdir::WalkDir;

use super::Request;
use super::flags::{self, text};
use super::ninja::shell_line;
use super::workshop::Workshop;
use crate::error::IoContext;
use crate::{Result, files};

/// Each TableGen, and the CMake variable that names it.
pub const TABLEGENS: [(&str, &str); 2] = [
    ("llvm-tblgen", "LLVM_TABLEGEN"),
    ("clang-tblgen", "CLANG_TABLEGEN"),
];

pub fn configure_guest(
    workshop: &Workshop,
    projects: &[&str],
    targets: &[String],
    request: &Request,
) -> Result<()> {
    let mut options: Vec<_> = flags::guest_options(request).collect();
    // CMake's probes link programs, and must find what the POSIX layer adds.
    let layer = workshop.wasm().join("posix.o");
    fs::create_dir_all(workshop.wasm())?;
    let mut link: Vec<_> = flags::words("-nostdlib -Wl,--allow-multiple-definition").collect();
    link.extend(
        super::module::wraps(&["posix.c"])
            .iter()
            .map(|wrap| format!("-Wl,--wrap={wrap}")),
    );
    let system = workshop.sysroot.join("lib/wasm32-wasip1");
    link.extend([
        format!("-L{}", text(&system)),
        text(system.join("crt1-command.o")),
        text(&layer),
    ]);
    link.extend(flags::libraries(workshop).map(text));
    options.extend([
        format!("CMAKE_C_FLAGS={}", shell_line(&flags::c(workshop))),
        format!("CMAKE_CXX_FLAGS={}", shell_line(&flags::cxx(workshop))),
        format!("CMAKE_EXE_LINKER_FLAGS={}", shell_line(&link)),
        format!("LLVM_ENABLE_PROJECTS={}", projects.join(";")),
        // This list takes a back end whether or not it is experimental in this release.
        format!("LLVM_EXPERIMENTAL_TARGETS_TO_BUILD={}", targets.join(";")),
    ]);
    if projects.contains(&"clang") {
        let folder = text(workshop.guest().join("test-tools"));
        options.push("LLVM_EXTERNAL_PROJECTS=test-tools".to_owned());
        options.push(format!("LLVM_EXTERNAL_TEST_TOOLS_SOURCE_DIR={folder}"));
    }
    options.extend(
        TABLEGENS
            .map(|(program, variable)| format!("{variable}={}", tablegen_path(workshop, program))),
    );

    let mut compile = Command::new(workshop.compilers.path("clang"));
    compile
        .args(flags::c(workshop))
        .arg("-c")
        .arg(workshop.guest().join("posix.c"));
    compile.arg("-o").arg(&layer);
    workshop.run("Configuring", compile)?;
    configure(workshop, "Configuring", &workshop.wasm(), options)
}

pub fn tablegen_path(workshop: &Workshop, program: &str) -> String {
    text(workshop.native().join("bin").join(program))
}

/// Builds TableGen from the same source, since what it generates changes from commit to commit.
pub fn build_tablegens(workshop: &Workshop, programs: &[&str]) -> Result<()> {
    let projects = if programs.contains(&"clang-tblgen") {
        "clang"
    } else {
        ""
    };
    let options = vec![
        format!("LLVM_ENABLE_PROJECTS={projects}"),
        "CLANG_ENABLE_STATIC_ANALYZER=OFF".to_owned(),
        "CMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG -w".to_owned(),
    ];
    configure(
        workshop,
        "Configuring TableGen",
        &workshop.native(),
        options,
    )?;
    workshop.ninja("Building TableGen", &workshop.native(), programs)
}

fn configure(
    workshop: &Workshop,
    phase: &str,
    folder: &Path,
    mut options: Vec<String>,
) -> Result<()> {
    let programs = [
        ("C_COMPILER", "clang"),
        ("CXX_COMPILER", "clang++"),
        ("ASM_COMPILER", "clang"),
        ("AR", "llvm-ar"),
        ("RANLIB", "llvm-ranlib"),
    ];
    options.extend(
        programs
            .map(|(role, program)| format!("CMAKE_{role}={}", workshop.compilers.path(program))),
    );
    options.extend(flags::words(
        "CMAKE_BUILD_TYPE=Release LLVM_TARGETS_TO_BUILD=",
    ));
    options.extend(flags::words(flags::OFF).map(|name| name + "=OFF"));

    let stamp = folder.join("repro-configured");
    let wanted = format!(
        "{}\n{}",
        options.join("\n"),
        scripts_hash(&workshop.source())?
    );
    if fs::read_to_string(&stamp).is_ok_and(|old| old == wanted) {
        // This runs CMake again if one of its templates changed.
        return workshop.ninja(phase, folder, &["build.ninja"]);
    }
    // CMake's cache would keep an option's old default through the commit that changes it, and
    // the result of a probe that was interrupted.
    files::update(&stamp, "")?;
    files::remove_file(&folder.join("CMakeCache.txt"))?;
    let mut command = Command::new("cmake");
    command
        .args(["-G", "Ninja", "-Wno-dev", "--no-warn-unused-cli", "-S"])
        .arg(workshop.source().join("llvm"));
    command
        .arg("-B")
        .arg(folder)
        .args(options.iter().map(|option| format!("-D{option}")));
    workshop.run(phase, command)?;
    files::update(&stamp, wanted)
}

fn scripts_hash(source: &Path) -> Result<String> {
    let mut hashes = String::new();
    for entry in WalkDir::new(source).sort_by_file_name() {
        let entry = entry.doing("read", source)?;
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_file() && (name == "CMakeLists.txt" || name.ends_with(".cmake")) {
            hashes += &files::sha256(entry.path())?;
        }
    }
    Ok(files::sha256_of_bytes(hashes))
}
