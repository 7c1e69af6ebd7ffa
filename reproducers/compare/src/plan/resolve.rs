//! Decides what a plan's names and defaults mean. Nothing is downloaded or run.

use repro_sandbox::rocm::Layout;
use repro_sandbox::{Description, Kind};
use repro_toolchain::Store;

use super::error::PlanError;
use super::request::{Goal, LayoutChoice, Plan, Search, Spot};
use super::resolved::{Candidates, Pin, Place, Resolved, Work};
use crate::bisect::{self, Over};

const MAX_CELLS: usize = 500;
const MAX_RUNS: usize = 100_000;

impl Plan {
    /// This may ask the store's mirror for its index.
    pub fn resolve(self, store: &Store) -> Result<Resolved, PlanError> {
        let mut store = store.clone();
        store.prefers_native |= self.native;
        let store = &store;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
        let is_triple = |text: &String| text.contains('-') && text.chars().all(is_plain);
        PlanError::unless(
            self.conditions.default_triple.iter().all(is_triple),
            "a triple looks like aarch64-unknown-linux-gnu",
        )?;
        let work = match self.goal {
            Goal::Run {
                toolchains,
                hosts,
                layouts,
                repeat,
                brief,
            } => {
                let toolchains = store.on_hosts(store.resolve_many(&toolchains)?, &hosts)?;
                let (toolchains, layouts) = (pins(&toolchains), expand(layouts)?);
                let cells = toolchains.len() * layouts.len();
                PlanError::unless(
                    cells <= MAX_CELLS,
                    format!("a run has at most {MAX_CELLS} pairs of toolchain and layout"),
                )?;
                PlanError::unless(
                    (1..=MAX_RUNS).contains(&(cells * repeat.unwrap_or(1) as usize)),
                    format!("the repeats of all cells must come to between 1 and {MAX_RUNS} runs"),
                )?;
                Work::Run {
                    toolchains,
                    layouts,
                    repeat,
                    brief,
                }
            }
            Goal::Diff {
                sides: [before, mut after],
                options,
            } => {
                after.layout = after
                    .layout
                    .map(|it| it.apart_from(before.layout.as_slice()));
                Work::Diff {
                    sides: [place(store, before)?, place(store, after)?],
                    options,
                }
            }
            Goal::Bisection(search) => Work::Bisection {
                any_failure: search.any_failure,
                output: search.output,
                candidates: candidates(store, search)?,
            },
            Goal::Reduction {
                spot,
                time,
                between,
            } => Work::Reduction {
                toolchains: match &between {
                    None => named_or_releases(store, spot.toolchain.as_deref())?,
                    Some((pair, _)) => {
                        PlanError::unless(
                            spot.toolchain.is_none(),
                            "--between names both toolchains, so it takes no --toolchain",
                        )?;
                        let both = store.resolve_many(pair)?;
                        PlanError::unless(
                            both.len() == 2,
                            "--between needs two different toolchains",
                        )?;
                        pins(&both)
                    }
                },
                layout: spot.layout,
                time,
                between: between.map(|(_, keep)| keep),
            },
            Goal::Checks(spot) => Work::Checks(place(store, spot)?),
            Goal::Capture(spot) => Work::Capture(place(store, spot)?),
        };
        Ok(Resolved {
            conditions: self.conditions,
            work,
        })
    }
}

fn candidates(store: &Store, search: Search) -> Result<Candidates, PlanError> {
    let Spot { toolchain, layout } = search.spot;
    let (toolchain, good, bad) = (
        toolchain.as_deref(),
        search.good.as_deref(),
        search.bad.as_deref(),
    );
    PlanError::unless(
        toolchain.is_none() || matches!(search.over, Over::Rocm | Over::Passes),
        "--toolchain is for --over rocm and --over passes; limit this search with --good and --bad",
    )?;
    PlanError::unless(
        !search.output || search.over != Over::Passes,
        "--output is not for --over passes; `repro diff --passes` finds the pass that makes a difference",
    )?;
    Ok(match search.over {
        Over::Toolchains => match releases_between(store, good, bad)? {
            (Kind::Pack, pins) => Candidates::Toolchains(pins, layout),
            (Kind::Native, pins) => Candidates::Native(pins, layout),
        },
        Over::Rocm => {
            PlanError::unless(
                layout.is_none(),
                "--over rocm tries each layout, so it takes no --rocm; limit it with --good and --bad",
            )?;
            let all = bisect::numbered_layouts();
            let chosen = bisect::between(&all, Layout::name, good, bad)?.iter();
            let names = chosen.map(|layout| layout.name().to_owned()).collect();
            Candidates::Layouts(Pin::from(&store.resolve(toolchain)?), names)
        }
        Over::Passes => {
            PlanError::unless(
                good.or(bad).is_none(),
                "--over passes takes no --good or --bad; name its toolchain with --toolchain",
            )?;
            Candidates::Passes(named_or_releases(store, toolchain)?, layout)
        }
        Over::Commits => Candidates::Commits {
            good: search.good,
            bad: search.bad,
            layout,
        },
    })
}

/// A bound need not be a release, and then takes its place among them. Of two builds of one
/// version, such as a change's base and head, `good` counts as the older.
fn releases_between(
    store: &Store,
    good: Option<&str>,
    bad: Option<&str>,
) -> Result<(Kind, Vec<Pin>), PlanError> {
    let select = |store: &Store| {
        let select = |spec: Option<&str>| spec.map(|_| store.resolve(spec)).transpose();
        [select(good), select(bad)]
    };
    // Beside a native bound, a bare number is a native release too.
    let mut named = select(store).into_iter().flatten().flatten();
    let mut store = store.clone();
    store.prefers_native |= named.any(|bound| bound.kind == Kind::Native);
    let [good, bad] = select(&store);
    let bounds = [good?, bad?];
    let kind = bounds
        .iter()
        .flatten()
        .next()
        .map_or_else(|| store.kind(), |bound| bound.kind);
    PlanError::unless(
        bounds.iter().flatten().all(|bound| bound.kind == kind),
        "one bound is a pack and the other is native; a search keeps to one kind, since a missing assertion would look like a fix",
    )?;
    let mut all = store.releases_of(kind)?;
    for bound in bounds.iter().flatten() {
        all.retain(|other| other.name != bound.name);
        all.push(bound.clone());
    }
    all.sort_by_cached_key(Description::version);
    let [good, bad] = bounds
        .each_ref()
        .map(|bound| Some(bound.as_ref()?.name.as_str()));
    Ok((kind, pins(bisect::between(&all, |it| &it.name, good, bad)?)))
}

fn named_or_releases(store: &Store, toolchain: Option<&str>) -> Result<Vec<Pin>, PlanError> {
    Ok(pins(&match toolchain {
        None => store.releases_of(store.kind())?,
        spec => vec![store.resolve(spec)?],
    }))
}

fn place(store: &Store, spot: Spot) -> Result<Place, PlanError> {
    Ok(Place {
        toolchain: Pin::from(&store.resolve(spot.toolchain.as_deref())?),
        layout: spot.layout,
    })
}

fn pins(toolchains: &[Description]) -> Vec<Pin> {
    toolchains.iter().map(Pin::from).collect()
}

/// The layouts in the order that was asked for, each once.
fn expand(choices: Vec<LayoutChoice>) -> Result<Vec<Option<LayoutChoice>>, PlanError> {
    let builtin = || Layout::names().map(|name| LayoutChoice::Named(name.to_owned()));
    let mut layouts = Vec::<LayoutChoice>::new();
    for choice in choices.into_iter().flat_map(|choice| match choice {
        LayoutChoice::Named(name) if name == Plan::ALL => builtin().collect(),
        choice => vec![choice],
    }) {
        let choice = choice.apart_from(&layouts);
        if !layouts.iter().any(|known| known.name() == choice.name()) {
            layouts.push(choice);
        }
        PlanError::unless(
            layouts.len() <= MAX_CELLS,
            format!("a run has at most {MAX_CELLS} layouts"),
        )?;
    }
    let mut layouts = Vec::from_iter(layouts.into_iter().map(Some));
    layouts.resize(layouts.len().max(1), None);
    Ok(layouts)
}
