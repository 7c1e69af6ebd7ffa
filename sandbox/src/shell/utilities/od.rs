//! `od`, in hexadecimal.

use super::call::{Call, Failure, Status};

const LINE: usize = 16;

pub fn od(call: &mut Call) -> Status {
    let options = call.options("vxt:A:j:N:")?;
    let types = options.values('t').chain(options.has("x").then_some("x2"));
    let width = match (&Vec::from_iter(types)[..], options.operands.len()) {
        (["x1"], ..=1) => 1,
        (["x2"], ..=1) => 2,
        (["x4" | "x"], ..=1) => 4,
        (["x8"], ..=1) => 8,
        _ => return Err(call.unsupported(&call.arguments.join(" "))),
    };
    let address: fn(usize) -> String = match options.value('A').unwrap_or("o") {
        "o" => |offset| format!("{offset:07o}"),
        "d" => |offset| format!("{offset:07}"),
        "x" => |offset| format!("{offset:06x}"),
        "n" => |_| String::new(),
        other => return Err(format!("invalid output address radix '{other}'").into()),
    };
    let amount = |letter| {
        options
            .value(letter)
            .map(|text| size(call, text))
            .transpose()
    };
    let (content, start) = (call.read(options.inputs()[0])?, amount('j')?.unwrap_or(0));
    let bytes = content
        .get(start..)
        .ok_or("cannot skip past end of combined input")?;
    let bytes = &bytes[..bytes.len().min(amount('N')?.unwrap_or(usize::MAX))];

    let (mut previous, mut is_starred) = (None, false);
    for (index, line) in bytes.chunks(LINE).enumerate() {
        call.pace.spend(LINE);
        let is_repeated = previous.replace(line) == Some(line) && !options.has("v");
        if !is_repeated {
            let words = line.chunks(width).map(|word| {
                let value = word
                    .iter()
                    .rev()
                    .fold(0, |value, byte| value << 8 | u64::from(*byte));
                format!(" {value:00$x}", 2 * width)
            });
            call.print_line(address(start + index * LINE) + &String::from_iter(words))?;
        } else if !is_starred {
            call.print_line("*")?;
        }
        is_starred = is_repeated;
    }
    match address(start + bytes.len()) {
        end if end.is_empty() => Ok(0),
        end => call.print_line(end),
    }
}

/// Reads a number as C does.
fn size(call: &Call, text: &str) -> Result<usize, Failure> {
    let (digits, radix) = match text.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    usize::from_str_radix(digits, radix).map_err(|_| call.unsupported(text))
}
