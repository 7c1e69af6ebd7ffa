//! Turns a crash of clang's optimizer or back end into one of opt or llc, whose IR shrinks better.

use std::time::Duration;

use repro_sandbox::{Shell, shell};

use super::isolate::{INPUT, Invocation, Isolated};

/// The options that say where clang stops.
const ACTIONS: [&str; 6] = [
    "-c",
    "-S",
    "-emit-obj",
    "-emit-llvm",
    "-emit-llvm-bc",
    "-emit-codegen-only",
];

/// Nothing if clang's front end does not get through the source.
pub fn to_ir(
    Isolated { command, input }: &Isolated,
    shell: &mut Shell,
    time: Duration,
) -> Option<Isolated> {
    let has = |wanted: &str| command.words.iter().any(|word| word == wanted);
    if matches!(command.suffix.as_str(), "ll" | "mir") || has("-fsyntax-only") {
        return None;
    }
    let file = format!("/tmp/lowered.{}", command.suffix);
    shell.fs().write(&file, input.as_bytes()).ok()?;
    let kept = command
        .words
        .iter()
        .filter(|word| !ACTIONS.contains(&word.as_str()));
    let mut line =
        Vec::from_iter(kept.map(|word| shell::quote(&word.replace(INPUT, &file)))).join(" ");
    let is_gpu = matches!(command.suffix.as_str(), "hip" | "hipi" | "cu" | "cui")
        || has("hip")
        || has("-xhip");
    let skip = match has("-cc1") {
        true => " -disable-llvm-passes",
        false => {
            line += if is_gpu {
                " --cuda-device-only -S"
            } else {
                " -S"
            };
            " -Xclang -disable-llvm-passes"
        }
    };
    let mut emit = |number, more| {
        let ran = shell.run(&format!("{line} -emit-llvm -o -{more}"), number, time);
        ran.exit
            .is_ok_and(|exit| exit.is_success())
            .then(|| String::from_utf8_lossy(&ran.stdout).into_owned())
    };
    let level = command
        .words
        .iter()
        .rev()
        .find_map(|word| word.strip_prefix("-O"));
    let level = level.unwrap_or(if is_gpu { "3" } else { "0" });
    let (mut words, ir) = match emit(0, "") {
        Some(ir) => {
            let level = if matches!(level, "0" | "1" | "3") {
                level
            } else {
                "2"
            };
            let cpu = ir
                .split("\"target-cpu\"=\"")
                .nth(1)
                .and_then(|rest| rest.split('"').next());
            let words = ["llc".to_owned(), format!("-O{level}")].into_iter();
            (
                Vec::from_iter(words.chain(cpu.map(|cpu| format!("-mcpu={cpu}")))),
                ir,
            )
        }
        None => {
            let level = if matches!(level, "0" | "2" | "3" | "s" | "z") {
                level
            } else {
                "1"
            };
            (
                vec![
                    "opt".to_owned(),
                    "-S".to_owned(),
                    format!("-passes=default<O{level}>"),
                ],
                emit(1, skip)?,
            )
        }
    };
    let passed_on = command
        .words
        .array_windows()
        .filter(|[before, _]| before == "-mllvm");
    words.extend(passed_on.map(|[_, option]| option.clone()));
    let (suffix, is_relative) = (String::new(), false);
    Some(Isolated::new(
        Invocation {
            words,
            suffix,
            is_relative,
        },
        &ir,
    ))
}
