/* What the CPU backend takes from its process and its machine: cores, CPU time and address space. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/control_group.h"
#include "base/threads.h"
#include "isolated.h"

enum { THREADS = 3, MIB = 1 << 20 };

static void put_text(const char *path, const char *text) {
  char folder[256];
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    (void)mkdir(folder, S_IRWXU);
  }
  FILE *file = fopen(path, "w");
  assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void assert_limits(const char *groups, const char *mounts, size_t cores, size_t memory) {
  put_text("groups/process/cgroup", groups);
  put_text("groups/process/mountinfo", mounts);
  assert_int_equal(wvi_control_group_cores("groups/process"), cores);
  assert_int_equal(wvi_control_group_memory("groups/process"), memory);
}

static void the_least_limit_of_version_2_counts(void) {
  static const char whole[] =
      "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
      "30 21 0:26 / groups/v\\0402 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
  put_text("groups/v 2/a/cpu.max", "250000 100000\n");
  put_text("groups/v 2/a/memory.max", "5000\n");
  put_text("groups/v 2/a/b/cpu.max", "max 100000\n");
  put_text("groups/v 2/a/b/memory.max", "max\n");
  put_text("groups/v 2/a/b/c:d/cpu.max", "400000 50000\n");
  put_text("groups/v 2/a/e/cpu.max", "1000 100000\n");
  put_text("groups/v 2/f/cpu.max", "200000 100000\n");
  assert_limits("0::/a/b/c:d\n", whole, 3, 5000);
  assert_limits("0::/a/e\n", whole, 1, 5000);
  assert_limits("0::/f\n", whole, 2, SIZE_MAX);
  assert_limits("0::/\n", whole, SIZE_MAX, SIZE_MAX);
  /* A container with a namespace of its own sees its group as the root. */
  assert_limits("0::/b\n", "30 21 0:26 / groups/v\\0402/a ro - cgroup2 cgroup rw\n", 3, 5000);
  assert_limits("0::/\n", "30 21 0:26 /../.. groups/v\\0402/a ro - cgroup2 cgroup rw\n", 3, 5000);
}

static void the_least_limit_of_version_1_counts(void) {
  /* A container without a namespace has only its own part of each hierarchy mounted. */
  static const char part[] = "31 30 0:27 /box/1 groups/set ro - cgroup cgroup rw,cpuset\n"
                             "32 30 0:28 /box/1 groups/time ro master:9 - cgroup cgroup rw,cpuacct,cpu\n"
                             "33 30 0:29 /box/1 groups/memory ro - cgroup cgroup rw,memory\n";
  put_text("groups/set/cpu.cfs_quota_us", "1000\n");
  put_text("groups/set/cpu.cfs_period_us", "1000\n");
  put_text("groups/time/cpu.cfs_quota_us", "600000\n");
  put_text("groups/time/cpu.cfs_period_us", "100000\n");
  put_text("groups/time/a/cpu.cfs_quota_us", "20000\n");
  put_text("groups/time/a/cpu.cfs_period_us", "5000\n");
  put_text("groups/time/a/b/cpu.cfs_quota_us", "-1\n");
  put_text("groups/time/a/b/cpu.cfs_period_us", "100000\n");
  put_text("groups/memory/memory.limit_in_bytes", "7000\n");
  assert_limits("6:cpuset:/box/1\n5:cpuacct,cpu:/box/1\n4:memory:/box/1\n0::/\n", part, 6, 7000);
  assert_limits("6:cpuset:/box/1\n5:cpuacct,cpu:/box/1/a/b\n4:memory:/box/1/gone\n", part, 4, 7000);
  assert_limits("5:cpuacct,cpu:/box/12\n", part, SIZE_MAX, SIZE_MAX);
  assert_limits("\n:\n5:cpu\n4:memory:/box/1", " - \n - cgroup\n1 - cgroup cgroup memory\n", SIZE_MAX,
                SIZE_MAX);
  assert_int_equal(wvi_control_group_cores("groups/none"), SIZE_MAX);
}

static size_t quota = SIZE_MAX;

size_t __real_wvi_control_group_cores(const char *process);
size_t __wrap_wvi_control_group_cores(const char *process) {
  return strcmp(process, WVI_OWN_PROCESS) == 0 ? quota : __real_wvi_control_group_cores(process);
}

static long status_of_process(const char *format) {
  FILE *file = fopen("/proc/self/status", "r");
  char line[256];
  long value = -1;
  while (file && fgets(line, sizeof line, file) && sscanf(line, format, &value) != 1) continue;
  assert_true(file && fclose(file) == 0 && value >= 0);
  return value;
}

/* Work for every thread. */
static void add_up(void) {
  s = wv_scope_open("cpu");
  assert_values(wv_sum(s, wv_arange(s, 0, 0x1p20, 1, WV_INT64), WV_ALL_AXES, false), 0x1p19 * (0x1p20 - 1));
  assert_ok(wv_scope_close(s));
}

static long workers_of_a_child(size_t its_quota, const cpu_set_t *its_cores) {
  const pid_t child = start_child();
  if (child == 0) {
    quota = its_quota;
    assert_int_equal(sched_setaffinity(0, sizeof *its_cores, its_cores), 0);
    const long before = status_of_process("Threads: %ld");
    add_up();
    _exit((int)(status_of_process("Threads: %ld") - before));
  }
  return finish_child(child);
}

static void there_is_a_thread_for_each_core_that_may_be_used(void) {
  unsetenv("WEAVE_NUM_THREADS");
  cpu_set_t all, one, two;
  assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
  if (CPU_COUNT(&all) < 2) exit(SKIPPED);
  CPU_ZERO(&two);
  for (int core = 0; CPU_COUNT(&two) < 2; core++) {
    one = two;
    if (CPU_ISSET(core, &all)) CPU_SET(core, &two);
  }
  (void)wvi_thread_count(); /* a child does not go by what its parent found */
  assert_int_equal(workers_of_a_child(SIZE_MAX, &two), 1);
  assert_int_equal(workers_of_a_child(5, &two), 1);
  assert_int_equal(workers_of_a_child(2, &all), 1);
  assert_int_equal(workers_of_a_child(1, &all), 0);
  assert_int_equal(workers_of_a_child(5, &one), 0);
  setenv("WEAVE_NUM_THREADS", "3", 1);
  assert_int_equal(workers_of_a_child(1, &one), 2);
}

static pthread_t threads[THREADS];
static pthread_barrier_t all_there;

static void report(void *unused, size_t worker) {
  if (worker < THREADS) threads[worker] = pthread_self();
  pthread_barrier_wait(&all_there);
}

/* Returns only if each worker wakes up, and then helps with the shares that are left over. */
static void call_the_roll(void) {
  assert_int_equal(wvi_thread_count(), THREADS);
  assert_int_equal(pthread_barrier_init(&all_there, NULL, THREADS), 0);
  wvi_run_workers(report, NULL, 2 * THREADS);
  pthread_barrier_destroy(&all_there);
}

static double cpu_seconds(pthread_t thread) {
  clockid_t clock;
  struct timespec used = {0};
  assert_int_equal(pthread_getcpuclockid(thread, &clock) || clock_gettime(clock, &used), 0);
  return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* A worker spins for a millisecond at most, by the clock, so a busy machine only lessens its CPU time. */
static void idle_workers_sleep(void) {
  enum { PAUSES = 40, PAUSE_US = 20000 };
  call_the_roll();
  double spent = 0;
  for (int i = 0; i < PAUSES; i++) {
    add_up();
    spent -= cpu_seconds(threads[1]);
    usleep(PAUSE_US);
    spent += cpu_seconds(threads[1]);
  }
  assert_true(spent < PAUSES * 2e-3);
  call_the_roll();
}

static sem_t held;
static int gate[2];

static void hold_thread(int signal) {
  sem_post(&held);
  char byte;
  if (read(gate[0], &byte, 1) != 0) abort();
}

static void no_launch_waits_for_a_worker_that_does_not_run(void) {
  values expected[MOST_PROGRAMS];
  for (int p = 0; p < program_count; p++) expected[p] = expected_of(&programs[p], "cpu");
  call_the_roll();
  assert_int_equal(sem_init(&held, 0, 0) || pipe(gate), 0);
  (void)signal(SIGBUS, hold_thread); /* workers block nearly all the others */
  for (int w = 1; w < THREADS; w++) {
    assert_int_equal(pthread_kill(threads[w], SIGBUS) || sem_wait(&held), 0);
    add_up();
    for (int p = 0; p < program_count; p++) assert_true(program_gives(&programs[p], "cpu", &expected[p]));
  }
  close(gate[1]);
  call_the_roll();
}

static void count_call(void *calls, size_t worker) { ((int *)calls)[worker]++; }

/* The pauses catch the workers spinning, falling asleep and asleep. */
static void each_share_is_done_once(void) {
  for (unsigned round = 0; round < 200000; round++) {
    int calls[THREADS + 2] = {0};
    const size_t shares = round % (COUNT_OF(calls) + 1);
    wvi_run_workers(count_call, calls, shares);
    for (size_t w = 0; w < COUNT_OF(calls); w++) assert_int_equal(calls[w], w < shares);
    if (round % 199 == 0) usleep(round % 100);
  }
  call_the_roll();
}

enum { COMPUTED, REFUSED };

static int multiply_with_room_for(size_t bytes) {
  const pid_t child = start_child();
  if (child != 0) return finish_child(child);
  setenv("WEAVE_NUM_THREADS", "16", 1);
  const rlim_t limit = (rlim_t)status_of_process("VmSize: %ld") * 1024 + bytes;
  assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
  s = wv_scope_open("cpu");
  wv_array *ones = wv_ones(s, WV_DIMS(512, 512), WV_FLOAT32);
  double least = 0;
  const wv_status status = wv_item(wv_min(s, wv_matmul(s, ones, ones), WV_ALL_AXES, false), &least);
  assert_true(status == WV_OK ? least == 512 : status == WV_ERR_MEMORY);
  _exit(status == WV_OK ? COMPUTED : REFUSED);
}

/* On the way up, the arrays are refused, then some of the threads, and then the scratch memory. */
static void a_product_ends_under_any_limit_on_memory(void) {
#ifdef __SANITIZE_ADDRESS__
  exit(SKIPPED); /* its allocator ends a process that is refused memory */
#endif
  assert_int_equal(multiply_with_room_for(MIB), REFUSED);
  for (size_t bytes = MIB; bytes < 32 * MIB; bytes += MIB / 2) (void)multiply_with_room_for(bytes);
  for (size_t bytes = 32 * MIB; bytes <= 256 * MIB; bytes *= 2)
    assert_int_equal(multiply_with_room_for(bytes), COMPUTED);
}

int main(void) {
  setenv("WEAVE_NUM_THREADS", "3", 1);
  const struct CMUnitTest tests[] = {ISOLATED(the_least_limit_of_version_2_counts),
                                     ISOLATED(the_least_limit_of_version_1_counts),
                                     ISOLATED(there_is_a_thread_for_each_core_that_may_be_used),
                                     ISOLATED(idle_workers_sleep),
                                     ISOLATED(no_launch_waits_for_a_worker_that_does_not_run),
                                     ISOLATED(each_share_is_done_once),
                                     ISOLATED(a_product_ends_under_any_limit_on_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
