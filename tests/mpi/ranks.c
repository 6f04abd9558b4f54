#include "ranks.h"

#include <fnmatch.h>
#include <stdlib.h>

wv_scope *s;
wv_mpi_group *world;
int rank, ranks;

/* Open MPI loses memory at its start and its end, so leaks are looked for between the two. PMIx loses some
 * there too. */
const char *__lsan_default_suppressions(void) { return "leak:libpmix"; }
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
void __lsan_do_leak_check(void) __attribute__((weak));

void check(bool holds, const char *text, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: rank %d: %s is false; the last error is: %s\n", file, line, rank, text,
          wv_last_error());
  _Exit(EXIT_FAILURE);
}

bool is(wv_array *a, double value) {
  double got = 0;
  return wv_item(a, &got) == WV_OK && got == value;
}

bool fails(wv_array *a, wv_status status, const char *pattern) {
  return wv_eval(&a, 1) == status && fnmatch(pattern, wv_last_error(), 0) == 0;
}

void run_tests(void (*const *tests)(void)) {
  CHECK(wv_mpi_open(MPI_COMM_WORLD, &world) == WV_ERR_ARGUMENT);
  if (__lsan_disable) __lsan_disable();
  MPI_Init(NULL, NULL);
  if (__lsan_enable) __lsan_enable();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(wv_mpi_open(MPI_COMM_WORLD, &world) == WV_OK);
  CHECK(ranks > 1 && wv_mpi_rank(world) == rank && wv_mpi_size(world) == ranks);
  for (; *tests; tests++) {
    s = wv_scope_open(NULL);
    (*tests)();
    wv_scope_close(s);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(wv_stat("cpu", WV_STAT_NODES_LIVE) == 0 && wv_stat(NULL, WV_STAT_NODES_LIVE) == 0);
  }
  if (__lsan_do_leak_check) __lsan_do_leak_check();
}
