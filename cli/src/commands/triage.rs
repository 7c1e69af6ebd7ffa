use std::path::PathBuf;

use anyhow::Result;
use console::style;
use repro_compare::plan::{Checkout, Event};
use repro_triage::{Change, History, Label, Posted, Triage, Triager};

use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::input;
use crate::remote::Remote;
use crate::report::Format;
use crate::terminal::{self, plain, say};

/// Say for each failure in a log whether a change caused it
///
/// Runs each test as it is at the base and at the head, on that side's tools. A side with no
/// toolchain is built, in a jail. Exits with 1 only if the change caused a failure.
#[derive(clap::Args)]
pub struct Arguments {
    /// The log, or - for standard input
    log: PathBuf,
    /// The llvm-project checkout. Its work tree is left alone
    #[arg(long, value_name = "DIR", default_value = ".")]
    source: PathBuf,
    /// The commit before the change
    #[arg(long, value_name = "REV")]
    base: String,
    /// The commit that the log is from
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Tools that are built from the base, such as a build folder [default: built here]
    #[arg(long, value_name = "TOOLCHAIN")]
    base_toolchain: Option<String>,
    /// The same for the head
    #[arg(long, value_name = "TOOLCHAIN")]
    head_toolchain: Option<String>,
    /// How many more times to run each test at the head, to see whether it is flaky
    /// [default: 10, and fewer in a long log]
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,
    /// A server that remembers this log, knows those of other commits, and gives each failure a
    /// page. The log and the failing tests are sent to it
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// A token from the server's operator. Others on this machine can see a flag, but not the variable
    #[arg(long, env = "REPRO_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The bot's name, for the server's history [default: the one in the log]
    #[arg(long, value_name = "NAME")]
    builder: Option<String>,
    /// What all versions of this change have in common, such as a pull request's number
    #[arg(long, value_name = "NAME")]
    change: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let (log, cases) = input::log(&arguments.log)?;
    let context = Context::new(&arguments.flags)?;
    let checkout = Checkout {
        jailed: true,
        ..Checkout::own(arguments.source)
    };
    let mut change = Change {
        revisions: [arguments.base, arguments.head],
        toolchains: [arguments.base_toolchain, arguments.head_toolchain],
        repeats: arguments.repeat,
    };
    change.resolve(&checkout)?;
    let [base, commit] = change.revisions.clone();
    let label = Label {
        commit,
        builder: arguments.builder.unwrap_or_default(),
        change: arguments.change,
    };
    let own = Posted::of(label, &cases);
    let remote =
        (arguments.server.as_deref()).map(|it| Remote::new(it, arguments.token.as_deref()));
    let history = match &remote {
        Some(remote) => remote.history(&log, &own.label, &base)?,
        None => History::default(),
    };
    let triager = Triager {
        checkout: &checkout,
        shelf: &context.shelf,
        options: &context.options,
        on_event: &|event| {
            if let Event::Note(note) = event {
                terminal::note(note);
            }
        },
    };
    let mut triage = (context.pool).install(|| triager.triage(&change, &cases, &own, history))?;
    for failure in &mut triage.failures {
        if let Some((remote, bundle)) = remote.as_ref().zip(failure.bundle.take()) {
            failure.link = Some(remote.upload(&bundle)?);
        }
    }
    (arguments.format).print_with(
        &triage,
        |command| triage.markdown(command),
        || print(&triage),
    )?;
    context.finish();
    Ok(if triage.caused() > 0 {
        Exit::Failure
    } else {
        Exit::Success
    })
}

fn print(triage: &Triage) {
    say!("{}", triage.summary);
    for (verdict, groups) in triage.groups() {
        say!("\n{}", style(verdict.heading()).bold());
        for group in groups {
            group.iter().for_each(|it| {
                let link = it.link.iter().map(|link| format!("  {link}"));
                say!("  {}", plain(&(it.name() + &String::from_iter(link))));
            });
            for line in [group[0].evidence.as_str()]
                .into_iter()
                .chain(group[0].failure())
            {
                say!("    {}", plain(line));
            }
        }
    }
}
