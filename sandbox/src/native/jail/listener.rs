//! Receives the system calls that the filter holds, and looks into the processes that made them.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use super::filter::ARCHITECTURE;

pub struct Listener(OwnedFd);

/// A system call that waits for its answer.
pub struct HeldCall<'a> {
    listener: &'a Listener,
    notice: libc::seccomp_notif,
}

pub enum Answer {
    /// Linux carries the call out.
    Proceed,
    Return(i64),
    Fail(i32),
}

const PAGE: usize = 4096;

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        // From Linux 6.6 the two sides can take turns on one core, which is several times faster.
        // SAFETY: this request takes its flags by value.
        unsafe {
            libc::ioctl(
                descriptor.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                1usize,
            )
        };
        Self(descriptor)
    }

    /// The next call, once the listener is readable. There is none if its process died meanwhile.
    pub fn receive(&self) -> Option<HeldCall<'_>> {
        // SAFETY: it is a C structure of integers, and Linux wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills in that structure.
        let result = unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut notice,
            )
        };
        (result == 0).then_some(HeldCall {
            listener: self,
            notice,
        })
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl HeldCall<'_> {
    /// The call's number, unless it is a 32-bit one.
    pub fn number(&self) -> Option<libc::c_long> {
        (self.notice.data.arch == ARCHITECTURE).then_some(self.notice.data.nr.into())
    }

    pub fn argument(&self, index: usize) -> u64 {
        self.notice.data.args[index]
    }

    /// The string that an argument points at. Where there is none, Linux will say so itself.
    pub fn text(&self, index: usize) -> io::Result<Option<String>> {
        let (mut bytes, mut length) = ([0; PAGE], 0);
        let start = self.argument(index) as usize;
        while start != 0 && length < bytes.len() {
            // The page after the string's end may not be mapped.
            let address = start.wrapping_add(length);
            let wanted = (PAGE - address % PAGE).min(bytes.len() - length);
            let here = libc::iovec {
                iov_base: bytes[length..].as_mut_ptr().cast(),
                iov_len: wanted,
            };
            let there = libc::iovec {
                iov_base: address as *mut _,
                iov_len: wanted,
            };
            // SAFETY: `here` lies within `bytes`, and `there` is in another process.
            let count =
                unsafe { libc::process_vm_readv(self.notice.pid as i32, &here, 1, &there, 1, 0) };
            if count <= 0 {
                let error = io::Error::last_os_error();
                let is_callers_fault =
                    matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH));
                return if is_callers_fault {
                    Ok(None)
                } else {
                    Err(error)
                };
            }
            length += count as usize;
            if let Ok(text) = std::ffi::CStr::from_bytes_until_nul(&bytes[..length]) {
                return Ok(text
                    .to_str()
                    .ok()
                    .filter(|_| self.is_waiting())
                    .map(String::from));
            }
        }
        Ok(None)
    }

    /// Where a link in the caller's folder of `/proc` leads, as a path in the jail.
    pub fn link(&self, name: &str) -> Option<String> {
        let target = std::fs::read_link(format!("/proc/{}/{name}", self.notice.pid)).ok()?;
        let target = target.into_os_string().into_string().ok();
        target.filter(|target| target.starts_with('/') && self.is_waiting())
    }

    /// Opens a file in the caller's folder of `/proc`.
    pub fn open(&self, name: &str, write: bool) -> io::Result<File> {
        let file = File::options()
            .read(true)
            .write(write)
            .open(format!("/proc/{}/{name}", self.notice.pid))?;
        self.is_waiting()
            .then_some(file)
            .ok_or(io::ErrorKind::NotFound.into())
    }

    /// While the call waits, its process id cannot have passed to a process of the host.
    fn is_waiting(&self) -> bool {
        let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
        // SAFETY: this request reads one integer.
        unsafe {
            libc::ioctl(
                self.listener.0.as_raw_fd(),
                request,
                &raw const self.notice.id,
            ) == 0
        }
    }

    /// A process that has died needs no answer, so this cannot fail.
    pub fn answer(self, answer: Answer) {
        let (val, error, flags) = match answer {
            Answer::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Return(value) => (value, 0, 0),
            Answer::Fail(error) => (0, -error, 0),
        };
        let response = libc::seccomp_notif_resp {
            id: self.notice.id,
            val,
            error,
            flags,
        };
        let listener = self.listener.0.as_raw_fd();
        // SAFETY: this request reads that structure.
        unsafe {
            libc::ioctl(
                listener,
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw const response,
            )
        };
    }
}
