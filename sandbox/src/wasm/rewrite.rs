//! Turns a pack's module into the one that is compiled.
//!
//! - The data moves out into an image, which [`super::memory`] maps and restores cheaply.
//! - The names move out, so that only a crash pays to load them.
//! - A loop that might not touch memory stores one byte. Taking the memory away then stops any
//!   process, without the cost of wasmtime's epoch checks.
//! - `memory.copy`, `memory.fill` and libc's hottest routines become those of `support.wat`. The
//!   instructions would call the host, where a null pointer is no clean trap.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use memchr::memchr_iter;
use rayon::prelude::*;
use wasm_encoder::{
    CodeSection, Encode, ExportKind, InstructionSink, MemArg, RawSection, SectionId,
};
use wasmparser::{
    ConstExpr, DataKind, FunctionBody, KnownCustom, Name, Operator, Parser, Payload, TypeRef,
};
use wasmtime::{Result, bail};

use super::memory::{Layout, WASM_PAGE};
use super::polling::quiet_loops;

pub struct Rewritten<'a> {
    pub wasm: Vec<u8>,
    pub layout: Layout,
    /// Each data segment, by address.
    pub data: Vec<(usize, &'a [u8])>,
    pub names: BTreeMap<u32, &'a str>,
}

/// The name under which the stack pointer is exported.
pub const STACK_POINTER: &str = "repro_stack_pointer";
/// The libraries' names, and the support routine that replaces each.
const REPLACED: [(&str, &str); 9] = [
    ("memcpy", "memmove"),
    ("memmove", "memmove"),
    ("memset", "memset"),
    ("memcmp", "memcmp"),
    ("bcmp", "memcmp"),
    ("strlen", "strlen"),
    ("wmemchr", "wmemchr"),
    ("__multi3", "multiply128"),
    (
        "void std::__2::__sort<std::__2::__less<unsigned short, unsigned short>&, unsigned short*>\
         (unsigned short*, unsigned short*, std::__2::__less<unsigned short, unsigned short>&)",
        "sort16",
    ),
];
/// How the C library's functions that look up a path start. They take "" for the working folder,
/// where Linux says that there is no such file.
const FINDS_PATH: &str = "__wasilibc_find_relpath";
/// The type `(i32, i32, i32) -> i32`, in wasm's encoding.
const BULK_TYPE: [u8; 7] = [0x60, 3, 0x7f, 0x7f, 0x7f, 1, 0x7f];
const LOOP: u8 = 0x03;
/// `memory.copy` and `memory.fill` start with this, and their numbers may be padded.
const BULK_PREFIX: u8 = 0xfc;

pub fn rewrite(wasm: &[u8]) -> Result<Rewritten<'_>> {
    let module = Parts::read(wasm)?;
    let support_wasm = wat::parse_str(include_str!("support.wat"))?;
    let support = Parts::read(&support_wasm)?;
    let routines: HashMap<&str, &FunctionBody> = (support.names.iter())
        .map(|(index, name)| (*name, &support.bodies[*index as usize]))
        .collect();

    let layout = module.layout();
    let appended = module.imported_functions + module.bodies.len() as u32;
    let edit = Edit {
        poll_address: layout.null_guard as u64,
        copy: appended,
        fill: appended + 1,
    };
    let rewrite_body = |(index, body): (usize, &FunctionBody)| {
        let name = module
            .names
            .get(&(module.imported_functions + index as u32));
        let name = name.copied().unwrap_or_default();
        match REPLACED.iter().find(|(replaced, _)| *replaced == name) {
            Some((_, routine)) => Ok(routines[routine].as_bytes().to_vec()),
            None => edit.apply(wasm, body, name.starts_with(FINDS_PATH)),
        }
    };
    let bodies: Vec<Vec<u8>> = (module.bodies.par_iter().enumerate())
        .map(rewrite_body)
        .collect::<Result<_>>()?;
    let mut code = CodeSection::new();
    for body in bodies {
        code.raw(&body);
    }
    code.raw(routines["memmove"].as_bytes());
    code.raw(routines["memset"].as_bytes());

    let mut output = wasm_encoder::Module::new();
    let mut bulk_type_index = Vec::new();
    module.types.encode(&mut bulk_type_index);
    let mut stack_export = Vec::new();
    STACK_POINTER.encode(&mut stack_export);
    stack_export.extend([ExportKind::Global as u8, 0]);
    for (id, range) in &module.sections {
        let (id, content) = (*id, &wasm[range.clone()]);
        let data = &match id {
            _ if id == SectionId::Code as u8 => {
                output.section(&code);
                continue;
            }
            _ if id == SectionId::Type as u8 => append(content, &BULK_TYPE, 1)?,
            _ if id == SectionId::Function as u8 => append(content, &bulk_type_index, 2)?,
            _ if id == SectionId::Export as u8 => append(content, &stack_export, 1)?,
            _ => content.to_vec(),
        };
        output.section(&RawSection { id, data });
    }
    Ok(Rewritten {
        wasm: output.finish(),
        layout,
        data: module.data,
        names: module.names,
    })
}

#[derive(Default)]
struct Parts<'a> {
    /// The sections that stay.
    sections: Vec<(u8, Range<usize>)>,
    types: u32,
    imported_functions: u32,
    memory_pages: u64,
    stack_top: usize,
    bodies: Vec<FunctionBody<'a>>,
    data: Vec<(usize, &'a [u8])>,
    read_only_segment: Option<usize>,
    names: BTreeMap<u32, &'a str>,
}

impl<'a> Parts<'a> {
    fn read(wasm: &'a [u8]) -> Result<Self> {
        let mut parts = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            let payload = payload?;
            let section = payload.as_section();
            match payload {
                Payload::TypeSection(types) => parts.types = types.count(),
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let TypeRef::Func(_) = import?.ty else {
                            bail!("it imports something other than a function");
                        };
                        parts.imported_functions += 1;
                    }
                }
                Payload::MemorySection(memories) => match Vec::from_iter(memories).as_slice() {
                    [Ok(memory)] if !memory.memory64 => parts.memory_pages = memory.initial,
                    _ => bail!("it does not have exactly one 32-bit memory"),
                },
                Payload::GlobalSection(globals) => {
                    for (index, global) in globals.into_iter().enumerate() {
                        match global? {
                            first if index == 0 => parts.stack_top = constant(&first.init_expr)?,
                            other if other.ty.mutable => bail!("it has state outside its memory"),
                            _ => {}
                        }
                    }
                }
                Payload::CodeSectionEntry(body) => parts.bodies.push(body),
                Payload::DataSection(segments) => {
                    for segment in segments {
                        let segment = segment?;
                        let DataKind::Active { offset_expr, .. } = segment.kind else {
                            bail!("it has a passive data segment");
                        };
                        parts.data.push((constant(&offset_expr)?, segment.data));
                    }
                    continue;
                }
                Payload::DataCountSection { .. } => continue,
                Payload::CustomSection(custom) => {
                    if let KnownCustom::Name(names) = custom.as_known() {
                        for subsection in names {
                            parts.read_names(subsection?)?;
                        }
                    }
                    continue;
                }
                _ => {}
            }
            parts
                .sections
                .extend(section.map(|(id, at)| (id, at.start as usize..at.end as usize)));
        }
        if parts.data_end() as u64 > parts.memory_pages * WASM_PAGE as u64 {
            bail!("its data does not fit its memory");
        }
        Ok(parts)
    }

    fn read_names(&mut self, subsection: Name<'a>) -> Result<()> {
        match subsection {
            Name::Function(names) => {
                for naming in names {
                    let naming = naming?;
                    self.names.insert(naming.index, naming.name);
                }
            }
            Name::Data(names) => {
                let mut names = names.into_iter().flatten();
                let segment = names.find(|naming| naming.name == ".rodata");
                self.read_only_segment = segment.map(|naming| naming.index as usize);
            }
            _ => {}
        }
        Ok(())
    }

    fn data_end(&self) -> usize {
        let ends = self.data.iter().map(|(start, bytes)| start + bytes.len());
        ends.max().unwrap_or(0)
    }

    fn layout(&self) -> Layout {
        let data_start = self.data.iter().map(|(start, _)| *start).min().unwrap_or(0);
        let stack_is_first = (2 * WASM_PAGE..=data_start).contains(&self.stack_top);
        let page_of = |address: usize| address / WASM_PAGE * WASM_PAGE;
        let read_only_end = (self
            .read_only_segment
            .and_then(|index| self.data.get(index)))
        .filter(|(start, _)| stack_is_first && *start == page_of(data_start))
        .map_or(data_start, |(start, bytes)| start + bytes.len());
        Layout {
            null_guard: if stack_is_first { WASM_PAGE } else { 0 },
            read_only: page_of(data_start)..page_of(read_only_end),
            initial_size: self.memory_pages as usize * WASM_PAGE,
        }
    }
}

struct Edit {
    /// The lowest byte that is accessible, which no program uses.
    poll_address: u64,
    copy: u32,
    fill: u32,
}

impl Edit {
    fn apply(&self, wasm: &[u8], body: &FunctionBody, finds_path: bool) -> Result<Vec<u8>> {
        // Decoding is slow, and the bytes show that most bodies have nothing to change.
        let bytes = body.as_bytes();
        let quiet = match bytes.contains(&LOOP) {
            true => quiet_loops(wasm, body)?,
            false => BTreeSet::new(),
        };
        let mut numbers = memchr_iter(BULK_PREFIX, bytes).filter_map(|at| bytes.get(at + 1));
        let has_bulk = numbers.any(|number| matches!(number & 0x7f, 10 | 11));
        if quiet.is_empty() && !finds_path && !has_bulk {
            return Ok(bytes.to_vec());
        }
        let mut output = Vec::with_capacity(bytes.len() + 16);
        let poll = MemArg {
            offset: self.poll_address,
            align: 0,
            target: Default::default(),
            ordering: None,
        };
        let mut copied = body.range().start as usize;
        let mut operators = body.get_operators_reader()?;
        if finds_path {
            let code = operators.original_position() as usize;
            output.extend(&wasm[std::mem::replace(&mut copied, code)..code]);
            let mut sink = InstructionSink::new(&mut output);
            sink.local_get(0)
                .i32_load8_u(MemArg { offset: 0, ..poll })
                .i32_eqz();
            sink.if_(wasm_encoder::BlockType::Empty)
                .i32_const(-1)
                .return_()
                .end();
        }
        while !operators.eof() {
            let (operator, start) = operators.read_with_offset()?;
            let (start, end) = (start as usize, operators.original_position() as usize);
            let routine = match operator {
                Operator::Loop { .. } if quiet.contains(&start) => None,
                Operator::MemoryCopy { .. } => Some(self.copy),
                Operator::MemoryFill { .. } => Some(self.fill),
                _ => continue,
            };
            output.extend(&wasm[copied..if routine.is_some() { start } else { end }]);
            let mut sink = InstructionSink::new(&mut output);
            match routine {
                Some(routine) => sink.call(routine).drop(),
                None => sink.i32_const(0).i32_const(0).i32_store8(poll),
            };
            copied = end;
        }
        output.extend(&wasm[copied..body.range().end as usize]);
        Ok(output)
    }
}

/// A section's content with `times` copies of `item` added to its list.
fn append(content: &[u8], item: &[u8], times: u32) -> Result<Vec<u8>> {
    let mut reader = wasmparser::BinaryReader::new(content, 0);
    let mut output = Vec::new();
    (reader.read_var_u32()? + times).encode(&mut output);
    output.extend(&content[reader.current_position()..]);
    output.extend(item.repeat(times as usize));
    Ok(output)
}

fn constant(expression: &ConstExpr) -> Result<usize> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value as u32 as usize),
        _ => bail!("it has an address that is not a constant"),
    }
}
