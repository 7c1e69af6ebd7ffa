//! Finds the loops that the watchdog could not stop.
//!
//! The watchdog stops a process by making its memory inaccessible, so that its next load or store
//! traps. A loop that never touches memory would run on, and `rewrite` adds a store to each such loop.
//!
//! A loop is left alone if two things hold. Every path through its body loads or stores. And at least
//! one path stores or calls a function: otherwise Cranelift may load the value once, before the loop.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use wasmparser::{FunctionBody, Operator};
use wasmtime::Result;

/// The opcodes of the scalar loads and stores.
const LOADS: RangeInclusive<u8> = 0x28..=0x35;
const STORES: RangeInclusive<u8> = 0x36..=0x3e;

/// What is known of all the paths that lead to one instruction. Each loop that encloses the
/// instruction is named by its nesting depth, and a path is followed from the start of that loop.
#[derive(Clone, Copy)]
struct Paths {
    /// In loops at this depth or deeper, some path has not touched memory yet.
    quiet_from: usize,
    /// In loops less deep than this, some path has stored or called a function.
    written_below: usize,
}

impl Paths {
    const NONE: Self = Self {
        quiet_from: usize::MAX,
        written_below: 0,
    };

    fn join(self, other: Self) -> Self {
        Self {
            quiet_from: self.quiet_from.min(other.quiet_from),
            written_below: self.written_below.max(other.written_below),
        }
    }
}

/// An open block, loop or `if`.
struct Frame {
    /// Where it is in the module, if it is a loop.
    loop_at: Option<usize>,
    /// The paths that branch to it, if there are any.
    branches: Option<Paths>,
    /// The paths that an `if` does not take.
    otherwise: Paths,
}

/// The offsets in `wasm` of the loops of `body` that need an access added.
pub fn quiet_loops(wasm: &[u8], body: &FunctionBody) -> Result<BTreeSet<usize>> {
    let frame = |loop_at, otherwise| Frame {
        loop_at,
        branches: None,
        otherwise,
    };
    let mut frames = vec![frame(None, Paths::NONE)];
    let (mut paths, mut loops) = (Paths::NONE, BTreeSet::new());
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        let offset = offset as usize;
        let depth = frames.len();
        let mut branch = |label: u32| {
            if let Some(target) = frames.iter_mut().nth_back(label as usize) {
                target.branches = Some(target.branches.map_or(paths, |old| old.join(paths)));
            }
        };
        match operator {
            Operator::Block { .. } => frames.push(frame(None, Paths::NONE)),
            Operator::If { .. } => frames.push(frame(None, paths)),
            Operator::Loop { .. } => {
                frames.push(frame(Some(offset), Paths::NONE));
                paths.quiet_from = paths.quiet_from.min(depth);
                paths.written_below = paths.written_below.min(depth);
            }
            Operator::Else => {
                branch(0);
                paths = std::mem::replace(&mut frames[depth - 1].otherwise, Paths::NONE);
            }
            Operator::End => {
                let Some(ended) = frames.pop() else { break };
                let depth = frames.len();
                match (ended.loop_at, ended.branches) {
                    (Some(start), Some(round)) => {
                        if round.quiet_from <= depth || round.written_below <= depth {
                            loops.insert(start);
                        }
                    }
                    (None, Some(branches)) => paths = paths.join(branches),
                    (_, None) => {}
                }
                paths = paths.join(ended.otherwise);
            }
            Operator::BrIf { relative_depth } => branch(relative_depth),
            Operator::Br { relative_depth } => {
                branch(relative_depth);
                paths = Paths::NONE;
            }
            Operator::BrTable { targets } => {
                for label in targets.targets() {
                    branch(label?);
                }
                branch(targets.default());
                paths = Paths::NONE;
            }
            Operator::Return | Operator::Unreachable => paths = Paths::NONE,
            // A call is no access, since its callee may make none.
            Operator::Call { .. } | Operator::CallIndirect { .. } => paths.written_below = depth,
            _ if LOADS.contains(&wasm[offset]) => paths.quiet_from = usize::MAX,
            _ if STORES.contains(&wasm[offset]) => {
                paths.quiet_from = usize::MAX;
                paths.written_below = depth;
            }
            _ => {}
        }
    }
    Ok(loops)
}
