//! Interprets `lit.local.cfg`. It is Python from someone's checkout, so it is never executed.

use std::collections::BTreeMap;

use repro_sandbox::llvm;

use crate::Config;
use crate::python::{self, Expr, Statement, StatementKind};
use crate::substitutions::Pattern;

impl Config {
    /// Applies a `lit.local.cfg`. The error is the number of the first line that is beyond this
    /// interpreter; the lines before it have been applied.
    pub fn apply_local(&mut self, source: &[u8]) -> Result<(), usize> {
        let mut interpreter = Interpreter {
            config: self,
            variables: BTreeMap::new(),
            fuel: FUEL,
        };
        interpreter.run(&python::parse(&String::from_utf8_lossy(source)))
    }
}

/// Bounds the work, and so the memory, that one file can ask for.
const FUEL: usize = 1 << 20;
/// CMake options that are off in every pack.
const OPTIONS_OFF: [&str; 12] = [
    "build_examples",
    "clang_examples",
    "clang_staticanalyzer",
    "enable_shared",
    "enable_threads",
    "has_plugins",
    "have_llvm_driver",
    "have_tf_aot",
    "have_tflite",
    "have_zlib",
    "ppc_linux_default_ieeelongdouble",
    "spirv_tools_tests",
];

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Boolean(bool),
    Text(String),
    Number(usize),
    List(Vec<Value>),
    /// The pattern that `ToolSubst` makes for this tool.
    Tool(String),
    /// The suite's own list, which is only ever copied and added to.
    Substitutions,
}

struct Interpreter<'a> {
    config: &'a mut Config,
    variables: BTreeMap<String, Value>,
    fuel: usize,
}

impl Interpreter<'_> {
    fn run(&mut self, statements: &[Statement]) -> Result<(), usize> {
        let mut branch_taken = false;
        for Statement { line, kind, body } in statements {
            match kind {
                StatementKind::Inert => {}
                StatementKind::ElseIf(_) if branch_taken => {}
                StatementKind::If(condition) | StatementKind::ElseIf(condition) => {
                    branch_taken = self.evaluate(condition).ok_or(*line)?.is_true();
                    if branch_taken {
                        self.run(body)?;
                    }
                }
                StatementKind::For(name, items) => {
                    for item in self.evaluate(items).and_then(Value::items).ok_or(*line)? {
                        self.variables.insert(name.clone(), item);
                        self.run(body)?;
                    }
                }
                StatementKind::Assign(target, value) => {
                    self.assign(target, Some(value)).ok_or(*line)?
                }
                StatementKind::Delete(target) => self.assign(target, None).ok_or(*line)?,
                StatementKind::Evaluate(call) => drop(self.evaluate(call).ok_or(*line)?),
                StatementKind::Unknown => return Err(*line),
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &Expr, value: Option<&Expr>) -> Option<()> {
        match (target, value) {
            (Expr::Name(name), Some(value)) => {
                let value = self.evaluate(value)?;
                self.set(name, value)
            }
            (Expr::Index(map, key), _) if matches!(&**map, Expr::Name(name) if name == "config.environment") =>
            {
                let key = self.evaluate(key)?.text()?;
                let value = value.map(|value| self.evaluate(value)?.text());
                match value {
                    Some(value) => self.config.environment.insert(key, value?),
                    None => self.config.environment.remove(&key),
                };
                Some(())
            }
            _ => None,
        }
    }

    fn set(&mut self, name: &str, value: Value) -> Option<()> {
        match name {
            "config.unsupported" => self.config.unsupported = value.is_true(),
            "config.suffixes" => self.config.suffixes = value.texts()?,
            "config.excludes" => self.config.excludes = value.texts()?,
            "config.available_features" => {
                self.config.features = value.texts()?.into_iter().collect()
            }
            "config.substitutions" if value == Value::Substitutions => {}
            _ if name.contains('.') => return None,
            _ => drop(self.variables.insert(name.to_owned(), value)),
        }
        Some(())
    }

    fn get(&self, name: &str) -> Option<Value> {
        let Config { build, .. } = &*self.config;
        let list = |names: Vec<&String>| {
            Value::List(names.into_iter().cloned().map(Value::Text).collect())
        };
        let Some(field) = name
            .strip_prefix("config.root.")
            .or(name.strip_prefix("config."))
        else {
            return match name {
                "True" | "False" | "None" => Some(Value::Boolean(name == "True")),
                "sys.platform" => Some(Value::Text("linux".to_owned())),
                _ => self
                    .variables
                    .get(name.strip_suffix(".regex").unwrap_or(name))
                    .cloned(),
            };
        };
        Some(match field {
            "targets" => list(build.targets.iter().collect()),
            "targets_to_build" => Value::Text(build.targets.join(" ")),
            "target_triple" | "host_triple" => Value::Text(build.triple.clone()),
            "host_os" | "target_os" => Value::Text("Linux".to_owned()),
            "llvm_tools_dir" | "clang_tools_dir" => Value::Text(format!("{}/bin", build.prefix)),
            "enable_assertions" => Value::Boolean(build.variants.iter().any(|it| it == "asserts")),
            "available_features" => list(self.config.features.iter().collect()),
            "environment" => list(self.config.environment.keys().collect()),
            "suffixes" => list(self.config.suffixes.iter().collect()),
            "excludes" => list(self.config.excludes.iter().collect()),
            "unsupported" => Value::Boolean(self.config.unsupported),
            "substitutions" => Value::Substitutions,
            _ => OPTIONS_OFF
                .contains(&field)
                .then_some(Value::Boolean(false))?,
        })
    }

    fn evaluate(&mut self, expression: &Expr) -> Option<Value> {
        let value = match expression {
            Expr::Name(name) => self.get(name)?,
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Number(number) => Value::Number(*number),
            Expr::List(items) => Value::List(self.evaluate_all(items)?),
            Expr::Not(inner) => Value::Boolean(!self.evaluate(inner)?.is_true()),
            Expr::Choice(parts) => {
                let holds = self.evaluate(&parts[0])?.is_true();
                self.evaluate(&parts[if holds { 1 } else { 2 }])?
            }
            Expr::Binary(operator, left, right) => match (*operator, self.evaluate(left)?) {
                ("and", left) if !left.is_true() => left,
                ("or", left) if left.is_true() => left,
                (operator, left) => {
                    let right = self.evaluate(right)?;
                    self.combine(operator, left, right)?
                }
            },
            Expr::Call(name, object, arguments) => {
                let arguments = self.evaluate_all(arguments)?;
                match object.as_deref() {
                    Some(Expr::Name(object)) => self.call_on_name(object, name, arguments)?,
                    Some(object) => self.evaluate(object)?.call(name, &arguments)?,
                    None => call_function(name, &arguments)?,
                }
            }
            Expr::Index(..) => return None,
        };
        self.fuel = self.fuel.checked_sub(value.size())?;
        Some(value)
    }

    fn evaluate_all(&mut self, expressions: &[Expr]) -> Option<Vec<Value>> {
        expressions.iter().map(|item| self.evaluate(item)).collect()
    }

    fn combine(&mut self, operator: &str, left: Value, right: Value) -> Option<Value> {
        Some(match (operator, left, right) {
            ("and" | "or", _, right) => right,
            ("==", left, right) => Value::Boolean(left == right),
            ("+", Value::Text(left), Value::Text(right)) => Value::Text(left + &right),
            ("+", Value::List(left), Value::List(right)) => Value::List([left, right].concat()),
            ("in", Value::Text(part), Value::Text(whole)) => Value::Boolean(whole.contains(&part)),
            ("in", item, Value::List(items)) => {
                let found = items.contains(&item);
                let target = item
                    .text()
                    .filter(|name| llvm::targets().any(|known| known == name));
                self.config.wanted_targets.extend(target.filter(|_| !found));
                Value::Boolean(found)
            }
            _ => return None,
        })
    }

    /// Calls a method that may change its object, or a function of a module.
    fn call_on_name(&mut self, object: &str, method: &str, arguments: Vec<Value>) -> Option<Value> {
        let has_lld = self.config.features.contains("ld.lld");
        let substitutions = &mut self.config.substitutions.0;
        match (object, method, &arguments[..]) {
            ("llvm_config", "use_lld", _) => return Some(Value::Boolean(has_lld)),
            ("platform", "system", []) => return Some(Value::Text("Linux".to_owned())),
            ("os.path", "join", _) => {
                return Some(Value::Text(Value::List(arguments).texts()?.join("/")));
            }
            ("config.substitutions", "append", [pair]) => substitutions.push(substitution(pair)?),
            ("config.substitutions", "insert", [Value::Number(index), pair]) => {
                substitutions.insert(substitutions.len().min(*index), substitution(pair)?);
            }
            (_, "add" | "append" | "extend" | "update" | "remove" | "discard", [argument]) => {
                let mut items = self.evaluate(&Expr::Name(object.to_owned()))?.items()?;
                match method {
                    "add" | "append" => items.push(argument.clone()),
                    "extend" | "update" => items.extend(argument.clone().items()?),
                    _ => items.retain(|item| item != argument),
                }
                self.set(object, Value::List(items))?;
            }
            _ => return self.get(object)?.call(method, &arguments),
        }
        Some(Value::Boolean(false))
    }
}

fn call_function(name: &str, arguments: &[Value]) -> Option<Value> {
    match (name, arguments) {
        ("set" | "list" | "frozenset", [items]) => Some(items.clone()),
        ("set" | "list", []) => Some(Value::List(Vec::new())),
        ("ToolSubst", [Value::Text(tool)]) => Some(Value::Tool(tool.clone())),
        _ => None,
    }
}

/// lit takes a pattern as a regular expression. One that is more than text is beyond this.
fn substitution(pair: &Value) -> Option<(Pattern, String)> {
    let pattern = match &pair.clone().items()?[..] {
        [Value::Tool(tool), Value::Text(value)] => (Pattern::Tool(tool.clone()), value.clone()),
        [Value::Text(text), Value::Text(value)]
            if !text.is_empty() && !text.contains(|c| r"\^$*+?()[|".contains(c)) =>
        {
            (Pattern::Text(text.clone()), value.clone())
        }
        _ => return None,
    };
    Some(pattern)
}

impl Value {
    fn is_true(&self) -> bool {
        match self {
            Self::Boolean(value) => *value,
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0,
            Self::List(items) => !items.is_empty(),
            Self::Tool(_) | Self::Substitutions => true,
        }
    }

    fn call(self, method: &str, arguments: &[Value]) -> Option<Self> {
        match (self, method, arguments) {
            (Self::Text(text), "split", []) => Some(Self::List(
                text.split_whitespace()
                    .map(|word| Self::Text(word.into()))
                    .collect(),
            )),
            (Self::Text(text), "lower", []) => Some(Self::Text(text.to_lowercase())),
            (Self::Text(text), "startswith", [Self::Text(start)]) => {
                Some(Self::Boolean(text.starts_with(start)))
            }
            (Self::Text(text), "endswith", [Self::Text(end)]) => {
                Some(Self::Boolean(text.ends_with(end)))
            }
            (list @ Self::List(_), "copy", []) => Some(list),
            _ => None,
        }
    }

    fn size(&self) -> usize {
        1 + match self {
            Self::Text(text) | Self::Tool(text) => text.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            _ => 0,
        }
    }

    fn text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    fn items(self) -> Option<Vec<Self>> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    fn texts(self) -> Option<Vec<String>> {
        self.items()?.into_iter().map(Self::text).collect()
    }
}
