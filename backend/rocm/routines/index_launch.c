#include "backend/rocm/routines/index_launch.h"

#include <stdlib.h>

#include "backend/rocm/device_code.h"
#include "backend/rocm/write/source.h"

wvi_index_form wvi_index_form_of(const wvi_index_space *space, int operands, const wvi_card *card) {
  bool wide = space->points >= WVI_NARROW_LIMIT || wvi_forces_wide(card) ||
              wvi_ceil_div(space->points, WVI_INDEX_THREADS) > card->max_blocks;
  for (int i = 0; i < operands; i++) {
    int64_t reach = i == WVI_TABLE ? llabs(space->axis_stride) * (space->axis_size - 1) : 0;
    for (int d = 0; d < space->rank; d++)
      reach += llabs(space->dims[d].strides[i]) * (space->dims[d].size - 1);
    wide = wide || reach >= WVI_NARROW_LIMIT;
  }
  return (wvi_index_form){(uint8_t)space->dtypes[WVI_INDICES], (uint8_t)space->rank, (uint8_t)operands, wide};
}

int wvi_widen_points(wvi_index_space *space, int longest) {
  if (!wvi_moves_rows(space)) return 1;
  wvi_index_dim *row = &space->dims[space->rank - 1];
  int64_t bits = longest | row->size | space->axis_stride;
  for (int i = WVI_TABLE; i < space->operand_count; i++) {
    const int size = wvi_dtypes[space->dtypes[i]].size;
    bits |= (int64_t)((uintptr_t)space->data[i] % 16 | 16) / size;
    for (const wvi_index_dim *dim = space->dims; dim < row; dim++) bits |= dim->strides[i];
  }
  const int64_t length = bits & -bits;
  for (wvi_index_dim *dim = space->dims; dim < row; dim++)
    for (int i = WVI_TABLE; i < space->operand_count; i++) dim->strides[i] /= length;
  row->size /= length;
  space->points /= length;
  space->axis_stride /= length;
  return (int)length;
}

void wvi_write_index_space(wvi_text *text, wvi_index_form form, const wvi_card *card) {
  wvi_write_utils(text, card, form.wide);
  wvi_line(text, "#define THREADS %d\n#define INDEX %s\n#define RANK %d\n#define OPERANDS %d",
           WVI_INDEX_THREADS, wvi_storage_type(form.index_dtype), form.rank, form.operands);
  wvi_paste(text, wvi_index_space_code);
}

wvi_expression wvi_write_block_kernel(wvi_text *text, const char *code, wvi_expression stem,
                                      wvi_index_form form) {
  const wvi_expression name = wvi_format("%s_by_%s_%dd%s", stem.s, wvi_storage_type(form.index_dtype),
                                         form.rank, form.wide ? "_wide" : "");
  wvi_paste(text, code);
  wvi_line(text, "KERNEL(THREADS) %s(arguments args) {", name.s);
  if (form.wide)
    wvi_line(text, "for (idx block = (idx)block_id(); block < args.space.blocks; block += args.space.grid)");
  wvi_line(text, "run_block(&args, %s);\n}", form.wide ? "block" : "(idx)block_id()");
  return name;
}

wv_status wvi_queue_over(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, wvi_arguments *arguments,
                         const wvi_index_space *space, wvi_index_form form, wvi_fault *fault,
                         int64_t blocks) {
  const uint32_t grid = wvi_grid_for(&gpu->card, blocks, WVI_INDEX_THREADS);
  const void *const pointers[] = {space->data[WVI_INDICES], fault};
  wvi_finish_arguments(arguments);
  wvi_put_bytes(arguments, (const void *)pointers, sizeof pointers);
  wvi_put_bytes(arguments, &space->axis_size, sizeof space->axis_size);
  wvi_put_index(arguments, space->axis_stride);
  wvi_put_index(arguments, space->points);
  wvi_put_index(arguments, blocks);
  wvi_put_index(arguments, grid);
  for (int i = 0; i < form.operands; i++)
    for (int d = 0; d < space->rank; d++) wvi_put_index(arguments, space->dims[d].strides[i]);
  for (int d = 0; d < space->rank; d++) wvi_put_extent(arguments, space->dims[d].size);
  wvi_finish_arguments(arguments);
  return wvi_gpu_queue(gpu, kernel, grid, WVI_INDEX_THREADS, arguments->bytes, arguments->size);
}
