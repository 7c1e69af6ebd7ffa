//! Works out where a bot kept its source, tools and temporary files, and takes those paths out of
//! its commands again.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use repro_logs::Failure;
use repro_model::Mounts;
use repro_sandbox::fs::path;
use repro_sandbox::llvm;

/// Folders on the bot, with `/` between names whatever its host.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Folders {
    /// The folder that the test's name is relative to.
    pub suite: Option<String>,
    /// The folder that holds `bin/`.
    pub tools: Option<String>,
    /// What stands for `suite` in the build tree.
    pub temporary: Option<String>,
}

/// An absolute path, also with its front replaced by hand or by a packager, as in `~/` or
/// `<REPO_ROOT>/` or `/<<PKGBUILDDIR>>/`.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let front = r"[A-Za-z]:|~|<[A-Za-z_-]+>|\$\{?[A-Z_]+\}?";
    Regex::new(&format!(
        r#"(?:{front})?(?:[/\\]+(?:<<\w+>>|[^\s/\\"'|&;<>:,=()]+))+"#
    ))
    .unwrap()
});

/// Puts a made-up working folder before the relative paths of a bot that ran lit on such paths.
pub(crate) fn anchor(failure: &Failure) -> Failure {
    static RELATIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(^|[\s"'<>=@])([\w.+-]+)(/[^\s"'|&;<>]+)"#).unwrap());
    let (mut anchored, test) = (failure.clone(), format!("/{}", failure.test));
    let all = failure
        .commands
        .iter()
        .flat_map(|command| RELATIVE.captures_iter(&command.text));
    let is_known = |rest: &str| {
        rest.ends_with(&test)
            || (path::parent(rest).ends_with("/bin") && llvm::is_tool(&tool_name(rest)))
    };
    let tops = all.filter(|found| !found[2].starts_with('-') && is_known(&found[3]));
    let tops = BTreeSet::from_iter(tops.map(|found| found[2].to_owned()));
    for command in &mut anchored.commands {
        let text = RELATIVE.replace_all(&command.text, |found: &Captures| {
            match tops.contains(&found[2]) {
                true => format!("{}/work/{}{}", &found[1], &found[2], &found[3]),
                false => found[0].to_owned(),
            }
        });
        command.text = text.into_owned();
    }
    anchored
}

impl Folders {
    pub fn of(failure: &Failure) -> Self {
        let commands = || failure.commands.iter().map(|command| command.text.as_str());
        let in_commands = || commands().flat_map(paths_in);
        let (folder, file) = (path::parent(&failure.test), path::file_name(&failure.test));
        let own = |path: &String| !path.contains("/Output/") && !path.contains("/Inputs/");
        let before = |path: &str, tail: &str| Some(path.split_once(tail)?.0.to_owned());

        let test = format!("/{}", failure.test);
        let by_test = in_commands().chain(paths_in(&failure.output)).filter(own);
        let by_test = by_test.filter_map(|path| Some(path.strip_suffix(&test)?.to_owned()));
        let inputs = path::normalize(&format!("/{folder}/Inputs"));
        let output = path::normalize(&format!("/{folder}/Output/{file}.tmp"));
        let tools = in_commands().filter(own).find_map(|path| {
            let bin = path::parent(&path);
            (path::file_name(bin) == "bin" && llvm::is_tool(&tool_name(&path)))
                .then(|| path::parent(bin).to_owned())
        });
        Self {
            suite: by_test
                .chain(in_commands().filter_map(|path| before(&path, &inputs)))
                .next(),
            tools,
            temporary: in_commands().find_map(|path| before(&path, &output)),
        }
    }

    /// A command as a RUN line would spell it, so that it suits any toolchain and any mounts.
    ///
    /// `test` is the test's name in its suite, and `suite_folder` that suite's place in the source.
    pub fn unsubstitute(&self, command: &str, test: &str, suite_folder: &str) -> String {
        static CC1: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"%clang +-cc1 +-internal-isystem +\S+ +-nostdsysteminc").unwrap()
        });
        static HEADERS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"%llvmshlibdir/clang/[0-9.]+/include").unwrap());
        static QUOTED_TOOL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("[\"']?\u{1}([^\u{1}]*)\u{1}[\"']?").unwrap());

        let places = self.places(test, suite_folder);
        let escaped = command.replace('\u{1}', "").replace('%', "%%");
        let mapped = PATH.replace_all(&escaped, |found: &Captures| {
            let written = &found[0];
            let place = |path: &str| {
                places
                    .iter()
                    .find_map(|(from, to)| replace_front(path, from, to))
            };
            let path = tidy(written);
            let is_word = !escaped[..found.get_match().start()]
                .ends_with(|it: char| it.is_alphanumeric() || it == '=');
            let tool = self
                .tool(&path)
                .filter(|_| is_word)
                .map(|tool| format!("\u{1}{tool}\u{1}"));
            // What looks like a drive can be the end of an option, as in `-libpath:/lib`.
            let after_option = || {
                let (option, path) = path.split_once(':')?;
                Some(format!("{option}:{}", place(path)?))
            };
            tool.or_else(|| place(&path))
                .or_else(after_option)
                .unwrap_or_else(|| written.to_owned())
        });
        let bare = QUOTED_TOOL.replace_all(&mapped, "$1");
        let bare = CC1.replace_all(&bare, "%clang_cc1");
        HEADERS.replace_all(&bare, "%resource_dir").into_owned()
    }

    /// Each of the bot's folders with what stands for it, the most specific first.
    fn places(&self, test: &str, suite_folder: &str) -> Vec<(String, String)> {
        let (folder, file) = (path::parent(test), path::file_name(test));
        let mut places = Vec::new();
        if let Some(temporary) = &self.temporary {
            let output = tidy(&format!("{temporary}/{folder}/Output"));
            places.push((format!("{output}/{file}.tmp"), "%t".to_owned()));
            places.push((output, "%T".to_owned()));
        }
        places.extend(
            self.tools
                .iter()
                .map(|tools| (format!("{tools}/lib"), "%llvmshlibdir".to_owned())),
        );
        if let Some(suite) = &self.suite {
            let full = format!("{suite}/{test}");
            let shared = shared_tail(suite, suite_folder) + path::names(folder).count();
            let (mut from, mut to) = (path::parent(&full), "%S".to_owned());
            places.push((full.clone(), "%s".to_owned()));
            for _ in 0..=shared {
                places.push((from.to_owned(), to.clone()));
                (from, to) = (path::parent(from), to + "/..");
            }
        }
        places
    }

    /// The name that a RUN line has for one of the bot's tools.
    fn tool(&self, path: &str) -> Option<String> {
        let bin = format!("{}/bin", self.tools.as_ref()?);
        let name = tool_name(path);
        (path::parent(path).eq_ignore_ascii_case(&bin) && llvm::is_tool(&name)).then(|| match name
            .as_str()
        {
            "clang" => "%clang".to_owned(),
            _ => name,
        })
    }

    /// Mounts that put a test at the bot's paths. None if the log shows no path.
    pub fn mounts(&self, suite_folder: &str) -> Option<Mounts> {
        self.suite.as_ref().or(self.tools.as_ref())?;
        let usual = Mounts::default();
        let top = self
            .suite
            .as_ref()
            .and_then(|suite| suite.strip_suffix(suite_folder));
        let in_build = |tools: &String| match suite_folder {
            "llvm/test" => format!("{tools}/test"),
            project => format!("{tools}/tools/{project}"),
        };
        let temporary = self
            .temporary
            .clone()
            .or_else(|| self.tools.as_ref().map(in_build));
        Some(Mounts {
            source: top
                .map(mountable)
                .filter(|top| top != "/")
                .unwrap_or(usual.source),
            mirrored: temporary
                .as_ref()
                .map_or(usual.mirrored, |_| suite_folder.to_owned()),
            build: temporary.as_deref().map_or(usual.build, mountable),
            tools: self.tools.as_deref().map(mountable),
        })
    }
}

/// An absolute path that needs no quoting in a RUN line. `C:/ws` becomes `/C/ws`.
fn mountable(path: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "/._-+@".contains(character);
    path::normalize(&format!(
        "/{}",
        path.replace('~', "home/user")
            .replace(|it| !is_plain(it), "")
    ))
}

/// A tool's name without what Windows, a version or lit's lower-casing did to it.
pub(crate) fn tool_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let name = name
        .strip_suffix(".exe")
        .or(name.strip_suffix(".EXE"))
        .unwrap_or(name);
    let versioned = name
        .rsplit_once('-')
        .filter(|(_, end)| end.parse::<f32>().is_ok());
    match versioned.map_or(name, |(name, _)| name) {
        "filecheck" => "FileCheck",
        name => name,
    }
    .to_owned()
}

fn paths_in(text: &str) -> impl Iterator<Item = String> {
    PATH.find_iter(text).map(|found| tidy(found.as_str()))
}

/// One `/` between names, and no `/./`.
pub(crate) fn tidy(path: &str) -> String {
    let path = path.replace('\\', "/");
    let names = path::names(&path).collect::<Vec<_>>().join("/");
    if path.starts_with('/') {
        format!("/{names}")
    } else {
        names
    }
}

/// `%t` and `%s` take any suffix; a folder must be followed by `/`.
fn replace_front(path: &str, from: &str, to: &str) -> Option<String> {
    let (front, rest) = path.split_at_checked(from.len())?;
    let is_boundary = rest.is_empty() || rest.starts_with('/') || matches!(to, "%t" | "%s");
    let is_windows = from.get(1..2) == Some(":");
    let is_same = front == from || (is_windows && front.eq_ignore_ascii_case(from));
    (is_same && is_boundary).then(|| format!("{to}{rest}"))
}

/// How many names two paths have in common at their ends.
fn shared_tail(left: &str, right: &str) -> usize {
    let pairs = path::names(left).rev().zip(path::names(right).rev());
    pairs.take_while(|(left, right)| left == right).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &str, expected: &str) {
        let log = format!("FAIL: S :: Dir/a.c (1 of 1)\nScript:\n--\n{command}\n--\n");
        let failure = &repro_logs::read(log.as_bytes()).unwrap().failures[0];
        assert_eq!(
            Folders::of(failure).unsubstitute(command, "Dir/a.c", "clang/test"),
            expected
        );
    }

    #[test]
    fn the_bots_paths_become_substitutions() {
        check(
            "/w/o/./bin/llc </w/p/clang/test/Dir/a.c -o /w/o/t/Dir/Output/a.c.tmp.s -I/w/p/clang/test/Dir/Inputs/x",
            "llc <%s -o %t.s -I%S/Inputs/x",
        );
        check(
            "/w/o/bin/clang -cc1 -internal-isystem /w/o/lib/clang/9/include -nostdsysteminc /w/p/clang/test/Dir/a.c",
            "%clang_cc1 %s",
        );
        check(
            "cat /w/p/clang/test/Dir/a.c /w/p/llvm/x.td /w/p/clang/test/Dirt /dev/null --sysroot=/usr 50%",
            "cat %s %S/../../../llvm/x.td %S/../Dirt /dev/null --sysroot=/usr 50%%",
        );
    }

    #[test]
    fn windows_paths_differ_in_case_and_slashes() {
        check(
            r#""c:\ws\o\bin\clang.exe" C:\WS\clang\test\Dir\a.c -IC:\WS\clang\test\Dir/Inputs | c:\ws\o\bin\filecheck.exe "a\n""#,
            r#"%clang %s -I%S/Inputs | FileCheck "a\n""#,
        );
    }

    #[test]
    fn edited_fronts_are_not_redirections() {
        for front in ["/<<PKGBUILDDIR>>", "<REPO_ROOT>", "~/llvm", "$HOME"] {
            check(
                &format!("{front}/o/bin/opt < {front}/clang/test/Dir/a.c"),
                "opt < %s",
            );
        }
    }
}
