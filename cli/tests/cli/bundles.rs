//! The `pack`, `run`, `show`, `export` and `lit` commands.

use std::path::Path;

use serde_json::Value;

use crate::support::{folder_with, repro};

const TEST: &str =
    "// RUN: %clang -E '%s' -I%S/Inputs | FileCheck %s\n// CHECK: {{^}}expected\n#include <a.h>\n";

/// The flag that picks a toolchain with clang.
fn clang() -> String {
    format!("-t {}", repro_testkit::name("22"))
}

#[test]
fn a_bundle_travels() {
    let clang = clang();
    let (home, away) = (
        folder_with(&[("t.c", TEST), ("Inputs/a.h", "surprise\u{1b}]0;title\u{7}")]),
        folder_with(&[]),
    );
    let (code, listing, _) = repro(
        home.path(),
        &format!("pack t.c {clang} -o {}/b.tar.zst", away.path().display()),
    );
    assert!(
        code == 0 && listing.contains("Inputs/a.h") && listing.contains("FAIL"),
        "{listing}"
    );
    drop(home);

    let (code, report, _) = repro(away.path(), &format!("run b.tar.zst {clang}"));
    assert_eq!(code, 1);
    let (line, diagnostic) = (
        report.find("RUN line 1:"),
        report.find("t.c:2:11: error: CHECK: expected string not found"),
    );
    assert!(
        line.is_some() && line < diagnostic && !report.contains(['\u{1b}', '\u{7}']),
        "{report}"
    );

    let json: Value = repro(away.path(), &format!("run b.tar.zst --json {clang}"))
        .1
        .parse()
        .unwrap();
    let (run, step) = (&json["runs"][0], &json["runs"][0]["steps"][0]);
    assert_eq!(
        (&run["status"], &step["line"], &step["exit_code"]),
        (&"FAIL".into(), &1.into(), &1.into())
    );
    assert!(
        repro(away.path(), "show b.tar.zst")
            .1
            .contains("1  %clang -E '%s'")
    );
}

#[test]
fn exit_codes_suit_git_bisect() {
    let clang = clang();
    for (name, text, code) in [
        ("t.x", "RUN: true", 0),
        ("t.x", "RUN: false\nXFAIL: *", 0),
        ("t.x", "RUN: true\nXFAIL: *", 1),
        ("t.x", "", 1),
        ("t.x", "RUN: not mlir-opt", 125),
        ("t.tar.zst", "", 128),
        ("t.tar.zst", "RUN: true", 128),
    ] {
        assert_eq!(
            repro(
                folder_with(&[(name, text)]).path(),
                &format!("run {name} {clang}")
            )
            .0,
            code,
            "{text}"
        );
    }
    assert_eq!(
        repro(
            folder_with(&[("t.x", "RUN: true")]).path(),
            "pack t.x -o ./t.x"
        )
        .0,
        2
    );
}

#[test]
fn lit_writes_lits_reports() {
    let clang = clang();
    let folder = folder_with(&[
        ("pass.test", "RUN: true"),
        ("a.b/fail.test", "RUN: echo '<]]>' && false"),
        ("a.b/skip.test", "RUN: true\nREQUIRES: nothing"),
        ("Inputs/no.test", ""),
        ("notes.md", ""),
    ]);
    let (code, log, _) = repro(
        folder.path(),
        &format!("lit . -v {clang} -o report --xunit-xml-output xunit"),
    );
    assert!(
        code == 1
            && log.contains("Failed Tests (1):\n  Standalone :: a.b/fail.test\n")
            && log.contains("# | <]]>"),
        "{log}"
    );
    let read = |name: &str| std::fs::read_to_string(Path::new(folder.path()).join(name)).unwrap();
    let report: Value = read("report").parse().unwrap();
    let codes = Vec::from_iter(
        report["tests"]
            .as_array()
            .unwrap()
            .iter()
            .map(|test| test["code"].as_str().unwrap()),
    );
    assert_eq!(codes, ["FAIL", "UNSUPPORTED", "PASS"]);
    let xunit = read("xunit");
    assert!(
        xunit.contains(r#"tests="3" failures="1" skipped="1""#)
            && xunit.contains(r#"classname="Standalone.a_b" name="fail.test""#),
        "{xunit}"
    );
    assert_eq!(
        repro(folder.path(), &format!("lit . --filter pass {clang}")).0,
        0
    );
}
