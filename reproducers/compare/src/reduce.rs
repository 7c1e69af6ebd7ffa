//! Shrinks the IR or MIR on which a compiler crashes, with `llvm-reduce`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use repro_model::Signature;
use repro_runner::signature::{self, culprit};
use repro_runner::{Bundle, BundleError, RunError, RunOptions, Session, Test};
use repro_sandbox::fs::{Node, Tree, path};
use repro_sandbox::shell::{self, Command, Connector, List, Redirection, Word};
use repro_sandbox::{Cancel, Halt, Shell, Toolchain};
use serde::Serialize;
use utoipa::ToSchema;

use crate::compilers::program_of;

#[derive(Serialize, ToSchema)]
pub struct Reduced {
    /// One RUN line, and the smallest input that was found.
    #[serde(serialize_with = "as_id")]
    #[schema(value_type = String)]
    pub bundle: Bundle,
    /// The name of the test that was reduced, as lit prints it.
    pub test: String,
    pub toolchain: String,
    /// The reduced test.
    pub text: String,
    pub signature: Signature,
    pub lines_before: usize,
    #[serde(flatten)]
    pub progress: Progress,
    /// Why `llvm-reduce` did not come to its end, if it did not.
    pub cut_short: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
#[schema(as = ReductionProgress)]
pub struct Progress {
    /// How many inputs were tried.
    pub attempts: usize,
    /// The lines of the smallest test that still crashes.
    pub lines: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ReduceError {
    #[error("only a crash can be reduced, and the test {0}")]
    NoCrash(String),
    #[error("{0} crashes, but reads no IR or MIR; for C or C++, emit IR with -emit-llvm first")]
    NoInput(String),
    #[error("the toolchain has no {}{}", .0, advice(.1))]
    Lacks(&'static str, Option<String>),
    #[error("the crash does not happen when its command runs alone: `{0}`")]
    NotAlone(String),
    #[error("llvm-reduce could not start: {0}")]
    Refused(String),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

/// The crashing command on its own, as a test into which any input can be put.
struct Case {
    test: Test,
    /// The RUN line, with its comment mark.
    heading: String,
    toolchain: Arc<Toolchain>,
    options: RunOptions,
    signature: Signature,
}

#[derive(Default)]
struct Search {
    answers: HashMap<blake3::Hash, bool>,
    /// `llvm-reduce` goes on from each input that it is told crashes, so the last is the best.
    best: Option<Vec<u8>>,
    progress: Progress,
}

const ORACLE: &str = "/tmp/still-crashes";
/// An input may take this many times as long as the first before it counts as hanging.
const PATIENCE: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

/// Reduces until `time` is over or `stop` is thrown, and then returns the best so far. `stop` is a
/// child of the switch in `options`, which gives up without a result.
pub fn reduce(
    test: &Test,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
    time: Duration,
    stop: &Cancel,
    on_progress: impl Fn(Progress) + Send + Sync + 'static,
) -> Result<Reduced, ReduceError> {
    let outcome = repro_runner::run(test, toolchain, options)?;
    let finding = crate::Finding::from(&outcome);
    let Some(signature) = outcome.signature.filter(Signature::is_crash) else {
        let why = finding
            .explanation()
            .map(|why| format!(" ({why})"))
            .unwrap_or_default();
        return Err(ReduceError::NoCrash(format!(
            "{} on {}{why}",
            finding.verb(),
            outcome.toolchain
        )));
    };
    require(toolchain, "llvm-reduce")?;
    let search_options = RunOptions {
        cancel: stop.clone(),
        ..options.clone()
    };
    let mut session = Session::new(test, toolchain, &search_options);
    let (command, input) = isolate(&mut session, &signature, options)?;
    let mut shell = session.shell;
    let input = as_text(input, &mut shell, toolchain, options)?;
    let is_mir = input.starts_with(b"---") || memchr::memmem::find(&input, b"\n---").is_some();
    let name = if is_mir { "reduced.mir" } else { "reduced.ll" };

    let mut case = Case::new(test, name, &command, toolchain, &search_options, signature);
    let started = Instant::now();
    if !case.crashes(&without_comments(&input, is_mir)) {
        return Err(ReduceError::NotAlone(case.heading));
    }
    let patience = (started.elapsed() * PATIENCE).max(LEAST_PATIENCE);
    case.options.limits.time = patience.min(options.limits.time);

    let (case, search) = (Arc::new(case), Arc::new(Mutex::new(Search::default())));
    shell
        .add_oracle(ORACLE, {
            let (case, search) = (case.clone(), search.clone());
            move |input| {
                let mut search = search.lock().expect("nothing panics under this lock");
                let crashes = search.judge(&case, input);
                on_progress(search.progress);
                crashes
            }
        })
        .map_err(|error| RunError::Sandbox(format!("cannot write {ORACLE}: {error}")))?;
    put(&shell, &format!("/tmp/{name}"), &input)?;
    let target = if is_mir {
        format!("-simplify-mir {}", target_flags(&command))
    } else {
        String::new()
    };
    let ran = shell.run(
        &format!("llvm-reduce --test={ORACLE} {target} /tmp/{name} -o /dev/null"),
        0,
        time,
    );
    let cut_short = match &ran.exit {
        Ok(exit) if exit.is_success() => None,
        Ok(_) => Some(
            signature::of(0, &ran)
                .map(|it| it.summary)
                .unwrap_or_default(),
        ),
        Err(Halt::Timeout) => Some(format!("its {} seconds ran out", time.as_secs())),
        Err(Halt::Unsupported(cause)) => Some(cause.to_string()),
        Err(Halt::Cancelled) if !options.cancel.is_cancelled() => {
            Some("it was interrupted".to_owned())
        }
        Err(Halt::Cancelled) => return Err(RunError::Cancelled.into()),
        Err(Halt::Broken(cause)) => return Err(RunError::Sandbox(cause.clone()).into()),
    };
    let search = search.lock().expect("nothing panics under this lock");
    let Some(best) = &search.best else {
        return Err(ReduceError::Refused(cut_short.unwrap_or_default()));
    };
    let packed = Bundle::pack(&case.with(best), &[], toolchain, options)?;
    Ok(Reduced {
        signature: packed
            .outcome
            .signature
            .ok_or_else(|| ReduceError::NotAlone(case.heading.clone()))?,
        bundle: packed.bundle,
        test: test.name(),
        toolchain: packed.outcome.toolchain,
        text: format!("{}\n{}", case.heading, String::from_utf8_lossy(best)),
        lines_before: count_lines(&input),
        progress: search.progress,
        cut_short,
    })
}

impl Case {
    fn new(
        original: &Test,
        name: &str,
        command: &Command,
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
        signature: Signature,
    ) -> Self {
        let folder = path::parent(&original.path);
        let in_sandbox = path::normalize(&path::join(&options.mounts.source, folder));
        let command = List(vec![(Connector::Always, vec![command.clone()])]).to_string();
        let command = command
            .replace('%', "%%")
            .replace(INPUT, "%s")
            .replace(&format!("{in_sandbox}/"), "%S/");
        Self {
            test: Test {
                replaced_lines: Default::default(),
                bot: None,
                ..original.sibling(&path::join(folder, name))
            },
            heading: format!(
                "{} RUN: {command}",
                if name.ends_with(".mir") { '#' } else { ';' }
            ),
            toolchain: toolchain.clone(),
            options: options.clone(),
            signature,
        }
    }

    fn with(&self, input: &[u8]) -> Test {
        let mut tree = Tree::new();
        tree.insert("", self.test.source.clone());
        tree.insert_file(
            &self.test.path,
            [self.heading.as_bytes(), b"\n", input].concat(),
        );
        Test {
            source: Node::Folder(tree),
            ..self.test.clone()
        }
    }

    fn crashes(&self, input: &[u8]) -> bool {
        let pass = |signature: &Signature| signature.crash.as_ref().map(|crash| crash.pass.clone());
        let outcome = Session::new(&self.with(input), &self.toolchain, &self.options).run();
        let signature = outcome.ok().and_then(|outcome| outcome.signature);
        signature.is_some_and(|it| it.id == self.signature.id && pass(&it) == pass(&self.signature))
    }
}

impl Search {
    fn judge(&mut self, case: &Case, input: &[u8]) -> bool {
        let crashes = *self
            .answers
            .entry(blake3::hash(input))
            .or_insert_with(|| case.crashes(input));
        self.progress.attempts = self.answers.len();
        if crashes {
            self.progress.lines = 1 + count_lines(input);
            self.best = Some(input.to_vec());
        }
        crashes
    }
}

/// Stands for the input's path in the isolated command.
const INPUT: &str = "/repro-reduce-input";

/// Runs the test up to its crash. Gives the crashing command, made to read [`INPUT`] and write
/// nothing, and what it read, which an earlier command may have made.
fn isolate(
    session: &mut Session,
    signature: &Signature,
    options: &RunOptions,
) -> Result<(Command, Bytes), ReduceError> {
    let no_input = || ReduceError::NoInput(signature.program.clone());
    let lines = &mut session.script.as_mut().map_err(|_| no_input())?.lines;
    let position = lines.iter().position(|line| line.line == signature.line);
    let line = lines
        .drain(position.ok_or_else(no_input)?..)
        .next()
        .ok_or_else(no_input)?;
    session.run()?;
    let shell = &mut session.shell;
    let ran = shell.run(&line.command, line.line, options.limits.time);
    let stage = culprit(&ran.stages).ok_or_else(no_input)?;
    let earlier = Vec::from_iter(ran.stages.iter().take_while(|it| !std::ptr::eq(*it, stage)));
    let read = |file: &str| shell.fs().read(&path::join(&shell.folder, file)).ok();

    let mut words = stage.words.clone();
    words[0].clone_from(&signature.program);
    if signature.program == "clang" {
        // lit refuses a bare `clang` in its own suite.
        words[0].clone_from(&stage.words[0]);
    }
    for index in 1..words.len() {
        if words[index - 1] == "-o" {
            words[index] = "/dev/null".to_owned();
        }
    }
    let reads_only_ir = !signature.program.starts_with("clang");
    let is_ir = |name: &str| [".ll", ".mir", ".bc"].iter().any(|end| name.ends_with(end));
    let files = (1..words.len()).filter(|index| words[index - 1] != "-o");
    let files = Vec::from_iter(files.filter_map(|index| Some((index, read(&words[index])?))));
    let named = files.iter().find(|(index, _)| is_ir(&words[*index]));

    let is_same_program = |name: &str| path::file_name(name) == signature.program;
    let rank = earlier
        .iter()
        .filter(|it| it.words.first().is_some_and(|name| is_same_program(name)))
        .count();
    let list = shell::parse(&line.command).unwrap_or_default();
    let commands = list.0.iter().flat_map(|(_, pipeline)| pipeline);
    let parsed = commands
        .filter(|it| program_of(it).is_some_and(is_same_program))
        .nth(rank);
    let redirected = parsed
        .into_iter()
        .flat_map(|it| &it.redirections)
        .find_map(|it| match it {
            Redirection::Input(file) => read(&file.text),
            _ => None,
        });
    let stdin = redirected
        .or_else(|| earlier.last()?.piped.clone())
        .filter(|_| reads_only_ir);

    let word = |text: &str| Word {
        text: text.to_owned(),
        is_glob: false,
    };
    let (redirections, input) = match (named, stdin) {
        (None, Some(input)) => (vec![Redirection::Input(word(INPUT))], input),
        _ => {
            let (index, input) = named
                .or(files.first().filter(|_| reads_only_ir))
                .ok_or_else(no_input)?;
            words[*index] = INPUT.to_owned();
            (Vec::new(), input.clone())
        }
    };
    let words = words.iter().map(|text| word(text)).collect();
    Ok((
        Command {
            words,
            redirections,
        },
        input,
    ))
}

fn as_text(
    input: Bytes,
    shell: &mut Shell,
    toolchain: &Toolchain,
    options: &RunOptions,
) -> Result<Bytes, ReduceError> {
    const BITCODE: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
    if !BITCODE.iter().any(|magic| input.starts_with(magic)) {
        return Ok(input);
    }
    require(toolchain, "llvm-dis")?;
    put(shell, "/tmp/input.bc", &input)?;
    Ok(shell
        .run("llvm-dis < /tmp/input.bc", 0, options.limits.time)
        .stdout)
}

/// The input's own RUN lines must not run.
fn without_comments(input: &[u8], is_mir: bool) -> Vec<u8> {
    let is_comment = |line: &[u8]| match line.trim_ascii_start().first() {
        Some(b';') => true,
        Some(b'#') => is_mir,
        _ => false,
    };
    let lines = input.split_inclusive(|byte| *byte == b'\n');
    lines
        .filter(|line| !is_comment(line))
        .flatten()
        .copied()
        .collect()
}

/// The options without which `llvm-reduce` cannot parse MIR.
fn target_flags(command: &Command) -> String {
    let mut words = Vec::new();
    let mut all = command.words.iter();
    while let Some(word) = all.next() {
        let (name, value) = word
            .text
            .split_once('=')
            .map_or((&*word.text, None), |(name, value)| (name, Some(value)));
        if matches!(
            name.strip_prefix('-').map(|it| it.trim_start_matches('-')),
            Some("mtriple" | "march" | "mcpu" | "mattr")
        ) {
            words.push(word.clone());
            words.extend(value.is_none().then(|| all.next().cloned()).flatten());
        }
    }
    let command = Command {
        words,
        redirections: Vec::new(),
    };
    List(vec![(Connector::Always, vec![command])]).to_string()
}

fn require(toolchain: &Toolchain, tool: &'static str) -> Result<(), ReduceError> {
    toolchain
        .description()
        .has_tool(tool)
        .then_some(())
        .ok_or_else(|| {
            let build = |pack| repro_toolchain::build_command(pack, &[tool], &[""; 0]);
            ReduceError::Lacks(tool, toolchain.pack_manifest().map(build))
        })
}

fn advice(command: &Option<String>) -> String {
    String::from_iter(
        command
            .iter()
            .map(|it| format!("; this builds one that has it:\n  {it}")),
    )
}

fn as_id<S: serde::Serializer>(bundle: &Bundle, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&bundle.id())
}

fn put(shell: &Shell, file: &str, content: &[u8]) -> Result<(), RunError> {
    let written = shell.fs().write(file, content);
    written.map_err(|error| RunError::Sandbox(format!("cannot write {file}: {error}")))
}

fn count_lines(text: &[u8]) -> usize {
    text.split_inclusive(|byte| *byte == b'\n').count()
}
