//! An answer as the database stores it.

use std::fmt::Display;

use repro_compare::plan::{Answer, Conditions, LayoutChoice, PlanError, Resolved, Work};
use repro_import::ImportError;
use repro_runner::{Bundle, RunError};
use repro_triage::Triage;
use serde::Serialize;

const MAX_RESULT: usize = 64 << 20;

pub struct Finished {
    /// JSON.
    pub result: String,
    /// Markdown, with the bundle's id where its link belongs.
    pub report: String,
    /// Whether running it again would give the same.
    pub is_repeatable: bool,
    pub cells: Vec<StoredCell>,
    /// A new bundle that the result names.
    pub bundle: Option<Bundle>,
}

pub struct StoredCell {
    /// The build's hash.
    pub toolchain: String,
    pub layout: String,
    pub data: String,
}

/// Why the server could not do a task.
pub struct Failure(pub String);

impl Finished {
    pub fn new(bundle: &str, plan: &Resolved, answer: Answer) -> Result<Self, Failure> {
        Ok(Self {
            result: within_limit(&answer)?,
            report: answer.markdown(&plan.command(bundle)),
            is_repeatable: answer.is_repeatable() && !plan.conditions.no_cache,
            cells: cells(plan, &answer),
            bundle: match answer {
                Answer::Reduction(reduced) => Some(reduced.bundle),
                Answer::Checks(checked) => Some(checked.bundle),
                _ => None,
            },
        })
    }

    pub fn of_triage(triage: &Triage) -> Result<Self, Failure> {
        Ok(Self {
            result: within_limit(triage)?,
            report: triage.markdown(&triage.command()),
            is_repeatable: false,
            cells: Vec::new(),
            bundle: None,
        })
    }
}

fn within_limit(answer: &impl Serialize) -> Result<String, Failure> {
    let result = Some(json(answer)).filter(|result| result.len() <= MAX_RESULT);
    result.ok_or_else(|| {
        Failure(format!(
            "the result is larger than {} MiB; ask for less, or download the bundle and run it",
            MAX_RESULT >> 20
        ))
    })
}

/// What the bundle's page shows to all its readers, so only what a plain run gave.
fn cells(plan: &Resolved, answer: &Answer) -> Vec<StoredCell> {
    let (
        Work::Run {
            toolchains,
            layouts,
            repeat: None,
            ..
        },
        Answer::Run(matrix),
    ) = (&plan.work, answer)
    else {
        return Vec::new();
    };
    let Conditions {
        default_triple,
        bot_paths,
        has_own_limits,
        ..
    } = &plan.conditions;
    let is_plain = default_triple.is_none() && !bot_paths && !has_own_limits;
    let places = toolchains
        .iter()
        .flat_map(|pin| layouts.iter().map(move |layout| (pin, layout)));
    let runs = matrix.runs.iter().zip(places);
    let runs =
        runs.filter(|(_, (_, layout))| is_plain && !matches!(layout, Some(LayoutChoice::Given(_))));
    let cells = runs.map(|(run, (pin, _))| StoredCell {
        toolchain: pin.hash.clone(),
        layout: run.rocm.name.clone(),
        data: json(run),
    });
    cells.collect()
}

/// No bundle can hold its own hash, so only the command that repeats the work has the id.
pub fn with_link(report: &str, bundle: &str, link: &str) -> String {
    format!("{}\nIn a browser: <{link}>\n", report.replace(bundle, link))
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

impl Failure {
    /// The cause of a toolchain's trouble can name a path or a mirror, which are not for clients to see.
    pub fn of(error: PlanError) -> Self {
        match error {
            PlanError::Toolchain(repro_toolchain::Error::NoMatch { spec, .. }) => {
                format!("the worker has no toolchain {spec}").into()
            }
            PlanError::Git(repro_git::Error::NoCommit { revision, .. }) => {
                format!("the worker's checkout has no commit {revision:?}").into()
            }
            PlanError::Git(_) => {
                tracing::error!("{error}");
                "the worker cannot read its checkout or its remote; its log has the cause".into()
            }
            PlanError::Toolchain(repro_toolchain::Error::Cancelled) => error.into(),
            PlanError::Toolchain(_) | PlanError::Run(RunError::Sandbox(_)) => {
                tracing::error!("{error}");
                "a toolchain cannot be used on this server; its log has the cause".into()
            }
            _ => error.into(),
        }
    }

    pub fn of_triage(error: repro_triage::Error) -> Self {
        use repro_triage::Error::{Import, Plan, Run};
        match error {
            Plan(error) => Self::of(error),
            Run(error) => Self::of(error.into()),
            Import(ImportError::Git(error)) => Self::of(error.into()),
            Import(error) => error.into(),
        }
    }
}

impl<E: Display> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self(cause.to_string())
    }
}
