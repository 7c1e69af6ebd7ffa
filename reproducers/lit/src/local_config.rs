//! Applies `lit.local.cfg`. It is Python from someone's checkout, so it is never executed.

use repro_sandbox::fs::path;
use repro_sandbox::{Host, llvm, shell};

use crate::Config;
use crate::python::{self, Stop, Value, World};
use crate::substitutions::Pattern;

/// What one file sees of lit.
struct Lit<'a> {
    config: &'a mut Config,
    file: &'a str,
}

/// How the object of `ToolSubst(NAME)` is named, and how the text of its pattern starts.
const TOOL: &str = "\0tool ";
const VARIABLE: &str = "environment[";
/// Python's constants that are not as on Linux.
const WINDOWS: [(&str, &str); 3] = [
    ("sys.platform", "win32"),
    ("os.name", "nt"),
    ("os.pathsep", ";"),
];

impl Config {
    /// `file` is its path in the source tree. The error is the number of the first line that is
    /// beyond the interpreter.
    pub fn apply_local(&mut self, file: &str, source: &[u8]) -> Result<(), usize> {
        python::run(
            &String::from_utf8_lossy(source),
            &mut Lit { config: self, file },
        )
    }
}

impl World for Lit<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let Config {
            build,
            profile,
            mounts,
            ..
        } = &*self.config;
        let on_windows = WINDOWS
            .iter()
            .find(|it| it.0 == name && build.host == Host::Windows);
        if let Some((_, text)) = on_windows {
            return Some(Value::Text(text.to_string()));
        }
        let Some(field) = field_of(name) else {
            return match name.strip_suffix(".regex") {
                Some(tool) if tool.starts_with(TOOL) => Some(Value::Text(tool.to_owned())),
                // That of the jail's Python.
                _ if name == "sys.version_info.minor" => Some(Value::Number(12)),
                _ => {
                    (name == "__file__").then(|| Value::Text(path::join(&mounts.source, self.file)))
                }
            };
        };
        Some(match field {
            "targets" => Value::of_texts(&build.targets),
            "targets_to_build" => Value::Text(build.targets.join(" ")),
            "available_features" => Value::of_texts(&self.config.features),
            "llvm_bindings" => Value::List(Vec::new()),
            "suffixes" => Value::of_texts(&self.config.suffixes),
            "excludes" => Value::of_texts(&self.config.excludes),
            "unsupported" => Value::Boolean(self.config.unsupported),
            "substitutions" => Value::List(
                self.config
                    .substitutions
                    .0
                    .iter()
                    .filter_map(pair_of)
                    .collect(),
            ),
            _ if let Some(name) = field.strip_prefix(VARIABLE) => {
                Value::Text(self.config.environment.get(name)?.clone())
            }
            _ if let Some(own) = self.config.attributes.get(field) => own.clone(),
            _ if let Some(flag) = profile.get("flag", field) => {
                Value::Boolean(build.has(flag.value))
            }
            _ => match serde_json::from_str(profile.get("attribute", field)?.value).ok()? {
                serde_json::Value::String(text) => Value::Text(build.fill(&text, mounts)),
                serde_json::Value::Bool(value) => Value::Boolean(value),
                other => other.as_i64().map_or(Value::None, Value::Number),
            },
        })
    }

    fn set(&mut self, name: &str, value: Option<Value>) -> Result<(), Stop> {
        let (config, field) = (&mut *self.config, field_of(name).ok_or(Stop::Unknown)?);
        match (field, field.strip_prefix(VARIABLE), value) {
            (_, Some(name), Some(value)) => {
                drop(config.environment.insert(name.into(), value.show()?))
            }
            (_, Some(name), None) => drop(config.environment.remove(name)),
            (_, _, None | Some(Value::Object(_))) if field != "test_format" => {
                return Err(Stop::Unknown);
            }
            ("unsupported", _, Some(value)) => config.unsupported = value.is_true(),
            ("suffixes", _, Some(value)) => config.suffixes = value.texts()?,
            ("excludes", _, Some(value)) => config.excludes = value.texts()?,
            ("available_features", _, Some(value)) => {
                config.features = value.texts()?.into_iter().collect()
            }
            ("substitutions", _, Some(value)) => {
                config.substitutions.0 = value
                    .items()?
                    .into_iter()
                    .map(substitution)
                    .collect::<Result<_, _>>()?;
            }
            ("recursiveExpansionLimit", ..) => return Err(Stop::Unknown),
            ("test_format", ..) => {}
            (_, _, value) => config
                .attributes
                .extend(value.map(|it| (field.to_owned(), it))),
        }
        Ok(())
    }

    fn call(&mut self, name: &str, arguments: &[Value]) -> Option<Result<Value, Stop>> {
        let Config { build, mounts, .. } = &*self.config;
        let in_bin = |tool: &str| format!("{}/bin/{tool}", build.prefix);
        let has_tool = |tool: &str| build.tools.iter().any(|own| own == tool);
        let last = name.rsplit('.').next().unwrap_or(name);
        Some(Ok(match (last, arguments) {
            ("system", []) if name == "platform.system" => {
                Value::Text(build.host.name().to_owned())
            }
            ("ShTest" | "addsitedir", _) => Value::None,
            // This format of clang's adds one substitution, and without Z3 runs each test once.
            ("AnalyzerTest", _) => {
                self.config
                    .substitutions
                    .add("%analyze", "-analyzer-constraints=range".to_owned());
                Value::None
            }
            ("glob", [Value::Text(pattern)]) => Value::of_texts([&pattern.replace('*', "")]),
            ("ToolSubst", [Value::Text(tool)]) => Value::Object(format!("{TOOL}{tool}")),
            ("use_lld", _) => Value::Boolean(has_tool("ld.lld")),
            ("keys", []) if name == "config.environment.keys" => {
                Value::of_texts(self.config.environment.keys())
            }
            ("keys", []) if name == "os.environ.keys" => Value::List(Vec::new()),
            ("which", [Value::Text(tool), ..]) if has_tool(tool) => Value::Text(in_bin(tool)),
            ("which", _) => Value::None,
            ("exists" | "isfile", [Value::Text(file)]) => {
                let file = &*build.host.read(file);
                let tool = path::file_name(file);
                Value::Boolean(
                    path::strip_folder(file, &mounts.source).is_some()
                        || (file == in_bin(tool) && has_tool(tool))
                        || is_utility(file),
                )
            }
            ("getattr", [Value::Object(object), Value::Text(field), default]) => self
                .get(&format!("{object}.{field}"))
                .unwrap_or(default.clone()),
            _ => return None,
        }))
    }

    fn missed(&mut self, item: &Value) {
        let target = item
            .text()
            .ok()
            .filter(|name| llvm::targets().any(|known| known == *name));
        self.config.wanted_targets.extend(target.map(String::from));
    }
}

/// A folder that asks for `diff` goes on to need options that the sandbox's lacks.
fn is_utility(file: &str) -> bool {
    let name = path::file_name(file);
    ["/bin", "/usr/bin"].contains(&path::parent(file))
        && name != "diff"
        && shell::utility_names().any(|utility| utility == name)
}

fn field_of(name: &str) -> Option<&str> {
    name.strip_prefix("config.root.")
        .or(name.strip_prefix("config."))
}

fn pair_of((pattern, value): &(Pattern, String)) -> Option<Value> {
    match pattern {
        Pattern::Text(name) => Some(Value::of_texts([name, value])),
        Pattern::Tool(name) => Some(Value::of_texts([&format!("{TOOL}{name}"), value])),
        _ => None,
    }
}

/// lit takes a pattern as a regular expression. One that is more than text is beyond this.
fn substitution(pair: Value) -> Result<(Pattern, String), Stop> {
    let [pattern, value] = <[String; 2]>::try_from(pair.texts()?).or(Err(Stop::Unknown))?;
    let word = pattern
        .strip_suffix(r"\b")
        .filter(|word| !word.contains('\\'));
    match pattern.strip_prefix(TOOL).or(word) {
        Some(tool) => Ok((Pattern::Tool(tool.to_owned()), value)),
        None if pattern.is_empty() || pattern.contains(|it| r"\^$*+?()[|".contains(it)) => {
            Err(Stop::Unknown)
        }
        None => Ok((Pattern::Text(pattern), value)),
    }
}
