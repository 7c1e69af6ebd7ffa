//! `diff`, with the options of lit's own, and `cmp`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use similar::DiffTag;

use super::call::{Call, Failure, Options, Status};
use super::edits;
use super::pattern::compile;
use crate::fs::{FileSystem, path};

pub fn cmp(call: &mut Call) -> Status {
    let options = call.options("s")?;
    let [left_name, right_name] = two(&options)?;
    let (left, right) = (call.read(left_name)?, call.read(right_name)?);
    if left != right && !options.has("s") {
        let pairs = call.pace.bytes(&left).zip(&right);
        let same = pairs.take_while(|(left, right)| left == *right).count();
        let line = 1 + memchr::memchr_iter(b'\n', &left[..same]).count();
        let byte = same + 1;
        call.print(format!(
            "{left_name} {right_name} differ: byte {byte}, line {line}\n"
        ))?;
    }
    Ok((left != right).into())
}

pub fn diff(call: &mut Call) -> Status {
    let strip_returns = call.take_flag("--strip-trailing-cr");
    let options = call.options("uwbrqU:I:")?;
    let mut pending = vec![two(&options)?.map(String::from)];
    let size_of = |names: &[String; 2]| size_of_val(names) + names[0].len() + names[1].len();
    let (mut differs, mut pending_bytes) = (false, size_of(&pending[0]));
    while let Some(names) = pending.pop() {
        pending_bytes -= size_of(&names);
        let is_folder = |name: &String| call.step.fs().is_folder(&call.absolute(name));
        if !options.has("r") || !names.iter().all(is_folder) {
            differs |= diff_files(call, &options, strip_returns, &names)?;
            continue;
        }
        let [left, right] = names.each_ref().map(|name| call.on(name, FileSystem::list));
        let entries = [left?, right?]
            .map(|entries| BTreeSet::from_iter(entries.into_iter().map(|(name, ..)| name)));
        for side in 0..2 {
            for name in entries[side].difference(&entries[1 - side]) {
                differs = true;
                call.print(format!("Only in {}: {name}\n", names[side]))?;
            }
        }
        for name in entries[0].intersection(&entries[1]) {
            let pair = names.each_ref().map(|folder| path::join(folder, name));
            pending_bytes += size_of(&pair);
            call.check_size(pending_bytes)?;
            pending.push(pair);
        }
    }
    Ok(differs.into())
}

fn diff_files(
    call: &Call,
    options: &Options,
    strip_returns: bool,
    [left_name, right_name]: &[String; 2],
) -> Result<bool, Failure> {
    let contents = [call.read(left_name)?, call.read(right_name)?];
    if contents[0] == contents[1] {
        return Ok(false);
    }
    let pace = &call.pace;
    for content in &contents {
        call.check_size(pace.lines(content).count() * size_of::<Cow<[u8]>>())?;
    }
    let ignored = options
        .value('I')
        .map(|pattern| compile(call, &format!("^(?:{pattern})"), false))
        .transpose()?;
    let counts = |line: &&[u8]| {
        ignored
            .as_ref()
            .is_none_or(|pattern| !pattern.is_match(pace, line))
    };
    let [left, right] = contents.each_ref().map(|text| {
        let lines = pace.lines(text).filter(counts);
        Vec::from_iter(lines.map(|line| match line.strip_suffix(b"\r") {
            _ if options.has("w") => join_fields(call, line, b"").into(),
            _ if options.has("b") => join_fields(call, line, b" ").into(),
            Some(line) if strip_returns => Cow::from(line),
            _ => Cow::from(line),
        }))
    });
    let ends_alike = contents[0].ends_with(b"\n") == contents[1].ends_with(b"\n");
    if left == right && (options.has("wb") || (ends_alike && (strip_returns || options.has("I")))) {
        return Ok(false);
    }
    call.print(format!("--- {left_name}\n+++ {right_name}\n"))?;
    let context = options
        .value('U')
        .map_or(Ok(3), |text| call.number(text))?
        .min(left.len() + right.len());
    for hunk in similar::group_diff_ops(edits::between(pace, &left, &right), context) {
        call.print_line(similar::udiff::UnifiedHunkHeader::new(&hunk).to_string())?;
        for operation in hunk {
            let (tag, old, new) = operation.as_tag_tuple();
            let parts = match tag {
                DiffTag::Equal => [(" ", &left[old]), ("", &[][..])],
                _ => [("-", &left[old]), ("+", &right[new])],
            };
            for (sign, lines) in parts {
                for line in lines {
                    call.print(sign)?;
                    call.print_line(line)?;
                }
            }
        }
    }
    Ok(true)
}

fn join_fields(call: &Call, line: &[u8], separator: &[u8]) -> Vec<u8> {
    let mut joined = Vec::new();
    for field in call.pace.fields(line) {
        if !joined.is_empty() {
            joined.extend(separator);
        }
        joined.extend(field);
    }
    joined
}

fn two(options: &Options) -> Result<[&str; 2], Failure> {
    match &options.operands[..] {
        [left, right] => Ok([left, right]),
        _ => Err("needs two files".into()),
    }
}
