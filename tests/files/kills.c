/* Stops a saving child at each of its system calls, to look at the folder and to kill it there. The child
 * also plays file systems with fewer features, by having the kernel refuse them to it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "checkpoints.h"

typedef enum { FULL_FEATURED, LIKE_NFS, WITHOUT_LOCKS_OR_LINKS } file_system;

/* From now on a system call does nothing but give `error`: always, or only with these bits in the low half of
 * an argument. */
static bool refuse(unsigned call, unsigned argument, unsigned bits, unsigned error) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (unsigned)offsetof(struct seccomp_data, args) + 8 * argument),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}) == 0;
}

static bool imitate(file_system kind) {
  if (kind == FULL_FEATURED) return true;
  if (!refuse(SYS_openat, 2, O_TMPFILE, EOPNOTSUPP) || !refuse(SYS_renameat2, 4, RENAME_NOREPLACE, EINVAL))
    return false;
#ifdef SYS_link
  if (kind != LIKE_NFS && !refuse(SYS_link, 0, 0, EPERM)) return false;
#endif
  return kind == LIKE_NFS || (refuse(SYS_flock, 0, 0, ENOSYS) && refuse(SYS_linkat, 0, 0, EPERM));
}

/* A child that is stopped, and will then save. With no format, it saves the value 2 to INDEX. */
static pid_t start_saver(file_system kind, const file_format *format, const wv_dict *d) {
  const pid_t child = fork();
  if (child == 0) {
    if (!imitate(kind) || ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0) _exit(SKIPPED);
    _exit((int)(format ? format->save(d, format->path) : save_value(INDEX, 2)));
  }
  int how = 0;
  if (waitpid(child, &how, 0) != child || !WIFSTOPPED(how)) return -1;
  (void)ptrace(PTRACE_SETOPTIONS, child, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL));
  return child;
}

/* Whether the child is entering a system call that may change a file. */
static bool may_write(pid_t child) {
  static const uint64_t harmless[] = {
      SYS_read,  SYS_pread64,   SYS_fstat,          SYS_newfstatat, SYS_getdents64, SYS_readlinkat, SYS_lseek,
      SYS_fsync, SYS_fdatasync, SYS_rt_sigprocmask, SYS_getrandom,  SYS_mmap,       SYS_munmap,     SYS_brk};
  struct __ptrace_syscall_info call;
  if (ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) <= 0 || call.op != PTRACE_SYSCALL_INFO_ENTRY)
    return true;
  for (size_t i = 0; i < COUNT_OF(harmless); i++)
    if (call.entry.nr == harmless[i]) return false;
  return true;
}

static bool run_to_next_stop(pid_t child) {
  int how = 0;
  assert_int_equal(ptrace(PTRACE_SYSCALL, child, NULL, NULL), 0);
  assert_int_equal(waitpid(child, &how, 0), child);
  assert_true(WIFSTOPPED(how) || (WIFEXITED(how) && WEXITSTATUS(how) == 0));
  return WIFSTOPPED(how);
}

/* Lets the child go through the next system call that may write. Returns false once it has saved and gone. */
static bool step(pid_t child) {
  for (bool wrote = false; !wrote;) {
    if (!run_to_next_stop(child)) return false; /* the call's entry */
    wrote = may_write(child);
    if (!run_to_next_stop(child)) return false; /* its exit */
  }
  return true;
}

static void kill_saver(pid_t child) {
  assert_true(child > 0);
  assert_int_equal(kill(child, SIGKILL), 0);
  assert_int_equal(waitpid(child, NULL, 0), child);
}

/* Returns whether the save was still under way after so many steps. */
static bool kill_a_save_after(int calls, file_system kind) {
  const pid_t child = start_saver(kind, NULL, NULL);
  assert_true(child > 0);
  for (int i = 0; i < calls; i++)
    if (!step(child)) return false;
  kill_saver(child);
  return true;
}

static void a_kill_anywhere_leaves_a_whole_save_and_the_next_one_tidies(void **state) {
  for (file_system kind = FULL_FEATURED; kind <= LIKE_NFS; kind++)
    for (int first = 0; first <= 1; first++) {
      const int old = first ? UNLOADABLE : 1;
      int olds = 0, news = 0;
      for (int calls = 0, killed = true; killed; calls++) {
        remove_everything();
        if (!first) assert_ok(save_value(INDEX, old));
        killed = kill_a_save_after(calls, kind);
        const int value = value_of(INDEX);
        assert_true(value == 2 || value == old);
        ++*(value == 2 ? &news : &olds);
        assert_ok(save_shards(INDEX, 3, 1));
        assert_int_equal(files_here(), 2);
      }
      assert_true(olds > SHARDS && news > SHARDS);
    }
}

static void kills_in_a_row_do_not_pile_up_shards(void **state) {
  assert_ok(save_value(INDEX, 1));
  for (int calls = 0; kill_a_save_after(calls, FULL_FEATURED); calls += 3) {
    assert_in_range(value_of(INDEX), 1, 2);
    assert_in_range(files_here(), SET, 2 * SET + 1);
  }
  assert_int_equal(files_here(), SET);
}

/* The name is taken when the save has long found it free. */
static void a_file_that_appears_under_a_shards_name_is_left_alone(void **state) {
  for (file_system kind = FULL_FEATURED; kind <= WITHOUT_LOCKS_OR_LINKS; kind++) {
    const pid_t child = start_saver(kind, NULL, NULL);
    while (access(FIRST_SHARD, F_OK) != 0) assert_true(step(child));
    write_file(SECOND_SHARD, BYTES("mine"));
    while (step(child)) continue;
    assert_int_equal(value_of(INDEX), 2);
    assert_int_equal(read_file(SECOND_SHARD).count, 4);
    assert_int_equal(files_here(), SET + 1);
    remove_everything();
  }
}

static void a_save_without_locks_spares_one_that_overtakes_it(void **state) {
  for (int calls = 0, running = true; running; calls++) {
    assert_ok(save_value(INDEX, 1));
    const pid_t child = start_saver(WITHOUT_LOCKS_OR_LINKS, NULL, NULL);
    for (int i = 0; i < calls && running; i++) running = step(child);
    if (!running) assert_int_equal(files_here(), SET);
    assert_ok(save_value(INDEX, 3));
    while (running && step(child)) continue;
    assert_in_range(value_of(INDEX), 2, 3);
    remove_everything();
  }
}

/* Returns the number of files, with the nameless ones that the child has open in this folder. */
static int assert_all_private(pid_t child) {
  char open_files[32];
  (void)snprintf(open_files, sizeof open_files, "/proc/%d/fd", child);
  const char *paths[] = {".", open_files};
  int count = 0;
  for (int i = 0; i < 2; i++) {
    DIR *folder = opendir(paths[i]);
    struct stat facts;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
      if (i == 1 && strtol(entry->d_name, NULL, 10) <= STDERR_FILENO) continue;
      if (fstatat(dirfd(folder), entry->d_name, &facts, 0) != 0 || !S_ISREG(facts.st_mode)) continue;
      if (i == 1 && facts.st_nlink > 0) continue;
      assert_int_equal(facts.st_mode & 077, 0);
      count++;
    }
    if (folder) closedir(folder);
  }
  return count;
}

static void a_private_file_is_private_at_every_moment(void **state) {
  const wv_dict *d = holding(counting(WV_DIMS(4)));
  for (file_system kind = FULL_FEATURED; kind <= LIKE_NFS; kind++) {
    EACH_FORMAT(f) {
      const mode_t mask = umask(077);
      assert_ok(f->save(d, f->path));
      const int files = files_here();
      umask(0);
      const pid_t child = start_saver(kind, f, d);
      umask(mask);
      bool saw_a_temporary = false;
      while (step(child)) saw_a_temporary |= assert_all_private(child) > files;
      assert_true(saw_a_temporary);
      remove_everything();
    }
  }
}

int test_kills(void) {
  const pid_t probe = start_saver(WITHOUT_LOCKS_OR_LINKS, NULL, NULL);
  if (probe < 0) return SKIPPED; /* under an emulator or a debugger */
  (void)kill(probe, SIGKILL);
  (void)waitpid(probe, NULL, 0);
  /* The data of a killed process needs no flushing, and thousands of saves would wait for the disk. */
  if (!refuse(SYS_fsync, 0, 0, 0) || !refuse(SYS_fdatasync, 0, 0, 0)) return 1;
  const struct CMUnitTest tests[] = {
      FILE_TEST(a_kill_anywhere_leaves_a_whole_save_and_the_next_one_tidies),
      FILE_TEST(kills_in_a_row_do_not_pile_up_shards),
      FILE_TEST(a_file_that_appears_under_a_shards_name_is_left_alone),
      FILE_TEST(a_save_without_locks_spares_one_that_overtakes_it),
      FILE_TEST(a_private_file_is_private_at_every_moment),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
