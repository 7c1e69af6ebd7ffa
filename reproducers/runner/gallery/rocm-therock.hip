// TheRock's clang finds the device libraries beside itself. ROCM_PATH replaces
// every other place to look, and TheRock has no amdgcn/ at its top.

// DEFINE: %{compile} = /opt/rocm/lib/llvm/bin/clang -no-canonical-prefixes -### \
// DEFINE:   --target=x86_64-linux-gnu --offload-arch=gfx900 -c %s 2>&1

// RUN: %{compile} | FileCheck --dump-input=never %s
// RUN: env ROCM_PATH=/opt/rocm %{compile} | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: amdgcn/bitcode/ocml.bc"
