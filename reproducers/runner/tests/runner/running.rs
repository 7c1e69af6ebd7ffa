//! Outcomes from real tools.

use std::sync::Arc;
use std::time::Duration;

use repro_model::{Outcome, Status};
use repro_runner::{Cache, RunError, RunOptions, Test, run};
use repro_sandbox::fs::{FolderSource, LazyFolder, Node};
use repro_sandbox::{Limits, Toolchain};

use crate::support::{test_of, write_files};

const FUNCTION: &str = "\ndefine i32 @answer() {\n  ret i32 42\n}\n";

fn run_limited(toolchain: &Arc<Toolchain>, name: &str, text: &str, limits: Limits) -> Outcome {
    let options = RunOptions {
        limits,
        ..RunOptions::default()
    };
    run(&test_of(&[(name, text)]), toolchain, &options).unwrap()
}

fn outcome(name: &str, text: &str) -> Outcome {
    run_limited(
        &repro_testkit::toolchain("22"),
        name,
        text,
        Limits::default(),
    )
}

#[track_caller]
fn check(name: &str, text: &str, status: Status, message: &str) {
    let outcome = outcome(name, text);
    let said = outcome
        .reason
        .clone()
        .or(outcome.steps.last().map(|step| step.stderr.clone()))
        .unwrap_or_default();
    assert!(
        outcome.status == status && said.contains(message),
        "{outcome:#?}"
    );
}

#[test]
fn verdicts_come_from_filecheck() {
    let test = |check: &str| {
        format!("; RUN: llc -mtriple=x86_64 < %s \\\n; RUN: | FileCheck %s\n; {check}{FUNCTION}")
    };
    check("t.ll", &test("CHECK: movl $42, %eax"), Status::Pass, "");
    check(
        "t.ll",
        &test("CHECK: movl $43"),
        Status::Fail,
        "t.ll:3:10: error: CHECK: expected string not found",
    );
    check(
        "t.ll",
        &test("CHECK: movl $43\n; XFAIL: *"),
        Status::Xfail,
        "",
    );
    check(
        "t.ll",
        &test("CHECK: movl $42\n; XFAIL: system-linux"),
        Status::Xpass,
        "",
    );
    check(
        "t.ll",
        &test("CHECK: movl $42, %eax").replace('\n', "\r\n"),
        Status::Pass,
        "",
    );
    let outcome = outcome("t.ll", &format!("\u{feff}{}", test("CHECK: movl $42")));
    assert_eq!((outcome.status, outcome.notes.len()), (Status::Pass, 1));
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_missing_target_or_tool_is_unsupported_behind_anything() {
    for wrapper in [
        "{}",
        "not {}",
        "not --crash {}",
        "{} || true",
        "{} 2>/dev/null | true",
    ] {
        for (command, reason) in [
            ("llc -mtriple=aarch64 %s", "no AArch64 target"),
            ("llc -march=thumb %s", "no ARM target"),
            ("%clang --target=riscv64 -c %s", "no RISCV target"),
            ("yaml2obj %s", "no yaml2obj"),
            ("opt -load-pass-plugin=x.so %s", "needs dlopen"),
        ] {
            check(
                "t.ll",
                &format!("; RUN: {}{FUNCTION}", wrapper.replace("{}", command)),
                Status::Unsupported,
                reason,
            );
        }
    }
    check(
        "t.ll",
        "; RUN: not llc -mtriple=madeup %s",
        Status::Pass,
        "madeup",
    );
    let opt =
        format!("; RUN: opt -mtriple=aarch64 -S %s | FileCheck %s{FUNCTION}; CHECK: ret i32 4");
    for (suite, digit, status) in [
        ("LLVM", 2, Status::Pass),
        ("LLVM", 3, Status::Unsupported),
        ("Standalone", 2, Status::Unsupported),
    ] {
        let mut test = test_of(&[("t.ll", &format!("{opt}{digit}"))]);
        test.suite.name = suite.to_owned();
        let outcome = run(
            &test,
            &repro_testkit::toolchain("22"),
            &RunOptions::default(),
        );
        assert_eq!(outcome.unwrap().status, status, "{suite} {digit}");
    }
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn crashes_look_native() {
    for (pragma, signal) in [("crash", 4), ("assert", 6), ("overflow_stack", 11)] {
        let outcome = outcome(
            "t.c",
            &format!("// RUN: %clang_cc1 %s\n#pragma clang __debug {pragma}\n"),
        );
        let step = &outcome.steps[0];
        assert_eq!(
            (outcome.status, step.ending.signal),
            (Status::Fail, Some(signal))
        );
        assert!(
            step.stderr
                .contains("Stack dump:\n0.\tProgram arguments: /llvm/bin/clang -cc1"),
            "{}",
            step.stderr
        );
        assert!(
            step.stderr
                .contains(" (anonymous namespace)::PragmaDebugHandler::"),
            "{}",
            step.stderr
        );
    }
    let crash = |wrapper| format!("// RUN: {wrapper} %s\n#pragma clang __debug crash\n");
    check("t.c", &crash("not --crash %clang_cc1"), Status::Pass, "");
    check("t.c", &crash("not %clang_cc1"), Status::Fail, "");
    check(
        "t.c",
        &crash("not %clang -c"),
        Status::Pass,
        "PLEASE ATTACH THE FOLLOWING FILES",
    );
}

#[test]
fn each_limit_ends_a_real_tool() {
    let clang = repro_testkit::wasm_clang();
    let doubling = String::from_iter((1..50).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)));
    let check = |text: &str, limits, status, reason: &str| {
        let outcome = run_limited(&clang, "t.cpp", text, limits);
        assert_eq!(
            (outcome.status, outcome.reason.as_deref()),
            (status, Some(reason))
        );
    };
    let endless = |flags| format!("// RUN: not %clang_cc1 {flags} %s || true\n{doubling}M49\n");
    let time = Duration::from_millis(300);
    check(
        &endless("-Eonly"),
        Limits {
            time,
            ..Limits::default()
        },
        Status::Timeout,
        "Reached timeout of 0.3 seconds",
    );
    check(
        &endless("-E"),
        Limits {
            output: 1 << 20,
            ..Limits::default()
        },
        Status::Unsupported,
        "output reached the 1 MiB limit",
    );
    check(
        &endless("-E -o %t"),
        Limits {
            files: 1 << 20,
            ..Limits::default()
        },
        Status::Unsupported,
        "files reached the 1 MiB size limit",
    );
    check(
        &endless("-Eonly"),
        Limits {
            memory: 100 << 20,
            ..Limits::default()
        },
        Status::Unsupported,
        "a tool reached the 100 MiB memory limit",
    );
}

#[test]
fn a_tool_that_starts_itself_reaches_the_depth_limit() {
    let link = "%clang --target=x86_64-linux --ld-path=%t.sh %t.sh";
    let text = format!(
        "// RUN: printf '#!/bin/sh\\n{link}' > %t.sh && chmod +x %t.sh\n// RUN: not {link}"
    );
    check("t.c", &text, Status::Unsupported, "depth limit of 16");
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn tools_see_a_fixed_world() {
    let text = "// RUN: env | FileCheck --check-prefix=ENV --implicit-check-not=CARGO %s\n// ENV: HOME=/home/user\n\
                // RUN: not cat /etc/passwd\n\
                // RUN: %clang -E %s | FileCheck %s\n// CHECK: \"Jan 1 2024\"\n__DATE__\n";
    check("t.c", text, Status::Pass, "");
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn one_digest_however_many_jobs() {
    let toolchain = repro_testkit::toolchain("22");
    let text = format!(
        "; RUN: llc < %s | grep 42\n; RUN: %clang -### --target=x86_64-linux %s\n; RUN: opt -time-passes -passes=dce %s -o /dev/null\n\
         ; RUN: llc %s -o relative.s\n; RUN: grep 42 relative.s\n; RUN: cd ..\n; RUN: pwd\n; RUN: false\n; RUN: llc < %s{FUNCTION}"
    );
    let with_jobs = |jobs| {
        let pool = repro_sandbox::thread_pool(jobs).unwrap();
        pool.install(|| run_limited(&toolchain, "t.ll", &text, Limits::default()))
    };
    let first = with_jobs(1);
    assert_eq!(
        (first.steps.len(), first.steps[6].stdout.as_str()),
        (8, "/\n")
    );
    for jobs in [1, 2, 2, 4, 4] {
        assert_eq!(with_jobs(jobs), first);
    }
}

#[test]
fn the_cache_notices_every_input() {
    let toolchain = repro_testkit::toolchain("22");
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let options = RunOptions {
        cache: Some(Cache::new(cache.path())),
        ..RunOptions::default()
    };
    let cancelled = RunOptions {
        cancel: Default::default(),
        ..options.clone()
    };
    cancelled.cancel.cancel();
    for (file, text, status) in [
        (
            "t.c",
            "// RUN: %clang -E %s\n// RUN: ls %S/Inputs | not grep bad\n#include \"Inputs/a.h\"",
            Status::Fail,
        ),
        ("Inputs/a.h", "", Status::Pass),
        ("Inputs/a.h", "#error", Status::Fail),
        ("Inputs/a.h", "#endif", Status::Fail),
        ("Inputs/a.h", "", Status::Pass),
        ("Inputs/bad", "", Status::Fail),
        (
            "lit.local.cfg",
            "config.unsupported = True",
            Status::Unsupported,
        ),
    ] {
        write_files(folder.path(), &[(file, text)]);
        let test = Test::locate(&folder.path().join("t.c")).unwrap();
        if status != Status::Unsupported {
            assert_eq!(run(&test, &toolchain, &cancelled), Err(RunError::Cancelled));
        }
        let outcome = run(&test, &toolchain, &options).unwrap();
        assert_eq!(outcome.status, status, "{file}");
        assert_eq!(
            run(&test, &toolchain, &cancelled),
            Ok(outcome),
            "it should have been recalled"
        );
    }
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn a_quick_start_gives_the_same_outcome_and_leaves_nothing_broken() {
    let optimized = repro_testkit::pack("16");
    let folder = repro_testkit::store()
        .folder(&optimized.description().name)
        .unwrap();
    let compiled = tempfile::tempdir().unwrap();
    let open = || {
        Arc::new(
            Toolchain::open(&folder, compiled.path())
                .unwrap()
                .with_quick_start(),
        )
    };
    let text = format!("; RUN: llc -O0 -mtriple=spirv64 < %s | grep Op{FUNCTION}");
    let expected = run_limited(&optimized, "t.ll", &text, Limits::default());
    assert_eq!(expected.status, Status::Pass);
    assert_eq!(
        run_limited(&open(), "t.ll", &text, Limits::default()),
        expected
    );

    // What a compile that was killed leaves behind.
    let entries = compiled
        .path()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let [code] = &Vec::from_iter(entries.filter(|entry| entry.is_dir()))[..] else {
        panic!("one compile was expected")
    };
    std::fs::write(code.join("code"), "cut off").unwrap();
    std::fs::rename(code, code.with_extension("partial")).unwrap();
    let again = open();
    assert_eq!(
        run_limited(&again, "t.ll", &text, Limits::default()),
        expected
    );
    assert_eq!(again.is_unoptimized(), cfg!(target_arch = "x86_64"));
}

#[test]
fn the_cache_holds_what_the_run_read_even_if_that_changed_meanwhile() {
    let toolchain = repro_testkit::toolchain("22");
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let options = RunOptions {
        cache: Some(Cache::new(cache.path())),
        ..RunOptions::default()
    };
    write_files(
        folder.path(),
        &[
            ("t.test", "RUN: grep good %S/in && cat %S/later"),
            ("in", "good"),
        ],
    );
    let located = Test::locate(&folder.path().join("t.test")).unwrap();
    let source = Spoiler(located.source.clone(), folder.path().join("in"));
    let test = Test {
        source: Node::Lazy(LazyFolder::new(source)),
        ..located
    };
    assert_eq!(
        run(&test, &toolchain, &options).unwrap().status,
        Status::Pass
    );
    assert_eq!(
        run(&test, &toolchain, &options).unwrap().status,
        Status::Fail
    );
}

/// A folder in which looking for `later` changes another file.
struct Spoiler(Node, std::path::PathBuf);

impl FolderSource for Spoiler {
    fn names(&self) -> std::io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn child(&self, name: &str) -> std::io::Result<Option<Node>> {
        match name {
            "later" => std::fs::write(&self.1, "poor").map(|()| Some(Node::file(""))),
            _ => self.0.try_child(name),
        }
    }
}

#[test]
fn a_tests_name_may_hold_anything() {
    let text = "; RUN: opt -S %s -o %t && FileCheck '%s' < \"%t\" && cat %S/%basename_t\n; CHECK: ret i32 42";
    for name in [
        "t (1).ll",
        "my test.ll",
        "it's.ll",
        "a\"b.ll",
        "$HOME;*.ll",
        "%t/100%s.ll",
    ] {
        check(name, &format!("{text}{FUNCTION}"), Status::Pass, "");
    }
}
