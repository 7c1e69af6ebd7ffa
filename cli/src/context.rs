//! What the commands that run tests have in common.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use repro_compare::plan::{Answer, Checkout, Conditions, Event, Executor, Goal, Pin, Plan, Shelf};
use repro_runner::{Cache, RunOptions, Test};
use repro_sandbox::{Cancel, Limits, Toolchain};
use repro_toolchain::{Folders, Store};

use crate::background;
use crate::bot::BotFlags;
use crate::progress::Phases;

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// Take version numbers, `all` and the default for native releases, not packs
    #[arg(long)]
    native: bool,
    /// How many tools to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Run even if the outcome is known, and do not remember it
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(clap::Args)]
pub struct LimitFlags {
    /// The time that one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// The memory that a tool and its parents may use
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20, value_parser = clap::value_parser!(u64).range(1..=1 << 20))]
    max_memory: u64,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        Limits {
            time: Duration::from_secs(self.timeout),
            memory: self.max_memory << 20,
            ..Limits::default()
        }
    }
}

pub struct Context {
    pub shelf: Shelf,
    pub options: RunOptions,
    /// Run tests inside `pool.install`.
    pub pool: rayon::ThreadPool,
    /// Ends a reduction early.
    pub enough: Cancel,
    /// Whose commits a search builds.
    pub checkout: Option<Checkout>,
}

/// The user's own store, which shows its progress in `phases`.
pub fn store(phases: &Arc<Phases>) -> Result<Store> {
    let (mut store, phases) = (Store::from_env()?, phases.clone());
    store.folders = Folders::Any;
    store.reporter = Arc::new(move |progress| match progress {
        Some(progress) => phases.report(progress),
        None => phases.clear(),
    });
    Ok(store)
}

impl Context {
    /// For a short job, which starts on unoptimized code rather than wait for a pack's first compile.
    pub fn new(flags: &RunFlags) -> Result<Self> {
        Self::with_quick_start(flags, true)
    }

    pub fn with_quick_start(flags: &RunFlags, quick_start: bool) -> Result<Self> {
        let phases = Arc::new(Phases::default());
        let mut store = store(&phases)?;
        (store.prefers_native, store.quick_start) = (flags.native, quick_start);
        let options = RunOptions {
            limits: flags.limits.limits(),
            cache: (!flags.no_cache).then(|| Cache::new(&store.home().outcomes())),
            on_compile: Some(Arc::new(move |progress| phases.report_compile(progress))),
            ..RunOptions::default()
        };
        Ok(Self {
            shelf: Shelf::new(store),
            enough: options.cancel.child(),
            checkout: None,
            options,
            pool: repro_sandbox::thread_pool(flags.jobs.map_or(0, usize::from))?,
        })
    }

    /// The toolchain that `spec` means, by default the newest.
    pub fn toolchain(&self, spec: Option<&str>) -> Result<Arc<Toolchain>> {
        Ok(self
            .shelf
            .open(&Pin::from(&self.shelf.store().resolve(spec)?))?)
    }

    pub fn execute(
        &self,
        test: &Test,
        goal: Goal,
        bot: &BotFlags,
        on_event: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Answer> {
        let conditions = Conditions {
            limits: self.options.limits,
            has_own_limits: false,
            default_triple: bot.default_triple.clone(),
            bot_paths: bot.bot_paths,
            no_cache: self.options.cache.is_none(),
        };
        let plan = Plan {
            goal,
            native: false,
            conditions,
        }
        .resolve(self.shelf.store())?;
        let executor = Executor {
            test,
            shelf: &self.shelf,
            checkout: self.checkout.as_ref(),
            options: self.options.clone(),
            enough: self.enough.clone(),
            on_event: Arc::new(on_event),
        };
        Ok(self.pool.install(|| executor.execute(&plan))?)
    }

    /// Call this once the command has said all that it has to.
    pub fn finish(self) {
        background::optimize(&self.shelf.opened());
        // The system frees the machine code and the idle memories faster at exit than we can.
        std::mem::forget(self.shelf);
    }
}
