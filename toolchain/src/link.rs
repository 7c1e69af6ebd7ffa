//! What the linker makes a pack's module from.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// The stack comes first so that the sandbox can protect address 0. Backtraces need the names.
const FLAGS: &str = "--no-entry --stack-first -z stack-size=8388608 --max-memory=4294967296 \
    --allow-multiple-definition --compress-relocations --strip-debug --keep-section=name";

/// In the linker's order.
pub struct Inputs {
    pub objects: Vec<PathBuf>,
    /// Linked only if something refers to them.
    pub members: Vec<PathBuf>,
    pub wraps: BTreeSet<String>,
}

impl Inputs {
    /// The guest's objects come first, so that their definitions win over wasi-libc's.
    pub fn arguments(&self) -> Vec<String> {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let (archives, members): (Vec<_>, Vec<_>) =
            (self.members.iter().map(text)).partition(|file| file.ends_with(".a"));
        let mut arguments = Vec::from_iter(FLAGS.split_whitespace().map(String::from));
        // A wrapper's call of the real function does not take it from its archive.
        for name in &self.wraps {
            arguments.extend([format!("--wrap={name}"), format!("--undefined={name}")]);
        }
        arguments.extend(self.objects.iter().map(text));
        arguments.push("--start-lib".to_owned());
        arguments.extend(members);
        arguments.push("--end-lib".to_owned());
        arguments.extend(archives);
        arguments
    }
}
