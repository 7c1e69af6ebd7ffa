// Each GPU needs a library of its own, so one that is newer than the install
// fails although clang knows it.

// RUN: %clang -### --target=amdgcn-amd-amdhsa -mcpu=gfx1031 \
// RUN:   -mcode-object-version=4 -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK-NOT: error:
// CHECK: "-cc1"
// CHECK-SAME: oclc_isa_version_1031.bc"
