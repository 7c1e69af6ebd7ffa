// Told the folder, clang accepts ROCm 3.5's *.amdgcn.bc names.

// RUN: %clang -### --target=x86_64-linux-gnu --offload-arch=gfx900 \
// RUN:   -mcode-object-version=4 --rocm-path=/opt/rocm \
// RUN:   --rocm-device-lib-path=/opt/rocm/lib -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: "/opt/rocm/lib/ocml.amdgcn.bc"
