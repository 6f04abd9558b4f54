/* The caller's floating-point environment changes no result, and is itself left unchanged. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "isolated.h"

typedef struct {
  int rounding, traps;
  bool flushes_results, flushes_operands;
} environment;

static const environment environments[] = {{FE_UPWARD, FE_ALL_EXCEPT, true, true},
                                           {FE_TONEAREST, 0, true, false},
                                           {FE_TONEAREST, 0, false, true},
                                           {FE_UPWARD, 0, false, false},
                                           {FE_DOWNWARD, 0, false, false},
                                           {FE_TOWARDZERO, 0, false, false},
                                           {FE_TONEAREST, FE_ALL_EXCEPT, false, false},
                                           {FE_TONEAREST, 0, false, false}};

static uint64_t control_register(void) {
  uint64_t value = 0;
#if defined(__x86_64__)
  value = _mm_getcsr();
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, fpcr" : "=r"(value));
#endif
  return value;
}

static void enter(const environment *e) {
  assert_int_equal(fesetenv(FE_DFL_ENV) || fesetround(e->rounding), 0);
  (void)feenableexcept(e->traps); /* most aarch64 processors have none */
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | (e->flushes_results ? 0x8000 : 0) | (e->flushes_operands ? 0x40 : 0));
#elif defined(__aarch64__)
  /* Flushing to zero, and giving every NaN the same bits. */
  const uint64_t bits = (e->flushes_results ? 1 << 24 : 0) | (e->flushes_operands ? 3 << 24 : 0);
  __asm__ volatile("msr fpcr, %0" : : "r"(control_register() | bits));
#endif
}

static void leave(void) { assert_int_equal(fesetenv(FE_DFL_ENV), 0); }

typedef struct {
  uint64_t control;
  int rounding, traps, flags;
} snapshot;

static snapshot take_snapshot(void) {
  return (snapshot){control_register(), fegetround(), fegetexcept(), fetestexcept(FE_ALL_EXCEPT)};
}

static void assert_unchanged(snapshot before) {
  const snapshot now = take_snapshot();
  assert_int_equal(now.control, before.control);
  assert_int_equal(now.rounding, before.rounding);
  assert_int_equal(now.traps, before.traps);
  assert_int_equal(now.flags, before.flags);
}

/* Halves the subnormal 6 * 2^-149, and adds 1 to and takes 1 from 2^25, on every thread. The answers are in
 * bits. */
static void assert_exact_arithmetic(void) {
  enum { COUNT = 1 << 19 };
  static const uint32_t cases[][4] = {{6, 0x3f000000, 0, 3},
                                      {0x4c000000, 0x3f800000, 0x3f800000, 0x4c000000},
                                      {0x4c000000, 0x3f800000, 0xbf000000, 0x4c000000}};
  static uint32_t bits[COUNT];
  for (size_t c = 0; c < COUNT_OF(cases); c++) {
    s = wv_scope_open("cpu");
    for (size_t i = 0; i < COUNT; i++) bits[i] = cases[c][0];
    wv_array *x = wv_from_host(s, bits, WV_DIMS(COUNT), WV_FLOAT32);
    x = wv_multiply(s, x, wv_from_host(s, &cases[c][1], WV_NO_DIMS, WV_FLOAT32));
    x = wv_add(s, x, wv_from_host(s, &cases[c][2], WV_NO_DIMS, WV_FLOAT32));
    assert_ok(wv_read(x, bits, COUNT, WV_FLOAT32));
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++) wrong += bits[i] != cases[c][3];
    assert_int_equal(wrong, 0);
    assert_ok(wv_scope_close(s));
  }
}

static void workers_may_start_in_any_environment(void) {
  for (size_t e = 0; e < COUNT_OF(environments); e++) {
    enter(&environments[e]);
    for (int i = 0; i < 3; i++) assert_exact_arithmetic();
  }
}

static void it_may_change_after_the_workers_have_started(void) {
  assert_exact_arithmetic();
  workers_may_start_in_any_environment();
}

/* Everything that the calls below give, as bytes. This file itself computes nothing while a trap is on. */
typedef struct {
  size_t length;
  char bytes[1 << 17];
} record;

static record *notes;

static void *room_for(size_t bytes) {
  assert_in_range(notes->length += (bytes + 15) / 16 * 16, 0, sizeof notes->bytes);
  return notes->bytes + notes->length - (bytes + 15) / 16 * 16;
}

static void note_text(const char *text) { memcpy(room_for(strlen(text)), text, strlen(text)); }

static void note(wv_array *a) {
  if (wv_status_of(a) != WV_OK) {
    note_text(wv_error(a));
    return;
  }
  const size_t count = (size_t)wv_size(a);
  assert_ok(wv_read(a, room_for(count * wv_dtype_size(wv_dtype_of(a))), count, wv_dtype_of(a)));
  assert_ok(wv_read(a, room_for(count * 8), count, WV_COMPLEX64));
  char text[1024];
  size_t length;
  assert_ok(wv_format(a, text, sizeof text, &length));
  note_text(text);
}

static void note_picture(wv_array *a) {
  char *text = NULL;
  size_t length;
  FILE *out = open_memstream(&text, &length);
  assert_ok(wv_write_dot(&a, 1, out));
  assert_int_equal(fclose(out), 0);
  note_text(text);
  free(text);
}

/* The ops that take a number, and so might compute with it before anything is evaluated. */
static void note_uses_of(double number, wv_dtype dtype) {
  s = wv_scope_open("cpu");
  wv_array *x = wv_reshape(s, wv_linspace(s, 0.1, 0.8, 4, dtype), WV_DIMS(2, 2)), *key = wv_random_key(s, 1);
  wv_array *scalar = wv_float(s, number), *one = wv_ones(s, WV_NO_DIMS, dtype);
  note_picture(wv_multiply(s, one, scalar));
  note(scalar);
  note(wv_complex(s, number, 0.7));
  note(wv_full(s, WV_NO_DIMS, number, dtype));
  note(wv_multiply(s, x, scalar));
  note(wv_power(s, x, scalar));
  note(wv_add(s, one, wv_multiply(s, scalar, wv_float(s, 0.3))));
  note(wv_less(s, wv_int(s, 16777217), scalar));
  note(wv_astype(s, scalar, WV_INT32));
  note(wv_arange(s, 0, number, number, dtype));
  note(wv_linspace(s, number, 0.7, 4, dtype));
  note(wv_random_uniform(s, key, number, 1.3, WV_DIMS(3), dtype));
  note(wv_random_bernoulli(s, key, scalar, WV_DIMS(3)));
  note(wv_layer_norm(s, x, one, one, number));
  note(wv_rms_norm(s, x, one, number));
  note(wv_rope(s, x, wv_int(s, 77), number, false));
  note(wv_isclose(s, x, x, number, number, false));
  (void)wv_scope_close(s);
}

static void note_all(record *into) {
  static const double numbers[] = {0.1, -0.7, 1e-40, 1e-320, -1e-320, 1e300, INFINITY, NAN};
  static const wv_dtype types[] = {WV_FLOAT32, WV_FLOAT64};
  memset(notes = into, 0, sizeof *into);
  for (size_t i = 0; i < COUNT_OF(numbers); i++) note_uses_of(numbers[i], types[i % 2]);
  for (size_t i = 0; i < COUNT_OF(numbers); i++) note_uses_of(numbers[i], types[1 - i % 2]);
  s = wv_scope_open("cpu");
  wv_array *x = wv_reshape(s, wv_arange(s, 1, 1.9, 0.1, WV_FLOAT32), WV_DIMS(3, -1));
  wv_array *vast = wv_broadcast_to(s, wv_float(s, 1), WV_DIMS((INT64_C(1) << 55) + 1));
  note(x);
  note(wv_einsum(s, "ij,jk,kl->il", WV_ARRAYS(x, x, x)));
  note(wv_random_normal(s, wv_random_key(s, 2), WV_DIMS(3), WV_FLOAT64));
  note(wv_std(s, x, WV_ALL_AXES, false, 1));
  note(wv_add(s, wv_int(s, 16777217), x));
  assert_ok(wv_status_of(wv_mean(s, vast, WV_ALL_AXES, false)));
  assert_ok(wv_status_of(wv_var(s, vast, WV_ALL_AXES, false, 0)));
  assert_ok(wv_item(wv_full(s, WV_NO_DIMS, 1e-40, WV_FLOAT32), room_for(sizeof(double))));
  assert_ok(wv_scope_close(s));
}

static void numbers_and_text_are_the_same_in_any_environment(void) {
  static record usual, other;
  note_all(&usual);
  for (size_t e = 0; e < COUNT_OF(environments); e++) {
    enter(&environments[e]);
    if (!environments[e].traps) feraiseexcept(FE_DIVBYZERO);
    const snapshot before = take_snapshot();
    note_all(&other);
    assert_unchanged(before);
    leave();
    assert_memory_equal(&other, &usual, sizeof usual);
  }
}

static void every_program_gives_the_same_bits_in_any_environment(void) {
  static values got[COUNT_OF(environments)];
  for (int p = 0; p < program_count; p++) {
    for (size_t e = 0; e < COUNT_OF(environments); e++) {
      wv_array *x = new_input(NULL), *state = new_input(NULL), *result;
      enter(&environments[e]);
      const snapshot before = take_snapshot();
      assert_ok(build_program(&programs[p], NULL, x, state, &result));
      wv_release(state);
      assert_ok(read_values(result, &got[e]));
      assert_unchanged(before);
      leave();
      wv_release(result);
      wv_release(x);
    }
    const values usual = expected_of(&programs[p], NULL);
    for (size_t e = 0; e < COUNT_OF(environments); e++)
      if (!same_values(&got[e], &usual)) fail_msg("%s differs in environment %zu", programs[p].name, e);
  }
}

static wv_status meddle(void *context, const void *const *inputs, void *output) {
  assert_int_equal(fegetround(), FE_TONEAREST);
  enter(environments);
  wv_scope *outer = s;
  assert_exact_arithmetic();
  s = outer;
  *(uint32_t *)output = 6;
  return WV_OK;
}

static void a_callback_changes_the_environment_for_itself_alone(void) {
  enter(&(environment){.rounding = FE_DOWNWARD});
  const snapshot before = take_snapshot();
  s = wv_scope_open("cpu");
  wv_array *tiny =
      wv_callback(s, &(wv_host_op){.name = "meddle", .run = meddle}, NULL, 0, WV_NO_DIMS, WV_FLOAT32);
  uint32_t half = 0;
  assert_ok(wv_read(wv_multiply(s, tiny, wv_float(s, 0.5)), &half, 1, WV_FLOAT32));
  assert_int_equal(half, 3);
  assert_unchanged(before);
  assert_ok(wv_scope_close(s));
}

int main(void) {
  setenv("WEAVE_DEVICE", "cpu", 0);
  setenv("WEAVE_NUM_THREADS", "3", 0);
  const struct CMUnitTest tests[] = {ISOLATED(workers_may_start_in_any_environment),
                                     ISOLATED(it_may_change_after_the_workers_have_started),
                                     ISOLATED(numbers_and_text_are_the_same_in_any_environment),
                                     ISOLATED(every_program_gives_the_same_bits_in_any_environment),
                                     ISOLATED(a_callback_changes_the_environment_for_itself_alone)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
