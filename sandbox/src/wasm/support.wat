;; Replacements for wasi-libc's byte-at-a-time routines, spliced into each module by name.
;; They call nothing, so they are valid at any function index.
(module
  (memory 1)

  ;; Also serves memcpy and the memory.copy instruction. Every load that could overlap a store
  ;; comes before it.
  (func $memmove (param $to i32) (param $from i32) (param $size i32) (result i32)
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
  (func $memset (param $to i32) (param $byte i32) (param $size i32) (result i32)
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

  (func $memcmp (param $left i32) (param $right i32) (param $size i32) (result i32)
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
  (func $strlen (param $text i32) (result i32)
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
)
