/* Quantising and dequantising on the CPU. */
#include "backend/cpu/loops.h"
#include "base/threads.h"

/* Other dtypes than float32 are converted in pieces of this many values, which is whole blocks. */
#define PIECE 1024

/* The values that repay a thread. A K format's search takes some twenty times as long as the rest. */
#define THREAD_VALUES 32768
#define SEARCH_COST 16

typedef struct {
  const wvi_cpu_loops *loops;
  wv_quantization format;
  wv_dtype dtype;
  char *values;
  uint8_t *bytes;
  size_t count, share; /* of values */
  bool encodes;
} job;

/* Both have room for a whole piece. */
static void cast(const job *j, void *to, wv_dtype to_dtype, void *from, wv_dtype from_dtype, size_t count) {
  const wvi_view in = {from, 0, SIZE_MAX, false}, out = {to, 0, SIZE_MAX, false};
  j->loops->casts[to_dtype][from_dtype](&out, &in, &in, &in, count, 1);
}

/* Casts work in whole vectors of up to 32 values, as blocks do. */
static void work(void *context, size_t worker) {
  const job *j = context;
  const wvi_packed_loops *loops = &j->loops->packed[j->format];
  const wvi_block_format block = wvi_block_format_of(j->format);
  const size_t end = wvi_min((worker + 1) * j->share, j->count);
  const bool converts = j->dtype != WV_FLOAT32;
  _Alignas(64) float piece[PIECE];
  for (size_t at = worker * j->share; at < end; at += PIECE) {
    const size_t count = wvi_min(PIECE, end - at);
    void *values = j->values + at * wvi_dtypes[j->dtype].size;
    uint8_t *bytes = j->bytes + at / (size_t)block.values * (size_t)block.bytes;
    if (j->encodes) {
      if (converts) cast(j, piece, WV_FLOAT32, values, j->dtype, count);
      loops->encode(bytes, converts ? piece : values, count / (size_t)block.values);
    } else {
      loops->decode(converts ? piece : values, bytes, 0, count);
      if (converts) cast(j, values, j->dtype, piece, WV_FLOAT32, count);
    }
  }
}

static wv_status run(wvi_device *device, const wvi_routine_call *call, bool encodes) {
  wvi_dense_rows in;
  const wv_status status = wvi_dense_row_of(device, call->inputs, 2, &in);
  const wv_quantization format = ((const wvi_format_params *)call->params)->format;
  const wvi_block_format block = wvi_block_format_of(format);
  void *from = (void *)in.data, *to = call->outputs->data;
  job j = {.loops = wvi_cpu_loops_in_use(),
           .format = format,
           .dtype = encodes ? call->inputs->dtype : call->outputs->dtype,
           .values = encodes ? from : to,
           .bytes = encodes ? to : from,
           .count = (size_t)(encodes ? in.row : in.row / block.bytes * block.values),
           .encodes = encodes};
  const size_t least = encodes && block.values > 32 ? THREAD_VALUES / SEARCH_COST : THREAD_VALUES;
  j.share = wvi_align_up(wvi_max(wvi_divide_up(j.count, wvi_thread_count()), least), PIECE);
  if (status == WV_OK) wvi_run_workers(work, &j, wvi_divide_up(j.count, j.share));
  wvi_buffer_release(in.copy);
  return status;
}

wv_status wvi_cpu_quantize(wvi_device *device, const wvi_routine_call *call) {
  return run(device, call, true);
}

wv_status wvi_cpu_dequantize(wvi_device *device, const wvi_routine_call *call) {
  return run(device, call, false);
}
