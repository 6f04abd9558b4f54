/* The CPU's Fourier transform: one axis after another, in the output's memory where that has room. */
#include <stdlib.h>

#include "backend/buffer.h"
#include "backend/cpu/fft/lines.h"

/* Lines of this length have enough rows and columns of their own to fill the lanes. */
#define MIN_LONG 256

/* A line whose elements lie far apart is slow to read alone, so such lines share lanes up to a greater
 * length. */
#define MAX_SHORT_STRIDED (4 * WVI_FFT_MAX_SHORT)

static ptrdiff_t parts_of(const wvi_tensor *t) { return wvi_is_complex(t->dtype) ? 2 : 1; }

static wvi_fft_line line_of(const wvi_tensor *t, int axis) {
  const ptrdiff_t stride = t->strides[axis];
  if (wvi_is_complex(t->dtype)) return (wvi_fft_line){t->data, 2 * stride, 1, false};
  return t->shape[axis] % 2 ? (wvi_fft_line){t->data, stride, 0, true}
                            : (wvi_fft_line){t->data, 2 * stride, stride, false};
}

static wv_status along(wvi_device *device, wvi_fft_kind kind, const wvi_tensor *to, const wvi_tensor *from,
                       int axis) {
  const wvi_tensor *signal = kind == WVI_FFT_REAL_INVERSE ? to : from;
  const size_t length = (size_t)signal->shape[axis];
  wvi_fft_batch batch = {.kind = kind,
                         .dtype = wvi_dtypes[from->dtype].real,
                         .length = wvi_is_complex(signal->dtype) || length % 2 ? length : length / 2,
                         .from = line_of(from, axis),
                         .to = line_of(to, axis),
                         .count = 1};
  for (int d = 0; d < from->rank; d++) {
    if (d == axis || from->shape[d] == 1) continue;
    batch.count *= batch.axes[batch.rank].size = (size_t)from->shape[d];
    batch.axes[batch.rank].from = from->strides[d] * parts_of(from);
    batch.axes[batch.rank++].to = to->strides[d] * parts_of(to);
  }
  const bool few = batch.count < wvi_fft_loops_for(batch.dtype)->lanes;
  const bool strided = llabs(from->strides[axis]) >= WVI_FFT_MAX_LANES;
  return batch.length > (strided && !few ? MAX_SHORT_STRIDED : WVI_FFT_MAX_SHORT) ||
                 (few && batch.length >= MIN_LONG)
             ? wvi_fft_long_lines(device, &batch)
             : wvi_fft_short_lines(device, &batch);
}

/* The real axis comes last, and the spectrum is larger than the output. So the other axes need scratch
 * memory.
 */
static wv_status real_inverse(wvi_device *device, const wvi_tensor *to, const wvi_tensor *from, int first) {
  const int last = from->rank - 1;
  if (first == last) return along(device, WVI_FFT_REAL_INVERSE, to, from, last);
  int64_t strides[WV_MAX_DIMS] = {0}, size = 1;
  for (int d = last; d >= 0; size *= from->shape[d--]) strides[d] = size;
  wvi_buffer *scratch;
  WVI_TRY(wvi_buffer_create(device, (size_t)size * wvi_dtypes[from->dtype].size, &scratch));
  const wvi_tensor spectrum = {scratch->memory, from->dtype, from->rank, from->shape, strides};
  wv_status status = WV_OK;
  for (int axis = first; axis < last && status == WV_OK; axis++)
    status = along(device, WVI_FFT_INVERSE, &spectrum, axis == first ? from : &spectrum, axis);
  if (status == WV_OK) status = along(device, WVI_FFT_REAL_INVERSE, to, &spectrum, last);
  wvi_buffer_release(scratch);
  return status;
}

wv_status wvi_cpu_fft(wvi_device *device, const wvi_routine_call *call) {
  const wvi_fft_params *params = (const wvi_fft_params *)call->params;
  const wvi_tensor *from = &call->inputs[0], *to = &call->outputs[0];
  const int last = from->rank - 1, first = from->rank - params->axis_count;
  if (params->kind == WVI_FFT_REAL_INVERSE) return real_inverse(device, to, from, first);
  WVI_TRY(along(device, params->kind, to, from, last));
  for (int axis = last - 1; axis >= first; axis--)
    WVI_TRY(along(device, params->kind == WVI_FFT_INVERSE ? WVI_FFT_INVERSE : WVI_FFT_FORWARD, to, to, axis));
  return WV_OK;
}
