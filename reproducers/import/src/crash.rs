//! Makes a test of a command that was not run by lit: a crash or a link.

use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;
use repro_logs::Crash;
use repro_model::{Machine, Status, Suite};
use repro_runner::bundle::{MAX_ENTRIES, MAX_SIZE, Manifest};
use repro_runner::{Bundle, Test};
use repro_sandbox::fs::{Node, Tree, path};
use repro_sandbox::rocm::Layout;
use repro_sandbox::{llvm, shell};

use crate::imported::record;
use crate::issue::Inline;
use crate::paths::{tidy, tool_name};
use crate::{ImportError, Imported, Source};

const TEST: &str = "command.test";
const SCRIPT_HEADING: &str = "# Crash reproducer for ";

/// The crash that clang's `.sh` file replays. The file holds no dump, so any crash matches it.
pub(crate) fn read_script(bytes: &[u8]) -> Option<Crash> {
    let (head, _, _) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(1 << 20)]);
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    let version = lines.next()?.strip_prefix(SCRIPT_HEADING)?;
    let arguments = lines
        .clone()
        .find_map(|line| line.strip_prefix("# Driver args: "));
    let release = version
        .split_once("version ")
        .and_then(|(_, number)| number.split('.').next()?.parse().ok());
    Some(Crash {
        driver: release.zip(arguments.map(String::from)),
        command: lines.find(|line| !line.starts_with('#'))?.to_owned(),
        output: format!("Stack dump:\n{version}\n"),
        attachments: Vec::new(),
    })
}

/// Whether a file is a tar archive, as lld's `--reproduce` writes.
pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar")
}

/// A test that runs the crashed command on the files that it names.
pub(crate) fn import(
    crash: &Crash,
    inline: &Inline,
    source: &Source,
) -> Result<Imported, ImportError> {
    // The dump names the original source, which needs its headers. The script needs nothing.
    let scripts = crash
        .attachments
        .iter()
        .filter(|file| file.ends_with(".sh"));
    let script = scripts
        .filter_map(|file| read_script(&source.read(&source.find(&tidy(file))?)?))
        .next();
    let command = &script.as_ref().unwrap_or(crash).command;
    let mut words = split(command);
    let tool = tool_name(words.first().map_or("", String::as_str));
    if !llvm::is_tool(&tool) {
        return Err(ImportError::NotLlvm { program: tool });
    }

    let mut roles = words
        .array_windows()
        .map(|[before, word]| Argument::of(before, word));
    if !roles.any(|role| matches!(role, Argument::Input { is_certain: true }))
        && !inline.candidates(&tool, "").is_empty()
    {
        // In `llc temp -O0`, the input has no suffix.
        if !tool.starts_with("clang") && words.get(1).is_some_and(|it| !it.starts_with('-')) {
            words.remove(1);
        }
        words.push("<source>".to_owned());
    }
    // clang's preprocessed copy serves in place of the source that the dump names.
    let attached = crash
        .attachments
        .iter()
        .filter(|file| !file.ends_with(".sh"));
    let mut attached = attached.filter_map(|file| find_input(file, source));
    let mut stand_in = |word: &str| match (attached.next(), &inline.candidates(&tool, word)[..]) {
        (Some(file), _) => Ok(Some(file)),
        (None, []) => Ok(None),
        (None, [(suffix, text)]) => {
            let is_text = !word.ends_with(".bc") && word != "<source>";
            let name = is_text.then(|| path::file_name(&tidy(word)).to_owned());
            Ok(Some((
                name.unwrap_or(format!("input.{suffix}")),
                text.to_string().into(),
            )))
        }
        (None, several) => {
            let starts = several
                .iter()
                .map(|(_, text)| text.trim().lines().next().unwrap_or_default());
            Err(ImportError::Ambiguous {
                file: word.to_owned(),
                starts: starts.map(|line| format!("`{line:.60}`")).collect(),
            })
        }
    };

    let mut bot = record(Status::Fail, &crash.output, &[&words[0]], command);
    bot.machine.rocm = bot.machine.rocm.or(Machine::guess(&[], command).rocm);
    let layout = bot
        .machine
        .layout(Layout::names())
        .filter(|_| command.contains("/opt/rocm"));
    let mut notes = Vec::from_iter(layout.map(|name| {
        format!(
            "the command uses ROCm, so the bundle pins the layout {name}, whose libraries are empty"
        )
    }));

    let (mut files, mut absent) = (Tree::new(), Vec::new());
    let mut line = vec![if tool == "clang" {
        "%clang".to_owned()
    } else {
        tool.clone()
    }];
    for (before, word) in words.iter().zip(&words[1..]) {
        line.push(match Argument::of(before, word) {
            Argument::Input { is_certain } => {
                let mut found = find_input(word, source);
                if found.is_none() && is_certain && files.is_empty() {
                    found = stand_in(word)?;
                }
                match found {
                    Some((name, content)) => {
                        files.insert_file(&name, content);
                        literal(&name)
                    }
                    None => {
                        absent.extend(is_certain.then(|| word.clone()));
                        literal(word)
                    }
                }
            }
            other => other.write(word),
        });
    }
    if !absent.is_empty() || files.is_empty() {
        let attached = crash.attachments.iter().filter(|_| script.is_none());
        return Err(ImportError::NoInput {
            files: attached.cloned().chain(absent).collect(),
            source_name: source.name.clone(),
        });
    }
    if script.is_some() {
        notes.push("the command is from clang's reproducer script".to_owned());
    }
    let name = files
        .walk()
        .pop()
        .map(|(file, _)| path::file_name(&file).to_owned());
    let mut line = line.join(" ");
    // The front end's own options come and go, and the driver's stay.
    if let (Some((release, arguments)), Some(name)) =
        (&script.as_ref().unwrap_or(crash).driver, &name)
    {
        let portable = driver_line(
            arguments,
            &files.walk().pop().map_or(name.clone(), |(file, _)| file),
        );
        line = format!("%if release={release} %{{ {line} %}} %else %{{ {portable} %}}");
        notes.push(format!(
            "on other releases than {release}, it runs the script's `Driver args`"
        ));
    }
    let mut test = command_test(&line, &mut files);
    test.bot = (!crash.output.is_empty()).then_some(bot);
    test.rocm = layout.and_then(|name| Layout::builtin(name).ok());
    Ok(Imported {
        name: name.unwrap_or_default(),
        bundle: Bundle::new(Manifest::of(&test), files)?,
        notes,
    })
}

/// clang's driver with `arguments`, on `input` in place of the source that they name.
fn driver_line(arguments: &str, input: &str) -> String {
    let words = split(&format!("clang {arguments}"));
    let mut line = vec!["%clang".to_owned()];
    // The input has these files' text already.
    let is_inside = |word: &String| matches!(word.as_str(), "-include" | "-include-pch");
    for [before, word] in words
        .array_windows()
        .filter(|pair| !pair.iter().any(is_inside))
    {
        line.push(match Argument::of(before, word) {
            Argument::Input { is_certain: true } => literal(input),
            other => other.write(word),
        });
    }
    line.join(" ")
}

/// A test that replays the link in an archive from lld's `--reproduce`.
pub(crate) fn import_link(archive: &[u8]) -> Result<Imported, ImportError> {
    let damaged = |error: std::io::Error| ImportError::Archive(format!("it is damaged: {error}"));
    let (mut files, mut name, mut size) = (Tree::new(), String::new(), 0);
    for (count, entry) in tar::Archive::new(archive)
        .entries()
        .map_err(damaged)?
        .enumerate()
    {
        let entry = entry.map_err(damaged)?;
        let full = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let expected = entry.size();
        size += expected.min(MAX_SIZE + 1);
        if size > MAX_SIZE || count > MAX_ENTRIES || path::names(&full).count() > 100 {
            return Err(ImportError::Archive(
                "it holds more than a bundle can".to_owned(),
            ));
        }
        let Some((top, file)) = full
            .split_once('/')
            .filter(|_| entry.header().entry_type().is_file())
        else {
            continue;
        };
        let mut content = Vec::new();
        if entry
            .take(expected)
            .read_to_end(&mut content)
            .map_err(damaged)? as u64
            != expected
        {
            return Err(damaged(std::io::ErrorKind::UnexpectedEof.into()));
        }
        files.insert_file(file, content);
        top.clone_into(&mut name);
    }
    let response =
        Test::new(Node::Folder(files.clone()), "", Suite::standalone()).read("response.txt");
    let response =
        response.ok_or_else(|| ImportError::Archive("it has no response.txt".to_owned()))?;
    let response = String::from_utf8_lossy(&response).to_lowercase();
    let has = |starts: &[&str]| {
        response
            .lines()
            .any(|line| starts.iter().any(|it| line.starts_with(it)))
    };
    let linker = match () {
        () if has(&["--chroot"]) => "ld.lld",
        () if has(&["-arch ", "-platform_version"]) => "ld64.lld",
        () if has(&["/out:", "-out:", "/entry:", "-entry:", "/subsystem:"])
            || response.contains(".obj") =>
        {
            "lld-link"
        }
        () => "wasm-ld",
    };
    let test = command_test(&format!("{linker} @response.txt"), &mut files);
    Ok(Imported {
        name,
        bundle: Bundle::new(Manifest::of(&test), files)?,
        notes: vec![format!(
            "the test runs {linker}; the archive does not say how the link ended"
        )],
    })
}

/// Adds a test that passes when `command` succeeds.
fn command_test(command: &str, files: &mut Tree) -> Test {
    files.insert_file(TEST, format!("# RUN: cd %S && {command}\n"));
    Test::new(Node::Folder(files.clone()), TEST, Suite::standalone())
}

/// What one word of a command stands for. The first `&str` is an option joined to it.
enum Argument<'a> {
    Plain,
    Output(&'a str, &'a str),
    /// A path in the crashed clang's own resource folder.
    ResourceFolder(String),
    Rocm(&'a str, &'a str),
    /// Some words may be a file or an option's value, and are a file only if one is found.
    Input {
        is_certain: bool,
    },
}

impl<'a> Argument<'a> {
    /// As a RUN line has it.
    fn write(self, word: &str) -> String {
        match self {
            Self::Output(option, file) => {
                format!("{option}%t.{}", literal(path::file_name(&tidy(file))))
            }
            Self::ResourceFolder(rest) => format!("%resource_dir/..{}", literal_tail(&rest)),
            Self::Rocm(option, rest) => literal(&format!("{option}/opt/rocm{rest}")),
            Self::Plain | Self::Input { .. } => literal(word),
        }
    }

    fn of(before: &str, word: &'a str) -> Self {
        static RESOURCES: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[^-].*/lib(?:64)?/clang/[0-9.]+(/.*)?$").unwrap());
        static ROCM: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^([^/]*)/opt/rocm[-0-9.]*(/.*)?$").unwrap());
        const OUTPUTS: [&str; 4] = ["-o", "-dependency-file", "-MF", "-split-dwarf-output"];
        const NAMES: [&str; 4] = ["-main-file-name", "-MT", "-MQ", "-split-dwarf-file"];
        const SOURCES: &str = "ll bc mir s c cc cpp cxx i ii m mm cu cui hip hipi cl hlsl o a obj";

        let is_source = word
            .rsplit_once('.')
            .is_some_and(|(_, end)| SOURCES.split(' ').any(|it| it == end));
        if OUTPUTS.contains(&before) && !matches!(word, "-" | "/dev/null") {
            Self::Output("", word)
        } else if let Some(file) = word.strip_prefix("-o=") {
            Self::Output("-o=", file)
        } else if let Some(found) = ROCM
            .captures(word)
            .filter(|_| is_source || !RESOURCES.is_match(word))
        {
            let part = |index| found.get(index).map_or("", |part| part.as_str());
            let library = part(2).find("/amdgcn/bitcode/").unwrap_or(0);
            Self::Rocm(part(1), &part(2)[library..])
        } else if let Some(found) = RESOURCES.captures(&tidy(word)) {
            Self::ResourceFolder(found.get(1).map_or("", |rest| rest.as_str()).to_owned())
        } else if word.starts_with('-') || NAMES.contains(&before) || OUTPUTS.contains(&before) {
            Self::Plain
        } else {
            Self::Input {
                is_certain: is_source || word == "<source>",
            }
        }
    }
}

/// An input's name in the bundle, and its content. Compiler Explorer calls its input `<source>`.
fn find_input(word: &str, source: &Source) -> Option<(String, bytes::Bytes)> {
    let only_file = || source.only_file().filter(|_| word == "<source>");
    let name = source.find(&tidy(word)).or_else(only_file)?;
    source.read(&name).map(|content| (name, content))
}

/// A dump quotes only words with spaces, and doubles the backslashes in them all.
fn split(command: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)"(?:\s|$)|(\S+)"#).unwrap());
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\([\\"$])"#).unwrap());
    let words = WORD
        .captures_iter(command)
        .filter_map(|found| found.get(1).or(found.get(2)));
    words
        .map(|word| ESCAPE.replace_all(word.as_str(), "$1").into_owned())
        .collect()
}

/// A word that neither lit's substitutions nor its shell will change.
fn literal(word: &str) -> String {
    shell::quote(&word.replace('%', "%%"))
}

fn literal_tail(tail: &str) -> String {
    if tail.is_empty() {
        String::new()
    } else {
        literal(tail)
    }
}
