//! Writes the bitcode of an empty amdgcn module.
//!
//! It has no identification block and only records that LLVM has read since version 5, so every
//! toolchain accepts it, and upgrades the data layout to its own.

use std::sync::LazyLock;

const TRIPLE: &str = "amdgcn-amd-amdhsa";
const DATA_LAYOUT: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-\
    v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-\
    S32-A5-G1-ni:7";

const ENTER_BLOCK: u32 = 1;
const END_BLOCK: u32 = 0;
const PLAIN_RECORD: u32 = 3;
const ID_BITS: u32 = 2;
const MODULE_BLOCK: u32 = 8;
const VERSION_RECORD: u32 = 1;
const TRIPLE_RECORD: u32 = 2;
const DATA_LAYOUT_RECORD: u32 = 3;

pub(super) fn empty_module() -> &'static [u8] {
    static MODULE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut block = Bits::default();
        block.record(VERSION_RECORD, &[2]);
        block.record(TRIPLE_RECORD, TRIPLE.as_bytes());
        block.record(DATA_LAYOUT_RECORD, DATA_LAYOUT.as_bytes());
        block.fixed(END_BLOCK, ID_BITS);
        let block = block.into_words();

        let mut header = Bits::default();
        header.fixed(ENTER_BLOCK, ID_BITS);
        header.variable(MODULE_BLOCK, 8);
        header.variable(ID_BITS, 4);
        let words = (block.len() as u32 / 4).to_le_bytes();
        [b"BC\xc0\xde", &header.into_words()[..], &words, &block].concat()
    });
    &MODULE
}

#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    count: usize,
}

impl Bits {
    fn fixed(&mut self, value: u32, width: u32) {
        for bit in 0..width {
            self.bytes.resize(self.count / 8 + 1, 0);
            self.bytes[self.count / 8] |= ((value >> bit & 1) as u8) << (self.count % 8);
            self.count += 1;
        }
    }

    /// Writes `width` bits at a time, the highest of which says that more follow.
    fn variable(&mut self, mut value: u32, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn record(&mut self, code: u32, operands: &[u8]) {
        self.fixed(PLAIN_RECORD, ID_BITS);
        self.variable(code, 6);
        self.variable(operands.len() as u32, 6);
        for &operand in operands {
            self.variable(operand.into(), 6);
        }
    }

    fn into_words(mut self) -> Vec<u8> {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.bytes
    }
}
