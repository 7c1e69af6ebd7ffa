//! `diff`, with the options of lit's own, and `cmp`.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::call::{Call, Failure, Options, Status, lines, number};
use super::pattern::compile;
use super::text::fields;
use crate::fs::{FileSystem, path};

pub fn cmp(call: &mut Call) -> Status {
    let options = call.options("s")?;
    let [left_name, right_name] = two(&options)?;
    let (left, right) = (call.read(left_name)?, call.read(right_name)?);
    if left != right && !options.has("s") {
        let same = left
            .iter()
            .zip(&right)
            .take_while(|(left, right)| left == right)
            .count();
        let line = 1 + left[..same].iter().filter(|byte| **byte == b'\n').count();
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
    let mut differs = false;
    while let Some(names) = pending.pop() {
        let is_folder = |name: &String| call.step.fs().is_folder(&call.absolute(name));
        if !options.has("r") || !names.iter().all(is_folder) {
            differs |= diff_files(call, &options, strip_returns, &names)?;
            continue;
        }
        let [left, right] = names.each_ref().map(|name| call.on(name, FileSystem::list));
        let entries = [left?, right?];
        for (side, (name, ..)) in
            (0..2).flat_map(|side| entries[side].iter().map(move |e| (side, e)))
        {
            if !entries[1 - side].iter().any(|(other, ..)| other == name) {
                differs = true;
                call.print(format!("Only in {}: {name}\n", names[side]))?;
            } else if side == 0 {
                pending.push(names.each_ref().map(|folder| path::join(folder, name)));
            }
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
    let normalize = |line: &[u8]| match line.strip_suffix(b"\r") {
        _ if options.has("w") => Vec::from_iter(fields(line)).concat(),
        _ if options.has("b") => Vec::from_iter(fields(line)).join(&b' '),
        Some(line) if strip_returns => line.to_vec(),
        _ => line.to_vec(),
    };
    for content in &contents {
        call.check_size(lines(content).count() * size_of::<Vec<u8>>())?;
    }
    let ignored = options
        .value('I')
        .map(|pattern| compile(call, &format!("^(?:{pattern})"), false))
        .transpose()?;
    let counts = |line: &&[u8]| {
        ignored
            .as_ref()
            .is_none_or(|pattern| !pattern.is_match(line))
    };
    let [left, right] = contents
        .each_ref()
        .map(|text| Vec::from_iter(lines(text).filter(counts).map(normalize)));
    if left == right && (strip_returns || options.has("wbI")) {
        return Ok(false);
    }
    call.print(format!("--- {left_name}\n+++ {right_name}\n"))?;
    let context = options
        .value('U')
        .map_or(Ok(3), number)?
        .min(left.len() + right.len());
    // Past the deadline the differences are still right, only not the fewest.
    let deadline = Some(Instant::now() + Duration::from_secs(30));
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &left, &right, deadline);
    for hunk in similar::group_diff_ops(operations, context) {
        call.print_line(similar::udiff::UnifiedHunkHeader::new(&hunk).to_string())?;
        for operation in hunk {
            let (tag, old, new) = operation.as_tag_tuple();
            let parts = match tag {
                DiffTag::Equal => [(" ", &left[old]), ("", &[][..])],
                _ => [("-", &left[old]), ("+", &right[new])],
            };
            for (sign, lines) in parts {
                for line in lines {
                    call.print_line([sign.as_bytes(), line].concat())?;
                }
            }
        }
    }
    Ok(true)
}

fn two(options: &Options) -> Result<[&str; 2], Failure> {
    match &options.operands[..] {
        [left, right] => Ok([left, right]),
        _ => Err("needs two files".into()),
    }
}
