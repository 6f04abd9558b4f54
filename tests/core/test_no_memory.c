/* Fails each of the host's allocations in turn, through a program that touches every part of the core. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"

/* The linker sends the library's calls here. The allocation that counts this down to 0 fails. */
static long countdown;

static bool refused(void) { return countdown > 0 && --countdown == 0; }

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t bytes);
void *__wrap_malloc(size_t bytes) { return refused() ? NULL : __real_malloc(bytes); }
void *__wrap_calloc(size_t count, size_t size) { return refused() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *old, size_t bytes) { return refused() ? NULL : __real_realloc(old, bytes); }

static wv_status program(const char *path, char *text, size_t capacity) {
  wv_scope *in = wv_scope_open("cpu");
  wv_array *mask = wv_from_host(in, (uint8_t[]){2, 0, 2}, WV_DIMS(3), WV_BOOL);
  wv_array *x = wv_add(in, wv_eye(in, 2, 3, 0, WV_FLOAT32), wv_linspace(in, 0, 2, 3, WV_FLOAT32)), *halves[2];
  wv_array *rows = wv_var(in, wv_where(in, mask, x, wv_float(in, 4)), WV_DIMS(0), true, 0);
  wv_array *uniform = wv_softmax(in, wv_view(in, wv_zeros(in, WV_DIMS(2, 1), WV_INT32), WV_FLOAT32), 0);
  (void)wv_split(in, wv_multiply(in, uniform, rows), 2, 0, halves);
  wv_status status = wv_save_npy(wv_flip(in, halves[1], WV_ALL_AXES), path);
  if (status == WV_OK) status = wv_format(wv_load_npy(in, path), text, capacity, NULL);
  double same[3] = {0};
  if (status == WV_OK)
    status = wv_read(wv_isclose(in, halves[0], halves[1], 0, 0, true), same, 3, WV_FLOAT64);
  if (status == WV_OK) assert_true(same[0] + same[1] + same[2] == 3);
  wv_scope_close(in);
  return status;
}

static void every_failure_is_reported_and_leaks_nothing(void **state) {
  char path[] = "no-memory-XXXXXX", text[64];
  close(mkstemp(path));
  assert_ok(program(path, text, sizeof text));
  long failures = 0;
  bool reached = true;
  for (long n = 1; reached; n++) {
    countdown = n;
    const wv_status status = program(path, text, sizeof text);
    reached = countdown == 0;
    countdown = 0;
    failures += status != WV_OK;
    if (status == WV_OK)
      assert_string_equal(text, "[[0.    0.    0.125]]");
    else
      assert_fails(status, WV_ERR_MEMORY, "*out of *memory*");
    assert_int_equal(wv_stat("cpu", WV_STAT_NODES_LIVE), 0);
    assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), 0);
  }
  unlink(path);
  assert_true(failures > 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(every_failure_is_reported_and_leaks_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
