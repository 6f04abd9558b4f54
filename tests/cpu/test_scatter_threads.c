/* A scatter's bits do not depend on the number of threads. A process fixes that number once, so each is tried
 * in a child. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/core/checks.h"
#include "tests/support/operators.h"

/* They are shared out by tallies, by the rows' owners, by pieces of rows, by both, and by an outer axis. */
static const struct {
  int64_t outer, size, count, columns;
} shapes[] = {
    {1, 50, 400000, 1}, {1, 5000, 8000, 40}, {1, 30, 60, 6200}, {1, 70, 200, 2100}, {7, 90, 12000, 1}};

static uint64_t hash_of(wv_array *a, uint64_t hash) {
  const size_t count = (size_t)wv_size(a);
  uint32_t *bits = malloc(count * sizeof *bits);
  if (!bits || wv_read(a, bits, count, WV_FLOAT32) != WV_OK) _exit(EXIT_FAILURE);
  for (size_t i = 0; i < count; i++) hash = (hash ^ bits[i]) * 1099511628211U;
  free(bits);
  return hash;
}

static uint64_t hash_of_scatters(void) {
  uint64_t hash = 1;
  wv_scope *own = wv_scope_open("cpu");
  wv_array *key = wv_random_key(own, 1);
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    const int64_t outer = shapes[i].outer, size = shapes[i].size, count = shapes[i].count,
                  columns = shapes[i].columns;
    wv_array *a = wv_zeros(own, WV_DIMS(outer, size, columns), WV_FLOAT32);
    wv_array *indices = wv_random_randint(own, key, 0, size, WV_DIMS(count), WV_INT32);
    wv_array *updates = wv_random_uniform(own, key, -1, 1, WV_DIMS(outer, count, columns), WV_FLOAT32);
    hash = hash_of(updates, hash);
    hash = hash_of(wv_scatter_add(own, a, indices, updates, 1, WV_SCATTER_SHARED), hash);
    hash = hash_of(
        wv_scatter_reduce(own, &a, 1, indices, &updates, 1, 1, &traced_sum, WV_SCATTER_SHARED, NULL), hash);
    hash = hash_of(wv_scatter(own, a, indices, updates, 1, WV_SCATTER_SHARED), hash);
    hash = hash_of(
        wv_scatter_add(own, wv_astype(own, a, WV_BFLOAT16), indices, updates, 1, WV_SCATTER_SHARED), hash);
    hash = hash_of(wv_take(own, updates, wv_int(own, 3), 1), hash);
  }
  (void)wv_scope_close(own);
  return hash;
}

static uint64_t hash_with(const char *threads) {
  int ends[2], status = -1;
  uint64_t hash = 0;
  assert_int_equal(pipe(ends), 0);
  const pid_t child = fork();
  if (child == 0) {
    (void)setenv("WEAVE_NUM_THREADS", threads, 1);
    hash = hash_of_scatters();
    _exit(write(ends[1], &hash, sizeof hash) == sizeof hash ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  assert_int_equal(read(ends[0], &hash, sizeof hash), sizeof hash);
  (void)close(ends[0]);
  (void)close(ends[1]);
  return hash;
}

static void thread_count_changes_no_bits(void **state) {
  const uint64_t alone = hash_with("1");
  assert_int_equal(hash_with("3"), alone);
  assert_int_equal(hash_with("6"), alone);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(thread_count_changes_no_bits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
