//! The `repro` imports, which supply what WASI lacks, and the plumbing that all imports share.

use wasi_common::WasiCtx;
use wasmtime::{Caller, InstancePre, Linker, Module, Result, bail, ensure};
use wiggle::{GuestMemory, GuestPtr};

use super::instance::Process;
use super::wasi;
use crate::Unsupported;
use crate::fs::{FileSystem, InodeId, Open, path};
use crate::process::{self, Exit, Launch};
use crate::stream::{Io, Stream};

pub type Call<'a> = Caller<'a, Process>;

pub fn link(module: &Module) -> Result<InstancePre<Process>> {
    let mut linker = Linker::new(module.engine());
    wasi::define(&mut linker)?;
    linker.func_wrap("repro", "identity", identity)?;
    linker.func_wrap("repro", "spawn", spawn)?;
    linker.func_wrap("repro", "real_path", real_path)?;
    linker.func_wrap("repro", "unsupported", unsupported)?;
    linker.func_wrap("repro", "die", |call: Call, signal: i32| {
        end(call, Exit::Signal(signal & 0x7f))
    })?;
    linker.func_wrap("repro", "get_mode", |call: Call, inode: u64| {
        call.data().step.fs().mode(InodeId(inode)).unwrap_or(0o600)
    })?;
    linker.func_wrap("repro", "set_mode", |call: Call, inode: u64, mode: u32| {
        call.data().step.fs().set_mode(InodeId(inode), mode);
    })?;
    linker.instantiate_pre(module)
}

/// Gives an import the guest's memory. The process traps afterwards if the import touched a
/// protected page, or if its step has been halted.
pub fn with_memory<T>(
    call: &mut Call,
    import: impl FnOnce(&mut GuestMemory, &mut WasiCtx) -> Result<T>,
) -> Result<T> {
    with_process(call, |memory, process| import(memory, &mut process.wasi))
}

pub fn with_process<T>(
    call: &mut Call,
    import: impl FnOnce(&mut GuestMemory, &mut Process) -> Result<T>,
) -> Result<T> {
    let process = call.data_mut();
    let slot = process.slot.clone();
    let import = |cells: &[_]| import(&mut GuestMemory::Shared(cells), process);
    // SAFETY: the slot's own instance is waiting in this call, and its store has the fault handler.
    let result = unsafe { slot.lend(import) };
    ensure!(!process.slot.is_spoiled(), "a bad pointer");
    ensure!(!process.step.is_halted(), "halted");
    result
}

pub fn end(mut call: Call, exit: Exit) -> Result<()> {
    call.data_mut().exit = Some(exit);
    bail!("the process ended")
}

fn identity(mut call: Call, buffer: u32, capacity: u32) -> Result<()> {
    let Process { tool, launch, .. } = call.data();
    let text = format!("{tool}\0{}\0{}\0", launch.path, launch.folder);
    with_memory(&mut call, |memory, _| {
        ensure!(text.len() <= capacity as usize, "the buffer is too small");
        let buffer = GuestPtr::new((buffer, text.len() as u32));
        Ok(memory.copy_from_slice(text.as_bytes(), buffer)?)
    })
}

fn real_path(mut call: Call, buffer: u32, length: u32, capacity: u32) -> Result<i32> {
    let step = call.data().step.clone();
    with_memory(&mut call, |memory, _| {
        let length = length.min(FileSystem::MAX_PATH as u32);
        let file = memory.to_vec(GuestPtr::<[u8]>::new((buffer, length)))?;
        let real = {
            let mut fs = step.fs();
            let real = fs.canonicalize(&String::from_utf8_lossy(&file));
            real.map(|real| fs.host.spell(&real) + "\0")
        };
        let Some(real) = real.ok().filter(|it| it.len() <= capacity as usize) else {
            return Ok(-1);
        };
        memory.copy_from_slice(real.as_bytes(), GuestPtr::new((buffer, real.len() as u32)))?;
        Ok(0)
    })
}

fn unsupported(mut call: Call, feature: u32) -> Result<()> {
    let name = with_memory(&mut call, |memory, _| {
        let text = (feature..=u32::MAX)
            .take(200)
            .map_while(|at| memory.read(GuestPtr::<u8>::new(at)).ok());
        Ok(Vec::from_iter(text.take_while(|byte| *byte != 0)))
    })?;
    let name = String::from_utf8_lossy(&name).into_owned();
    call.data().step.halt(Unsupported::SystemCall { name });
    bail!("unsupported")
}

fn spawn(mut call: Call, request: u32, length: u32) -> Result<i32> {
    if length as usize > process::MAX_ARGUMENTS {
        return Ok(-1);
    }
    let request = with_memory(&mut call, |memory, _| {
        Ok(memory.to_vec(GuestPtr::<[u8]>::new((request, length)))?)
    })?;
    let parent = call.data();
    let Some(launch) = read_request(parent, &String::from_utf8_lossy(&request)) else {
        return Ok(-1);
    };
    match process::execute(&parent.step, launch) {
        Ok(Ok(Exit::Code(code))) => Ok((code & 0xff) << 8),
        Ok(Ok(Exit::Signal(signal))) => Ok(signal),
        Ok(Err(_)) => Ok(-1),
        Err(halt) => {
            parent.step.halt(halt);
            bail!("halted")
        }
    }
}

fn read_request(parent: &Process, request: &str) -> Option<Launch> {
    let mut fields = request.split_terminator('\0');
    let (folder, program) = (fields.next()?, fields.next()?);
    let inherited = &parent.launch.io;
    let open = |file: &str, inherited: &Stream, open| match file {
        "" => Some(inherited.clone()),
        file => parent.launch.io.open(&path::join(folder, file), open).ok(),
    };
    let stdin = open(fields.next()?, &inherited.stdin, Open::read())?;
    let stdout = open(fields.next()?, &inherited.stdout, Open::write(false))?;
    let stderr = match fields.next()? {
        "&1" => stdout.clone(),
        file => open(file, &inherited.stderr, Open::write(false))?,
    };
    let count = fields.next()?.parse().ok()?;
    let arguments = fields.by_ref().take(count).map(String::from).collect();
    let variables = fields.filter_map(|entry| entry.split_once('='));
    Some(Launch {
        path: path::join(folder, program),
        arguments,
        environment: variables
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        folder: folder.to_owned(),
        io: Io {
            stdin,
            stdout,
            stderr,
        },
        depth: parent.launch.depth + 1,
        memory_above: parent.launch.memory_above + parent.slot.size() as u64,
        executor: parent.launch.executor.clone(),
    })
}
