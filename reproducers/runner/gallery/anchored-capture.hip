// The cure for greedy-capture: the argument that follows ends the capture.

// RUN: %clang -### --target=x86_64-linux-gnu --no-offload-new-driver \
// RUN:   --offload-arch=gfx803 --offload-arch=gfx900 -nogpuinc -nogpulib \
// RUN:   -ccc-install-dir %S -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK: [[LLD: ".*lld.*"]] "-flavor"
// CHECK: [[LLD]] "-flavor"
