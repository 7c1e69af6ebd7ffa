; Typed pointers went in LLVM 17, and the option that asked for them soon after.

; RUN: llc -O0 -opaque-pointers=0 -mtriple=spirv64-unknown-unknown %s -o - | FileCheck %s

; CHECK: %[[#INT:]] = OpTypeInt 32 0
; CHECK: OpTypePointer CrossWorkgroup %[[#INT]]
; CHECK: OpStore

define spir_kernel void @fill(i32 addrspace(1)* %out) {
  store i32 7, i32 addrspace(1)* %out
  ret void
}
