//! Says whether a change caused a compiler's error, which leaves no test to run.

use std::sync::LazyLock;

use regex::Regex;
use repro_compare::bisect::Built;
use repro_git::Repository;

use crate::history::diagnostic;
use crate::sides::Side;

/// The evidence that the change caused the error in `message`, if there is any.
pub(crate) fn blame(message: &str, [base, head]: &[Side; 2], git: &Repository) -> Option<String> {
    if let (Built::Toolchain(_), Built::Broken { errors, .. }) = (&base.tools, &head.tools)
        && Some(diagnostic(message))
            .is_some_and(|it| !it.is_empty() && diagnostic(errors).contains(&it))
    {
        return Some("the base compiles, and the head stops with the same error".to_owned());
    }
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\S+?)[:(]([0-9]+)(?:[:,][0-9]+)?\)?: (?:fatal )?error").unwrap()
    });
    let place = PLACE.captures(message)?;
    let (named, line) = (format!("/{}", place[1].replace('\\', "/")), &place[2]);
    let range = format!("{}..{}", base.commit, head.commit);
    let changed = git.output(["diff", "--name-only", &range]).ok()?;
    let file = changed
        .lines()
        .find(|file| named.ends_with(&format!("/{file}")))?;
    // Lines that the base has too are marked with a caret.
    let lines = format!("-L{line},{line}");
    let origin = git
        .output(["blame", "-s", &lines, &range, "--", file])
        .ok()?;
    (!origin.starts_with('^'))
        .then(|| format!("the change wrote the line of the error, {file}:{line}"))
}
