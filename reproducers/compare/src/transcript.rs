//! What a compiler prints about its passes. Most passes change nothing, so each text is held once.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use memchr::memmem;
use repro_sandbox::Listener;

pub const HEADING: &str = "*** IR Dump After ";

/// Compilers write a few bytes at a time, so the text is cut up only once this much has come.
const BATCH: usize = 64 << 10;

#[derive(Default)]
pub struct Transcript {
    /// What came before the first dump.
    pub preamble: String,
    pub dumps: Vec<Dump>,
}

pub struct Dump {
    /// The rest of the line that [`HEADING`] starts.
    pub title: Arc<str>,
    pub body: Arc<str>,
}

#[derive(Default)]
pub struct Recorder(Mutex<Recording>);

#[derive(Default)]
struct Recording {
    transcript: Transcript,
    texts: HashSet<Arc<str>>,
    /// The bytes of the transcript.
    size: usize,
    /// Whether `pending` follows a heading.
    is_in_dump: bool,
    pending: Vec<u8>,
    /// No heading starts in this many bytes of `pending`.
    searched: usize,
    /// The most bytes that it has held.
    peak: usize,
}

impl Recorder {
    pub fn finish(&self) -> Transcript {
        let mut recording = std::mem::take(&mut *self.recording());
        recording.cut();
        let last = std::mem::take(&mut recording.pending);
        recording.add(&last);
        recording.transcript
    }

    fn recording(&self) -> MutexGuard<'_, Recording> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Listener for Recorder {
    fn begin(&self) {
        *self.recording() = Recording::default();
    }

    fn hear(&self, bytes: &[u8]) -> usize {
        let mut recording = self.recording();
        recording.pending.extend_from_slice(bytes);
        if recording.pending.len() - recording.searched > BATCH {
            recording.cut();
        }
        let before = recording.peak;
        recording.peak = before.max(recording.size + recording.pending.len());
        recording.peak - before
    }
}

impl Recording {
    /// Adds each part of the pending text that a heading has ended.
    fn cut(&mut self) {
        let (mut pending, mut start) = (std::mem::take(&mut self.pending), 0);
        for found in memmem::find_iter(&pending[self.searched..], HEADING) {
            let end = self.searched + found;
            self.add(&pending[start..end]);
            (start, self.is_in_dump) = (end + HEADING.len(), true);
        }
        pending.drain(..start);
        self.searched = pending.len().saturating_sub(HEADING.len());
        self.pending = pending;
    }

    fn add(&mut self, part: &[u8]) {
        let text = String::from_utf8_lossy(part);
        if self.is_in_dump {
            let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
            let [title, body] = [title, body].map(|text| self.share(text));
            self.transcript.dumps.push(Dump { title, body });
            self.size += size_of::<Dump>();
        } else {
            self.size += text.len();
            self.transcript.preamble = text.into_owned();
        }
    }

    fn share(&mut self, text: &str) -> Arc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let shared = Arc::<str>::from(text);
            self.size += text.len();
            self.texts.insert(shared.clone());
            shared
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dumps_are_found_wherever_the_writes_end_and_a_repeat_is_held_once() {
        let body = "é line\n".repeat(3000);
        let dump = |index| format!("{HEADING}pass {index} ***\n{body}");
        let log = "before\n".to_owned() + &String::from_iter((0..50).map(dump));
        for length in [1, 7, BATCH + 1, log.len()] {
            let recorder = Recorder::default();
            recorder.hear(b"an earlier attempt");
            recorder.begin();
            let writes = log.as_bytes().chunks(length);
            let held: usize = writes.map(|bytes| recorder.hear(bytes)).sum();
            assert!(held < 2 * (BATCH + body.len()), "{held}");
            let Transcript { preamble, dumps } = recorder.finish();
            let again = (dumps.iter()).map(|it| format!("{HEADING}{}\n{}", it.title, it.body));
            assert_eq!(
                (preamble + &String::from_iter(again), dumps.len()),
                (log.clone(), 50)
            );
        }
    }
}
