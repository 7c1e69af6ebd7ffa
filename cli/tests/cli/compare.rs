//! The grid, and the `diff`, `bisect` and `reduce` commands.

use std::process::Command;

use repro_testkit::name;
use serde_json::{Value, json};

use crate::support::{self, CRASH, folder_with, repro};

const OLD_ONLY: &str = "; RUN: opt --version | FileCheck %s\n; CHECK: version 19\n";

#[test]
fn a_grid_follows_the_order_asked_for_and_fails_if_one_cell_does() {
    let [old, new] = ["19", "22"].map(name);
    let folder = folder_with(&[
        ("t.ll", OLD_ONLY),
        ("absent.ll", "; REQUIRES: absent\n; RUN: true"),
    ]);
    let (code, text, _) = repro(folder.path(), "run t.ll -t 22,19,22 --rocm 6.2,none --json");
    let report: Value = text.parse().unwrap();
    let runs = report["runs"].as_array().unwrap().iter();
    let cells = Value::from_iter(runs.map(|run| json!([run["toolchain"], run["rocm"]["name"]])));
    let asked = json!([[new, "6.2"], [new, "none"], [old, "6.2"], [old, "none"]]);
    assert_eq!((code, cells), (1, asked));
    assert_eq!(repro(folder.path(), "run t.ll -t 19 --rocm 6.2,none").0, 0);
    assert_eq!(repro(folder.path(), "run absent.ll -t 19,22").0, 125);
}

#[test]
fn a_bisection_takes_its_bounds_in_either_order() {
    let [old, new] = ["21", "22"].map(name);
    let folder = folder_with(&[("t.ll", &OLD_ONLY.replace("19", "22"))]);
    let (code, text, _) = repro(folder.path(), "bisect t.ll --good 22 --bad 21 --json");
    let found: Value = text.parse().unwrap();
    let facts =
        ["result", "before", "after", "skipped", "other_changes"].map(|key| found[key].clone());
    assert_eq!(
        (code, json!(facts)),
        (0, json!(["found", old, new, [], []]))
    );
}

#[test]
fn output_stays_text_in_a_terminal_and_in_a_comment() {
    drop(["19", "22"].map(name));
    let test = "; RUN: opt --version > %t; grep 'version 19' %t || cat %S/say";
    let folder = folder_with(&[("t.ll", test), ("say", "```\n@someone \x1b]0;title\x07\n")]);
    let (code, text, _) = repro(folder.path(), "diff t.ll 19 22 --full");
    assert!(
        code == 0 && text.contains("+@someone") && !text.contains('\x1b'),
        "{text}"
    );
    let (_, report, _) = repro(folder.path(), "diff t.ll 19 22 --markdown");
    let mut outside = report.split("````").step_by(2);
    assert!(
        report.contains("@someone") && outside.all(|text| !text.contains("@someone")),
        "{report}"
    );
    assert!(
        report.ends_with("```sh\nrepro diff t.ll 19 22\n```\n"),
        "{report}"
    );
}

#[test]
fn bad_bounds_are_refused_before_anything_is_built() {
    let folder = folder_with(&[("t.ll", OLD_ONLY)]);
    let git = |arguments: &str| {
        let identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
        let mut command = Command::new("git");
        command
            .current_dir(folder.path())
            .args(identity.split(' '))
            .args(arguments.split(' '));
        assert!(
            command.output().unwrap().status.success(),
            "git {arguments}"
        );
    };
    git("init -b main");
    git("commit --allow-empty -m root");
    git("commit --allow-empty -m main");
    git("checkout -b side HEAD~");
    git("commit --allow-empty -m side");
    for (arguments, complaint) in [
        ("--source . --good nothing", "\"nothing\" is not a commit"),
        ("--source . --good side", "are both"),
        ("--source . --good main", "neither commit descends"),
        ("--over rocm --good debian", "\"debian\" is not among 3.5"),
        ("--over passes --good 19", "takes no --good"),
    ] {
        let (code, _, errors) = repro(folder.path(), &format!("bisect t.ll {arguments}"));
        assert!(
            code == 2 && errors.contains(complaint),
            "{arguments}: {errors}"
        );
    }
}

#[test]
fn reducing_never_overwrites_its_input() {
    let folder = folder_with(&[("t.ll", OLD_ONLY)]);
    for (output, complaint) in [("./t.ll", "is not a bundle"), ("absent/a", "cannot write")] {
        let (code, _, errors) = repro(folder.path(), &format!("reduce t.ll -o {output}"));
        assert!(code == 2 && errors.contains(complaint), "{errors}");
    }
}

#[test]
fn a_crash_is_reduced_to_a_bundle_that_still_crashes() {
    for toolchain in [repro_testkit::name("22"), repro_testkit::name("native-22")] {
        let folder = folder_with(&[("t.ll", CRASH)]);
        let (code, text, errors) = repro(
            folder.path(),
            &format!("reduce t.ll -o small.tar.zst -t {toolchain}"),
        );
        assert!(
            code == 0 && text.contains("@wait") && !text.contains("bystander"),
            "{text}{errors}"
        );
        let signature = |input| {
            support::json(folder.path(), &format!("run {input} -t {toolchain}"))["runs"][0]["signature"].take()
        };
        assert_eq!(
            signature("small.tar.zst")["id"].as_str().unwrap(),
            signature("t.ll")["id"]
        );
    }
}
