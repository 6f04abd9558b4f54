/* When native code is built and used, and what the host sees of that. The cases of `conformance --native`
 * compare its bits. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weave/short.h>

#include "backend/cpu/native/builder.h"
#include "backend/cpu/native/image.h"
#include "base/clock.h"
#include "base/stopwatch.h"
#include "tests/reliability/isolated.h"
#include "tests/reliability/refusals.h"

enum { COUNT = 20003, PATIENCE_SECONDS = 60, SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };

#define COMPILES "exec $real \"$@\""
#define HANGS "sleep 300 &\necho $$ $! >aside\nmv aside pids\nwait"

static wvi_c_compiler real;
static char folder[] = "/tmp/weave-native-XXXXXX";
static float input[COUNT];

/* Makes a script the compiler, in a new folder that also has the cache. Each run adds a byte to the file
 * `runs`. */
static void use_compiler(const char *script) {
  char own[PATH_MAX], path[PATH_MAX + 16];
  (void)snprintf(own, sizeof own, "%s/XXXXXX", folder);
  assert_true(mkdtemp(own) && chdir(own) == 0);
  FILE *file = fopen("cc", "w");
  assert_non_null(file);
  (void)fprintf(file, "#!/bin/sh\nreal=%s\ncd %s\necho >>runs\n%s\n", real.path, own, script);
  assert_true(fclose(file) == 0 && chmod("cc", S_IRWXU) == 0);
  (void)snprintf(path, sizeof path, "%s/cc", own);
  setenv("WEAVE_JIT_COMPILER", path, 1);
  setenv("WEAVE_CACHE_DIR", "cache", 1);
}

static int runs(void) {
  struct stat facts;
  return stat("runs", &facts) == 0 ? (int)facts.st_size : 0;
}

/* Evaluates a kernel of its own for each number of terms, and checks it. Gives 1 if it ran as native code,
 * and -1 if there was no memory. Its values are small whole numbers. */
static int evaluate(int terms, int exponent) {
  static float got[COUNT];
  wv_scope *scope = wv_scope_open("cpu");
  wv_array *x = wv_from_host(scope, input, WV_DIMS(COUNT), WV_FLOAT32);
  wv_array *y = wv_where(scope, wv_less(scope, x, 0), wv_power(scope, x, exponent), wv_multiply(scope, x, 3));
  for (int i = 0; i < terms; i++) y = wv_subtract(scope, y, x);
  wvi_stopwatch watch;
  wvi_stopwatch_start(&watch);
  const wv_status status = wv_read(y, got, COUNT, WV_FLOAT32);
  (void)wvi_stopwatch_stop(&watch);
  (void)wv_scope_close(scope);
  if (status == WV_ERR_MEMORY) return -1;
  assert_ok(status);
  for (int i = 0; i < COUNT; i += i < COUNT - 100 ? 97 : 1)
    assert_true(got[i] ==
                (input[i] < 0 ? powf(input[i], (float)exponent) : 3 * input[i]) - (float)terms * input[i]);
  return watch.launches;
}

static bool is_native(void) { return evaluate(1, 2) == 1; }

#define UNTIL(condition)                                                                                     \
  for (const int64_t start = wvi_now_ns(); !(condition);)                                                    \
  assert_true(wvi_now_ns() - start < PATIENCE_SECONDS * INT64_C(1000000000))

static void in_child(void (*function)(void)) {
  const pid_t child = start_child();
  if (!child) function(), exit(EXIT_SUCCESS);
  assert_int_equal(finish_child(child), 0);
}

static void becomes_native(void) {
  assert_false(is_native());
  UNTIL(is_native());
}

static void is_native_at_once(void) {
  setenv("WEAVE_JIT", "wait", 1);
  assert_true(is_native());
}

static void is_tiled_at_once(void) {
  setenv("WEAVE_JIT", "wait", 1);
  wvi_set_error("the caller's own");
  for (int terms = 1; terms <= 6; terms++) assert_int_equal(evaluate(terms, 2), 0);
  assert_string_equal(wv_last_error(), "the caller's own");
}

static void assert_problem(const char *message) {
  wvi_c_compiler compiler;
  assert_int_not_equal(wvi_try_native_code(&compiler), WV_OK);
  if (!strstr(wv_last_error(), message)) fail_msg("%s", wv_last_error());
}

static void a_short_program_starts_nothing(void) {
  use_compiler(COMPILES);
  for (int terms = 0; terms < 20; terms++) assert_false(evaluate(terms, 2) || evaluate(terms, 2));
  wvi_finish_building();
  assert_int_equal(runs(), 0);
  assert_int_not_equal(access("cache", F_OK), 0);
}

static void off_compiles_nothing(void) {
  use_compiler(COMPILES);
  setenv("WEAVE_JIT", "off", 1);
  for (const int64_t start = wvi_now_ns(); wvi_now_ns() - start < 500000000;) assert_false(is_native());
  wvi_finish_building();
  assert_int_equal(runs(), 0);
}

static void a_hot_kernel_is_compiled_once_for_a_compiler_and_an_instruction_set(void) {
  use_compiler(COMPILES);
  in_child(becomes_native);
  in_child(becomes_native);
  assert_int_equal(runs(), 1);
  assert_int_equal(utimensat(AT_FDCWD, "cc", (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
  in_child(is_native_at_once);
  assert_int_equal(runs(), 2);
  setenv("WEAVE_CPU_ISA", "baseline", 1);
  in_child(is_native_at_once);
#ifdef __x86_64__
  assert_int_equal(runs(), 2 + (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")));
#endif
}

static void a_cache_that_others_can_write_is_not_read(void) {
  use_compiler(COMPILES);
  in_child(is_native_at_once);
  assert_int_equal(chmod("cache", S_IRWXU | S_IRWXG), 0);
  in_child(is_native_at_once);
  assert_int_equal(runs(), 2);
  assert_int_equal(chmod("cache", S_IRUSR | S_IXUSR), 0);
  in_child(is_native_at_once);
  assert_int_equal(runs(), 2);
  assert_int_equal(chmod("cache", S_IRWXU), 0);
  setenv("WEAVE_CACHE_DIR", "/dev/null", 1);
  in_child(is_native_at_once);
  assert_int_equal(runs(), 3);
}

static void a_compiler_that_others_can_replace_is_not_run(void) {
  use_compiler(COMPILES);
  const char *const places[] = {"cc", "."};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    assert_int_equal(chmod(places[i], S_IRWXU | S_IWOTH | S_ISVTX), 0);
    in_child(is_tiled_at_once);
    assert_problem("another user can write to");
    assert_int_equal(chmod(places[i], S_IRWXU), 0);
  }
  unsetenv("WEAVE_JIT_COMPILER");
  setenv("PATH", ".::/nowhere", 1);
  is_tiled_at_once();
  assert_problem("the PATH has none of cc, gcc and clang");
  assert_int_equal(runs(), 0);
}

static void a_privileged_process_runs_no_compiler(void) {
  use_compiler(COMPILES);
  if (setresuid(65534, 0, 0) != 0) exit(SKIPPED);
  is_tiled_at_once();
  assert_problem("raised privileges");
  assert_int_equal(setresuid(0, 0, 0), 0);
  assert_int_equal(runs(), 0);
}

static void a_failing_compiler_is_given_up(void) {
  static const char *const cases[][2] = {
      {"echo warming up; echo 'error: no licence' >&2; exit 3", "status 3: error: no licence"},
      {"kill -SEGV $$", "ended by signal 11"},
      {"true", "wrote nothing"},
      {"cat >&3", "is not an x86-64 object"},
      {"sed 's/^#define NAN/extern float other(float);\\n&/; s/(a \\* a)/(a * other(1))/' | " COMPILES,
       "needs other"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    use_compiler(cases[i][0]);
    if (i < 4) in_child(is_tiled_at_once);
    assert_int_equal(runs(), i < 4 ? 3 : 0);
    const pid_t child = start_child();
    if (!child) assert_problem(cases[i][1]), exit(EXIT_SUCCESS);
    assert_int_equal(finish_child(child), 0);
  }
}

static bool compiler_has_started(void) {
  assert_false(is_native());
  return access("pids", F_OK) == 0;
}

static bool compiler_is_gone(void) {
  int shell = 0, sleeper = 0;
  FILE *file = fopen("pids", "r");
  assert_true(file && fscanf(file, "%d %d", &shell, &sleeper) == 2 && fclose(file) == 0);
  return kill(shell, 0) != 0 && kill(sleeper, 0) != 0;
}

static void a_hanging_compiler_is_killed_with_its_children(void) {
  use_compiler(HANGS);
  wvi_c_compiler compiler;
  assert_ok(wvi_find_c_compiler(&compiler));
  const atomic_bool stop = false;
  bool hung = false;
  for (int milliseconds = 100; access("pids", F_OK) != 0; milliseconds *= 2)
    assert_fails(wvi_compile_c(&compiler, "", milliseconds, &stop, &(wvi_code){0}, &hung), WV_ERR_DEVICE,
                 "*did not finish in*");
  assert_true(hung && compiler_is_gone());
}

static void no_compiler_outlives_its_host(void) {
  enum { EXITS, LEAVES_AT_ONCE, IS_KILLED, BECOMES_ANOTHER, ENDS };
  use_compiler(HANGS);
  for (int end = EXITS; end < ENDS; end++) {
    const pid_t child = start_child();
    if (!child) {
      UNTIL(compiler_has_started());
      if (end == EXITS) exit(EXIT_SUCCESS);
      if (end == IS_KILLED) (void)raise(SIGKILL);
      if (end == BECOMES_ANOTHER) execlp("sleep", "sleep", "300", NULL);
      _exit(EXIT_SUCCESS);
    }
    if (end == EXITS) assert_true(finish_child(child) == 0 && compiler_is_gone());
    UNTIL(poll(NULL, 0, 1) == 0 && access("pids", F_OK) == 0 && compiler_is_gone());
    if (end != EXITS) assert_true(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    assert_int_equal(unlink("pids"), 0);
  }
}

static volatile sig_atomic_t signals;
static void count_signal(int number) { (void)number, signals++; }

/* A child has the memory of its parent's other threads, which a leak checker would report at exit. */
static void leave(void) { _exit(EXIT_SUCCESS); }

static void the_host_sees_no_child_and_its_files_close(void) {
  use_compiler("echo >pids\nuntil [ -e go ]; do sleep 0.01; done\n" COMPILES);
  int ends[2];
  assert_true(signal(SIGCHLD, count_signal) != SIG_ERR && pipe(ends) == 0);
  UNTIL(compiler_has_started());
  assert_true(wait(NULL) < 0 && errno == ECHILD);
  assert_true(close(ends[1]) == 0 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) == 1);
  assert_int_equal(mkdir("go", S_IRWXU), 0);
  UNTIL(is_native());
  assert_true(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
  assert_int_equal(signals, 0);
  in_child(leave);
  assert_int_equal(signals, 1);
}

static void a_host_may_ignore_its_children_and_close_its_streams(void) {
  use_compiler(COMPILES);
  assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR && close(STDIN_FILENO) == 0 && close(STDOUT_FILENO) == 0);
  is_native_at_once();
}

static void compiles_for_itself(void) {
  UNTIL(is_native());
  leave();
}

static void a_child_forked_during_a_compile_goes_on(void) {
  use_compiler("[ -e pids ] && " COMPILES "\n" HANGS);
  UNTIL(compiler_has_started());
  in_child(compiles_for_itself);
  assert_false(compiler_is_gone());
}

static void slower_native_code_is_dropped(void) {
  use_compiler(
      "sed 's/^  for (size_t y = 0; y < height/for (volatile int i = 0; i < 3000000; i++);&/' | " COMPILES);
  is_native_at_once();
  int native = 0;
  for (int i = 0; i < 50; i++) native += is_native();
  assert_in_range(native, 0, 3);
}

static void a_kept_program_follows_its_exponent(void) {
  use_compiler(COMPILES);
  is_native_at_once();
  for (int i = 0; i < 40; i++) (void)evaluate(1, (const int[]){2, 3, 5, 6}[i / 5 % 4]);
}

/* No value of its loop is narrower than a float, but the cast takes its mask as bytes. */
static void a_comparison_may_be_cast_to_complex(void) {
  use_compiler(COMPILES);
  setenv("WEAVE_JIT", "wait", 1);
  static float got[COUNT][2];
  wv_scope *scope = wv_scope_open("cpu");
  wv_array *is_negative = wv_less(scope, wv_from_host(scope, input, WV_DIMS(COUNT), WV_FLOAT32), 0);
  wvi_stopwatch watch;
  wvi_stopwatch_start(&watch);
  assert_ok(wv_read(wv_astype(scope, is_negative, WV_COMPLEX64), got, COUNT, WV_COMPLEX64));
  (void)wvi_stopwatch_stop(&watch);
  assert_int_equal(watch.launches, 1);
  for (int i = 0; i < COUNT; i++) assert_true(got[i][0] == (float)(input[i] < 0) && got[i][1] == 0);
  assert_ok(wv_scope_close(scope));
}

static void limit(int resource, rlim_t most) {
  struct rlimit limits;
  assert_int_equal(getrlimit(resource, &limits), 0);
  limits.rlim_cur = most;
  assert_int_equal(setrlimit(resource, &limits), 0);
}

static void no_compiler_starts_near_a_memory_limit(void) {
  use_compiler(COMPILES);
  size_t pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  assert_true(file && fscanf(file, "%zu", &pages) == 1 && fclose(file) == 0);
  limit(RLIMIT_AS, pages * (size_t)sysconf(_SC_PAGESIZE) + (200 << 20));
  is_tiled_at_once();
  assert_problem("of a limit on its memory");
  limit(RLIMIT_AS, RLIM_INFINITY);
  assert_int_equal(runs(), 0);
}

static void a_limit_on_files_raises_no_signal(void) {
  use_compiler(COMPILES);
  limit(RLIMIT_FSIZE, 4096);
  is_tiled_at_once();
  assert_problem("cannot be started");
}

static void a_system_may_refuse_executable_memory(void) {
  use_compiler(COMPILES);
  in_child(is_native_at_once);
  if (prctl(SET_MDWE, (long)REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0) exit(SKIPPED);
  assert_problem("refuses executable memory");
  setenv("WEAVE_JIT", "wait", 1);
  assert_false(is_native());
}

/* With the cache and without. After its first run the compiler only copies its object, which takes no time.
 */
static void any_allocation_may_fail(void) {
  use_compiler("[ -e object ] || { $real \"$@\" && cat /proc/self/fd/3 >object; exit; }\ncat object >&3");
  in_child(is_native_at_once);
  setenv("WEAVE_JIT", "wait", 1);
  for (int has_cache = 1; has_cache >= 0; has_cache--) {
    if (!has_cache) setenv("WEAVE_CACHE_DIR", "/dev/null", 1);
    for (long n = 1, refused = true; refused; n++) {
      const pid_t child = start_child();
      if (!child) {
        start_refusing(n, false);
        const int native = evaluate(1, 2);
        refused = stop_refusing();
        assert_true(refused || native == 1);
        assert_true(evaluate(1, 2) >= 0);
        exit(refused ? EXIT_SUCCESS : SKIPPED);
      }
      const int status = finish_child(child);
      assert_true(status == EXIT_SUCCESS || status == SKIPPED);
      refused = status == EXIT_SUCCESS;
    }
  }
}

static void a_damaged_object_is_linked_or_refused(void) {
  const atomic_bool stop = false;
  wvi_code object, image;
  assert_ok(wvi_try_native_code(&real));
  assert_ok(wvi_compile_c(&real, "double tan(double); double f(double x) { return tan(x + 0.1) * 3; }", 60000,
                          &stop, &object, &(bool){false}));
  assert_ok(wvi_link_image(&object, "f", &image));
  free(image.bytes);
  assert_int_equal(wvi_link_image(&object, "g", &image), WV_ERR_DEVICE);
  for (size_t i = 0; i < object.size; i++) {
    assert_int_equal(wvi_link_image(&(wvi_code){object.bytes, i}, "f", &image), WV_ERR_DEVICE);
    object.bytes[i] = (char)~object.bytes[i];
    if (wvi_link_image(&object, "f", &image) == WV_OK) free(image.bytes);
    object.bytes[i] = (char)~object.bytes[i];
  }
  free(object.bytes);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place) {
  (void)facts, (void)type, (void)place;
  return remove(path);
}

/* Sets `real` without choosing an instruction set for the children. */
static bool find_real_compiler(void) {
  int ends[2];
  if (pipe(ends) != 0) return false;
  const pid_t child = fork();
  if (!child) _exit(wvi_find_c_compiler(&real) != WV_OK || write(ends[1], real.path, sizeof real.path) < 0);
  const bool found = close(ends[1]) == 0 && read(ends[0], real.path, sizeof real.path) > 0;
  return close(ends[0]) == 0 && waitpid(child, NULL, 0) == child && found;
}

int main(void) {
  if (!find_real_compiler() || !mkdtemp(folder)) return SKIPPED;
  unsetenv("WEAVE_JIT");
  unsetenv("WEAVE_CPU_ISA");
  for (int i = 0; i < COUNT; i++) input[i] = (float)(i % 23 - 11);
  const struct CMUnitTest tests[] = {
      ISOLATED(a_short_program_starts_nothing),
      ISOLATED(off_compiles_nothing),
      ISOLATED(a_hot_kernel_is_compiled_once_for_a_compiler_and_an_instruction_set),
      ISOLATED(a_cache_that_others_can_write_is_not_read),
      ISOLATED(a_compiler_that_others_can_replace_is_not_run),
      ISOLATED(a_privileged_process_runs_no_compiler),
      ISOLATED(a_failing_compiler_is_given_up),
      ISOLATED(a_hanging_compiler_is_killed_with_its_children),
      ISOLATED(no_compiler_outlives_its_host),
      ISOLATED(the_host_sees_no_child_and_its_files_close),
      ISOLATED(a_host_may_ignore_its_children_and_close_its_streams),
      ISOLATED(a_child_forked_during_a_compile_goes_on),
      ISOLATED(slower_native_code_is_dropped),
      ISOLATED(a_kept_program_follows_its_exponent),
      ISOLATED(a_comparison_may_be_cast_to_complex),
      ISOLATED(no_compiler_starts_near_a_memory_limit),
      ISOLATED(a_limit_on_files_raises_no_signal),
      ISOLATED(a_system_may_refuse_executable_memory),
      ISOLATED(any_allocation_may_fail),
      ISOLATED(a_damaged_object_is_linked_or_refused)};
  const int failed = cmocka_run_group_tests(tests, NULL, NULL);
  return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 || failed;
}
