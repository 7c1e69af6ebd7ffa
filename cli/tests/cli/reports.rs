//! From a bug report to a test to commit.

use std::io::Write;
use std::process::Stdio;

use crate::support::{CRASH, folder_with, json, repro};

const CPP: &str = "#include <vector>\nint f() { return std::vector<int>(3).size(); }\n";
const HIP: &str =
    "#include <hip/hip_runtime.h>\n__global__ void k(int *p) { p[threadIdx.x] = 1; }\n";
const FRONT_END: &str = "\
namespace outer { template <class T> struct Box { T value; T get() const { return value; } }; }
int bystander(int a) { return outer::Box<int>{a}.get() * 3; }
void guilty(int unused) {
  int count = bystander(unused);
#pragma clang __debug crash
}
";
const BACK_END: &str = "void wait(void) __asm(\"llvm.amdgcn.s.barrier\");\n\
    int bystander(int a) { return a * 3; }\nvoid f(void) { wait(); }\n";

#[test]
fn exec_sees_only_what_is_named_and_keeps_what_is_written() {
    let folder = folder_with(&[
        ("a.ll", "define void @f() { ret void }"),
        ("secret.h", "int a;"),
        ("a.c", "#include \"secret.h\""),
    ]);
    let exec = |words: &str| {
        repro(
            folder.path(),
            &format!("exec -t {} {words}", repro_testkit::name("22")),
        )
    };
    assert_eq!(exec("llc -mtriple=x86_64 a.ll").0, 0);
    assert!(
        std::fs::read_to_string(folder.path().join("a.s"))
            .unwrap()
            .contains("retq")
    );
    let (code, _, errors) = exec("clang -fsyntax-only a.c");
    assert!(
        code == 1 && errors.contains("'secret.h' file not found"),
        "{errors}"
    );
    assert_eq!(exec("clang -fsyntax-only -I. a.c").0, 0);
    assert_eq!(exec("cat secret.h").0, 128);

    let bin = format!("toolchain bin {} bin", repro_testkit::name("22"));
    let home = repro_testkit::fresh_home();
    let made = home
        .command(env!("CARGO_BIN_EXE_repro"))
        .current_dir(folder.path())
        .args(bin.split(' '))
        .output();
    assert!(made.unwrap().status.success());
    let mut opt = std::process::Command::new(folder.path().join("bin/opt"));
    let mut opt = opt
        .arg("-S")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    opt.stdin
        .take()
        .unwrap()
        .write_all(b"@piped = global i8 0")
        .unwrap();
    assert!(String::from_utf8_lossy(&opt.wait_with_output().unwrap().stdout).contains("@piped"));
    std::fs::write(folder.path().join("bin/llc"), "mine").unwrap();
    assert!(repro(folder.path(), &bin).2.contains("is not a launcher"));
}

#[test]
fn headers_are_supplied_when_a_test_needs_them() {
    let (folder, tools) = (
        folder_with(&[("a.cpp", CPP), ("a.hip", HIP)]),
        repro_testkit::name("22"),
    );
    let run = |words: &str| {
        let (_, text, errors) = repro(folder.path(), &format!("run --json -t {tools} {words}"));
        text.parse::<serde_json::Value>()
            .unwrap_or_else(|_| panic!("{errors}"))["runs"][0]
            .take()
    };
    assert_eq!(run("a.cpp -- clang++ -S")["status"], "PASS");
    let hip = run("a.hip --rocm 6.4 -- clang++ -S --cuda-device-only --offload-arch=gfx900");
    assert!(
        hip["status"] == "PASS" && hip["headers"].to_string().contains("amdhip64"),
        "{hip:#}"
    );
}

#[test]
fn clang_crashes_are_reduced_by_syntax_or_through_their_ir() {
    let (folder, tools) = (
        folder_with(&[("a.cpp", FRONT_END), ("b.c", BACK_END)]),
        repro_testkit::name("22"),
    );
    for (words, left) in [
        (
            "a.cpp -- clang++ -fsyntax-only",
            "#pragma clang __debug crash",
        ),
        ("b.c -- clang -O2 -c", "; RUN: llc -O2"),
    ] {
        let (code, text, errors) = repro(folder.path(), &format!("reduce -t {tools} {words}"));
        assert!(
            code == 0 && text.contains(left) && !text.contains("bystander"),
            "{text}{errors}"
        );
    }
}

#[test]
fn a_failed_check_is_cut_down_to_its_function() {
    let function = |name: &str, value: u8| {
        format!(
            "\ndefine i8 @{name}() {{\n; CHECK-LABEL: @{name}(\n; CHECK: ret i8 1\n; OTHER: ret\n  ret i8 {value}\n}}\n"
        )
    };
    let run_lines =
        "; RUN: opt -S %s | FileCheck %s --check-prefix=OTHER\n; RUN: opt -S %s | FileCheck %s\n";
    let text = [
        run_lines,
        &function("a", 1),
        &function("b", 2),
        &function("c", 1),
    ]
    .concat();
    let folder = folder_with(&[("t.ll", &text)]);
    let (_, text, errors) = repro(
        folder.path(),
        &format!("reduce t.ll -t {}", repro_testkit::name("22")),
    );
    let is_gone = |it: &&str| !text.contains(it);
    assert!(
        text.contains("ret i8 2") && ["@a", "@c", "OTHER"].iter().all(is_gone),
        "{text}{errors}"
    );
}

#[test]
fn a_difference_in_output_is_found_and_kept() {
    let text = "define ptr @f(ptr %p) {\n  %q = getelementptr inbounds i8, ptr %p, i64 4\n  %r = load i8, ptr %q\n  \
        store i8 %r, ptr %p\n  ret ptr %q\n}\ndefine void @bystander() {\n  ret void\n}\n";
    let (folder, [old, new]) = (
        folder_with(&[("a.ll", text)]),
        ["19", "22"].map(repro_testkit::name),
    );
    let command = "a.ll -- opt -passes=instcombine";
    let (_, found, _) = repro(
        folder.path(),
        &format!("bisect --output --good {old} --bad {new} {command}"),
    );
    assert!(found.contains("the output changes between"), "{found}");
    let (code, text, errors) = repro(
        folder.path(),
        &format!("reduce --between {old} {new} --match nuw {command}"),
    );
    assert!(
        code == 0 && text.contains("getelementptr") && !text.contains("bystander"),
        "{text}{errors}"
    );
}

#[test]
fn the_pass_is_found_in_a_compiler_further_up_the_pipe() {
    let text = "; RUN: opt -passes=dse %s | llc -O0 -mtriple=x86_64 | FileCheck %s\n; CHECK: movl $1\n\
        define void @f(ptr %p) {\n  store i32 1, ptr %p\n  store i32 2, ptr %p\n  ret void\n}\n";
    let folder = folder_with(&[("a.ll", text)]);
    let found = json(
        folder.path(),
        &format!("bisect a.ll --over passes -t {}", repro_testkit::name("22")),
    );
    assert!(
        found["pass"]
            .as_str()
            .is_some_and(|it| it.to_lowercase().contains("dse")),
        "{found:#}"
    );
}

#[test]
fn a_report_opens_in_each_form_that_holds_its_source() {
    let ir = CRASH.split_once('\n').unwrap().1;
    let state = serde_json::json!({"sessions": [{"language": "llvm", "source": ir, "compilers": [{"id": "llctrunk", "options": "-mtriple=x86_64"}]}]});
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, state.to_string());
    for report in [
        format!("It crashes.\n```\n$ cat a.ll\n{ir}$ llc -mtriple='x86_64' \\\n  a.ll\n```\n"),
        format!(
            "other.ll:\n```\n@g = global i8 0\n```\na.ll:\n```llvm\n{ir}```\nRun `llc -mtriple=x86_64 < a.ll`."
        ),
        format!("Hello,\n\n{ir}\nCommand: llc -mtriple=x86_64 a.ll\n").replace('\n', "\n> "),
        format!("With `-mtriple=x86_64` this fails:\n```llvm\n{ir}```\n"),
        format!("```\n{ir}```\n# cmd\n`./llc temp -mtriple=x86_64`"),
        format!("`llc` fails:\n```\n{ir}```\nFAILED: a.o\n"),
        state.to_string(),
        format!("See https://example.org/clientstate/{encoded} for it."),
    ] {
        let folder = folder_with(&[("report", &report)]);
        let (code, _, errors) = repro(folder.path(), "import report -o a.tar.zst");
        assert_eq!(code, 0, "{report}{errors}");
        let run = json(
            folder.path(),
            &format!("run a.tar.zst -t {}", repro_testkit::name("22")),
        );
        assert_eq!(
            run["runs"][0]["signature"]["kind"], "fatal-error",
            "{report}{run:#}"
        );
    }
    let folder = folder_with(&[("report", "It crashes: https://godbolt.org/z/abc")]);
    let (_, text, errors) = repro(folder.path(), "import report");
    assert!((text + &errors).contains("save it as a file"));
}

#[test]
fn a_difference_from_the_front_end_is_not_blamed_on_a_pass() {
    let [old, new] = ["19", "22"].map(repro_testkit::name);
    let source = "int release(void) { return __clang_major__; }\n";
    let folder = folder_with(&[("a.c", source)]);
    let (_, text, errors) = repro(
        folder.path(),
        &format!("diff a.c {old} {new} --passes -- clang -O2 -S -emit-llvm"),
    );
    assert!(
        text.contains("the front end's output differs"),
        "{text}{errors}"
    );
}

#[test]
fn a_crash_script_uses_the_drivers_arguments_on_other_releases() {
    let script = "# Crash reproducer for clang version 99.1.0\n\
        # Driver args: \"-c\" \"/home/a.c\"\n \"clang\" \"-cc1\" \"-fof-99-only\" \"a-1f2e3d.c\"\n";
    let folder = folder_with(&[
        ("a-1f2e3d.sh", script),
        ("a-1f2e3d.c", "#pragma clang __debug parser_crash\n"),
    ]);
    let (code, _, errors) = repro(folder.path(), "import a-1f2e3d.sh -o a.tar.zst");
    assert_eq!(code, 0, "{errors}");
    let run = json(
        folder.path(),
        &format!("run a.tar.zst -t {}", repro_testkit::name("22")),
    );
    assert!(run["runs"][0]["signature"]["crash"].is_object(), "{run:#}");
}

#[test]
fn a_reports_code_is_compiled_but_not_linked_and_a_missing_header_is_no_failure() {
    for (header, status) in [("stddef.h", "PASS"), ("mine.h", "UNSUPPORTED")] {
        let report = format!(
            "Run `clang -O2 a.c`:\n```c\n#include \"{header}\"\nint main(void) {{}}\n```\n"
        );
        let (folder, tools) = (
            folder_with(&[("report", &report)]),
            repro_testkit::name("22"),
        );
        repro(
            folder.path(),
            &format!("import report -o a.tar.zst -t {tools}"),
        );
        let run = json(folder.path(), &format!("run a.tar.zst -t {tools}"));
        assert_eq!(run["runs"][0]["status"], status, "{run:#}");
    }
}
