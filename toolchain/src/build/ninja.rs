//! Writes a ninja file.

use repro_sandbox::shell::quote;

/// The folder, inside CMake's, for all that our own ninja file makes.
pub const OUT: &str = "repro";

pub struct NinjaFile(String);

/// One command of the build.
#[derive(Default)]
pub struct Edge<'a> {
    pub output: &'a str,
    pub inputs: &'a [String],
    pub command: String,
    /// Whether the command lists the headers that it read in `OUTPUT.d`.
    pub lists_headers: bool,
}

impl NinjaFile {
    pub fn new() -> Self {
        Self(format!(
            "builddir = {OUT}\nrule run\n  command = $line\n  description = $out\n"
        ))
    }

    pub fn add(&mut self, edge: Edge) {
        let escape = |path: &str| {
            path.replace('$', "$$")
                .replace(' ', "$ ")
                .replace(':', "$:")
        };
        let inputs: Vec<_> = edge.inputs.iter().map(|input| escape(input)).collect();
        let output = escape(edge.output);
        self.0 += &format!("build {output}: run {}\n", inputs.join(" "));
        self.0 += &format!("  line = {}\n", edge.command.replace('$', "$$"));
        if edge.lists_headers {
            self.0 += &format!("  deps = gcc\n  depfile = {output}.d\n");
        }
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let words: Vec<_> = words.iter().map(|word| quote(word.as_ref())).collect();
    words.join(" ")
}

/// The command that compiles `source` to `output` and lists the headers that it read.
pub fn compile_line(words: &[String], source: &str, output: &str) -> String {
    let rest = [
        "-MD",
        "-MF",
        &format!("{output}.d"),
        "-o",
        output,
        "-c",
        source,
    ];
    format!("{} {}", shell_line(words), shell_line(&rest))
}
