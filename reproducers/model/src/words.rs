//! Small pieces of English that reports share.

/// `a`, `a and b`, `a, b and c`.
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.as_ref().to_owned()));
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `text`, cut to at most `length` characters and an ellipsis.
pub fn shorten(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A toolchain's name as a sentence gives it: `19.1.7` for `llvm-19.1.7`.
pub fn version(toolchain: &str) -> &str {
    toolchain.strip_prefix("llvm-").unwrap_or(toolchain)
}
