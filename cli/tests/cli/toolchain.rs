use std::process::Command;

use crate::support::{folder_with, repro};

const INDEX: &str = r#"{"format": 1, "toolchains": [{
    "file": "llvm-22.1.8.tar.zst", "size": 2048, "sha256": "00",
    "manifest": {
        "format": 1, "name": "llvm-22.1.8", "llvm_version": "22.1.8", "source": {},
        "module": {"path": "llvm.wasm", "sha256": "00", "abi": "repro-1"},
        "tools": ["FileCheck", "llc", "not"], "targets": ["SPIRV"],
        "default_triple": "x86_64-unknown-linux-gnu", "assertions": true
    }
}]}"#;

#[test]
fn a_config_file_saved_on_windows_names_a_mirror() {
    let config = ("config.toml", "\u{feff}mirror = \"packs\"\r\n");
    let home = folder_with(&[config, ("packs/index.json", INDEX)]);
    let output = Command::new(env!("CARGO_BIN_EXE_repro"))
        .args(["toolchain", "list"])
        .env("REPRO_HOME", home.path())
        .env_remove("REPRO_MIRROR")
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "llvm-22.1.8  on offer, 2.00 KiB   llc, FileCheck, 1 more tool; for SPIRV\n",
        "{output:?}"
    );
}

#[test]
fn missing_host_programs_are_named_with_one_install_command() {
    let home = folder_with(&[]);
    let output = Command::new(env!("CARGO_BIN_EXE_repro"))
        .args(["toolchain", "build", "22"])
        .env("REPRO_HOME", home.path())
        .env("PATH", home.path())
        .output()
        .unwrap();
    let command = "sudo apt-get install clang-22 lld-22 llvm-22 cmake ninja-build python3 npm";
    assert!(
        String::from_utf8_lossy(&output.stderr).contains(command),
        "{output:?}"
    );
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn completions_know_the_subcommands() {
    let (code, script, _) = repro(folder_with(&[]).path(), "completions bash");
    assert_eq!(code, 0);
    assert!(script.contains("--reverse-iteration"));
}
