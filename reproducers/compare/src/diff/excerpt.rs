//! The part of a diff that fits a screen or a comment.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Diff, Hunk, LineChange, OutputDiff, StepDiff};

/// The most telling change between two runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// The labels of the two sides.
    pub before: String,
    pub after: String,
    /// The RUN line.
    pub line: u32,
    #[serde(flatten)]
    pub excerpt: Excerpt,
}

/// Some of the changes in one output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Excerpt {
    /// The output's name.
    pub name: String,
    pub hunks: Vec<Hunk>,
    /// How many changed lines the hunks do not show.
    pub left_out: usize,
}

const FIRST_LINES: usize = 24;
/// How many lines are shown before the one in focus, at most.
const LEAD: usize = 6;

impl Diff {
    pub fn first(&self) -> Option<Difference> {
        self.steps
            .iter()
            .find_map(|StepDiff { line, outputs, .. }| {
                let output = outputs.iter().find(|output| !output.hunks.is_empty())?;
                Some(Difference {
                    before: self.before.label.clone(),
                    after: self.after.label.clone(),
                    line: *line,
                    excerpt: output.excerpt(FIRST_LINES),
                })
            })
    }
}

impl OutputDiff {
    /// At most `room` lines: all of them if they fit, and else from the focus on.
    pub fn excerpt(&self, mut room: usize) -> Excerpt {
        let total: usize = self.hunks.iter().map(|hunk| hunk.lines.len()).sum();
        let (first, focus) = if total <= room { (0, 0) } else { self.focus };
        let mut hunks = Vec::new();
        for (index, Hunk { lines }) in self.hunks.iter().enumerate().skip(first) {
            let start = if index == first {
                focus.saturating_sub(LEAD)
            } else {
                0
            };
            // A hunk of which only the unchanged start would fit says nothing.
            if room < lines.len().min(LEAD) {
                break;
            }
            // One long block of removed lines must not crowd out what replaced it.
            let has_added = lines[start..]
                .iter()
                .any(|line| line.change == LineChange::Added);
            let most_removed = match has_added && lines.len() - start > room {
                true => (room / 2).max(LEAD + 1),
                false => room,
            };
            let mut shown = Vec::new();
            for block in lines[start..].chunk_by(|one, next| one.change == next.change) {
                let most = if block[0].change == LineChange::Removed {
                    most_removed
                } else {
                    room
                };
                let length = block.len().min(most).min(room);
                shown.extend_from_slice(&block[..length]);
                room -= length;
                if length < block.len() && !shown.is_empty() {
                    let lines = std::mem::take(&mut shown);
                    hunks.push(Hunk { lines });
                }
            }
            hunks.extend((!shown.is_empty()).then_some(Hunk { lines: shown }));
        }
        let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
        let shown = lines.filter(|line| line.change != LineChange::Same).count();
        Excerpt {
            name: self.name.clone(),
            left_out: self.removed + self.added - shown,
            hunks,
        }
    }
}

impl Hunk {
    /// Where it starts on each side, as a unified diff says it.
    pub fn heading(&self) -> String {
        let before = self.lines.iter().find_map(|line| line.before);
        let after = self.lines.iter().find_map(|line| line.after);
        let starts = [
            before.map(|it| format!("-{it}")),
            after.map(|it| format!("+{it}")),
        ];
        format!(
            "@@ {} @@",
            Vec::from_iter(starts.into_iter().flatten()).join(" ")
        )
    }
}
