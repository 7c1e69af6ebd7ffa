//! Finds the failures that are no test of lit's, so that such a log is never called clean.

use std::sync::LazyLock;

use regex::Regex;

use crate::transport::Lines;
use crate::{MAX_FAILURES, Other};

/// ninja's targets that failed, apart from those that run tests.
pub(crate) fn build_errors(text: &str) -> Vec<Other> {
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"FAILED: (?:\x1b\[[0-9;]*m|\[code=[0-9]+\] )*([!-~]*[/\\][!-~]+)").unwrap()
    });
    let mut errors = Vec::<Other>::new();
    let mut seen = std::collections::HashSet::new();
    for found in FAILED.captures_iter(text).take(MAX_FAILURES) {
        let (target, end) = (&found[1], found.get_match().end());
        let after = Lines::new(&text[end..text.floor_char_boundary(end + (256 << 10))]).take(40);
        let mut after = after.take_while(|line| !line.contains("FAILED: "));
        if !target.contains("check-") && seen.insert(target.to_owned()) {
            let error = after.find(|line| line.contains("error:") || line.contains(": error "));
            errors.push(Other {
                title: format!("{} {target:.300}", Other::BUILD_ERROR),
                message: format!("{:.500}", error.unwrap_or_default().trim()),
            });
        }
    }
    errors
}

/// For a log in which nothing else was found: the first line that says that something failed.
pub(crate) fn any_sign(text: &str) -> Option<Other> {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        let signs = [
            r"ninja: build stopped|make(?:\[[0-9]+\])?: \*\*\* |Step [0-9]+ \([ -~]*\) failure",
            r"(?: Failed|Unexpected Failures) *: *[1-9]|(?:Failed|Failing) Tests \([1-9]",
            r"LLVM ERROR: |error in backend: |Assertion [ -~]+ failed|UNREACHABLE executed",
        ];
        Regex::new(&signs.join("|")).unwrap()
    });
    // `lit -a` shows the errors that passing tests expect.
    let found = SIGN.find(text).filter(|_| !text.contains("PASS: "))?;
    let line = Lines::new(&text[found.start()..]).next()?;
    Some(Other {
        title: "a failure that names no test and no command".to_owned(),
        message: format!("{:.500}", line.trim()),
    })
}
