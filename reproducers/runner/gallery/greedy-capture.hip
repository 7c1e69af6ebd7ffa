// The second .* lets the capture match lld.exe. It also runs on through the first
// link's arguments, GPU name included, so the second link no longer matches.

// RUN: %clang -### --target=x86_64-linux-gnu --no-offload-new-driver \
// RUN:   --offload-arch=gfx803 --offload-arch=gfx900 -nogpuinc -nogpulib \
// RUN:   -c %s 2>&1 \
// RUN:   | FileCheck --dump-input=never %s

// CHECK: [[LLD: ".*lld.*"]] {{.*}}"-o"
// CHECK: [[LLD]] {{.*}}"-o"
