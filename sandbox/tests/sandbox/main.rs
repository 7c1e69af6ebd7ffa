//! The file system and the shell, which need no toolchain.

mod deadlines;
mod file_system;
mod shell;

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
