//! Reads the IR and MIR that a compiler prints after each pass.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::transcript::{Dump, Transcript};

/// One function, or the rest of a module, as one pass left it.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub pass: &'a str,
    /// The pass's name on the command line, which outlives many a change of its title.
    pub argument: Option<&'a str>,
    pub function: Option<&'a str>,
    pub form: Form,
    pub text: &'a str,
    /// How many passes ran before.
    pub order: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Ir,
    Mir,
    /// A loop's blocks, without the function round them.
    Loop,
}

/// Reads the output of `-print-after-all`. A module's dump is split into its functions, so that it
/// can be compared with the dumps of a pass that runs on each.
pub fn snapshots(log: &Transcript) -> Vec<Snapshot<'_>> {
    let mut snapshots = Vec::<Snapshot>::new();
    for (order, Dump { title, body }) in log.dumps.iter().enumerate() {
        let (heading, rest) = title.split_once(" ***").unwrap_or((title, ""));
        let (pass, argument) = match heading.rsplit_once(" (") {
            Some((title, argument)) if !title.ends_with(" on") => {
                (title, argument.strip_suffix(')'))
            }
            _ => (heading.split(" on ").next().unwrap_or(heading), None),
        };
        let last_function = snapshots.last().and_then(|last| last.function);
        let mut add = |function, form, text| {
            snapshots.push(Snapshot {
                pass,
                argument,
                function,
                form,
                text,
                order,
            });
        };
        if rest == ":" {
            let name = between(body, "# Machine code for function ", ": ");
            if let Some((_, text)) = between(body, "# Machine code for", "# End machine code")
                .and_then(|it| it.split_once('\n'))
            {
                add(name, Form::Mir, text);
            }
        } else if let Some(text) = body
            .find("; Preheader:")
            .or(body.find("; Loop:"))
            .map(|start| &body[start..])
        {
            let function = heading.split_once(" in function ").map(|(_, name)| name);
            add(
                function.or(last_function),
                Form::Loop,
                text.trim_end_matches([';', '#', ' ', '\n']),
            );
        } else {
            let starts = body.match_indices("define ").map(|(start, _)| start);
            let starts = Vec::from_iter(
                starts.filter(|start| *start == 0 || body[..*start].ends_with('\n')),
            );
            if body.contains("; ModuleID = ") {
                add(
                    None,
                    Form::Ir,
                    &body[..starts.first().copied().unwrap_or(body.len())],
                );
            }
            for text in starts.into_iter().map(|start| &body[start..]) {
                let text = text.find("\n}\n").map_or(text, |end| &text[..end + 3]);
                add(
                    between(text, "@", "(").map(|name| name.trim_matches('"')),
                    Form::Ir,
                    text,
                );
            }
        }
    }
    snapshots
}

pub fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// IR without what releases merely print differently.
pub fn comparable(text: &str) -> Cow<'_, str> {
    static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
        let lines = r"(?m)^(?:; ModuleID|; Function Attrs|source_filename|target |declare |attributes #|!).*\n";
        let words = r"^[0-9]*B?\t| #[0-9]+| nocapture| captures\(none\)";
        Regex::new(&format!("{lines}|{words}")).expect("a valid pattern")
    });
    let text = SPELLING.replace_all(text, "");
    let lines = text
        .lines()
        .filter(|line| !matches!(line.trim(), "" | ";" | "#"));
    String::from_iter(lines.flat_map(|line| [line, "\n"])).into()
}

/// Whether llc's list of its pipeline, which comes before the first dump, names `pass`.
pub fn is_in_pipeline(log: &Transcript, pass: &str) -> bool {
    log.preamble.lines().any(|line| line.trim() == pass)
}
