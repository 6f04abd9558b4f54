/* What LAPACK takes from the process: memory, threads and stack; and what happens without it. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend/cpu/lapack.h"
#include "tests/reliability/isolated.h"

enum { MIB = 1 << 20, LARGE = 400, COMPUTED = 10, REFUSED };

/* Solves (J + I) x = 1 for `count` matrices of n by n, and checks that x is 1 / (n + 1). */
static wv_status solve(int64_t count, int64_t n) {
  wv_scope *in = wv_scope_open("cpu");
  wv_array *a = wv_add(in, wv_ones(in, WV_DIMS(count, n, n), WV_FLOAT64), wv_eye(in, n, n, 0, WV_FLOAT64));
  wv_array *x = wv_solve(in, a, wv_ones(in, WV_DIMS(n), WV_FLOAT64));
  double right = 0;
  const wv_status status =
      wv_item(wv_allclose(in, x, wv_float(in, 1 / ((double)n + 1)), 1e-9, 0, false), &right);
  assert_true(status != WV_OK || right == 1);
  (void)wv_scope_close(in);
  return status;
}

/* In a child, so that this process has not loaded it yet. */
static void need_openblas(void) {
  const pid_t child = start_child();
  const wvi_lapack *lapack;
  if (!child) _exit(wvi_lapack_find(&lapack) != WV_OK || !lapack->ours);
  if (finish_child(child)) exit(SKIPPED);
}

static int foreign_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = -1; /* for the main one */
  for (struct dirent *task; tasks && (task = readdir(tasks));) {
    char path[300], name[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
    FILE *file = *task->d_name == '.' ? NULL : fopen(path, "r");
    if (!file) continue;
    count += fgets(name, sizeof name, file) && strcmp(name, "weave\n") != 0;
    fclose(file);
  }
  if (tasks) closedir(tasks);
  return count;
}

static void small_matrices_need_no_library(void) {
  setenv("WEAVE_LAPACK_LIBRARY", "absent.so", 1);
  assert_ok(solve(3, 8));
  assert_fails(solve(1, 17), WV_ERR_DEVICE,
               "*solve: cannot load LAPACK from WEAVE_LAPACK_LIBRARY (absent.so*");
  setenv("WEAVE_LAPACK_LIBRARY", "libm.so.6", 1);
  assert_fails(solve(1, 17), WV_ERR_DEVICE, "*libm.so.6 is not a LAPACK: it has no function sgetrf_");
}

static void no_thread_of_the_library_is_left(void) {
  need_openblas();
  for (int round = 0; round < 2; round++) {
    assert_ok(solve(1, LARGE));
    assert_ok(solve(50, 30));
    /* One that has been joined may still be listed for a moment. */
    for (int wait = 0; wait < 1000 && foreign_threads(); wait++) usleep(1000);
    assert_int_equal(foreign_threads(), 0);
  }
  const pid_t child = start_child();
  if (!child) _exit(solve(1, LARGE));
  assert_int_equal(finish_child(child), WV_OK);
}

static void the_programs_own_openblas_keeps_its_settings(void) {
  need_openblas();
  void *library = dlopen("libopenblas.so.0", RTLD_LAZY);
  if (!library) exit(SKIPPED);
  void (*set_threads)(int);
  int (*get_threads)(void);
  *(void **)&set_threads = dlsym(library, "openblas_set_num_threads");
  *(void **)&get_threads = dlsym(library, "openblas_get_num_threads");
  set_threads(2);
  assert_ok(solve(1, LARGE));
  assert_int_equal(get_threads(), 2);
}

static void *solve_all_sizes(void *number) {
  for (int round = 0; round < 3; round++)
    assert_ok((round + (intptr_t)number) % 2 ? solve(1, LARGE) : solve(40, 24));
  return NULL;
}

static void threads_with_small_stacks_solve_at_once(void) {
  need_openblas();
  pthread_attr_t small;
  pthread_t threads[4];
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  for (intptr_t i = 0; i < 4; i++)
    assert_int_equal(pthread_create(&threads[i], &small, solve_all_sizes, (void *)i), 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void the_caller_solves_alone_where_threads_are_refused(void) {
  need_openblas();
  become_ordinary_user();
  assert_int_equal(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}), 0);
  assert_ok(solve(1, LARGE));
  _exit(EXIT_SUCCESS); /* a search for leaks would need a thread */
}

/* While this is set, each buffer ends where an inaccessible megabyte begins, and none may be freed. */
static bool guards_buffers;

void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  if (!guards_buffers) return __real_aligned_alloc(alignment, bytes);
  char *start = mmap(NULL, (size_t)2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_true(bytes <= MIB && mprotect(start, MIB, PROT_READ | PROT_WRITE) == 0);
  return start + MIB - bytes;
}

/* At these sizes a buffer has no spare capacity. */
static void the_library_reads_no_further_than_its_buffers(void) {
  need_openblas();
  guards_buffers = true;
  s = wv_scope_open("cpu");
  for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_COMPLEX128; dtype++) {
    for (int64_t n = 16; n <= 64; n *= 2) {
      wv_array *a = wv_astype(s, wv_random_normal(s, wv_random_key(s, 1), WV_DIMS(n, n), WV_FLOAT32), dtype),
               *x[6];
      wv_array *heavy = wv_add(s, a, wv_multiply(s, wv_eye(s, n, n, 0, dtype), wv_int(s, n)));
      wv_array *b = wv_ones(s, WV_DIMS(n), dtype);
      assert_ok(wv_svd(s, a, true, &x[0], NULL, NULL));
      assert_ok(wv_qr(s, a, true, &x[1], NULL));
      assert_ok(wv_eigh(s, a, NULL, &x[2]));
      assert_ok(wv_eig(s, a, NULL, &x[3]));
      x[4] = wv_solve_triangular(s, heavy, wv_solve(s, a, b), true, false);
      x[5] = wv_cholesky(s, heavy, false);
      for (size_t i = 0; i < COUNT_OF(x); i++) assert_ok(wv_eval(&x[i], 1));
    }
  }
  _exit(EXIT_SUCCESS);
}

static int solve_with_room_for(size_t bytes) {
  const pid_t child = start_child();
  if (child) return finish_child(child);
  char pages[64] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  assert_true(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
  const rlim_t limit = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + bytes;
  assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
  const wv_status large = solve(1, LARGE), batch = solve(50, 30);
  assert_true((large == WV_OK || large == WV_ERR_MEMORY) && (batch == WV_OK || batch == WV_ERR_MEMORY));
  _exit(large == WV_OK && batch == WV_OK ? COMPUTED : REFUSED);
}

/* On the way up, the library is refused, then its buffers one by one, and its threads. */
static void a_solve_ends_under_any_limit_on_memory(void) {
#ifdef __SANITIZE_ADDRESS__
  exit(SKIPPED); /* its allocator ends a process that is refused memory */
#endif
  need_openblas();
  assert_int_equal(solve_with_room_for((size_t)16 * MIB), REFUSED);
  for (size_t mib = 32; mib < 720; mib += 12) (void)solve_with_room_for(mib * MIB);
  assert_int_equal(solve_with_room_for((size_t)720 * MIB), COMPUTED);
}

int main(void) {
  setenv("WEAVE_NUM_THREADS", "3", 1);
  const struct CMUnitTest tests[] = {ISOLATED(small_matrices_need_no_library),
                                     ISOLATED(no_thread_of_the_library_is_left),
                                     ISOLATED(the_programs_own_openblas_keeps_its_settings),
                                     ISOLATED(threads_with_small_stacks_solve_at_once),
                                     ISOLATED(the_caller_solves_alone_where_threads_are_refused),
                                     ISOLATED(the_library_reads_no_further_than_its_buffers),
                                     ISOLATED(a_solve_ends_under_any_limit_on_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
