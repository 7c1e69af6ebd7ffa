// A semicolon parts the folders of PATH.
#pragma once
#define EnvPathSeparator UnixEnvPathSeparator
#include_next <llvm/Support/Program.h>
#undef EnvPathSeparator
namespace llvm::sys {
const char EnvPathSeparator = ';';
}
