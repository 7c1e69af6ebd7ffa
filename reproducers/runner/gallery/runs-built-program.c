// A sanitizer test builds a program and runs it. A pack runs only LLVM's own
// tools, so there this is UNSUPPORTED before anything starts.

// RUN: %clang --target=x86_64-linux-gnu -fsanitize=address %s -o %t
// RUN: env ASAN_OPTIONS=verbosity=1 %t

int main(void) { return 0; }
