//! Attends to one program in a jail, from its start to its end.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::bubblewrap::{Jail, sealed};
use super::calls::{HELD, Held, NEW_NAMESPACES, PathArgument, SOCKET_FAMILIES};
use super::collect::collect;
use super::listener::{Answer, HeldCall};
use super::mirror::{Mirror, interpreter_of};
use super::protocol::{CALL_BUFFER, CALL_HOST};
use super::usage::Usage;
use crate::fs::{FsError, path};
use crate::process::{self, Exit, Launch};
use crate::step::StepState;
use crate::stream::{Io, Stream};
use crate::{Halt, Limit, Unsupported, llvm};

/// How often the time, the memory and the files are checked.
const TICK: Duration = Duration::from_millis(10);
/// Linux follows no longer chain of interpreters.
const MAX_INTERPRETERS: usize = 6;

/// The reasons for which a program does not start that say nothing about the test.
const OF_THE_HOST: [i32; 6] = [
    libc::EAGAIN,
    libc::EIO,
    libc::EMFILE,
    libc::ENFILE,
    libc::ENOMEM,
    libc::ETXTBSY,
];

pub struct Supervisor<'a> {
    jail: &'a Jail,
    mirror: &'a mut Mirror,
    step: &'a Arc<StepState>,
    launch: &'a Launch,
    usage: Usage,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        jail: &'a Jail,
        mirror: &'a mut Mirror,
        step: &'a Arc<StepState>,
        launch: &'a Launch,
    ) -> Self {
        let usage = Usage::new(step.limits, launch.memory_above);
        Self {
            jail,
            mirror,
            step,
            launch,
            usage,
        }
    }

    /// After a [`Halt`], programs may still run, so the jail must be dropped.
    pub fn run(mut self) -> Result<Result<Exit, FsError>, Halt> {
        let Io {
            stdin,
            stdout,
            stderr,
        } = &self.launch.io;
        self.mirror.refresh(&self.jail.root, &mut self.step.fs());
        let input = sealed(&stdin.read_to_end().unwrap_or_default())?;
        // Where both streams go to one place, one pipe keeps their order.
        let (errors, output) = (io::pipe()?, io::pipe()?);
        let written = if stdout.is_same(stderr) {
            &errors.1
        } else {
            &output.1
        };
        let streams = [input.as_fd(), written.as_fd(), errors.1.as_fd()];
        match self
            .jail
            .init
            .launch(self.launch, streams, self.step.seed != 0)
        {
            Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => {
                return Ok(Err(FsError::ListTooLong));
            }
            launched => launched?,
        }
        let status = self.attend([(&output.0, stdout), (&errors.0, stderr)])?;
        self.hand_back()?;
        Ok(match status {
            _ if status == -libc::E2BIG => Err(FsError::ListTooLong),
            _ if status == -libc::ENOENT => Err(FsError::NotFound),
            _ if OF_THE_HOST.contains(&-status) => {
                return Err(io::Error::from_raw_os_error(-status).into());
            }
            ..0 => Err(FsError::Invalid),
            _ if libc::WIFSIGNALED(status) => Ok(Exit::Signal(libc::WTERMSIG(status))),
            _ => Ok(Exit::Code(libc::WEXITSTATUS(status))),
        })
    }

    /// Answers calls and passes output on, until the program has ended.
    fn attend(&mut self, outputs: [(&io::PipeReader, &Stream); 2]) -> Result<i32, Halt> {
        let jail = self.jail;
        let sources = [
            outputs[0].0.as_fd(),
            outputs[1].0.as_fd(),
            jail.listener.as_fd(),
            jail.init.socket.as_fd(),
        ];
        let timeout = Timespec {
            tv_sec: 0,
            tv_nsec: TICK.subsec_nanos().into(),
        };
        let (mut buffer, mut checked, mut has_ended) = (vec![0; 64 << 10], Instant::now(), false);
        loop {
            let mut polled = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&timeout)))
                .map_err(io::Error::from)?;
            let [has_output @ .., has_call, has_status] = polled.map(|source| source.revents());
            for ((mut pipe, stream), _) in outputs
                .into_iter()
                .zip(has_output)
                .filter(|(_, events)| !events.is_empty())
            {
                let count = pipe.read(&mut buffer)?;
                let _ = stream.write(&buffer[..count]);
            }
            // Only a poll that began after the end is sure to see the last of the output.
            if has_ended && has_output.iter().all(PollFlags::is_empty) {
                return Ok(jail.init.status()?);
            }
            has_ended = !has_status.is_empty();
            if has_call.contains(PollFlags::IN)
                && let Some(call) = jail.listener.receive()
            {
                let answer = self.serve(&call)?;
                self.step.check()?;
                call.answer(answer);
            }
            if checked.elapsed() >= TICK {
                self.check()?;
                checked = Instant::now();
            }
        }
    }

    fn check(&mut self) -> Result<(), Halt> {
        self.step.check()?;
        self.usage.check_memory(&self.jail.root)?;
        self.check_files()
    }

    fn check_files(&self) -> Result<(), Halt> {
        Ok(self
            .usage
            .check_files(&self.jail.root, self.mirror.supplied)?)
    }

    /// Brings the test's file system up to date.
    fn hand_back(&mut self) -> Result<(), Halt> {
        self.check_files()?;
        self.step.fs().use_real_clock();
        collect(self.mirror, &self.jail.root, self.step)
    }

    /// A call proceeds with a path that its process could have changed since the host read it. That
    /// gains it nothing: the host only adds files, and the jail's mounts decide what can be reached.
    fn serve(&mut self, call: &HeldCall) -> Result<Answer, Halt> {
        let root = &self.jail.root;
        let Some(number) = call.number() else {
            return Ok(self.refuse("a 32-bit system call".to_owned(), libc::ENOSYS));
        };
        let Some((_, held)) = HELD.iter().find(|(held, _)| *held == number) else {
            return match number as usize {
                CALL_HOST => self.run_for_stand_in(call),
                _ => Ok(self.refuse(format!("system call {number}"), libc::ENOSYS)),
            };
        };
        match *held {
            Held::Follows(named) => drop(self.reach(call, named, true)?),
            Held::Names(named) => drop(self.reach(call, named, false)?),
            Held::Examines(named, flags) => {
                let follow = call.argument(flags) as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
                self.reach(call, named, follow)?;
            }
            Held::Links(existing, new) => {
                self.reach(call, existing, true)?;
                self.reach(call, new, false)?;
            }
            Held::Removes(named) => {
                // A program that finds the disk full may remove its file before the next check.
                self.check_files()?;
                if let Some(at) = self.reach(call, named, false)? {
                    let listed = self.mirror.list(root, &mut self.step.fs(), &at);
                    self.supplied(listed)?;
                }
                self.mirror.forget_routes();
            }
            Held::Moves(from, to) => {
                for at in [self.reach(call, from, false)?, self.reach(call, to, false)?]
                    .iter()
                    .flatten()
                {
                    let filled = self.mirror.fill(root, &mut self.step.fs(), at);
                    self.supplied(filled)?;
                }
                self.mirror.forget_routes();
            }
            Held::Lists => {
                if let Some(at) = call.link(&format!("fd/{}", call.argument(0) as i32)) {
                    let listed = self.mirror.list(root, &mut self.step.fs(), &at);
                    self.supplied(listed)?;
                }
            }
            Held::Executes(named) => self.prepare_program(call, named)?,
            Held::Starts(Some(flags)) if call.argument(flags) as i32 & NEW_NAMESPACES != 0 => {
                return Ok(self.refuse("a namespace of its own".to_owned(), libc::EPERM));
            }
            Held::Starts(_) => self.usage.add_task(root)?,
            Held::Connects(Some(family))
                if !SOCKET_FAMILIES.contains(&(call.argument(family) as i32)) =>
            {
                return Ok(Answer::Fail(libc::EAFNOSUPPORT));
            }
            Held::Connects(_) => self.usage.add_socket()?,
            Held::Maps => self.usage.add_shared_mapping(call.argument(1)),
        }
        Ok(Answer::Proceed)
    }

    fn refuse(&self, name: String, error: i32) -> Answer {
        self.step.raise_doubt(Unsupported::SystemCall { name });
        Answer::Fail(error)
    }

    /// The absolute path that a call names.
    fn named(&self, call: &HeldCall, argument: PathArgument) -> Result<Option<String>, Halt> {
        let text = call.text(argument.text).map_err(|error| {
            Halt::Broken(format!("cannot read what a jailed program asks for: {error}; the sysctl kernel.yama.ptrace_scope must be below 3"))
        })?;
        Ok(text.and_then(|text| {
            let folder = match argument.folder.map(|index| call.argument(index) as i32) {
                _ if text.starts_with('/') => return Some(text),
                None | Some(libc::AT_FDCWD) => call.link("cwd"),
                Some(descriptor) => call.link(&format!("fd/{descriptor}")),
            };
            Some(path::join(&folder?, &text))
        }))
    }

    fn reach(
        &mut self,
        call: &HeldCall,
        argument: PathArgument,
        follow: bool,
    ) -> Result<Option<String>, Halt> {
        let named = self.named(call, argument)?;
        named.map_or(Ok(None), |named| self.reach_path(call, &named, follow))
    }

    fn reach_path(
        &mut self,
        call: &HeldCall,
        named: &str,
        follow: bool,
    ) -> Result<Option<String>, Halt> {
        let reached =
            self.mirror
                .reach(&self.jail.root, &mut self.step.fs(), named, follow, &|| {
                    call.link("cwd")
                });
        self.supplied(reached)
    }

    fn supplied<T>(&self, result: io::Result<T>) -> Result<T, Halt> {
        result.map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => Unsupported::Limit {
                limit: Limit::Files,
                value: self.step.limits.files,
            }
            .into(),
            _ => error.into(),
        })
    }

    /// Supplies a program and its interpreters.
    fn prepare_program(&mut self, call: &HeldCall, argument: PathArgument) -> Result<(), Halt> {
        let mut next = self.named(call, argument)?;
        for _ in 0..MAX_INTERPRETERS {
            let Some(named) = next else { break };
            let Some(program) = self.reach_path(call, &named, true)? else {
                self.note_missing_program(call, path::file_name(&named))?;
                break;
            };
            next = interpreter_of(&self.jail.root, &program)
                .map(|name| path::join(&self.launch.folder, &name));
        }
        Ok(())
    }

    /// A program that is nowhere on the test's `PATH` may well be on a developer's.
    fn note_missing_program(&mut self, call: &HeldCall, name: &str) -> Result<(), Halt> {
        let search_path = self
            .launch
            .environment
            .get("PATH")
            .map_or("", String::as_str);
        for folder in search_path
            .split(':')
            .filter(|folder| folder.starts_with('/'))
        {
            if self
                .reach_path(call, &path::join(folder, name), true)?
                .is_some()
            {
                return Ok(());
            }
        }
        let name = name.to_owned();
        self.step.raise_doubt(match llvm::is_tool(&name) {
            true => Unsupported::Tool { name },
            false => Unsupported::HostProgram { name },
        });
        Ok(())
    }

    /// Runs one of the sandbox's own programs, such as `sh`, that a program in the jail has started.
    fn run_for_stand_in(&mut self, call: &HeldCall) -> Result<Answer, Halt> {
        let (buffer, length) = (call.argument(0), call.argument(1));
        let program = call
            .link("exe")
            .filter(|program| self.mirror.has_stand_in(program));
        let (Some(program), Ok(memory)) = (program, call.open("mem", true)) else {
            return Ok(Answer::Fail(libc::ENOSYS));
        };
        self.step
            .admit_output(length.min(CALL_BUFFER as u64) as usize);
        self.check()?;
        let Ok(launch) = self.launch_for(call, program, &memory) else {
            return Ok(Answer::Fail(libc::EFAULT));
        };
        let Io { stdout, stderr, .. } = launch.io.clone();
        self.hand_back()?;
        let exit = self.watch_during(|step| process::execute(step, launch))??;
        self.mirror.refresh(&self.jail.root, &mut self.step.fs());
        let printed = [stdout, stderr].map(|stream| stream.read_to_end().unwrap_or_default());
        let lengths = printed.each_ref().map(|bytes| bytes.len().to_ne_bytes());
        let reply = [&lengths[0][..], &lengths[1], &printed[0], &printed[1]].concat();
        if reply.len() > CALL_BUFFER || memory.write_all_at(&reply, buffer).is_err() {
            return Ok(Answer::Fail(libc::EFAULT));
        }
        Ok(Answer::Return(match exit {
            Ok(Exit::Code(code)) => (code & 0xff).into(),
            Ok(Exit::Signal(signal)) => (128 + signal).into(),
            Err(_) => 127,
        }))
    }

    fn launch_for(
        &self,
        call: &HeldCall,
        program: String,
        memory: &std::fs::File,
    ) -> io::Result<Launch> {
        let strings = |name| -> io::Result<Vec<String>> {
            let mut bytes = Vec::new();
            call.open(name, false)?
                .take(process::MAX_ARGUMENTS as u64)
                .read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes)
                .split_terminator('\0')
                .map(String::from)
                .collect())
        };
        let mut input = vec![0; call.argument(1).min(CALL_BUFFER as u64) as usize];
        memory.read_exact_at(&mut input, call.argument(0))?;
        let variables = strings("environ")?;
        let variables = variables
            .iter()
            .filter_map(|variable| variable.split_once('='));
        Ok(Launch {
            path: program,
            arguments: strings("cmdline")?,
            environment: variables
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            folder: call.link("cwd").ok_or(io::ErrorKind::NotFound)?,
            io: Io {
                stdin: Stream::filled(self.step, input.into()),
                stdout: Stream::pipe(self.step),
                stderr: Stream::pipe(self.step),
            },
            depth: self.launch.depth + 1,
            memory_above: self.usage.memory,
            executor: self.launch.executor.clone(),
        })
    }

    /// The jail's other processes go on while the host works, so their limits are still checked.
    fn watch_during<T: Send>(
        &mut self,
        work: impl FnOnce(&Arc<StepState>) -> T + Send,
    ) -> Result<T, Halt> {
        let (step, (sender, receiver)) = (self.step, mpsc::channel());
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || drop(sender.send(work(step))))?;
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(result) => return Ok(result),
                    Err(mpsc::RecvTimeoutError::Disconnected) => {
                        return Err(Halt::Broken("a utility panicked".to_owned()));
                    }
                    Err(mpsc::RecvTimeoutError::Timeout) => self.check().map_err(|halt| {
                        self.jail.init.stop();
                        step.halt(halt)
                    })?,
                }
            }
        })
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Halt::Broken(format!("the jail failed: {error}"))
    }
}
