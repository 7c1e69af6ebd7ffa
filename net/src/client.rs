//! Requests, and when they are tried again.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::{Error, proxy};

const MAX_ANSWER: u64 = 1 << 20;
/// How often a request is tried again while it gets no further.
const RETRIES: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Client {
    /// How long a connection may be silent. The other waits are in proportion to it, and a request
    /// that gets no further ends within 2.3 times as long.
    pub patience: Duration,
}

impl Default for Client {
    fn default() -> Self {
        Self {
            patience: Duration::from_secs(25),
        }
    }
}

impl Client {
    /// The content at `address`, which may have `limit` bytes.
    pub fn get(&self, address: &str, limit: u64) -> Result<Vec<u8>, Error> {
        let mut content = Vec::new();
        self.download(address, &mut content, 0, limit, &|_| {})?;
        Ok(content)
    }

    /// Appends the content at `address` to `sink`, which has its first `start` bytes already.
    /// `progress` is told how many there are in all.
    pub fn download(
        &self,
        address: &str,
        sink: &mut dyn Write,
        start: u64,
        limit: u64,
        progress: &dyn Fn(u64),
    ) -> Result<(), Error> {
        let agent = self.agent(address)?;
        self.persist(start, |done| {
            let mut request = agent.get(address);
            if *done > 0 {
                request = request.header("range", format!("bytes={done}-"));
            }
            let mut body = rest(successful(request.call()?)?, *done)?;
            let mut buffer = vec![0; 1 << 16];
            loop {
                let length = body.read(&mut buffer).map_err(ureq::Error::from)?;
                if length == 0 {
                    return Ok(());
                } else if *done + length as u64 > limit {
                    return Err(Error::TooLarge(limit));
                }
                sink.write_all(&buffer[..length]).map_err(Error::Save)?;
                *done += length as u64;
                progress(*done);
            }
        })
    }

    /// Posts `body` and gives the answer. The request must be harmless to repeat.
    pub fn post(
        &self,
        address: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let agent = self.agent(address)?;
        self.persist(0, |_| {
            // Without this, a refusal of a large upload would show as a broken pipe.
            let mut request = agent.post(address).header("expect", "100-continue");
            for (name, value) in headers {
                request = request.header(*name, *value);
            }
            // A server may need minutes to put a large upload into its storage.
            let silence = self.patience + self.patience * (body.len() >> 23) as u32;
            let request = request.config().timeout_per_read(Some(silence)).build();
            let mut answer = successful(request.send(body)?)?.into_body();
            Ok(answer.with_config().limit(MAX_ANSWER).read_to_vec()?)
        })
    }

    fn agent(&self, address: &str) -> Result<Agent, Error> {
        let address: Uri = (address.parse())
            .map_err(|error| Error::Unreachable(format!("it is not an address: {error}")))?;
        let roots = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(roots.build())
            .proxy(proxy::choose(&address, |name| std::env::var(name).ok())?)
            .http_status_as_error(false)
            // A range counts the bytes as they are sent, so they must not be compressed.
            .accept_encoding("identity")
            .timeout_resolve(Some(self.patience))
            .timeout_connect(Some(self.patience))
            .timeout_per_read(Some(self.patience))
            .timeout_per_write(Some(self.patience));
        Ok(config.build().into())
    }

    /// Repeats `attempt`, which counts the bytes that it has got, for as long as there is hope.
    fn persist<T>(
        &self,
        mut done: u64,
        mut attempt: impl FnMut(&mut u64) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut failures, mut since, mut was_reached) = (0, Instant::now(), false);
        loop {
            let before = done;
            let error = match attempt(&mut done) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            if done > before {
                let is_stall = matches!(error, Error::Stalled);
                (failures, since) = (0, Instant::now() - self.patience * u32::from(is_stall));
            }
            let mut pause = self.patience / 100 * (1 << failures);
            if let Error::Status { retry_after, .. } = &error {
                pause = pause.max(retry_after.unwrap_or_default());
            }
            // A server that was there a moment ago may be restarting.
            let is_restarting = was_reached && matches!(error, Error::Unreachable(_));
            let is_late = since.elapsed() + pause > self.patience.mul_f32(1.3);
            if !(error.is_passing() || is_restarting) || failures == RETRIES || is_late {
                return Err(error);
            }
            (failures, was_reached) = (failures + 1, true);
            std::thread::sleep(pause);
        }
    }
}

fn successful(response: Response<Body>) -> Result<Response<Body>, Error> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let seconds = header(&response, "retry-after").parse::<u32>().ok();
    let mut answer = response.into_body();
    let body = answer.with_config().limit(MAX_ANSWER).read_to_vec();
    Err(Error::Status {
        status,
        body: body.unwrap_or_default(),
        retry_after: seconds.map(|seconds| Duration::from_secs(seconds.into())),
    })
}

/// The content from byte `start` on. A server that knows no ranges sends the start again.
fn rest(response: Response<Body>, start: u64) -> Result<impl Read, Error> {
    let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
    if is_partial && !header(&response, "content-range").starts_with(&format!("bytes {start}-")) {
        return Err(Error::WrongRange);
    }
    let mut body = response.into_body().into_reader();
    if !is_partial {
        io::copy(&mut (&mut body).take(start), &mut io::sink()).map_err(ureq::Error::from)?;
    }
    Ok(body)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> &'a str {
    let value = response.headers().get(name);
    value.and_then(|value| value.to_str().ok()).unwrap_or("")
}
