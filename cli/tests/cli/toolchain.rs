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
    let listed = String::from_utf8_lossy(&output.stdout);
    let first = Vec::from_iter(listed.lines().next().unwrap().split_whitespace()).join(" ");
    assert_eq!(
        first,
        "llvm-22.1.8 on offer, 2.00 KiB, default llc, FileCheck, 1 more tool; for SPIRV"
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

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_pack_that_started_quickly_is_optimized_in_the_background() {
    let pack = repro_testkit::pack("16").description().name.clone();
    let (home, folder) = (
        repro_testkit::fresh_home(),
        crate::support::folder_with(&[("t.test", "RUN: llc --version")]),
    );
    std::fs::remove_file(home.home().compiled()).unwrap();
    let notes = || {
        let mut command = home.command(env!("CARGO_BIN_EXE_repro"));
        let output = command
            .current_dir(&folder)
            .args(["run", "t.test", "--no-cache", "-t", &pack])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    let code = || {
        let entries = home
            .home()
            .compiled()
            .read_dir()
            .unwrap()
            .map(|it| it.unwrap().path());
        Vec::from_iter(entries.filter(|entry| entry.is_dir()))
    };
    assert!(notes().contains("in the background"));
    let (quick, started) = (
        Vec::from_iter(code().into_iter().filter(|it| it.extension().is_none())),
        std::time::Instant::now(),
    );
    while quick[0].exists() {
        assert!(started.elapsed().as_secs() < 900);
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    assert_eq!((code().len(), notes().as_str()), (1, ""));
}

#[test]
#[ignore = "needs clang 22, CMake and ninja"]
fn a_search_over_commits_keeps_only_the_pair_that_it_found() {
    let cmake = "cmake_minimum_required(VERSION 3.20)\nset(LLVM_VERSION_MAJOR 30)\nset(LLVM_VERSION_MINOR 1)\n\
        set(LLVM_VERSION_PATCH 2)\nproject(LLVM C CXX)\nset(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)\n\
        add_library(Support STATIC lib/Support/A.cpp)\nadd_executable(llvm-word word.cpp)\n\
        target_link_libraries(llvm-word Support)\n";
    let folder = crate::support::folder_with(&[
        ("t.test", "RUN: llvm-word | grep good"),
        ("project/llvm/CMakeLists.txt", cmake),
        ("project/llvm/LICENSE.TXT", ""),
        ("project/llvm/lib/Target/X86/CMakeLists.txt", ""),
        ("project/llvm/lib/Support/A.cpp", "int a;"),
    ]);
    let history = r#"cd project; git init -q
        for word in good1 good2 good3 bad4 bad5 bad6; do
          echo "extern \"C\" int puts(const char *); int main(int, char **) { puts(\"$word\"); }" >llvm/word.cpp
          git add -A; git -c user.name=test -c user.email=test@example.org commit -qm $word
        done; git rev-parse HEAD~3 HEAD~2"#;
    let mut shell = std::process::Command::new("sh");
    let pair = String::from_utf8(
        shell
            .args(["-ec", history])
            .current_dir(&folder)
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    let home = folder.path().join("home");
    let sysroots = repro_testkit::store().home().cache().join("yowasp");
    for made in [&home, &sysroots] {
        std::fs::create_dir_all(made).unwrap();
    }
    std::os::unix::fs::symlink(sysroots, home.join("yowasp")).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_repro"));
    command.args("bisect t.test --source project --good HEAD~5 --json".split(' '));
    let output = command
        .current_dir(&folder)
        .env("REPRO_HOME", &home)
        .output()
        .unwrap();
    let found: serde_json::Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(
        pair.lines()
            .eq(["before", "after"].map(|end| found[end].as_str().unwrap()))
    );
    assert!(found["steps"].as_array().unwrap().len() > 2);
    let store = repro_toolchain::Store::new(repro_toolchain::Home::at(home), None);
    let mut kept = Vec::from_iter(
        store
            .installed()
            .unwrap()
            .into_iter()
            .filter_map(|it| it.source.commit),
    );
    kept.sort_by_key(|commit| pair.find(commit));
    assert!(pair.lines().eq(&kept), "{kept:?}");
}
