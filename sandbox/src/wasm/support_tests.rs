//! The routines of `support.wat`, against Rust's own.

use wasmtime::{Engine, Instance, Memory, Module, Store, WasmParams, WasmResults};

const SIZE: usize = 100_000;

struct Support {
    store: Store<()>,
    instance: Instance,
    memory: Memory,
    /// What the memory should hold.
    model: Vec<u8>,
}

impl Support {
    fn new() -> Self {
        let engine = Engine::default();
        let module = Module::new(
            &engine,
            wat::parse_str(include_str!("support.wat")).unwrap(),
        );
        let mut store = Store::new(&engine, ());
        let instance = Instance::new(&mut store, &module.unwrap(), &[]).unwrap();
        let memory = instance.get_memory(&mut store, "memory").unwrap();
        Self {
            store,
            instance,
            memory,
            model: Vec::new(),
        }
    }

    fn scramble(&mut self, size: usize) {
        self.model = vec![0; size];
        blake3::Hasher::new().finalize_xof().fill(&mut self.model);
    }

    /// Calls a routine on the model's bytes, and checks that it changes them as `expected` does.
    fn call<P: WasmParams, R: WasmResults>(
        &mut self,
        name: &str,
        parameters: P,
        expected: impl FnOnce(&mut [u8]),
    ) -> R {
        self.memory.write(&mut self.store, 0, &self.model).unwrap();
        let function = self.instance.get_typed_func(&mut self.store, name).unwrap();
        let result = function.call(&mut self.store, parameters).unwrap();
        expected(&mut self.model);
        assert!(
            self.memory.data(&self.store).starts_with(&self.model),
            "{name}"
        );
        result
    }
}

#[test]
fn byte_routines_hold_for_every_size_and_overlap() {
    let mut support = Support::new();
    for (size, to) in (0..100).flat_map(|size| (60..140).map(move |to| (size, to))) {
        let (length, address) = (size as u32, to as u32);
        support.scramble(400);
        let moved: u32 = support.call("memmove", (address, 100, length), |bytes| {
            bytes.copy_within(100..100 + size, to)
        });
        let filled: u32 = support.call("memset", (address, 0x107, length), |bytes| {
            bytes[to..to + size].fill(7)
        });
        support.model[to + size] = 0;
        let counted: u32 = support.call("strlen", address, |_| {});
        assert_eq!([moved, filled, counted], [address, address, length]);

        support.model[250..].fill(7);
        let compare = |support: &mut Support, length| -> i32 {
            support.call("memcmp", (address, 250, length), |_| {})
        };
        assert_eq!(
            [
                compare(&mut support, length),
                compare(&mut support, length + 9)
            ],
            [0, -7]
        );
    }
}

#[test]
fn sorting_holds_for_short_and_long_arrays() {
    let mut support = Support::new();
    for count in (0..300).chain([16_431, 16_432, 40_000]) {
        support.scramble(SIZE);
        let end = 2 + 2 * count;
        support.call::<_, ()>("sort16", (2, end as u32, 0), |bytes| {
            let (numbers, _) = bytes[2..end].as_chunks_mut();
            numbers.sort_by_key(|number| u16::from_le_bytes(*number));
        });
    }
}

#[test]
fn a_word_is_found_only_within_the_count() {
    let mut support = Support::new();
    support.scramble(400);
    for (count, index) in (0..20).flat_map(|count| (0..20).map(move |index| (count, index))) {
        let wanted = u32::from_le_bytes(support.model.as_chunks().0[1 + index as usize]);
        let found: u32 = support.call("wmemchr", (4, wanted, count), |_| {});
        assert_eq!(found, if index < count { 4 + 4 * index } else { 0 });
    }
}

#[test]
fn wide_products_hold() {
    let mut support = Support::new();
    support.scramble(400);
    let random = support.model.as_chunks().0.iter().copied();
    let edges = [0, 1, u32::MAX.into(), u64::MAX.into(), u128::MAX];
    let numbers = Vec::from_iter(random.map(u128::from_le_bytes).chain(edges));
    for (a, b) in (numbers.iter()).flat_map(|a| numbers.iter().map(move |b| (*a, *b))) {
        let halves = (8, a as u64, (a >> 64) as u64, b as u64, (b >> 64) as u64);
        support.call::<_, ()>("multiply128", halves, |bytes| {
            bytes[8..24].copy_from_slice(&a.wrapping_mul(b).to_le_bytes())
        });
    }
}
