//! Compiles the tools and links them into one module.
//!
//! llc, opt and the rest register clashing options from static constructors. So each tool's own
//! sources become one unit, whose constructors run only when that tool is picked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use regex::Regex;
use repro_sandbox::Host;
use repro_sandbox::fs::path;

use super::compression::Compression;
use super::flags::{self, text};
use super::graph::{Compilation, Graph};
use super::ninja::{Edge, NinjaFile, OUT, compile_line, shell_line};
use super::workshop::{GUEST, Workshop};
use super::{Guidance, Request, guidance, precompiled, windows};
use crate::link::Inputs;
use crate::{Error, Result, files};

/// How the names of the libraries start that are all part of one tool, and have its options.
const OWN_LIBRARIES: [&str; 2] = ["lib/libLLVMOptDriver", "lib/libLLVMTableGen"];
/// The object of clang's libraries whose options clash with opt's.
const CLANG_OPTIONS: &str = "clangCodeGen.dir/BackendUtil.cpp.o";
const MAIN: &str = "__main_argc_argv";
/// Picks from IR the variables that headers define. A tool must have the same ones as the libraries,
/// since LLVM tells some types apart by the address of one. So must it with inline functions' counters.
const SHARED_VARIABLES: &str =
    r"s/^@((_Z|__prof)[^ ]*) = (linkonce|weak)_odr ([a-z_]* )*global .*/\1/p";

pub struct Linkage<'a> {
    graph: &'a Graph,
    tools: Vec<Tool>,
    units: Vec<Unit>,
    /// Objects that are linked if something refers to them.
    members: BTreeSet<String>,
    lto: bool,
    guidance: Guidance,
    host: Host,
    compression: Option<Compression>,
}

struct Tool {
    /// Every name that it answers to.
    names: Vec<String>,
    /// Its units in the order of construction. The last has its `main`.
    units: Vec<String>,
}

struct Unit {
    name: String,
    objects: Vec<String>,
    /// Whether other objects refer to its symbols.
    is_library: bool,
}

impl<'a> Linkage<'a> {
    /// `tools` holds the names of each tool, its own first.
    pub fn new(
        graph: &'a Graph,
        tools: Vec<Vec<String>>,
        request: &Request,
        compression: Option<Compression>,
    ) -> Result<Self> {
        let mut linkage = Self {
            graph,
            tools: Vec::new(),
            units: Vec::new(),
            members: BTreeSet::new(),
            lto: request.lto,
            guidance: request.guidance.clone(),
            host: request.variant.host,
            compression,
        };
        for names in tools {
            let mut program = graph.program(&names[0]).ok_or_else(|| {
                Error::Request(format!(
                    "this source has no tool `{}`; names are those in a build's bin folder",
                    names[0]
                ))
            })?;
            let is_own =
                |library: &String| OWN_LIBRARIES.iter().any(|start| library.starts_with(start));
            for library in program.libraries.extract_if(.., is_own) {
                program.objects.extend(graph.members(&library));
            }
            program.objects = Vec::from_iter(program.objects.extract_if(.., {
                let mut seen = BTreeSet::new();
                move |object| seen.insert(object.clone())
            }));
            let members: Vec<_> = program
                .libraries
                .iter()
                .flat_map(|library| graph.members(library))
                .collect();
            let mut units = Vec::new();
            if let Some(object) = members
                .iter()
                .find(|member| member.ends_with(CLANG_OPTIONS))
            {
                units.push(linkage.add_unit("clang_options", vec![object.clone()], true));
            }
            units.push(linkage.add_unit(&format!("tool_{}", names[0]), program.objects, false));
            linkage.members.extend(
                members
                    .into_iter()
                    .filter(|member| !member.ends_with(CLANG_OPTIONS)),
            );
            linkage.tools.push(Tool { names, units });
        }
        Ok(linkage)
    }

    fn add_unit(&mut self, name: &str, objects: Vec<String>, is_library: bool) -> String {
        let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        if !self.units.iter().any(|unit| unit.name == name) {
            self.units.push(Unit {
                name: name.clone(),
                objects,
                is_library,
            });
        }
        name
    }

    pub fn objects(&self) -> impl Iterator<Item = &String> {
        self.members
            .iter()
            .chain(self.units.iter().flat_map(|unit| &unit.objects))
    }

    /// Builds the module, once CMake's generated files are there.
    pub fn build(&self, workshop: &Workshop) -> Result<(PathBuf, Inputs)> {
        let mut ninja = NinjaFile::new();
        self.guidance.add(workshop, &mut ninja)?;
        let mut first_round = self.add_members(workshop, &mut ninja)?;
        let members = first_round.clone();
        for unit in &self.units {
            first_round.push(self.add_unit_steps(workshop, &mut ninja, unit)?);
        }
        ninja.add(Edge {
            output: &format!("{OUT}/compiled"),
            inputs: &first_round,
            command: format!("touch {OUT}/compiled"),
            ..Edge::default()
        });
        let (module, inputs) = self.add_link(workshop, &mut ninja, members)?;
        let file = format!("{OUT}/build.ninja");
        files::update(&workshop.wasm().join(&file), ninja.text())?;

        workshop.ninja(
            "Compiling",
            &workshop.wasm(),
            &["-f", &file, &format!("{OUT}/compiled")],
        )?;
        self.write_entry_points(workshop)?;
        workshop.ninja("Linking", &workshop.wasm(), &["-f", &file, &module])?;
        Ok((workshop.wasm().join(module), inputs))
    }

    /// The folder for what a source compiles to, and its compiler's words.
    fn for_host(
        &self,
        workshop: &Workshop,
        compilation: &Compilation,
    ) -> Result<(String, Vec<String>)> {
        let (folder, mut words) = (self.guidance.folder(), compilation.words.clone());
        words.extend(self.guidance.flags());
        if self.host == Host::Windows
            && let Some(flags) = windows::flags(workshop, &compilation.source)?
        {
            words.splice(1..1, flags);
            return Ok((folder + "/windows", words));
        }
        Ok((folder, words))
    }

    fn inputs_of(&self, compilation: &Compilation) -> Vec<String> {
        Vec::from_iter(
            self.guidance
                .input()
                .into_iter()
                .chain([compilation.source.clone()]),
        )
    }

    fn add_members(&self, workshop: &Workshop, ninja: &mut NinjaFile) -> Result<Vec<String>> {
        let mut groups = BTreeMap::<_, Vec<&Compilation>>::new();
        for compilation in self
            .members
            .iter()
            .map(|object| self.graph.compilation(object))
        {
            if let Some(group) = precompiled::group_of(workshop, compilation) {
                groups.entry(group).or_default().push(compilation);
            }
        }
        let mut headers = BTreeMap::new();
        for (group, members) in groups {
            headers.insert(group, precompiled::add(workshop, ninja, group, &members)?);
        }
        let add = |object: &String| {
            let compilation = self.graph.compilation(object);
            let (folder, mut words) = self.for_host(workshop, compilation)?;
            let output = format!("{folder}/objects/{object}");
            let mut command = compile_line(&words, &compilation.source, &output);
            let mut inputs = self.inputs_of(compilation);
            let special = flags::SPECIAL_SOURCES
                .iter()
                .find(|(end, _)| compilation.source.ends_with(end));
            let header = precompiled::group_of(workshop, compilation)
                .and_then(|group| headers[group].as_ref())
                .filter(|_| folder == self.guidance.folder());
            if let Some(compression) = &self.compression
                && Compression::is_used_by(&compilation.source)
            {
                words.splice(1..1, compression.flags.clone());
                command = compile_line(&words, &compilation.source, &output);
            } else if let Some((_, flag)) = special {
                command += &format!(" {}", shell_line(&[flag]));
            } else if let Some(header) = header {
                command = precompiled::with_fallback(&command, header);
                inputs.push(header.clone());
            }
            ninja.add(Edge {
                output: &output,
                inputs: &inputs,
                command,
                lists_headers: true,
            });
            Ok(output)
        };
        self.members.iter().map(add).collect()
    }

    /// Adds the steps that merge a unit into one IR file, and returns that file.
    fn add_unit_steps(
        &self,
        workshop: &Workshop,
        ninja: &mut NinjaFile,
        unit: &Unit,
    ) -> Result<String> {
        let add = |object: &String| {
            let compilation = self.graph.compilation(object);
            let (folder, mut words) = self.for_host(workshop, compilation)?;
            // The linker optimizes every unit, C too. A profile's last passes must not run twice.
            words.extend(self.lto.then(|| "-flto=thin".to_owned()));
            let output = format!("{folder}/units/{}/{object}.bc", unit.name);
            ninja.add(Edge {
                output: &output,
                inputs: &self.inputs_of(compilation),
                command: compile_line(&words, &compilation.source, &output) + " -emit-llvm",
                lists_headers: true,
            });
            Ok(output)
        };
        let inputs = unit.objects.iter().map(add).collect::<Result<Vec<_>>>()?;
        let output = unit_file(&unit.name, "merged.ll");
        let [link, opt] =
            ["llvm-link", "opt"].map(|name| shell_line(&[workshop.compilers.path(name)]));
        let passes = match unit.is_library {
            true => String::new(),
            false => format!(
                "-passes=internalize -internalize-public-api-list={MAIN} \
                 -internalize-public-api-file={output}.shared"
            ),
        };
        ninja.add(Edge {
            output: &output,
            inputs: &inputs,
            command: format!(
                "{link} -S {} -o {output}.all && \
                 sed -En '{SHARED_VARIABLES}' {output}.all >{output}.shared && \
                 {opt} -S {passes} {output}.all -o {output}",
                shell_line(&inputs)
            ),
            ..Edge::default()
        });
        Ok(output)
    }

    fn add_link(
        &self,
        workshop: &Workshop,
        ninja: &mut NinjaFile,
        members: Vec<String>,
    ) -> Result<(String, Inputs)> {
        let mut objects = Vec::new();
        let mut c = vec![
            workshop.compilers.path("clang"),
            flags::OPTIMIZATION.to_owned(),
            format!("-I{OUT}"),
        ];
        c.extend(flags::c(workshop));
        let mut layer = flags::GUEST_SOURCES.to_vec();
        layer.extend((self.host == Host::Windows).then_some(windows::C_SOURCE));
        layer.extend((self.guidance == Guidance::Instrumented).then_some(guidance::C_SOURCE));
        let mut sources = Vec::from_iter(
            ["start.c"]
                .iter()
                .chain(&layer)
                .map(|name| workshop.guest().join(name)),
        );
        if let Some(compression) = &self.compression {
            sources.extend_from_slice(&compression.sources);
            c.extend_from_slice(&compression.flags);
        }
        let mut sources = Vec::from_iter(sources.iter().map(|source| (c.clone(), text(source))));
        let mut cxx = vec![
            workshop.compilers.path("clang++"),
            flags::OPTIMIZATION.to_owned(),
        ];
        cxx.extend(flags::cxx(workshop));
        sources.push((cxx, text(workshop.guest().join("string.cpp"))));
        if self.host == Host::Windows {
            let members = self.members.iter().map(|it| self.graph.compilation(it));
            sources.extend(windows::support(workshop, members));
        }
        for (words, source) in sources {
            let output = format!("{OUT}/guest/{}.o", path::file_name(&source));
            ninja.add(Edge {
                output: &output,
                command: compile_line(&words, &source, &output),
                inputs: &[source],
                lists_headers: true,
            });
            objects.push(output);
        }
        // The linker must see every class to know that a virtual function has no override.
        let (program, mode) = match self.lto {
            true => ("opt", &["-module-summary", "-module-hash"][..]),
            false => ("llc", &[flags::OPTIMIZATION, "-filetype=obj"][..]),
        };
        for unit in &self.units {
            let (source, output) = (unit_file(&unit.name, "ll"), unit_file(&unit.name, "o"));
            let program = workshop.compilers.path(program);
            ninja.add(Edge {
                output: &output,
                command: shell_line(&[&[&*program], mode, &[&source, "-o", &output]].concat()),
                inputs: &[source],
                ..Edge::default()
            });
            objects.push(output);
        }
        let in_folder =
            |names: &[String]| Vec::from_iter(names.iter().map(|name| workshop.wasm().join(name)));
        let mut inputs = Inputs {
            objects: in_folder(&objects),
            members: in_folder(&members),
            wraps: wraps(&layer),
        };
        inputs.members.extend(flags::libraries(workshop));
        let mut arguments = inputs.arguments();
        if self.lto {
            arguments.extend(flags::words(flags::LTO_LINK));
            arguments.push(format!("--thinlto-jobs={}", workshop.jobs));
        }
        let (response, output) = (format!("{OUT}/link.rsp"), format!("{OUT}/llvm.wasm"));
        files::update(&workshop.wasm().join(&response), shell_line(&arguments))?;
        ninja.add(Edge {
            output: &output,
            command: shell_line(&[
                &workshop.compilers.path("wasm-ld"),
                &format!("@{response}"),
                "-o",
                &output,
            ]),
            inputs: &[objects, members, vec![response]].concat(),
            ..Edge::default()
        });
        Ok((output, inputs))
    }

    /// Gives each unit's `main` and constructors names of their own, and lists them for `start.c`.
    fn write_entry_points(&self, workshop: &Workshop) -> Result<()> {
        const CONSTRUCTORS: &str = "\n@llvm.global_ctors = appending global [";
        let mut table = String::new();
        for Unit { name, .. } in &self.units {
            let ir = files::read_text(&workshop.wasm().join(unit_file(name, "merged.ll")))?;
            let count = ir
                .split_once(CONSTRUCTORS)
                .and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
            let ir = ir.replace(&format!("@{MAIN}"), &format!("@{name}_main"));
            let ir = ir.replace(CONSTRUCTORS, &format!("\n@{name}_ctors = constant ["));
            // ThinLTO tells apart the private symbols of two files by this.
            let ir = ir.replacen("filename = \"llvm-link", &format!("filename = \"{name}"), 1);
            files::update(&workshop.wasm().join(unit_file(name, "ll")), ir)?;
            let calls: String = (0..count.unwrap_or(0))
                .map(|index: u32| format!(" {name}_ctors[{index}].run();"))
                .collect();
            table += &format!(
                "int {name}_main(int, char **);\nextern const struct ctor {name}_ctors[];\n"
            );
            table += &format!("static void {name}_own(void) {{{calls} }}\n");
        }
        let mut rows = String::new();
        for Tool { names, units } in &self.tools {
            let own = &units[units.len() - 1];
            let calls: String = units.iter().map(|unit| format!(" {unit}_own();")).collect();
            table += &format!("static void {own}_construct(void) {{{calls} }}\n");
            rows.extend(
                names
                    .iter()
                    .map(|name| format!("  {{\"{name}\", {own}_main, {own}_construct}},\n")),
            );
        }
        table += &format!("static const struct tool tools[] = {{\n{rows}  {{0}}}};\n");
        files::update(&workshop.wasm().join(OUT).join("tools.inc"), table)
    }
}

/// The functions that have wrappers in these files of `guest/`.
pub fn wraps(sources: &[&str]) -> BTreeSet<String> {
    let wrapper =
        Regex::new(r"(?m)(?:[ *]__wrap_|^UNARY\(|^BINARY\()(\w+)").expect("a valid pattern");
    (sources
        .iter()
        .filter_map(|name| GUEST.get_file(name)?.contents_utf8()))
    .flat_map(|source| wrapper.captures_iter(source))
    .map(|found| found[1].to_owned())
    .collect()
}

fn unit_file(name: &str, extension: &str) -> String {
    format!("{OUT}/units/{name}.{extension}")
}
