//! What the server counts. Labels are routes, never paths, so that no id shows.

use std::time::Duration;

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram>,
    queued: Gauge,
    running: Gauge,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    route: String,
    status: u16,
}

impl Metrics {
    pub fn new() -> Self {
        let requests: Family<Labels, Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10)));
        let (queued, running) = (Gauge::default(), Gauge::default());
        let mut registry = Registry::with_prefix("repro");
        registry.register(
            "request_seconds",
            "Time to a reply's start",
            requests.clone(),
        );
        registry.register("queued", "Tasks that wait for a worker", queued.clone());
        registry.register("running", "Tasks that workers hold", running.clone());
        Self {
            registry,
            requests,
            queued,
            running,
        }
    }

    pub fn observe(&self, route: String, status: u16, time: Duration) {
        let histogram = self.requests.get_or_create(&Labels { route, status });
        histogram.observe(time.as_secs_f64());
    }

    /// The OpenMetrics text.
    pub fn encode(&self, queued: i64, running: i64) -> String {
        self.queued.set(queued);
        self.running.set(running);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("writing to a string");
        text
    }
}
