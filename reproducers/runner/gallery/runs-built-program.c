// A sanitizer test builds a program and runs it. The sandbox runs only LLVM's
// own tools, so this is UNSUPPORTED before anything starts.

// RUN: %clang --target=x86_64-linux-gnu -fsanitize=hwaddress %s -o %t
// RUN: env HWASAN_OPTIONS=verbosity=1 %t

int main(void) { return 0; }
