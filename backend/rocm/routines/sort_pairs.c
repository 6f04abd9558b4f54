#include "backend/rocm/routines/sort_pairs.h"

#include "backend/rocm/module/module.h"
#include "backend/rocm/routines/sort_kernels.h"

wv_status wvi_gpu_sort_pairs(wvi_gpu *gpu, const wvi_pairs *pairs, int *out_side) {
  const wvi_sort_task task = {.gpu = gpu,
                              .dtype = pairs->key_bytes == 8 ? WV_UINT64 : WV_UINT32,
                              .rows = 1,
                              .length = (int64_t)pairs->count,
                              .digits = (pairs->key_bits + 7) / 8,
                              .index_bytes = pairs->value_bytes};
  const wvi_sort_side first = {pairs->keys[0], pairs->values[0]}, second = {pairs->keys[1], pairs->values[1]};
  if (wvi_sort_is_short(&task)) {
    *out_side = 1;
    return wvi_sort_short(&task, first, second);
  }
  if (pairs->value_bytes == 4 && wvi_module_sorts(gpu, 1, task.length)) {
    wvi_module_sort_job job = {
        {first.elements, second.elements}, {first.indices, second.indices}, .rows = 1,
        .length = (int)task.length,        .key_bytes = pairs->key_bytes,   .key_bits = pairs->key_bits};
    WVI_TRY(wvi_module_sort(gpu, &job));
    *out_side = job.side;
    return WV_OK;
  }
  *out_side = task.digits % 2;
  return wvi_sort_long(&task, first, (const wvi_sort_side[]){second, first}, *out_side ? second : first);
}
