//! Cuts a test down to the function whose check fails.
//!
//! The function itself stays whole: with less code in it, almost any check would fail.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::ReduceError;
use super::search::{Edit, Search};

/// A test's text, and where each line of it starts.
struct Lines<'a> {
    lines: Vec<&'a str>,
    starts: Vec<usize>,
}

/// The lines that may go, given the failed RUN line, the check's function and the failed command.
type Step = fn(&Lines, usize, &Range<usize>, &str) -> Vec<Range<usize>>;

pub fn reduce(search: &Search) -> Result<(), ReduceError> {
    // Each step moves the lines, so it asks anew where the check is.
    let failure = || {
        let (case, text) = (&search.case, search.best());
        let seen = case.lead.again(&case.with(&text), &search.options).ok()?;
        let signature = seen.failure()?;
        let check = signature
            .check
            .as_ref()
            .filter(|check| text.contains(&check.text))?;
        let command = &seen.outcome.steps.last()?.command;
        Some((
            signature.line as usize - 1,
            check.line as usize - 1,
            command.clone(),
        ))
    };
    let steps: [Step; 3] = [
        |lines, run, _, _| {
            lines
                .run_lines()
                .into_iter()
                .filter(|it| !it.contains(&run))
                .collect()
        },
        |lines, _, kept, _| {
            lines
                .functions()
                .into_iter()
                .filter(|it| it != kept)
                .collect()
        },
        |lines, _, kept, command| lines.loose(kept, command),
    ];
    for (number, step) in steps.into_iter().enumerate() {
        let text = search.best();
        let lines = Lines::new(&text);
        let found =
            failure().and_then(|(run, check, command)| Some((run, lines.holder(check)?, command)));
        let Some((run, kept, command)) = found else {
            return if number == 0 {
                Err(ReduceError::NoFunction)
            } else {
                Ok(())
            };
        };
        let remove =
            |it: Range<usize>| Edit::replace(lines.starts[it.start]..lines.starts[it.end], "");
        search.edit(usize::MAX, |_| {
            step(&lines, run, &kept, &command)
                .into_iter()
                .map(remove)
                .collect()
        });
    }
    Ok(())
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        let whole = || text.split_inclusive('\n');
        let ends = whole().scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        Self {
            lines: whole().map(str::trim_end).collect(),
            starts: [0].into_iter().chain(ends).collect(),
        }
    }

    /// Each with the lines that continue it.
    fn run_lines(&self) -> Vec<Range<usize>> {
        let mut all = Vec::<Range<usize>>::new();
        for (index, _) in self
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.contains("RUN:"))
        {
            match all.last_mut() {
                Some(last) if self.lines[last.end - 1].ends_with('\\') => last.end = index + 1,
                _ => all.push(index..index + 1),
            }
        }
        all
    }

    /// Each function of IR, MIR or C, with the comments straight above it.
    fn functions(&self) -> Vec<Range<usize>> {
        let (mut all, mut open) = (Vec::new(), None);
        for (index, line) in self.lines.iter().enumerate() {
            let is_code = !line.starts_with([' ', '\t']) && !is_comment(line);
            let is_heading =
                line.contains('(') && !line.ends_with(';') && !line.starts_with(['@', '!', '%']);
            let is_other = ["declare ", "attributes "]
                .iter()
                .any(|it| line.starts_with(it));
            if is_code && open.is_none() && (*line == "---" || (is_heading && !is_other)) {
                let above = self.lines[..index]
                    .iter()
                    .rev()
                    .take_while(|it| is_comment(it) && !is_for_lit(it));
                open = Some(index - above.count());
            }
            if is_code && (line.ends_with('}') || line.starts_with('}') || *line == "...") {
                all.extend(open.take().map(|start| start..index + 1));
            }
        }
        all
    }

    /// The function that has the check at `line`, or that the label above the check names.
    fn holder(&self, line: usize) -> Option<Range<usize>> {
        let functions = self.functions();
        let by_label = || {
            let (_, label) = self
                .lines
                .get(..=line)?
                .iter()
                .rev()
                .find_map(|it| it.split_once("-LABEL:"))?;
            let names = Vec::from_iter(
                label
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
                    .filter(|it| !it.is_empty()),
            );
            functions.iter().find(|function| {
                let heading = self.lines[(*function).clone()]
                    .iter()
                    .find(|it| !is_comment(it));
                let name =
                    heading.and_then(|it| it.split('(').next()?.rsplit([' ', '@', '*']).next());
                name.is_some_and(|name| names.contains(&name))
            })
        };
        functions
            .iter()
            .find(|it| it.contains(&line))
            .or_else(by_label)
            .cloned()
    }

    /// Single lines that may be spare: those outside all functions, and checks that `command` does not read.
    fn loose(&self, kept: &Range<usize>, command: &str) -> Vec<Range<usize>> {
        static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"^\s*[;/#]+\s*([A-Z][\w-]*?)(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?:",
            )
            .unwrap()
        });
        let (functions, words) = (
            self.functions(),
            Vec::from_iter(command.split([' ', '=', ',', '"', '\''])),
        );
        let is_read = |prefix: &str| {
            words.contains(&prefix) || (prefix == "CHECK" && !command.contains("-check-prefix"))
        };
        let is_spare = |&(index, line): &(usize, &&str)| match DIRECTIVE.captures(line) {
            _ if is_for_lit(line) || line.starts_with("target ") => false,
            Some(found) => !is_read(&found[1]),
            None if line.is_empty() => {
                !kept.contains(&index) && self.lines.get(index + 1).is_none_or(|it| it.is_empty())
            }
            None => !functions.iter().any(|it| it.contains(&index)),
        };
        self.lines
            .iter()
            .enumerate()
            .filter(is_spare)
            .map(|(index, _)| index..index + 1)
            .collect()
    }
}

fn is_comment(line: &str) -> bool {
    [";", "//", "# "]
        .iter()
        .any(|mark| line.trim_start().starts_with(mark))
}

fn is_for_lit(line: &str) -> bool {
    ["RUN:", "REQUIRES:", "DEFINE:", "NOTE:"]
        .iter()
        .any(|it| line.contains(it))
}
