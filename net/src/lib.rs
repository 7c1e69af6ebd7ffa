//! The one HTTP client, for mirrors, packages and `repro` servers.
//!
//! It trusts the system's certificates (or `SSL_CERT_FILE` and `SSL_CERT_DIR`), picks a proxy as
//! curl does, tries again after a passing fault, and resumes a download where it broke off.
//!
//! ```no_run
//! let index = repro_net::Client::default().get("https://example.org/index.json", 1 << 20)?;
//! # Ok::<(), repro_net::Error>(())
//! ```

mod client;
mod error;
mod proxy;

pub use client::Client;
pub use error::Error;
