//! Builds each new commit of a branch while no job needs the builder, so that it is stored.

use std::sync::Arc;
use std::time::Duration;

use repro_compare::bisect::{Builder, Needs};
use repro_compare::plan::CommitBuilds;
use repro_sandbox::Cancel;
use tokio::time::{Instant, sleep};

use super::execute::on_pool;
use super::{POLL, Worker, logged};
use crate::Shutdown;
use crate::task::{Failure, Need};

const PAUSE: Duration = Duration::from_secs(60);
/// A builder that has fallen further behind starts again at the tip.
const MAX_BEHIND: &str = "--max-count=1000";

#[derive(Clone, Debug)]
pub struct Follow {
    pub branch: String,
    pub needs: Needs,
}

pub struct Follower {
    follow: Follow,
    /// The commit that was built last, or found broken.
    last: Option<String>,
    pub due: Instant,
}

impl Follower {
    pub fn new(follow: Follow) -> Self {
        let (last, due) = (None, Instant::now());
        Self { follow, last, due }
    }

    /// Builds one commit, unless a job or the shutdown comes first.
    pub async fn step(
        &mut self,
        worker: &Arc<Worker>,
        pool: &rayon::ThreadPool,
        shutdown: &Shutdown,
    ) {
        let (follow, last, cancel) = (self.follow.clone(), self.last.clone(), Cancel::default());
        let stop = cancel.clone();
        let work = on_pool(worker, pool, move |worker| {
            follow.build_next(worker, last, &stop)
        });
        let interrupt = async {
            while !shutdown.is_cancelled()
                && logged(worker.storage.has_queued(Need::Builder).await) != Some(true)
            {
                sleep(POLL).await;
            }
            cancel.cancel();
            std::future::pending().await
        };
        match tokio::select! { built = work => built, never = interrupt => never } {
            Ok(Some(commit)) => return self.last = Some(commit),
            Err(Failure(cause)) if !cancel.is_cancelled() => {
                tracing::error!("cannot follow {}: {cause}", self.follow.branch);
            }
            _ => {}
        }
        self.due = Instant::now() + PAUSE;
    }
}

impl Follow {
    fn build_next(
        &self,
        worker: &Worker,
        last: Option<String>,
        cancel: &Cancel,
    ) -> Result<Option<String>, Failure> {
        let checkout = worker.checkout()?;
        let mut builds = CommitBuilds::new(worker.shelf.store(), checkout, cancel, &|_| {})?;
        let mut done = builds.at_hand(&self.needs)?;
        done.extend(last);
        let tip = checkout.resolve(&self.branch)?;
        let listed =
            checkout
                .repository()
                .output(["rev-list", "--first-parent", MAX_BEHIND, &tip, "--"])?;
        let newest_first = Vec::from_iter(listed.lines());
        let next = match newest_first
            .iter()
            .position(|commit| done.contains(*commit))
        {
            Some(0) => return Ok(None),
            newest_done => newest_first[newest_done.map_or(0, |place| place - 1)],
        };
        builds.build(next, &self.needs)?;
        Ok(Some(next.to_owned()))
    }
}
