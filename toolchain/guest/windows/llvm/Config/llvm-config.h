// The triples of a build for Windows.
#include_next <llvm/Config/llvm-config.h>
#undef LLVM_HOST_TRIPLE
#undef LLVM_DEFAULT_TARGET_TRIPLE
#define LLVM_HOST_TRIPLE "x86_64-pc-windows-msvc"
#define LLVM_DEFAULT_TARGET_TRIPLE LLVM_HOST_TRIPLE
