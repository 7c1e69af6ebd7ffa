//! Utilities that print, cut and order text.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::call::{Call, Failure, Status};
use crate::fs::{Open, path};

pub fn echo(call: &mut Call) -> Status {
    let is_option = |word: &&String| matches!(word.as_str(), "-e" | "-n" | "-ne" | "-en");
    let (options, words) = call
        .arguments
        .split_at(call.arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = words.join(" ");
    call.print(if has('e') {
        unescape(&text)
    } else {
        text.into_bytes()
    })?;
    call.print(if has('n') { "" } else { "\n" })
}

pub fn printf(call: &mut Call) -> Status {
    call.take_flag("--");
    let (format, operands) = call.arguments.split_first().ok_or("missing operand")?;
    let mut operands = operands.iter();
    loop {
        let before = operands.len();
        let mut rest = format.as_str();
        while let Some((text, after)) = rest.split_once('%') {
            call.print(unescape(text))?;
            match after.chars().next() {
                Some('%') => call.print("%")?,
                Some('s' | 'd') => call.print(operands.next().map_or("", |operand| operand))?,
                _ => return Err(call.unsupported(format)),
            };
            rest = &after[1..];
        }
        call.print(unescape(rest))?;
        if operands.len() == 0 || operands.len() == before {
            return Ok(0);
        }
    }
}

pub fn basename(call: &mut Call) -> Status {
    let name = path::file_name(call.arguments.first().ok_or("missing operand")?);
    let stem = call
        .arguments
        .get(1)
        .and_then(|suffix| name.strip_suffix(suffix));
    call.print_line(stem.unwrap_or(name))
}

pub fn cat(call: &mut Call) -> Status {
    for file in call.options("")?.inputs() {
        call.print(call.read(file)?)?;
    }
    Ok(0)
}

pub fn tee(call: &mut Call) -> Status {
    let content = call.read("-")?;
    let options = call.options("a")?;
    for file in &options.operands {
        let opened = call
            .launch
            .io
            .open(&call.absolute(file), Open::write(options.has("a")));
        let written = opened.and_then(|stream| stream.write(&content));
        written.map_err(|error| format!("{file}: {error}"))?;
    }
    call.print(content)
}

pub fn head_or_tail(call: &mut Call) -> Status {
    if let Some(first) = call.arguments.first_mut()
        && first
            .strip_prefix('-')
            .is_some_and(|count| count.parse::<usize>().is_ok())
    {
        first.insert(1, 'n');
    }
    let options = call.options("n:c:")?;
    if options.operands.len() > 1 {
        return Err(call.unsupported("with several files"));
    } else if let Some(count) = options.operands.iter().find(|word| word.starts_with('+')) {
        return Err(call.unsupported(count));
    }
    let text = call.read_lines(&options.operands)?;
    let count = options.value('c').or(options.value('n')).unwrap_or("10");
    let amount = call.number(count.trim_start_matches(['+', '-']))?;
    let in_bytes = options.has("c");
    let ends_piece = |byte: &u8| {
        call.pace.spend(0);
        in_bytes || *byte == b'\n'
    };
    let pieces = || text.split_inclusive(ends_piece).map(<[u8]>::len);
    let first = |amount| pieces().take(amount).sum();
    let all_but_last = |amount| text.len() - pieces().rev().take(amount).sum::<usize>();
    call.print(match call.name {
        "head" if count.starts_with('-') => &text[..all_but_last(amount)],
        "head" => &text[..first(amount)],
        _ if count.starts_with('+') => &text[first(amount.saturating_sub(1))..],
        _ => &text[all_but_last(amount)..],
    })
}

pub fn wc(call: &mut Call) -> Status {
    let options = call.options("lwc")?;
    let letters = ["l", "w", "c"]
        .into_iter()
        .filter(|letter| options.has(letter));
    let ([letter], [file]) = (&letters.collect::<Vec<_>>()[..], &options.inputs()[..]) else {
        return Err(call.unsupported("with several counts or files"));
    };
    let text = call.read(file)?;
    let count = match *letter {
        "l" => memchr::memchr_iter(b'\n', &text).count(),
        "w" => call.pace.fields(&text).count(),
        _ => text.len(),
    };
    call.print_line(if *file == "-" {
        count.to_string()
    } else {
        format!("{count} {file}")
    })
}

pub fn uniq(call: &mut Call) -> Status {
    let options = call.options("cdu")?;
    if options.operands.len() > 1 {
        return Err(call.unsupported("with an output file"));
    }
    let text = call.read_lines(&options.operands)?;
    let mut lines = call.pace.lines(&text).peekable();
    while let Some(line) = lines.next() {
        let count = 1 + std::iter::from_fn(|| lines.next_if_eq(&line)).count();
        if options.has(if count > 1 { "u" } else { "d" }) {
            continue;
        } else if options.has("c") {
            call.print(format!("{count:7} "))?;
        }
        call.print_line(line)?;
    }
    Ok(0)
}

/// Sorts by bytes, as in the C locale.
pub fn sort(call: &mut Call) -> Status {
    let options = call.options("bnruk:")?;
    let field = options.value('k').unwrap_or("1");
    let field = field
        .parse::<usize>()
        .map_err(|_| call.unsupported(&format!("-k {field}")))?;
    let text = call.read_lines(&options.operands)?;
    let mut keyed: Vec<(&[u8], &[u8])> = Vec::new();
    for line in call.pace.lines(&text) {
        let mut key = line;
        for _ in 1..field.min(line.len() + 2) {
            key = key.trim_ascii_start();
            let word = call.pace.split(key, u8::is_ascii_whitespace).next();
            key = &key[word.map_or(0, <[u8]>::len)..];
            if key.is_empty() {
                break;
            }
        }
        keyed.push((
            if options.has("bn") {
                key.trim_ascii_start()
            } else {
                key
            },
            line,
        ));
        call.check_size(size_of_val(&keyed[..]))?;
    }
    let value = |key: &[u8]| {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^-?[0-9]*\.?[0-9]*").unwrap());
        let digits = NUMBER.find(key).map_or(&[][..], |found| found.as_bytes());
        // Adding 0 makes -0 equal to it.
        String::from_utf8_lossy(digits).parse().unwrap_or(0.0f64) + 0.0
    };
    let (is_numeric, is_unique) = (options.has("n"), options.has("u"));
    let compare = |left: &[u8], right: &[u8]| match is_numeric {
        true => value(left).total_cmp(&value(right)),
        false => left.cmp(right),
    };
    keyed.sort_by(|left, right| {
        call.pace.spend(left.1.len() + right.1.len());
        // -u keeps the first of the lines with one key.
        compare(left.0, right.0).then_with(|| {
            if is_unique {
                Ordering::Equal
            } else {
                left.1.cmp(right.1)
            }
        })
    });
    if is_unique {
        keyed.dedup_by(|left, right| {
            call.pace.spend(left.1.len() + right.1.len());
            compare(left.0, right.0) == Ordering::Equal
        });
    }
    if options.has("r") {
        keyed.reverse();
    }
    keyed
        .iter()
        .try_fold(0, |_, (_, line)| call.print_line(line))
}

pub fn cut(call: &mut Call) -> Status {
    let options = call.options("d:f:c:b:")?;
    let list = "fcb"
        .chars()
        .find_map(|letter| options.value(letter))
        .ok_or("missing list")?;
    let mut ranges = Vec::new();
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let bound = |text: &str, open| {
            if text.is_empty() {
                Ok(open)
            } else {
                call.number(text)
            }
        };
        ranges.push(bound(first, 1)?..=bound(last, usize::MAX)?);
    }
    let chosen = |position: &usize| {
        call.pace.spend(ranges.len());
        ranges.iter().any(|range| range.contains(position))
    };
    let separator = options
        .value('d')
        .and_then(|text| text.bytes().next())
        .unwrap_or(b'\t');
    for line in call.pace.lines(&call.read_lines(&options.operands)?) {
        if !options.has("f") {
            let bytes = (1..).zip(line).filter(|(position, _)| chosen(position));
            call.print_line(Vec::from_iter(bytes.map(|(_, byte)| *byte)))?;
        } else if line.contains(&separator) {
            let fields = (1..).zip(call.pace.split(line, |byte| *byte == separator));
            let mut kept = Vec::new();
            for (_, field) in fields.filter(|(position, _)| chosen(position)) {
                kept.extend(field);
                kept.push(separator);
            }
            kept.pop();
            call.print_line(kept)?;
        } else {
            call.print_line(line)?;
        }
    }
    Ok(0)
}

pub fn tr(call: &mut Call) -> Status {
    let options = call.options("ds")?;
    let sets = options.operands.iter().map(|set| expand_set(call, set));
    let sets = sets.collect::<Result<Vec<_>, _>>()?;
    let from = sets.first().ok_or("missing operand")?;
    let mut replacements: [_; 256] = std::array::from_fn(|byte| Some(byte as u8));
    for (index, byte) in call.pace.bytes(from).enumerate() {
        let replacement = sets.get(1).and_then(|to| to.get(index).or(to.last()));
        replacements[usize::from(byte)] =
            (!options.has("d")).then_some(*replacement.unwrap_or(&byte));
    }
    let mut is_squeezed = [false; 256];
    if let Some(set) = sets.last().filter(|_| options.has("s")) {
        (call.pace.bytes(set)).for_each(|byte| is_squeezed[usize::from(byte)] = true);
    }
    let mut text = Vec::new();
    for byte in call.pace.bytes(&call.read("-")?) {
        let is_kept = |byte: &u8| !is_squeezed[usize::from(*byte)] || text.last() != Some(byte);
        let replacement = replacements[usize::from(byte)].filter(is_kept);
        text.extend(replacement);
    }
    call.print(text)
}

fn expand_set(call: &Call, set: &str) -> Result<Vec<u8>, Failure> {
    let classes = [
        ("[:upper:]", "A-Z"),
        ("[:lower:]", "a-z"),
        ("[:digit:]", "0-9"),
        ("[:space:]", "\t-\r "),
    ];
    let set = classes.iter().fold(set.to_owned(), |set, (name, range)| {
        set.replace(name, range)
    });
    if set.contains("[:") {
        return Err(call.unsupported(&set));
    }
    let (mut rest, mut members) = (&unescape(&set)[..], Vec::new());
    loop {
        rest = match rest {
            [first, b'-', last, rest @ ..] => (members.extend(*first..=*last), rest).1,
            [member, rest @ ..] => (members.push(*member), rest).1,
            [] => return Ok(members),
        };
    }
}

/// Reads C's backslash escapes.
fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = text.bytes().peekable();
    let mut result = Vec::new();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            result.push(byte);
            continue;
        }
        let (radix, most) = if bytes.next_if_eq(&b'x').is_some() {
            (16, 2)
        } else {
            (8, 3)
        };
        let digit = |byte: &u8| char::from(*byte).to_digit(radix);
        let digits = std::iter::from_fn(|| digit(&bytes.next_if(|byte| digit(byte).is_some())?));
        if let Some(value) = digits
            .take(most)
            .reduce(|value, digit| value * radix + digit)
        {
            result.push(value as u8);
            continue;
        }
        let known = |byte: &u8| b"abefnrtv\\".iter().position(|letter| letter == byte);
        let index = bytes
            .next_if(|byte| known(byte).is_some())
            .and_then(|byte| known(&byte));
        result.push(index.map_or(b'\\', |index| b"\x07\x08\x1b\x0c\n\r\t\x0b\\"[index]));
    }
    result
}
