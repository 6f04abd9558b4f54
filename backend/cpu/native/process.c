/* A child that has no exit signal is hidden from the host's wait, but exec would give it SIGCHLD back. So a
 * supervisor, which calls no exec, stands in between. Like a child of vfork, it shares the host's memory
 * while the calling thread is suspended. It and its own child therefore make nothing but plain system calls.
 */
#include "backend/cpu/native/process.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

#define STACK_BYTES (64 << 10)
#define LARGEST_RESULT (16 << 20)
#define ADDRESS_SPACE ((rlim_t)4 << 30) /* of each of the program's processes */
#define POLL_MILLISECONDS 5
#define SIGNAL_SET_BYTES 8 /* the kernel's, not the C library's */

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum { INPUT, OUTPUT, ERRORS, RESULT };

/* glibc's clone, by the name that sanitizers leave alone. They would take the call for a fork. */
int __clone(int (*run)(void *argument), void *stack, int flags, void *argument, ...);

typedef enum { NOT_STARTED, ENDED, HUNG, STOPPED } outcome;

typedef struct {
  _Alignas(64) char supervisor_stack[STACK_BYTES], child_stack[STACK_BYTES];
  const wvi_command *command;
  size_t input_bytes;
  long host, supervisor;
  outcome outcome;
  int error, status; /* errno if it was not started, else as from wait */
  char log[400];
  long result_bytes;
  char result[LARGEST_RESULT];
} shared;

UNSANITIZED static void lower_limit(int resource, rlim_t most) {
  struct rlimit limit;
  if (syscall(SYS_prlimit64, 0, resource, NULL, &limit) != 0 || limit.rlim_cur <= most) return;
  limit.rlim_cur = limit.rlim_max = most;
  (void)syscall(SYS_prlimit64, 0, resource, &limit, NULL);
}

UNSANITIZED static int start_program(void *argument) {
  shared *s = argument;
  const uint64_t no_signals = 0;
  if (syscall(SYS_setpgid, 0, 0) == 0 && syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL) == 0 &&
      syscall(SYS_getppid) == s->supervisor) {
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_AS, ADDRESS_SPACE);
    lower_limit(RLIMIT_FSIZE, LARGEST_RESULT);
    lower_limit(RLIMIT_CPU,
                (rlim_t)s->command->milliseconds / 1000 + 1); /* should the supervisor be killed */
    (void)syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, SIGNAL_SET_BYTES);
    (void)syscall(SYS_execve, s->command->arguments[0], s->command->arguments, s->command->environment);
  }
  s->error = errno;
  return EXIT_FAILURE;
}

UNSANITIZED static void close_all(void) {
  struct rlimit limit;
  if (syscall(SYS_close_range, 0, ~0U, 0) == 0 || syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) != 0)
    return;
  for (rlim_t file = 0; file < limit.rlim_cur && file < 1 << 20; file++) (void)syscall(SYS_close, file);
}

/* Lets go of all that is the host's, and opens the program's files, which are only memory. */
UNSANITIZED static bool set_up(const shared *s) {
  static const uint64_t default_action[4];
  close_all();
  for (int number = 1; number <= 8 * SIGNAL_SET_BYTES; number++)
    (void)syscall(SYS_rt_sigaction, number, default_action, NULL, SIGNAL_SET_BYTES);
  if (syscall(SYS_setpgid, 0, 0) != 0 || syscall(SYS_chdir, "/") != 0 ||
      syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1L) != 0 ||
      syscall(SYS_memfd_create, "source", 0) != INPUT || syscall(SYS_memfd_create, "log", 0) != OUTPUT ||
      syscall(SYS_dup, OUTPUT) != ERRORS || syscall(SYS_memfd_create, "result", 0) != RESULT)
    return false;
  errno = EFBIG; /* what a short write means */
  return syscall(SYS_pwrite64, INPUT, s->command->input, s->input_bytes, 0L) == (long)s->input_bytes;
}

/* Leaves the child to be reaped, so that its group's number stays its own. */
UNSANITIZED static outcome wait_for(const shared *s, long child) {
  const uint64_t child_signal = (uint64_t)1 << (SIGCHLD - 1);
  const struct timespec interval = {0, POLL_MILLISECONDS * 1000000L};
  for (int waited = 0; waited < s->command->milliseconds; waited += POLL_MILLISECONDS) {
    siginfo_t ended;
    ended.si_pid = 0;
    if (syscall(SYS_waitid, P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT, NULL) != 0 || ended.si_pid)
      return ENDED;
    if (*s->command->stop || syscall(SYS_getppid) != s->host) return STOPPED;
    const uint64_t awaited = child_signal | (uint64_t)1 << (SIGTERM - 1);
    if (syscall(SYS_rt_sigtimedwait, &awaited, NULL, &interval, SIGNAL_SET_BYTES) == SIGTERM) return STOPPED;
  }
  return HUNG;
}

/* Its signals stay blocked. SIGTERM tells it that the calling thread is gone, by exit, exec or a signal. */
UNSANITIZED static int supervise(void *argument) {
  shared *s = argument;
  s->supervisor = syscall(SYS_getpid);
  const bool is_ready = syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGTERM) == 0 && set_up(s);
  const long child =
      is_ready ? __clone(start_program, s->child_stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, s)
               : -1;
  if (child < 0) {
    s->error = errno;
    return 0;
  }
  const outcome how = s->error ? NOT_STARTED : wait_for(s, child);
  (void)syscall(SYS_kill, -child, SIGKILL);
  (void)syscall(SYS_wait4, child, &s->status, 0, NULL);
  while (syscall(SYS_wait4, -child, NULL, 0, NULL) > 0) continue;
  (void)syscall(SYS_pread64, OUTPUT, s->log, sizeof s->log - 1, 0L);
  s->result_bytes = syscall(SYS_pread64, RESULT, s->result, sizeof s->result, 0L);
  s->outcome = how;
  return 0;
}

/* The line of the first error, or else the first line. */
static const char *gist_of(char *log) {
  char *line = strstr(log, "error");
  if (!line) line = log;
  while (line > log && line[-1] != '\n') line--;
  line[strcspn(line, "\n")] = '\0';
  return line;
}

static wv_status take_result(shared *s, wvi_code *out_result) {
  const char *program = s->command->arguments[0], *gist = gist_of(s->log), *colon = *gist ? ": " : "";
  if (s->outcome == NOT_STARTED)
    return WVI_FAIL(WV_ERR_DEVICE, "%s cannot be started: %s", program,
                    strerror(s->error ? s->error : ENOSYS));
  if (s->outcome == HUNG)
    return WVI_FAIL(WV_ERR_DEVICE, "%s did not finish in %d ms", program, s->command->milliseconds);
  if (s->outcome == STOPPED) return WVI_FAIL(WV_ERR_DEVICE, "%s was stopped", program);
  if (WIFSIGNALED(s->status))
    return WVI_FAIL(WV_ERR_DEVICE, "%s was ended by signal %d%s%s", program, WTERMSIG(s->status), colon,
                    gist);
  if (WEXITSTATUS(s->status))
    return WVI_FAIL(WV_ERR_DEVICE, "%s failed with status %d%s%s", program, WEXITSTATUS(s->status), colon,
                    gist);
  if (s->result_bytes <= 0) return WVI_FAIL(WV_ERR_DEVICE, "%s wrote nothing%s%s", program, colon, gist);
  *out_result = (wvi_code){malloc((size_t)s->result_bytes), (size_t)s->result_bytes};
  if (!out_result->bytes) return WVI_NO_HOST_MEMORY();
  memcpy(out_result->bytes, s->result, out_result->size);
  return WV_OK;
}

wv_status wvi_run_command(const wvi_command *command, wvi_code *out_result, bool *out_hung) {
  *out_hung = false;
  shared *s =
      mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (s == MAP_FAILED) return WVI_NO_HOST_MEMORY();
  s->command = command;
  s->input_bytes = strlen(command->input);
  s->host = getpid();
  const uint64_t all = UINT64_MAX;
  uint64_t before;
  (void)syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_BYTES);
  const int supervisor = __clone(supervise, s->supervisor_stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, s);
  if (supervisor < 0)
    s->error = errno;
  else
    (void)syscall(SYS_wait4, supervisor, NULL, __WCLONE, NULL);
  (void)syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, SIGNAL_SET_BYTES);
  *out_hung = s->outcome == HUNG;
  const wv_status status = take_result(s, out_result);
  munmap(s, sizeof *s);
  return status;
}
