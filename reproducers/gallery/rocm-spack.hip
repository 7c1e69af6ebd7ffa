// Spack gives clang and HIP a prefix each. clang 19 works out one from the name
// of the other; later releases no longer do.

// RUN: /opt/spack/llvm-amdgpu-4.0.0-k7wd2ra/bin/clang -no-canonical-prefixes \
// RUN:   -### -v --target=x86_64-linux-gnu --offload-arch=gfx900 -nogpulib \
// RUN:   -c %s 2>&1 | FileCheck %s

// CHECK: Found HIP installation: /opt/spack/hip-4.0.0-{{[a-z0-9]+}}, version 4.0.
