; `not` accepts an exit with an error, but not a crash. Here llc prints the
; expected message and then aborts, so the test fails while FileCheck is content
; and the bot's mail holds no diagnostic. `not --crash` is the cure.

; RUN: not llc -mtriple=x86_64-- %s -o /dev/null 2>&1 | FileCheck %s

; CHECK: LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.s.barrier

define void @wait() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}

declare void @llvm.amdgcn.s.barrier()
