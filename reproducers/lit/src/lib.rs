//! lit's own part of a test: its directives, substitutions, configuration and reports.

mod build;
mod config;
mod directives;
mod discovery;
mod expression;
mod folders;
mod local_config;
pub mod named_paths;
mod profile;
mod python;
pub mod report;
mod script;
mod substitutions;

pub use build::Build;
pub use config::Config;
pub use directives::{Directive, DirectiveError, Directives};
pub use discovery::discover;
pub use expression::{Expression, Features};
pub use folders::{LOCAL_CONFIG, local_configs, temporary, working_folder};
pub use profile::has_profile;
pub use script::{RunLine, Script, Skip, conditions_in};
