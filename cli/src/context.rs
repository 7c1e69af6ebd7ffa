//! What the commands that run tests have in common.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use repro_model::Outcome;
use repro_runner::{Cache, RunOptions, Test};
use repro_sandbox::manifest::Manifest;
use repro_sandbox::{Limits, Toolchain};
use repro_toolchain::Store;

use crate::progress::Phases;
use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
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
    pub store: Store,
    pub options: RunOptions,
    pub phases: Arc<Phases>,
    /// Run tests inside `pool.install`.
    pub pool: rayon::ThreadPool,
    /// Whether a toolchain's first use may start on unoptimized code, which suits short jobs.
    pub quick_start: bool,
    opened: Mutex<Vec<Arc<Toolchain>>>,
}

impl Context {
    pub fn new(flags: &RunFlags) -> Result<Self> {
        let store = Store::from_env()?;
        let phases = Arc::new(Phases::default());
        let compile_phases = phases.clone();
        let options = RunOptions {
            limits: flags.limits.limits(),
            cache: (!flags.no_cache).then(|| Cache::new(&store.home().outcomes())),
            on_compile: Some(Arc::new(move |progress| {
                compile_phases.report_compile(progress)
            })),
            ..RunOptions::default()
        };
        Ok(Self {
            store,
            options,
            phases,
            quick_start: true,
            opened: Mutex::default(),
            pool: repro_sandbox::thread_pool(flags.jobs.map_or(0, usize::from))?,
        })
    }

    /// The toolchain that `spec` means, by default the newest.
    pub fn toolchain(&self, spec: Option<&str>) -> Result<Arc<Toolchain>> {
        self.open(&self.store.select(spec)?)
    }

    /// The toolchain that `spec` means, by default the newest release on which `test` has a
    /// `wanted` outcome, or else the newest.
    pub fn toolchain_where(
        &self,
        spec: Option<&str>,
        test: &Test,
        wanted: impl Fn(&Outcome) -> bool,
    ) -> Result<Arc<Toolchain>> {
        if spec.is_none() {
            for manifest in self.store.releases()?.iter().rev() {
                let toolchain = self.open(manifest)?;
                if wanted(&repro_runner::run(test, &toolchain, &self.options)?) {
                    return Ok(toolchain);
                }
            }
        }
        self.toolchain(spec)
    }

    pub fn open_all(&self, manifests: &[Manifest]) -> Result<Vec<Arc<Toolchain>>> {
        manifests
            .iter()
            .map(|manifest| self.open(manifest))
            .collect()
    }

    /// Opens a toolchain, fetching it first if it is not installed.
    pub fn open(&self, manifest: &Manifest) -> Result<Arc<Toolchain>> {
        let folder = self
            .store
            .install(&manifest.name, &|progress| self.phases.report(progress));
        self.phases.clear();
        let toolchain = Toolchain::open(&folder?, &self.store.home().compiled())?;
        let toolchain = Arc::new(if self.quick_start {
            toolchain.with_quick_start()
        } else {
            toolchain
        });
        self.opened
            .lock()
            .expect("nothing panics under this lock")
            .push(toolchain.clone());
        Ok(toolchain)
    }
}

impl Drop for Context {
    /// Has the toolchains that ran on unoptimized code optimized in the background.
    fn drop(&mut self) {
        // The system frees the native code and the idle memories faster at exit than we can.
        let opened = self
            .opened
            .get_mut()
            .map(std::mem::take)
            .unwrap_or_default()
            .leak();
        let unoptimized = opened.iter().filter(|toolchain| toolchain.is_unoptimized());
        let names =
            Vec::from_iter(unoptimized.map(|toolchain| toolchain.description().name.as_str()));
        if names.is_empty() {
            return;
        }
        let started = std::env::current_exe().and_then(|program| {
            let mut command = Command::new("nice");
            command
                .arg(program)
                .args(["toolchain", "add"])
                .args(&names)
                .process_group(0);
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
        });
        if started.is_ok() {
            terminal::note(format_args!(
                "optimizing {} in the background, for faster runs",
                names.join(", ")
            ));
        }
    }
}
