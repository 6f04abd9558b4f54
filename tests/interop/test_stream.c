/* Ordering a user's HIP calls with ours, on the simulator, where queued work runs only when it is waited for.
 */
#include "core/interop/dlpack.h"
#include "lender.h"
#include "tests/simulator/hipsim/hip.h"

static hipStream_t our_stream(void) {
  void *stream = NULL;
  assert_ok(wv_stream(NULL, &stream));
  assert_non_null(stream);
  return stream;
}

/* This is the card's first use, and nothing has allocated on it. */
static void adopted_memory_is_read_after_the_users_work(void **state) {
  void *memory = NULL;
  assert_int_equal(hipMalloc(&memory, 3), hipSuccess);
  wv_array *a = wv_adopt(s, memory, WV_DIMS(3), NULL, WV_UINT8, NULL, NULL);
  assert_int_equal(hipMemsetAsync(memory, 7, 3, our_stream()), hipSuccess);
  assert_values(wv_add(s, a, a), 14, 14, 14);
  assert_int_equal(hipFree(memory), hipSuccess);
}

static void the_users_work_comes_after_ours(void **state) {
  int32_t got[2] = {0};
  const char *memory = address_of(wv_negative(s, VECTOR(int32_t, WV_INT32, 1, 2)));
  assert_int_equal(hipMemcpyAsync(got, memory, sizeof got, hipMemcpyDeviceToHost, our_stream()), hipSuccess);
  assert_ok(wv_synchronize(NULL));
  assert_memory_equal(got, ((int32_t[]){-1, -2}), sizeof got);
}

static void overwrite(void *memory) {
  hipStream_t other = NULL;
  assert_int_equal(hipStreamCreateWithFlags(&other, hipStreamNonBlocking), hipSuccess);
  assert_int_equal(hipMemsetAsync(memory, 0, 2, other), hipSuccess);
  assert_int_equal(hipStreamSynchronize(other), hipSuccess);
}

static void a_release_waits_for_queued_readers(void **state) {
  void *memory = (void *)lend((uint8_t[]){1, 2}, 2);
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *a = wv_adopt(inner, memory, WV_DIMS(2), NULL, WV_UINT8, overwrite, memory);
  wv_array *doubled = wv_retain(wv_add(inner, a, a));
  assert_ok(wv_scope_close(inner));
  assert_ok(wv_eval_async(&doubled, 1));
  assert_values(wv_adopt(s, memory, WV_DIMS(2), NULL, WV_UINT8, NULL, NULL), 0, 0);
  assert_values(doubled, 2, 4);
  wv_release(doubled);
}

static void a_consumer_may_delete_a_tensor_that_it_still_reads(void **state) {
  hipStream_t theirs = NULL;
  DLManagedTensor *tensor = NULL;
  int32_t got[2] = {0};
  wv_scope *inner = wv_scope_open(NULL);
  assert_ok(wv_to_dlpack_legacy(wv_negative(inner, VECTOR(int32_t, WV_INT32, 5, 6)), &tensor));
  assert_ok(wv_scope_close(inner));
  const void *memory = tensor->dl_tensor.data;
  assert_int_equal(hipStreamCreateWithFlags(&theirs, hipStreamNonBlocking), hipSuccess);
  assert_int_equal(hipMemcpyAsync(got, memory, sizeof got, hipMemcpyDeviceToHost, theirs), hipSuccess);
  tensor->deleter(tensor);
  assert_ptr_equal(address_of(VECTOR(int32_t, WV_INT32, 0, 0)), memory);
  assert_int_equal(hipStreamSynchronize(theirs), hipSuccess);
  assert_memory_equal(got, ((int32_t[]){-5, -6}), sizeof got);
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(adopted_memory_is_read_after_the_users_work),
                                     DEVICE_TEST(the_users_work_comes_after_ours),
                                     DEVICE_TEST(a_release_waits_for_queued_readers),
                                     DEVICE_TEST(a_consumer_may_delete_a_tensor_that_it_still_reads)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
