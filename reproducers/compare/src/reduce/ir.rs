//! Shrinks IR and MIR with `llvm-reduce`, whose questions the host answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use repro_runner::{RunError, Session, signature};
use repro_sandbox::Halt;

use super::ReduceError;
use super::search::Search;

const ORACLE: &str = "/tmp/still-holds";

/// Says why `llvm-reduce` did not come to its end, if it did not.
pub fn reduce(search: &Arc<Search>, flags: &str) -> Result<Option<String>, ReduceError> {
    let (input, lead) = (search.best(), &search.case.lead.toolchain);
    let test = search.case.with(&input);
    let mut shell = Session::new(&test, lead, &search.options).shell;
    let file = if flags.is_empty() {
        "/tmp/input.ll"
    } else {
        "/tmp/input.mir"
    };
    let has_begun = Arc::new(AtomicBool::new(false));
    let oracle = {
        let (search, has_begun) = (search.clone(), has_begun.clone());
        // `llvm-reduce` goes on from each input that it is told holds, so the last is the best.
        move |input: &[u8]| {
            let holds = search.offer(String::from_utf8_lossy(input).into_owned());
            has_begun.fetch_or(holds, Relaxed);
            holds
        }
    };
    let prepared = shell
        .add_oracle(ORACLE, oracle)
        .and_then(|()| shell.fs().write(file, input.as_bytes()));
    prepared.map_err(|error| RunError::Sandbox(format!("cannot write {file}: {error}")))?;
    let line = format!("llvm-reduce --test={ORACLE} {flags} {file} -o /dev/null");
    let ran = shell.run(&line, 0, search.time_left());
    let trouble = match &ran.exit {
        Ok(_) => signature::of(0, &ran).map(|it| it.summary),
        Err(Halt::Timeout | Halt::Cancelled) => return Ok(search.interruption()),
        Err(Halt::Unsupported(cause)) => Some(cause.to_string()),
        Err(Halt::Broken(cause)) => return Err(RunError::Sandbox(cause.clone()).into()),
    };
    if !has_begun.load(Relaxed) {
        return Err(ReduceError::Refused(trouble.unwrap_or_default()));
    }
    search.offer(tidy(&search.best()));
    Ok(trouble)
}

/// Without the comments and the empty lines that LLVM prints.
fn tidy(text: &str) -> String {
    let lines = text
        .lines()
        .filter(|line| !line.starts_with(';') && !line.starts_with("source_filename"));
    let text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
    text.replace("\n\n\n", "\n\n")
}
