// The part of POSIX that LLVM's Support library needs and wasi-libc lacks.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST(name) __attribute__((import_module("repro"), import_name(#name)))
#define UNSUPPORTED { host_unsupported(__func__); }

// Runs a child to its end. Returns its wait status, or -1 if it cannot start.
HOST(spawn) int host_spawn(const char *request, size_t length);
// Ends this process as killed by `signal`.
HOST(die) _Noreturn void host_die(int signal);
// Ends the whole run as one that the sandbox cannot judge.
HOST(unsupported) _Noreturn void host_unsupported(const char *feature);
// Permission bits, which WASI does not have.
HOST(get_mode) int host_get_mode(unsigned long long inode);
HOST(set_mode) void host_set_mode(unsigned long long inode, int mode);

// Signals: only those that a process sends to itself, or the host after a trap.
static struct sigaction actions[65];
void __SIG_IGN(int s) {}
void __SIG_ERR(int s) {}

int sigaction(int s, const struct sigaction *action, struct sigaction *old) {
  if (old) *old = actions[s];
  if (action) actions[s] = *action;
  return 0;
}
void (*signal(int s, void (*handler)(int)))(int) {
  void (*old)(int) = actions[s].sa_handler;
  actions[s] = (struct sigaction){.sa_handler = handler};
  return old;
}
int raise(int s) {
  struct sigaction action = actions[s];
  if (action.sa_handler == SIG_IGN) return 0;
  if (action.sa_handler == SIG_DFL) host_die(s);
  if (action.sa_flags & SA_RESETHAND) actions[s].sa_handler = SIG_DFL;
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(s, &(siginfo_t){.si_signo = s, .si_pid = getpid()}, NULL);
  else
    action.sa_handler(s);
  return 0;
}
__attribute__((noinline)) static _Noreturn void fatal_signal(int s) {
  raise(s);
  host_die(s);
}
// The trap may have been a stack overflow, and the dump reads the old frames, so handlers get a stack of their own.
__attribute__((export_name("fatal_signal"))) void after_trap(int s) {
  static _Alignas(16) char spare[256 << 10];
  __asm__ volatile(".globaltype __stack_pointer, i32\nlocal.get %0\nglobal.set __stack_pointer" ::"r"(spare + sizeof spare));
  fatal_signal(s);
}
_Noreturn void abort(void) { fatal_signal(SIGABRT); }
void longjmp(jmp_buf env, int value) UNSUPPORTED
int sigemptyset(sigset_t *set) { return 0; }
int sigfillset(sigset_t *set) { return 0; }
int sigaddset(sigset_t *set, int s) { return 0; }
int sigprocmask(int how, const sigset_t *set, sigset_t *old) { return 0; }
unsigned alarm(unsigned seconds) { return 0; }
int kill(pid_t pid, int s) { return pid == getpid() ? raise(s) : 0; }
char *strsignal(int s) {
  return s == SIGABRT ? "Aborted" : s == SIGSEGV ? "Segmentation fault"
       : s == SIGILL ? "Illegal instruction" : s == SIGFPE ? "Floating point exception" : "Killed";
}

// Children: posix_spawn runs one to its end, and wait collects the status.
static int statuses[256];
static pid_t last_child = 1;
int posix_spawn_file_actions_init(posix_spawn_file_actions_t *a) {
  *a = (posix_spawn_file_actions_t){{"", "", ""}};
  return 0;
}
int posix_spawn_file_actions_destroy(posix_spawn_file_actions_t *a) { return 0; }
int posix_spawn_file_actions_addopen(posix_spawn_file_actions_t *a, int fd, const char *path, int flags, mode_t mode) {
  a->redirect[fd] = path;
  return 0;
}
int posix_spawn_file_actions_adddup2(posix_spawn_file_actions_t *a, int from, int to) {
  if (from != 1 || to != 2) return ENOSYS;
  a->redirect[2] = "&1";
  return 0;
}
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *a,
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
  char *request, cwd[4096];
  size_t length;
  int argc = 0;
  while (argv[argc]) argc++;
  FILE *out = open_memstream(&request, &length);
  fprintf(out, "%s%c%s%c", getcwd(cwd, sizeof cwd), 0, path, 0);
  for (int fd = 0; fd < 3; fd++) fprintf(out, "%s%c", a ? a->redirect[fd] : "", 0);
  fprintf(out, "%d%c", argc, 0);
  for (; *argv; argv++) fprintf(out, "%s%c", *argv, 0);
  for (; envp && *envp; envp++) fprintf(out, "%s%c", *envp, 0);
  fclose(out);
  int status = host_spawn(request, length);
  free(request);
  if (status < 0) return ENOENT;
  *pid = ++last_child;
  statuses[*pid % 256] = status;
  return 0;
}
pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
  if (status) *status = statuses[pid % 256];
  if (usage) memset(usage, 0, sizeof *usage);
  return pid;
}
pid_t waitpid(pid_t pid, int *status, int options) { return wait4(pid, status, options, NULL); }
pid_t wait(int *status) { return waitpid(last_child, status, 0); }

// LLVM finds its own executable through dladdr.
const char *executable_path;
int dladdr(const void *address, Dl_info *info) {
  *info = (Dl_info){.dli_fname = executable_path};
  return 1;
}
void *dlopen(const char *path, int flags) {
  if (path) host_unsupported("dlopen");
  return NULL;
}
void *dlsym(void *handle, const char *name) { return NULL; }
int dlclose(void *handle) { return 0; }
char *dlerror(void) { return "dynamic loading is not available in the sandbox"; }

// A file that is mapped for reading is read. For writing it fails, and LLVM falls back to write.
void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset) {
  int is_file = !(flags & MAP_ANONYMOUS);
  // LLVM counts on zeros after a file's end.
  size_t size = (length + is_file + 4095) & ~4095u;
  char *memory = is_file && protection & PROT_WRITE ? NULL : aligned_alloc(4096, size);
  size_t filled = 0;
  ssize_t count = 0;
  while (memory && is_file && (count = pread(fd, memory + filled, length - filled, offset + filled)) > 0) filled += count;
  if (memory && count == 0) return memset(memory + filled, 0, size - filled), memory;
  free(memory);
  errno = ENODEV;
  return MAP_FAILED;
}
int munmap(void *address, size_t length) { free(address); return 0; }
int mprotect(void *address, size_t length, int protection) { return 0; }
int msync(void *address, size_t length, int flags) { return 0; }
int madvise(void *address, size_t length, int advice) { return 0; }
int posix_madvise(void *address, size_t length, int advice) { return 0; }
int getpagesize(void) { return 4096; }

pid_t getpid(void) { return 1; }
pid_t getsid(pid_t pid) { return 1; }
uid_t getuid(void) { return 1000; }
mode_t umask(mode_t mask) { return 022; }
int fchown(int fd, uid_t user, gid_t group) { return 0; }
int getpwnam_r(const char *n, struct passwd *p, char *b, size_t s, struct passwd **found) { *found = NULL; return 0; }
int getpwuid_r(uid_t u, struct passwd *p, char *b, size_t s, struct passwd **found) { *found = NULL; return 0; }
int getrusage(int who, struct rusage *usage) { memset(usage, 0, sizeof *usage); return 0; }
int getrlimit(int resource, struct rlimit *limit) { *limit = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY}; return 0; }
int setrlimit(int resource, const struct rlimit *limit) { return 0; }

int dup(int fd) UNSUPPORTED
int dup2(int from, int to) UNSUPPORTED
int pipe(int fds[2]) UNSUPPORTED
pid_t fork(void) UNSUPPORTED
pid_t setsid(void) UNSUPPORTED
int execv(const char *path, char *const argv[]) UNSUPPORTED
int execve(const char *path, char *const argv[], char *const envp[]) UNSUPPORTED
int socket(int domain, int type, int protocol) UNSUPPORTED
int connect(int fd, const struct sockaddr *address, socklen_t length) UNSUPPORTED
int bind(int fd, const struct sockaddr *address, socklen_t length) UNSUPPORTED
int listen(int fd, int backlog) UNSUPPORTED

// There is one thread, so its destructors run at exit.
int __cxa_atexit(void (*)(void *), void *, void *);
int __cxa_thread_atexit(void (*destroy)(void *), void *object, void *module) { return __cxa_atexit(destroy, object, module); }

// A new thread runs to its end at once. lld starts one to close a file.
int pthread_create(void **thread, const void *attributes, void *(*run)(void *), void *argument) {
  *thread = thread;
  run(argument);
  return 0;
}
int pthread_detach(void *thread) { return 0; }
int pthread_join(void *thread, void **result) { return 0; }

// With one thread and one process at a time, every lock is free. wasi-libc's stub refuses recursive ones.
int pthread_mutex_lock(void *mutex) { return 0; }
int pthread_mutex_trylock(void *mutex) { return 0; }
int pthread_mutex_unlock(void *mutex) { return 0; }
int __real_fcntl(int fd, int command, ...);
int __wrap_fcntl(int fd, int command, ...) {
  if (command == F_SETLK || command == F_SETLKW) return 0;
  va_list rest;
  va_start(rest, command);
  return __real_fcntl(fd, command, command == F_SETFL ? va_arg(rest, int) : 0);
}

// File status. Without a block size LLVM leaves its output unbuffered, which reorders `2>&1`.
static int complete(int failed, struct stat *status) {
  if (failed) return failed;
  status->st_blksize = 4096;
  status->st_mode |= host_get_mode(status->st_ino);
  return 0;
}
int __real_stat(const char *, struct stat *), __real_lstat(const char *, struct stat *), __real_fstat(int, struct stat *);
int __real_open(const char *, int, ...);
int __wrap_stat(const char *path, struct stat *status) { return complete(__real_stat(path, status), status); }
int __wrap_lstat(const char *path, struct stat *status) { return complete(__real_lstat(path, status), status); }
int __wrap_fstat(int fd, struct stat *status) { return complete(__real_fstat(fd, status), status); }
int __wrap_access(const char *path, int wanted) {
  struct stat status;
  if (__wrap_stat(path, &status)) return -1;
  int needed = (wanted & R_OK ? 0400 : 0) | (wanted & W_OK ? 0200 : 0) | (wanted & X_OK ? 0100 : 0);
  if ((status.st_mode & needed) == needed) return 0;
  errno = EACCES;
  return -1;
}
int chmod(const char *path, mode_t mode) {
  struct stat status;
  if (__real_stat(path, &status)) return -1;
  host_set_mode(status.st_ino, mode & 07777);
  return 0;
}
int fchmod(int fd, mode_t mode) {
  struct stat status;
  if (__real_fstat(fd, &status)) return -1;
  host_set_mode(status.st_ino, mode & 07777);
  return 0;
}
int __wrap_open(const char *path, int flags, ...) {
  struct stat status;
  int creates = flags & O_CREAT && __real_stat(path, &status), fd = __real_open(path, flags);
  va_list rest;
  va_start(rest, flags);
  if (fd >= 0 && creates) fchmod(fd, va_arg(rest, int) & ~022);
  return fd;
}

// Every file is on one roomy local disk. wasi-libc's versions fail, and ThinLTO's cache pruning then aborts.
static int describe_disk(int failed, struct statvfs *disk) {
  if (failed) return failed;
  *disk = (struct statvfs){.f_bsize = 4096, .f_frsize = 4096, .f_blocks = 1 << 24, .f_bfree = 1 << 24,
                           .f_bavail = 1 << 24, .f_flag = MNT_LOCAL, .f_namemax = 255};
  return 0;
}
int statvfs(const char *path, struct statvfs *disk) { return describe_disk(__real_stat(path, &(struct stat){0}), disk); }
int fstatvfs(int fd, struct statvfs *disk) { return describe_disk(__real_fstat(fd, &(struct stat){0}), disk); }
