//! Makes a utility stop at its step's deadline, wherever it is.
//!
//! Work is counted where utilities get their text and give their results: in [`Pace::lines`],
//! [`Pace::bytes`], searches and printing. Past the deadline, counting unwinds the stack. Unlike an
//! error, that also gets out of a library's loop, such as a sort that calls our comparison.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::deadline::Deadline;

pub struct Pace {
    deadline: Deadline,
    /// The work done since the last look at the deadline.
    unchecked: Cell<usize>,
}

/// How much work goes between two looks at the deadline. A unit is about one byte's worth.
const STRETCH: usize = 1 << 16;

impl Pace {
    pub fn new(deadline: Deadline) -> Self {
        let unchecked = Cell::new(0);
        Self {
            deadline,
            unchecked,
        }
    }

    /// Counts `work`. Past the deadline, it abandons the utility with a [`crate::Halt`].
    pub fn spend(&self, work: usize) {
        self.unchecked.set(self.unchecked.get() + work + 1);
        if self.unchecked.get() >= STRETCH {
            self.unchecked.set(0);
            self.deadline.check().unwrap_or_else(|halt| abandon(halt));
        }
    }

    /// The lines of a text, without their line feeds.
    pub fn lines<'a>(&self, mut text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || {
            let length = memchr::memchr(b'\n', text).unwrap_or(text.len());
            self.spend(length);
            let line = (!text.is_empty()).then_some(&text[..length]);
            text = text.get(length + 1..).unwrap_or_default();
            line
        })
    }

    pub fn bytes(&self, text: &[u8]) -> impl DoubleEndedIterator<Item = u8> {
        let stretches = text.chunks(STRETCH).inspect(|part| self.spend(part.len()));
        stretches.flatten().copied()
    }

    /// The parts of a text between the bytes that `is_separator` accepts.
    pub fn split<'a>(
        &self,
        text: &'a [u8],
        is_separator: impl Fn(&u8) -> bool,
    ) -> impl Iterator<Item = &'a [u8]> {
        text.split(move |byte| {
            self.spend(0);
            is_separator(byte)
        })
    }

    /// The words of a text.
    pub fn fields<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.split(text, u8::is_ascii_whitespace)
            .filter(|field| !field.is_empty())
    }
}

/// Leaves all work up to the nearest [`unless_abandoned`] that expects this type of reason.
pub fn abandon(reason: impl Any + Send) -> ! {
    resume_unwind(Box::new(reason))
}

/// The result of `work`, or the reason for which it was abandoned.
pub fn unless_abandoned<T, Reason: Any>(work: impl FnOnce() -> T) -> Result<T, Reason> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|reason| {
        *reason
            .downcast()
            .unwrap_or_else(|other| resume_unwind(other))
    })
}
