//! Finds lit's result lines, banners and summary in a text, and hands the lines between to a body.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;
use repro_model::{Origin, Status};

use crate::body::Body;
use crate::failures::Failures;
use crate::name::Name;
use crate::transport::{Lines, Margin};
use crate::{Crash, Log, LogError, MAX_FAILURES, crash, failure_status};

pub(crate) fn read(text: &str) -> Result<Log, LogError> {
    let mut reader = Reader {
        lines: Lines::new(text),
        recent: VecDeque::new(),
        margin: Margin::default(),
        state: State::Outside,
        last_result: None,
        origin: Origin::default(),
        failures: Failures::default(),
        fragments: Vec::new(),
        crashes: Vec::new(),
        dumps_seen: 0,
    };
    while let Some(line) = reader.lines.next() {
        reader.push(&line);
        if reader.failures.len() + reader.fragments.len() > MAX_FAILURES {
            return Err(LogError::TooMany);
        }
        if reader.recent.len() == LOOK_BACK {
            reader.recent.pop_front();
        }
        reader.recent.push_back(line);
    }
    Ok(reader.finish())
}

const LOOK_BACK: usize = 8;
/// A mailer breaks a line of the frame into at most this many more.
const MAX_WRAPS: usize = 3;
const MAX_MARGIN: usize = 300;
const MAX_DUMPS: usize = 1000;
const STARS: &str = "********************";

/// Text that starts a line of the frame, or the first recognizable line of a body with no frame.
static ANCHOR: LazyLock<Regex> = LazyLock::new(|| {
    let anchors = [
        "(?:X?FAIL|X?PASS|TIMEOUT|UNRESOLVED): ",
        "TEST '",
        r"(?:Failed|Failing|Timed Out|Unexpectedly Passed|Unexpected Passing|Unresolved) Tests \(",
        "<summary>",
        "</details>",
        "```",
        r"Step [0-9]+ \(",
        "LLVM Buildbot has detected",
        "The Buildbot has detected",
        " Test Results",
        "/builders/",
        "Exit Code: ",
        r"Script(?:\(shard\))?:",
        "Test has no ",
        "RUN: at line ",
        "Check file:",
        ": error:",
        "Stack dump:",
        "diagnostic msg: ",
    ];
    Regex::new(&anchors.join("|")).unwrap()
});

struct Reader<'a> {
    lines: Lines<'a>,
    recent: VecDeque<Cow<'a, str>>,
    margin: Margin,
    state: State,
    /// Whose body it would be if one started now, with no banner.
    last_result: Option<Owner>,
    origin: Origin,
    failures: Failures,
    /// Bodies with no frame. In a log that names its failures they are stray tails.
    fragments: Vec<(Name, Body, Origin)>,
    crashes: Vec<Crash>,
    dumps_seen: usize,
}

enum State {
    Outside,
    Body(Owner, Box<Body>),
    Summary(Status),
}

enum Owner {
    Named(Name),
    /// Named as in xunit, where a folder's dots are lost.
    Dotted(Name),
    /// `lit -a` prints bodies for tests that ended as expected.
    Passed,
    Unknown,
}

impl Reader<'_> {
    fn push(&mut self, line: &str) {
        let last_result = self.last_result.take();
        if let Some(found) = ANCHOR.find(line) {
            let (prefix, text) = line.split_at(found.start());
            if !self.is_quoted_output(prefix) && self.push_frame(prefix, found.as_str(), text) {
                return;
            }
            self.notice_body(line, found.start(), found.as_str(), last_result);
        } else if self.margin.strip(line).is_empty() {
            self.last_result = last_result;
        }
        let text = self.margin.strip(line);
        match &mut self.state {
            State::Outside => {}
            State::Body(_, body) if text == STARS && !body.is_in_output() => self.close(),
            State::Body(owner, body) => {
                body.push(text);
                let is_bare = matches!(owner, Owner::Unknown) && body.commands.is_empty();
                if is_bare && body.output.contains("Check file:") && !text.ends_with(':') {
                    self.close();
                }
            }
            State::Summary(_) if text.is_empty() => {}
            &mut State::Summary(status) => {
                let row = match text.ends_with(" ::") {
                    true => self.unwrap(text, Name::parse),
                    false => Name::parse(text),
                };
                // A row of "Slowest Tests" starts with its time.
                match row.filter(|name| !name.suite.contains("s: ")) {
                    Some(name) => self.failures.add_status(name, status, &self.origin),
                    None => self.state = State::Outside,
                }
            }
        }
    }

    /// lit's own tests print whole lit logs, and FileCheck quotes them again.
    fn is_quoted_output(&self, prefix: &str) -> bool {
        let is_numbered = || {
            let own = self.margin.strip(prefix).trim_start();
            own.split_once(": ")
                .is_some_and(|(number, _)| number.parse::<u32>().is_ok())
        };
        prefix.len() > MAX_MARGIN
            || prefix.contains("# |")
            || prefix.contains("CHECK")
            || (matches!(&self.state, State::Body(_, body) if body.is_in_output()) && is_numbered())
    }

    /// Takes a line of lit's frame or of the message round it. `text` starts with `anchor`.
    fn push_frame(&mut self, prefix: &str, anchor: &str, text: &str) -> bool {
        match anchor {
            "PASS: " | "XFAIL: " if text.contains(" ::") => {
                self.close();
                self.last_result = Some(Owner::Passed);
                true
            }
            "FAIL: " | "XPASS: " | "TIMEOUT: " | "UNRESOLVED: " => self.push_result(prefix, text),
            "TEST '" => self.push_banner(prefix, text),
            "<summary>" => {
                self.close();
                if let Some(name) = dotted_name(text) {
                    self.open(prefix, Owner::Dotted(name));
                }
                true
            }
            "```" | "</details>" if self.margin.strip(prefix).trim().is_empty() => {
                let opens = matches!(&self.state, State::Body(_, body) if body.is_at_start());
                if !opens || anchor != "```" {
                    self.close();
                }
                true
            }
            _ if anchor.starts_with("Step ") && text.contains(") failure") => {
                self.close();
                true
            }
            _ if anchor.ends_with(" Tests (") => self.push_summary_heading(prefix, anchor),
            _ if anchor.contains("Buildbot") => self.push_builder(prefix, text),
            _ => false,
        }
    }

    fn push_result(&mut self, prefix: &str, text: &str) -> bool {
        if !text.contains(" ::") {
            return false;
        }
        let outer = std::mem::replace(&mut self.margin, Margin::like(prefix));
        let result = self.unwrap(text, |joined| {
            let (word, rest) = joined.split_once(": ")?;
            let (name, counter) = rest.rsplit_once(" (")?;
            let is_counter = counter.contains(" of ") && counter.contains(')');
            let is_one_line = is_counter && !name.contains(STARS) && !name.contains(" of ");
            failure_status(word).zip(Name::parse(name).filter(|_| is_one_line))
        });
        let without_counter = || {
            let (word, name) = text.split_once(": ")?;
            let name = Name::parse(name).filter(|name| !name.test.contains(' '));
            failure_status(word).zip(name)
        };
        let Some((status, name)) = result.or_else(without_counter) else {
            self.margin = outer;
            return false;
        };
        self.close();
        self.failures.add_status(name.clone(), status, &self.origin);
        self.last_result = Some(Owner::Named(name));
        true
    }

    fn push_banner(&mut self, prefix: &str, text: &str) -> bool {
        let starred = prefix.trim_end();
        let prefix = match starred.ends_with('*') {
            true => starred.trim_end_matches(['*', '\\']),
            false => prefix,
        };
        let outer = std::mem::replace(&mut self.margin, Margin::like(prefix));
        let name =
            |joined: &str| Name::parse(joined.strip_prefix("TEST '")?.split_once("' FAILED")?.0);
        let closed = self.unwrap(text, |joined| {
            name(joined).filter(|_| joined.ends_with('*'))
        });
        let Some(name) = closed.or_else(|| name(text)) else {
            self.margin = outer;
            return false;
        };
        self.open(prefix, Owner::Named(name));
        true
    }

    fn push_summary_heading(&mut self, prefix: &str, anchor: &str) -> bool {
        self.close();
        if prefix.ends_with("Expectedly ") {
            return true;
        }
        self.margin = Margin::like(prefix);
        self.state = State::Summary(match anchor.split(' ').next() {
            Some("Timed") => Status::Timeout,
            Some("Unexpectedly" | "Unexpected") => Status::Xpass,
            Some("Unresolved") => Status::Unresolved,
            _ => Status::Fail,
        });
        true
    }

    fn push_builder(&mut self, prefix: &str, text: &str) -> bool {
        static BUILDER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"on builder `?([^\s`]+)`? (?:running on `?([^\s`]+)`? )?while").unwrap()
        });
        self.close();
        self.margin = Margin::like(prefix);
        let origin = self.unwrap(text, |joined| {
            let found = BUILDER.captures(joined)?;
            Some(Origin {
                builder: Some(found[1].to_owned()),
                worker: found.get(2).map(|worker| worker.as_str().to_owned()),
                link: None,
            })
        });
        self.origin = origin.unwrap_or_default();
        true
    }

    /// Looks at a line that is not the frame's. It may still start a body, or say who ran it.
    fn notice_body(&mut self, line: &str, at: usize, anchor: &str, last_result: Option<Owner>) {
        static CHECK_ERROR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\S+:\d+:\d+: error:(?:$| [\w-]+:| expected string not found)").unwrap()
        });
        let (prefix, text) = line.split_at(at);
        let starts_body = matches!(anchor, "Exit Code: " | "Test has no ")
            || (anchor.starts_with("Script") && anchor == text);
        if let State::Body(owner, body) = &self.state {
            let is_stray = matches!(owner, Owner::Unknown) && body.commands.is_empty();
            if starts_body && body.is_at_start() && !is_stray && !self.is_quoted_output(prefix) {
                // A paste often loses the indent of its first line only.
                self.margin = Margin::like(prefix);
                return;
            }
            let is_next = starts_body
                && body.exit_code.is_some()
                && self.margin.strip(prefix).is_empty()
                && self.dotted_heading().is_some();
            if !is_stray && !is_next {
                return;
            }
        }
        if prefix.len() > MAX_MARGIN && anchor != "RUN: at line " {
            return;
        }
        let is_outside = !matches!(self.state, State::Body(..));
        match anchor {
            _ if starts_body => {
                let dotted = || self.dotted_heading().map(Owner::Dotted);
                self.open(
                    prefix,
                    last_result.or_else(dotted).unwrap_or(Owner::Unknown),
                );
            }
            "RUN: at line " if is_outside => {
                // Before a trailing marker stands the command, so the margin cannot be told.
                let lead = prefix.trim_end_matches("# ").trim_end_matches(": '");
                let is_trailing = prefix.ends_with(" # ") && lead.contains(['/', '\\']);
                self.open(if is_trailing { "" } else { lead }, Owner::Unknown);
            }
            "Check file:" if is_outside => self.open(prefix, Owner::Unknown),
            ": error:" if prefix.contains("/test/") || prefix.contains("\\test\\") => {
                if let Some(found) = CHECK_ERROR.find(line)
                    && (is_outside || self.margin.strip(line).len() != line.len() - found.start())
                {
                    self.open(&line[..found.start()], Owner::Unknown);
                }
            }
            "Stack dump:" => self.push_crash(prefix),
            "diagnostic msg: " => {
                let file = &text[anchor.len()..];
                if let Some(crash) = self
                    .crashes
                    .last_mut()
                    .filter(|_| file.contains(['/', '\\']))
                {
                    crash.attachments.push(file.to_owned());
                }
            }
            "/builders/" if text.contains("/builds/") => {
                let start = prefix
                    .rfind("http")
                    .filter(|&start| !prefix[start..].contains(' '));
                let link = start.and_then(|start| line[start..].split([' ', ')', '>', '"']).next());
                self.origin.link = link.map(str::to_owned).or(self.origin.link.take());
            }
            " Test Results" if anchor == text => {
                let words = prefix.split(' ').rev().take(2).collect::<Vec<_>>();
                if let [machine, system @ ("Linux" | "Windows" | "macOS")] = words[..] {
                    self.origin = Origin {
                        builder: Some(format!("premerge {system} {machine}")),
                        ..Origin::default()
                    };
                }
            }
            _ => {}
        }
    }

    fn push_crash(&mut self, prefix: &str) {
        self.dumps_seen += 1;
        if self.dumps_seen > MAX_DUMPS {
            return;
        }
        let margin = Margin::like(prefix);
        let before: Vec<_> = self.recent.iter().map(|line| margin.strip(line)).collect();
        let after: Vec<_> = self.lines.clone().take(crash::LINES).collect();
        let after: Vec<_> = after.iter().map(|line| margin.strip(line)).collect();
        let crash = crash::read(&before, &after);
        let is_new = |crash: &Crash| self.crashes.iter().all(|old| old.command != crash.command);
        self.crashes.extend(crash.filter(is_new));
    }

    /// The name above a body in a premerge comment that was quoted without its tags.
    fn dotted_heading(&self) -> Option<Name> {
        self.recent.iter().rev().take(4).find_map(|line| {
            let line = line.trim_end_matches(" (Likely Already Failing)");
            let (front, word) = line.rsplit_once(' ').unwrap_or(("", line));
            Name::parse_dotted(word)
                .filter(|_| !front.ends_with(char::is_alphabetic) || front.ends_with('Z'))
        })
    }

    /// Parses `text`, joined with as many of the next lines as it takes, and skips those.
    fn unwrap<T>(&mut self, text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (mut joined, mut lines) = (Cow::Borrowed(text), self.lines.clone());
        for _ in 0..=MAX_WRAPS {
            if let Some(parsed) = parse(&joined) {
                self.lines = lines;
                return Some(parsed);
            }
            let next = lines.next().filter(|next| !ANCHOR.is_match(next))?;
            joined = format!("{joined} {}", self.margin.strip(&next).trim_start()).into();
        }
        None
    }

    fn open(&mut self, prefix: &str, owner: Owner) {
        self.close();
        self.margin = Margin::like(prefix);
        self.state = State::Body(owner, Box::default());
    }

    fn close(&mut self) {
        let State::Body(owner, body) = std::mem::replace(&mut self.state, State::Outside) else {
            return;
        };
        let body = body.finish();
        match owner {
            Owner::Named(name) => self.failures.add_body(name, body, &self.origin),
            Owner::Dotted(mut name) => {
                name.restore_dots(&body);
                self.failures.add_body(name, body, &self.origin);
            }
            Owner::Unknown if body.shows_failure() => {
                let name = Name::find_in(&body);
                self.fragments
                    .extend(name.map(|name| (name, body, self.origin.clone())));
            }
            Owner::Unknown | Owner::Passed => {}
        }
    }

    fn finish(mut self) -> Log {
        self.close();
        let only_fragments = self.failures.len() == 0;
        for (name, body, origin) in self.fragments {
            if only_fragments || self.failures.contains(&name) {
                self.failures.add_body(name, body, &origin);
            }
        }
        Log {
            others: Vec::new(),
            failures: self.failures.finish(),
            crashes: self.crashes,
        }
    }
}

/// The test in `<summary>Suite.dir/file</summary>`. Failed build steps have the same tags.
fn dotted_name(text: &str) -> Option<Name> {
    let (title, _) = text.strip_prefix("<summary>")?.split_once("</summary>")?;
    let name = Name::parse_dotted(title.trim_end_matches(" (Likely Already Failing)"))?;
    (!name.test.contains(' ')).then_some(name)
}
