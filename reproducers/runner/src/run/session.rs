//! One test in one sandbox.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use repro_lit::{Build, RunLine, Script, Skip};
use repro_model::{Lacks, LayoutPin, Outcome, Status, Suite, ToolchainKind};
use repro_sandbox::fs::{FileSystem, Node, Observations, path};
use repro_sandbox::{
    Ability, Description, Halt, Host, Kind, Setup, Shell, Toolchain, ToolchainError, Unsupported,
    parts_for,
};

use super::steps::{self, Finished};
use super::{RunError, RunOptions, files, places};
use crate::{Mounted, Test, signature};

/// A test's sandbox, ready for its first RUN line.
pub struct Session<'a> {
    pub shell: Shell,
    /// The commands to run, or why the test is UNRESOLVED.
    pub script: Result<Script, String>,
    /// How the source tree has been used so far.
    pub observations: Observations,
    /// Whether independent RUN lines may run at once, which can look at more files.
    pub parallel: bool,
    pub headers: Mounted,
    /// Whether the outcome was decided by a download that failed.
    pub(super) is_provisional: bool,
    /// What made the last run UNSUPPORTED.
    lack: Option<Unsupported>,
    test: &'a Test,
    toolchain: &'a Arc<Toolchain>,
    options: &'a RunOptions,
    notes: Vec<String>,
    /// Why the host could not supply the test or its configuration.
    fault: Option<String>,
}

const MAX_RETRIES: u32 = 100;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl<'a> Session<'a> {
    pub fn new(test: &'a Test, toolchain: &'a Arc<Toolchain>, options: &'a RunOptions) -> Self {
        Self::with_headers(test, toolchain, options, Mounted::default())
    }

    /// Saves the run that would show that the test needs `headers`.
    pub fn with_headers(
        test: &'a Test,
        toolchain: &'a Arc<Toolchain>,
        options: &'a RunOptions,
        headers: Mounted,
    ) -> Self {
        let mounts = &options.mounts;
        let in_source = |file: &str| path::normalize(&path::join(&mounts.source, file));
        let description = toolchain.description();
        let mut tree = files::of(test, description, options);
        tree.insert("", Node::Folder(headers.tree.clone()));
        // What the commands name decides what a native toolchain must supply, so they come first.
        let mut source = FileSystem::new(tree.clone(), options.limits.files);
        let observations = source.observe(&mounts.source);
        let build = Build::of(description, mounts, options.default_triple.as_deref());
        let mut script = test.script(build, mounts, &mut |file| {
            source.read(&in_source(file)).ok()
        });
        let mut parts = BTreeSet::new();
        if let Ok(script) = &mut script {
            let absence = description.is_absent().then(|| Skip {
                reason: toolchain.absence(),
                lacks: Lacks::default(),
            });
            script.excluded = absence
                .or(script.excluded.take())
                .or_else(|| refuse_triple(description, options));
            if script.excluded.is_none() && description.kind == Kind::Native {
                parts = parts_for(script.lines.iter().map(|line| line.command.as_str()));
            }
        }
        let mut shell = Shell::new(Setup {
            toolchain: Some(toolchain.clone()),
            prefix: mounts.tools.clone(),
            tree,
            parts,
            seed: options.seed,
            limits: options.limits,
            cancel: options.cancel.clone(),
        });
        shell.fs().observe_with(observations.clone());
        shell.listener.clone_from(&options.listener);
        shell.folder = repro_lit::working_folder(mounts, &test.path);
        if let Ok(script) = &script {
            shell.environment.extend(script.config.environment.clone());
        }
        if let Some(triple) = &options.default_triple {
            shell
                .environment
                .insert("REPRO_DEFAULT_TRIPLE".into(), triple.clone());
        }

        let mut notes = Vec::new();
        let file = in_source(&test.path);
        let text = shell.fs().read(&file).unwrap_or_default();
        if let Some(text) = text.strip_prefix(BYTE_ORDER_MARK)
            && (file.ends_with(".ll") || file.ends_with(".mir"))
            && shell.fs().write(&file, text).is_ok()
        {
            notes.push(
                "dropped the test's byte order mark, which LLVM's IR parser rejects".to_owned(),
            );
        }
        Self {
            shell,
            script,
            fault: source.fault().map(String::from),
            observations,
            parallel: rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1,
            test,
            toolchain,
            options,
            notes,
            headers,
            is_provisional: false,
            lack: None,
        }
    }

    /// Runs the RUN lines, up to the first that fails.
    pub fn run(&mut self) -> Result<Outcome, RunError> {
        if let Some(fault) = &self.fault {
            return Err(RunError::Sandbox(fault.clone()));
        }
        let layout = self.options.layout_for(self.test);
        let rocm = LayoutPin {
            name: layout.name().to_owned(),
            hash: layout.hash().to_owned(),
        };
        let mut outcome = self.run_script()?;
        while let Some(headers) = self.more_headers(&mut outcome) {
            *self = Self {
                script: self.script.clone(),
                parallel: self.parallel,
                ..Self::with_headers(self.test, self.toolchain, self.options, headers)
            };
            outcome = self.run_script()?;
        }
        let description = self.toolchain.description();
        Ok(Outcome {
            headers: self.headers.packages.clone(),
            kind: kind_of(description),
            assertions: description.assertions,
            llvm_version: description.llvm_version.clone(),
            rocm,
            ..outcome
        })
    }

    /// The headers with which the test could get further. LLVM's own suites must do without any.
    fn more_headers(&mut self, outcome: &mut Outcome) -> Option<Mounted> {
        let lack = self
            .lack
            .take()
            .filter(|_| self.test.suite == Suite::standalone())?;
        let lines = self
            .script
            .as_ref()
            .ok()?
            .lines
            .iter()
            .map(|line| line.command.clone());
        let host = self.toolchain.description().host;
        let triple = self
            .options
            .default_triple
            .as_deref()
            .unwrap_or(host.triple());
        let triple = [format!("-target {triple}")];
        let commands = Vec::from_iter(lines.chain(triple)).join("\n");
        let mut headers = self.headers.clone();
        match headers.add(
            &lack,
            &commands,
            self.toolchain,
            &self.options.layout_for(self.test),
        ) {
            Ok(is_more) => is_more.then_some(headers),
            Err(cause) => {
                self.is_provisional = true;
                outcome.notes.push(format!(
                    "the headers could not be fetched: {}",
                    cause.rsplit(": ").next()?
                ));
                None
            }
        }
    }

    fn run_script(&mut self) -> Result<Outcome, RunError> {
        let toolchain = &self.toolchain.description().name;
        let script = match &self.script {
            Ok(script) => script,
            Err(problem) => {
                return Ok(Outcome::new(
                    toolchain,
                    Status::Unresolved,
                    Some(problem.clone()),
                    vec![],
                ));
            }
        };
        if let Some(skip) = &script.excluded {
            let mut outcome = Outcome::new(
                toolchain,
                Status::Unsupported,
                Some(skip.reason.clone()),
                vec![],
            );
            outcome.lacks.clone_from(&skip.lacks);
            return Ok(outcome);
        }

        let lines = script.lines.clone();
        let (expects_failure, unknown) = (script.expects_failure, script.unknown.clone());
        let retries = script.directives.retries.min(MAX_RETRIES);
        let Finished {
            steps,
            signature,
            halt,
            doubt,
        } = self
            .run_lines(&lines, retries)
            .map_err(|error| RunError::Sandbox(error.to_string()))?;
        let passed = steps.iter().all(|step| step.ending.is_success());
        let doubt = match passed {
            false => doubt.or_else(|| self.withheld_input()),
            // LLVM's own suites declare the back ends that a test needs, and other tests do not.
            true => doubt.filter(|doubt| {
                matches!(doubt, Unsupported::Target { .. })
                    && self.test.suite == Suite::standalone()
                    && !self.toolchain.description().is_starter()
            }),
        };
        let halt = halt.or(doubt.map(Halt::from));
        let reached = steps.last().map_or(0, |step| step.line);
        let unknown = unknown.filter(|(line, _)| *line <= reached && passed == expects_failure);
        let halt = halt.or(unknown.map(|(_, what)| Unsupported::Setting { what }.into()));
        let mut lacks = Lacks::default();
        let (status, reason) = match (halt, passed, expects_failure) {
            (Some(Halt::Cancelled), ..) => return Err(RunError::Cancelled),
            (Some(Halt::Broken(cause)), ..) => return Err(RunError::Sandbox(cause)),
            (Some(Halt::Timeout), ..) => {
                let seconds = self.options.limits.time.as_secs_f64();
                (
                    Status::Timeout,
                    Some(format!("Reached timeout of {seconds} seconds")),
                )
            }
            (Some(Halt::Unsupported(cause)), ..) => {
                lacks = lacks_of(&cause, self.toolchain.description());
                self.lack = Some(cause.clone());
                (Status::Unsupported, Some(cause.to_string()))
            }
            (None, true, false) => (Status::Pass, None),
            (None, true, true) => (Status::Xpass, None),
            (None, false, false) => (Status::Fail, None),
            (None, false, true) => (Status::Xfail, None),
        };
        let signature = match status {
            Status::Timeout => steps.last().map(|step| signature::timeout(step.line)),
            _ => signature.filter(|_| status != Status::Unsupported),
        };
        let mut outcome = Outcome {
            signature,
            lacks,
            notes: self.notes.clone(),
            ..Outcome::new(toolchain, status, reason, steps)
        };
        let host = self.toolchain.description().host;
        places::trace(&mut outcome, self.test, &self.options.mounts.source, host);
        outcome.shorten(repro_model::budget::per_outcome(self.options.capture));
        Ok(outcome)
    }

    fn run_lines(&mut self, lines: &[RunLine], retries: u32) -> Result<Finished, ToolchainError> {
        let on_compile = self.options.on_compile.as_deref().unwrap_or(&|_| {});
        let mut options = self.options.clone();
        (self.shell).run_conclusively(options.limits.time, on_compile, |shell, time| {
            options.limits.time = time;
            let started = (
                Instant::now(),
                shell.folder.clone(),
                shell.environment.clone(),
            );
            let mut finished = steps::run(shell, lines, &options, self.parallel && retries == 0);
            for _ in 0..retries {
                if finished.halt.is_some() || finished.signature.is_none() {
                    break;
                }
                options.limits.time = time.saturating_sub(started.0.elapsed());
                (shell.folder, shell.environment) = (started.1.clone(), started.2.clone());
                finished = steps::run(shell, lines, &options, false);
            }
            finished
        })
    }

    /// The files that the test reached for outside its source tree, and that this machine has.
    pub fn withheld(&self) -> Vec<String> {
        let mut files = self.outside();
        files.retain(|file| self.test.is_withheld(file));
        files
    }

    /// The paths outside its source tree that the test named or reached for, and that no alias serves.
    pub(super) fn outside(&self) -> Vec<String> {
        let mut files = Vec::from_iter(self.observations.seen().into_keys());
        let lines = self.script.iter().flat_map(|script| &script.lines);
        files.extend(
            lines.flat_map(|line| {
                repro_lit::named_paths::on_host(&line.command, &self.options.mounts)
            }),
        );
        let is_served = |file: &str| {
            self.test
                .aliases
                .keys()
                .any(|alias| path::strip_folder(file, alias).is_some())
        };
        let is_outside =
            |file: &&String| (file.starts_with('/') || path::escapes(file)) && !is_served(file);
        files.iter().filter(is_outside).cloned().collect()
    }

    fn withheld_input(&self) -> Option<Unsupported> {
        let file = self.withheld().into_iter().next()?;
        let path = path::normalize(&path::join(&self.options.mounts.source, &file));
        Some(Unsupported::Input { path })
    }
}

/// The kind as outcomes name it.
pub fn kind_of(toolchain: &Description) -> ToolchainKind {
    match toolchain.kind {
        Kind::Pack if toolchain.host == Host::Windows => ToolchainKind::WindowsPack,
        Kind::Pack => ToolchainKind::Pack,
        Kind::Native => ToolchainKind::Native,
    }
}

fn refuse_triple(toolchain: &Description, options: &RunOptions) -> Option<Skip> {
    let own = &toolchain.default_triple;
    let is_other = options
        .default_triple
        .as_ref()
        .is_some_and(|triple| triple != own);
    (is_other && !toolchain.can(Ability::OtherDefaultTriple)).then(|| Skip {
        reason: format!("only a pack can change its default triple, and this toolchain's is {own}"),
        lacks: Lacks::default(),
    })
}

fn lacks_of(cause: &Unsupported, toolchain: &Description) -> Lacks {
    let mut lacks = Lacks::default();
    match cause {
        Unsupported::Tool { name } => lacks.tools.push(name.clone()),
        Unsupported::Target { name } => lacks.targets.push(name.clone()),
        Unsupported::Input { path } => lacks.inputs.push(path.clone()),
        _ => lacks.native = toolchain.kind == Kind::Pack && cause.is_lifted_natively(),
    }
    lacks
}
