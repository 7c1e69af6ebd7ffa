//! lit's own part of a test: its directives, substitutions, configuration and reports.

mod config;
mod directives;
mod discovery;
mod expression;
mod local_config;
mod python;
pub mod report;
mod script;
mod substitutions;

pub use config::{Build, Config, Mounts};
pub use directives::{Directive, DirectiveError, Directives};
pub use discovery::discover;
pub use expression::{Expression, Features};
pub use script::{RunLine, Script, Skip};
