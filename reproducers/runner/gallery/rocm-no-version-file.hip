// A --rocm-path with no version file is taken for HIP 3.5, which had no runtime
// wrapper. clang leaves the header out and says nothing.

// RUN: mkdir -p %t/usr/include/hip
// RUN: %clang -### --target=x86_64-linux-gnu --offload-arch=gfx900 -nogpulib \
// RUN:   --rocm-path=%t/usr -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK: "-include" "__clang_hip_runtime_wrapper.h"
