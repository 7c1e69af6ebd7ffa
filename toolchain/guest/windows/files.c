// What the C library does otherwise on Windows. The host understands the paths themselves.
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Replaces the path in `buffer` by the one without links, as the host spells it. Returns 0 or -1.
__attribute__((import_module("repro"), import_name("real_path"))) int host_real_path(char *buffer, size_t length, size_t capacity);

char *__real_getcwd(char *, size_t);
char *__wrap_realpath(const char *path, char *result) {
  char folder[PATH_MAX], whole[PATH_MAX];
  int is_rooted = *path == '/' || *path == '\\';
  int length = snprintf(whole, sizeof whole, "%s/%s", is_rooted ? "" : __real_getcwd(folder, sizeof folder), path);
  if (!*path || length >= sizeof whole || host_real_path(whole, length, sizeof whole)) return errno = ENOENT, NULL;
  return result ? strcpy(result, whole) : strdup(whole);
}
char *__wrap_getcwd(char *result, size_t size) {
  char real[PATH_MAX];
  if (!__wrap_realpath(".", real)) return NULL;
  if (result && strlen(real) >= size) return errno = ERANGE, NULL;
  return result ? strcpy(result, real) : strdup(real);
}

// A descriptor in text mode writes each newline as CRLF.
enum { DESCRIPTORS = 1024 };
static char is_text[DESCRIPTORS] = {[STDOUT_FILENO] = 1, [STDERR_FILENO] = 1};
void set_text_mode(int fd, int mode) {
  if (fd >= 0 && fd < DESCRIPTORS) is_text[fd] = mode;
}
int __real_close(int);
int __wrap_close(int fd) { return set_text_mode(fd, 0), __real_close(fd); }
ssize_t __real_write(int, const void *, size_t);
ssize_t __wrap_write(int fd, const char *bytes, size_t length) {
  if (fd < 0 || fd >= DESCRIPTORS || !is_text[fd]) return __real_write(fd, bytes, length);
  char text[4096];
  size_t taken = 0, size = 0;
  for (; taken < length && size + 2 <= sizeof text; text[size++] = bytes[taken++])
    if (bytes[taken] == '\n') text[size++] = '\r';
  for (ssize_t done = 0, count; done < size; done += count)
    if ((count = __real_write(fd, text + done, size - done)) < 0) return count;
  return taken;
}

// Microsoft's C++ library words its errors in lower case.
int __real_strerror_r(int, char *, size_t);
int __wrap_strerror_r(int error, char *text, size_t size) {
  int failed = __real_strerror_r(error, text, size);
  if (size) *text = tolower(*text);
  return failed;
}
