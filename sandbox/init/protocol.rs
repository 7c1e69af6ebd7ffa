//! What the host and the jail's first process say to each other. Both compile this file.
//!
//! The host sends the length of the seccomp filter and then the filter. The first process answers
//! with descriptors of the jail's root and of the filter's listener. From then on the host sends a
//! [`Header`] with the three standard streams, then the strings, and gets back an `i64`: the wait
//! status, or the negated error number if the program could not start.

/// What precedes the folder, the path, the arguments and the variables, each ended by a zero byte.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Header {
    pub length: usize,
    pub arguments: usize,
    pub variables: usize,
    /// Whether addresses are randomized, as 0 or 1.
    pub randomizes: usize,
}

/// The most bytes that may follow a [`Header`].
pub const MAX_REQUEST: usize = 4 << 20;

/// The number of a system call that Linux does not have. A stand-in for one of the sandbox's own
/// programs makes it with the address of a buffer and the length of its input there. The host runs
/// the program, fills the buffer with two `usize` lengths, stdout and stderr, and returns the exit code.
pub const CALL_HOST: usize = 0x7270;
pub const CALL_BUFFER: usize = 1 << 30;
