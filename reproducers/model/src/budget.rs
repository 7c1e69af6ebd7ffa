//! How much of a run's output is kept, whether in memory, in a cache or in a server's database.
//!
//! Statuses, signatures' ids and digests come from the whole output, so no budget changes them.
//! A budget bounds the JSON of an outcome.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::{Outcome, Step, short_hash};

const OUTCOME: usize = 4 << 20;
const CAPTURED_OUTCOME: usize = 64 << 20;
const GRID: usize = 32 << 20;

/// A diff makes a record of each line, so a line costs more than its bytes.
const LINE: usize = 32;
/// The field names and hashes round one output, and the mark that a cut leaves in it.
const OUTPUT: usize = 256;

/// The bytes for one outcome. One that captures piped and written text is made for a diff.
pub fn per_outcome(capture: bool) -> usize {
    if capture { CAPTURED_OUTCOME } else { OUTCOME }
}

/// The bytes for each of `cells` outcomes that are kept together.
pub fn per_cell(cells: usize) -> usize {
    GRID / cells.max(1)
}

/// `bytes` as text, without their middle if there are more than `limit`.
pub fn excerpt(bytes: &[u8], limit: usize) -> String {
    match bytes.len().saturating_sub(limit) {
        0 => String::from_utf8_lossy(bytes).into_owned(),
        excess => without(bytes, limit / 2, limit / 2 + excess),
    }
}

impl Outcome {
    /// Makes this fit in `budget` bytes. The longest texts lose their middles, and those of the last
    /// step, which explain a failure, lose least.
    pub fn shorten(&mut self, budget: usize) {
        let records = |steps: &[Step]| steps.iter().map(cost_of_record).sum::<usize>();
        let all = records(&self.steps);
        let [earlier, last] = self.texts().map(|texts| cost_of_all(&texts));
        if all + earlier + last <= budget {
            return;
        }
        self.drop_records(all, budget / 2);
        let for_text = budget.saturating_sub(records(&self.steps));
        let [mut earlier, mut last] = self.texts();
        let for_earlier = (for_text / 3).max(for_text.saturating_sub(cost_of_all(&last)));
        let spent = share(&mut earlier, for_earlier);
        share(&mut last, for_text - spent);
    }

    /// A test can have any number of steps, and a step any number of commands and files.
    fn drop_records(&mut self, mut cost: usize, budget: usize) {
        let Some((last, earlier)) = self.steps.split_last_mut().filter(|_| cost > budget) else {
            return;
        };
        let mut dropped = 0;
        while cost > budget && dropped < earlier.len() {
            cost -= cost_of_record(&earlier[dropped]);
            dropped += 1;
        }
        if cost > budget {
            let most = (budget / OUTPUT).saturating_sub(2) / 2;
            last.files.truncate(most);
            last.stages.drain(..last.stages.len().saturating_sub(most));
        }
        self.steps.drain(..dropped);
        let note = "the run was too large to keep whole, so some steps or files are not listed";
        if !self.notes.iter().any(|other| other == note) {
            self.notes.push(note.to_owned());
        }
    }

    /// Every text whose length a test decides: the earlier steps', and those about the last step.
    fn texts(&mut self) -> [Vec<&mut String>; 2] {
        let mut steps = self.steps.iter_mut();
        let mut last = Vec::from_iter(steps.next_back().into_iter().flat_map(texts_of));
        last.extend(&mut self.reason);
        if let Some(signature) = &mut self.signature {
            last.push(&mut signature.program);
            if let Some(check) = &mut signature.check {
                last.extend([&mut check.file, &mut check.text]);
                last.extend(&mut check.input_text);
            }
            if let Some(crash) = &mut signature.crash {
                let names = [&mut crash.source_file, &mut crash.pass, &mut crash.function];
                last.extend(names.into_iter().flatten().chain(&mut crash.frames));
            }
        }
        [steps.flat_map(texts_of).collect(), last]
    }
}

fn texts_of(step: &mut Step) -> Vec<&mut String> {
    let mut texts = vec![&mut step.command, &mut step.stdout, &mut step.stderr];
    for stage in &mut step.stages {
        texts.push(&mut stage.program);
        texts.extend(stage.piped.as_mut().and_then(|piped| piped.text.as_mut()));
    }
    for file in &mut step.files {
        texts.push(&mut file.path);
        texts.extend(&mut file.content.text);
    }
    texts
}

fn cost_of_record(step: &Step) -> usize {
    OUTPUT * (2 + step.stages.len() + step.files.len())
}

fn cost_of_all(texts: &[&mut String]) -> usize {
    texts.iter().map(|text| cost_of_text(text)).sum()
}

fn cost_of_text(text: &str) -> usize {
    text.bytes().map(cost_of_byte).sum()
}

fn cost_of_byte(byte: u8) -> usize {
    match byte {
        b'\n' => LINE,
        b'"' | b'\\' | b'\t' | b'\r' => 2,
        ..b' ' => r"\u0000".len(),
        _ => 1,
    }
}

/// Cuts the longest of `texts` to one length, so that all fit in `budget`. Gives what they cost then.
fn share(texts: &mut [&mut String], budget: usize) -> usize {
    texts.sort_by_cached_key(|text| cost_of_text(text));
    let (mut left, count) = (budget, texts.len());
    for (index, text) in texts.iter_mut().enumerate() {
        let allowed = left / (count - index);
        let cost = cost_of_text(text);
        // A cut must save more than its mark takes.
        if cost > allowed + OUTPUT / 4 {
            cut(text, allowed);
        }
        left -= cost.min(allowed);
    }
    budget - left
}

fn cut(text: &mut String, allowed: usize) {
    let affordable = |bytes: &mut dyn Iterator<Item = u8>| {
        let mut spent = 0;
        let within = bytes.take_while(|byte| {
            spent += cost_of_byte(*byte);
            spent <= allowed / 2
        });
        within.count()
    };
    let start = text.floor_char_boundary(affordable(&mut text.bytes()));
    let end = text.ceil_char_boundary(text.len() - affordable(&mut text.bytes().rev()));
    *text = without(text.as_bytes(), start, end);
}

/// `bytes` with a mark in place of those from `start` to `end`. The mark has their hash, so that a
/// diff does not take two texts for equal that differ only there.
fn without(bytes: &[u8], start: usize, end: usize) -> String {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\n\[([0-9]{1,12}) bytes left out, hash [0-9a-f]{8}\]\n").expect("it is valid")
    });
    let (text, middle) = (String::from_utf8_lossy, &bytes[start..end]);
    // The middle may hold the mark of an earlier cut.
    let count = MARK.captures(middle).map_or(middle.len(), |mark| {
        middle.len() - mark[0].len() + text(&mark[1]).parse().unwrap_or(0)
    });
    let (head, hash, tail) = (
        text(&bytes[..start]),
        short_hash(middle),
        text(&bytes[end..]),
    );
    format!("{head}\n[{count} bytes left out, hash {hash:.8}]\n{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Artifact, Ending, Status, WrittenFile};

    fn outcome(outputs: impl IntoIterator<Item = String>, files: usize) -> Outcome {
        let file = WrittenFile {
            path: "/build/a".to_owned(),
            content: Artifact {
                size: 0,
                digest: short_hash(b""),
                text: None,
            },
        };
        let steps = outputs.into_iter().zip(1..).map(|(stdout, line)| Step {
            line,
            command: "cat a".to_owned(),
            ending: Ending::default(),
            digest: short_hash(b""),
            stdout,
            stderr: "short\n".to_owned(),
            stages: Vec::new(),
            files: vec![file.clone(); files],
        });
        Outcome::new("t", Status::Fail, None, steps.collect())
    }

    #[test]
    fn an_outcome_of_any_shape_fits() {
        const BUDGET: usize = 64 << 10;
        for unit in ["a", "é", "\u{1}", "\"", "a line\n"] {
            for (steps, units, files) in
                [(1, 100_000, 0), (40, 5000, 1), (2000, 9, 0), (2, 0, 3000)]
            {
                let whole = outcome(vec![unit.repeat(units); steps], files);
                let mut short = whole.clone();
                short.shorten(BUDGET);
                let size = serde_json::to_string(&short).unwrap().len();
                assert!(size <= BUDGET + 1024, "{unit:?} {steps}: {size}");
                assert_eq!(short.digest, whole.digest);
                let last = short.steps.last().unwrap();
                assert_eq!((last.line as usize, &*last.stderr), (steps, "short\n"));
                assert_eq!(short.notes.is_empty(), steps < 100 && files < 100);
            }
        }
    }

    #[test]
    fn the_last_step_stays_whole_while_earlier_ones_are_cut() {
        let whole = outcome(vec!["a".repeat(1 << 20); 8], 0);
        let mut short = whole.clone();
        short.shorten(per_outcome(false));
        assert_eq!(short.steps[7], whole.steps[7]);
        assert!(short.steps[0].stdout.contains("bytes left out"));
    }

    #[test]
    fn a_mark_counts_all_that_is_left_out_and_tells_middles_apart() {
        let shortened = |middle: &str| {
            let text = ["#".repeat(50_000), "#".repeat(49_999)].join(middle);
            let mut outcome = outcome([excerpt(text.as_bytes(), 20_000)], 0);
            outcome.shorten(5000);
            outcome.steps.remove(0).stdout
        };
        let text = shortened("#");
        let left_out = 100_000 - text.matches('#').count();
        assert!(
            text.contains(&format!("[{left_out} bytes left out")),
            "{text}"
        );
        assert_ne!(text, shortened("?"));
    }
}
