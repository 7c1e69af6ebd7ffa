//! Paths in the sandbox, which are UTF-8 with `/` between names on every host.

/// The names in a path, without empty ones and `.`.
pub fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// `path` as seen from `folder`.
pub fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') || folder.is_empty() {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

/// Removes `.` and `..` without looking at links. A relative path keeps its leading `..`.
pub fn normalize(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut kept: Vec<&str> = Vec::new();
    for name in names(path) {
        if name != ".." {
            kept.push(name);
        } else if kept.last().is_some_and(|last| *last != "..") {
            kept.pop();
        } else if !absolute {
            kept.push(name);
        }
    }
    format!("{}{}", if absolute { "/" } else { "" }, kept.join("/"))
}

/// The folder part of a path: empty for a bare name.
pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => "",
    }
}

pub fn file_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// What follows `folder` in `path`, if `path` is that folder or lies in it.
pub fn strip_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let folder = folder.trim_end_matches('/');
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder.is_empty() => Some(rest.trim_start_matches('/')),
        rest => rest.strip_prefix('/'),
    }
}

/// Whether a normalized relative path starts by leaving its folder.
pub fn escapes(path: &str) -> bool {
    names(path).next() == Some("..")
}
