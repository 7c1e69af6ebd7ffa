use std::path::Path;
use std::process::Command;
use std::time::Instant;

use repro_testkit::{Fault, FileServer};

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

/// Whether `repro` succeeded in `folder`, which is also its home, and all that it printed.
fn repro_with(folder: &Path, variables: &[(&str, &str)], arguments: &str) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_repro"))
        .args(arguments.split(' '))
        .current_dir(folder)
        .env_clear()
        .env("REPRO_HOME", folder)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat());
    (output.status.success(), printed.unwrap())
}

#[test]
fn a_private_authority_is_trusted_for_mirrors_and_servers() {
    let uploaded = ("api/v1/bundles", r#"{"url": "the-link"}"#);
    let folder = folder_with(&[("index.json", INDEX), uploaded, ("api/v1/runs", "{}")]);
    let folder = folder.path();
    let server = FileServer::start_private(folder, folder);
    let address = &server.address;
    let check = |arguments: &str, words: &str| {
        let mut variables = vec![("REPRO_MIRROR", address.as_str())];
        let (succeeded, printed) = repro_with(folder, &variables, arguments);
        assert!(!succeeded && printed.contains("SSL_CERT_FILE"), "{printed}");
        variables.push(("SSL_CERT_FILE", "authority.pem"));
        let (succeeded, printed) = repro_with(folder, &variables, arguments);
        assert!(succeeded && printed.contains(words), "{printed}");
    };
    check("toolchain list", "llvm-22.1.8");
    assert!(repro_with(folder, &[], "gallery pack rocm-abi-6 -o bug.tar.zst").0);
    check(&format!("share bug.tar.zst --server {address}"), "the-link");

    let bundle = std::fs::read(folder.join("bug.tar.zst")).unwrap();
    let id = repro_runner::Bundle::from_bytes(&bundle)
        .unwrap()
        .id()
        .to_string();
    let download = folder.join(format!("other/api/v1/bundles/{id}/download"));
    std::fs::create_dir_all(download.parent().unwrap()).unwrap();
    std::fs::write(download, bundle).unwrap();
    check(&format!("show {address}/other/b/{id}"), "rocm-abi-6");
}

#[test]
fn a_proxy_serves_only_the_scheme_that_it_is_named_for() {
    let folder = folder_with(&[("index.json", INDEX)]);
    let [mirror, proxy] = [(); 2].map(|()| FileServer::start(folder.path()));
    let list = |variable| {
        let variables = [
            ("REPRO_MIRROR", &*mirror.address),
            (variable, &*proxy.address),
        ];
        repro_with(folder.path(), &variables, "toolchain list")
    };
    assert!(list("https_proxy").0);
    assert!(proxy.requests().is_empty());
    list("http_proxy");
    assert_eq!(
        proxy.requests()[0],
        format!("GET {}/index.json", mirror.address)
    );
}

#[test]
fn a_mirror_is_asked_again_and_given_up_within_a_minute_of_a_stall() {
    let folder = folder_with(&[("index.json", INDEX)]);
    let mirror = FileServer::start(folder.path());
    let variables = [("REPRO_MIRROR", &*mirror.address)];
    mirror.misbehave(&[Fault::Status(503), Fault::Drop, Fault::CutAfter(50)]);
    assert!(repro_with(folder.path(), &variables, "toolchain list").0);

    let stalls = [Fault::StallAfter(10); 9];
    mirror.misbehave(&[&[Fault::IgnoreRange], &stalls[..]].concat());
    std::fs::write(folder.path().join("llvm-22.1.8.tar.zst"), [0; 2048]).unwrap();
    let start = Instant::now();
    let (succeeded, printed) = repro_with(folder.path(), &variables, "toolchain add 22");
    assert!(!succeeded && printed.contains("stalled"), "{printed}");
    assert!(start.elapsed().as_secs() < 120);
}
