// Makes one system call of this process go wrong, whichever library or thread makes it.
// A seccomp filter holds each call of the caller and its later threads until our thread answers.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum fault { FAIL_ONE, FILL_DISK, KILL, INTERRUPT, ONLY_PLAIN_READS };

static atomic_int listener = -1;
static atomic_int calls;
static int chosen_call;
static enum fault chosen_fault;

static int needs_room(int number) {
  return number == SYS_write || number == SYS_pwrite64 || number == SYS_pwritev ||
         number == SYS_pwritev2 || number == SYS_fallocate || number == SYS_linkat ||
         number == SYS_fsync;
}

// What a file system without mappings or direct reads says, in a sandbox without io_uring.
static int refusal_of(const struct seccomp_data* call) {
  const int sets_flags =
      call->nr == SYS_openat || (call->nr == SYS_fcntl && call->args[1] == F_SETFL);
  if (sets_flags && (call->args[2] & O_DIRECT) != 0) return -EINVAL;
  if (call->nr == SYS_mmap && (call->args[3] & MAP_ANONYMOUS) == 0) return -ENODEV;
  return call->nr == SYS_io_uring_setup ? -EPERM : 0;
}

static void* answer_calls(void* unused) {
  while (listener < 0) sched_yield();
  for (;;) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    struct seccomp_notif_resp answer = {call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const int position = calls++;
    if (position == chosen_call && chosen_fault == KILL) kill(getpid(), SIGKILL);
    if (position == chosen_call && chosen_fault == INTERRUPT) raise(SIGINT);
    if (position == chosen_call && chosen_fault == FAIL_ONE) answer.error = -EIO;
    if (position >= chosen_call && chosen_fault == FILL_DISK && needs_room(call.data.nr)) {
      answer.error = -ENOSPC;
    }
    if (chosen_fault == ONLY_PLAIN_READS) answer.error = refusal_of(&call.data);
    if (answer.error != 0) answer.flags = 0;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return unused;
}

#define LET_PASS(name)                                   \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// The fault comes at the call of this position, from 0. Returns 0, or -1 if the kernel refuses.
int go_wrong_at(int position, enum fault fault) {
  // All calls are counted but those for memory, threads, signals and time.
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      LET_PASS(brk),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 1),
      BPF_STMT(BPF_RET | BPF_K,
               fault == ONLY_PLAIN_READS ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW),
      LET_PASS(munmap),
      LET_PASS(mremap),
      LET_PASS(mprotect),
      LET_PASS(madvise),
      LET_PASS(futex),
      LET_PASS(clone),
      LET_PASS(clone3),
      LET_PASS(rseq),
      LET_PASS(set_robust_list),
      LET_PASS(prctl),
      LET_PASS(sched_yield),
      LET_PASS(sched_getaffinity),
      LET_PASS(getpid),
      LET_PASS(gettid),
      LET_PASS(getrandom),
      LET_PASS(rt_sigaction),
      LET_PASS(rt_sigprocmask),
      LET_PASS(rt_sigreturn),
      LET_PASS(clock_gettime),
      LET_PASS(clock_nanosleep),
      LET_PASS(exit),
      LET_PASS(exit_group),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  chosen_call = position;
  chosen_fault = fault;
  pthread_t thread;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  if (pthread_create(&thread, NULL, answer_calls, NULL) != 0) return -1;
  listener =
      (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  return listener < 0 ? -1 : 0;
}

int calls_made(void) { return calls; }
