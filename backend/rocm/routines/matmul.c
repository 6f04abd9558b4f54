#include "backend/rocm/routines/matmul.h"

#include "backend/buffer.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/tile_store.h"

static void put_batch(wvi_arguments *arguments, const wvi_matmul_launch *l, const wvi_matrices *of) {
  for (int i = l->product.batch_rank - l->variant.batch_rank; i < l->product.batch_rank; i++)
    wvi_put_index(arguments, i < 0 ? 0 : of->batch[i]);
}

static void pack(const wvi_matmul_launch *l, void *parts, void *counters, int64_t first_block,
                 wvi_arguments *out) {
  const wvi_product *p = &l->product;
  const void *const pointers[] = {p->a.data, p->b.data, p->out, parts, counters};
  const int64_t indices[] = {p->a.row,    p->a.column,  p->b.row,     p->b.column, l->c_row,
                             l->c_column, p->m,         p->n,         p->k,        l->part_depth,
                             first_block, l->lane_bits, l->a_aligned, l->b_aligned};
  out->wide = l->variant.wide;
  out->size = 0;
  wvi_put_bytes(out, (const void *)pointers, sizeof pointers);
  for (int i = p->batch_rank - l->variant.batch_rank; i < p->batch_rank; i++)
    wvi_put_extent(out, i < 0 ? 1 : p->batch_shape[i]);
  for (int i = 0; i < 4; i++) wvi_put_extent(out, l->pieces[i]);
  put_batch(out, l, &p->a);
  put_batch(out, l, &p->b);
  for (size_t i = 0; i < sizeof indices / sizeof *indices; i++) wvi_put_index(out, indices[i]);
  wvi_finish_arguments(out);
}

/* Whether some results are stored twice, as `tile_start` in matmul_tiles.inc has it. */
static bool has_overlapping_tiles(const wvi_matmul_launch *l) {
  const wvi_matmul_variant *v = &l->variant;
  return v->units && ((!v->a_along_k && !v->a_format && !l->a_aligned) ||
                      (!v->b_along_k && !v->b_format && !l->b_aligned));
}

wv_status wvi_launch_matmul(wvi_gpu *gpu, const wvi_matmul_launch *l, wvi_store_program *program) {
  const wvi_product *p = &l->product;
  wvi_tile_store store;
  wvi_choose_tile_store(has_overlapping_tiles(l) ? NULL : program,
                        &(wvi_tile_output){&l->variant, p->out, p->batches * p->m * p->n, p->n, l->blocks},
                        &gpu->card, &store);
  const int threads = wvi_product_threads(&l->variant, &gpu->card);
  const wvi_recipe recipe = {wvi_write_matmul, &l->variant, &store.key, sizeof l->variant, store.key_bytes};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &kernel));
  uint32_t *counters = NULL;
  wvi_buffer *parts = NULL;
  if (l->pieces[3] > 1) {
    WVI_TRY(wvi_gpu_counters(gpu, &counters));
    WVI_TRY(wvi_buffer_create(&gpu->device, (size_t)l->blocks * l->part_bytes, &parts));
  }
  wv_status status = WV_OK;
  for (int64_t first = 0; first < l->blocks && status == WV_OK;) {
    const uint32_t grid = wvi_grid_for(&gpu->card, l->blocks - first, threads);
    wvi_arguments arguments;
    pack(l, parts ? parts->memory : NULL, counters, first, &arguments);
    wvi_put_tile_store(&arguments, &store);
    status = wvi_gpu_queue(gpu, kernel, grid, (uint32_t)threads, arguments.bytes, arguments.size);
    first += grid;
  }
  wvi_buffer_release(parts);
  return status;
}

wv_status wvi_gpu_matmul(wvi_device *device, const wvi_routine_call *call) {
  wvi_product p;
  wvi_product_of(call, &p);
  wvi_gpu *gpu = (wvi_gpu *)device;
  if (wvi_vendor_multiplies(gpu, &p)) return WV_OK;
  wvi_matmul_launch l;
  wvi_choose_matmul(&p, &gpu->card, &l);
  return wvi_launch_matmul(gpu, &l, call->store);
}
