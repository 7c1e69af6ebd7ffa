//! Says what a set of files is, when their owner has not.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bytes::Bytes;
use regex::bytes::Regex;
use repro_logs::LogError;
use repro_runner::Bundle;
use repro_runner::draft::Changes;
use repro_sandbox::fs::path;

use crate::Case;

/// How many of the files are tried as a log, the smallest first.
const MOST_TRIED: usize = 8;

/// By path. A pasted text has an empty one.
pub type Files = BTreeMap<String, Bytes>;

pub enum Brought {
    Bundle(Bytes),
    /// This file reports failures, and the others may be their inputs.
    Log(String),
    /// This file is a test, and `inputs` are the others, each where the test looks for it.
    Test {
        file: String,
        inputs: Changes,
    },
    /// This file is code that needs a command.
    Source(String),
}

#[derive(Debug, thiserror::Error)]
#[error("{}{file} {problem}", if file.is_empty() { "this text" } else { "the file " })]
pub struct IntakeError {
    file: String,
    problem: String,
}

pub fn sort(files: &Files) -> Result<Brought, IntakeError> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[^\w\n>]*(?:REM +)?RUN:(?: *$|\S| [^a]| a[^t]| at\S)").unwrap()
    });
    let refuse = |file: &String, problem: &str| IntakeError {
        file: file.clone(),
        problem: problem.to_owned(),
    };
    if let Some((file, content)) = files.iter().find(|(_, it)| it.starts_with(&Bundle::MAGIC)) {
        return match files.len() {
            1 => Ok(Brought::Bundle(content.clone())),
            _ => Err(refuse(
                file,
                "is a bundle, which holds all its files; open it by itself",
            )),
        };
    }
    let has =
        |content: &Bytes, text: &str| memchr::memmem::find(content, text.as_bytes()).is_some();
    let tests = files
        .iter()
        .filter(|(_, it)| RUN.is_match(it) && !has(it, "\0") && !has(it, "\n```"));
    let test = tests.min_by_key(|(file, _)| path::names(file).count());

    let mut by_size = Vec::from_iter(files);
    by_size.sort_by_key(|(_, content)| {
        (
            !has(content, " :: ") && !has(content, "# Crash reproducer"),
            content.len(),
        )
    });
    let mut unreadable = None;
    for (file, content) in by_size.into_iter().take(MOST_TRIED) {
        let is_test = RUN.is_match(content) && !has(content, "\n```");
        // A test can expect the words with which a log reports a failure.
        let counts = |case: &Case| match case {
            Case::Lit(_) => true,
            Case::Crash(..) | Case::Link(_) => !is_test || has(content, "\0"),
            Case::Other(_) => test.is_none(),
        };
        match crate::read(content.clone()) {
            Ok(cases) if cases.iter().any(counts) => return Ok(Brought::Log(file.clone())),
            Ok(_) => {}
            Err(LogError::Empty) => unreadable = Some(refuse(file, "is empty")),
            Err(error) => unreadable = Some(refuse(file, &format!("cannot be read: {error}"))),
        }
    }
    if let Some((file, text)) = test {
        let others = files.iter().filter(|(other, _)| *other != file);
        let inputs =
            others.map(|(other, content)| (place(other, file, text), Some(content.clone())));
        return Ok(Brought::Test {
            file: file.clone(),
            inputs: inputs.collect(),
        });
    }
    let Some((file, content)) = files.first_key_value() else {
        return Err(refuse(&String::new(), "is empty"));
    };
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^>[>\W]*RUN:").unwrap());
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*https?://\S+\s*$").unwrap());
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)[;{}]\s*$|^(?:#include|define |declare |---)").unwrap());
    let problem = match () {
        () if let Some(error) = unreadable => return Err(error),
        () if has(content, "\0") => "is not text, and no bundle either",
        () if QUOTED.is_match(content) => "is quoted as in a mail; remove the `>` before its lines",
        () if ADDRESS.is_match(content) => {
            "is an address, and the server fetches nothing; paste the page's text"
        }
        () if has(content, "PASS: ") || has(content, "Testing Time") => {
            "is a log in which no test failed"
        }
        () if CODE.is_match(content) && files.len() == 1 => {
            return Ok(Brought::Source(file.clone()));
        }
        () => "has no RUN line and reports no failure",
    };
    Err(refuse(file, problem))
}

/// A file that was chosen alone has lost its folder, so it goes where the test names it.
fn place(file: &str, test: &str, text: &[u8]) -> String {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%[Sp]/([\w./+-]+)").unwrap());
    let mut named = NAMED
        .captures_iter(text)
        .map(|found| String::from_utf8_lossy(&found[1]).into_owned());
    let named = named.find(|it| path::file_name(it) == file && !it.contains(".."));
    named.map_or(file.to_owned(), |it| path::join(path::parent(test), &it))
}

/// Takes from `loose` the file that shares the longest tail with `wanted`, unless two do.
pub(crate) fn take_best(wanted: &str, loose: &mut Files) -> Option<Bytes> {
    let score = |file: &str| {
        let shared = path::names(file)
            .rev()
            .zip(path::names(wanted).rev())
            .take_while(|(own, other)| own == other)
            .count();
        (shared, shared == path::names(file).count())
    };
    let mut ranked = Vec::from_iter(loose.keys().map(|file| (score(file), file.clone())));
    ranked.sort();
    let ((shared, is_whole), file) = ranked.pop()?;
    let is_clear = shared > 0
        && ranked
            .last()
            .is_none_or(|(next, _)| *next < (shared, is_whole));
    is_clear.then(|| loose.remove(&file))?
}
