//! What clients send, and the plan that each request means.

use std::time::Duration;

use axum::http::StatusCode;
use repro_compare::bisect::Over;
use repro_compare::diff::DiffOptions;
use repro_compare::plan::{Conditions, Goal, LayoutChoice, Plan, Search, Spot};
use repro_compare::reduce::Keep;
use repro_sandbox::Limits;
use repro_sandbox::rocm::Layout;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::Problem;

/// Defines a request with the options that all have. serde cannot both flatten a type and refuse
/// unknown fields, nor flatten numbers in a query.
macro_rules! request {
    ($(#[$attribute:meta])* $name:ident { $($fields:tt)* }) => {
        #[derive(Deserialize)]
        $(#[$attribute])*
        pub struct $name {
            $($fields)*
            /// Whether version numbers, `all` and the default mean native releases.
            native: Option<bool>,
            /// The tools' default target, as on a bot with another host.
            default_triple: Option<String>,
            /// Whether files are at the paths that the bot had.
            bot_paths: Option<bool>,
            /// The seconds that one run may take, up to the server's own limit.
            timeout: Option<u64>,
            /// The MiB that a tool may use, up to the server's own limit.
            max_memory: Option<u64>,
            /// Whether to run even if the result is known.
            no_cache: Option<bool>,
        }

        impl $name {
            /// `most` are the server's limits.
            pub fn plan(&self, most: Limits) -> Result<Plan, Problem> {
                let limits = within(most, self.timeout, self.max_memory)?;
                Ok(Plan {
                    goal: self.goal()?,
                    native: self.native.unwrap_or_default(),
                    conditions: Conditions {
                        limits,
                        has_own_limits: limits != most,
                        default_triple: self.default_triple.clone(),
                        bot_paths: self.bot_paths.unwrap_or_default(),
                        no_cache: self.no_cache.unwrap_or_default(),
                    },
                })
            }
        }
    };
}

request! {
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    NewRun {
        /// A bundle's id.
        pub bundle: String,
        /// Names, versions such as `22`, or `all`. By default every release.
        toolchains: Option<Names>,
        /// `linux`, `windows` or both. Each toolchain is taken for each.
        hosts: Option<Names>,
        /// Layouts' names or whole files, or `all`. By default the bundle's own layout.
        rocm: Option<Names>,
        /// How many times to run each pair, to see whether the test is flaky.
        repeat: Option<u32>,
    }
}

request! {
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    NewBisection {
        /// A bundle's id.
        pub bundle: String,
        /// A toolchain, a layout or a commit. By default the search starts at the oldest.
        good: Option<String>,
        /// By default the search ends at the newest.
        bad: Option<String>,
        /// By default `toolchains`. `commits` needs a builder, and a token that may build.
        over: Option<Over>,
        /// Over `rocm` or `passes`, the toolchain to run on. By default the newest, and for `passes`
        /// the newest that fails.
        toolchain: Option<String>,
        /// Over `toolchains` or `passes`, the layout to run on. By default the bundle's own.
        rocm: Option<String>,
        /// Whether all failures count as the same, whatever their signatures.
        any_failure: Option<bool>,
        /// Whether a change of output counts, though the outcome stays.
        output: Option<bool>,
    }
}

request! {
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    NewReduction {
        /// A bundle's id.
        pub bundle: String,
        /// By default every release that fails as the newest to fail does.
        toolchain: Option<String>,
        /// By default the bundle's own layout.
        rocm: Option<String>,
        /// The seconds after which the smallest input so far is kept: by default and at most 600.
        max_time: Option<u64>,
        /// Two toolchains. What sets them apart is kept: how they end, or else their output.
        between: Option<[String; 2]>,
        /// With `between`, keep that the second's output has more instructions.
        grows: Option<bool>,
        /// With `between`, keep that this regular expression matches in only one's output.
        r#match: Option<String>,
    }
}

request! {
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    NewChecks {
        /// A bundle's id.
        pub bundle: String,
        /// The toolchain whose output the checks expect. By default the newest.
        toolchain: Option<String>,
    }
}

request! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    DiffQuery {
        /// The toolchain before.
        a: String,
        /// The toolchain after.
        b: String,
        /// The layout before. By default the bundle's own.
        a_rocm: Option<String>,
        b_rocm: Option<String>,
        /// Compare version banners and temporary names too.
        raw: Option<bool>,
        /// Find the first pass after which the IR differs.
        passes: Option<bool>,
        /// How many unchanged lines to keep round each change. By default 3.
        context: Option<u32>,
    }
}

request! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    CaptureQuery {
        toolchain: String,
        /// By default the bundle's own layout.
        rocm: Option<String>,
    }
}

/// A list of names, or one string with commas between them.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Names {
    List(Vec<String>),
    Joined(String),
}

impl NewRun {
    fn goal(&self) -> Result<Goal, Problem> {
        let layouts = Names::split(&self.rocm).unwrap_or_default();
        let hosts = Names::split(&self.hosts).unwrap_or_default();
        let hosts = hosts
            .iter()
            .map(|name| name.parse())
            .collect::<Result<_, String>>();
        Ok(Goal::Run {
            hosts: hosts.map_err(|cause| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, cause))?,
            toolchains: Names::split(&self.toolchains).unwrap_or(vec![Plan::ALL.to_owned()]),
            layouts: layouts
                .iter()
                .map(|text| layout(text))
                .collect::<Result<_, _>>()?,
            repeat: self.repeat,
            brief: false,
        })
    }
}

impl NewBisection {
    fn goal(&self) -> Result<Goal, Problem> {
        Ok(Goal::Bisection(Search {
            over: self.over.unwrap_or_default(),
            good: self.good.clone(),
            bad: self.bad.clone(),
            spot: spot(self.toolchain.as_ref(), &self.rocm)?,

            any_failure: self.any_failure.unwrap_or_default(),
            output: self.output.unwrap_or_default(),
        }))
    }
}

impl NewReduction {
    fn goal(&self) -> Result<Goal, Problem> {
        let most = Goal::REDUCTION_TIME.as_secs();
        let keep = Keep::of(self.grows.unwrap_or_default(), self.r#match.clone());
        if self.between.is_none() && keep != Keep::Any {
            return Err(Problem::invalid("`grows` and `match` need `between`"));
        }
        Ok(Goal::Reduction {
            between: self.between.clone().map(|pair| (pair, keep)),
            spot: spot(self.toolchain.as_ref(), &self.rocm)?,
            time: Duration::from_secs(at_most("max_time", self.max_time, most)?.unwrap_or(most)),
        })
    }
}

impl NewChecks {
    fn goal(&self) -> Result<Goal, Problem> {
        Ok(Goal::Checks(spot(self.toolchain.as_ref(), &None)?))
    }
}

impl DiffQuery {
    fn goal(&self) -> Result<Goal, Problem> {
        let usual = DiffOptions::default();
        Ok(Goal::Diff {
            sides: [
                spot(Some(&self.a), &self.a_rocm)?,
                spot(Some(&self.b), &self.b_rocm)?,
            ],
            options: DiffOptions {
                raw: self.raw.unwrap_or(usual.raw),
                passes: self.passes.unwrap_or(usual.passes),
                context: self.context.map_or(usual.context, |lines| lines as usize),
            },
        })
    }
}

impl CaptureQuery {
    fn goal(&self) -> Result<Goal, Problem> {
        Ok(Goal::Capture(spot(Some(&self.toolchain), &self.rocm)?))
    }
}

impl Names {
    /// An empty list counts as none.
    fn split(names: &Option<Self>) -> Option<Vec<String>> {
        let names = match names.as_ref()? {
            Self::List(names) => names.clone(),
            Self::Joined(file) if file.contains('\n') => vec![file.clone()],
            Self::Joined(names) => names.split(',').map(|it| it.trim().into()).collect(),
        };
        Some(names).filter(|names| !names.is_empty())
    }
}

fn spot(toolchain: Option<&String>, rocm: &Option<String>) -> Result<Spot, Problem> {
    Ok(Spot {
        toolchain: toolchain.cloned(),
        layout: rocm.as_deref().map(layout).transpose()?,
    })
}

/// Text of several lines is a layout's file. Anything else is a name, and never a path.
fn layout(text: &str) -> Result<LayoutChoice, Problem> {
    match text.trim().contains('\n') {
        true => Layout::parse(text)
            .map(LayoutChoice::Given)
            .map_err(Problem::invalid),
        false => Ok(LayoutChoice::Named(text.to_owned())),
    }
}

fn within(most: Limits, seconds: Option<u64>, mebibytes: Option<u64>) -> Result<Limits, Problem> {
    Ok(Limits {
        time: at_most("timeout", seconds, most.time.as_secs())?
            .map_or(most.time, Duration::from_secs),
        memory: at_most("max_memory", mebibytes, most.memory >> 20)?
            .map_or(most.memory, |it| it << 20),
        ..most
    })
}

fn at_most(field: &str, value: Option<u64>, most: u64) -> Result<Option<u64>, Problem> {
    match value.is_none_or(|value| (1..=most).contains(&value)) {
        true => Ok(value),
        false => Err(Problem::invalid(format!(
            "`{field}` must be from 1 to {most} on this server"
        ))),
    }
}
