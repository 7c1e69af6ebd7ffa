;; Replacements for slow routines of wasi-libc and libc++, spliced into each module by name.
;; They call nothing, so they are valid at any function index. The exports are for their tests.
(module
  (memory (export "memory") 4)
  (global $stack_pointer (mut i32) (i32.const 0x40000))

  ;; Also serves memcpy and the memory.copy instruction. Every load that could overlap a store
  ;; comes before it.
  (func $memmove (export "memmove") (param $to i32) (param $from i32) (param $size i32) (result i32)
    (local $at i32) (local $a v128) (local $b v128) (local $c v128) (local $d v128)
    (if (i32.le_u (local.get $size) (i32.const 16)) (then
      (if (i32.ge_u (local.get $size) (i32.const 8)) (then
        (local.set $at (i32.sub (local.get $size) (i32.const 8)))
        (local.get $to) (i64.load (local.get $from))
        (i64.store (i32.add (local.get $to) (local.get $at))
                   (i64.load (i32.add (local.get $from) (local.get $at))))
        (i64.store)
        (return (local.get $to))))
      (if (i32.ge_u (local.get $size) (i32.const 4)) (then
        (local.set $at (i32.sub (local.get $size) (i32.const 4)))
        (local.get $to) (i32.load (local.get $from))
        (i32.store (i32.add (local.get $to) (local.get $at))
                   (i32.load (i32.add (local.get $from) (local.get $at))))
        (i32.store)
        (return (local.get $to))))
      (if (local.get $size) (then
        (local.set $at (i32.shr_u (local.get $size) (i32.const 1)))
        (local.set $size (i32.sub (local.get $size) (i32.const 1)))
        (local.get $to) (i32.load8_u (local.get $from))
        (i32.add (local.get $to) (local.get $at))
        (i32.load8_u (i32.add (local.get $from) (local.get $at)))
        (i32.store8 (i32.add (local.get $to) (local.get $size))
                    (i32.load8_u (i32.add (local.get $from) (local.get $size))))
        (i32.store8)
        (i32.store8)))
      (return (local.get $to))))
    (if (i32.le_u (local.get $size) (i32.const 32)) (then
      (local.set $at (i32.sub (local.get $size) (i32.const 16)))
      (local.get $to) (v128.load (local.get $from))
      (v128.store (i32.add (local.get $to) (local.get $at))
                  (v128.load (i32.add (local.get $from) (local.get $at))))
      (v128.store)
      (return (local.get $to))))
    (if (i32.ge_u (i32.sub (local.get $to) (local.get $from)) (local.get $size))
      (then
        (local.set $size (i32.sub (local.get $size) (i32.const 32)))
        (local.set $c (v128.load (i32.add (local.get $from) (local.get $size))))
        (local.set $d (v128.load offset=16 (i32.add (local.get $from) (local.get $size))))
        (loop $forwards
          (local.set $a (v128.load (i32.add (local.get $from) (local.get $at))))
          (local.set $b (v128.load offset=16 (i32.add (local.get $from) (local.get $at))))
          (v128.store (i32.add (local.get $to) (local.get $at)) (local.get $a))
          (v128.store offset=16 (i32.add (local.get $to) (local.get $at)) (local.get $b))
          (local.set $at (i32.add (local.get $at) (i32.const 32)))
          (br_if $forwards (i32.lt_u (local.get $at) (local.get $size))))
        (v128.store (i32.add (local.get $to) (local.get $size)) (local.get $c))
        (v128.store offset=16 (i32.add (local.get $to) (local.get $size)) (local.get $d)))
      (else
        (local.set $c (v128.load (local.get $from)))
        (local.set $d (v128.load offset=16 (local.get $from)))
        (loop $backwards
          (local.set $size (i32.sub (local.get $size) (i32.const 32)))
          (local.set $a (v128.load (i32.add (local.get $from) (local.get $size))))
          (local.set $b (v128.load offset=16 (i32.add (local.get $from) (local.get $size))))
          (v128.store (i32.add (local.get $to) (local.get $size)) (local.get $a))
          (v128.store offset=16 (i32.add (local.get $to) (local.get $size)) (local.get $b))
          (br_if $backwards (i32.gt_u (local.get $size) (i32.const 32))))
        (v128.store (local.get $to) (local.get $c))
        (v128.store offset=16 (local.get $to) (local.get $d))))
    (local.get $to))

  ;; Also serves the memory.fill instruction.
  (func $memset (export "memset") (param $to i32) (param $byte i32) (param $size i32) (result i32)
    (local $at i32) (local $end i32) (local $fill v128)
    (local.set $fill (i8x16.splat (local.get $byte)))
    (local.set $end (i32.add (local.get $to) (local.get $size)))
    (if (i32.lt_u (local.get $size) (i32.const 16)) (then
      (if (i32.ge_u (local.get $size) (i32.const 8)) (then
        (v128.store64_lane 0 (local.get $to) (local.get $fill))
        (v128.store64_lane 0 (i32.sub (local.get $end) (i32.const 8)) (local.get $fill))
        (return (local.get $to))))
      (if (i32.ge_u (local.get $size) (i32.const 4)) (then
        (v128.store32_lane 0 (local.get $to) (local.get $fill))
        (v128.store32_lane 0 (i32.sub (local.get $end) (i32.const 4)) (local.get $fill))
        (return (local.get $to))))
      (if (local.get $size) (then
        (i32.store8 (local.get $to) (local.get $byte))
        (i32.store8 (i32.add (local.get $to) (i32.shr_u (local.get $size) (i32.const 1)))
                    (local.get $byte))
        (i32.store8 (i32.sub (local.get $end) (i32.const 1)) (local.get $byte))))
      (return (local.get $to))))
    (local.set $at (local.get $to))
    (if (i32.gt_u (local.get $size) (i32.const 32)) (then
      (loop $blocks
        (v128.store (local.get $at) (local.get $fill))
        (v128.store offset=16 (local.get $at) (local.get $fill))
        (local.set $at (i32.add (local.get $at) (i32.const 32)))
        (br_if $blocks (i32.gt_u (i32.sub (local.get $end) (local.get $at)) (i32.const 32))))
      (local.set $at (i32.sub (local.get $end) (i32.const 32)))))
    (v128.store (local.get $at) (local.get $fill))
    (v128.store (i32.sub (local.get $end) (i32.const 16)) (local.get $fill))
    (local.get $to))

  (func $memcmp (export "memcmp") (param $left i32) (param $right i32) (param $size i32) (result i32)
    (local $differences i64) (local $result i32)
    (block $tail
      (loop $words
        (br_if $tail (i32.lt_u (local.get $size) (i32.const 8)))
        (local.set $differences (i64.xor (i64.load (local.get $left)) (i64.load (local.get $right))))
        (if (i64.ne (local.get $differences) (i64.const 0)) (then
          (local.set $size (i32.shr_u (i32.wrap_i64 (i64.ctz (local.get $differences))) (i32.const 3)))
          (return (i32.sub (i32.load8_u (i32.add (local.get $left) (local.get $size)))
                           (i32.load8_u (i32.add (local.get $right) (local.get $size)))))))
        (local.set $left (i32.add (local.get $left) (i32.const 8)))
        (local.set $right (i32.add (local.get $right) (i32.const 8)))
        (local.set $size (i32.sub (local.get $size) (i32.const 8)))
        (br $words)))
    (block $done
      (loop $bytes
        (br_if $done (i32.eqz (local.get $size)))
        (br_if $done (local.tee $result
          (i32.sub (i32.load8_u (local.get $left)) (i32.load8_u (local.get $right)))))
        (local.set $left (i32.add (local.get $left) (i32.const 1)))
        (local.set $right (i32.add (local.get $right) (i32.const 1)))
        (local.set $size (i32.sub (local.get $size) (i32.const 1)))
        (br $bytes)))
    (local.get $result))

  ;; An aligned load never crosses into another page, so it may read past the string.
  (func $strlen (export "strlen") (param $text i32) (result i32)
    (local $at i32) (local $zeros i32)
    (local.set $at (i32.and (local.get $text) (i32.const -16)))
    (local.set $zeros (i32.shr_u
      (i8x16.bitmask (i8x16.eq (v128.load (local.get $at)) (v128.const i64x2 0 0)))
      (i32.and (local.get $text) (i32.const 15))))
    (if (local.get $zeros) (then (return (i32.ctz (local.get $zeros)))))
    (loop $blocks
      (local.set $at (i32.add (local.get $at) (i32.const 16)))
      (br_if $blocks (i32.eqz (local.tee $zeros
        (i8x16.bitmask (i8x16.eq (v128.load (local.get $at)) (v128.const i64x2 0 0)))))))
    (i32.sub (i32.add (local.get $at) (i32.ctz (local.get $zeros))) (local.get $text)))

  ;; std::find of a pointer or a 32-bit number comes here.
  (func $wmemchr (export "wmemchr") (param $at i32) (param $wanted i32) (param $count i32) (result i32)
    (local $found i32)
    (block $tail
      (loop $blocks
        (br_if $tail (i32.lt_u (local.get $count) (i32.const 4)))
        (if (local.tee $found (i32x4.bitmask
              (i32x4.eq (v128.load (local.get $at)) (i32x4.splat (local.get $wanted))))) (then
          (return (i32.add (local.get $at) (i32.shl (i32.ctz (local.get $found)) (i32.const 2))))))
        (local.set $at (i32.add (local.get $at) (i32.const 16)))
        (local.set $count (i32.sub (local.get $count) (i32.const 4)))
        (br $blocks)))
    (loop $items
      (if (local.get $count) (then
        (if (i32.eq (i32.load (local.get $at)) (local.get $wanted)) (then (return (local.get $at))))
        (local.set $at (i32.add (local.get $at) (i32.const 4)))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br $items))))
    (i32.const 0))

  ;; The product of two 128-bit numbers, which LLVM's string hash takes for each name.
  (func $multiply128 (export "multiply128")
    (param $to i32) (param $a i64) (param $a_high i64) (param $b i64) (param $b_high i64)
    (local $a0 i64) (local $a1 i64) (local $b0 i64) (local $b1 i64) (local $middle i64)
    (local.set $a0 (i64.and (local.get $a) (i64.const 0xffffffff)))
    (local.set $b0 (i64.and (local.get $b) (i64.const 0xffffffff)))
    (local.set $a1 (i64.shr_u (local.get $a) (i64.const 32)))
    (local.set $b1 (i64.shr_u (local.get $b) (i64.const 32)))
    (local.set $middle (i64.add (i64.mul (local.get $a1) (local.get $b0))
      (i64.shr_u (i64.mul (local.get $a0) (local.get $b0)) (i64.const 32))))
    (i64.store (local.get $to) (i64.mul (local.get $a) (local.get $b)))
    (i64.store offset=8 (local.get $to) (i64.add
      (i64.add (i64.mul (local.get $a) (local.get $b_high)) (i64.mul (local.get $a_high) (local.get $b)))
      (i64.add
        (i64.add (i64.mul (local.get $a1) (local.get $b1)) (i64.shr_u (local.get $middle) (i64.const 32)))
        (i64.shr_u (i64.add (i64.mul (local.get $a0) (local.get $b1))
                            (i64.and (local.get $middle) (i64.const 0xffffffff)))
                   (i64.const 32))))))

  ;; std::sort of 16-bit numbers, on which AMDGPU's register tables spend much time. It is a radix
  ;; sort through the free stack, or a Shell sort where the array is too short or too long for that.
  (func $sort16 (export "sort16") (param $first i32) (param $last i32) (param $compare i32)
    (local $size i32) (local $counts i32) (local $from i32) (local $to i32) (local $byte i32)
    (local $at i32) (local $slot i32) (local $value i32) (local $gap i32)
    (local.set $size (i32.sub (local.get $last) (local.get $first)))
    (if (i32.lt_u (i32.sub (local.get $size) (i32.const 96)) (i32.const 0x8000)) (then
      (local.set $counts (i32.sub (global.get $stack_pointer) (i32.const 1024)))
      (local.set $from (local.get $first))
      (local.set $to (i32.sub (local.get $counts) (local.get $size)))
      (loop $passes
        (local.set $at (i32.const 0))
        (loop $clear
          (v128.store (i32.add (local.get $counts) (local.get $at)) (v128.const i64x2 0 0))
          (br_if $clear (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 16))) (i32.const 1024))))
        (local.set $at (local.get $byte))
        (loop $count
          (local.set $slot (i32.add (local.get $counts)
            (i32.shl (i32.load8_u (i32.add (local.get $from) (local.get $at))) (i32.const 2))))
          (i32.store (local.get $slot) (i32.add (i32.load (local.get $slot)) (i32.const 2)))
          (br_if $count (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 2))) (local.get $size))))
        (local.set $slot (local.get $counts))
        (local.set $at (local.get $to))
        (loop $starts
          (local.set $value (i32.load (local.get $slot)))
          (i32.store (local.get $slot) (local.get $at))
          (local.set $at (i32.add (local.get $at) (local.get $value)))
          (br_if $starts (i32.lt_u (local.tee $slot (i32.add (local.get $slot) (i32.const 4)))
                                   (global.get $stack_pointer))))
        (local.set $at (i32.const 0))
        (loop $place
          (local.set $value (i32.load16_u (i32.add (local.get $from) (local.get $at))))
          (local.set $slot (i32.add (local.get $counts) (i32.shl
            (i32.and (i32.shr_u (local.get $value) (i32.shl (local.get $byte) (i32.const 3))) (i32.const 255))
            (i32.const 2))))
          (i32.store16 (local.tee $gap (i32.load (local.get $slot))) (local.get $value))
          (i32.store (local.get $slot) (i32.add (local.get $gap) (i32.const 2)))
          (br_if $place (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 2))) (local.get $size))))
        (local.set $from (local.get $to))
        (local.set $to (local.get $first))
        (br_if $passes (local.tee $byte (i32.eqz (local.get $byte)))))
      (return)))
    (local.set $gap (local.get $size))
    (loop $gaps
      (local.set $gap (i32.or (i32.and (i32.div_u (local.get $gap) (i32.const 3)) (i32.const -2)) (i32.const 2)))
      (local.set $at (local.get $gap))
      (block $sorted
        (loop $items
          (br_if $sorted (i32.ge_u (local.get $at) (local.get $size)))
          (local.set $to (i32.add (local.get $first) (local.get $at)))
          (local.set $value (i32.load16_u (local.get $to)))
          (block $found
            (loop $shift
              (br_if $found (i32.lt_u (i32.sub (local.get $to) (local.get $first)) (local.get $gap)))
              (local.set $from (i32.sub (local.get $to) (local.get $gap)))
              (br_if $found (i32.le_u (i32.load16_u (local.get $from)) (local.get $value)))
              (i32.store16 (local.get $to) (i32.load16_u (local.get $from)))
              (local.set $to (local.get $from))
              (br $shift)))
          (i32.store16 (local.get $to) (local.get $value))
          (local.set $at (i32.add (local.get $at) (i32.const 2)))
          (br $items)))
      (br_if $gaps (i32.gt_u (local.get $gap) (i32.const 2)))))
)
