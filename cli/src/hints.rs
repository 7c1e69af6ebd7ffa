//! What to type next when a test cannot run.

use repro_model::{Lacks, Outcome};
use repro_sandbox::Toolchain;
use repro_sandbox::shell::quote;
use repro_toolchain::{Request, Store};

use crate::terminal::{plain, say};

/// `command` is the words after `repro` that name the test, such as `run a.ll`.
pub fn print(store: &Store, toolchain: &Toolchain, outcome: &Outcome, command: &[String]) {
    let Lacks {
        tools,
        targets,
        inputs,
        native,
    } = &outcome.lacks;
    let lacks_part = !tools.is_empty() || !targets.is_empty();
    let other =
        (lacks_part || *native).then(|| store.native_with(toolchain.description(), tools, targets));
    if let Some(other) = other
        .flatten()
        .filter(|other| other.name != outcome.toolchain && toolchain.description().host.is_linux())
    {
        let mut words = Vec::from_iter(command.iter().map(|word| quote(word)));
        let own = command.iter().take_while(|word| *word != "--").count();
        words.insert(own, format!("-t native-{}", other.major()));
        say!(
            "\nA native release has what it needs:\n  repro {}",
            plain(&words.join(" "))
        );
    }
    if let Some(request) = extension(toolchain, outcome) {
        say!(
            "\nThis builds a pack that has it, in about {} minutes the first time, and so does --build:\n  {}",
            request.minutes(),
            plain(&request.command())
        );
    }
    if !inputs.is_empty() {
        say!(
            "\n`repro pack --include PATH` adds a hidden file, or one from outside the test's source tree."
        );
    }
}

/// The build that has what `outcome` lacked, if `toolchain` is a pack.
pub fn extension(toolchain: &Toolchain, outcome: &Outcome) -> Option<Request> {
    let Lacks { tools, targets, .. } = &outcome.lacks;
    let pack = toolchain
        .pack_manifest()
        .filter(|_| !tools.is_empty() || !targets.is_empty())?;
    Some(Request::extending(pack, tools, targets))
}
