/* DLPack tensors in and out. */
#include "core/interop/dlpack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/registry.h"
#include "core/interop/adopt.h"

typedef struct DLManagedTensorVersioned versioned_tensor;

/* The first row of each kind is the one that we export. */
static const struct {
  DLDeviceType type;
  const char *kind;
} device_kinds[] = {{kDLCPU, "cpu"},      {kDLROCM, "rocm"},    {kDLCUDA, "cuda"},
                    {kDLROCMHost, "cpu"}, {kDLCUDAHost, "cpu"}, {kDLCUDAManaged, "cuda"}};

enum { DEVICE_KIND_COUNT = sizeof device_kinds / sizeof *device_kinds };

static DLDataType type_of(wv_dtype dtype) {
  static const uint8_t codes[WVI_KIND_COUNT] = {WVI_DLPACK_BOOL, kDLInt, kDLUInt, kDLFloat, kDLComplex};
  const uint8_t code = dtype == WV_BFLOAT16 ? (uint8_t)kDLBfloat : codes[wvi_dtypes[dtype].kind];
  return (DLDataType){code, (uint8_t)(8 * wvi_dtypes[dtype].size), 1};
}

static wv_status find_dtype(DLDataType type, wv_dtype *out) {
  for (*out = WV_BOOL; wvi_dtype_valid(*out); ++*out)
    if (type_of(*out).code == type.code && type_of(*out).bits == type.bits && type.lanes == 1) return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "no dtype has DLPack's code %d, %d bits and %d lanes", type.code, type.bits,
                  type.lanes);
}

static wv_status find_device(DLDevice device, wvi_device **out) {
  for (int i = 0; i < DEVICE_KIND_COUNT; i++) {
    if (device_kinds[i].type != device.device_type) continue;
    char name[32];
    (void)snprintf(name, sizeof name, "%s:%d", device_kinds[i].kind, device.device_id);
    return wvi_device_find(strcmp(device_kinds[i].kind, "cpu") == 0 ? "cpu" : name, out);
  }
  return WVI_FAIL(WV_ERR_DEVICE, "DLPack's device type %d is not the CPU, ROCm or CUDA",
                  (int)device.device_type);
}

static wv_status name_device(const wvi_device *device, DLDevice *out) {
  for (int i = 0; i < DEVICE_KIND_COUNT; i++) {
    const size_t length = strlen(device_kinds[i].kind);
    if (strncmp(device->name, device_kinds[i].kind, length) != 0) continue;
    *out = (DLDevice){device_kinds[i].type,
                      device->name[length] ? (int)strtol(device->name + length + 1, NULL, 10) : 0};
    return WV_OK;
  }
  return WVI_FAIL(WV_ERR_DEVICE, "to_dlpack: DLPack has no name for %s", device->name);
}

/* Import */

static wv_status read_tensor(const DLTensor *from, wvi_tensor *to, wvi_device **out_device) {
  *to = (wvi_tensor){.data = from->data ? (void *)((uintptr_t)from->data + from->byte_offset) : NULL,
                     .rank = from->ndim,
                     .shape = from->shape,
                     .strides = from->strides};
  if (from->ndim > 0 && !from->shape) return WVI_FAIL(WV_ERR_ARGUMENT, "the tensor's shape is NULL");
  WVI_TRY(find_dtype(from->dtype, &to->dtype));
  return find_device(from->device, out_device);
}

/* `status` says whether the tensor's fields can be read. */
static wv_array *import(wv_scope *s, wv_status status, const DLTensor *from, void (*release)(void *),
                        void *owner) {
  const wvi_call call = {s, "from_dlpack"};
  wvi_tensor tensor;
  wvi_device *device = NULL;
  if (!s) status = WVI_FAIL(WV_ERR_ARGUMENT, "the scope is NULL");
  if (status == WV_OK) status = read_tensor(from, &tensor, &device);
  wvi_deferred_release *lender = wvi_deferred_release_create(device, owner ? release : NULL, owner);
  if (status != WV_OK) {
    wvi_release_soon(lender);
    return wvi_call_failed(call, status);
  }
  wvi_device *own = wvi_scope_swap_device(s, device);
  wv_array *out = wvi_adopt(call, &tensor, lender);
  (void)wvi_scope_swap_device(s, own);
  return out;
}

static void delete_versioned(void *owner) {
  versioned_tensor *tensor = owner;
  if (tensor->deleter) tensor->deleter(tensor);
}

static void delete_legacy(void *owner) {
  DLManagedTensor *tensor = owner;
  if (tensor->deleter) tensor->deleter(tensor);
}

static wv_status check_present(const void *tensor) {
  return tensor ? WV_OK : WVI_FAIL(WV_ERR_ARGUMENT, "the tensor is NULL");
}

wv_array *wv_from_dlpack(wv_scope *s, versioned_tensor *tensor) {
  wv_status status = check_present(tensor);
  if (tensor && tensor->version.major != 1)
    status = WVI_FAIL(WV_ERR_FORMAT, "the tensor is of DLPack %u.%u, not 1.x", tensor->version.major,
                      tensor->version.minor);
  return import(s, status, status == WV_OK ? &tensor->dl_tensor : NULL, delete_versioned, tensor);
}

wv_array *wv_from_dlpack_legacy(wv_scope *s, DLManagedTensor *tensor) {
  return import(s, check_present(tensor), tensor ? &tensor->dl_tensor : NULL, delete_legacy, tensor);
}

/* Export */

/* It holds the buffer, not the array, so that it keeps no graph alive. */
typedef struct {
  versioned_tensor versioned;
  DLManagedTensor legacy;
  wvi_buffer *buffer;
  int64_t shape[WV_MAX_DIMS], strides[WV_MAX_DIMS];
} exported;

/* A consumer deletes a tensor as soon as its last use is queued, on a stream that we do not know. */
static void end_export(exported *e) {
  wvi_device *device = e->buffer->device;
  if (device->backend->synchronize_all) (void)device->backend->synchronize_all(device);
  wvi_buffer_release(e->buffer);
  free(e);
}

static void end_versioned(versioned_tensor *tensor) { end_export(tensor->manager_ctx); }
static void end_legacy(DLManagedTensor *tensor) { end_export(tensor->manager_ctx); }

static wv_status share(wv_array *a, exported **out) {
  WVI_TRY(wv_eval(&a, 1));
  DLTensor tensor = {.data = wvi_first_element(a), .ndim = a->rank, .dtype = type_of(a->dtype)};
  WVI_TRY(name_device(a->device, &tensor.device));
  exported *e = malloc(sizeof *e);
  if (!e) return WVI_NO_HOST_MEMORY();
  wvi_row_major_strides(a->rank, wvi_shape(a), e->strides);
  for (int d = 0; d < a->rank; d++) {
    e->shape[d] = wvi_shape(a)[d];
    if (a->size && e->shape[d] > 1) e->strides[d] = wvi_stored_strides(a)[d];
  }
  tensor.shape = e->shape;
  tensor.strides = e->strides;
  e->versioned = (versioned_tensor){{1, 0}, e, end_versioned, WVI_DLPACK_READ_ONLY, tensor};
  e->legacy = (DLManagedTensor){tensor, e, end_legacy};
  e->buffer = wvi_buffer_retain(a->buffer);
  *out = e;
  return WV_OK;
}

static bool runs_backwards(wv_array *a) {
  for (int d = 0; d < a->rank; d++)
    if (a->size && wvi_shape(a)[d] > 1 && wvi_stored_strides(a)[d] < 0) return true;
  return false;
}

static wv_status export_array(wv_array *a, const void *destination, exported **out) {
  WVI_TRY(wvi_array_check("to_dlpack", a));
  if (!destination) return WVI_FAIL(WV_ERR_ARGUMENT, "to_dlpack: the destination is NULL");
  WVI_TRY(wv_eval_async(&a, 1));
  if (!runs_backwards(a)) return share(a, out);
  wv_scope *s = wvi_scope_open_on(a->device);
  const wv_status status = share(wv_contiguous(s, a), out);
  (void)wv_scope_close(s);
  return status;
}

wv_status wv_to_dlpack(wv_array *a, versioned_tensor **tensor) {
  exported *e = NULL;
  const wv_status status = export_array(a, (const void *)tensor, &e);
  if (tensor) *tensor = e ? &e->versioned : NULL;
  return status;
}

wv_status wv_to_dlpack_legacy(wv_array *a, DLManagedTensor **tensor) {
  exported *e = NULL;
  const wv_status status = export_array(a, (const void *)tensor, &e);
  if (tensor) *tensor = e ? &e->legacy : NULL;
  return status;
}
