//! Runs LLVM's own CMake: for the guest, and natively for TableGen.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::Variant;
use super::flags::{self, text};
use super::ninja::shell_line;
use super::workshop::Workshop;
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
    variant: Variant,
) -> Result<()> {
    let mut options: Vec<_> = flags::guest_options(variant).collect();
    // CMake's probes link programs, and must find what the POSIX layer adds.
    let layer = workshop.folder.join("posix.o");
    let mut link: Vec<_> = flags::words("-nostdlib -Wl,--allow-multiple-definition").collect();
    link.extend(
        super::module::wraps(&["posix.c"])
            .iter()
            .map(|wrap| format!("-Wl,{wrap}")),
    );
    link.extend([
        text(workshop.sysroot.join("lib/wasm32-wasip1/crt1-command.o")),
        text(&layer),
    ]);
    link.extend(flags::libraries(workshop));
    options.extend([
        format!("CMAKE_C_FLAGS={}", shell_line(&flags::c(workshop))),
        format!("CMAKE_CXX_FLAGS={}", shell_line(&flags::cxx(workshop))),
        format!("CMAKE_EXE_LINKER_FLAGS={}", shell_line(&link)),
        format!("LLVM_ENABLE_PROJECTS={}", projects.join(";")),
        // This list takes a back end whether or not it is experimental in this release.
        format!("LLVM_EXPERIMENTAL_TARGETS_TO_BUILD={}", targets.join(";")),
    ]);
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

    let stamp = folder.join("repro-options");
    let wanted = options.join("\n");
    match fs::read_to_string(&stamp) {
        // This runs CMake again if one of its files changed.
        Ok(old) if old == wanted => return workshop.ninja(phase, folder, &["build.ninja"]),
        Ok(_) => {}
        // A first run that was interrupted may have cached the failure of a probe.
        Err(_) => files::remove_folder(folder)?,
    }
    let mut command = Command::new("cmake");
    command
        .args(["-G", "Ninja", "-Wno-dev", "--no-warn-unused-cli", "-S"])
        .arg(workshop.source().join("llvm"));
    command
        .arg("-B")
        .arg(folder)
        .args(options.iter().map(|option| format!("-D{option}")));
    if stamp.exists() {
        files::update(&stamp, "")?;
    }
    workshop.run(phase, command)?;
    files::update(&stamp, wanted)
}
