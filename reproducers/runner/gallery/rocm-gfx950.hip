// Each GPU has its own device library, and gfx950's first shipped in ROCm 7.0.
// Before 3.9, and in other layouts, clang finds no device library at all.

// RUN: %clang -### --target=x86_64-linux-gnu --offload-arch=gfx950 \
// RUN:   --rocm-path=/opt/rocm -nogpuinc -c %s
