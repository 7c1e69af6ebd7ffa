//! What a stranger's log can make `repro import` put in a bundle.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{self, folder_with, repro};

fn log(test: &str, command: &str) -> String {
    format!("FAIL: LLVM :: {test} (1 of 1)\nScript:\n--\n{command}\n--\nExit Code: 1\n")
}

fn files(folder: &Path, arguments: &str) -> Value {
    let arguments = format!("import {arguments} -t {}", repro_testkit::name("22"));
    support::json(folder, &arguments)["bundles"][0]["files"].clone()
}

#[test]
fn a_log_reaches_only_suites_and_what_the_test_itself_names() {
    let paths = [
        "llvm/test/A/a.ll",
        "llvm/test/A/Inputs/b",
        "llvm/include/c.td",
        "llvm/test/A/link",
        ".env",
        ".vscode",
        "notes.txt",
        "llvm/.env",
        "llvm/lib/new.cpp",
    ];
    let command = format!(
        "cat /src {}",
        paths
            .map(|path| format!("/b/llvm-project/{path}"))
            .join(" ")
    );
    let folder = folder_with(&[
        ("llvm/test/A/a.ll", "; RUN: cat %S/../../include/c.td"),
        ("llvm/test/A/Inputs/b", ""),
        ("llvm/include/c.td", ""),
        (".env", ""),
        (".vscode/settings.json", ""),
        ("notes.txt", "RUN: true"),
        ("llvm/.env", ""),
        ("llvm/lib/new.cpp", ""),
        ("log", &log("A/a.ll", &command)),
        ("as-test", &log("notes.txt", "true")),
    ]);
    std::os::unix::fs::symlink("../../../.env", folder.path().join("llvm/test/A/link")).unwrap();
    let commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.org commit -qm all";
    let mut shell = std::process::Command::new("sh");
    assert!(
        shell
            .args(["-c", commit])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    for source in ["", " --source .", " --commit HEAD"] {
        let expected = json!([
            "llvm/include/c.td",
            "llvm/test/A/Inputs/b",
            "llvm/test/A/a.ll",
            "llvm/test/A/link"
        ]);
        assert_eq!(files(folder.path(), &format!("log{source}")), expected);
        assert_eq!(
            files(folder.path(), &format!("as-test{source}")),
            Value::Null
        );
    }
}

#[test]
fn a_dump_reaches_only_the_files_that_the_user_names() {
    let dump =
        "Stack dump:\n0.\tProgram arguments: llc /x/crash.ll /x/passwords.txt /u/Documents/r.txt\n";
    let folder = folder_with(&[
        ("dump.txt", dump),
        ("crash.txt", dump),
        ("crash.ll", ""),
        ("passwords.txt", ""),
        ("Documents/r.txt", ""),
    ]);
    let (code, _, errors) = repro(
        folder.path(),
        &format!("import dump.txt -t {}", repro_testkit::name("22")),
    );
    assert!(code == 2 && errors.contains("/x/crash.ll"), "{errors}");
    for arguments in ["dump.txt crash.ll", "crash.txt"] {
        assert_eq!(
            files(folder.path(), arguments),
            json!(["command.test", "crash.ll"])
        );
    }
}
