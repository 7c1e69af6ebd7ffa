use repro_sandbox::Exit;

use super::crash::frame_name;
use super::*;

fn crash(message: &str, frames: &[&str]) -> Signature {
    let frames = ["fatal_signal", "abort"].iter().chain(frames).enumerate();
    let frames = String::from_iter(frames.map(|(depth, name)| format!(" #{depth} {name}\n")));
    let output = format!(
        "{message}\nStack dump:\n0.\tProgram arguments: /llvm/bin/llc /src/a.ll\n\
         1.\tRunning pass 'Manager' on module '/src/a.ll'.\n\
         2.\tRunning pass 'Select' on function '@f'\n{frames}"
    );
    read(1, "llc", Exit::Signal(Exit::SIGABRT), &[&output])
}

fn error(program: &str, output: &str) -> Signature {
    read(1, program, Exit::Code(1), &[output])
}

#[test]
fn an_assertion_is_the_same_from_another_line_and_after_inlining() {
    let message = |line| format!("Assertion failed: N && \"Empty\" (lib/A.cpp: lower: {line})");
    let old = crash(&message(7), &["__assert_fail", "lower(int)", "run()"]);
    let new = crash(&message(90), &["__assert_fail", "run()"]);
    assert_eq!(old.id, new.id);
    assert_eq!(old.summary, "assertion \"Empty\" in lower, pass Select");
    let report = old.crash.unwrap();
    assert_eq!(report.function.as_deref(), Some("f"));
    assert_eq!(report.frames, ["lower", "run"]);
}

#[test]
fn an_assertion_in_a_helper_is_known_by_its_caller() {
    let message = "Assertion failed: isa<To>(V) (include/Casting.h: cast: 5)";
    let from = |caller| crash(message, &["auto llvm::cast<A, B>(B*)", caller]);
    assert_ne!(from("one()").id, from("two()").id);
    assert_eq!(from("one()").id, from("one(int)").id);
    assert_eq!(from("Sink::runOnFunction()").id, from("SinkImpl::run()").id);
    assert_ne!(from("Sink::run()").id, from("Hoist::run()").id);
}

#[test]
fn a_silent_crash_is_known_by_its_top_frames() {
    let of = |frames| crash("", frames).id;
    assert_ne!(of(&["a()", "b()"]), of(&["a()", "c()"]));
    assert_eq!(of(&["a()", "a()", "b()"]), of(&["a()", "b()"]));
}

#[test]
fn verifier_errors_are_known_by_what_was_found() {
    let of = |finding, count| {
        let message = format!(
            "*** Bad machine code: {finding} ***\nLLVM ERROR: Found {count} machine code errors."
        );
        crash(&message, &[]).id
    };
    assert_eq!(of("Too few operands", 1), of("Too few operands", 3));
    assert_ne!(of("Too few operands", 1), of("Illegal register", 1));
}

#[test]
fn verifier_errors_in_different_instructions_differ() {
    let machine = |opcode| {
        let report =
            format!("*** Bad machine code: No ***\n- instruction: 16B\t%1:gr32 = {opcode} %0");
        crash(
            &format!("{report}\nLLVM ERROR: Found 1 machine code errors."),
            &[],
        )
        .id
    };
    assert_ne!(machine("ADD32rr"), machine("MOV32rr"));
    let ir = |line| {
        crash(
            &format!("no good\n{line}\nLLVM ERROR: Broken module found"),
            &[],
        )
        .id
    };
    assert_eq!(ir("  %a = add i8 1, 2"), ir("  %0 = add nsw i32 %x, 2"));
    assert_ne!(ir("  %a = add i8 1, 2"), ir("  %a = load i8, ptr %p"));
    assert_ne!(ir("ptr @llvm.frexp.f32"), ir("ptr @llvm.coro.end"));
}

#[test]
fn a_node_that_cannot_be_selected_is_known_by_its_type_and_opcode() {
    let of = |node| crash(&format!("LLVM ERROR: Cannot select: {node}"), &[]).id;
    assert_eq!(
        of("t5: f16 = fma t1, t2"),
        of("0x26e76c0: f16 = fma t9, t9")
    );
    assert_ne!(of("t5: f16 = fma t1, t2"), of("t5: f16 = frem t1, t2"));
}

#[test]
fn a_check_points_into_the_test_and_the_input() {
    let signature = error(
        "FileCheck",
        "a.c:1:1: error: the compiler's\n\
         /src/t.ll:20:12: error: A-NEXT: expected string not found in input\n; A-NEXT: imul\n ^\n\
         <stdin>:8:9: note: scanning from here\nf:\n ^\n\
         <stdin>:9:2: note: possible intended match here\n mul\n ^\n",
    );
    assert_eq!(
        signature.summary,
        "the check at line 20 fails: A-NEXT: imul"
    );
    let check = signature.check.unwrap();
    assert_eq!((check.line, check.input_line), (20, Some(9)));
    assert_eq!(check.input_text.as_deref(), Some("mul"));
}

#[test]
fn an_error_is_known_without_its_folders_and_advice() {
    let unknown = "opt: Unknown command line argument '-x'.  Try: '/llvm/bin/opt --help'";
    assert_eq!(
        error("opt", unknown).message,
        "opt: Unknown command line argument '-x'."
    );
    let of = |text| error("llc", text).id;
    assert_eq!(
        of("llc: /a/t.ll:3:1: error: no"),
        of("llc: /b/c/t.ll:3:1: error: no")
    );
    assert_ne!(
        of("llc: t.ll:3:1: error: no"),
        of("llc: t.ll:3:1: error: other")
    );
}

#[test]
fn a_frame_is_reduced_to_its_name() {
    for (frame, name) in [
        (
            "(anonymous namespace)::A::run(llvm::B<int>&) const",
            "A::run",
        ),
        ("llvm::X* llvm::f<void (*)(int), llvm::Y>(int)", "llvm::f"),
        (
            "llvm::Vector<int>::operator[](unsigned long)",
            "llvm::Vector::operator[]",
        ),
        ("llvm::A::run(int) (.llvm.123)", "llvm::A::run"),
        ("lstep.llvm.123", "lstep"),
        ("llvm::A::operator()(int)", "llvm::A::operator()"),
        ("llvm::A::operator<(llvm::A)", "llvm::A::operator<"),
    ] {
        assert_eq!(frame_name(frame), name);
    }
}
