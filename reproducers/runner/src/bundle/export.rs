//! Writes a bundle out as files, with a script that runs it on a native build.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use repro_lit::{Build, Directive, Expression, Features};
use repro_model::Mounts;
use repro_sandbox::fs::{Node, path};
use repro_sandbox::llvm;
use repro_sandbox::shell::{self, Word};

use super::{Bundle, BundleError, FILES, io_error};

/// Sets the name of one of the script's variables apart from a test's own text.
const MARK: char = '\u{1}';

impl Bundle {
    /// Writes `files/` and `run.sh` into `folder`, which must be new or empty.
    pub fn export(&self, folder: &Path) -> Result<(), BundleError> {
        let script = self.native_script()?;
        repro_disk::claim_empty_folder(folder)?;
        let files = folder.join(FILES);
        fs::create_dir_all(&files).map_err(io_error(&files))?;
        let mut entries = self.files.walk();
        entries.push(("../run.sh".to_owned(), Node::executable(script)));
        // Links come last, so nothing is written through one even where names ignore case.
        entries.sort_by_key(|(_, node)| matches!(node, Node::Link(_)));
        for (name, node) in entries {
            let file = files.join(name);
            let write = || match node {
                Node::File {
                    content,
                    executable,
                } => {
                    fs::write(&file, content.read()?)?;
                    fs::set_permissions(
                        &file,
                        PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }),
                    )
                }
                Node::Link(target) => symlink(target, &file),
                _ => fs::create_dir(&file),
            };
            write().map_err(io_error(&file))?;
        }
        Ok(())
    }

    /// `REQUIRES:`, `UNSUPPORTED:` and `XFAIL:` are decided when the script runs. `%if` is decided
    /// now, for a build with assertions and every target, and the script stops on a build that differs.
    fn native_script(&self) -> Result<String, BundleError> {
        let test = self.test();
        let variable = |name| format!("{MARK}{name}{MARK}");
        let mounts = Mounts {
            source: variable("source"),
            build: variable("build"),
            tools: None,
            ..Mounts::default()
        };
        let script_for = |targets: Vec<String>| {
            let build = Build {
                host: repro_sandbox::Host::Linux,
                prefix: variable("bin") + "/..",
                major: variable("major"),
                resource_folder: variable("resources"),
                triple: variable("triple"),
                targets,
                tools: vec!["ld.lld".to_owned()],
                variants: vec!["asserts".to_owned()],
                runs_programs: true,
            };
            test.script(build, &mounts, &mut |file| test.read(file))
                .map_err(BundleError::Unresolved)
        };
        let script = script_for(llvm::targets().map(String::from).collect())?;
        let features = script
            .config
            .features
            .iter()
            .filter(|feature| !is_probed(feature));
        let mut lines = vec![
            format!(
                "need_file {}",
                quote(&path::join(&mounts.source, &test.path))
            ),
            format!(
                "features+=({})",
                Vec::from_iter(features.map(|name| quote(name))).join(" ")
            ),
        ];
        for target in llvm::targets() {
            lines.push(format!(
                "add_target {} '{}'",
                target.to_lowercase(),
                llvm::architectures(target).join("|")
            ));
        }

        let known = &script.config.features;
        let condition = |text: &str| {
            Expression::parse(text)
                .map_or("true".to_owned(), |parsed| shell_condition(&parsed, known))
        };
        let layout = test.rocm.iter().filter(|layout| !layout.tree().is_empty());
        let lacking = (layout.map(|layout| format!("the ROCm layout {}", layout.name())))
            .chain(test.missing.iter().map(|file| format!("the input {file}")));
        lines.extend(lacking.map(|what| format!("cannot_supply {}", quote(&what))));
        let skip =
            |reason: String| format!("finish {} 125", quote(&format!("UNSUPPORTED: {reason}")));
        let folder_targets = script_for(Vec::new())?.config.wanted_targets.into_iter();
        let folder_targets =
            folder_targets.map(|target| format!("{}-registered-target", target.to_lowercase()));
        for item in folder_targets.chain(script.directives.requires.iter().cloned()) {
            lines.push(format!(
                "{} || {}",
                condition(&item),
                skip(format!("the test requires {item}"))
            ));
        }
        for item in &script.directives.unsupported {
            lines.push(format!(
                "{} && {}",
                condition(item),
                skip(format!("the test does not support {item}"))
            ));
        }
        lines.extend(
            script
                .directives
                .xfail
                .iter()
                .map(|item| format!("{} && expects_failure=1", condition(item))),
        );

        for (_, Directive::Run(text) | Directive::Define(text) | Directive::Redefine(text)) in
            &script.directives.script
        {
            for item in repro_lit::conditions_in(text) {
                let held = Expression::parse(item).is_ok_and(|parsed| parsed.holds(known));
                let branch = quote(&format!("the other branch of %if {item}"));
                lines.push(format!(
                    "{} {} cannot_supply {branch}",
                    condition(item),
                    if held { "||" } else { "&&" }
                ));
            }
        }

        let mut programs = BTreeSet::new();
        let mut steps = Vec::new();
        for line in &script.lines {
            let mut command = line
                .command
                .replace(&(variable("bin") + "/../bin"), &variable("bin"));
            for (alias, file) in test.aliases.iter().rev() {
                command = command.replace(alias, &path::join(&mounts.source, file));
            }
            let command = match shell::parse(&command) {
                Ok(list) => {
                    programs.extend(list.commands().flat_map(programs_of));
                    shell_list(&list)
                }
                Err(_) => format!("eval {}", quote(&command)),
            };
            steps.push(format!(
                "{{ {command}\n}} 2>\"$build/stderr\"; check {}",
                line.line
            ));
        }
        let need = |name: &String| {
            format!(
                "need_{} {}",
                if llvm::is_tool(name) {
                    "tool"
                } else {
                    "program"
                },
                quote(name)
            )
        };
        lines.extend(programs.iter().map(need));
        let settings = script.config.environment.iter();
        lines.extend(
            settings.map(|(name, value)| format!("export {}", quote(&format!("{name}={value}")))),
        );
        lines.push(format!(
            "mkdir -p {}",
            quote(path::parent(&repro_lit::temporary(&mounts, &test.path)))
        ));
        lines.push(format!(
            "cd {} || exit 128\n",
            quote(&repro_lit::working_folder(&mounts, &test.path))
        ));
        lines.extend(steps);
        lines.push("\n[ -z \"$expects_failure\" ] || finish XPASS 1\nfinish PASS 0\n".to_owned());
        Ok(include_str!("run.sh").to_owned() + &lines.join("\n"))
    }
}

/// The programs that a command starts by name, with `not` and what follows it.
fn programs_of(command: &shell::Command) -> Vec<String> {
    let mut programs = Vec::new();
    for Word { text, .. } in &command.words {
        let name = text
            .strip_prefix(&format!("{MARK}bin{MARK}/"))
            .unwrap_or(text);
        if name.starts_with('-') || name.contains('=') {
            continue;
        }
        programs.extend(Some(name.to_owned()).filter(|name| !name.contains('/')));
        if !matches!(name, "not" | "env" | "!") {
            break;
        }
    }
    programs
}

/// Whether the script can ask the build for it.
fn is_probed(feature: &str) -> bool {
    feature.contains(['=', MARK])
        || feature.ends_with("-registered-target")
        || feature.starts_with("system-")
        || matches!(feature, "asserts" | "true")
}

/// `known` holds for any build on Linux. The script stops if it comes to a feature of neither kind.
fn shell_condition(expression: &Expression, known: &Features) -> String {
    let join = |parts: &[Expression], operator| match parts {
        [only] => shell_condition(only, known),
        _ => format!(
            "{{ {}; }}",
            Vec::from_iter(parts.iter().map(|part| shell_condition(part, known))).join(operator)
        ),
    };
    match expression {
        Expression::Feature(name) if !is_probed(name) && !known.contains(name) => {
            format!("cannot_supply {}", quote(&format!("the feature {name}")))
        }
        Expression::Feature(name) => format!(
            "has {}",
            quote(&name.replace('.', "[.]").replace('+', "[+]"))
        ),
        Expression::Pattern(pattern) => {
            format!("has {}", quote(&pattern.as_str().replace(r"\-", "-")))
        }
        Expression::Not(inner) => format!("{{ ! {}; }}", shell_condition(inner, known)),
        Expression::All(parts) => join(parts, " && "),
        Expression::Any(parts) => join(parts, " || "),
    }
}

/// Writes a command line again, so that bash reads it as lit's shell does.
fn shell_list(list: &shell::List) -> String {
    let word = |word: &Word| match word.text.split_once("%{readfile:") {
        Some((before, rest)) if let Some((file, after)) = rest.split_once('}') => {
            format!(
                "{}\"$(cat {})\"{}",
                quote(before),
                quote(file),
                quote(after)
            )
        }
        _ => word.write(quote),
    };
    let mut list = list.clone();
    for command in list.0.iter_mut().flat_map(|(_, pipeline)| pipeline) {
        // bash's own `!` would negate the whole pipeline.
        for word in command.words.iter_mut().take_while(|word| word.text == "!") {
            word.text = "negate".to_owned();
        }
    }
    list.write(word)
}

/// One word for bash, in which marked names are variables and control characters are spelled out.
fn quote(text: &str) -> String {
    let is_variable =
        |piece| ["bin", "build", "major", "resources", "source", "triple"].contains(&piece);
    let literal = |piece: &str| {
        let runs = piece.split_inclusive(char::is_control).map(|run| {
            let (plain, control) = run.split_at(run.find(char::is_control).unwrap_or(run.len()));
            let bytes = control.bytes().map(|byte| format!(r"$'\x{byte:02x}'"));
            String::from_iter(
                (!plain.is_empty())
                    .then(|| shell::quote(plain))
                    .into_iter()
                    .chain(bytes),
            )
        });
        String::from_iter(runs)
    };
    let pieces = text.split(MARK).enumerate().map(|(index, piece)| {
        match index % 2 == 1 && is_variable(piece) {
            true => format!("\"${piece}\""),
            false => literal(piece),
        }
    });
    match text {
        "" => shell::quote(text),
        _ => pieces.collect(),
    }
}
