//! The matrix, diffs, bisection and reduction, on real toolchains.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use repro_compare::bisect::{
    self, Bisector, Builder, Built, Commits, Conclusion, Direction, Needs,
};
use repro_compare::diff::{Diff, DiffOptions, LineChange};
use repro_compare::reduce::{ReduceError, Reduced, Reducer};
use repro_compare::{Cell, Matrix, markdown};
use repro_model::{FailureKind, Signature};
use repro_runner::{RunError, RunOptions, Test, gallery, run};
use repro_sandbox::Toolchain;
use repro_testkit::toolchain;

/// Since LLVM 20, InstCombine adds `nuw` to this address.
const GAINS_A_FLAG: &str = "\
; RUN: opt -passes=early-cse,instcombine,dce -S %s | FileCheck %s
define ptr @next(ptr %p) {
; CHECK: getelementptr inbounds i8
  %q = getelementptr inbounds i8, ptr %p, i64 4
  ret ptr %q
}
";

const CANNOT_SELECT: &str = "\
define i32 @bystander(i32 %a) {
  %b = mul i32 %a, 3
  ret i32 %b
}
define i32 @wait(i32 %a) {
  %b = add i32 %a, 1
  call void @llvm.amdgcn.s.barrier()
  ret i32 %b
}
declare void @llvm.amdgcn.s.barrier()
";

fn one(text: &str) -> Test {
    named("t.ll", text)
}

fn named(name: &str, text: &str) -> Test {
    let bundle = repro_runner::draft::new(
        Some(name.into()),
        text.to_owned().into(),
        Default::default(),
    );
    bundle.unwrap().test()
}

fn bisector<'a>(test: &'a Test, options: &'a RunOptions) -> Bisector<'a> {
    Bisector {
        test,
        options,
        any_failure: false,
        by_output: false,
        on_probe: &|_| {},
    }
}

fn diff(test: &Test, toolchains: &[Arc<Toolchain>; 2], options: DiffOptions) -> Diff {
    let [before, after] = toolchains.each_ref().map(Cell::new);
    Diff::run(test, [&before, &after], &RunOptions::default(), &options).unwrap()
}

fn signature(toolchain: &Arc<Toolchain>, line: &str, body: &str) -> Signature {
    let outcome = run(
        &one(&format!("; RUN: {line}\n{body}")),
        toolchain,
        &RunOptions::default(),
    );
    outcome.unwrap().signature.unwrap()
}

fn reduced(toolchain: &Arc<Toolchain>, test: &Test) -> Result<Reduced, ReduceError> {
    let reducer = Reducer {
        test,
        options: &RunOptions::default(),
        time: Duration::from_secs(600),
        stop: &Default::default(),
        on_progress: Arc::new(|_| {}),
    };
    reducer.failure(std::slice::from_ref(toolchain))
}

#[test]
fn a_matrix_keeps_its_order_and_explains_its_change() {
    let toolchains = ["22", "19"].map(toolchain);
    let (test, options, seen) = (one(GAINS_A_FLAG), RunOptions::default(), Mutex::new(vec![]));
    let cells = Cell::grid(&toolchains, &[]);
    let on_cell = |index, _: &_| seen.lock().unwrap().push(index);
    let mut matrix = Matrix::run(&test, &cells, &options, &on_cell).unwrap();
    assert_eq!(seen.lock().unwrap().len(), 2);
    assert_eq!(matrix.runs[0].toolchain, toolchains[0].description().name);
    assert!(
        matrix
            .verdict
            .replace("native-", "")
            .starts_with("passes on 19."),
        "{}",
        matrix.verdict
    );

    matrix.explain(&test, &cells, &options).unwrap();
    let stored: Matrix = serde_json::from_value(serde_json::to_value(&matrix).unwrap()).unwrap();
    assert_eq!(stored, matrix);
    let report = markdown::matrix(&stored, "repro run t.ll");
    assert!(
        report.contains("\n+  %q = getelementptr inbounds nuw i8"),
        "{report}"
    );

    options.cancel.cancel();
    assert_eq!(
        Matrix::run(&test, &cells, &options, &on_cell),
        Err(RunError::Cancelled)
    );
}

#[test]
fn a_crash_has_one_signature_wherever_its_message_goes() {
    let toolchain = toolchain("22");
    let of = |rest| {
        signature(
            &toolchain,
            &format!("llc -mtriple=x86_64-- < %s {rest}"),
            CANNOT_SELECT,
        )
    };
    let plain = of("");
    assert_eq!(plain.kind, FailureKind::FatalError);
    assert_eq!(
        plain.crash.as_ref().unwrap().function.as_deref(),
        Some("wait")
    );
    for rest in [
        "| FileCheck %s",
        "2>&1 | FileCheck %s",
        "2> %t",
        "> %t 2>&1",
        "> %t | count 0",
    ] {
        assert_eq!(of(rest).id, plain.id, "{rest}");
    }
}

#[test]
fn a_signature_blames_the_command_that_ended_the_line() {
    let toolchain = toolchain("22");
    let of = |line| signature(&toolchain, line, "; CHECK: absent");
    assert_eq!(
        of("not opt -S %s").summary,
        "opt succeeded, but should have failed"
    );
    assert_eq!(
        of("opt --bogus || echo a | FileCheck %s")
            .check
            .unwrap()
            .line,
        2
    );
    assert_eq!(
        of("opt --bogus 2>&1 | FileCheck %s").message,
        "opt: Unknown command line argument '--bogus'."
    );
}

#[test]
fn a_diff_shows_what_was_piped_and_names_the_pass() {
    let toolchains = ["19", "22"].map(toolchain);
    let options = DiffOptions {
        passes: true,
        ..DiffOptions::default()
    };
    let diff = diff(
        &one(&format!("; RUN: true\n{GAINS_A_FLAG}")),
        &toolchains,
        options,
    );
    let output = &diff.steps[0].outputs[0];
    assert_eq!(output.name, "opt | FileCheck");
    let lines = output.hunks[0]
        .lines
        .iter()
        .filter(|line| line.change == LineChange::Added);
    let marked = lines
        .flat_map(|line| &line.spans)
        .filter(|span| span.changed);
    assert_eq!(
        String::from_iter(marked.map(|span| span.text.trim())),
        "nuw"
    );
    assert_eq!(diff.passes.unwrap().first.unwrap().pass, "InstCombinePass");
}

#[test]
fn a_spelling_that_decides_the_test_is_not_folded() {
    let toolchains = ["19", "22"].map(toolchain);
    let test = one(
        "; RUN: opt -passes=function-attrs -S %s | FileCheck %s\n; CHECK: nocapture\n\
                    define i8 @f(ptr %p) {\n  %v = load i8, ptr %p\n  ret i8 %v\n}\n",
    );
    let options = DiffOptions {
        passes: true,
        ..DiffOptions::default()
    };
    let first = diff(&test, &toolchains, options).passes.unwrap().first;
    assert_eq!(first.unwrap().pass, "PostOrderFunctionAttrsPass");
}

#[test]
fn a_version_banner_differs_only_when_raw() {
    let toolchains = ["19", "22"].map(toolchain);
    let test = one("; RUN: opt --version > %t.all; grep 'LLVM version' %t.all > %t; rm %t.all");
    assert!(!diff(&test, &toolchains, DiffOptions::default()).differs());
    let raw = diff(
        &test,
        &toolchains,
        DiffOptions {
            raw: true,
            ..DiffOptions::default()
        },
    );
    assert!(
        raw.steps[0]
            .outputs
            .iter()
            .any(|output| output.name.ends_with("t.ll.tmp"))
    );
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn releases_that_cannot_run_the_test_are_skipped() {
    let toolchains = ["19", "21", "22"].map(toolchain);
    let name = |index: usize| toolchains[index].description().name.clone();
    let (test, options) = (
        gallery::find("rocm-abi-6").unwrap().bundle().test(),
        RunOptions::default(),
    );
    let bisector = bisector(&test, &options);
    let found = bisector.toolchains(&toolchains).unwrap();
    assert_eq!((found.before, found.after), (Some(name(0)), Some(name(2))));
    assert_eq!(
        (found.skipped, found.direction),
        (vec![name(1)], Some(Direction::Regression))
    );
    assert_eq!(
        bisector.toolchains(&toolchains[..2]).unwrap().result,
        Conclusion::Inconclusive
    );
}

#[test]
fn layouts_are_bisected_by_signature_unless_any_failure_will_do() {
    let toolchain = toolchain("22");
    let (test, options) = (
        gallery::find("rocm-abi-6").unwrap().bundle().test(),
        RunOptions::default(),
    );
    for any_failure in [false, true] {
        let bisector = Bisector {
            any_failure,
            ..bisector(&test, &options)
        };
        let found = bisector
            .layouts(&toolchain, &bisect::numbered_layouts())
            .unwrap();
        assert_eq!(
            (found.before.unwrap(), found.after.unwrap()),
            ("6.2".into(), "6.4".into())
        );
        assert_eq!(found.direction, Some(Direction::Fix));
        assert_eq!(found.other_changes.is_empty(), any_failure);
    }
}

#[test]
fn passes_are_bisected_or_else_named_by_the_stack_dump() {
    let toolchain = toolchain("22");
    let blame = |text: &str| {
        bisector(&one(text), &RunOptions::default())
            .passes(&toolchain)
            .unwrap()
    };
    assert_eq!(blame(GAINS_A_FLAG).pass.as_deref(), Some("instcombine"));
    let quiet = GAINS_A_FLAG.replace(
        "| FileCheck",
        "2>&1 | FileCheck --implicit-check-not=BISECT",
    );
    assert_eq!(blame(&quiet).pass.as_deref(), Some("instcombine"));
    let required = blame(&format!(
        "; RUN: llc -mtriple=x86_64-- < %s\n{CANNOT_SELECT}"
    ));
    assert_eq!(
        required.pass.as_deref(),
        Some("X86 DAG->DAG Instruction Selection")
    );
    assert_eq!(blame("; RUN: opt -S %s").result, Conclusion::Inconclusive);
}

/// Two releases stand for the builds before and after commit 11, and commit 10 does not build.
struct TwoReleases;

impl Builder for TwoReleases {
    type Error = RunError;

    fn at_hand(&self, _: &Needs) -> Result<BTreeSet<String>, RunError> {
        Ok(BTreeSet::new())
    }

    fn build(&mut self, commit: &str, needs: &Needs) -> Result<Built, RunError> {
        assert_eq!(Vec::from_iter(&needs.tools), ["FileCheck", "opt"]);
        assert_eq!(Vec::from_iter(&needs.targets), ["X86"]);
        Ok(match commit.parse::<u32>().unwrap() {
            10 => Built::Broken {
                reason: "it does not compile",
                errors: String::new(),
            },
            number => Built::Toolchain(toolchain(if number > 10 { "22" } else { "19" })),
        })
    }
}

#[test]
fn commits_are_built_with_only_what_the_test_needs() {
    let (test, options) = (one(GAINS_A_FLAG), RunOptions::default());
    for is_open in [false, true] {
        let commits = Commits {
            hashes: (0..16).map(|number| number.to_string()).collect(),
            is_open,
        };
        let found = bisector(&test, &options).commits(&commits, &mut TwoReleases);
        let found = found.unwrap();
        assert_eq!(
            (found.before.unwrap(), found.after.unwrap()),
            ("9".into(), "11".into())
        );
        assert_eq!(found.skipped, ["10"]);
        assert!(found.steps.len() <= 8);
    }
}

#[test]
fn a_crash_is_reduced_from_whatever_its_command_read() {
    let toolchain = toolchain("22");
    let llc = "llc -mtriple=x86_64-- -O0";
    for line in [
        format!("llvm-as %s -o %t.bc\n; RUN: {llc} %t.bc -o %t.s"),
        format!("opt -S %s | not {llc} 2>&1 | count 1"),
    ] {
        let original = signature(&toolchain, &line, CANNOT_SELECT);
        let bundle = reduced(&toolchain, &one(&format!("; RUN: {line}\n{CANNOT_SELECT}")))
            .unwrap()
            .bundle;
        let small = bundle.test();
        let text = String::from_utf8(small.read(&small.path).unwrap().to_vec()).unwrap();
        assert!(
            !text.contains("bystander") && !text.contains("add i32"),
            "{text}"
        );
        let outcome = run(&small, &toolchain, &RunOptions::default()).unwrap();
        assert_eq!(outcome.signature.unwrap().id, original.id);
    }
}

#[test]
fn machine_code_is_reduced_too() {
    let toolchain = toolchain("19");
    let text = "\
# RUN: llc -mtriple x86_64-- -run-pass=legalizer -o - %s
---
name: broken
body: |
  bb.0:
    NOOP
    %0:_(s32) = COPY $edi
    %1:_(s32) = G_SMULFIX %0, %0, 2
    $eax = COPY %1
    RET 0, implicit $eax
...
";
    let small = reduced(&toolchain, &named("t.mir", text))
        .unwrap()
        .bundle
        .test();
    let text = String::from_utf8(small.read("reduced.mir").unwrap().to_vec()).unwrap();
    assert!(
        text.contains("G_SMULFIX") && !text.contains("NOOP"),
        "{text}"
    );
}

#[test]
fn a_test_that_passes_is_not_reduced() {
    let toolchain = toolchain("22");
    let refusal = reduced(&toolchain, &one("; RUN: opt -S %s")).err().unwrap();
    assert!(
        matches!(refusal, ReduceError::NothingToKeep(_)),
        "{refusal}"
    );
}
