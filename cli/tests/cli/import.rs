//! The `import`, `rocm` and `gallery` commands.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{folder_with, repro};

const SUMMARY: &str =
    "Failed Tests (3):\n  LLVM :: A/t.ll\n  LLVM :: Gone/t.ll\n  LLVM :: B/t.ll\n";

#[test]
fn a_listing_needs_no_source() {
    let folder = folder_with(&[("red", SUMMARY), ("green", "PASS: LLVM :: a.ll (1 of 1)\n")]);
    let (code, listing, _) = repro(folder.path(), "import red --list --json --filter B/");
    let failure = json!({"suite": "LLVM", "test": "B/t.ll", "status": "FAIL", "exit_code": null, "commands": 0});
    assert_eq!(
        (code, listing.parse::<Value>().unwrap()),
        (0, json!({ "failures": [failure] }))
    );
    let (code, _, notes) = repro(folder.path(), "import green");
    assert_eq!(
        (code, notes.as_str()),
        (0, "note: no failure was found in the log\n")
    );
}

#[test]
fn each_failure_gets_a_file_of_its_own_even_if_one_cannot_be_imported() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let tests = [
        ("llvm/test/A/t.ll", "; RUN: false"),
        ("llvm/test/B/t.ll", "; RUN: true"),
    ];
    let folder = folder_with(&[("log", SUMMARY), tests[0], tests[1]]);
    let repro = |arguments| repro(folder.path(), &format!("{arguments} -t {}", toolchain.name));
    for _ in 0..2 {
        let (code, _, errors) = repro("import log -o out");
        assert!(
            code == 2 && errors.contains("looked for llvm/test/Gone/t.ll"),
            "{errors}"
        );
    }
    assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 2);
    let (code, text, _) = repro("run out/t.ll.tar.zst");
    assert!(code == 1 && text.contains("\ncannot tell: "), "{text}");
    let (code, text, _) = repro("run out/t.ll-2.tar.zst");
    assert!(code == 0 && text.contains("\nnot reproduced: "), "{text}");
}

#[test]
fn a_bundle_carries_a_captured_layout() {
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let test = "// RUN: %clang -### -v --target=x86_64-linux-gnu -nogpulib -c %s 2>&1 | FileCheck %s\n\
                // CHECK: Found HIP installation: {{.*}}/opt/rocm, version 9.8.7\n";
    let version = "HIP_VERSION_MAJOR=9\nHIP_VERSION_MINOR=8\nHIP_VERSION_PATCH=7\n";
    let folder = folder_with(&[("test/a.hip", test), ("install/share/hip/version", version)]);
    for arguments in [
        "rocm capture install -o mine.toml".to_owned(),
        format!(
            "pack test/a.hip --rocm mine.toml -o a.tar.zst -t {}",
            toolchain.name
        ),
        format!("run a.tar.zst -t {}", toolchain.name),
    ] {
        let (code, text, errors) = repro(folder.path(), &arguments);
        assert_eq!(code, 0, "{arguments}: {text}{errors}");
    }
}

#[test]
fn the_gallery_lists_and_runs() {
    let here = Path::new(".");
    assert!(repro(here, "gallery").1.contains("greedy-capture"));
    assert_eq!(repro(here, "gallery run nothing").0, 2);
    let toolchain = repro_testkit::toolchain("22").description().clone();
    let run = |name| repro(here, &format!("gallery run {name} -t {}", toolchain.name)).0;
    assert_eq!(
        [
            run("greedy-capture"),
            run("anchored-capture"),
            run("runs-built-program")
        ],
        [
            1,
            0,
            if toolchain.kind == repro_sandbox::Kind::Pack {
                125
            } else {
                0
            }
        ]
    );
}

#[test]
fn a_search_says_first_that_no_release_shows_the_reported_failure() {
    let dump =
        "LLVM ERROR: invented\nStack dump:\n0.\tProgram arguments: llc -opaque-pointers=0 a.ll\n";
    let folder = folder_with(&[("dump", dump), ("a.ll", "")]);
    assert_eq!(repro(folder.path(), "import dump a.ll -o a.tar.zst").0, 0);
    let found = crate::support::json(
        folder.path(),
        "bisect a.tar.zst --native --good 16 --bad 17",
    );
    assert_eq!(found["result"], "no-change");
    assert!(
        found["verdict"]
            .as_str()
            .unwrap()
            .starts_with("the reported failure is on none")
    );
}
