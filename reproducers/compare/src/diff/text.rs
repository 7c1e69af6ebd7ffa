//! Compares two texts by line, and changed lines by word.

use std::collections::HashSet;
use std::ops::Range;

use repro_model::FailedCheck;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};
use utoipa::ToSchema;

use super::align::align;

/// Changed lines and the unchanged ones round them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    pub lines: Vec<DiffLine>,
}

/// A line, or one argument of a `clang -###` line. The arguments share their line's number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DiffLine {
    pub change: LineChange,
    /// Its number on each side that has it, from 1.
    pub before: Option<u32>,
    pub after: Option<u32>,
    /// Its text, in pieces.
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LineChange {
    Same,
    Removed,
    Added,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Span {
    pub text: String,
    /// Whether these words differ from those of the line's counterpart.
    pub changed: bool,
}

/// A text's rows, and the number of the line that each is from.
struct Rows<'a> {
    texts: Vec<&'a str>,
    numbers: Vec<u32>,
}

/// A longer block of changed lines is marked line against line, and a longer line not at all.
const MAX_MARKED_BYTES: usize = 4000;
/// A job that clang prints is split into its arguments if it is longer than this.
const LONG_JOB: usize = 120;
/// A shorter piece of a message could occur anywhere.
const SHORTEST_PHRASE: usize = 16;

impl DiffLine {
    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// What a unified diff puts before the line.
    pub fn sign(&self) -> char {
        match self.change {
            LineChange::Same => ' ',
            LineChange::Removed => '-',
            LineChange::Added => '+',
        }
    }
}

pub(super) fn hunks(before: &str, after: &str, context: usize) -> Vec<Hunk> {
    // Otherwise the two would look equal.
    let ends_differ =
        !before.is_empty() && !after.is_empty() && before.ends_with('\n') != after.ends_with('\n');
    let [before, after] = [before, after].map(|text| Rows::of(text, ends_differ));
    let operations = align(&before.texts, &after.texts);
    let context = context.min(before.texts.len() + after.texts.len());
    let hunk = |operations: Vec<DiffOp>| {
        let lines = operations
            .iter()
            .flat_map(|it| lines_of(it, &before, &after));
        Hunk {
            lines: lines.collect(),
        }
    };
    group_diff_ops(operations, context)
        .into_iter()
        .map(hunk)
        .collect()
}

fn lines_of(operation: &DiffOp, before: &Rows, after: &Rows) -> Vec<DiffLine> {
    let (tag, old, new) = operation.as_tag_tuple();
    let line = |change, old: Option<usize>, new: Option<usize>, spans| DiffLine {
        change,
        before: old.map(|row| before.numbers[row]),
        after: new.map(|row| after.numbers[row]),
        spans,
    };
    if tag == DiffTag::Equal {
        let same = |(old, new)| {
            line(
                LineChange::Same,
                Some(old),
                Some(new),
                whole(after.texts[new]),
            )
        };
        return old.zip(new).map(same).collect();
    }
    let [removed, added] = mark(&before.texts[old.clone()], &after.texts[new.clone()]);
    let removed = old
        .zip(removed)
        .map(|(row, spans)| line(LineChange::Removed, Some(row), None, spans));
    let added = new
        .zip(added)
        .map(|(row, spans)| line(LineChange::Added, None, Some(row), spans));
    removed.chain(added).collect()
}

impl<'a> Rows<'a> {
    fn of(text: &'a str, shows_end: bool) -> Self {
        let (mut texts, mut numbers) = (Vec::new(), Vec::new());
        for (line, number) in text.split_terminator('\n').zip(1..) {
            if line.len() > LONG_JOB && line.starts_with(" \"") && line.contains("\" \"") {
                let starts = line.match_indices("\" \"").map(|(start, _)| start + 1);
                let cuts = Vec::from_iter([0].into_iter().chain(starts).chain([line.len()]));
                texts.extend(cuts.windows(2).map(|cut| &line[cut[0]..cut[1]]));
            } else {
                texts.push(line);
            }
            numbers.resize(texts.len(), number);
        }
        if shows_end && !text.ends_with('\n') {
            texts.push("\\ No newline at the end");
            numbers.extend(numbers.last().copied());
        }
        Self { texts, numbers }
    }
}

/// The spans of a block of lines and of the block that replaced it.
fn mark(old: &[&str], new: &[&str]) -> [Vec<Vec<Span>>; 2] {
    let size = |lines: &[&str]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    let unmarked = || [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| whole(line))));
    if old.len() == new.len() && old.len() > 1 {
        let pairs = old.iter().zip(new).map(|(old, new)| mark(&[old], &[new]));
        let (old, new): (Vec<_>, Vec<_>) = pairs.map(|[old, new]| (old, new)).unzip();
        return [old, new].map(|lines| lines.into_iter().flatten().collect());
    } else if old.is_empty() || new.is_empty() || size(old).max(size(new)) > MAX_MARKED_BYTES {
        return unmarked();
    }
    let texts = [old.join("\n"), new.join("\n")];
    let [old_words, new_words] = [&texts[0], &texts[1]].map(|text| words(text));
    let operations = capture_diff_slices(Algorithm::Myers, &old_words, &new_words);
    // Between lines that have little in common, marks are only clutter.
    if similar::diff_ratio(&operations, old_words.len(), new_words.len()) < 0.5 {
        return unmarked();
    }
    let spans = |words: &[&str], range: fn(&DiffOp) -> Range<usize>| {
        let mut lines = vec![Vec::<Span>::new()];
        for operation in &operations {
            let changed = operation.tag() != DiffTag::Equal;
            for (index, text) in words[range(operation)].concat().split('\n').enumerate() {
                lines.extend((index > 0).then(Vec::new));
                if let Some(line) = lines.last_mut().filter(|_| !text.is_empty()) {
                    let text = text.to_owned();
                    line.push(Span { text, changed });
                }
            }
        }
        lines
    };
    [
        spans(&old_words, DiffOp::old_range),
        spans(&new_words, DiffOp::new_range),
    ]
}

fn whole(text: &str) -> Vec<Span> {
    vec![Span {
        text: text.to_owned(),
        changed: false,
    }]
}

/// Names and numbers, and each other character alone.
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let end = rest
            .find(|character| !is_word(character))
            .unwrap_or(rest.len());
        let word;
        (word, rest) = rest.split_at(end.max(first.len_utf8()));
        words.push(word);
    }
    words
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Each changed line with the index of its hunk and its own.
fn changed_lines(hunks: &[Hunk]) -> impl Iterator<Item = ((usize, usize), &DiffLine)> {
    let lines = hunks.iter().enumerate().flat_map(|(hunk, Hunk { lines })| {
        let lines = lines.iter().enumerate();
        lines.map(move |(index, line)| ((hunk, index), line))
    });
    lines.filter(|(_, line)| line.change != LineChange::Same)
}

/// Among the changes near the place that FileCheck points to, the one most like its directive.
pub(super) fn focus_on_check(
    hunks: &[Hunk],
    checks: [Option<&FailedCheck>; 2],
) -> Option<(usize, usize)> {
    // Of two failing checks, the earlier is the one that holds on the other side.
    let failing = checks
        .into_iter()
        .enumerate()
        .filter_map(|(side, check)| Some((side, check?)));
    let (side, check) = failing.min_by_key(|(_, check)| check.line)?;
    let target = check.input_line?;
    let number = |line: &DiffLine| [line.before, line.after][side];
    let names = |text: &str| {
        let names = text.split(|character| !is_word(character));
        HashSet::<String>::from_iter(names.filter(|name| !name.is_empty()).map(String::from))
    };
    let wanted = names(&check.text);
    let mut candidates = Vec::new();
    for (hunk, Hunk { lines }) in hunks.iter().enumerate() {
        // A line that the failing side lacks lies where that side's previous line does.
        let mut place = lines.iter().find_map(number).unwrap_or(0);
        for (index, line) in lines.iter().enumerate() {
            place = number(line).unwrap_or(place);
            if line.change != LineChange::Same {
                candidates.push((place.abs_diff(target), (hunk, index), line));
            }
        }
    }
    let nearest = candidates.iter().map(|(distance, ..)| *distance).min()?;
    candidates.retain(|(distance, ..)| *distance <= nearest + 2);
    let best = candidates.into_iter().min_by_key(|(distance, _, line)| {
        let shared = names(&line.text()).intersection(&wanted).count();
        (std::cmp::Reverse(shared), *distance)
    });
    best.map(|(_, focus, _)| focus)
}

/// The first changed line that holds a phrase of one of `messages`. A signature's message is pieced
/// together from several lines and has lost its folders, so it need not occur whole.
pub(super) fn focus_on_message(hunks: &[Hunk], messages: &[&String]) -> Option<(usize, usize)> {
    let phrases = messages
        .iter()
        .flat_map(|message| message.split([':', '(', ')']));
    let phrases = phrases
        .map(str::trim)
        .filter(|phrase| phrase.len() >= SHORTEST_PHRASE);
    let phrases = Some(Vec::from_iter(phrases)).filter(|phrases| !phrases.is_empty())?;
    let holds_one = |text: String| phrases.iter().any(|phrase| text.contains(phrase));
    let found = changed_lines(hunks).find(|(_, line)| holds_one(line.text()));
    found.map(|(focus, _)| focus)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn show(before: &str, after: &str) -> Vec<String> {
        let lines = hunks(before, after, 0)
            .into_iter()
            .flat_map(|hunk| hunk.lines);
        let show = |line: DiffLine| {
            let spans = line.spans.iter().map(|span| match span.changed {
                true => format!("[{}]", span.text),
                false => span.text.clone(),
            });
            format!("{}{}", line.sign(), String::from_iter(spans))
        };
        lines.map(show).collect()
    }

    #[test]
    fn changed_words_are_marked() {
        assert_eq!(
            show("f:\nimull $5, %edi\n", "f:\nimulw $5, %di\n"),
            ["-[imull] $5, %[edi]", "+[imulw] $5, %[di]"]
        );
    }

    #[test]
    fn a_long_job_is_compared_by_argument() {
        let job = |flag| format!(" \"clang\" {}\"{flag}\" \"a.c\"\n", "\"-cc1\" ".repeat(30));
        assert_eq!(
            show(&job("-O1"), &job("-O2")),
            ["- \"-[O1]\"", "+ \"-[O2]\""]
        );
    }

    #[test]
    fn a_message_is_found_though_it_was_pieced_together() {
        let stderr = "dump\n*** Bad machine code: Expected a register. ***\nLLVM ERROR: Found 1\n";
        let message = "Found 1: Expected a register. (OpExtInst)".to_owned();
        assert_eq!(
            focus_on_message(&hunks(stderr, "", 0), &[&message]),
            Some((0, 1))
        );
    }

    #[test]
    fn a_lost_newline_is_a_change() {
        assert_eq!(show("a\n", "a"), ["+\\ No newline at the end"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn full_context_gives_both_texts_back(
            before in "([abé ,]{0,6}\n){0,8}",
            after in "([abé ,]{0,6}\n){0,8}",
        ) {
            prop_assume!(before != after);
            let lines = hunks(&before, &after, usize::MAX).remove(0).lines;
            for (text, other) in [(before, LineChange::Added), (after, LineChange::Removed)] {
                let own = lines.iter().filter(|line| line.change != other);
                prop_assert_eq!(String::from_iter(own.map(|line| line.text() + "\n")), text);
            }
        }
    }
}
