/* Loops whose launches are replayed as graphs give what plain C does. It runs on the default device, with
 * WEAVE_GRAPHS=on. Given the name of a HIP function, it makes that fail for a while instead. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backend/registry.h"
#include "backend/rocm/platform/platform.h"
#include "tests/core/checks.h"

enum { SIDE = 256, LAYERS = 20, STEPS = 12 };

static wvi_gpu *gpu;

typedef struct {
  wv_array *x, *history, *matrix; /* the first two are slots; the last is NULL, or reverses a row */
  int32_t want[SIDE], want_history[STEPS][SIDE];
} loop;

static void start(loop *l, int seed) {
  *l = (loop){0};
  for (int i = 0; i < SIDE; i++) l->want[i] = (i * i + seed) % 101;
  wv_scope *in = wv_scope_open(NULL);
  wv_assign(&l->x, wv_from_host(in, l->want, WV_DIMS(SIDE), WV_INT32));
  wv_assign(&l->history, wv_from_host(in, l->want_history, WV_DIMS(STEPS, SIDE), WV_INT32));
  wv_scope_close(in);
}

/* Each layer is a scan and a map. A scalar and the row that is written change from step to step. */
static wv_status advance(loop *l, int step) {
  wv_scope *in = wv_scope_open(NULL);
  wv_array *x = l->x;
  for (int layer = 0; layer < LAYERS; layer++) {
    const int amount = layer % 3 ? layer : step;
    x = wv_remainder(in, wv_add(in, wv_cumsum(in, x, 0, false, true), wv_int(in, amount)), wv_int(in, 101));
    for (int32_t i = 0, sum = 0; i < SIDE; i++) l->want[i] = ((sum += l->want[i]) + amount) % 101;
    if (!l->matrix || layer != LAYERS / 2) continue;
    wv_array *rows =
        wv_contiguous(in, wv_broadcast_to(in, wv_astype(in, x, WV_FLOAT32), WV_DIMS(SIDE, SIDE)));
    x = wv_astype(in, wv_max(in, wv_matmul(in, rows, l->matrix), WV_DIMS(0), false), WV_INT32);
    for (int32_t i = 0, kept; i < SIDE / 2; i++)
      kept = l->want[i], l->want[i] = l->want[SIDE - 1 - i], l->want[SIDE - 1 - i] = kept;
  }
  memcpy(l->want_history[step], l->want, sizeof l->want);
  wv_assign(&l->x, x);
  wv_assign(&l->history,
            wv_slice_update(in, l->history, wv_reshape(in, x, WV_DIMS(1, SIDE)), WV_DIMS(step, 0)));
  wv_scope_close(in);
  return wv_eval_async(WV_ARRAYS(l->x, l->history));
}

static bool finish(loop *l) {
  int32_t got[STEPS][SIDE];
  const bool is_right = wv_read(l->history, got, STEPS * SIDE, WV_INT32) == WV_OK &&
                        memcmp(got, l->want_history, sizeof got) == 0;
  wv_assign(&l->x, NULL);
  wv_assign(&l->history, NULL);
  return is_right;
}

static void *run(void *matrix) {
  static _Atomic int seed;
  loop l;
  start(&l, seed++);
  l.matrix = matrix;
  bool is_right = true;
  for (int step = 0; step < STEPS; step++) is_right &= advance(&l, step) == WV_OK;
  return finish(&l) && is_right ? gpu : NULL;
}

static void assert_replayed(wv_array *matrix) {
  const uint64_t before = gpu->replays;
  assert_non_null(run(matrix));
  assert_true(gpu->replays >= before + STEPS / 2);
}

static void scalars_and_offsets_change(void **state) { assert_replayed(NULL); }

static void a_library_call_keeps_its_place(void **state) {
  wv_array *matrix = wv_contiguous(s, wv_flip(s, wv_eye(s, SIDE, SIDE, 0, WV_FLOAT32), WV_DIMS(0)));
  assert_ok(wv_eval(&matrix, 1));
  assert_replayed(matrix);
}

static void kernels_are_unloaded_between_loops(void **state) {
  assert_replayed(NULL);
  const size_t limit = gpu->kernel_limit;
  gpu->kernel_limit = 0;
  assert_values(wv_max(s, wv_abs(s, VECTOR(int16_t, WV_INT16, -7, 3)), WV_ALL_AXES, false), 7);
  assert_in_range(wv_stat(NULL, WV_STAT_KERNELS_LOADED), 1, 2);
  gpu->kernel_limit = limit;
  assert_replayed(NULL);
}

/* They share the card's free memory, so one's launch must not overtake those that another holds. */
static void threads_share_a_card(void **state) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) assert_int_equal(pthread_create(&threads[i], NULL, run, NULL), 0);
  for (int i = 0; i < 3; i++) {
    void *result = NULL;
    assert_int_equal(pthread_join(threads[i], &result), 0);
    assert_non_null(result);
  }
}

/* Without graphs the launches go one by one. Those that the card refuses are an error, and are not lost. */
static void a_call_fails(void **state) {
  const char *setting = getenv("FAILING");
  const bool is_launch = strstr(setting, "LaunchKernel") != NULL;
  loop l;
  start(&l, 0);
  for (int step = 0; step < STEPS; step++) {
    if (step == 3) setenv("HIPSIM_FAIL", setting, 1);
    assert_int_equal(advance(&l, step), is_launch && step == 3 ? WV_ERR_DEVICE : WV_OK);
    if (!is_launch || step != 3) continue;
    unsetenv("HIPSIM_FAIL");
    assert_ok(wv_eval_async(WV_ARRAYS(l.x, l.history)));
  }
  assert_true(finish(&l));
  assert_true(is_launch || gpu->replays < STEPS / 2);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(scalars_and_offsets_change), DEVICE_TEST(a_library_call_keeps_its_place),
      DEVICE_TEST(kernels_are_unloaded_between_loops), DEVICE_TEST(threads_share_a_card)};
  const struct CMUnitTest failing[] = {DEVICE_TEST(a_call_fails)};
  wvi_device *device = NULL;
  if (wvi_device_find(NULL, &device) != WV_OK || !(gpu = wvi_gpu_of(device))) return SKIPPED;
  setenv("WEAVE_GRAPHS", "on", 1);
  if (argc > 1) setenv("FAILING", argv[1], 1);
  return argc > 1 ? cmocka_run_group_tests(failing, NULL, NULL) : cmocka_run_group_tests(tests, NULL, NULL);
}
