//! What an outcome keeps of each command line that ran.

use repro_lit::RunLine;
use repro_model::budget::excerpt;
use repro_model::{Artifact, Ending, Stage, Step, WrittenFile, short_hash};
use repro_sandbox::{Exit, Ran};

/// How much of one output is kept.
fn kept(capture: bool) -> usize {
    if capture { 32 << 20 } else { 1 << 20 }
}

/// About how many bytes the record of `ran` holds.
pub fn size_of(ran: &Ran, capture: bool) -> u64 {
    let printed = [&ran.stdout, &ran.stderr].map(|bytes| bytes.len().min(kept(capture)));
    let piped = ran.stages.iter().filter_map(|stage| stage.piped.as_ref());
    let artifacts = piped.chain(ran.files.iter().map(|(_, content)| content));
    let artifacts = artifacts.map(|bytes| {
        256 + if capture {
            bytes.len().min(kept(capture))
        } else {
            0
        }
    });
    artifacts.chain(printed).sum::<usize>() as u64
}

pub fn step(run_line: &RunLine, ran: &Ran, capture: bool) -> Step {
    let kept = kept(capture);
    let artifact = |bytes: &[u8]| Artifact {
        size: bytes.len() as u64,
        digest: short_hash(bytes),
        text: (capture && memchr::memchr(0, bytes).is_none()).then(|| excerpt(bytes, kept)),
    };
    let ending = ran
        .exit
        .as_ref()
        .map_or(Ending::default(), |exit| ending_of(*exit));
    let stages = Vec::from_iter(ran.stages.iter().map(|stage| Stage {
        program: stage.words.first().cloned().unwrap_or_default(),
        ending: ending_of(stage.exit),
        succeeded: stage.succeeded,
        piped: stage.piped.as_deref().map(artifact),
    }));
    let files = Vec::from_iter(ran.files.iter().map(|(path, content)| WrittenFile {
        path: path.clone(),
        content: artifact(content),
    }));
    let piped = stages.iter().map(|stage| {
        (
            stage.ending,
            stage.piped.as_ref().map(|piped| &piped.digest),
        )
    });
    let written = files.iter().map(|file| (&file.path, &file.content.digest));
    let printed = [&ran.stdout, &ran.stderr].map(|bytes| short_hash(bytes));
    let facts = (
        run_line.line,
        &run_line.command,
        ending,
        printed,
        Vec::from_iter(piped),
        Vec::from_iter(written),
    );
    Step {
        line: run_line.line,
        command: run_line.command.clone(),
        ending,
        stdout: excerpt(&ran.stdout, kept),
        stderr: excerpt(&ran.stderr, kept),
        digest: short_hash(&serde_json::to_vec(&facts).expect("plain data")),
        stages,
        files,
    }
}

pub fn ending_of(exit: Exit) -> Ending {
    let (exit_code, signal) = match exit {
        Exit::Code(code) => (Some(code), None),
        Exit::Signal(signal) => (None, Some(signal)),
    };
    Ending { exit_code, signal }
}
