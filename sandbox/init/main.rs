//! The jail's first process, which starts programs for the host. Under any other process id it
//! stands in for one of the sandbox's own programs, such as `sh`.
//!
//! A jail has only the toolchain's C library, so this uses none. It exits at any surprise, and
//! Linux then kills all that is in the jail.

#![no_std]
#![no_main]
#![no_builtins]

mod protocol;

use core::arch::{asm, global_asm};

use protocol::{CALL_BUFFER, CALL_HOST, Header, MAX_REQUEST};

const READ: usize = 0;
const WRITE: usize = 1;
const OPEN: usize = 2;
const CLOSE: usize = 3;
const POLL: usize = 7;
const MMAP: usize = 9;
const SIGACTION: usize = 13;
const SIGPROCMASK: usize = 14;
const DUP2: usize = 33;
const GETPID: usize = 39;
const SENDMSG: usize = 46;
const RECVMSG: usize = 47;
const FORK: usize = 57;
const EXECVE: usize = 59;
const WAIT4: usize = 61;
const KILL: usize = 62;
const FCNTL: usize = 72;
const CHDIR: usize = 80;
const UMASK: usize = 95;
const GETRLIMIT: usize = 97;
const SETSID: usize = 112;
const CAPSET: usize = 126;
const PERSONALITY: usize = 135;
const PRCTL: usize = 157;
const SETRLIMIT: usize = 160;
const MOUNT: usize = 165;
const EXIT_GROUP: usize = 231;
const SIGNALFD4: usize = 289;
const SECCOMP: usize = 317;
const CLOSE_RANGE: usize = 436;

const CLOSE_ON_EXEC: usize = 0o2000000;
const SIGCHLD_SET: u64 = 1 << 16;
/// `__WALL`: wait for a child whatever signal it ends with.
const ANY_CHILD: usize = 0x4000_0000;

global_asm!(".globl _start", "_start:", "mov rdi, rsp", "call {}", sym main);

/// Makes a system call, and gives its result or its negated error number.
macro_rules! call {
    ($number:expr $(, $argument:expr)*) => {{
        let given = [$($argument as usize,)* 0, 0, 0, 0, 0, 0];
        system_call($number, given[0], given[1], given[2], given[3], given[4], given[5])
    }};
}

fn system_call(number: usize, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> isize {
    let result;
    // SAFETY: each caller passes addresses of memory that is as large as that call needs.
    unsafe {
        asm!("syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, in("r8") e, in("r9") f, out("rcx") _, out("r11") _, options(nostack));
    }
    result
}

/// `struct msghdr`.
#[repr(C)]
struct Message {
    name: [usize; 2],
    vector: *const [usize; 2],
    vectors: usize,
    rights: *mut Rights,
    rights_length: usize,
    flags: usize,
}

/// A `struct cmsghdr` that carries descriptors.
#[repr(C)]
struct Rights {
    length: usize,
    level_and_kind: [i32; 2],
    descriptors: [i32; 4],
}

/// `stack` holds the number of arguments and then the arguments.
unsafe extern "C" fn main(stack: *const usize) -> ! {
    if call!(GETPID) != 1 {
        stand_in();
    }
    // The arguments name the devices that are the host's own. Root could change their modes.
    // SAFETY: Linux starts a program with this layout.
    for device in unsafe { core::slice::from_raw_parts(stack.add(2), *stack - 1) } {
        // Remount this bind mount read-only, with no programs and no set-id bits.
        need(
            call!(MOUNT, 0, *device, 0, 0x102b),
            "cannot protect the devices",
        );
    }
    let (version, nothing) = ([0x2008_0522u32, 0], [0u64; 3]);
    need(
        call!(CAPSET, &raw const version, &raw const nothing),
        "cannot drop capabilities",
    );
    need(
        call!(CLOSE_RANGE, 3, u32::MAX),
        "Linux 5.9 or later is needed",
    );
    call!(DUP2, 2, 1);
    let host = need(call!(FCNTL, 0, 1030, 3), "no descriptor"); // F_DUPFD_CLOEXEC
    forget_the_host();

    let buffer = map(MAX_REQUEST, false);
    let pointers = map(8 * (MAX_REQUEST + 2), false).cast::<usize>();
    let failure = map(8, true).cast::<isize>();
    confine(host, buffer);
    let children = SIGCHLD_SET;
    call!(SIGPROCMASK, 0, &raw const children, 0, 8);
    let signals = need(
        call!(SIGNALFD4, -1isize, &raw const children, 8, CLOSE_ON_EXEC),
        "no signalfd",
    );
    loop {
        let mut header = Header {
            length: 0,
            arguments: 0,
            variables: 0,
            randomizes: 0,
        };
        let mut rights = Rights {
            length: 0,
            level_and_kind: [0; 2],
            descriptors: [0; 4],
        };
        let size = size_of::<Header>();
        // The flag is MSG_CMSG_CLOEXEC.
        let received = transfer(
            RECVMSG,
            host,
            (&raw mut header).cast(),
            size,
            &mut rights,
            0x4000_0000,
        );
        if received != size as isize || header.length > MAX_REQUEST {
            exit(0);
        }
        receive(host, buffer, header.length);
        // SAFETY: the page is mapped, and the child that shares it has not started or has ended.
        unsafe { failure.write_volatile(0) };
        let child = need(call!(FORK), "cannot start a process");
        if child == 0 {
            // SAFETY: the buffers hold any request, and the host sends as many strings as it says.
            unsafe { failure.write_volatile(become_program(&header, &rights, buffer, pointers)) };
            exit(127);
        }
        for descriptor in &rights.descriptors[..3] {
            call!(CLOSE, *descriptor);
        }
        let status = wait_for(child, host, signals);
        // SAFETY: as above.
        let answer = match unsafe { failure.read_volatile() } {
            0 => status as isize,
            error => error,
        };
        call!(WRITE, host, &raw const answer, 8);
    }
}

/// Resets what a process inherits, so that the user's shell has no say in an outcome.
fn forget_the_host() {
    // No other process may trace this one or open its descriptors: PR_SET_DUMPABLE.
    need(call!(PRCTL, 4, 0), "cannot refuse tracing");
    call!(UMASK, 0o022);
    let default_action = [0usize; 4];
    for signal in 1..65 {
        call!(SIGACTION, signal, &raw const default_action, 0, 8);
    }
    // The stack, core files and open files. A core limit of 1 also keeps the host's crash reporter away.
    for (resource, soft, hard) in &[(3, 8 << 20, usize::MAX), (4, 1, 1), (7, 1024, 1024)] {
        let mut limits = [0usize; 2];
        call!(GETRLIMIT, *resource, &raw mut limits);
        limits = [limits[1].min(*soft), limits[1].min(*hard)];
        need(
            call!(SETRLIMIT, *resource, &raw const limits),
            "cannot set a limit",
        );
    }
}

/// Installs the host's filter, and hands the host its listener and the root folder.
fn confine(host: usize, buffer: *mut u8) {
    let mut length = 0usize;
    receive(host, (&raw mut length).cast(), 8);
    receive(host, buffer, length);
    let root = need(call!(OPEN, c"/".as_ptr(), CLOSE_ON_EXEC), "cannot open /");
    let program = [length / 8, buffer as usize];
    // Ask for a listener. From Linux 5.19, a signal need not interrupt a call that the host holds.
    let mut listener = call!(SECCOMP, 1, 8 | 32, &raw const program);
    if listener < 0 {
        listener = call!(SECCOMP, 1, 8, &raw const program);
    }
    let listener = need(listener, "cannot install a seccomp filter with a listener");
    let descriptors = [root as i32, listener as i32, 0, 0];
    let mut rights = Rights {
        length: 24,
        level_and_kind: [1, 1],
        descriptors,
    };
    need(
        transfer(SENDMSG, host, buffer, 1, &mut rights, 0),
        "the host is gone",
    );
    call!(CLOSE, root);
    call!(CLOSE, listener);
}

/// Returns only if the program cannot start, with the negated error number.
unsafe fn become_program(
    header: &Header,
    rights: &Rights,
    mut next: *mut u8,
    pointers: *mut usize,
) -> isize {
    let mut string = || {
        let start = next as usize;
        // SAFETY: the caller's promise.
        unsafe {
            while next.read_volatile() != 0 {
                next = next.add(1);
            }
            next = next.add(1);
        }
        start
    };
    let (folder, path) = (string(), string());
    let end = header.arguments + header.variables + 1;
    for index in 0..=end {
        let ends_list = index == header.arguments || index == end;
        // SAFETY: the caller's promise.
        unsafe {
            pointers
                .add(index)
                .write(if ends_list { 0 } else { string() })
        };
    }
    for (standard, descriptor) in rights.descriptors[..3].iter().enumerate() {
        call!(DUP2, *descriptor, standard);
    }
    let no_signals = 0u64;
    call!(SIGPROCMASK, 2, &raw const no_signals, 0, 8);
    call!(SETSID);
    if header.randomizes == 0 {
        call!(PERSONALITY, 0x40000);
    }
    match call!(CHDIR, folder) {
        0 => call!(
            EXECVE,
            path,
            pointers,
            pointers.wrapping_add(header.arguments + 1)
        ),
        error => error,
    }
}

/// Gives the status of `child`, once it has ended and all that it left behind is dead too.
fn wait_for(child: usize, host: usize, signals: usize) -> i32 {
    let mut status = 0i32;
    loop {
        // Do not block: WNOHANG.
        let ended = call!(WAIT4, -1isize, &raw mut status, ANY_CHILD | 1);
        // A child that asked to be traced reports its stops too.
        if ended == child as isize && status & 0xff != 0x7f {
            break;
        } else if ended <= 0 {
            // Each is a `struct pollfd` that waits for input.
            let mut watched = [[host as i32, 1], [signals as i32, 1]];
            if call!(POLL, &raw mut watched, 2, -1isize) < 0 || watched[0][1] != 1 {
                exit(0);
            }
            let mut record = core::mem::MaybeUninit::<[u8; 128]>::uninit();
            call!(READ, signals, record.as_mut_ptr(), 128);
        }
    }
    call!(KILL, -1isize, 9);
    while call!(WAIT4, -1isize, 0, ANY_CHILD) > 0 {}
    status
}

fn stand_in() -> ! {
    let (buffer, mut length) = (map(CALL_BUFFER, false), 0);
    while let count @ 1.. = call!(READ, 0, buffer.wrapping_add(length), CALL_BUFFER - length) {
        length += count as usize;
    }
    let code = need(call!(CALL_HOST, buffer, length), "the host does not answer");
    let mut next = buffer.wrapping_add(16);
    for descriptor in 1..3 {
        // SAFETY: the buffer is mapped and aligned.
        let mut left = unsafe { buffer.cast::<usize>().add(descriptor - 1).read_volatile() };
        while left > 0 {
            let count = need(call!(WRITE, descriptor, next, left), "cannot write");
            (next, left) = (next.wrapping_add(count), left - count);
        }
    }
    exit(code)
}

/// Sends or receives bytes together with descriptors.
fn transfer(
    number: usize,
    socket: usize,
    bytes: *mut u8,
    length: usize,
    rights: &mut Rights,
    flags: usize,
) -> isize {
    let vector = [bytes as usize, length];
    let rights_length = if number == SENDMSG {
        rights.length
    } else {
        size_of::<Rights>()
    };
    let mut message = Message {
        name: [0; 2],
        vector: &vector,
        vectors: 1,
        rights,
        rights_length,
        flags: 0,
    };
    call!(number, socket, &raw mut message, flags)
}

fn receive(socket: usize, mut bytes: *mut u8, mut left: usize) {
    while left > 0 {
        let count @ 1.. = call!(READ, socket, bytes, left) else {
            exit(0)
        };
        (bytes, left) = (bytes.wrapping_add(count as usize), left - count as usize);
    }
}

/// Anonymous memory that costs nothing until it is touched.
fn map(length: usize, is_shared: bool) -> *mut u8 {
    let flags = if is_shared { 0x4021 } else { 0x4022 };
    need(call!(MMAP, 0, length, 3, flags, -1isize), "out of memory") as *mut u8
}

fn need(result: isize, problem: &str) -> usize {
    if result < 0 {
        call!(WRITE, 2, problem.as_ptr(), problem.len());
        exit(126);
    }
    result as usize
}

fn exit(code: usize) -> ! {
    loop {
        call!(EXIT_GROUP, code);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(126)
}
