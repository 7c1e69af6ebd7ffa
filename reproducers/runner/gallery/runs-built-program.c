// A sanitizer test builds a program and runs it. A pack runs only LLVM's own
// tools, so there this is UNSUPPORTED before anything starts.

// RUN: %clang --target=x86_64-linux-gnu -fsanitize=address %s -o %t
// RUN: env ASAN_OPTIONS=verbosity=1 %t

#include <sanitizer/asan_interface.h>

int main(void) { return __asan_address_is_poisoned("a"); }
