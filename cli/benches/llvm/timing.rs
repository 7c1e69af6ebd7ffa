//! Timing commands, and summing up several measurements.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The seconds that `command` takes. A test may fail, but bad input is the benchmark's own fault.
pub fn seconds(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    let status = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    ensure!(
        matches!(status.code(), Some(0 | 1)),
        "{command:?} ended with {status}"
    );
    Ok(started.elapsed().as_secs_f64())
}

/// The command's seconds, and the most memory that it held beside the shared native code.
pub fn peak_memory(command: &mut Command) -> Result<(f64, u64)> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut kilobytes = 0;
    while child.try_wait()?.is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"));
        kilobytes = kilobytes.max(
            line.and_then(|line| line.split_whitespace().next()?.parse().ok())
                .unwrap_or(0),
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok((started.elapsed().as_secs_f64(), kilobytes / 1000))
}

/// The median of some measurements, and their quartiles.
pub struct Spread([f64; 3]);

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self([1, 2, 3].map(|quarter| {
            values
                .get(values.len() * quarter / 4)
                .copied()
                .unwrap_or(f64::NAN)
        }))
    }

    pub fn median(&self) -> f64 {
        self.0[1]
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, median, high] = self.0;
        let digits = if median < 10.0 { 2 } else { 0 };
        write!(
            formatter,
            "{median:.digits$} ({low:.digits$} to {high:.digits$})"
        )
    }
}
