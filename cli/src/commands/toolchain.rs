use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use console::style;
use indicatif::HumanBytes;
use repro_sandbox::Description;
use repro_toolchain::{Guidance, Listed, Origin, Report, Request, Store, Variant};
use serde_json::{Value, json};

use crate::context;
use crate::exit::Exit;
use crate::progress::Phases;
use crate::terminal::{self, count, say};

/// List, fetch, build and publish toolchains
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what is installed, what the mirror offers, and the native releases
    List {
        /// Print each toolchain's manifest as JSON
        #[arg(long)]
        json: bool,
    },
    /// Install packs from the mirror or native releases, ready to run
    Add {
        /// A name such as llvm-22.1.8 or native-17, or a version such as 22
        #[arg(required = true, value_name = "TOOLCHAIN")]
        specs: Vec<String>,
    },
    /// Remove toolchains, and all that was made for them
    Remove {
        /// A name such as llvm-22.1.8 or native-17, or a version such as 22
        #[arg(required = true, value_name = "TOOLCHAIN")]
        specs: Vec<String>,
    },
    /// Install a toolchain for clang's driver tests in minutes, with no mirror
    Starter {
        /// An llvm-project folder or tarball to build FileCheck from [default: Debian's LLVM 22]
        #[arg(long, value_name = "PATH")]
        source: Option<PathBuf>,
    },
    /// Build a toolchain from a release, a commit or a work tree, and print its name
    Build(BuildFlags),
    /// Write a script for each of a toolchain's tools, so that other programs can run them
    Bin {
        #[arg(value_name = "TOOLCHAIN")]
        spec: String,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Add an installed toolchain to the mirror in a folder
    Publish {
        #[arg(value_name = "TOOLCHAIN")]
        spec: String,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// List the commits whose builds are stored, which `add` brings back in seconds
    Commits {
        /// Add them to the mirror in this folder
        #[arg(long, value_name = "DIR")]
        publish: Option<PathBuf>,
    },
    /// Delete build folders, stored commits, sources and outdated machine code; toolchains stay
    Clean,
}

#[derive(clap::Args)]
struct BuildFlags {
    /// A release such as 22, fetched from Debian's sources
    #[arg(required_unless_present = "source", conflicts_with_all = ["source", "commit"])]
    release: Option<String>,
    /// An llvm-project folder, with its uncommitted changes, or a source tarball
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
    /// Build this commit of --source, and leave its work tree alone
    #[arg(long, value_name = "REV", requires = "source")]
    commit: Option<String>,
    /// Names from a build's bin folder, or `all` [default: FileCheck,count,not,split-file,llc,opt]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tools: Vec<String>,
    /// Back ends, or `all` [default: AMDGPU,SPIRV,X86]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    targets: Vec<String>,
    /// Build without assertions, as release bots do
    #[arg(long, conflicts_with = "expensive_checks")]
    no_assertions: bool,
    /// Build with LLVM_ENABLE_EXPENSIVE_CHECKS
    #[arg(long)]
    expensive_checks: bool,
    /// Build with LLVM_REVERSE_ITERATION
    #[arg(long)]
    reverse_iteration: bool,
    /// The system that the tools imitate: linux or windows
    #[arg(long, default_value = "linux")]
    host: repro_sandbox::Host,
    /// Optimize across files: faster tools, but a slower build and much slower rebuilds
    #[arg(long)]
    lto: bool,
    /// Build tools that count what they do, for `repro lit --write-profile`
    #[arg(long, conflicts_with = "profile")]
    instrumented: bool,
    /// Optimize for the profile in this file: faster tools
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Run the source's CMake and TableGen in a jail, as a stranger's commit needs
    #[arg(long)]
    jail: bool,
    /// The toolchain's name [default: its version, commit and variant]
    #[arg(long)]
    name: Option<String>,
    /// How many compilers to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let phases = Arc::new(Phases::default());
    let store = context::store(&phases)?;
    let report: Report = &|progress| phases.report(progress);
    let installed = |name: &str| {
        phases.clear();
        say!("{name}");
        terminal::note(format_args!("ready; use it with `-t {name}`"));
    };
    match arguments.action {
        Action::List { json } => list(&store, json)?,
        Action::Add { specs } => {
            for spec in specs {
                store.install_stored(&spec, report)?;
                let toolchain = store.open(&store.resolve(Some(&spec))?)?;
                toolchain.fetch().map_err(anyhow::Error::msg)?;
                toolchain.prepare(&|progress| phases.report_compile(progress))?;
                installed(&toolchain.description().name);
            }
        }
        Action::Remove { specs } => {
            for spec in specs {
                let name = store.installed_name(&spec)?;
                store.remove(&name)?;
                say!("Removed {name}");
            }
        }
        Action::Starter { source } => installed(
            &store
                .install_starter(source.map(Origin::Path), report)?
                .name,
        ),
        Action::Build(build) => {
            let built = store.build(&build.into_request(), report)?.description();
            store
                .open(&built)?
                .optimize(&|progress| phases.report_compile(progress))?;
            installed(&built.name);
        }
        Action::Bin { spec, folder } => {
            let toolchain = store.open(&store.resolve(Some(&spec))?)?;
            toolchain.optimize(&|progress| phases.report_compile(progress))?;
            phases.clear();
            let toolchain = toolchain.description();
            crate::launchers::write(toolchain, &folder)?;
            say!(
                "Wrote {} for {} in {}",
                count(toolchain.tools.len(), "launcher"),
                toolchain.name,
                terminal::path(&folder)
            );
        }
        Action::Publish { spec, folder } => {
            let offer = store.publish(&store.installed_name(&spec)?, &folder, report)?;
            phases.clear();
            say!(
                "Published {} ({})",
                folder.join(offer.file).display(),
                HumanBytes(offer.size)
            );
        }
        Action::Commits { publish } => {
            let (commits, stored) = (store.commits(), store.commits().list()?);
            for offer in &stored {
                say!(
                    "{}  {}",
                    offer.manifest.name,
                    contents(&offer.manifest.description())
                );
            }
            say!(
                "{} in {}",
                count(stored.len(), "stored build"),
                HumanBytes(commits.size())
            );
            if let Some(folder) = publish {
                commits.publish(&folder, store.home())?;
                say!("Published in {}", folder.display());
            }
        }
        Action::Clean => store.clean()?,
    }
    Ok(Exit::Success)
}

impl BuildFlags {
    fn into_request(self) -> Request {
        let origin = match (self.source, self.commit) {
            (Some(repository), Some(revision)) => Origin::Commit {
                repository,
                revision,
            },
            (Some(path), None) => Origin::Path(path),
            (None, _) => Origin::Release(self.release.unwrap_or_default()),
        };
        // CMake's lists have semicolons, and people paste them.
        let names = |list: Vec<String>| {
            let names = list
                .iter()
                .flat_map(|names| names.split(';'))
                .map(str::trim);
            names
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect()
        };
        Request {
            tools: names(self.tools),
            targets: names(self.targets),
            variant: Variant {
                assertions: !self.no_assertions,
                expensive_checks: self.expensive_checks,
                reverse_iteration: self.reverse_iteration,
                host: self.host,
            },
            lto: self.lto,
            guidance: match self.profile {
                Some(file) => Guidance::Profile(file),
                None if self.instrumented => Guidance::Instrumented,
                None => Guidance::None,
            },
            name: self.name,
            jobs: self.jobs.map(usize::from),
            jailed: self.jail,
            ..Request::new(origin)
        }
    }
}

fn list(store: &Store, as_json: bool) -> Result<()> {
    // What is installed is worth showing even when the mirror is down.
    let (all, mirror_error) = store.catalog()?;
    let default = store.resolve(None).ok().map(|toolchain| toolchain.name);
    let is_default = |listed: &Listed| default.as_ref() == Some(&listed.description.name);
    if as_json {
        let rows = |key: &str, content: fn(&Listed) -> Option<Value>| {
            let row = |it: &Listed| {
                Some(
                    json!({key: content(it)?, "installed": it.download.is_none(), "default": is_default(it)}),
                )
            };
            Vec::from_iter(all.iter().filter_map(row))
        };
        terminal::json(&json!({
            "toolchains": rows("manifest", |it| it.manifest.as_ref().map(|manifest| json!(manifest))),
            "native": rows("description", |it| it.manifest.is_none().then(|| json!(it.description))),
        }))?;
    } else {
        let width = all
            .iter()
            .map(|it| it.description.name.len())
            .max()
            .unwrap_or(0);
        for listed in &all {
            let state = listed.download.map_or("installed".to_owned(), |size| {
                format!("on offer, {:.0}", HumanBytes(size))
            });
            let state = state + if is_default(listed) { ", default" } else { "" };
            say!(
                "{:width$}  {state:29}  {}",
                style(&listed.description.name).bold(),
                contents(&listed.description)
            );
        }
    }
    match mirror_error {
        Some(error) => return Err(error.into()),
        None if all.is_empty() => terminal::note(repro_toolchain::Error::NoToolchains),
        None => {}
    }
    Ok(())
}

/// The tools that people look for, a count of the rest, and the targets.
fn contents(toolchain: &Description) -> String {
    let main = ["clang", "llc", "opt", "lld", "FileCheck"].into_iter();
    let mut tools: Vec<_> = main
        .filter(|tool| toolchain.has_tool(tool))
        .map(String::from)
        .collect();
    match toolchain.tools.len() - tools.len() {
        0 => {}
        _ if tools.is_empty() => tools.clone_from(&toolchain.tools),
        rest => tools.push(count(rest, "more tool")),
    }
    match toolchain.targets.join(", ") {
        targets if targets.is_empty() => tools.join(", "),
        _ if toolchain.targets.len() > 5 => format!(
            "{}; for {} targets",
            tools.join(", "),
            toolchain.targets.len()
        ),
        targets => format!("{}; for {targets}", tools.join(", ")),
    }
}
