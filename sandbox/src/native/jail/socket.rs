//! Passes descriptors over a Unix socket.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// A control message with room for `N` descriptors.
#[repr(C)]
struct Rights<const N: usize> {
    header: libc::cmsghdr,
    descriptors: [i32; N],
}

impl<const N: usize> Rights<N> {
    const LENGTH: usize = size_of::<libc::cmsghdr>() + N * size_of::<i32>();

    fn new(descriptors: [i32; N]) -> Self {
        // SAFETY: it is a C structure of integers.
        let mut header: libc::cmsghdr = unsafe { std::mem::zeroed() };
        header.cmsg_len = Self::LENGTH as _;
        (header.cmsg_level, header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        Self {
            header,
            descriptors,
        }
    }

    /// Calls `transfer` with a message of these rights and `bytes`.
    fn with_message(
        &mut self,
        bytes: &mut [u8],
        transfer: impl Fn(&mut libc::msghdr) -> isize,
    ) -> io::Result<()> {
        let mut vector = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: bytes.len(),
        };
        // SAFETY: it is a C structure of integers and pointers.
        let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
        (message.msg_iov, message.msg_iovlen) = (&raw mut vector, 1);
        (message.msg_control, message.msg_controllen) =
            (std::ptr::from_mut(self).cast(), size_of::<Self>() as _);
        loop {
            match usize::try_from(transfer(&mut message)).map_err(|_| io::Error::last_os_error()) {
                Ok(count) if count == bytes.len() && message.msg_controllen != 0 => return Ok(()),
                Ok(_) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

pub fn send<const N: usize>(
    socket: &UnixStream,
    bytes: &mut [u8],
    descriptors: [BorrowedFd; N],
) -> io::Result<()> {
    let mut rights = Rights::new(descriptors.map(|descriptor| descriptor.as_raw_fd()));
    // SAFETY: the message points at memory that outlives the call.
    rights.with_message(bytes, |message| unsafe {
        libc::sendmsg(socket.as_raw_fd(), message, libc::MSG_NOSIGNAL)
    })
}

/// Receives one byte and `N` descriptors.
pub fn receive<const N: usize>(socket: &UnixStream) -> io::Result<[OwnedFd; N]> {
    let mut rights = Rights::new([-1; N]);
    // SAFETY: the message points at memory that outlives the call.
    rights.with_message(&mut [0], |message| unsafe {
        libc::recvmsg(socket.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC)
    })?;
    if rights.descriptors.contains(&-1) {
        return Err(io::Error::from_raw_os_error(libc::EMFILE));
    }
    // SAFETY: Linux has just opened these for this process.
    Ok(rights
        .descriptors
        .map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) }))
}
