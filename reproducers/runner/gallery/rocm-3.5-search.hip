// ROCm 3.5 keeps its device libraries in lib/, where clang does not look.

// RUN: %clang -### --target=x86_64-linux-gnu --offload-arch=gfx900 \
// RUN:   -mcode-object-version=4 --rocm-path=/opt/rocm -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: "-mlink-builtin-bitcode" "/opt/rocm/{{[^"]*}}ocml{{[^"]*}}.bc"
