//! The part of a failure's output that stays the same on another machine.
//!
//! A run's signature comes from the sandbox's exact output. A bot's text is from another C library
//! and build, and may be wrapped or cut, so both sides are read more loosely here.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::fold;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Symptom {
    /// FileCheck's complaint about the directive on `line` of the check file.
    Check {
        line: u32,
        message: String,
        directive: String,
    },
    /// `cause` is the assertion or fatal error, and `pass` the innermost pass that was running.
    Crash {
        cause: Option<String>,
        pass: Option<String>,
    },
    Error(String),
}

/// Mailers break lines at any space, so the patterns allow a line break for one.
static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r":(?<line>\d+):\d+:\s+error:\s+(?<check>(?:[\w-]+:\s+)?(?:(?:expected|excluded)\s+string|is\s+(?:not\s+)?on\s+the\s+(?:line|same)|string\s+occurred)[^\n]*)\n?(?<directive>[^\n]*)",
        r"Assertion\s+`(?<cause>(?s:.{1,2000}?))'\s+failed",
        r"Assertion\s+failed:\s+(?<cause2>(?s:.{1,2000}?))(?:,\s+file\s|,\s+function\s|\s\(\S+:\s)",
        r"(?<cause3>[^\n]*)\n?UNREACHABLE\s+executed",
        r"(?:LLVM\s+ERROR|(?:error:\s+)?error\s+in\s+backend):\s+(?<cause4>[^\n]*)",
        r"(?<dump>Stack\s+dump:|PLEASE\s+submit)",
        r"(?<error>(?:error:\s|Unknown\s+command\s+line\s+argument|for\s+the\s+-\S+\s+option:)[^\n]*)",
    ];
    regex::RegexBuilder::new(&signs.join("|"))
        .size_limit(1 << 26)
        .build()
        .unwrap()
});

static PASS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"Running\s+pass\s+['"]([^'"]+)['"]"#).unwrap());

impl Symptom {
    /// The first sign of failure in what a RUN line wrote to stderr. Later ones tend to be its
    /// consequences, such as FileCheck's empty input after a crash.
    pub fn of(output: &str) -> Option<Self> {
        let found = SIGN.captures(output)?;
        let text = |name: &str| found.name(name).map(|text| portable(text.as_str()));
        if let Some(message) = text("check") {
            return Some(Self::Check {
                line: found["line"].parse().ok()?,
                message,
                directive: text("directive")?,
            });
        }
        if let Some(message) = text("error") {
            return Some(Self::Error(message));
        }
        let passes = PASS.captures_iter(output);
        Some(Self::Crash {
            cause: ["cause", "cause2", "cause3", "cause4"]
                .into_iter()
                .find_map(text),
            pass: passes.last().map(|pass| portable(&pass[1])),
        })
    }

    /// Whether two runs failed for the same reason, as far as both of them tell.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Check {
                    line,
                    message,
                    directive,
                },
                Self::Check {
                    line: other_line,
                    message: other_message,
                    directive: other_directive,
                },
            ) => {
                // The test may have gained or lost lines since the bot ran it.
                let is_same_directive =
                    line == other_line || (!directive.is_empty() && directive == other_directive);
                is_same_directive && agree(message, other_message)
            }
            // A build without assertions crashes later, and says less.
            (
                Self::Crash { cause, pass },
                Self::Crash {
                    cause: other_cause,
                    pass: other_pass,
                },
            ) => {
                match (
                    cause.as_ref().zip(other_cause.as_ref()),
                    pass.as_ref().zip(other_pass.as_ref()),
                ) {
                    (Some((cause, other)), _) => agree(cause, other),
                    (None, passes) => passes.is_none_or(|(pass, other)| pass == other),
                }
            }
            (Self::Error(message), Self::Error(other)) => agree(message, other),
            _ => false,
        }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Check { line, message, .. } => write!(formatter, "\"{message}\" at line {line}"),
            Self::Crash {
                cause: Some(cause), ..
            } => write!(formatter, "a crash, \"{cause:.200}\""),
            Self::Crash {
                pass: Some(pass), ..
            } => write!(formatter, "a crash in {pass}"),
            Self::Crash { .. } => formatter.write_str("a crash"),
            Self::Error(message) => write!(formatter, "\"{message:.200}\""),
        }
    }
}

/// Whether the failure is one that only a build with assertions reports.
pub(crate) fn is_assertion(output: &str) -> bool {
    let causes = ["cause", "cause2", "cause3"];
    SIGN.captures(output)
        .is_some_and(|found| causes.iter().any(|it| found.name(it).is_some()))
}

/// Whether two outputs positively show the same failure.
pub fn is_shared(left: &str, right: &str) -> bool {
    let symptoms = Symptom::of(left).zip(Symptom::of(right));
    symptoms.is_some_and(|(left, right)| left.matches(&right))
}

/// Whether two outputs with no known sign of failure say the same, which may be nothing.
pub(crate) fn is_same_text(left: &str, right: &str) -> bool {
    portable(left) == portable(right)
}

/// The line of input that FileCheck objects to, or offers as the nearest match.
pub(crate) fn checked_text(output: &str) -> Option<String> {
    static NOTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"note: (?:found|possible intended match) here\n([^\n]+)").unwrap()
    });
    Some(portable(&NOTE.captures(output)?[1]))
}

/// A message as [`fold::message`] gives it, from Windows too.
fn portable(message: &str) -> String {
    static WINDOWS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:(?-u:\b)[A-Za-z]:)?(\\+)|\.exe").unwrap());
    let slashed = WINDOWS.replace_all(message, |found: &regex::Captures| {
        found.get(1).map_or("", |_| "/")
    });
    fold::message(&slashed)
}

/// A log may have cut a message short. Hosts differ in case and in brackets round an assertion, and
/// a build without assertions names a DAG's nodes by their addresses, and its values by number.
pub(crate) fn agree(left: &str, right: &str) -> bool {
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[()]|<address>|(?-u:\b)t[0-9]+(?-u:\b)|%ir\.[0-9A-Za-z_.]+").unwrap()
    });
    let plain = |text: &str| INCIDENTAL.replace_all(text, "").to_lowercase();
    let (left, right) = (plain(left), plain(right));
    left.starts_with(&right) || right.starts_with(&left)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(left: &str, right: &str) -> bool {
        Symptom::of(left)
            .unwrap()
            .matches(&Symptom::of(right).unwrap())
    }

    #[test]
    fn an_assertion_is_the_same_in_every_c_library() {
        let here = "Assertion failed: N > 0 && \"Empty\" (/src/A.cpp: f: 7)\nStack dump:";
        assert!(same(
            here,
            "llc: /w/A.cpp:9: void f(): Assertion `N > 0 &&\n\"Empty\"' failed."
        ));
        assert!(same(
            here,
            "Assertion failed: N > 0 && \"Empty\", file C:\\w\\A.cpp, line 9"
        ));
        assert!(same(
            here,
            "Assertion failed: (N > 0 && \"Empty\"), function f, file A.cpp, line 9."
        ));
        assert!(!same(
            here,
            "llc: A.cpp:9: void f(): Assertion `M > 0' failed."
        ));
    }

    #[test]
    fn a_crash_without_a_message_is_known_by_its_pass() {
        let dump = |pass| {
            format!("Stack dump:\n1.\tRunning pass 'All' on x\n2.\tRunning pass '{pass}' on f")
        };
        assert!(same(&dump("A"), &format!("LLVM ERROR: no\n{}", dump("A"))));
        assert!(!same(&dump("A"), &dump("B")));
        assert!(!same(&dump("A"), "FileCheck error: '<stdin>' is empty."));
    }

    #[test]
    fn a_node_is_the_same_by_number_and_by_address() {
        let here = "LLVM ERROR: Cannot select: t5: i32 = ctpop t2";
        assert!(same(
            here,
            "LLVM ERROR: Cannot select: 0x55d0c41a7b20: i32 = ctpop 0x55d0c41a7a00"
        ));
        assert!(!same(here, "LLVM ERROR: Cannot select: t5: i32 = ctlz t2"));
        assert!(same(
            "fatal error: error in backend: Cannot select: t5: i32 = load<from %ir.item>",
            "LLVM ERROR: Cannot select: 0x55d0c41a7b20: i32 = load<from %ir.2>"
        ));
    }

    #[test]
    fn a_check_is_known_by_its_line_or_its_text() {
        let check = |line, text| {
            format!("/a/t.ll:{line}:3: error: CHECK: expected string not found in input\n{text}\n")
        };
        assert!(same(&check(4, "; CHECK: a"), &check(6, "; CHECK:  a")));
        assert!(same(
            &check(4, "; CHECK: a"),
            "C:\\t.ll:4:3:\nerror: CHECK: expected string not\nfound"
        ));
        assert!(!same(&check(4, "; CHECK: a"), &check(6, "; CHECK: b")));
    }

    #[test]
    fn an_error_is_compared_without_its_folders() {
        let here = "llc: error: cannot open '/src/test/a.ll': No such file";
        assert!(same(
            here,
            "llc.exe: error: cannot open 'C:\\w\\a.ll': no such file"
        ));
        assert!(!same(
            here,
            "llc: error: cannot open '/w/b.ll': No such file"
        ));
    }
}
