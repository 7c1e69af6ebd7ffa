//! How long jobs tell their caller where they are.

/// Receives the progress of a long job. Pass `&|_| {}` to ignore it.
pub type Report<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// Receives the progress of whatever a store fetches or builds on its own accord, and then `None`.
pub type Reporter = std::sync::Arc<dyn Fn(Option<Progress<'_>>) + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// What is being done, such as `Downloading llvm-22.1.8`.
    pub phase: &'a str,
    pub amount: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Unknown,
    Bytes { done: u64, total: u64 },
    Steps { done: u64, total: u64 },
}

/// Reports the start of a phase of unknown length.
pub(crate) fn begin(report: Report, phase: &str) {
    report(Progress {
        phase,
        amount: Amount::Unknown,
    });
}
