//! `repro export`, and its `run.sh` on real native tools.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{folder_with, repro};

fn exported(text: &str) -> TempDir {
    let folder = folder_with(&[("t.ll", text), ("a.txt", "input")]);
    let (code, _, errors) = repro(
        folder.path(),
        &format!("pack t.ll -t {}", repro_testkit::name("22")),
    );
    assert_eq!(code, 0, "{errors}");
    let (code, said, _) = repro(folder.path(), "export t.ll.tar.zst out");
    assert!(code == 0 && said.contains("outside the sandbox"));
    folder
}

#[track_caller]
fn check(script: &Path, code: i32) {
    let (folder, scratch) = (script.parent().unwrap(), TempDir::new().unwrap());
    let mut command = Command::new("bash");
    command
        .arg(script.file_name().unwrap())
        .arg(repro_testkit::native_folder().join("bin"));
    let output = command
        .current_dir(folder)
        .env("CDPATH", "/")
        .env("TMPDIR", scratch.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_script_gives_the_sandboxs_verdict_or_none() {
    let llc = "; RUN: llc -mtriple=aarch64 %s -o - | FileCheck %s\ndefine i32 @f() { ret i32 7 }\n; CHECK: mov w0, #";
    for (text, code) in [
        (&*format!("{llc}7"), 0),
        (&format!("{llc}8"), 1),
        (
            "RUN: echo 'a  $b' > '%t' && grep \"a  \\$b\" %t && cat %S/*.txt | grep input",
            0,
        ),
        ("RUN: true\nRUN: false | true", 1),
        ("RUN: ! echo a | grep b", 1),
        ("RUN: false\nXFAIL: !system-windows", 0),
        ("RUN: true\nREQUIRES: amdgpu-registered-target", 0),
        ("RUN: true\nREQUIRES: m68k-registered-target", 125),
        ("RUN: false\nREQUIRES: !zstd", 125),
        ("RUN: %if asserts %{ false %} %else %{ true %}", 125),
        ("RUN: not mlir-opt", 125),
    ] {
        let folder = exported(text);
        let moved = folder.path().join("a folder's name");
        std::fs::rename(folder.path().join("out"), &moved).unwrap();
        eprintln!("{text}");
        check(&moved.join("run.sh"), code);
        assert_eq!(repro(folder.path(), "export t.ll.tar.zst .").0, 2);
    }
}

#[test]
fn the_script_deletes_nothing_of_the_users_wherever_it_is() {
    let folder = exported("RUN: echo \u{1b}[2J > %t");
    let path = |name| folder.path().join(name);
    assert!(!std::fs::read(path("out/run.sh")).unwrap().contains(&0x1b));
    for build in ["build/bin", "out/build/bin"] {
        std::fs::create_dir_all(path(build)).unwrap();
    }
    std::fs::copy(path("out/run.sh"), path("copy.sh")).unwrap();
    std::os::unix::fs::symlink("out/run.sh", path("link.sh")).unwrap();
    for (script, code) in [("copy.sh", 128), ("link.sh", 0), ("out/run.sh", 0)] {
        check(&path(script), code);
        assert!(path("build/bin").exists() && path("out/build/bin").exists());
    }
}

#[test]
fn a_bundle_with_a_layout_is_not_judged_without_it() {
    let folder = folder_with(&[]);
    repro(folder.path(), "gallery pack rocm-3.5-named -o b.tar.zst");
    repro(folder.path(), "export b.tar.zst out");
    check(&folder.path().join("out/run.sh"), 125);
}
