// Debian and Ubuntu put the device libraries in clang 17's resource folder.
// ROCM_PATH=/usr is right for the HIP runtime, and hides them.

// DEFINE: %{compile} = %clang -### --target=x86_64-linux-gnu \
// DEFINE:   -resource-dir=/usr/lib/llvm-17/lib/clang/17 --offload-arch=gfx900 \
// DEFINE:   -mcode-object-version=5 -c %s 2>&1

// RUN: %{compile} | FileCheck --dump-input=never %s
// RUN: env ROCM_PATH=/usr %{compile} | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: "/usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode/ocml.bc"
