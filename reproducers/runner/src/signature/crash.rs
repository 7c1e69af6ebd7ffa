//! Reads what LLVM prints as it dies.

use repro_model::{CrashReport, FailureKind};
use repro_sandbox::Exit;
use repro_sandbox::fs::path;

use super::{Cause, shorten};
use crate::fold;
use crate::record::ending_of;

const KEPT_FRAMES: usize = 16;
/// How many frames tell apart two crashes that left no message.
const TELLING_FRAMES: usize = 3;

/// The frames of dying itself.
const DYING: [&str; 17] = [
    "SignalHandler",
    "CrashRecoverySignalHandler",
    "__restore_rt",
    "gsignal",
    "pthread_kill",
    "__pthread_kill",
    "_nl_load_domain",
    "fatal_signal",
    "abort",
    "raise",
    "__assert_fail",
    "llvm::llvm_unreachable_internal",
    "llvm::report_fatal_error",
    "llvm::reportFatalInternalError",
    "llvm::reportFatalUsageError",
    "llvm::sys::",
    "LLVMErrorHandler",
];

/// How the names of functions start that check their arguments. A fault there is the caller's.
const HELPERS: &str = "std:: cast dyn_cast isa Cast APInt APFloat detail:: Small Dense ArrayRef \
    StringRef BitVector KnownBits Expected Error:: TypeSize ilist IRBuilder TargetFolder Constant \
    Value:: User:: Use:: Type:: VectorType FixedVectorType IntegerType Instruction:: PHINode \
    BinaryOperator CallInst CallBase ICmpInst SelectInst ShuffleVectorInst DataLayout EVT MVT LLT \
    SDNode SDValue SelectionDAG::get MachineOperand MachineInstr:: MachineInstrBuilder Register:: \
    MachineRegisterInfo MachineIRBuilder";

/// The clang driver only exits with an error when its child dies, so a stack dump counts too.
pub(super) fn read(program: &str, exit: Exit, outputs: &[&str]) -> Option<Cause> {
    let dumped = outputs.iter().find_map(|output| {
        let start = output.rfind("Stack dump:\n")?;
        Some(output.split_at(start))
    });
    let (before, dump) = match (dumped, exit) {
        (Some(_), Exit::Code(_)) if program == "FileCheck" => return None,
        (Some(parts), _) => parts,
        (None, Exit::Signal(_)) => {
            let mut traced = outputs.iter().filter(|output| output.contains("#0 "));
            let output = *traced.next().or(outputs.first())?;
            (output, output)
        }
        (None, Exit::Code(_)) => {
            let mut causes = outputs.iter().filter_map(|output| fatal_error(output));
            return causes.next();
        }
    };
    let mut report = stack(dump);
    let callers = report.frames.iter().filter(|frame| !is_helper(frame));
    let callers = Vec::from_iter(callers.take(TELLING_FRAMES).cloned());
    let caller = callers.first().cloned().unwrap_or_default();
    let is_in_helper = report.frames.first().is_some_and(|frame| is_helper(frame));

    let mut cause = if let Some((condition, file, function)) = assertion(before) {
        report.source_file = Some(file.to_owned());
        // A function's own name does not depend on what was inlined, as the frames do.
        let is_vague = function.starts_with("run") || function.starts_with("operator");
        let site = match is_in_helper || is_vague || file.ends_with(".h") {
            true => &caller,
            false => &function,
        };
        let quoted = condition.split_once('"').map(|(_, rest)| rest);
        let quoted = quoted.and_then(|rest| Some(rest.rsplit_once('"')?.0.replace("\" \"", "")));
        let said = quoted.map_or(format!("`{condition}`"), |text| format!("\"{text}\""));
        Cause {
            summary: format!("assertion {said} in {site}"),
            key: format!("{condition} {file} {}", owner(site)),
            ..Cause::new(FailureKind::Assertion, condition.to_owned())
        }
    } else if let Some((message, file)) = unreachable(before) {
        report.source_file = Some(file.to_owned());
        Cause {
            summary: format!("unreachable \"{message}\" in {caller}"),
            key: format!("{} {file} {}", fold::operands(&message), owner(&caller)),
            ..Cause::new(FailureKind::Unreachable, message)
        }
    } else if let Some(cause) = fatal_error(before) {
        // The pass plays no part, since newer releases print no stack dump for some errors.
        cause
    } else {
        let ending = match exit {
            Exit::Signal(_) => ending_of(exit).to_string(),
            Exit::Code(_) => "a crash".to_owned(),
        };
        let site = callers.first().map(|frame| format!(" in {frame}"));
        Cause {
            key: format!("{ending} {:?} {callers:?}", report.pass),
            ..Cause::new(FailureKind::Crash, ending + &site.unwrap_or_default())
        }
    };
    if let Some(pass) = &report.pass {
        cause.summary += &format!(", pass {pass}");
    }
    cause.crash = Some(report);
    Some(cause)
}

/// The condition, file and function in a pack's `Assertion failed: CONDITION (FILE: FUNCTION: LINE)`,
/// or in glibc's ``PROGRAM: FILE:LINE: DECLARATION: Assertion `CONDITION' failed.``
fn assertion(output: &str) -> Option<(&str, &str, String)> {
    if let Some((before, after)) = output.rsplit_once(": Assertion `") {
        let (condition, _) = after.split_once("' failed")?;
        let mut places = before.lines().next_back()?.splitn(3, ": ").skip(1);
        let (file, declaration) = (
            places.next()?.rsplit_once(':')?.0,
            frame_name(places.next()?),
        );
        let function = declaration
            .rsplit("::")
            .next()?
            .trim_start_matches(['*', '&']);
        return Some((condition, path::file_name(file), function.to_owned()));
    }
    let text = output.rsplit_once("Assertion failed: ")?.1.lines().next()?;
    let (text, _line) = text.rsplit_once(": ")?;
    let (text, function) = text.rsplit_once(": ")?;
    let (condition, file) = text.rsplit_once(" (")?;
    Some((condition, path::file_name(file), function.to_owned()))
}

/// The message and file in `MESSAGE\nUNREACHABLE executed at FILE:LINE!`.
fn unreachable(output: &str) -> Option<(String, &str)> {
    let (before, after) = output.rsplit_once("UNREACHABLE executed")?;
    let file = after.lines().next()?.rsplit_once(':').unwrap_or_default().0;
    let message = before.lines().next_back().unwrap_or_default();
    Some((fold::message(&shorten(message)), path::file_name(file)))
}

fn fatal_error(output: &str) -> Option<Cause> {
    let marks = ["LLVM ERROR: ", "error in backend: "];
    let (before, after) = marks.iter().find_map(|mark| output.rsplit_once(mark))?;
    let mut message = fold::message(&shorten(after.lines().next()?));
    let mut key = match message.split_once("Cannot select: ") {
        // The operands of a node say where it was, and only its type and opcode what it is.
        Some((_, node)) if let Some((result, operation)) = node.split_once(" = ") => {
            let opcode = operation.split([' ', '<']).next().unwrap_or_default();
            let result = result.split_once(": ").map_or(result, |(_, types)| types);
            format!("Cannot select: {result} = {opcode}")
        }
        _ => message.clone(),
    };
    // The verifiers end on the same words whatever they found.
    if let Some(finding) = verifier_finding(&message, before) {
        message = format!("{}: {finding}", message.trim_end_matches(['.', '!']));
        key.clone_from(&message);
    }
    Some(Cause {
        summary: format!("fatal error \"{message}\""),
        key: fold::operands(&key),
        ..Cause::new(FailureKind::FatalError, message)
    })
}

/// What a verifier found first, and in what kind of instruction. `before` precedes its `message`.
pub(super) fn verifier_finding(message: &str, before: &str) -> Option<String> {
    let (finding, subject) = if message.contains("machine code errors") {
        let report = before.split("*** Bad machine code: ").nth(1)?;
        let instruction = report
            .lines()
            .find_map(|line| line.strip_prefix("- instruction: "));
        let is_opcode = |word: &&str| word.starts_with(char::is_uppercase);
        let opcode = instruction.and_then(|it| it.split_whitespace().find(is_opcode));
        (report.lines().next()?.trim_end_matches(" ***"), opcode)
    } else if message.starts_with("Broken ") || message.ends_with("module is broken!") {
        let is_finding =
            |line: &str| line.starts_with(char::is_alphabetic) && !line.contains("warning");
        let mut lines = before.lines().skip_while(|line| !is_finding(line));
        (lines.next()?, lines.next().and_then(ir_subject))
    } else {
        return None;
    };
    let subject = subject
        .map(|subject| format!(" ({subject})"))
        .unwrap_or_default();
    Some(fold::message(&shorten(finding)) + &subject)
}

/// The intrinsic that a line of IR names, or else its opcode.
fn ir_subject(line: &str) -> Option<&str> {
    match line.find("@llvm.") {
        Some(start) => line[start..].split(['(', ' ']).next(),
        None => {
            let instruction = line.strip_prefix("  ")?;
            let operation = instruction.split_once(" = ").map_or(instruction, |it| it.1);
            operation.split(' ').next()
        }
    }
}

fn stack(dump: &str) -> CrashReport {
    let mut report = CrashReport::default();
    for line in dump.lines().map(str::trim_start) {
        if let Some((_, entry)) = line.split_once(".\tRunning pass ") {
            let mut quoted = entry.split(['\'', '"']).skip(1).step_by(2);
            // A pass's parameters, in angle brackets, grow from release to release.
            report.pass = quoted
                .next()
                .and_then(|pass| pass.split('<').next())
                .map(shorten);
            let function = quoted.next().filter(|_| entry.contains(" on function "));
            report.function = function.map(|name| shorten(name.trim_start_matches('@')));
        } else if let Some((depth, frame)) =
            line.strip_prefix('#').and_then(|it| it.split_once(' '))
            && depth.parse::<u32>().is_ok()
        {
            let name = frame_name(without_location(frame));
            let is_dying = DYING.iter().any(|start| name.starts_with(start));
            if !is_dying && !name.is_empty() && report.frames.last() != Some(&name) {
                report.frames.push(name);
            }
            if report.frames.len() == KEPT_FRAMES {
                break;
            }
        }
    }
    report
}

/// A native frame is an address, a function if it is known, and then a library or a source file.
fn without_location(frame: &str) -> &str {
    let Some((_, rest)) = frame.strip_prefix("0x").and_then(|it| it.split_once(' ')) else {
        return frame;
    };
    rest.rsplit_once(' ').map_or("", |(function, _)| function)
}

/// A demangled function without its return type, template arguments and parameters.
pub(super) fn frame_name(frame: &str) -> String {
    // ThinLTO adds this, and a hash of the build, to private functions.
    let frame = frame.split(".llvm.").next().unwrap_or(frame);
    let frame = frame.replace("(anonymous namespace)::", "");
    let frame = frame.trim_start_matches("decltype(auto) ");
    let (mut name, mut depth) = (String::new(), 0_usize);
    let mut rest = frame;
    while let Some(character) = rest.chars().next() {
        if depth == 0 && name.ends_with("::operator") {
            let end = rest[character.len_utf8()..].find('(');
            name += end.map_or(rest, |end| &rest[..end + character.len_utf8()]);
            break;
        }
        match character {
            '(' if depth == 0 => break,
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 => name.clear(),
            _ if depth == 0 => name.push(character),
            _ => {}
        }
        rest = &rest[character.len_utf8()..];
    }
    shorten(&name)
}

/// A function's name, or for a pass's entry point its class's, which both pass managers share.
fn owner(function: &str) -> &str {
    let Some((class, _)) = function.rsplit_once("::run") else {
        return function;
    };
    let suffixes = ["Pass", "Legacy", "Impl"].iter();
    suffixes.fold(class.trim_start_matches("llvm::"), |class, suffix| {
        class.trim_end_matches(suffix)
    })
}

fn is_helper(frame: &str) -> bool {
    let name = frame
        .strip_prefix("llvm::")
        .or(frame.starts_with("std::").then_some(frame));
    name.is_some_and(|name| {
        HELPERS
            .split_whitespace()
            .any(|start| name.starts_with(start))
    })
}
