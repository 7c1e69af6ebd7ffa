//! Does the work of one task.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use repro_compare::plan::{Checkout, Executor, Resolved};
use repro_runner::{Bundle, RunOptions};
use repro_sandbox::Cancel;
use repro_triage::{Label, Posted, Triager};
use tokio::sync::oneshot;

use super::news::News;
use super::{Worker, logged};
use crate::Error;
use crate::storage::Lease;
use crate::task::{Failure, Finished, Order, Request, TriageOrder};

const NO_STORAGE: &str = "the worker cannot use its storage; its log has the cause";

/// One go at a task.
pub struct Attempt<'a> {
    pub worker: &'a Arc<Worker>,
    pub pool: &'a rayon::ThreadPool,
    pub cancel: Cancel,
    pub news: Arc<News>,
}

impl Attempt<'_> {
    pub async fn execute(&self, lease: &Lease) -> Result<Finished, Failure> {
        let request = Request::parse(&lease.request)?;
        let bytes = match self.worker.storage.bundle_bytes(&lease.bundle).await {
            Err(error @ Error::LostBundle) => return Err(error.into()),
            read => logged(read)
                .ok_or(NO_STORAGE)?
                .ok_or("the bundle was deleted")?,
        };
        let bundle = move || Ok(Bundle::from_bytes(&bytes)?);
        match request.order {
            Order::Plan(plan) => self.plan(request.bundle, plan, bundle).await,
            Order::Triage { triage } => self.triage(triage, bundle).await,
        }
    }

    async fn plan(
        &self,
        id: String,
        plan: Resolved,
        bundle: impl Unpack,
    ) -> Result<Finished, Failure> {
        let (started, time_limit) = (Instant::now(), plan.conditions.limits.time);
        let (options, news) = (self.options(), self.news.clone());
        let mut finished = on_pool(self.worker, self.pool, move |worker| {
            let executor = Executor {
                test: &bundle()?.test(),
                shelf: &worker.shelf,
                checkout: worker.options.checkout.as_ref(),
                enough: options.cancel.child(),
                options,
                on_event: Arc::new(move |event| news.tell(event)),
            };
            Finished::new(&id, &plan, executor.execute(&plan).map_err(Failure::of)?)
        })
        .await?;
        if let Some(bundle) = finished.bundle.take() {
            logged(self.worker.storage.put_bundle(bundle).await).ok_or(NO_STORAGE)?;
        }
        // Diffs and searches make runs that their results do not list. If there was time for one of
        // those to time out, the result may depend on this host.
        finished.is_repeatable &=
            started.elapsed() * (self.pool.current_num_threads() as u32) < time_limit;
        Ok(finished)
    }

    async fn triage(&self, order: TriageOrder, log: impl Unpack) -> Result<Finished, Failure> {
        let (storage, mut change) = (&self.worker.storage, order.change.clone());
        let (cases, change) = on_pool(self.worker, self.pool, move |worker| {
            change
                .resolve(worker.checkout()?)
                .map_err(Failure::of_triage)?;
            Ok((TriageOrder::cases(&log()?)?, change))
        })
        .await?;
        let [base, commit] = change.revisions.clone();
        let own = Posted::of(
            Label {
                commit,
                ..order.label.clone()
            },
            &cases,
        );
        let history = logged(storage.history(&own, &base).await).ok_or(NO_STORAGE)?;
        if order.is_remembered {
            logged(storage.remember(&own).await).ok_or(NO_STORAGE)?;
        }
        let options = RunOptions {
            limits: order.limits,
            ..self.options()
        };
        let news = self.news.clone();
        let mut triage = on_pool(self.worker, self.pool, move |worker| {
            let triager = Triager {
                checkout: worker.checkout()?,
                shelf: &worker.shelf,
                options: &options,
                on_event: &|event| news.tell(event),
            };
            (triager.triage(&change, &cases, &own, history)).map_err(Failure::of_triage)
        })
        .await?;
        for failure in &mut triage.failures {
            if let Some(bundle) = failure.bundle.take() {
                let id = logged(storage.put_bundle(bundle).await).ok_or(NO_STORAGE)?;
                failure.link = Some(crate::id::page(&order.base_url, &id));
            }
        }
        Finished::of_triage(&triage)
    }

    fn options(&self) -> RunOptions {
        RunOptions {
            cache: Some(self.worker.cache.clone()),
            cancel: self.cancel.clone(),
            ..RunOptions::default()
        }
    }
}

/// Gives a task's bundle. That takes time, so it is called on the pool.
trait Unpack: FnOnce() -> Result<Bundle, Failure> + Send + 'static {}
impl<F: FnOnce() -> Result<Bundle, Failure> + Send + 'static> Unpack for F {}

impl Worker {
    pub(super) fn checkout(&self) -> Result<&Checkout, Failure> {
        Ok(self
            .options
            .checkout
            .as_ref()
            .ok_or("the worker has no checkout")?)
    }
}

/// Runs `work` on a slot's threads. A panic fails only this task.
pub async fn on_pool<T: Send + 'static>(
    worker: &Arc<Worker>,
    pool: &rayon::ThreadPool,
    work: impl FnOnce(&Worker) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (worker, (sender, receiver)) = (worker.clone(), oneshot::channel());
    pool.spawn(move || {
        let ended = catch_unwind(AssertUnwindSafe(|| work(&worker)));
        let _ = sender.send(ended.unwrap_or_else(|panic| Err(crash(&*panic))));
    });
    receiver.await?
}

fn crash(panic: &(dyn Any + Send)) -> Failure {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(panic.downcast_ref().copied()).unwrap_or("");
    Failure(format!("repro crashed; please report this: {message}"))
}
