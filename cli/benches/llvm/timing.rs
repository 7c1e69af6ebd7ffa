//! Timing commands, and summing up several measurements.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::Instant;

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
