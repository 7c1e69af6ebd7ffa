//! Starts and ends a jail, and talks to its first process.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::fs::{MemfdFlags, SealFlags};

use super::listener::Listener;
use super::protocol::{Header, MAX_REQUEST};
use super::root::Root;
use super::{INIT, filter, socket};
use crate::native::mounts::Bind;
use crate::process::Launch;

/// The fields are dropped in this order, so that nothing waits for the listener as the jail ends.
pub struct Jail {
    pub listener: Listener,
    pub root: Root,
    pub init: Init,
}

/// The jail's first process. Dropping it ends all that runs in the jail, and waits for that.
pub struct Init {
    pub socket: UnixStream,
    bubblewrap: Child,
}

const INIT_PATH: &str = "/dev/init";
const DEVICES: [&str; 3] = ["/dev/null", "/dev/random", "/dev/urandom"];
const LINKS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

impl Jail {
    /// `size` bounds the bytes of the jail's own files.
    pub fn start(bubblewrap: Option<&Path>, binds: &[Bind], size: u64) -> Result<Self, String> {
        let mut init =
            Init::start(bubblewrap, binds, size).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => {
                    "native toolchains run only in a jail, which needs bubblewrap; \
                 install the package `bubblewrap`, or use a pack"
                        .to_owned()
                }
                _ => format!("cannot start bubblewrap: {error}"),
            })?;
        let filter = filter::program();
        let greeted = (&init.socket)
            .write_all(&[&filter.len().to_ne_bytes()[..], &filter].concat())
            .and_then(|()| socket::receive(&init.socket));
        match greeted {
            Ok([root, listener]) => Ok(Self {
                listener: Listener::new(listener),
                root: Root::new(root).map_err(|error| explain(&error.to_string()))?,
                init,
            }),
            Err(error) => {
                init.stop();
                let mut said = String::new();
                if let Some(mut stderr) = init.bubblewrap.stderr.take() {
                    let _ = stderr.read_to_string(&mut said);
                }
                Err(explain(&if said.is_empty() {
                    error.to_string()
                } else {
                    said
                }))
            }
        }
    }

    /// The paths that a jail has from its start, and that are not the test's to change.
    pub fn fixtures(binds: &[Bind]) -> impl Iterator<Item = &str> {
        let own = DEVICES
            .into_iter()
            .chain(LINKS.map(|(at, _)| at))
            .chain([INIT_PATH, "/proc"]);
        own.chain(binds.iter().map(|bind| bind.at.as_str()))
    }
}

impl Init {
    fn start(bubblewrap: Option<&Path>, binds: &[Bind], size: u64) -> io::Result<Self> {
        let (socket, far_end) = UnixStream::pair()?;
        let mut command = Command::new(bubblewrap.unwrap_or(Path::new("bwrap")));
        // `--die-with-parent` would tie the jail to this thread. The first process exits when its
        // socket closes, which also happens if this process is killed.
        command.args([
            "--unshare-all",
            "--unshare-user",
            "--as-pid-1",
            "--new-session",
            "--clearenv",
        ]);
        command.args([
            "--uid",
            "1000",
            "--gid",
            "1000",
            "--hostname",
            "repro",
            "--cap-drop",
            "ALL",
        ]);
        command.args(["--size", &size.to_string(), "--tmpfs", "/", "--chdir", "/"]);
        for Bind { host, at } in binds {
            command.arg("--ro-bind").arg(host).arg(at);
        }
        for device in DEVICES {
            command.args(["--dev-bind", device, device]);
        }
        for (at, target) in LINKS {
            command.args(["--symlink", target, at]);
        }
        command.args(["--proc", "/proc", "--remount-ro", "/proc"]);
        command.args(["--perms", "0555", "--file", "1", INIT_PATH]);
        // To Linux, root's jail is still the owner of the host's devices. The first process makes
        // their mounts read-only and then drops this capability.
        match rustix::process::geteuid().is_root() {
            true => command
                .args(["--cap-add", "CAP_SYS_ADMIN", INIT_PATH])
                .args(DEVICES),
            false => command.arg(INIT_PATH),
        };
        command
            .stdin(OwnedFd::from(far_end))
            .stdout(sealed(INIT)?)
            .stderr(Stdio::piped());
        let bubblewrap = command.process_group(0).spawn()?;
        Ok(Self { socket, bubblewrap })
    }

    /// Starts a program with these standard streams. The socket is readable once it has ended.
    pub fn launch(
        &self,
        launch: &Launch,
        streams: [BorrowedFd; 3],
        randomizes: bool,
    ) -> io::Result<()> {
        let variables = launch
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let names = [&launch.folder, &launch.path]
            .into_iter()
            .chain(&launch.arguments);
        let mut strings = Vec::new();
        for string in names.cloned().chain(variables) {
            // As in C, a string ends at its first zero byte.
            strings.extend(string.bytes().take_while(|byte| *byte != 0).chain([0]));
        }
        if strings.len() > MAX_REQUEST {
            return Err(io::ErrorKind::ArgumentListTooLong.into());
        }
        let header = Header {
            length: strings.len(),
            arguments: launch.arguments.len(),
            variables: launch.environment.len(),
            randomizes: randomizes.into(),
        };
        // SAFETY: the header is four integers with no padding.
        let mut header: [u8; size_of::<Header>()] = unsafe { std::mem::transmute(header) };
        socket::send(&self.socket, &mut header, streams)?;
        (&self.socket).write_all(&strings)
    }

    /// Ends all that runs in the jail.
    pub fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    /// The program's wait status, or the negated number of the error that kept it from starting.
    pub fn status(&self) -> io::Result<i32> {
        let mut answer = [0; 8];
        (&self.socket).read_exact(&mut answer)?;
        Ok(i64::from_ne_bytes(answer) as i32)
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        self.stop();
        let _ = self.bubblewrap.wait();
    }
}

/// A file in memory that nobody can change.
pub fn sealed(content: &[u8]) -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let mut file = File::from(rustix::fs::memfd_create("input", flags)?);
    file.write_all(content)?;
    file.rewind()?;
    rustix::fs::fcntl_add_seals(
        &file,
        SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK,
    )?;
    Ok(file)
}

fn explain(problem: &str) -> String {
    let mentions = |words: &[&str]| words.iter().any(|word| problem.contains(word));
    let advice = if mentions(&["Unknown option"]) {
        "Install bubblewrap 0.7 or later"
    } else if mentions(&[
        "namespace",
        "uid map",
        "RTM_NEW",
        "mount proc",
        "not permitted",
    ]) {
        "This host forbids the user namespaces that it needs. In a container, start that with \
         --privileged. On Ubuntu, give bwrap an AppArmor profile that allows `userns`. Elsewhere, set \
         the sysctl user.max_user_namespaces above 0 and kernel.unprivileged_userns_clone to 1"
    } else {
        "It needs Linux 5.9 and bubblewrap 0.7, or later ones"
    };
    format!(
        "cannot start the jail, and native toolchains never run without one: {}. {advice}. Packs need no jail.",
        problem.trim()
    )
}
