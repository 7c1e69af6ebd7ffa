//! Native releases and folders, through the commands.

use std::fs;

use serde_json::json;

use crate::support::{self, folder_with, repro};

#[test]
fn a_removed_option_is_bisected_across_native_releases() {
    let test = "; RUN: llc -opaque-pointers=0 -mtriple=aarch64 %s -o - | FileCheck %s\n; CHECK: ret\n\
                define void @f(i32* %p) { ret void }";
    let folder = folder_with(&[("t.ll", test)]);
    let found = support::json(folder.path(), "bisect t.ll --native --bad 17");
    assert_eq!(
        json!([found["before"], found["after"]]),
        json!(["native-16.0.6", "native-17.0.6"])
    );
    assert_eq!(found["steps"][0]["toolchain_kind"], "native");
    let (code, _, errors) = repro(
        folder.path(),
        "bisect t.ll --good yowasp-21 --bad native-17",
    );
    assert!(
        code == 2 && errors.contains("keeps to one kind"),
        "{errors}"
    );
}

#[test]
fn what_a_pack_cannot_run_comes_with_the_native_command() {
    let pack = repro_testkit::wasm_clang().description().name.clone();
    let folder = folder_with(&[("t.ll", "; RUN: llc -mtriple=riscv64 < %s")]);
    let (code, text, _) = repro(folder.path(), &format!("run t.ll -t {pack}"));
    let hint = text
        .lines()
        .find_map(|line| line.strip_prefix("  repro run "));
    assert_eq!((code, hint), (125, Some("t.ll -t native-22")));
    let (code, text, _) = repro(folder.path(), "run t.ll -t native-22");
    assert!(
        code == 0 && text.contains("(native, no assertions)"),
        "{text}"
    );
}

#[test]
fn a_folder_is_asked_what_it_is_and_a_rebuild_is_noticed() {
    let real = repro_testkit::native_folder();
    let folder = folder_with(&[
        ("t.ll", "; RUN: llc -mtriple=aarch64 < %s"),
        ("build/bin/.keep", ""),
    ]);
    let path = |name| folder.path().join(name);
    std::os::unix::fs::symlink(real.join("lib"), path("build/lib")).unwrap();
    let home = repro_testkit::fresh_home();
    let status_as = |tool| {
        fs::copy(real.join("bin").join(tool), path("build/bin/llc")).unwrap();
        ["build", "build/bin", "./build/"].map(|spec| {
            let mut command = home.command(env!("CARGO_BIN_EXE_repro"));
            let output = command
                .current_dir(&folder)
                .args(["run", "t.ll", "--json", "-t", spec])
                .output()
                .unwrap();
            let report: serde_json::Value =
                serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
            let run = &report["runs"][0];
            assert_eq!(
                (&run["kind"], &run["assertions"]),
                (&json!("native"), &json!(false))
            );
            run["status"].as_str().unwrap().to_owned()
        })
    };
    assert_eq!(status_as("llc"), ["PASS"; 3]);
    assert_eq!(status_as("llvm-mc"), ["FAIL"; 3]);
    let (code, _, errors) = repro(folder.path(), "run t.ll -t .");
    assert!(
        code == 128 && errors.contains("holds none of LLVM's tools"),
        "{errors}"
    );
}

#[test]
fn a_test_that_hangs_one_time_in_five_is_flaky() {
    let test = "// RUN: %clang %s -o %t && %t\n#include <sys/random.h>\n#include <unistd.h>\n\
                int main() { unsigned n; getrandom(&n, 4, 0); if (n % 5 == 0) pause(); }";
    let folder = folder_with(&[("t.c", test)]);
    let report = support::json(
        folder.path(),
        "run t.c -t native-22 --repeat 60 --timeout 3 -j 4",
    );
    let repeats = &report["repeats"][0];
    let outcomes = repeats["outcomes"].as_array().unwrap();
    let mut statuses = Vec::from_iter(outcomes.iter().map(|it| it["status"].as_str().unwrap()));
    statuses.sort();
    assert_eq!(
        (&repeats["flaky"], statuses),
        (&json!(true), vec!["PASS", "TIMEOUT"])
    );
    assert_eq!(
        outcomes
            .iter()
            .map(|it| it["count"].as_u64().unwrap())
            .sum::<u64>(),
        60
    );
}

#[test]
fn an_assertion_that_cannot_fire_tells_nothing() {
    let log = "FAIL: LLVM :: a.ll (1 of 1)\nScript:\n--\n: 'RUN: at line 1'; true\n--\nExit Code: -6\n\n\
               Command Output (stderr):\n--\nllc: /w/A.cpp:9: void f(): Assertion `N > 0' failed.\n--\n";
    let folder = folder_with(&[("llvm/test/a.ll", "; RUN: true"), ("log", log)]);
    repro(folder.path(), "import log -t native-22");
    let report = support::json(folder.path(), "run a.ll.tar.zst -t native-22");
    assert_eq!(report["runs"][0]["reproduction"]["verdict"], "cannot tell");
    assert_eq!(
        repro(folder.path(), "bisect a.ll.tar.zst --native --good 21").0,
        125
    );
}
