; RUN: llc -opaque-pointers=0 -mtriple=x86_64-- < %s | FileCheck %s

; CHECK: movl $7, (%rdi)

define void @fill(i32* %out) {
  store i32 7, i32* %out
  ret void
}
