//! The methods and functions of Python's own that configurations call, as on Linux.

use regex::RegexBuilder;
use repro_sandbox::fs::path;
use repro_sandbox::shell;

use super::value::{Result, Stop, Value, fill};

pub fn constant(name: &str) -> Option<Value> {
    let text = match name {
        "sys.platform" => "linux",
        "sys.byteorder" => "little",
        "sys.executable" => "/usr/bin/python3",
        "os.name" => "posix",
        "os.pathsep" => ":",
        "os.sep" | "os.path.sep" => "/",
        _ => return None,
    };
    Some(Value::Text(text.to_owned()))
}

pub fn function(name: &str, arguments: &[Value]) -> Result {
    Ok(match (name, arguments) {
        ("set" | "frozenset" | "list" | "tuple", []) => Value::List(Vec::new()),
        (
            "set" | "frozenset" | "list" | "tuple" | "os.path.realpath" | "os.path.abspath",
            [value],
        ) => value.clone(),
        ("str", [value]) => Value::Text(value.show()?),
        ("any", [Value::List(items)]) => Value::Boolean(items.iter().any(Value::is_true)),
        ("all", [Value::List(items)]) => Value::Boolean(items.iter().all(Value::is_true)),
        ("bool", [value]) => Value::Boolean(value.is_true()),
        ("print" | "open" | "os.environ.get" | "os.getenv", [] | [_]) | ("print" | "open", _) => {
            Value::None
        }
        ("os.environ.get" | "os.getenv", [_, default]) => default.clone(),
        ("platform.system", []) => Value::Text("Linux".to_owned()),
        ("platform.machine", []) => Value::Text("x86_64".to_owned()),
        ("os.path.dirname", [Value::Text(file)]) => Value::Text(path::parent(file).to_owned()),
        ("os.path.join", _) => Value::Text(
            Value::List(arguments.into())
                .texts()?
                .iter()
                .fold(String::new(), |folder, name| path::join(&folder, name)),
        ),
        ("shlex.quote" | "pipes.quote", [Value::Text(text)]) => Value::Text(shell::quote(text)),
        ("re.match" | "re.search", [Value::Text(pattern), Value::Text(text)]) => {
            let pattern = RegexBuilder::new(pattern)
                .size_limit(1 << 18)
                .build()
                .or(Err(Stop::Unknown))?;
            Value::Boolean(
                pattern
                    .find(text)
                    .is_some_and(|found| name == "re.search" || found.start() == 0),
            )
        }
        // A configuration starts programs to ask about its host, and the sandbox has none of them.
        _ if name.starts_with("subprocess.") => return Err(Stop::Raised),
        _ => return Err(Stop::Unknown),
    })
}

/// Calls a method, which may change `value`.
pub fn method(value: &mut Value, name: &str, arguments: &[Value]) -> Result {
    let any = |wanted: &Value, holds: &dyn Fn(&str) -> bool| match wanted {
        Value::Text(only) => Ok(Value::Boolean(holds(only))),
        _ => Ok(Value::Boolean(
            wanted.clone().texts()?.iter().any(|it| holds(it)),
        )),
    };
    match (value, name, arguments) {
        (Value::Text(text), "split", []) => return Ok(Value::of_texts(text.split_whitespace())),
        (Value::Text(text), "split", [Value::Text(mark)]) => {
            return Ok(Value::of_texts(text.split(mark)));
        }
        (Value::Text(text), "lower", []) => return Ok(Value::Text(text.to_lowercase())),
        (Value::Text(text), "strip", []) => return Ok(Value::Text(text.trim().to_owned())),
        (Value::Text(text), "format", _) => return fill(text, "{}", arguments),
        (Value::Text(text), "startswith", [start]) => {
            return any(start, &|start| text.starts_with(start));
        }
        (Value::Text(text), "endswith", [end]) => return any(end, &|end| text.ends_with(end)),
        (list @ Value::List(_), "copy", []) => return Ok(list.clone()),
        (Value::List(items), "add" | "append", [item]) => items.push(item.clone()),
        (Value::List(items), "extend" | "update", [more]) => items.extend(more.clone().items()?),
        (Value::List(items), "remove" | "discard", [item]) => items.retain(|other| other != item),
        (Value::List(items), "insert", [Value::Number(at @ 0..), item]) => {
            items.insert(items.len().min(*at as usize), item.clone())
        }
        _ => return Err(Stop::Unknown),
    }
    Ok(Value::None)
}
