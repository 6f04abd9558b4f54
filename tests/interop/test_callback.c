/* A host function as an op. */
#include "lender.h"

typedef struct {
  int runs, abandoned, released;
  wv_status fails_with, heard;
} record;

/* Three int32: the first input less the second. */
static wv_status subtract(void *context, const void *const *inputs, void *output) {
  record *r = context;
  r->runs++;
  if (r->fails_with != WV_OK) return wv_fail(r->fails_with, "the line is down");
  for (int i = 0; i < 3; i++)
    ((int32_t *)output)[i] = ((const int32_t *)inputs[0])[i] - ((const int32_t *)inputs[1])[i];
  return WV_OK;
}

static void abandon(void *context, wv_status status) {
  record *r = context;
  r->abandoned++;
  r->heard = status;
  (void)wv_fail(WV_ERR_IO, "this must not replace the reason");
}

static void release(void *context) { ((record *)context)->released++; }

static wv_array *difference(wv_scope *in, record *r, wv_array *a, wv_array *b) {
  char name[] = "difference";
  wv_array *out = wv_callback(in, &(wv_host_op){name, subtract, abandon, release, r}, WV_ARRAYS(a, b),
                              WV_DIMS(3), WV_INT32);
  name[0] = '?';
  return out;
}

static wv_array *three(void) { return VECTOR(int32_t, WV_INT32, 10, 20, 40); }

static void it_is_lazy_and_runs_once(void **state) {
  record r = {0};
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *d = difference(inner, &r, wv_flip(s, three(), WV_DIMS(0)), wv_ones(s, WV_DIMS(3), WV_INT32));
  assert_string_equal(wv_device_of(d), wv_scope_device(s));
  assert_int_equal(r.runs, 0);
  assert_values(wv_negative(inner, d), -39, -19, -9);
  assert_values(d, 39, 19, 9);
  assert_ok(wv_scope_close(inner));
  assert_memory_equal(&r, (&(record){.runs = 1, .released = 1}), sizeof r);
}

static void a_failure_can_be_tried_again(void **state) {
  static record first, second, third;
  first = second = third = (record){.fails_with = WV_OK};
  second.fails_with = WV_ERR_IO;
  wv_array *d = difference(s, &third,
                           difference(s, &second, difference(s, &first, three(), three()), three()), three());
  assert_fails(wv_eval(&d, 1), WV_ERR_IO, "difference: the line is down");
  assert_int_equal(first.abandoned, 0);
  assert_int_equal(second.abandoned, 1);
  assert_memory_equal(&third, (&(record){.abandoned = 1, .heard = WV_ERR_IO}), sizeof third);
  second.fails_with = WV_OK;
  assert_values(d, -20, -40, -80);
  assert_int_equal(first.runs, 1);
}

static void it_never_sees_a_bad_index(void **state) {
  static record r;
  wv_array *d = difference(s, &r, three(), wv_take(s, three(), VECTOR(int32_t, WV_INT32, 0, 3, 1), 0));
  wv_array *other = wv_negative(s, three());
  assert_fails(wv_eval(WV_ARRAYS(d, other)), WV_ERR_INDEX, "take: index 3 is out of range for size 3");
  assert_memory_equal(&r, (&(record){.abandoned = 1, .heard = WV_ERR_INDEX}), sizeof r);
  assert_values(other, -10, -20, -40);
}

static wv_status compute_bytes(void *context, const void *const *inputs, void *output) {
  wv_scope *own = wv_scope_open("cpu");
  const wv_status status = wv_read(wv_arange(own, 0, 3, 1, WV_UINT8), output, 3, WV_UINT8);
  (void)wv_scope_close(own);
  return status;
}

static void it_may_use_the_library_and_give_any_bools(void **state) {
  wv_array *truths = wv_callback(s, &(wv_host_op){.run = compute_bytes}, NULL, 0, WV_DIMS(3), WV_BOOL);
  assert_values(wv_view(s, truths, WV_UINT8), 0, 1, 1);
}

static void a_refused_call_releases_too(void **state) {
  record r = {0};
  const wv_host_op op = {NULL, subtract, abandon, release, &r};
  wv_array *many[33] = {0};
  assert_error(difference(NULL, &r, three(), three()), WV_ERR_ARGUMENT, "*the scope is NULL");
  assert_error(difference(s, &r, three(), NULL), WV_ERR_ARGUMENT, "difference: array argument 2 is NULL");
  assert_error(difference(s, &r, three(), wv_error_array(s, WV_ERR_FORMAT, "100% mine")), WV_ERR_FORMAT,
               "100% mine");
  assert_error(wv_callback(s, &op, NULL, 1, WV_DIMS(3), WV_INT32), WV_ERR_ARGUMENT,
               "callback: the list of 1 *");
  assert_error(wv_callback(s, &op, many, 33, WV_DIMS(3), WV_INT32), WV_ERR_ARGUMENT,
               "callback: 33 inputs are more than 32");
  assert_error(wv_callback(s, &op, NULL, 0, WV_DIMS(-3), WV_INT32), WV_ERR_SHAPE, "callback: *");
  assert_error(wv_callback(s, &op, NULL, 0, WV_DIMS(3), (wv_dtype)99), WV_ERR_DTYPE,
               "callback: 99 is not a dtype");
  assert_error(wv_callback(s, &(wv_host_op){.release = release, .context = &r}, NULL, 0, WV_DIMS(3), WV_INT8),
               WV_ERR_ARGUMENT, "callback: the function is NULL");
  assert_error(wv_callback(s, NULL, NULL, 0, WV_DIMS(3), WV_INT8), WV_ERR_ARGUMENT,
               "callback: the op is NULL");
  assert_memory_equal(&r, (&(record){.released = 8}), sizeof r);
  assert_error(wv_error_array(s, WV_OK, NULL), WV_ERR_ARGUMENT, "");
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(it_is_lazy_and_runs_once), DEVICE_TEST(a_failure_can_be_tried_again),
      DEVICE_TEST(it_never_sees_a_bad_index), DEVICE_TEST(it_may_use_the_library_and_give_any_bools),
      DEVICE_TEST(a_refused_call_releases_too)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
