//! `sed`, with addresses and the commands `s`, `d`, `p` and `q`.

use super::call::{Call, Failure, Status};
use super::pace::Pace;
use super::pattern::{compile, take, translate};
use super::search::Pattern;

pub fn sed(call: &mut Call) -> Status {
    let mut options = call.options("nErie:")?;
    let mut scripts: Vec<String> = options.values('e').map(String::from).collect();
    if scripts.is_empty() && !options.operands.is_empty() {
        scripts.push(options.operands.remove(0));
    }
    let script = scripts.join("\n");
    let mut parser = Parser {
        call,
        rest: &script,
        extended: options.has("Er"),
        pattern_bytes: 0,
    };
    let commands = parser.commands()?;
    let edit = |text: &[u8]| edit(call, &commands, text, options.has("n"));
    if !options.has("i") {
        return call.print(edit(&call.read_lines(&options.operands)?)?);
    }
    for file in &options.operands {
        let edited = edit(&call.read(file)?)?;
        call.on(file, |fs, file| fs.write(file, &edited))?;
    }
    Ok(0)
}

struct Command {
    first: Option<Address>,
    last: Option<Address>,
    negated: bool,
    action: Action,
}

enum Address {
    Line(usize),
    End,
    Pattern(Pattern),
}

enum Action {
    Substitute(Substitution),
    Delete,
    Print,
    Quit,
}

struct Substitution {
    pattern: Pattern,
    replacement: Vec<Piece>,
    first_match: usize,
    global: bool,
    print: bool,
}

enum Piece {
    Text(String),
    Group(usize),
}

fn edit(call: &Call, commands: &[Command], text: &[u8], quiet: bool) -> Result<Vec<u8>, Failure> {
    let mut output = Vec::new();
    let is_open = |command: &Command| matches!(command.first, Some(Address::Line(0)));
    let mut in_range = Vec::from_iter(commands.iter().map(is_open));
    let mut lines = (1..).zip(call.pace.lines(text)).peekable();
    while let Some((number, line)) = lines.next() {
        let is_last = lines.peek().is_none();
        let ending: &[u8] = if is_last && !text.ends_with(b"\n") {
            b""
        } else {
            b"\n"
        };
        let mut line = line.to_vec();
        let (mut print, mut quit) = (!quiet, false);
        for (command, in_range) in commands.iter().zip(&mut in_range) {
            call.check_size(output.len() + line.len())?;
            if command.selects(&call.pace, &line, number, is_last, in_range) == command.negated {
                continue;
            }
            let print_now = match &command.action {
                Action::Substitute(substitution) => substitution.apply(call, &mut line)?,
                Action::Print => true,
                Action::Delete => {
                    print = false;
                    break;
                }
                Action::Quit => {
                    quit = true;
                    break;
                }
            };
            if print_now {
                output.extend(&line);
                output.extend(ending);
            }
        }
        if print {
            output.extend(&line);
            output.extend(ending);
        }
        if quit {
            break;
        }
    }
    Ok(output)
}

impl Command {
    fn selects(
        &self,
        pace: &Pace,
        line: &[u8],
        number: usize,
        is_last: bool,
        in_range: &mut bool,
    ) -> bool {
        let matches = |address: &Address| match address {
            Address::Line(wanted) => number == *wanted,
            Address::End => is_last,
            Address::Pattern(pattern) => pattern.is_match(pace, line),
        };
        let selected = *in_range || self.first.as_ref().is_none_or(matches);
        *in_range = match &self.last {
            Some(Address::Line(last)) => selected && number < *last,
            Some(last) if *in_range => !matches(last),
            Some(_) => selected,
            None => false,
        };
        selected
    }
}

impl Substitution {
    /// Returns whether the line is to be printed for it.
    fn apply(&self, call: &Call, line: &mut Vec<u8>) -> Result<bool, Failure> {
        let (mut result, mut copied) = (Vec::new(), None);
        let matches = self
            .pattern
            .matches(&call.pace, line)
            .skip(self.first_match);
        for found in matches.take(if self.global { usize::MAX } else { 1 }) {
            result.extend(&line[copied.unwrap_or(0)..found.whole().start]);
            copied = Some(found.whole().end);
            for piece in &self.replacement {
                result.extend(match piece {
                    Piece::Text(text) => text.as_bytes(),
                    Piece::Group(index) => &line[found.group(*index).unwrap_or_default()],
                });
                call.check_size(result.len())?;
            }
        }
        if let Some(copied) = copied {
            line.splice(..copied, result);
        }
        Ok(self.print && copied.is_some())
    }
}

struct Parser<'a> {
    call: &'a Call<'a>,
    rest: &'a str,
    extended: bool,
    /// The memory that the patterns so far hold.
    pattern_bytes: usize,
}

impl Parser<'_> {
    fn commands(&mut self) -> Result<Vec<Command>, Failure> {
        let mut commands = Vec::new();
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', ';']);
            if self.rest.is_empty() {
                return Ok(commands);
            }
            let first = self.address()?;
            let last = if self.eat(',') { self.address()? } else { None };
            if matches!(first, Some(Address::Line(0))) && !matches!(last, Some(Address::Pattern(_)))
            {
                return Err("invalid usage of line address 0".into());
            }
            let negated = self.eat('!');
            self.rest = self.rest.trim_start();
            let action = match take(&mut self.rest) {
                Some('s') => Action::Substitute(self.substitution()?),
                Some('d') => Action::Delete,
                Some('p') => Action::Print,
                Some('q') => Action::Quit,
                Some(other) => return Err(self.call.unsupported(&other.to_string())),
                None => return Err("missing command".into()),
            };
            commands.push(Command {
                first,
                last,
                negated,
                action,
            });
        }
    }

    fn eat(&mut self, expected: char) -> bool {
        let rest = self.rest.trim_start_matches(' ').strip_prefix(expected);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn number(&mut self) -> Result<Option<usize>, Failure> {
        let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(length);
        (length > 0).then(|| self.call.number(digits)).transpose()
    }

    fn address(&mut self) -> Result<Option<Address>, Failure> {
        if self.rest.starts_with(['+', '~']) {
            Err(self.call.unsupported(self.rest))
        } else if self.eat('$') {
            Ok(Some(Address::End))
        } else if self.eat('/') {
            let pattern = self.until('/')?;
            Ok(Some(Address::Pattern(self.compile(&pattern, false)?)))
        } else {
            Ok(self.number()?.map(Address::Line))
        }
    }

    fn substitution(&mut self) -> Result<Substitution, Failure> {
        let delimiter = take(&mut self.rest).ok_or("unterminated `s' command")?;
        let (pattern, text) = (self.until(delimiter)?, self.until(delimiter)?);
        let (mut flags, mut first_match) = (String::new(), 0);
        loop {
            if let Some(nth) = self.number()? {
                first_match = nth.saturating_sub(1);
            } else if self.rest.starts_with(['g', 'p', 'i', 'I']) {
                flags.extend(take(&mut self.rest));
            } else {
                break;
            }
        }
        let (mut replacement, mut text) = (Vec::new(), text.as_str());
        while let Some(character) = take(&mut text) {
            let escaped = if character == '\\' {
                take(&mut text)
            } else {
                None
            };
            let literal = match (character, escaped) {
                ('&', _) => {
                    replacement.push(Piece::Group(0));
                    continue;
                }
                (_, Some(digit @ '0'..='9')) => {
                    replacement.push(Piece::Group(digit as usize - '0' as usize));
                    continue;
                }
                (_, Some('n')) => '\n',
                (_, Some('t')) => '\t',
                (_, Some('r')) => '\r',
                (
                    _,
                    Some(case @ ('U' | 'L' | 'u' | 'l' | 'x' | 'a' | 'c' | 'd' | 'f' | 'o' | 'v')),
                ) => {
                    return Err(self.call.unsupported(&format!("\\{case}")));
                }
                _ => escaped.unwrap_or(character),
            };
            match replacement.last_mut() {
                Some(Piece::Text(text)) => text.push(literal),
                _ => replacement.push(Piece::Text(literal.into())),
            }
        }
        Ok(Substitution {
            pattern: self.compile(&pattern, flags.contains(['i', 'I']))?,
            replacement,
            first_match,
            global: flags.contains('g'),
            print: flags.contains('p'),
        })
    }

    fn compile(&mut self, pattern: &str, ignore_case: bool) -> Result<Pattern, Failure> {
        if pattern.is_empty() {
            return Err(self.call.unsupported("with an empty pattern"));
        }
        let pattern = compile(
            self.call,
            &translate(pattern, self.extended, true),
            ignore_case,
        )?;
        self.pattern_bytes += pattern.size();
        self.call.check_memory(self.pattern_bytes)?;
        Ok(pattern)
    }

    /// The text up to `delimiter`, in which a backslash makes that an ordinary character.
    fn until(&mut self, delimiter: char) -> Result<String, Failure> {
        let mut text = String::new();
        loop {
            match take(&mut self.rest).ok_or("unterminated command")? {
                '\\' => match take(&mut self.rest) {
                    Some(escaped) if escaped == delimiter => text.push(escaped),
                    escaped => text.extend(['\\'].into_iter().chain(escaped)),
                },
                end if end == delimiter => return Ok(text),
                character => text.push(character),
            }
        }
    }
}
