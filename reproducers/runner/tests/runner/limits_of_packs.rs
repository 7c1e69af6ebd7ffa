//! What a pack cannot do never decides a verdict.

use repro_model::Status;
use repro_runner::{RunOptions, run};
use repro_sandbox::rocm::Layout;

use crate::support::test_of;

#[track_caller]
fn check(name: &str, text: &str, layout: &str, status: Status) {
    let mut test = test_of(&[(name, text)]);
    test.rocm = Layout::builtin(layout).ok();
    let outcome = run(
        &test,
        &repro_testkit::toolchain("22"),
        &RunOptions::default(),
    )
    .unwrap();
    assert_eq!(outcome.status, status, "{outcome:#?}");
}

#[test]
fn dev_null_is_no_terminal_and_no_file_has_an_empty_name() {
    check(
        "t.ll",
        "; RUN: opt %s -o /dev/null 2>&1 | count 0",
        "none",
        Status::Pass,
    );
    let empty = "; RUN: not opt -S %s -o '' '' 2>&1; not llvm-as '' 2>&1 | grep 'No such file'";
    check("t.ll", empty, "none", Status::Pass);
}

#[test]
fn an_installs_own_clang_finds_the_libraries_in_its_resource_folder() {
    let text = "// RUN: /usr/lib/llvm-17/bin/clang -no-canonical-prefixes -### --offload-arch=gfx906 \
                -mcode-object-version=5 -nogpuinc -c %s 2>&1 | grep 'llvm-17/.*/ocml.bc'";
    check("t.hip", text, "debian", Status::Pass);
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_result_from_generic_cost_models_is_no_verdict() {
    let opt = "; RUN: opt -mtriple=aarch64 -passes=slp-vectorizer -S %s";
    check("t.ll", opt, "none", Status::Unsupported);
    let clang = |level, last| {
        format!("// RUN: %clang --target=aarch64 {level} -S -emit-llvm %s -o - | {last}")
    };
    check(
        "t.c",
        &clang("-O2", "grep source_filename"),
        "none",
        Status::Unsupported,
    );
    check(
        "t.c",
        &clang("-O2", "grep absent"),
        "none",
        Status::Unsupported,
    );
    check(
        "t.c",
        &clang("-O0", "grep source_filename"),
        "none",
        Status::Pass,
    );
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_failure_for_want_of_a_child_or_a_device_is_no_verdict() {
    for line in [
        "llvm-reduce --test %python %s",
        "ln -s /llvm/bin/llvm-dlltool %t && %t",
        "echo | llvm-mc -filetype=obj -o %t && ld.lld %t --build-id=uuid -o %t2",
        "%clang_cc1 -analyze -x c /dev/null",
        "llvm-profdata show --memory %s --profiled-binary %s",
    ] {
        check(
            "t.ll",
            &format!("; RUN: {line}"),
            "none",
            Status::Unsupported,
        );
    }
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_check_for_glibcs_wording_of_an_assertion_is_no_verdict() {
    let test = |output| format!("; RUN: echo '{output}' | FileCheck %s\n; CHECK: Assertion `N'");
    let asserted = test("Assertion failed: N (A.cpp: f: 7)");
    check("t.ll", &asserted, "none", Status::Unsupported);
    check("t.ll", &test("no crash"), "none", Status::Fail);
}
