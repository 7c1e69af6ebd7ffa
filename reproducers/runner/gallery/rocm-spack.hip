// Spack gives clang and HIP a prefix each. clang 19 works out one from the name
// of the other; later releases no longer do.

// The starter toolchain does not know where it was called from.
// REQUIRES: amdgpu-registered-target

// RUN: /opt/spack/llvm-amdgpu-4.0.0-k7wd2ra/bin/clang -no-canonical-prefixes \
// RUN:   -### --target=x86_64-linux-gnu --offload-arch=gfx900 -nogpulib \
// RUN:   -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: "/opt/spack/hip-4.0.0-{{[a-z0-9]+}}/include"
