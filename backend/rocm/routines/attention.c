/* Writes and launches attention's kernels. */
#include "backend/rocm/routines/attention.h"

#include "backend/buffer.h"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/matmul.h"
#include "backend/rocm/write/source.h"

enum { MOST_LAUNCHES = 3 };

/* Such as attention_bf16_bf16_128x64x128_mfma, or attention_grad_kv_f32_f16_64x64x64_masked. The sizes are
 * those of the own tile, the other lines and the columns. */
static wvi_expression name_of(const wvi_attention_variant *v) {
  static const char *const made[] = {[WVI_MAKES_RESULT] = "",
                                     [WVI_MAKES_QUERIES] = "grad_q_",
                                     [WVI_MAKES_KEYS] = "grad_k_",
                                     [WVI_MAKES_VALUES] = "grad_v_",
                                     [WVI_MAKES_KEYS | WVI_MAKES_VALUES] = "grad_kv_"};
  return wvi_format("attention_%s%s_%s_%dx%dx%d%s%s%s%s", made[v->makes], wvi_storage_type(v->dtype),
                    wvi_storage_type(v->key_dtype), v->own_tile, v->others, v->columns,
                    v->mask ? "_masked" : "", v->splits ? "_split" : "", v->wide ? "_wide" : "",
                    wvi_units_suffix(v->units));
}

static void write_units(wvi_text *text, const wvi_attention_variant *v) {
  wvi_write_matrix_units(text, v->units, v->dtype);
  wvi_line(text, "#define STRIPS (OWN_TILE / 16 / (THREADS / WAVE))\n#define HOLDS %d\n#define IS_FULL %d",
           v->holds, v->is_full);
  wvi_paste(text, wvi_attention_units_code);
}

static wvi_expression write_attention(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const wvi_attention_variant *v = recipe->key;
  const wvi_expression name = name_of(v);
  const bool forward = v->makes == WVI_MAKES_RESULT;
  wvi_paste(text, WVI_OPTIMIZE_FULLY);
  wvi_line(text, "#define RESIDENT_BLOCKS %d", v->resident_blocks);
  wvi_write_utils(text, card, v->wide);
  wvi_line(text, "#define T %s", wvi_storage_type(wvi_dtypes[v->dtype].compute));
  if (!card->nvidia) wvi_paste(text, wvi_amd_math_code);
  wvi_define_dtype(text, "C", v->dtype);
  wvi_define_dtype(text, "K", v->key_dtype);
  if (v->mask) wvi_define_dtype(text, "M", v->mask - 1);
  wvi_line(text, "#define MASKED %s", !v->mask ? "0" : v->mask - 1 == WV_BOOL ? "'b'" : "'f'");
  wvi_line(text,
           "#define NAME %s\n#define THREADS %d\n#define OWN_TILE %d\n#define OTHERS %d\n#define COLUMNS %d",
           name.s, v->waves * card->wave_size, v->own_tile, v->others, v->columns);
  wvi_line(text, "#define FORWARD %d\n#define OWNS_KEYS %d\n#define BY_SLOPES %d\n#define BY_WEIGHTS %d",
           forward, wvi_owns_keys(v), v->makes != WVI_MAKES_VALUES, (v->makes & WVI_MAKES_VALUES) != 0);
  wvi_line(text, "#define STAGES %d\n#define SPLITS %d", v->stages, v->splits);
  wvi_paste(text, wvi_attention_code);
  if (v->units)
    write_units(text, v);
  else
    wvi_paste(text, wvi_attention_lanes_code);
  wvi_paste(text, wvi_attention_results_code);
  if (forward || v->splits) wvi_paste(text, wvi_arrival_code);
  wvi_paste(text, forward ? wvi_attention_forward_code : wvi_attention_backward_code);
  return name;
}

/* The blocks of a launch from one on, for the slabs from one on. */
typedef struct {
  int64_t first_slab, first_block;
  void *parts;
  uint32_t *counters;
} portion;

static void *output_at(const wvi_attention *a, int number, int64_t slab, int64_t slab_size, wv_dtype dtype) {
  return a->out[number] ? a->out[number] + slab * slab_size * wvi_dtypes[dtype].size : NULL;
}

static void pack(const wvi_attention *a, const wvi_attention_launch *l, portion p, wvi_arguments *out) {
  out->wide = l->variant.wide;
  out->size = 0;
  for (int i = 0; i < WVI_ATTENTION_OPERANDS; i++) {
    const wvi_heads *of = &a->in[i];
    const char *start = wvi_slab_start(a, (wvi_attention_operand)i, p.first_slab);
    const int64_t strides[] = {a->batch_rank > 1 ? of->batch[a->batch_rank - 2] : 0,
                               a->batch_rank > 0 ? of->batch[a->batch_rank - 1] : 0, of->head, of->row};
    wvi_put_bytes(out, (const void *)&start, sizeof start);
    wvi_put_bytes(out, strides, sizeof strides);
  }
  wvi_put_bytes(out, &a->in[WVI_IN_MASK].column, sizeof(int64_t));
  const void *pointers[] = {NULL, NULL, p.parts, p.counters};
  if (wvi_owns_keys(&l->variant)) {
    pointers[0] = output_at(a, WVI_IN_KEYS, p.first_slab, a->n * a->width, a->dtype);
    pointers[1] = output_at(a, WVI_IN_VALUES, p.first_slab, a->n * a->value_width, a->dtype);
  } else {
    pointers[0] =
        output_at(a, 0, p.first_slab, a->rows * (a->backward ? a->width : a->value_width), a->dtype);
    if (!a->backward) pointers[1] = output_at(a, 1, p.first_slab, 2 * a->rows, wvi_dtypes[a->dtype].compute);
  }
  wvi_put_bytes(out, (const void *)pointers, sizeof pointers);
  wvi_put_bytes(out, &a->scale, sizeof a->scale);
  wvi_put_extent(out, a->sharing);
  for (int i = 0; i < 6; i++) wvi_put_extent(out, l->pieces[i]);
  const int64_t indices[] = {a->m,           a->n,     a->rows,       a->width,
                             a->value_width, a->reach, l->part_lines, p.first_block};
  for (size_t i = 0; i < sizeof indices / sizeof *indices; i++) wvi_put_index(out, indices[i]);
  wvi_finish_arguments(out);
}

static wv_status launch(wvi_gpu *gpu, const wvi_attention *a, const wvi_attention_launch *l,
                        const wvi_loaded_kernel *kernel) {
  const int threads = l->variant.waves * gpu->card.wave_size;
  portion p = {0};
  wvi_buffer *parts = NULL;
  if (l->pieces[5] > 1) {
    const int64_t rows = a->rows < l->variant.own_tile ? a->rows : l->variant.own_tile;
    const size_t size = wvi_dtypes[wvi_dtypes[a->dtype].compute].size;
    WVI_TRY(wvi_gpu_counters(gpu, &p.counters));
    const wvi_attention_variant *v = &l->variant;
    const int64_t each = v->splits ? __builtin_popcount(v->makes) * v->own_tile * v->columns + threads
                                   : rows * (v->columns + 2) + 1;
    WVI_TRY(wvi_buffer_create(&gpu->device, (size_t)(l->blocks * each) * size, &parts));
    p.parts = parts->memory;
  }
  wv_status status = WV_OK;
  for (; p.first_slab < a->slabs; p.first_slab += l->pieces[0] * l->pieces[1] * l->pieces[2])
    for (p.first_block = 0; p.first_block < l->blocks && status == WV_OK;) {
      const uint32_t grid = wvi_grid_for(&gpu->card, l->blocks - p.first_block, threads);
      wvi_arguments arguments;
      pack(a, l, p, &arguments);
      status = wvi_gpu_queue(gpu, kernel, grid, (uint32_t)threads, arguments.bytes, arguments.size);
      p.first_block += grid;
    }
  wvi_buffer_release(parts);
  return status;
}

static wv_status run(wvi_device *device, const wvi_attention *a) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  wvi_attention_launch launches[MOST_LAUNCHES];
  wvi_recipe recipes[MOST_LAUNCHES];
  const wvi_loaded_kernel *kernels[MOST_LAUNCHES];
  const int count = wvi_choose_attention(a, &gpu->card, launches);
  for (int i = 0; i < count; i++)
    recipes[i] = (wvi_recipe){
        .write = write_attention, .key = &launches[i].variant, .key_bytes = sizeof launches[i].variant};
  WVI_TRY(wvi_gpu_find(gpu, recipes, (size_t)count, kernels));
  for (int i = 0; i < count; i++) WVI_TRY(launch(gpu, a, &launches[i], kernels[i]));
  return WV_OK;
}

wv_status wvi_gpu_attention(wvi_device *device, const wvi_routine_call *call) {
  return wvi_run_attention(device, call, 16, run);
}
