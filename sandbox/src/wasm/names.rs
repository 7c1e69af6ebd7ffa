//! The file of a module's function names, which a crash searches without reading it whole.
//!
//! Each line is an index, a space and a name, in the order of the indexes.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::io::{self, Write};

use memchr::{memchr, memrchr};

pub fn write(names: &BTreeMap<u32, &str>, mut file: impl Write) -> io::Result<()> {
    for (index, name) in names {
        writeln!(file, "{index} {}", name.lines().next().unwrap_or_default())?;
    }
    file.flush()
}

pub fn find(mut lines: &[u8], function: u32) -> Option<&str> {
    loop {
        let middle = lines.len() / 2;
        let start = memrchr(b'\n', &lines[..middle]).map_or(0, |at| at + 1);
        let end = middle + memchr(b'\n', &lines[middle..])?;
        let (index, name) = str::from_utf8(&lines[start..end]).ok()?.split_once(' ')?;
        lines = match function.cmp(&index.parse().ok()?) {
            Ordering::Less => &lines[..start],
            Ordering::Equal => return Some(name),
            Ordering::Greater => &lines[end + 1..],
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_is_found_and_no_other() {
        for count in 0..40 {
            let texts = Vec::from_iter((0..count).map(|at| "f(é x)".repeat(at * 7 % 11)));
            let names = BTreeMap::from_iter((1..).step_by(3).zip(texts.iter().map(String::as_str)));
            let mut file = Vec::new();
            write(&names, &mut file).unwrap();
            for function in 0..130 {
                assert_eq!(find(&file, function), names.get(&function).copied());
            }
        }
    }

    #[test]
    fn a_name_cannot_add_a_line() {
        let mut file = Vec::new();
        write(&BTreeMap::from([(1, "f\n9 g"), (2, "h")]), &mut file).unwrap();
        assert_eq!(
            [1, 2, 9].map(|it| find(&file, it)),
            [Some("f"), Some("h"), None]
        );
    }
}
