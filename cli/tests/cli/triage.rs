//! Whose failure is it?

use std::path::Path;
use std::process::Command;

use crate::support::{folder_with, json, repro};

pub fn commit(folder: &Path, tests: &[(&str, &str)]) {
    for (name, text) in tests {
        std::fs::write(folder.join("llvm/test").join(name), text).unwrap();
    }
    let script =
        "git init -q && git add . && git -c user.name=t -c user.email=t@invalid commit -qm t";
    let status = Command::new("sh")
        .args(["-c", script])
        .current_dir(folder)
        .status();
    assert!(status.unwrap().success());
}

#[test]
fn each_failure_in_a_log_gets_its_verdict() {
    let check = |word: &str| format!("; RUN: echo red | FileCheck %s\n; CHECK: {word}\n");
    let (red, blue) = (&*check("red"), &*check("blue"));
    // Release 16 has this option, and 22 stands for a change that removed it.
    let option = "; RUN: llc -opaque-pointers=0 < /dev/null";
    let flake = "; RUN: %python -c 'import random; exit(random.random() < 0.5)'";
    let folder = folder_with(&[("llvm/test/lit.cfg.py", "")]);
    let unchanged = [
        ("tool.ll", option),
        ("old.ll", blue),
        ("flake.ll", flake),
        ("fine.ll", red),
        ("skip.ll", "; RUN: awk"),
    ];
    commit(
        folder.path(),
        &[&unchanged[..], &[("edited.ll", red)]].concat(),
    );
    commit(
        folder.path(),
        &[
            ("edited.ll", blue),
            ("new.ll", blue),
            ("old.ll", &format!("\n{blue}")),
        ],
    );

    let expected = [
        ("LLVM :: tool.ll", "caused-by-change"),
        ("LLVM :: edited.ll", "caused-by-change"),
        ("LLVM :: new.ll", "caused-by-change"),
        ("LLVM :: old.ll", "already-failing"),
        ("LLVM :: flake.ll", "flaky"),
        ("LLVM :: fine.ll", "not-reproduced"),
        ("LLVM :: skip.ll", "cannot-tell"),
        ("lldb-api :: a/TestA.py", "cannot-tell"),
    ];
    let log = String::from_iter(expected.map(|(name, _)| format!("FAIL: {name} (1 of 9)\n")));
    std::fs::write(
        folder.path().join("log"),
        log + "FAILED: lib/A.cpp.o\nA.cpp:1:1: error: no\n",
    )
    .unwrap();
    let command = "triage log --base HEAD~1 --base-toolchain native-16 --head-toolchain native-22 --repeat 30";
    let triage = json(folder.path(), command);
    let verdicts = triage["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["verdict"].as_str().unwrap());
    let wanted = expected
        .iter()
        .map(|(_, verdict)| *verdict)
        .chain(["cannot-tell"]);
    assert_eq!(
        Vec::from_iter(verdicts),
        Vec::from_iter(wanted),
        "{triage:#}"
    );

    let (code, comment, _) = repro(folder.path(), &format!("{command} --markdown"));
    let place = |words| comment.find(words).unwrap_or_else(|| panic!("{comment}"));
    assert!(
        code == 1
            && place("tool.ll") < place("Cannot tell")
            && place("Cannot tell") < place("A.cpp.o")
    );

    // Only tests changed, so one toolchain serves both sides.
    std::fs::write(folder.path().join("log"), "FAIL: LLVM :: old.ll (1 of 1)\n").unwrap();
    let (code, text, errors) = repro(
        folder.path(),
        "triage log --base HEAD~1 --head-toolchain 22",
    );
    assert!(
        code == 0 && text.contains("Already failing"),
        "{text}{errors}"
    );
}
