//! Takes tasks from the queue and runs them.
//!
//! No task is known to be long until it has run for a while. Long tasks may fill every slot but
//! one, and one more stays only until another task needs its slot. It is then stopped and queued as
//! long; the outcome cache keeps what it had finished.

mod capacity;
mod execute;
mod follow;
mod news;

use std::sync::Arc;
use std::time::Duration;

use repro_compare::plan::{Checkout, Shelf};
use repro_runner::Cache;
use repro_sandbox::{Cancel, Limits};
use repro_toolchain::{Home, Store};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, sleep};

pub use self::capacity::Capacity;
use self::execute::Attempt;
pub use self::follow::Follow;
use self::follow::Follower;
use self::news::News;
use crate::storage::{Lease, Wanted};
use crate::task::{Failure, Need};
use crate::{Error, Result, Shutdown, Storage};

/// How often a running task's events are stored, and its lease looked at.
const TICK: Duration = Duration::from_millis(100);
/// How often an idle worker looks for tasks that other processes queued.
const POLL: Duration = Duration::from_millis(100);
const CHORES: Duration = Duration::from_secs(2);
const LONG: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct WorkerOptions {
    pub capacity: Capacity,
    /// The most that it allows a test. A task brings its own limits, and is left to other workers if
    /// they are higher.
    pub limits: Limits,
    /// How long after a worker's last sign of life its tasks go to another.
    pub lease: Duration,
    /// Where a triage finds its tests, and a builder its commits.
    pub checkout: Option<Checkout>,
    pub role: Role,
}

/// Builds have a queue of their own, so that other jobs never wait behind one.
#[derive(Clone, Debug)]
pub enum Role {
    /// Takes every job that builds nothing.
    Runner,
    /// Takes the others.
    Builder(Option<Follow>),
}

pub struct Worker {
    storage: Storage,
    shelf: Shelf,
    options: WorkerOptions,
    home: Home,
    cache: Cache,
    long_tasks: Arc<Semaphore>,
    /// Suspects run one at a time, so that one that kills its worker takes no other with it twice.
    suspects: Arc<Semaphore>,
}

/// What a task holds besides its slot.
struct Permits {
    long: Option<OwnedSemaphorePermit>,
    _suspect: Option<OwnedSemaphorePermit>,
}

impl Worker {
    pub fn new(storage: Storage, store: Store, options: WorkerOptions) -> Self {
        Self {
            cache: Cache::new(&store.home().outcomes()),
            home: store.home().clone(),
            shelf: Shelf::new(store),
            long_tasks: Arc::new(Semaphore::new(options.capacity.slots.max(2) - 1)),
            suspects: Arc::new(Semaphore::new(1)),
            storage,
            options,
        }
    }

    /// Works until `shutdown`, and then hands back the tasks that are not done.
    pub async fn run(self, shutdown: Shutdown) -> Result<()> {
        let Capacity { slots, threads } = self.options.capacity;
        let pools = (0..slots).map(|_| repro_sandbox::thread_pool(threads));
        let pools: Result<Vec<_>, _> = pools.collect();
        let mut idle = pools.map_err(Error::io("start threads"))?;
        let (worker, mut running) = (Arc::new(self), JoinSet::new());
        let mut follower = match &worker.options.role {
            Role::Builder(follow) => follow.clone().map(Follower::new),
            Role::Runner => None,
        };
        let chores = tokio::spawn(worker.clone().do_chores());
        while !shutdown.is_cancelled() {
            if !idle.is_empty()
                && let Some((lease, permits)) = logged(worker.claim().await).flatten()
                && let Some(pool) = idle.pop()
            {
                let (worker, shutdown) = (worker.clone(), shutdown.clone());
                running.spawn(async move {
                    worker.attempt(&lease, permits, &pool, &shutdown).await;
                    logged(
                        worker
                            .storage
                            .forget_if_deleted(&lease.bundle, &worker.home)
                            .await,
                    );
                    pool
                });
                continue;
            } else if let (Some(follower), Some(pool)) = (&mut follower, idle.last())
                && follower.due <= Instant::now()
            {
                follower.step(&worker, pool, &shutdown).await;
            }
            tokio::select! {
                Some(pool) = running.join_next() => idle.push(pool?),
                () = worker.storage.task_queued() => {}
                () = sleep(POLL) => {}
            }
        }
        chores.abort();
        running.join_all().await;
        Ok(())
    }

    /// Takes back lost workers' tasks, follows deletions, and tells of tasks that it has to leave.
    async fn do_chores(self: Arc<Self>) {
        let (storage, mut told, mut unmet) = (&self.storage, None, None);
        loop {
            logged(storage.recover().await);
            logged(storage.follow_deletions(&self.home).await);
            if let Some(needed) =
                logged(storage.needed_beyond(&self.options.limits).await).flatten()
                && told.replace(needed) != Some(needed)
            {
                let (seconds, mebibytes) = (needed.time.as_secs(), needed.memory >> 20);
                tracing::warn!(
                    "some jobs wait for a worker with --timeout {seconds} --max-memory {mebibytes}"
                );
            }
            if let Some(need) = logged(storage.unmet_need(self.options.lease).await).flatten()
                && unmet.replace(need) != Some(need)
            {
                let flags = if need == Need::Builder {
                    "--build --source"
                } else {
                    "--source"
                };
                tracing::warn!("some jobs wait for a worker with {flags} DIR");
            }
            sleep(CHORES.min(self.options.lease / 4)).await;
        }
    }

    async fn claim(&self) -> Result<Option<(Lease, Permits)>> {
        let [long, suspect] = [&self.long_tasks, &self.suspects]
            .map(|semaphore| semaphore.clone().try_acquire_owned().ok());
        let wanted = Wanted {
            long: long.is_some(),
            suspect: suspect.is_some(),
            limits: self.options.limits,
            needs: match (&self.options.role, &self.options.checkout) {
                (Role::Builder(_), _) => [Need::Builder; 2],
                (Role::Runner, Some(_)) => [Need::Nothing, Need::Checkout],
                (Role::Runner, None) => [Need::Nothing; 2],
            },
        };
        let lease = self.storage.claim(wanted, self.options.lease);
        Ok(lease.await?.map(|lease| {
            let permits = Permits {
                long: long.filter(|_| lease.is_long),
                _suspect: suspect.filter(|_| lease.is_suspect),
            };
            (lease, permits)
        }))
    }

    async fn attempt(
        self: &Arc<Self>,
        lease: &Lease,
        mut permits: Permits,
        pool: &rayon::ThreadPool,
        shutdown: &Shutdown,
    ) {
        let (cancel, started) = (Cancel::default(), Instant::now());
        let (events, pending) = mpsc::unbounded_channel();
        let attempt = Attempt {
            worker: self,
            pool,
            cancel: cancel.clone(),
            news: Arc::new(News::new(events)),
        };
        let mut work = std::pin::pin!(self.work(lease, &attempt));
        tokio::select! {
            () = &mut work => return,
            () = self.supervise(lease, &mut permits, pending, started) => {}
            () = shutdown.cancelled() => {}
        }
        cancel.cancel();
        // The lease goes first, since a toolchain's first compile cannot be stopped.
        let is_long = lease.is_long || started.elapsed() >= LONG;
        let release = async { logged(self.storage.release(lease, is_long).await) };
        let stop = async {
            tokio::select! {
                () = work => {}
                () = async { shutdown.cancelled().await; sleep(LONG).await } => {}
            }
        };
        tokio::join!(release, stop);
    }

    /// Runs the task and stores how it ended. If that cannot be stored, the lease runs out.
    async fn work(&self, lease: &Lease, attempt: &Attempt<'_>) {
        logged(match attempt.execute(lease).await {
            Ok(finished) => self.storage.finish(lease, &finished).await,
            Err(_) if attempt.cancel.is_cancelled() => Ok(()),
            Err(Failure(cause)) => {
                tracing::warn!("a task failed: {cause:?}");
                self.storage.fail(lease, &cause).await
            }
        });
    }

    /// Keeps the lease and stores events. Returns when the task should stop.
    async fn supervise(
        &self,
        lease: &Lease,
        permits: &mut Permits,
        mut pending: mpsc::UnboundedReceiver<String>,
        started: Instant,
    ) {
        let (storage, duration) = (&self.storage, self.options.lease);
        let (mut renewed, mut stored) = (started, 0);
        let mut ticks = interval_at(started + TICK, TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            if renewed.elapsed() > duration / 4 {
                renewed = Instant::now();
                logged(storage.renew(lease, duration).await);
            }
            while let Ok(event) = pending.try_recv() {
                let added = logged(storage.add_event(lease, stored, &event).await);
                stored += usize::from(added.is_some());
            }
            if logged(storage.holds(lease).await) == Some(false) {
                return;
            }
            if permits.long.is_none() && started.elapsed() >= LONG {
                permits.long = self.long_tasks.clone().try_acquire_owned().ok();
                if permits.long.is_none()
                    && logged(storage.has_waiting(&self.options.limits, TICK).await) == Some(true)
                {
                    return;
                }
            }
        }
    }
}

/// A worker outlives a database that is away for a while.
fn logged<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::error!("{error}")).ok()
}
