use std::path::Path;

use repro_runner::{Bundle, Test};
use repro_sandbox::fs::Tree;

/// The same cases on every run.
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A test outside any checkout. The first file is the test.
pub fn test_of(files: &[(&str, &str)]) -> Test {
    let mut tree = Tree::new();
    for (name, text) in files {
        tree.insert_file(name, text.to_string());
    }
    Bundle::standalone(files[0].0, tree).unwrap().test()
}

pub fn write_files(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let file = folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
}
