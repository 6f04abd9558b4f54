/* A sort on a GPU: chooses among a sort in LDS, the module and the generated radix sort, and lays out their
 * memory. The result's own memory serves as scratch until the last step. */
#include "backend/buffer.h"
#include "backend/rocm/module/module.h"
#include "backend/rocm/routines/sort_kernels.h"

typedef struct {
  wvi_sort_task task;
  const wvi_tensor *input;
  bool dense;
  char *output;
  size_t count, bytes; /* of the input */
  wvi_buffer *scratch[4];
  int scratch_count;
} sorter;

static wv_status borrow(sorter *s, size_t bytes, void **out_memory) {
  WVI_TRY(wvi_buffer_create(&s->task.gpu->device, bytes, &s->scratch[s->scratch_count]));
  *out_memory = s->scratch[s->scratch_count++]->memory;
  return WV_OK;
}

/* The input as dense rows. If it needs a copy, that goes to `spare`. */
static wv_status dense_input(sorter *s, void *spare, wvi_sort_side *out) {
  *out = (wvi_sort_side){s->dense ? s->input->data : spare, NULL};
  return s->dense ? WV_OK : wvi_copy_rows(&s->task.gpu->device, spare, s->input);
}

/* Writes the result from 32-bit indices. */
static wv_status widen(sorter *s, void *indices) {
  const int64_t count = (int64_t)s->count, stride = 1;
  return wvi_copy_tensor(&s->task.gpu->device, &(wvi_tensor){s->output, WV_INT64, 1, &count, &stride},
                         &(wvi_tensor){indices, WV_UINT32, 1, &count, &stride});
}

/* Short rows, or bytes. */
static wv_status sort_in_one_pass(sorter *s) {
  const bool in_lds = wvi_sort_is_short(&s->task), indexed = s->task.index_bytes;
  const wvi_sort_side to = {indexed ? NULL : s->output, indexed ? s->output : NULL};
  wvi_sort_side from;
  void *spare = s->output;
  if (!s->dense && (indexed || !in_lds)) WVI_TRY(borrow(s, s->bytes, &spare));
  WVI_TRY(dense_input(s, spare, &from));
  return in_lds ? wvi_sort_short(&s->task, from, to) : wvi_sort_long(&s->task, from, NULL, to);
}

static wv_status sort_elements(sorter *s) {
  wvi_sort_side from, sides[2] = {{NULL, NULL}, {s->output, NULL}};
  WVI_TRY(borrow(s, s->bytes, &sides[0].elements));
  WVI_TRY(dense_input(s, s->output, &from));
  return wvi_sort_long(&s->task, from, sides, sides[1]);
}

/* Two passes, the first into the result's memory. */
static wv_status sort_indices_of_halves(sorter *s) {
  const wvi_sort_side sides[2] = {{s->output + s->count * sizeof(uint32_t), s->output}};
  wvi_sort_side from, to = {NULL, NULL};
  WVI_TRY(borrow(s, s->count * sizeof(uint32_t), &to.indices));
  WVI_TRY(dense_input(s, to.indices, &from));
  s->task.wide_result = false;
  WVI_TRY(wvi_sort_long(&s->task, from, sides, to));
  return widen(s, to.indices);
}

/* The last pass reads side 0, so side 1 takes what it can of the result's memory. */
static wv_status sort_indices(sorter *s) {
  const size_t index_bytes = s->count * (size_t)s->task.index_bytes, room = s->count * sizeof(int64_t);
  wvi_sort_side from, sides[2] = {{NULL, NULL}, {s->output + index_bytes, s->output}};
  WVI_TRY(borrow(s, s->bytes, &sides[0].elements));
  WVI_TRY(borrow(s, index_bytes, &sides[0].indices));
  if (s->bytes == room) {
    sides[1].elements = s->output;
    WVI_TRY(borrow(s, index_bytes, &sides[1].indices));
  } else if (index_bytes + s->bytes > room) {
    WVI_TRY(borrow(s, s->bytes, &sides[1].elements));
  }
  WVI_TRY(dense_input(s, sides[1].elements, &from));
  return wvi_sort_long(&s->task, from, sides, (wvi_sort_side){NULL, s->output});
}

/* Queues the module's sort of the input's keys, which start in the result's memory. */
static wv_status sort_keys_by_module(sorter *s, wvi_module_sort_job *call) {
  call->keys[0] = s->output;
  call->rows = (int)s->task.rows;
  call->length = (int)s->task.length;
  call->key_bytes = s->task.digits;
  call->key_bits = 8 * s->task.digits;
  wvi_sort_side from;
  WVI_TRY(dense_input(s, call->keys[0], &from));
  WVI_TRY(wvi_sort_encode(&s->task, from.elements, (wvi_sort_side){call->keys[0], call->values[0]}));
  return wvi_module_sort(s->task.gpu, call);
}

static wv_status sort_elements_by_module(sorter *s) {
  wvi_module_sort_job call = {0};
  WVI_TRY(borrow(s, s->bytes, &call.keys[1]));
  WVI_TRY(sort_keys_by_module(s, &call));
  WVI_TRY(wvi_sort_decode(&s->task, call.keys[call.side], s->output));
  if (!wvi_is_inexact(s->task.dtype)) return WV_OK;
  wvi_sort_side from;
  WVI_TRY(dense_input(s, call.keys[1], &from));
  return wvi_sort_restore(&s->task, from.elements, s->output);
}

static wv_status sort_indices_by_module(sorter *s) {
  wvi_module_sort_job call = {.keys[1] = s->output + s->bytes};
  if (s->task.digits == 8) WVI_TRY(borrow(s, s->bytes, &call.keys[1]));
  for (int side = 0; side < 2; side++) WVI_TRY(borrow(s, s->count * sizeof(uint32_t), &call.values[side]));
  WVI_TRY(sort_keys_by_module(s, &call));
  return widen(s, call.values[call.side]);
}

static wv_status sort(sorter *s) {
  const wvi_sort_task *task = &s->task;
  if (task->digits == 1 || wvi_sort_is_short(task)) return sort_in_one_pass(s);
  /* The module's keys would take more memory than 16-bit elements, and cannot hold every complex number. It
   * skips no digits. */
  if (task->digits >= 4 && !task->skips_digits && !wvi_is_complex(task->dtype) &&
      (task->index_bytes || !task->descending) && wvi_module_sorts(task->gpu, task->rows, task->length))
    return task->index_bytes ? sort_indices_by_module(s) : sort_elements_by_module(s);
  if (!task->index_bytes) return sort_elements(s);
  return task->digits == 2 && task->index_bytes == 4 ? sort_indices_of_halves(s) : sort_indices(s);
}

wv_status wvi_gpu_sort(wvi_device *device, const wvi_routine_call *call) {
  const wvi_sort_params *params = (const wvi_sort_params *)call->params;
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_rows rows = wvi_rows_of(&call->inputs[0]);
  const bool wide = rows.length > UINT32_MAX || wvi_forces_wide(&gpu->card);
  sorter s = {.task = {.gpu = gpu,
                       .dtype = call->inputs[0].dtype,
                       .descending = params->descending,
                       .rows = (int64_t)rows.count,
                       .length = (int64_t)rows.length,
                       .digits = (int)rows.element_bytes,
                       .index_bytes = !params->indices ? 0
                                      : wide           ? 8
                                                       : 4,
                       .wide_result = true,
                       .skips_digits = params->often_narrow && rows.element_bytes >= 4},
              .input = &call->inputs[0],
              .dense = rows.dense,
              .output = call->outputs->data,
              .count = rows.count * rows.length,
              .bytes = rows.count * rows.length * rows.element_bytes};
  const wv_status status = sort(&s);
  for (int i = 0; i < s.scratch_count; i++) wvi_buffer_release(s.scratch[i]);
  return status;
}
