//! The seccomp filter. Whatever it neither allows nor refuses waits for the host.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF,
};

use super::calls::{FREE, HELD, Held, OPTIONAL};

/// `AUDIT_ARCH_X86_64`. A 32-bit call has other numbers, so none is allowed.
pub const ARCHITECTURE: u32 = 0xc000_003e;

/// Where `struct seccomp_data` has each field.
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

/// The filter as an array of `struct sock_filter`.
pub fn program() -> Vec<u8> {
    let mut program = vec![
        load(ARCHITECTURE_AT),
        if_equal(ARCHITECTURE, 1, 0),
        answer(SECCOMP_RET_USER_NOTIF),
        load(NUMBER_AT),
    ];
    for (number, held) in HELD {
        let shared = (libc::MAP_SHARED | libc::MAP_ANONYMOUS) as u32;
        // The call waits if these bits of this argument have this value.
        let (argument, bits, value) = match *held {
            Held::Maps => (3, shared, shared),
            Held::Examines(_, flags) => (flags as u32, libc::AT_EMPTY_PATH as u32, 0),
            _ => continue,
        };
        program.extend([
            if_equal(*number as u32, 0, 5),
            load(ARGUMENTS_AT + 8 * argument),
            instruction(BPF_ALU | BPF_AND, 0, 0, bits),
            if_equal(value, 0, 1),
            answer(SECCOMP_RET_USER_NOTIF),
            answer(SECCOMP_RET_ALLOW),
        ]);
    }
    let absent = SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
    for (numbers, verdict) in [(FREE, SECCOMP_RET_ALLOW), (OPTIONAL, absent)] {
        // A jump reaches at most this far.
        for numbers in numbers.chunks(u8::MAX.into()) {
            for (number, left) in numbers.iter().zip((0..numbers.len() as u8).rev()) {
                program.push(if_equal(*number as u32, left, (left == 0).into()));
            }
            program.push(answer(verdict));
        }
    }
    program.push(answer(SECCOMP_RET_USER_NOTIF));
    program.concat()
}

fn load(offset: u32) -> [u8; 8] {
    instruction(BPF_LD | BPF_ABS, 0, 0, offset)
}

/// Skips `then` instructions if the loaded word is `value`, and `otherwise` if not.
fn if_equal(value: u32, then: u8, otherwise: u8) -> [u8; 8] {
    instruction(BPF_JMP | BPF_JEQ, then, otherwise, value)
}

fn answer(verdict: u32) -> [u8; 8] {
    instruction(BPF_RET, 0, 0, verdict)
}

fn instruction(code: u32, then: u8, otherwise: u8, operand: u32) -> [u8; 8] {
    let [a, b, c, d] = operand.to_le_bytes();
    [code as u8, 0, then, otherwise, a, b, c, d]
}
