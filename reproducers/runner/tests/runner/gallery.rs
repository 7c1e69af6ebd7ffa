use repro_model::{Outcome, Status};
use repro_runner::gallery::{self, Example};
use repro_runner::{RunOptions, run};
use repro_sandbox::rocm::Layout;

fn assert_explained(example: &Example, outcome: &Outcome) {
    if let Some((step, words)) = outcome.failing_step().zip(example.failure.as_ref()) {
        assert!(
            step.stderr.contains(words),
            "{}: {}",
            example.name,
            step.stderr
        );
    }
}

#[test]
#[ignore = "needs the packs of a mirror"]
fn every_example_has_its_expected_outcomes() {
    let expectations = || {
        let examples = gallery::examples().iter();
        examples.flat_map(|example| {
            example
                .expected
                .iter()
                .map(move |expected| (example, expected))
        })
    };
    let names: std::collections::BTreeSet<_> =
        expectations().map(|(_, it)| &it.toolchain).collect();
    // The tests of the Windows host have the others.
    let names = names.into_iter().filter(|name| !name.ends_with("-windows"));
    for toolchain in names.map(|name| repro_testkit::toolchain(name)) {
        for (example, expected) in
            expectations().filter(|(_, it)| it.toolchain == toolchain.description().name)
        {
            let options = RunOptions {
                rocm: expected
                    .rocm
                    .as_ref()
                    .map(|name| Layout::builtin(name).unwrap()),
                ..RunOptions::default()
            };
            let outcome = run(&example.bundle().test(), &toolchain, &options).unwrap();
            assert_eq!(
                outcome.status, expected.status,
                "{}: {outcome:#?}",
                example.name
            );
            assert_explained(example, &outcome);
        }
    }
}

#[test]
fn the_first_example_fails_on_any_recent_clang() {
    let toolchain = repro_testkit::toolchain("22");
    let example = &gallery::examples()[0];
    let outcome = run(&example.bundle().test(), &toolchain, &RunOptions::default()).unwrap();
    let expected = if toolchain.description().major() > 20 {
        Status::Fail
    } else {
        Status::Pass
    };
    assert_eq!(outcome.status, expected);
    assert_explained(example, &outcome);
}

#[test]
fn every_example_is_a_bundle_that_reads_back() {
    for example in gallery::examples() {
        let bundle = example.bundle();
        assert_eq!(
            repro_runner::Bundle::from_bytes(&bundle.to_bytes()).unwrap(),
            bundle
        );
        assert_eq!(gallery::find(&example.name).unwrap(), example);
    }
}
