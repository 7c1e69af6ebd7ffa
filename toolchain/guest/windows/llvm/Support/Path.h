// LLVM's header picks the native style of paths by `_WIN32`, which no header that it reads may see.
#pragma once
#include <iterator>
#include <llvm/ADT/Twine.h>
#include <llvm/ADT/iterator.h>
#include <llvm/Support/Compiler.h>
#include <llvm/Support/DataTypes.h>
#define _WIN32 1
#include_next <llvm/Support/Path.h>
#undef _WIN32
