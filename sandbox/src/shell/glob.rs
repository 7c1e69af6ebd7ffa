use glob::{MatchOptions, Pattern};

use crate::fs::{FileSystem, FsError, path};

/// Links to folders let a short pattern match without end.
const MAX_MATCHES: usize = 50_000;

/// The paths that `pattern` matches from `folder`, sorted, or the pattern itself if none does.
/// As in lit, the matches are absolute.
pub fn expand(fs: &mut FileSystem, folder: &str, pattern: &str) -> Result<Vec<String>, FsError> {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let host = fs.host;
    let mut matches = vec!["/".to_owned()];
    for name in path::names(&host.read(&path::join(folder, pattern))) {
        let glob = Pattern::new(name)
            .ok()
            .filter(|_| name.contains(['*', '?', '[']));
        let mut next = Vec::new();
        for folder in &matches {
            fs.check_deadline()?;
            let Some(glob) = &glob else {
                let is_possible = folder.len() + name.len() < FileSystem::MAX_PATH;
                next.extend(is_possible.then(|| path::join(folder, name)));
                continue;
            };
            for (name, ..) in fs.list(folder).into_iter().flatten() {
                fs.check_deadline()?;
                if glob.matches_with(&name, options) {
                    next.push(path::join(folder, &name));
                }
            }
            if next.len() > MAX_MATCHES {
                return Err(FsError::ListTooLong);
            }
        }
        matches = next;
    }
    matches.retain(|found| fs.link_metadata(found).is_ok());
    let mut matches = Vec::from_iter(matches.iter().map(|found| host.spell(found)));
    if matches.is_empty() {
        matches.push(pattern.to_owned());
    }
    Ok(matches)
}
