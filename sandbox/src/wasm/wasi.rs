//! WASI preview 1 from `wasi-common`, with a virtual clock and seeded randomness.
//!
//! This file and [`super::wasi_fs`] are all that know that crate.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant, UNIX_EPOCH};

use wasi_common::snapshots::preview_1::types::{Errno, Filetype};
use wasi_common::snapshots::preview_1::wasi_snapshot_preview1::{
    self as preview1, WasiSnapshotPreview1,
};
use wasi_common::{
    Error, ErrorExt, Table, TryRng, WasiClocks, WasiCtx, WasiMonotonicClock, WasiSched,
    WasiSystemClock,
};
use wasmtime::{Linker, Result, bail, format_err};
use wiggle::{GuestMemory, GuestPtr};

use super::imports::{Call, end, with_memory, with_process};
use super::instance::Process;
use super::wasi_fs::{GuestFile, GuestFolder};
use crate::process::{Exit, Launch};
use crate::step::StepState;

const MODULE: &str = "wasi_snapshot_preview1";
/// `IOV_MAX`. wasi-common allocates for each entry of a list.
const MAX_LIST: i32 = 1024;
const STDERR: i32 = 2;
const SHORT_WRITE: u32 = 4096;

pub fn context(step: &Arc<StepState>, launch: &Launch) -> Result<WasiCtx> {
    let clocks = WasiClocks::new()
        .with_system(Clock(step.clone()))
        .with_monotonic(Clock(step.clone()));
    let random = Random(
        blake3::Hasher::new()
            .update(&step.next_seed())
            .finalize_xof(),
    );
    let scheduler = Box::new(Clock(step.clone()));
    let mut context = WasiCtx::new(Box::new(random), clocks, scheduler, Table::new());
    for argument in &launch.arguments {
        context.push_arg(argument)?;
    }
    for (name, value) in &launch.environment {
        context.push_env(name, value)?;
    }
    context.set_stdin(Box::new(GuestFile(launch.io.stdin.clone())));
    context.set_stdout(Box::new(GuestFile(launch.io.stdout.clone())));
    context.set_stderr(Box::new(GuestFile(launch.io.stderr.clone())));
    context.push_preopened_dir(
        Box::new(GuestFolder::new(step, &launch.io, String::new())),
        "/",
    )?;
    Ok(context)
}

pub fn define(linker: &mut Linker<Process>) -> Result<()> {
    macro_rules! forward {
        ($($name:ident($($argument:ident: $type:ty),*) $(unless $context:pat => $refusal:expr)?;)*) => {$(
            linker.func_wrap(MODULE, stringify!($name), |mut call: Call, $($argument: $type),*| {
                with_memory(&mut call, |memory, context| {
                    $(
                        let $context = &*context;
                        if let Some(errno) = $refusal {
                            return Ok(errno as i32);
                        }
                    )?
                    complete(preview1::$name(context, memory, $($argument),*))
                })
            })?;
        )*};
    }
    forward! {
        args_get(list: i32, text: i32);
        args_sizes_get(count: i32, size: i32);
        environ_get(list: i32, text: i32);
        environ_sizes_get(count: i32, size: i32);
        clock_res_get(clock: i32, out: i32);
        clock_time_get(clock: i32, precision: i64, out: i32);
        fd_advise(fd: i32, offset: i64, length: i64, advice: i32);
        fd_allocate(fd: i32, offset: i64, length: i64);
        fd_datasync(fd: i32);
        fd_fdstat_get(fd: i32, out: i32);
        fd_fdstat_set_flags(fd: i32, flags: i32);
        fd_fdstat_set_rights(fd: i32, base: i64, inherited: i64);
        fd_filestat_get(fd: i32, out: i32);
        fd_filestat_set_size(fd: i32, size: i64);
        fd_filestat_set_times(fd: i32, accessed: i64, modified: i64, flags: i32);
        fd_pread(fd: i32, list: i32, count: i32, offset: i64, out: i32)
            unless context => refuse_list(count).or(refuse_folder(context, fd));
        fd_prestat_get(fd: i32, out: i32);
        fd_prestat_dir_name(fd: i32, buffer: i32, size: i32);
        fd_pwrite(fd: i32, list: i32, count: i32, offset: i64, out: i32)
            unless _ => refuse_list(count);
        fd_read(fd: i32, list: i32, count: i32, out: i32)
            unless context => refuse_list(count).or(refuse_folder(context, fd));
        fd_readdir(fd: i32, buffer: i32, size: i32, cookie: i64, out: i32);
        fd_seek(fd: i32, offset: i64, whence: i32, out: i32);
        fd_sync(fd: i32);
        fd_tell(fd: i32, out: i32);
        path_create_directory(fd: i32, path: i32, size: i32);
        path_filestat_get(fd: i32, flags: i32, path: i32, size: i32, out: i32);
        path_filestat_set_times(
            fd: i32, flags: i32, path: i32, size: i32, accessed: i64, modified: i64, which: i32
        );
        path_link(fd: i32, flags: i32, path: i32, size: i32, to_fd: i32, to: i32, to_size: i32);
        path_open(
            fd: i32, lookup: i32, path: i32, size: i32, open: i32, base: i64, inherited: i64,
            flags: i32, out: i32
        );
        path_readlink(fd: i32, path: i32, size: i32, buffer: i32, capacity: i32, out: i32);
        path_remove_directory(fd: i32, path: i32, size: i32);
        path_rename(fd: i32, path: i32, size: i32, to_fd: i32, to: i32, to_size: i32);
        path_symlink(target: i32, target_size: i32, fd: i32, path: i32, size: i32);
        path_unlink_file(fd: i32, path: i32, size: i32);
        poll_oneoff(list: i32, events: i32, count: i32, out: i32) unless _ => refuse_list(count);
        random_get(buffer: i32, size: i32);
        sched_yield();
    }
    linker.func_wrap(MODULE, "fd_write", write)?;
    linker.func_wrap(MODULE, "fd_close", |mut call: Call, fd: i32| {
        call.data_mut().has_moved_stderr |= fd == STDERR;
        with_memory(&mut call, |memory, context| {
            complete(preview1::fd_close(context, memory, fd))
        })
    })?;
    linker.func_wrap(MODULE, "fd_renumber", |mut call: Call, fd: i32, to: i32| {
        call.data_mut().has_moved_stderr |= fd == STDERR || to == STDERR;
        with_memory(&mut call, |memory, context| {
            complete(preview1::fd_renumber(context, memory, fd, to))
        })
    })?;
    // wasi-common refuses codes above 125.
    linker.func_wrap(MODULE, "proc_exit", |call: Call, code: i32| {
        end(call, Exit::Code(code & 0xff))
    })?;
    Ok(())
}

/// LLVM does not buffer stderr, so a dump is millions of short writes. Those go round wasi-common,
/// which takes longer over one than LLVM does.
fn write(mut call: Call, fd: i32, list: i32, count: i32, out: i32) -> Result<i32> {
    with_process(&mut call, |memory, process| {
        if let Some(errno) = refuse_list(count) {
            return Ok(errno as i32);
        }
        if fd == STDERR && count == 1 && !process.has_moved_stderr {
            let start = memory.read(GuestPtr::<u32>::new(list as u32))?;
            let length = memory.read(GuestPtr::<u32>::new(list.wrapping_add(4) as u32))?;
            if length <= SHORT_WRITE {
                let bytes = memory.to_vec(GuestPtr::<[u8]>::new((start, length)))?;
                if let Err(error) = process.launch.io.stderr.write(&bytes) {
                    return Ok(Error::from(error).downcast().unwrap_or(Errno::Io) as i32);
                }
                memory.write(GuestPtr::new(out as u32), length)?;
                return Ok(Errno::Success as i32);
            }
        }
        complete(preview1::fd_write(
            &mut process.wasi,
            memory,
            fd,
            list,
            count,
            out,
        ))
    })
}

fn refuse_list(count: i32) -> Option<Errno> {
    (!(0..=MAX_LIST).contains(&count)).then_some(Errno::Inval)
}

/// Reading a folder gives EISDIR on Linux, and EBADF in wasi-common.
fn refuse_folder(context: &WasiCtx, fd: i32) -> Option<Errno> {
    let (mut context, mut memory) = (context.clone(), GuestMemory::Unshared(&mut []));
    let status = complete(context.fd_fdstat_get(&mut memory, (fd as u32).into())).ok()?;
    (status.fs_filetype == Filetype::Directory).then_some(Errno::Isdir)
}

/// Nothing in the sandbox waits, so each of wasi-common's futures is ready at once.
fn complete<T, E: std::fmt::Display>(call: impl Future<Output = Result<T, E>>) -> Result<T> {
    match pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result.map_err(|error| format_err!("{error}")),
        Poll::Pending => bail!("a system call tried to wait"),
    }
}

struct Clock(Arc<StepState>);

impl WasiSystemClock for Clock {
    fn resolution(&self) -> Duration {
        StepState::TICK
    }

    fn now(&self, _: Duration) -> cap_std::time::SystemTime {
        cap_std::time::SystemTime::from_std(UNIX_EPOCH + self.0.advance(StepState::TICK))
    }
}

impl WasiMonotonicClock for Clock {
    fn resolution(&self) -> Duration {
        StepState::TICK
    }

    fn now(&self, _: Duration) -> cap_std::time::Instant {
        // The guest sees only differences, so any origin will do.
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        cap_std::time::Instant::from_std(*ORIGIN + self.0.advance(StepState::TICK))
    }
}

#[async_trait::async_trait]
impl WasiSched for Clock {
    async fn poll_oneoff<'a>(&self, poll: &mut wasi_common::Poll<'a>) -> Result<(), Error> {
        let clock = poll
            .earliest_clock_deadline()
            .ok_or_else(Error::not_supported)?;
        self.0.advance(clock.duration_until().unwrap_or_default());
        Ok(())
    }

    async fn sched_yield(&self) -> Result<(), Error> {
        Ok(())
    }

    async fn sleep(&self, duration: Duration) -> Result<(), Error> {
        self.0.advance(duration);
        Ok(())
    }
}

struct Random(blake3::OutputReader);

impl TryRng for Random {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|number| number as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let mut bytes = [0; 8];
        self.0.fill(&mut bytes);
        Ok(u64::from_le_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, buffer: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(buffer);
        Ok(())
    }
}
