/* A GPU's Fourier transform: by the vendor's library, or else on the host. */
#include "backend/rocm/routines/fft.h"

#include <stdio.h>

#include "backend/buffer.h"
#include "backend/registry.h"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/source.h"

#define THREADS 256

static int64_t size_of(const wvi_tensor *t) {
  int64_t size = 1;
  for (int d = 0; d < t->rank; d++) size *= t->shape[d];
  return size;
}

static size_t bytes_of(const wvi_tensor *t) { return (size_t)size_of(t) * wvi_dtypes[t->dtype].size; }

/* A row-major tensor of the shape and dtype of another. */
static wvi_tensor dense_like(const wvi_tensor *t, void *data, int64_t strides[WV_MAX_DIMS]) {
  int64_t size = 1;
  for (int d = t->rank - 1; d >= 0; size *= t->shape[d--]) strides[d] = size;
  return (wvi_tensor){data, t->dtype, t->rank, t->shape, strides};
}

/* The one stride that walks the axes from `first` up to `end` in row-major order; `otherwise` if they hold
 * one element, and 0 if there is none. */
static int64_t merged_stride(const wvi_tensor *t, int first, int end, int64_t otherwise) {
  int64_t stride = otherwise, size = 1;
  for (int d = end - 1; d >= first; size *= t->shape[d--]) {
    if (t->shape[d] == 1) continue;
    if (size == 1) stride = t->strides[d];
    if (t->strides[d] != stride * size) return 0;
  }
  return stride;
}

static wvi_fft_layout dense_layout(const wvi_routine_call *call) {
  const wvi_fft_params *params = (const wvi_fft_params *)call->params;
  const wvi_tensor *signal = params->kind == WVI_FFT_REAL_INVERSE ? &call->outputs[0] : &call->inputs[0];
  wvi_fft_layout layout = {params->kind, params->axis_count, wvi_dtypes[signal->dtype].real == WV_FLOAT64,
                           .count = size_of(signal)};
  for (int i = 0; i < layout.rank; i++)
    layout.count /= layout.lengths[i] = signal->shape[signal->rank - layout.rank + i];
  return layout;
}

/* Whether a library can read the input where it lies: if that is dense, or has lines that do not overlap.
 * Reals too must start where a complex number could. */
static bool describe(const wvi_tensor *from, wvi_fft_layout *layout) {
  if ((uintptr_t)from->data % (layout->is_double ? 16 : 8) != 0) return false;
  if (merged_stride(from, 0, from->rank, 1) == 1) return true;
  const int64_t stride = from->strides[from->rank - 1], length = layout->lengths[0];
  const int64_t distance = merged_stride(from, 0, from->rank - 1, stride * length);
  if (layout->rank > 1 || stride < 1 || distance < 1 ||
      (distance < stride * length && stride < distance * layout->count))
    return false;
  layout->stride = stride, layout->distance = distance;
  return true;
}

static wvi_expression write_symmetric(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const char *real = *(const int *)recipe->key ? "f64" : "f32";
  const wvi_expression name = wvi_format("fft_symmetric_%s", real);
  wvi_write_utils(text, card, true);
  wvi_line(text, "#define THREADS %d\n#define REAL %s\n#define NAME %s", THREADS, real, name.s);
  wvi_paste(text, wvi_fft_symmetric_code);
  return name;
}

/* See device/fft_symmetric.inc. */
static wv_status make_symmetric(wvi_gpu *gpu, const wvi_fft_layout *l, void *spectrum) {
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &(wvi_recipe){write_symmetric, &l->is_double, .key_bytes = sizeof l->is_double},
                       1, &kernel));
  const int64_t length = l->lengths[l->rank - 1], rows = l->rank > 1 ? l->lengths[l->rank - 2] : 1;
  const int64_t planes = l->rank > 2 ? l->lengths[0] : 1, lines = l->count * planes * rows;
  const uint32_t grid = wvi_grid_for(&gpu->card, wvi_ceil_div(lines, THREADS), THREADS);
  const int64_t arguments[] = {
      (int64_t)(uintptr_t)spectrum, lines, planes, rows, length / 2 + 1, 2 - length % 2, grid};
  return wvi_gpu_queue(gpu, kernel, grid, THREADS, arguments, sizeof arguments);
}

/* A dense input that may be overwritten. */
static wv_status copy_input(wvi_gpu *gpu, const wvi_routine_call *call, void *to) {
  int64_t strides[WV_MAX_DIMS];
  const wvi_tensor copy = dense_like(&call->inputs[0], to, strides);
  const wvi_fft_layout layout = dense_layout(call);
  WVI_TRY(wvi_copy_tensor(&gpu->device, &copy, &call->inputs[0]));
  return layout.kind == WVI_FFT_REAL_INVERSE ? make_symmetric(gpu, &layout, to) : WV_OK;
}

static wv_status on_host(wvi_gpu *gpu, const wvi_routine_call *call, const void *dense_input) {
  wvi_device *device = &gpu->device, *cpu = NULL;
  WVI_TRY(wvi_device_find("cpu", &cpu));
  if (wvi_gpu_shows_launches(gpu))
    (void)fprintf(stderr, "weave: %s: %s on the host\n", device->name, call->params->name);
  wvi_buffer *from = NULL, *to = NULL;
  wv_status status = wvi_buffer_create(cpu, bytes_of(&call->inputs[0]), &from);
  if (status == WV_OK) status = wvi_buffer_create(cpu, bytes_of(&call->outputs[0]), &to);
  if (status == WV_OK) status = device->backend->download(device, from->memory, dense_input, from->bytes);
  if (status == WV_OK) {
    int64_t strides[WV_MAX_DIMS];
    const wvi_tensor input = dense_like(&call->inputs[0], from->memory, strides);
    wvi_tensor output = call->outputs[0];
    output.data = to->memory;
    wvi_routine_call there = *call;
    there.inputs = &input;
    there.outputs = &output;
    status = wvi_cpu_fft(cpu, &there);
  }
  if (status == WV_OK) status = device->backend->upload(device, call->outputs[0].data, to->memory, to->bytes);
  wvi_buffer_release(from), wvi_buffer_release(to);
  return status;
}

/* A complex transform has room for the copy in its output. */
static wv_status from_a_copy(wvi_gpu *gpu, const wvi_routine_call *call, bool has_library) {
  wvi_fft_layout layout = dense_layout(call);
  layout.in_place = call->inputs[0].dtype == call->outputs[0].dtype;
  wvi_buffer *scratch = NULL;
  if (!layout.in_place) WVI_TRY(wvi_buffer_create(&gpu->device, bytes_of(&call->inputs[0]), &scratch));
  void *copy = scratch ? scratch->memory : call->outputs[0].data;
  bool done = false;
  wv_status status = has_library ? copy_input(gpu, call, copy) : WV_OK;
  if (status == WV_OK && has_library)
    status = wvi_vendor_transform(gpu, &layout, call->outputs[0].data, copy, &done);
  if (status == WV_OK && !done) status = copy_input(gpu, call, copy);
  if (status == WV_OK && !done) status = on_host(gpu, call, copy);
  wvi_buffer_release(scratch);
  return status;
}

static wv_status transform(wvi_gpu *gpu, const wvi_routine_call *call) {
  WVI_TRY(wvi_gpu_start(gpu));
  const wvi_vendor_fft *library = wvi_vendor_fft_of(gpu);
  wvi_fft_layout layout = dense_layout(call);
  bool done = false;
  if (library && library->keeps_input && layout.kind != WVI_FFT_REAL_INVERSE &&
      describe(&call->inputs[0], &layout))
    WVI_TRY(wvi_vendor_transform(gpu, &layout, call->outputs[0].data, call->inputs[0].data, &done));
  return done ? WV_OK : from_a_copy(gpu, call, library);
}

wv_status wvi_gpu_fft(wvi_device *device, const wvi_routine_call *call) {
  /* Doing without the library is no failure, so the thread keeps its message. */
  char message[WVI_MESSAGE_SIZE];
  (void)snprintf(message, sizeof message, "%s", wv_last_error());
  WVI_TRY(transform((wvi_gpu *)device, call));
  wvi_set_error("%s", message);
  return WV_OK;
}
