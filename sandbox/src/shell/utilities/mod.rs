//! The small programs that RUN lines use beside LLVM's tools. An option that one of them lacks
//! leaves the step unjudged.

mod call;
mod compare;
mod edits;
mod files;
mod od;
mod pace;
mod pattern;
mod search;
mod sed;
mod text;

use std::sync::Arc;

use self::call::{Call, Failure, Status};
use super::run_script;
use crate::process::{Exit, Launch};
use crate::step::StepState;
use crate::{Halt, Unsupported};

type Utility = fn(&mut Call) -> Status;

const UTILITIES: &[(&str, Utility)] = &[
    ("[", files::test),
    ("basename", text::basename),
    ("bash", shell),
    ("cat", text::cat),
    ("chmod", files::chmod),
    ("cmp", compare::cmp),
    ("cp", files::cp),
    ("cut", text::cut),
    ("diff", compare::diff),
    ("echo", text::echo),
    ("egrep", pattern::grep),
    ("false", |_| Ok(1)),
    ("fgrep", pattern::grep),
    ("find", files::find),
    ("grep", pattern::grep),
    ("head", text::head_or_tail),
    ("ln", files::ln),
    ("ls", files::ls),
    ("mkdir", files::mkdir),
    ("mv", files::mv),
    ("od", od::od),
    ("printf", text::printf),
    ("pwd", |call| {
        call.print(format!("{}\n", call.launch.folder))
    }),
    ("rm", files::rm),
    ("rmdir", files::rmdir),
    ("sed", sed::sed),
    ("sh", shell),
    ("sort", text::sort),
    ("tail", text::head_or_tail),
    ("tee", text::tee),
    ("test", files::test),
    ("touch", files::touch),
    ("tr", text::tr),
    ("true", |_| Ok(0)),
    ("uniq", text::uniq),
    ("wc", text::wc),
    ("xargs", xargs),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    UTILITIES.iter().map(|(name, _)| *name)
}

pub fn run(step: &Arc<StepState>, name: &str, launch: Launch) -> Result<Exit, Halt> {
    let (name, utility) = (UTILITIES.iter().find(|(known, _)| *known == name))
        .ok_or_else(|| Unsupported::HostProgram { name: name.into() })?;
    let mut call = Call::new(name, step, launch);
    let status = pace::unless_abandoned(|| utility(&mut call));
    match status.unwrap_or_else(|halt| Err(Failure::Halt(halt))) {
        Ok(code) => Ok(Exit::Code(code)),
        Err(Failure::Halt(halt)) => Err(halt),
        Err(Failure::Message(message)) => {
            step.deadline.check()?;
            let _ = call
                .launch
                .io
                .stderr
                .write(format!("{name}: {message}\n").as_bytes());
            // For these, 1 is an answer rather than an error.
            let answers = name.ends_with("grep") || matches!(*name, "diff" | "cmp" | "test" | "[");
            Ok(Exit::Code(if answers { 2 } else { 1 }))
        }
    }
}

fn shell(call: &mut Call) -> Status {
    // Options end at the script. What follows it is the script's own.
    let arguments = call.launch.arguments[1..].to_vec();
    let count = arguments
        .iter()
        .take_while(|word| word.starts_with('-'))
        .count();
    let flags = arguments[..count].concat();
    let script = match arguments.get(count) {
        Some(script) if flags.contains('c') => script.clone(),
        file => String::from_utf8_lossy(&call.read(file.map_or("-", |file| file))?).into(),
    };
    run_as_sh(call, &script, &flags.replace('c', ""))
}

/// Runs the command once, with all the words of its input.
fn xargs(call: &mut Call) -> Status {
    let input = String::from_utf8_lossy(&call.read("-")?).into_owned();
    if call
        .arguments
        .first()
        .is_none_or(|word| word.starts_with('-'))
        || input.contains(['\'', '"', '\\'])
    {
        return Err(call.unsupported("with options, or quotes in its input"));
    }
    let words = call
        .arguments
        .iter()
        .map(String::as_str)
        .chain(input.split_whitespace());
    let quoted = words.map(|word| format!("'{}' ", word.replace('\'', r"'\''")));
    Ok(match run_as_sh(call, &String::from_iter(quoted), "")? {
        code @ (0 | 127) => code,
        1..=128 => 123,
        _ => 125,
    })
}

fn run_as_sh(call: &Call, script: &str, flags: &str) -> Status {
    Ok(
        match run_script(call.step, script, flags, call.launch.clone())? {
            Exit::Code(code) => code,
            Exit::Signal(signal) => 128 + signal,
        },
    )
}
