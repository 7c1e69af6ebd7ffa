//! Utilities that make, move and examine files.

use std::time::Duration;

use super::call::{Call, Failure, Status};
use crate::fs::{FileKind, FileSystem, FsError, Open, path};

pub fn mkdir(call: &mut Call) -> Status {
    let options = call.options("p")?;
    match options.has("p") {
        true => for_each(call, &options.operands, FileSystem::create_folders),
        // lit's own accepts a folder that exists.
        false => for_each(call, &options.operands, |fs, folder| {
            match fs.is_folder(folder) {
                true => Ok(()),
                false => fs.create_folder(folder),
            }
        }),
    }
}

pub fn rmdir(call: &mut Call) -> Status {
    for_each(call, &call.options("")?.operands, FileSystem::remove_folder)
}

pub fn rm(call: &mut Call) -> Status {
    let options = call.options("frR")?;
    for_each(call, &options.operands, |fs, file| {
        let removed = match options.has("rR") {
            true => remove_all(fs, file.trim_end_matches('/')),
            false => fs.remove_file(file),
        };
        match removed {
            Err(FsError::NotFound | FsError::NotFolder) if options.has("f") => Ok(()),
            other => other,
        }
    })
}

pub fn touch(call: &mut Call) -> Status {
    let options = call.options("amct:r:")?;
    let time = match (options.value('t'), options.value('r')) {
        (Some(stamp), _) => Some(timestamp(stamp).ok_or_else(|| call.unsupported("-t"))?),
        (_, Some(reference)) => Some(call.on(reference, FileSystem::metadata)?.modified),
        _ => None,
    };
    for_each(call, &options.operands, |fs, file| {
        if fs.metadata(file).is_err() {
            if options.has("c") {
                return Ok(());
            }
            let inode = fs.open(file, Open::write(true))?;
            fs.close(inode);
        }
        let inode = fs.metadata(file)?.inode;
        if options.has("m") || !options.has("a") {
            fs.set_modified(inode, time);
        }
        Ok(())
    })
}

pub fn chmod(call: &mut Call) -> Status {
    let recursive = call.take_flag("-R");
    let (mode, files) = call.arguments.split_first().ok_or("missing operand")?;
    change_mode(0, mode).ok_or_else(|| call.unsupported(mode))?;
    for_each(call, files, |fs, file| {
        let below = if recursive {
            descendants(fs, file)?
        } else {
            Vec::new()
        };
        for file in below.iter().rev().map(String::as_str).chain([file]) {
            let metadata = fs.metadata(file)?;
            fs.set_mode(
                metadata.inode,
                change_mode(metadata.mode, mode).unwrap_or_default(),
            );
        }
        Ok(())
    })
}

pub fn cp(call: &mut Call) -> Status {
    let options = call.options("rRafpP")?;
    for (source, destination) in pairs(call, &options.operands)? {
        call.on(source, |fs, source| {
            let copy_file = |fs: &mut FileSystem, source: &str, copy: &str| {
                if options.has("f") && fs.metadata(copy).is_ok_and(|it| it.mode & 0o200 == 0) {
                    fs.remove_file(copy)?;
                }
                copy_file(fs, source, copy)
            };
            if !options.has("rRa") {
                return copy_file(fs, source, &destination);
            }
            for file in [source.to_owned()]
                .into_iter()
                .chain(descendants(fs, source)?)
            {
                let copy = format!("{destination}{}", &file[source.len()..]);
                match fs.link_metadata(&file)?.kind {
                    FileKind::Folder if fs.is_folder(&copy) => {}
                    FileKind::Folder => fs.create_folder(&copy)?,
                    FileKind::Link => {
                        let target = fs.read_link(&file)?;
                        let _ = fs.remove_file(&copy);
                        fs.create_link(&target, &copy)?;
                    }
                    _ => copy_file(fs, &file, &copy)?,
                }
            }
            Ok(())
        })?;
    }
    Ok(0)
}

pub fn mv(call: &mut Call) -> Status {
    for (source, destination) in pairs(call, &call.options("f")?.operands)? {
        call.on(source, |fs, source| fs.rename(source, &destination))?;
    }
    Ok(0)
}

pub fn ln(call: &mut Call) -> Status {
    let mut options = call.options("sfn")?;
    if let [_] = options.operands[..] {
        options.operands.push(".".to_owned());
    }
    if let [_, link] = &options.operands[..]
        && options.has("n")
        && options.has("f")
    {
        let _ = call.on(link, FileSystem::remove_file);
    }
    for (target, link) in pairs(call, &options.operands)? {
        call.on(&link, |fs, link| {
            if options.has("f") {
                let _ = fs.remove_file(link);
            }
            match options.has("s") {
                true => fs.create_link(target, link),
                false => fs.create_hard_link(&call.absolute(target), link),
            }
        })?;
    }
    Ok(0)
}

pub fn ls(call: &mut Call) -> Status {
    let mut options = call.options("1Ad")?;
    if options.operands.is_empty() {
        options.operands.push(".".to_owned());
    }
    options.operands.sort();
    let mut folders = Vec::new();
    for file in &options.operands {
        call.on(file, FileSystem::link_metadata)?;
        if !options.has("d") && call.step.fs().is_folder(&call.absolute(file)) {
            folders.push(file);
        } else {
            call.print_line(file)?;
        }
    }
    for (index, folder) in folders.iter().enumerate() {
        if options.operands.len() > 1 {
            let is_first = index == 0 && folders.len() == options.operands.len();
            call.print(format!("{}{folder}:\n", if is_first { "" } else { "\n" }))?;
        }
        for (name, ..) in call.on(folder, FileSystem::list)? {
            if options.has("A") || !name.starts_with('.') {
                call.print_line(name)?;
            }
        }
    }
    Ok(0)
}

/// Lists in the order of names, where GNU's goes by the disk.
pub fn find(call: &mut Call) -> Status {
    let count = call
        .arguments
        .iter()
        .take_while(|word| !word.starts_with(['-', '!', '(']))
        .count();
    let (tops, tests) = call.arguments.split_at(count);
    let (mut names, mut kinds) = (Vec::new(), Vec::new());
    for test in tests.chunks(2) {
        let unsupported = || call.unsupported(&test.join(" "));
        match Vec::from_iter(test.iter().map(String::as_str))[..] {
            ["-name", name] => names.push(glob::Pattern::new(name).map_err(|_| unsupported())?),
            ["-type", "f"] => kinds.push(FileKind::File),
            ["-type", "d"] => kinds.push(FileKind::Folder),
            _ => return Err(unsupported()),
        }
    }
    for top in tops
        .iter()
        .map(String::as_str)
        .chain(tops.is_empty().then_some("."))
    {
        let mut below = call.on(top, descendants)?;
        below.sort_by(|left, right| left.split('/').cmp(right.split('/')));
        let start = call.absolute(top).len();
        let below = below.iter().map(|file| path::join(top, &file[start + 1..]));
        for file in [top.to_owned()].into_iter().chain(below) {
            let kind = call.on(&file, FileSystem::link_metadata)?.kind;
            let has_name = |name: &glob::Pattern| name.matches(path::file_name(&file));
            if kinds.iter().all(|wanted| *wanted == kind) && names.iter().all(has_name) {
                call.print_line(file)?;
            }
        }
    }
    Ok(0)
}

pub fn test(call: &mut Call) -> Status {
    if call.name == "[" && call.arguments.pop_if(|last| last == "]").is_none() {
        return Err("missing ']'".into());
    }
    let words: Vec<&str> = call.arguments.iter().map(String::as_str).collect();
    let (negated, words) = match &words[..] {
        ["!", rest @ ..] => (true, rest),
        words => (false, words),
    };
    let describe = |file: &str| call.on(file, FileSystem::metadata).ok();
    let has_kind = |file, kind| describe(file).is_some_and(|found| found.kind == kind);
    let has_mode = |file, bit| describe(file).is_some_and(|found| found.mode & bit != 0);
    let holds = match *words {
        [] => false,
        [text] | ["-n", text] => !text.is_empty(),
        ["-z", text] => text.is_empty(),
        ["-e", file] => describe(file).is_some(),
        ["-f", file] => has_kind(file, FileKind::File),
        ["-d", file] => has_kind(file, FileKind::Folder),
        ["-s", file] => describe(file).is_some_and(|found| found.size > 0),
        ["-r", file] => has_mode(file, 0o400),
        ["-w", file] => has_mode(file, 0o200),
        ["-x", file] => has_mode(file, 0o100),
        ["-L" | "-h", file] => call.on(file, FileSystem::read_link).is_ok(),
        [left, "=" | "==", right] => left == right,
        [left, "!=", right] => left != right,
        _ => return Err(call.unsupported(&words.join(" "))),
    };
    Ok((holds == negated).into())
}

fn for_each(
    call: &Call,
    files: &[String],
    operation: impl Fn(&mut FileSystem, &str) -> Result<(), FsError>,
) -> Status {
    files
        .iter()
        .try_for_each(|file| call.on(file, &operation))?;
    Ok(0)
}

/// Each source with its absolute destination, which is inside the last operand if that is a folder.
fn pairs<'a>(
    call: &Call,
    operands: &'a [String],
) -> Result<impl Iterator<Item = (&'a str, String)>, Failure> {
    let split = operands
        .split_last()
        .filter(|(_, sources)| !sources.is_empty());
    let (last, sources) = split.ok_or("missing operand")?;
    let destination = call.absolute(last);
    let into_folder = call.step.fs().is_folder(&destination);
    if !into_folder && sources.len() > 1 {
        return Err(format!("{last}: {}", FsError::NotFolder).into());
    }
    let destination_of = move |source| match into_folder {
        true => path::join(&destination, path::file_name(source)),
        false => destination.clone(),
    };
    Ok(sources
        .iter()
        .map(move |source| (source.as_str(), destination_of(source))))
}

/// Everything below `file`, each folder before what it holds. Links are not followed.
fn descendants(fs: &mut FileSystem, file: &str) -> Result<Vec<String>, FsError> {
    const MAX_PATH_BYTES: usize = 256 << 20;
    let (mut found, mut path_bytes) = (Vec::new(), 0);
    let mut folders = Vec::new();
    if fs.link_metadata(file)?.kind == FileKind::Folder {
        folders.push(file.to_owned());
    }
    while let Some(folder) = folders.pop() {
        for (name, _, kind) in fs.list(&folder)? {
            path_bytes += folder.len() + name.len();
            if path_bytes > MAX_PATH_BYTES {
                return Err(fs.out_of_room());
            }
            found.push(format!("{folder}/{name}"));
            folders.extend(found.last().filter(|_| kind == FileKind::Folder).cloned());
        }
    }
    Ok(found)
}

fn remove_all(fs: &mut FileSystem, file: &str) -> Result<(), FsError> {
    for file in descendants(fs, file)?
        .iter()
        .rev()
        .map(String::as_str)
        .chain([file])
    {
        match fs.remove_file(file) {
            Err(FsError::IsFolder) => fs.remove_folder(file)?,
            other => other?,
        }
    }
    Ok(())
}

fn copy_file(fs: &mut FileSystem, source: &str, destination: &str) -> Result<(), FsError> {
    let (content, mode) = (fs.read(source)?, fs.metadata(source)?.mode);
    let is_new = fs.metadata(destination).is_err();
    fs.write(destination, &content)?;
    if is_new {
        let inode = fs.metadata(destination)?.inode;
        fs.set_mode(inode, mode & 0o755);
    }
    Ok(())
}

/// Applies an octal mode, or symbolic ones such as `u+x,go-w`.
fn change_mode(mut mode: u32, change: &str) -> Option<u32> {
    if change.starts_with(|first: char| first.is_ascii_digit()) {
        return u32::from_str_radix(change, 8).ok();
    }
    let union = |letters: &str, names: &str, masks: &[u32]| {
        let mut masks = letters
            .chars()
            .map(|letter| Some(masks[names.find(letter)?]));
        masks.try_fold(0, |all, mask| Some(all | mask?))
    };
    for clause in change.split(',') {
        let (who, rest) = clause.split_at(clause.find(['+', '-', '='])?);
        let (operator, what) = rest.split_at(1);
        let who = union(who, "ugoa", &[0o700, 0o070, 0o007, 0o777])?;
        let (who, allowed) = if who == 0 { (0o777, 0o755) } else { (who, who) };
        let bits = allowed & union(what, "rwx", &[0o444, 0o222, 0o111])?;
        mode = match operator {
            "+" => mode | bits,
            "-" => mode & !bits,
            _ => mode & !who | bits,
        };
    }
    Some(mode)
}

/// Reads `CCYYMMDDhhmm[.ss]` as a time since 1970.
fn timestamp(stamp: &str) -> Option<Duration> {
    let (stamp, seconds) = stamp.split_once('.').unwrap_or((stamp, "0"));
    let field = |start, end| stamp.get(start..end)?.parse::<u64>().ok();
    let (year, month, day) = (field(0, 4)?, field(4, 6)?, field(6, 8)?);
    // Counting years from March puts the leap day last.
    let (year, month) = (year.checked_sub((month < 3).into())?, (month + 9) % 12);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    let minutes = (days.checked_sub(719_469)? * 24 + field(8, 10)?) * 60 + field(10, 12)?;
    Some(Duration::from_secs(
        minutes * 60 + u64::from(seconds.parse::<u8>().ok()?),
    ))
}
