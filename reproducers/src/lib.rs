//! Bundles, lit tests, logs, outcomes, comparison and bisection.

pub mod log;
