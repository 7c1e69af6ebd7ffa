//! The paths that a command line names, whether or not it gets as far as using them.

use repro_model::Mounts;
use repro_sandbox::fs::path;
use repro_sandbox::shell;

/// Folders whose files belong to a machine rather than to a test.
const SYSTEM_FOLDERS: [&str; 11] = [
    "/bin", "/dev", "/etc", "/lib", "/lib64", "/llvm", "/opt", "/proc", "/sbin", "/sys", "/usr",
];

/// The paths in the source tree, relative to it. They may hold wildcards and `..`.
pub fn in_source(command: &str, mounts: &Mounts) -> Vec<String> {
    let paths = absolute(command);
    let inside = paths
        .iter()
        .filter_map(|file| path::strip_folder(file, &mounts.source));
    inside.map(String::from).collect()
}

/// The paths that could be a user's own files outside the source tree: absolute ones, and
/// relative ones that leave the tree.
pub fn on_host(command: &str, mounts: &Mounts) -> Vec<String> {
    let own = [mounts.source.as_str(), &mounts.build];
    let is_foreign = |file: &String| {
        !SYSTEM_FOLDERS
            .iter()
            .chain(&own)
            .any(|folder| path::strip_folder(file, folder).is_some())
    };
    let escaping = in_source(command, mounts)
        .into_iter()
        .map(|file| path::normalize(&file));
    let escaping = escaping.filter(|file| path::escapes(file));
    absolute(command)
        .into_iter()
        .filter(is_foreign)
        .chain(escaping)
        .collect()
}

/// Each absolute path in a word, also after an option's name or in a list: `-I/a`, `--x=/a:/b`.
/// What is plainly an output is left out.
fn absolute(command: &str) -> Vec<String> {
    let words = match shell::parse(command) {
        Ok(list) => {
            let words = list.commands().flat_map(|command| {
                let inputs =
                    command
                        .redirections
                        .iter()
                        .filter_map(|redirection| match redirection {
                            shell::Redirection::Input(file) => Some(file),
                            _ => None,
                        });
                let follows_o = std::iter::once(false)
                    .chain(command.words.iter().map(|word| word.text == "-o"));
                let words = command.words.iter().zip(follows_o);
                words
                    .filter_map(|(word, is_output)| (!is_output).then_some(word))
                    .chain(inputs)
            });
            words.map(|word| word.text.clone()).collect()
        }
        Err(_) => Vec::from_iter(command.split([' ', '"', '\'']).map(String::from)),
    };
    let mut paths = Vec::new();
    for word in &words {
        let pieces = word.split(['=', ':', ',', ';', ' ', '}']);
        for piece in [word.as_str()].into_iter().chain(pieces) {
            if let Some(start) = piece.find('/')
                && (start == 0 || piece.starts_with(['-', '@']))
            {
                paths.push(piece[start..].to_owned());
            }
        }
    }
    paths.sort();
    paths.dedup();
    paths
}
