// clang 21 made code object version 6 the default, and its device library first
// shipped in ROCm 6.3. So a newer clang stops working with an installed 6.2.

// RUN: %clang -### --target=x86_64-linux-gnu --offload-arch=gfx90a \
// RUN:   --rocm-path=/opt/rocm -nogpuinc -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: "-mlink-builtin-bitcode" "{{[^"]*}}oclc_isa_version_90a.bc"
