//! The work that workers do: what is asked, and the library call that answers it.

use std::fmt::Display;

use repro_compare::bisect::{Bisector, Probe};
use repro_compare::diff::{Diff, DiffOptions};
use repro_compare::{Cell, Matrix, markdown};
use repro_model::{Outcome, Status};
use repro_runner::{RunOptions, Test};
use repro_sandbox::Limits;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};

use crate::id;
use crate::toolchains::{Build, Toolchains};

/// The newest form of a stored request that this release reads.
const FORMAT: u32 = 1;
const MAX_RESULT: usize = 64 << 20;

/// All that decides a result. Names are resolved, so equal requests give equal results.
#[derive(Serialize, Deserialize)]
pub struct Request {
    format: u32,
    release: String,
    pub bundle: String,
    pub limits: Limits,
    work: Work,
}

/// Layouts are the built-in ones, by name, and `None` is the bundle's own.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Run {
        toolchains: Vec<Build>,
        layouts: Vec<Option<String>>,
    },
    Bisection {
        candidates: Candidates,
        any_failure: bool,
    },
    Diff {
        sides: [Place; 2],
        options: DiffOptions,
    },
    /// One outcome, with the text that was piped and written.
    Capture(Place),
}

/// Lists come oldest first.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Candidates {
    Toolchains(Vec<Build>, Option<String>),
    Layouts(Build, Vec<String>),
    /// On the newest that fails, or else the newest.
    Passes(Vec<Build>, Option<String>),
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub toolchain: Build,
    pub layout: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Run,
    Bisection,
    Diff,
    Capture,
}

/// What a task runs with.
pub struct Context<'a> {
    pub test: &'a Test,
    pub toolchains: &'a Toolchains,
    pub options: &'a RunOptions,
    /// Gets the JSON of each part of the result as it is found.
    pub report: &'a (dyn Fn(String) + Sync),
}

pub struct Finished {
    /// JSON.
    pub result: String,
    /// Markdown, with the bundle's id where its link belongs.
    pub report: String,
    /// Whether running it again would give the same.
    pub is_repeatable: bool,
    pub cells: Vec<StoredCell>,
}

pub struct StoredCell {
    /// The build's hash.
    pub toolchain: String,
    pub layout: String,
    pub data: String,
}

/// Why the server could not do a task.
pub struct Failure(pub String);

impl Request {
    pub fn new(bundle: String, limits: Limits, work: Work) -> Self {
        Self {
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            bundle,
            limits,
            work,
        }
    }

    pub fn parse(stored: &str) -> Result<Self, Failure> {
        let request = serde_json::from_str::<Self>(stored).ok();
        let request = request.filter(|request| request.format <= FORMAT);
        Ok(
            request
                .ok_or("the worker is older than the server; its operator must upgrade repro")?,
        )
    }

    pub fn fingerprint(&self) -> String {
        id::hash(json(self))
    }

    pub fn kind(&self) -> Kind {
        match self.work {
            Work::Run { .. } => Kind::Run,
            Work::Bisection { .. } => Kind::Bisection,
            Work::Diff { .. } => Kind::Diff,
            Work::Capture(_) => Kind::Capture,
        }
    }

    /// Does the work on this thread's pool.
    pub fn execute(&self, context: &Context) -> Result<Finished, Failure> {
        let finished = match &self.work {
            Work::Run {
                toolchains,
                layouts,
            } => self.run(context, toolchains, layouts)?,
            Work::Bisection {
                candidates,
                any_failure,
            } => self.bisect(context, candidates, *any_failure)?,
            Work::Diff { sides, options } => self.diff(context, sides, options)?,
            Work::Capture(place) => capture(context, place)?,
        };
        match finished.result.len() {
            ..=MAX_RESULT => Ok(finished),
            _ => Err(Failure(format!(
                "the result is larger than {} MiB; ask for less, or download the bundle and run it",
                MAX_RESULT >> 20
            ))),
        }
    }

    fn run(
        &self,
        context: &Context,
        toolchains: &[Build],
        layouts: &[Option<String>],
    ) -> Result<Finished, Failure> {
        let (mut cells, mut builds) = (Vec::new(), Vec::new());
        for toolchain in toolchains {
            for layout in layouts {
                cells.push(context.cell(toolchain, layout)?);
                builds.push(toolchain);
            }
        }
        let on_cell = |_, outcome: &Outcome| (context.report)(json(outcome));
        let mut matrix = Matrix::run(context.test, &cells, context.options, &on_cell)?;
        matrix.explain(context.test, &cells, context.options)?;
        let stored = matrix
            .runs
            .iter()
            .zip(builds)
            .map(|(run, build)| StoredCell {
                toolchain: build.hash.clone(),
                layout: run.rocm.name.clone(),
                data: json(run),
            });
        let (names, rocm) = (matrix.toolchains().join(","), rocm_flag(layouts));
        let command = format!("repro run {} -t {names}{rocm}", self.bundle);
        let statuses = matrix.runs.iter().map(|run| run.status);
        Ok(Finished {
            cells: stored.collect(),
            ..Finished::new(&matrix, markdown::matrix(&matrix, &command), statuses)
        })
    }

    fn bisect(
        &self,
        context: &Context,
        candidates: &Candidates,
        any_failure: bool,
    ) -> Result<Finished, Failure> {
        let layout = match candidates {
            Candidates::Toolchains(_, layout) | Candidates::Passes(_, layout) => layout,
            Candidates::Layouts(..) => &None,
        };
        let bisector = Bisector {
            test: context.test,
            options: &RunOptions {
                rocm: layout.as_deref().map(Layout::builtin).transpose()?,
                ..context.options.clone()
            },
            any_failure,
            on_probe: &|probe: &Probe| (context.report)(json(probe)),
        };
        let open = |build| context.toolchains.open(build);
        let (bisection, mut flags) = match candidates {
            Candidates::Toolchains(builds, _) => {
                let toolchains = builds.iter().map(open).collect::<Result<Vec<_>, _>>()?;
                (bisector.toolchains(&toolchains)?, String::new())
            }
            Candidates::Layouts(build, names) => {
                let layouts = names.iter().map(|name| Layout::builtin(name));
                let layouts = layouts.collect::<Result<Vec<_>, _>>()?;
                let flags = format!(" --over rocm -t {}", build.name);
                (bisector.layouts(&open(build)?, &layouts)?, flags)
            }
            Candidates::Passes(builds, layout) => {
                let toolchain = context.newest_failing(builds, layout)?;
                let flags = format!(" --over passes -t {}", toolchain.name);
                (bisector.passes(&open(toolchain)?)?, flags)
            }
        };
        if let [oldest, .., newest] = &bisection.steps[..]
            && !matches!(candidates, Candidates::Passes(..))
        {
            flags += &format!(" --good {} --bad {}", oldest.name, newest.name);
        }
        flags += if any_failure { " --any-failure" } else { "" };
        let command = format!("repro bisect {}{flags}{}", self.bundle, rocm_flag([layout]));
        let report = markdown::bisection(&bisection, &command);
        let statuses = bisection.steps.iter().map(|probe| probe.finding.status);
        Ok(Finished::new(&bisection, report, statuses))
    }

    fn diff(
        &self,
        context: &Context,
        sides: &[Place; 2],
        options: &DiffOptions,
    ) -> Result<Finished, Failure> {
        let [before, after] = sides
            .each_ref()
            .map(|it| context.cell(&it.toolchain, &it.layout));
        let diff = Diff::run(context.test, [&before?, &after?], context.options, options)?;
        let [before, after] = sides.each_ref().map(|side| match &side.layout {
            Some(layout) => format!("{}:{layout}", side.toolchain.name),
            None => side.toolchain.name.clone(),
        });
        let mut command = format!("repro diff {} {before} {after}", self.bundle);
        command += if options.raw { " --raw" } else { "" };
        command += if options.passes { " --passes" } else { "" };
        let statuses = [&diff.before, &diff.after].map(|side| side.finding.status);
        Ok(Finished::new(
            &diff,
            markdown::diff(&diff, &command),
            statuses,
        ))
    }
}

fn capture(context: &Context, place: &Place) -> Result<Finished, Failure> {
    let options = RunOptions {
        capture: true,
        ..context.options.clone()
    };
    let cell = context.cell(&place.toolchain, &place.layout)?;
    let outcome = cell.run(context.test, &options)?;
    Ok(Finished::new(&outcome, String::new(), [outcome.status]))
}

fn rocm_flag<'a>(layouts: impl IntoIterator<Item = &'a Option<String>>) -> String {
    match Vec::from_iter(layouts.into_iter().flatten().map(String::as_str)).join(",") {
        names if names.is_empty() => names,
        names => format!(" --rocm {names}"),
    }
}

/// No bundle can hold its own hash, so only the command that repeats the work has the id.
pub fn with_link(report: &str, bundle: &str, link: &str) -> String {
    format!("{}\nIn a browser: <{link}>\n", report.replace(bundle, link))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

impl Context<'_> {
    fn newest_failing<'a>(
        &self,
        builds: &'a [Build],
        layout: &Option<String>,
    ) -> Result<&'a Build, Failure> {
        for build in builds.iter().rev() {
            let outcome = self.cell(build, layout)?.run(self.test, self.options)?;
            if outcome.status.is_failure() {
                return Ok(build);
            }
        }
        Ok(builds.last().ok_or("there is no toolchain")?)
    }

    fn cell(&self, toolchain: &Build, layout: &Option<String>) -> Result<Cell, Failure> {
        Ok(Cell {
            toolchain: self.toolchains.open(toolchain)?,
            layout: layout.as_deref().map(Layout::builtin).transpose()?,
        })
    }
}

impl Finished {
    fn new(
        result: &impl Serialize,
        report: String,
        statuses: impl IntoIterator<Item = Status>,
    ) -> Self {
        Self {
            result: json(result),
            report,
            is_repeatable: statuses.into_iter().all(|status| status != Status::Timeout),
            cells: Vec::new(),
        }
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Bisection => "bisection",
            Self::Diff => "diff",
            Self::Capture => "capture",
        }
    }

    pub fn event_name(self) -> &'static str {
        match self {
            Self::Bisection => "step",
            Self::Run | Self::Diff | Self::Capture => "run",
        }
    }
}

impl<E: Display> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self(cause.to_string())
    }
}
