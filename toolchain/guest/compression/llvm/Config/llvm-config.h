// Turns zlib and zstd on for one source.
#include_next <llvm/Config/llvm-config.h>
#undef LLVM_ENABLE_ZLIB
#undef LLVM_ENABLE_ZSTD
#define LLVM_ENABLE_ZLIB 1
#define LLVM_ENABLE_ZSTD 1
