//! How often a client without a token may write.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Allows each client a burst of one minute's requests, and then an even rate.
pub struct RateLimit {
    interval: Duration,
    /// When each client's whole allowance is back.
    restored: Mutex<HashMap<String, Instant>>,
}

impl RateLimit {
    const BURST: Duration = Duration::from_secs(60);

    pub fn per_minute(requests: u32) -> Self {
        Self {
            interval: Self::BURST / requests.max(1),
            restored: Mutex::default(),
        }
    }

    /// Counts `requests` that were not asked for, which later ones have to wait for.
    pub fn add(&self, client: &str, requests: u32) {
        if let Some(time) = crate::lock(&self.restored).get_mut(client) {
            *time += self.interval * requests;
        }
    }

    /// Allows a request, or says how long to wait.
    pub fn take(&self, client: &str, now: Instant) -> Result<(), Duration> {
        let mut restored = crate::lock(&self.restored);
        if restored.len() == restored.capacity() {
            restored.retain(|_, time| *time > now);
        }
        let time = restored.entry(client.to_owned()).or_insert(now);
        let after = now.max(*time) + self.interval;
        match (after - now).saturating_sub(Self::BURST) {
            Duration::ZERO => *time = after,
            wait => return Err(wait),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allowance_comes_back_evenly() {
        let (limit, start) = (RateLimit::per_minute(2), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        assert_eq!(
            [limit.take("a", at(0)), limit.take("a", at(0))],
            [Ok(()); 2]
        );
        assert_eq!(limit.take("a", at(10)), Err(Duration::from_secs(20)));
        assert_eq!(limit.take("b", at(10)), Ok(()));
        assert_eq!(limit.take("a", at(30)), Ok(()));
        assert_eq!(limit.take("a", at(30)), Err(Duration::from_secs(30)));
    }
}
