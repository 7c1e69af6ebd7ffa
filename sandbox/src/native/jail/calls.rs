//! The system calls that a jail may make, and what the host must do first.

use libc::*;

/// Which arguments name a path: the descriptor of its folder, if any, and its text.
#[derive(Clone, Copy)]
pub struct PathArgument {
    pub folder: Option<usize>,
    pub text: usize,
}

/// Why a call waits for the host.
#[derive(Clone, Copy)]
pub enum Held {
    /// It looks a path up, and follows a link at its end.
    Follows(PathArgument),
    /// It looks at the entry itself, or makes one.
    Names(PathArgument),
    /// It does either, as the flags in this argument say.
    Examines(PathArgument, usize),
    Removes(PathArgument),
    Moves(PathArgument, PathArgument),
    Links(PathArgument, PathArgument),
    Executes(PathArgument),
    Lists,
    /// It starts a process or a thread, with its flags in this argument.
    Starts(Option<usize>),
    /// It makes a socket, with its family in this argument.
    Connects(Option<usize>),
    /// It maps anonymous shared memory. Other mappings do not wait.
    Maps,
}

const fn plain(text: usize) -> PathArgument {
    PathArgument { folder: None, text }
}

const fn at(folder: usize) -> PathArgument {
    PathArgument {
        folder: Some(folder),
        text: folder + 1,
    }
}

pub const HELD: &[(c_long, Held)] = &[
    (SYS_openat, Held::Follows(at(0))),
    (SYS_newfstatat, Held::Examines(at(0), 3)),
    (SYS_statx, Held::Examines(at(0), 2)),
    (SYS_open, Held::Follows(plain(0))),
    (SYS_creat, Held::Follows(plain(0))),
    (SYS_stat, Held::Follows(plain(0))),
    (SYS_statfs, Held::Follows(plain(0))),
    (SYS_access, Held::Follows(plain(0))),
    (SYS_faccessat, Held::Follows(at(0))),
    (SYS_faccessat2, Held::Follows(at(0))),
    (SYS_chdir, Held::Follows(plain(0))),
    (SYS_truncate, Held::Follows(plain(0))),
    (SYS_chmod, Held::Follows(plain(0))),
    (SYS_fchmodat, Held::Follows(at(0))),
    (SYS_chown, Held::Follows(plain(0))),
    (SYS_fchownat, Held::Follows(at(0))),
    (SYS_utime, Held::Follows(plain(0))),
    (SYS_utimes, Held::Follows(plain(0))),
    (SYS_utimensat, Held::Follows(at(0))),
    (SYS_inotify_add_watch, Held::Follows(plain(1))),
    (SYS_lstat, Held::Names(plain(0))),
    (SYS_lchown, Held::Names(plain(0))),
    (SYS_readlink, Held::Names(plain(0))),
    (SYS_readlinkat, Held::Names(at(0))),
    (SYS_mkdir, Held::Names(plain(0))),
    (SYS_mkdirat, Held::Names(at(0))),
    (SYS_mknod, Held::Names(plain(0))),
    (SYS_mknodat, Held::Names(at(0))),
    (SYS_symlink, Held::Names(plain(1))),
    (SYS_symlinkat, Held::Names(at(1))),
    (SYS_unlink, Held::Removes(plain(0))),
    (SYS_unlinkat, Held::Removes(at(0))),
    (SYS_rmdir, Held::Removes(plain(0))),
    (SYS_rename, Held::Moves(plain(0), plain(1))),
    (SYS_renameat, Held::Moves(at(0), at(2))),
    (SYS_renameat2, Held::Moves(at(0), at(2))),
    (SYS_link, Held::Links(plain(0), plain(1))),
    (SYS_linkat, Held::Links(at(0), at(2))),
    (SYS_execve, Held::Executes(plain(0))),
    (SYS_execveat, Held::Executes(at(0))),
    (SYS_getdents, Held::Lists),
    (SYS_getdents64, Held::Lists),
    (SYS_clone, Held::Starts(Some(0))),
    (SYS_fork, Held::Starts(None)),
    (SYS_vfork, Held::Starts(None)),
    (SYS_socket, Held::Connects(Some(0))),
    (SYS_socketpair, Held::Connects(Some(0))),
    (SYS_connect, Held::Connects(None)),
    (SYS_mmap, Held::Maps),
];

/// These touch only the caller, its descriptors, or other processes of the jail.
#[rustfmt::skip]
pub const FREE: &[c_long] = &[
    SYS_read, SYS_write, SYS_close, SYS_fstat, SYS_lseek, SYS_pread64, SYS_pwrite64, SYS_readv, SYS_writev,
    SYS_preadv, SYS_pwritev, SYS_ioctl, SYS_fcntl, SYS_flock, SYS_fsync, SYS_fdatasync, SYS_ftruncate,
    SYS_fallocate, SYS_fadvise64, SYS_fstatfs, SYS_fchdir, SYS_fchmod, SYS_fchown, SYS_getcwd, SYS_umask,
    SYS_sendfile, SYS_copy_file_range, SYS_dup, SYS_dup2, SYS_dup3, SYS_close_range, SYS_pipe, SYS_pipe2,
    SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_create, SYS_epoll_create1, SYS_epoll_ctl,
    SYS_epoll_wait, SYS_epoll_pwait, SYS_eventfd, SYS_eventfd2, SYS_signalfd4, SYS_inotify_init,
    SYS_inotify_init1, SYS_inotify_rm_watch,

    SYS_brk, SYS_mprotect, SYS_munmap, SYS_mremap, SYS_madvise, SYS_msync, SYS_mincore, SYS_mlock,
    SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_membarrier,

    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigtimedwait,
    SYS_rt_sigsuspend, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_sigaltstack, SYS_pause, SYS_kill,
    SYS_tkill, SYS_tgkill, SYS_restart_syscall,

    SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_futex, SYS_set_robust_list, SYS_set_tid_address,
    SYS_rseq, SYS_arch_prctl, SYS_prctl, SYS_personality, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_sched_setaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_min,
    SYS_sched_get_priority_max, SYS_getpriority, SYS_getcpu, SYS_getrlimit, SYS_setrlimit, SYS_prlimit64,
    SYS_getrusage, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getpgrp, SYS_setpgid, SYS_getsid,
    SYS_setsid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
    SYS_getgroups, SYS_setuid, SYS_setgid, SYS_setresuid, SYS_setresgid, SYS_capget, SYS_uname,
    SYS_sysinfo, SYS_getrandom,
    // LeakSanitizer stops a program's threads by tracing them.
    SYS_ptrace,

    SYS_time, SYS_times, SYS_gettimeofday, SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep,
    SYS_nanosleep, SYS_alarm, SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime,
    SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime,
    SYS_timerfd_gettime,

    SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_shutdown, SYS_getsockname, SYS_getpeername,
    SYS_getsockopt, SYS_setsockopt, SYS_sendto, SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_sendmmsg,
    SYS_recvmmsg,
];

/// Libraries try these and do without. Any other call is refused too, but then a failure of the
/// test is not held against it.
#[rustfmt::skip]
pub const OPTIONAL: &[c_long] = &[
    SYS_clone3, SYS_openat2, SYS_fchmodat2, SYS_pidfd_open, SYS_setpriority, SYS_sched_setscheduler,
    SYS_get_mempolicy, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr,
    SYS_flistxattr,
];

pub const NEW_NAMESPACES: c_int = CLONE_NEWUSER
    | CLONE_NEWNS
    | CLONE_NEWPID
    | CLONE_NEWNET
    | CLONE_NEWIPC
    | CLONE_NEWUTS
    | CLONE_NEWCGROUP;

/// The families that stay inside a network namespace. `AF_VSOCK`, for one, does not.
pub const SOCKET_FAMILIES: [c_int; 3] = [AF_UNIX, AF_INET, AF_INET6];
