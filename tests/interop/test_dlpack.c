/* DLPack tensors, as a producer and a consumer in C see them. */
#include "core/interop/dlpack.h"
#include "lender.h"

typedef struct DLManagedTensorVersioned versioned_tensor;

static void count_versioned(versioned_tensor *tensor) { count_call(tensor->manager_ctx); }
static void count_legacy(DLManagedTensor *tensor) { count_call(tensor->manager_ctx); }

static int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
static int64_t shape[] = {2, 3};

static DLTensor host_tensor(void) {
  return (DLTensor){.data = numbers,
                    .device = {kDLCPU, 0},
                    .ndim = 2,
                    .dtype = {kDLInt, 32, 1},
                    .shape = shape,
                    .byte_offset = 8};
}

static void a_tensor_stays_on_its_own_device(void **state) {
  int deleted = 0;
  versioned_tensor tensor = {{1, 9}, &deleted, count_versioned, 0, host_tensor()};
  DLManagedTensor legacy = {host_tensor(), &deleted, count_legacy}, unowned = {host_tensor(), NULL, NULL};
  legacy.dl_tensor.strides = (int64_t[]){1, 2};
  unowned.dl_tensor.device.device_type = kDLROCMHost;
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *a = wv_from_dlpack(inner, &tensor);
  assert_string_equal(wv_device_of(a), "cpu");
  assert_string_equal(wv_scope_device(inner), wv_scope_device(s));
  assert_ptr_equal(address_of(a), numbers + 2);
  assert_values(wv_negative(inner, a), -2, -3, -4, -5, -6, -7);
  assert_values(wv_from_dlpack_legacy(inner, &legacy), 2, 4, 6, 3, 5, 7);
  assert_values(wv_from_dlpack_legacy(inner, &unowned), 2, 3, 4, 5, 6, 7);
  assert_int_equal(deleted, 0);
  assert_ok(wv_scope_close(inner));
  assert_int_equal(deleted, 2);
}

static void an_export_outlives_its_array(void **state) {
  wv_scope *inner = wv_scope_open(NULL);
  wv_array *stored = wv_from_host(inner, numbers, WV_DIMS(2, 4), WV_INT32), *next = NULL;
  versioned_tensor *tensor = NULL;
  assert_ok(wv_to_dlpack(wv_transpose(inner, stored, WV_ALL_AXES), &tensor));
  const DLTensor *t = &tensor->dl_tensor;
  assert_ptr_equal((char *)t->data + t->byte_offset, address_of(stored));
  wv_assign(&next, wv_negative(inner, stored));
  assert_ok(wv_scope_close(inner));
  assert_values(next, 0, -1, -2, -3, -4, -5, -6, -7);
  wv_assign(&next, NULL);

  assert_int_equal(tensor->version.major, 1);
  assert_int_equal(tensor->flags, 1);
  assert_int_equal(t->device.device_type, on_cpu()                       ? kDLCPU
                                          : wv_scope_device(s)[0] == 'r' ? kDLROCM
                                                                         : kDLCUDA);
  assert_int_equal(t->ndim, 2);
  assert_memory_equal(t->shape, ((int64_t[]){4, 2}), 16);
  assert_memory_equal(t->strides, ((int64_t[]){1, 4}), 16);
  assert_values(wv_from_dlpack(s, tensor), 0, 4, 1, 5, 2, 6, 3, 7);
}

static void each_device_has_its_number(void **state) {
  for (int i = 1; i < (on_cpu() ? 0 : wv_device_count()); i++) {
    wv_scope *inner = wv_scope_open(wv_device_name(i));
    DLManagedTensor *tensor = NULL;
    assert_ok(wv_to_dlpack_legacy(wv_from_host(inner, numbers, WV_DIMS(2), WV_INT32), &tensor));
    assert_int_equal(tensor->dl_tensor.device.device_id, wv_device_name(i)[5] - '0');
    assert_string_equal(wv_device_of(wv_from_dlpack_legacy(s, tensor)), wv_device_name(i));
    assert_ok(wv_scope_close(inner));
  }
}

static void every_dtype_has_its_code(void **state) {
  static const uint8_t codes[] = {6, 0, 0, 0, 0, 1, 1, 1, 1, 2, 4, 2, 2, 5, 5};
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++) {
    DLManagedTensor *tensor = NULL;
    assert_ok(wv_to_dlpack_legacy(wv_from_host(s, numbers, WV_NO_DIMS, dtype), &tensor));
    assert_int_equal(tensor->dl_tensor.dtype.code, codes[dtype]);
    assert_int_equal(tensor->dl_tensor.dtype.bits, 8 * wv_dtype_size(dtype));
    assert_int_equal(tensor->dl_tensor.dtype.lanes, 1);
    assert_dtype(wv_from_dlpack_legacy(s, tensor), dtype);
  }
}

static void flips_scalars_and_empty_arrays_go_out(void **state) {
  versioned_tensor *tensor = NULL;
  assert_ok(wv_to_dlpack(wv_flip(s, counting(WV_DIMS(3)), WV_DIMS(0)), &tensor));
  assert_int_equal(tensor->dl_tensor.strides[0], 1);
  assert_values(wv_from_dlpack(s, tensor), 2, 1, 0);
  assert_ok(wv_to_dlpack(wv_float(s, 2.5), &tensor));
  assert_values(wv_from_dlpack(s, tensor), 2.5);
  assert_ok(wv_to_dlpack(wv_zeros(s, WV_DIMS(2, 0), WV_INT8), &tensor));
  assert_null(tensor->dl_tensor.data);
  assert_shape(wv_from_dlpack(s, tensor), WV_DIMS(2, 0));
}

static void a_refused_tensor_is_deleted(void **state) {
  int deleted = 0, refused = 0;
#define REFUSE(change, status, message)                                                                      \
  do {                                                                                                       \
    versioned_tensor t = {{1, 0}, &deleted, count_versioned, 0, host_tensor()};                              \
    t.change;                                                                                                \
    assert_error(wv_from_dlpack(s, &t), status, "from_dlpack: " message);                                    \
    assert_int_equal(deleted, ++refused);                                                                    \
  } while (0)
  REFUSE(version.major = 2, WV_ERR_FORMAT, "the tensor is of DLPack 2.0, not 1.x");
  REFUSE(dl_tensor.dtype.lanes = 4, WV_ERR_DTYPE, "no dtype has DLPack's code 0, 32 bits and 4 lanes");
  REFUSE(dl_tensor.dtype.code = 10, WV_ERR_DTYPE, "no dtype has*");
  REFUSE(dl_tensor.device.device_type = kDLVulkan, WV_ERR_DEVICE, "DLPack's device type 7 is not*");
  REFUSE(dl_tensor.device = ((DLDevice){kDLROCM, 50}), WV_ERR_DEVICE, "no device \"rocm:50\"*");
  REFUSE(dl_tensor.ndim = 17, WV_ERR_SHAPE, "*");
  REFUSE(dl_tensor.ndim = -1, WV_ERR_ARGUMENT, "*");
  REFUSE(dl_tensor.shape = NULL, WV_ERR_ARGUMENT, "the tensor's shape is NULL");
  REFUSE(dl_tensor.data = NULL, WV_ERR_ARGUMENT, "the data for shape (2,3) is NULL");
  REFUSE(dl_tensor.byte_offset = 1, WV_ERR_ARGUMENT, "*not aligned for int32");
  DLManagedTensor legacy = {host_tensor(), &deleted, count_legacy}, *out = &legacy;
  assert_error(wv_from_dlpack_legacy(NULL, &legacy), WV_ERR_ARGUMENT, "*the scope is NULL");
  assert_int_equal(deleted, refused + 1);
  assert_error(wv_from_dlpack(s, NULL), WV_ERR_ARGUMENT, "from_dlpack: the tensor is NULL");
  assert_error(wv_from_dlpack_legacy(s, NULL), WV_ERR_ARGUMENT, "from_dlpack: the tensor is NULL");
  assert_fails(wv_to_dlpack_legacy(NULL, &out), WV_ERR_ARGUMENT, "to_dlpack: the array is NULL");
  assert_null(out);
  assert_fails(wv_to_dlpack(wv_int(s, 1), NULL), WV_ERR_ARGUMENT, "to_dlpack: the destination is NULL");
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_tensor_stays_on_its_own_device),
                                     DEVICE_TEST(an_export_outlives_its_array),
                                     DEVICE_TEST(each_device_has_its_number),
                                     DEVICE_TEST(every_dtype_has_its_code),
                                     DEVICE_TEST(flips_scalars_and_empty_arrays_go_out),
                                     DEVICE_TEST(a_refused_tensor_is_deleted)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
