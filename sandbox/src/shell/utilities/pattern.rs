//! POSIX regular expressions, and `grep`.

use super::call::{Call, Failure, Status};
use super::search::{MAX_GROUPS, MAX_PATTERN_BYTES, Pattern};

pub fn grep(call: &mut Call) -> Status {
    let mut options = call.options("EFacivoqswxhne:")?;
    let mut patterns: Vec<String> = options.values('e').map(String::from).collect();
    if patterns.is_empty() && !options.operands.is_empty() {
        patterns.push(options.operands.remove(0));
    }
    let translated = patterns
        .iter()
        .flat_map(|pattern| pattern.split('\n'))
        .map(|pattern| match options.has("F") || call.name == "fgrep" {
            true => regex::escape(pattern),
            false => translate(pattern, options.has("E") || call.name == "egrep", false),
        });
    let any = Vec::from_iter(translated).join("|");
    let bounded = match () {
        () if patterns.is_empty() => return Err("missing pattern".into()),
        () if options.has("x") => format!("^(?:{any})$"),
        () if options.has("w") => format!(r"\b{{start-half}}(?:{any})\b{{end-half}}"),
        () => any,
    };
    let pattern = compile(call, &bounded, options.has("i"))?;

    let mut found = false;
    for file in options.inputs() {
        let named = options.operands.len() > 1 && !options.has("h");
        let label = if named {
            format!("{file}:")
        } else {
            String::new()
        };
        let mut count = 0;
        for (number, line) in (1..).zip(call.pace.lines(&call.read(file)?)) {
            if pattern.is_match(&call.pace, line) == options.has("v") {
                continue;
            }
            count += 1;
            let print = |part: &[u8]| {
                call.print(&label)?;
                if options.has("n") {
                    call.print(format!("{number}:"))?;
                }
                call.print_line(part)
            };
            if options.has("cq") {
                continue;
            } else if !options.has("o") {
                print(line)?;
                continue;
            }
            let parts = pattern.matches(&call.pace, line).map(|found| found.whole());
            for part in parts.filter(|part| !part.is_empty()) {
                print(&line[part])?;
            }
        }
        if options.has("c") {
            call.print(format!("{label}{count}\n"))?;
        }
        found |= count > 0;
    }
    Ok((!found).into())
}

/// Compiles what [`translate`] gave. Back-references are what usually fails.
pub fn compile(call: &Call, pattern: &str, ignore_case: bool) -> Result<Pattern, Failure> {
    if pattern.len() > MAX_PATTERN_BYTES {
        let limit = MAX_PATTERN_BYTES >> 10;
        return Err(call.unsupported(&format!("with a pattern of more than {limit} KiB")));
    }
    let compiled = Pattern::new(pattern, ignore_case);
    let compiled =
        compiled.ok_or_else(|| call.unsupported(&format!("with the pattern {pattern}")))?;
    call.pace.spend(compiled.size());
    Ok(compiled)
}

/// Rewrites a basic or an extended POSIX expression, with GNU's additions, for the `regex` crate.
/// For sed, a match tells where the first nine groups are, and `\t` and its like are characters.
pub fn translate(pattern: &str, extended: bool, for_sed: bool) -> String {
    let mut groups = if for_sed { 1 } else { MAX_GROUPS };
    let mut result = String::new();
    let mut rest = pattern;
    // Where nothing precedes, `*` is a character and `^` an anchor.
    let mut at_start = true;
    while let Some(character) = take(&mut rest) {
        let escaped = character == '\\' && !rest.is_empty();
        let character = if escaped {
            take(&mut rest).unwrap_or('\\')
        } else {
            character
        };
        let was_at_start = std::mem::replace(&mut at_start, false);
        let at_end = rest.is_empty() || rest.starts_with(r"\)") || rest.starts_with(r"\|");
        match character {
            '(' | '|' if escaped != extended => {
                result.push(character);
                groups += usize::from(character == '(');
                if character == '(' && groups > MAX_GROUPS {
                    result.push_str("?:");
                }
                at_start = true;
            }
            '{' if escaped != extended
                && rest.starts_with(|c: char| c.is_ascii_digit() || c == ',') =>
            {
                let (bounds, after) = rest.split_once('}').unwrap_or((rest, ""));
                let least = if bounds.starts_with(',') { "{0" } else { "{" };
                result.extend([least, bounds.trim_end_matches('\\'), "}"]);
                rest = after;
            }
            ')' if escaped != extended => result.push(')'),
            '+' | '?' if escaped != extended && !was_at_start => result.push(character),
            'w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>' | '1'..='9' if escaped => {
                result.extend(['\\', character]);
            }
            // The crate refuses `\c` and `\o`, which makes them unsupported.
            'a' | 'c' | 'f' | 'n' | 'o' | 'r' | 't' | 'v' | 'x' if escaped && for_sed => {
                result.extend(['\\', character]);
            }
            '^' if !escaped && (extended || was_at_start) => {
                result.push('^');
                at_start = true;
            }
            '$' if !escaped && (extended || at_end) => result.push('$'),
            '*' if !escaped && !was_at_start => result.push('*'),
            '.' if !escaped => result.push('.'),
            '[' if !escaped => translate_bracket(&mut rest, &mut result, for_sed),
            _ => push_literal(character, &mut result),
        }
    }
    result
}

fn translate_bracket(rest: &mut &str, result: &mut String, for_sed: bool) {
    result.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        result.push('^');
        *rest = after;
    }
    let mut is_first = true;
    loop {
        let after_name = rest
            .strip_prefix("[:")
            .map(|name| name.trim_start_matches(char::is_alphabetic));
        if let Some(after) = after_name.and_then(|end| end.strip_prefix(":]")) {
            result.push_str(&rest[..rest.len() - after.len()]);
            *rest = after;
        } else {
            match take(rest) {
                None => return,
                Some(']') if !is_first => return result.push(']'),
                Some('-') if !is_first && !rest.starts_with(']') => result.push('-'),
                Some('\\') if for_sed && rest.starts_with(['f', 'n', 'r', 't', 'v', 'x']) => {
                    result.push('\\')
                }
                Some(character) => push_literal(character, result),
            }
        }
        is_first = false;
    }
}

fn push_literal(character: char, result: &mut String) {
    result.push_str(&regex::escape(character.encode_utf8(&mut [0; 4])));
}

/// Removes the first character.
pub fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}
