#include "backend/rocm/routines/sort_kernels.h"

#include "backend/buffer.h"
#include "backend/rocm/device/sort_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/source.h"

enum {
  THREADS = 256,
  TILE_BYTES = 16384,
  MAX_ITEMS = 16,
  COMPARED_ITEMS = 4,
  SPANS_PER_UNIT = 8,
  MAX_SPAN_SHIFT = 3, /* so that a span's counts have 16 bits */
  MAX_UNSCANNED_SPANS = 8,
  SCANNED_VALUES = 8 /* by one block */
};

typedef enum { COMPARE, RADIX, COUNT, SCAN, SCATTER, CONVERT, KIND_COUNT } kernel_kind;

/* All that a kernel's source depends on. Signs, directions and formats of floats are arguments. */
typedef struct {
  uint8_t kind, part_bytes, parts, floating, index_bytes, wide, by_class;
  uint8_t skipped_of; /* how many digits a key has, if some may be skipped; else 0 */
} kernel_key;

static int items_of(const kernel_key *key) {
  if (key->kind == COMPARE) return COMPARED_ITEMS;
  const int element_bytes = key->part_bytes * key->parts;
  const int staged = key->index_bytes > element_bytes ? key->index_bytes : element_bytes;
  return TILE_BYTES / THREADS / staged < MAX_ITEMS ? TILE_BYTES / THREADS / staged : MAX_ITEMS;
}

static wvi_expression name_of(const kernel_key *key) {
  static const char *const kinds[KIND_COUNT] = {"compare", "radix", "count", "scan", "scatter", "convert"};
  const wvi_expression ending =
      wvi_format("%s%s", key->skipped_of ? "_skipping" : "", key->wide ? "_wide" : "");
  if (key->kind == SCAN) return wvi_format("sort_scan%s", ending.s);
  return wvi_format("sort_%s_%c%d%s%s%s", kinds[key->kind],
                    key->parts == 2 ? 'c'
                    : key->floating ? 'f'
                                    : 'i',
                    8 * key->part_bytes * key->parts,
                    key->index_bytes ? wvi_format("_u%d", 8 * key->index_bytes).s : "",
                    key->by_class ? "_classes" : "", ending.s);
}

static wvi_expression write_kernel(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const kernel_key *key = recipe->key;
  wvi_write_utils(text, card, key->wide);
  wvi_line(text,
           "#define COMPARE_KERNEL %d\n#define COUNT_KERNEL %d\n#define SCAN_KERNEL %d\n#define KIND %d",
           COMPARE, COUNT, SCAN, key->kind);
  wvi_line(text, "#define PART u%d\n#define PARTS %d\n#define FLOATING %d\n#define ITEMS %d",
           8 * key->part_bytes, key->parts, key->floating, items_of(key));
  wvi_line(text, "#define INDEX u%d\n#define INDEXED %d\n#define BY_CLASS %d",
           key->index_bytes == 8 ? 64 : 32, key->index_bytes != 0, key->by_class);
  wvi_line(text, "#define SCANNED_VALUES %d\ntypedef u%d sort_word;", SCANNED_VALUES,
           key->part_bytes == 8 ? 64 : 32);
  wvi_line(text, "#define KEY_NAME(name) name\n#define SKIPPED_OF %d", key->skipped_of);
  wvi_paste(text, wvi_sort_key_code);
  wvi_paste(text, wvi_sort_arguments_code);
  wvi_paste(text, wvi_sort_tile_code);
  wvi_paste(text, key->kind <= RADIX     ? wvi_sort_rows_code
                  : key->kind == CONVERT ? wvi_sort_convert_code
                                         : wvi_sort_pass_code);
  const wvi_expression name = name_of(key);
  wvi_line(text, "KERNEL(THREADS) %s(const sort_arguments a) { %s(a, a.first_block + block_id()); }", name.s,
           key->skipped_of ? "sort_or_skip" : "sort_main");
  return name;
}

static kernel_key key_for(const wvi_sort_task *task, kernel_kind kind) {
  const bool wide = kind >= COUNT && kind <= SCATTER &&
                    (task->length > INT32_MAX / 2 || task->rows * task->length / THREADS > INT32_MAX ||
                     wvi_forces_wide(&task->gpu->card));
  if (kind == SCAN) return (kernel_key){.kind = SCAN, .part_bytes = 4, .parts = 1, .wide = wide};
  /* Only a scatter is compiled for having indices, but wide ones make every tile smaller. */
  const int index_bytes = kind == SCATTER || task->index_bytes == 8 ? task->index_bytes : 0;
  return (kernel_key){.kind = (uint8_t)kind,
                      .part_bytes = wvi_dtypes[wvi_dtypes[task->dtype].real].size,
                      .parts = wvi_is_complex(task->dtype) ? 2 : 1,
                      .floating = wvi_is_inexact(task->dtype),
                      .index_bytes = (uint8_t)index_bytes,
                      .wide = wide};
}

static int64_t tile_of(const wvi_sort_task *task, kernel_kind kind) {
  const kernel_key key = key_for(task, kind);
  return (int64_t)THREADS * items_of(&key);
}

static wv_status find(wvi_gpu *gpu, const kernel_key *keys, size_t count,
                      const wvi_loaded_kernel **out_kernels) {
  wvi_recipe recipes[KIND_COUNT];
  for (size_t i = 0; i < count; i++)
    recipes[i] = (wvi_recipe){.write = write_kernel, .key = &keys[i], .key_bytes = sizeof *keys};
  return wvi_gpu_find(gpu, recipes, count, out_kernels);
}

static sort_arguments arguments_for(const wvi_sort_task *task, wvi_sort_side from, wvi_sort_side to) {
  const wvi_sort_order order = wvi_sort_order_for(task->dtype, task->descending);
  const wvi_divisor by_length = wvi_divisor_for(task->length > INT32_MAX ? 1 : (uint32_t)task->length);
  return (sort_arguments){.from = from.elements,
                          .from_indices = from.indices,
                          .to = to.elements,
                          .to_indices = to.indices,
                          .infinity = order.infinity,
                          .flip = order.flip,
                          .rows = task->rows,
                          .length = task->length,
                          .wide_result = task->wide_result,
                          .multiplier = by_length.multiplier,
                          .shift = by_length.shift};
}

static wv_status queue(wvi_gpu *gpu, const wvi_loaded_kernel *kernel, int64_t work,
                       sort_arguments *arguments) {
  for (arguments->first_block = 0; arguments->first_block < work;) {
    const uint32_t blocks = wvi_grid_for(&gpu->card, work - arguments->first_block, THREADS);
    WVI_TRY(wvi_gpu_queue(gpu, kernel, blocks, THREADS, arguments, sizeof *arguments));
    arguments->first_block += blocks;
  }
  return WV_OK;
}

static wv_status run_one(const wvi_sort_task *task, kernel_kind kind, int64_t work,
                         sort_arguments *arguments) {
  const kernel_key key = key_for(task, kind);
  const wvi_loaded_kernel *kernel;
  WVI_TRY(find(task->gpu, &key, 1, &kernel));
  return queue(task->gpu, kernel, work, arguments);
}

bool wvi_sort_is_short(const wvi_sort_task *task) { return task->length <= tile_of(task, RADIX); }

wv_status wvi_sort_short(const wvi_sort_task *task, wvi_sort_side from, wvi_sort_side to) {
  /* A radix pass costs about as much as 12 comparisons. */
  const kernel_kind kind = task->length <= 12 * (task->digits + 1) ? COMPARE : RADIX;
  /* Few rows are spread over the card. */
  const int64_t fit = tile_of(task, kind) / task->length;
  const int64_t spread = wvi_ceil_div(task->rows, task->gpu->card.compute_units);
  sort_arguments arguments = arguments_for(task, from, to);
  arguments.digit = (unsigned)task->digits;
  arguments.tile_rows = (unsigned)(fit < spread ? fit : spread);
  return run_one(task, kind, wvi_ceil_div(task->rows, arguments.tile_rows), &arguments);
}

/* What the passes of one sort share. */
typedef struct {
  const wvi_sort_task *task;
  const wvi_loaded_kernel *count, *scatter, *scan; /* without a scan, the scatter adds up the counts */
  int64_t tiles, spans;
  unsigned span_shift;
  size_t span_bytes;  /* the counts of the tiles follow those of the spans */
  size_t count_bytes; /* and which digits vary follows both */
  wvi_buffer *counts;
} passes;

static wv_status prepare_passes(const wvi_sort_task *task, bool by_class, passes *out) {
  *out = (passes){.task = task, .tiles = wvi_ceil_div(task->length, tile_of(task, SCATTER))};
  const int64_t tiles = task->rows * out->tiles,
                wanted = (int64_t)task->gpu->card.compute_units * SPANS_PER_UNIT;
  while (out->span_shift < MAX_SPAN_SHIFT && tiles >> out->span_shift > wanted) out->span_shift++;
  out->spans = wvi_ceil_div(out->tiles, 1 << out->span_shift);

  kernel_key keys[] = {key_for(task, COUNT), key_for(task, SCATTER), key_for(task, SCAN)};
  keys[0].by_class = keys[1].by_class = by_class;
  for (int i = 0; i < 3 && task->skips_digits; i++) keys[i].skipped_of = (uint8_t)task->digits;
  const wvi_loaded_kernel *kernels[3] = {NULL};
  WVI_TRY(find(task->gpu, keys, out->spans > MAX_UNSCANNED_SPANS ? 3 : 2, kernels));
  out->count = kernels[0], out->scatter = kernels[1], out->scan = kernels[2];
  out->span_bytes = (size_t)(task->rows * out->spans) * 256 * (keys[0].wide ? 8 : 4);
  out->count_bytes = out->span_bytes + (size_t)tiles * 256 * sizeof(uint16_t);
  return wvi_buffer_create(&task->gpu->device, out->count_bytes + (task->skips_digits ? sizeof(uint64_t) : 0),
                           &out->counts);
}

static wv_status clear_varying(const passes *p) {
  const int64_t words = 2, stride = 1;
  uint32_t *zeros = NULL;
  WVI_TRY(wvi_gpu_counters(p->task->gpu, &zeros));
  return wvi_copy_tensor(&p->task->gpu->device,
                         &(wvi_tensor){p->counts->memory + p->count_bytes, WV_UINT32, 1, &words, &stride},
                         &(wvi_tensor){zeros, WV_UINT32, 1, &words, &stride});
}

static wv_status run_pass(const passes *p, int digit, wvi_sort_side from, wvi_sort_side to) {
  const wvi_sort_task *task = p->task;
  sort_arguments arguments = arguments_for(task, from, to);
  arguments.span_counts = p->counts->memory;
  arguments.tile_counts = (void *)(p->counts->memory + p->span_bytes);
  arguments.varying = (void *)(p->counts->memory + p->count_bytes);
  arguments.tiles = p->tiles;
  arguments.spans = p->spans;
  arguments.span_shift = p->span_shift;
  arguments.digit = (unsigned)digit;
  arguments.wide_result &= digit == task->digits - 1;
  arguments.scanned = p->scan != NULL;
  WVI_TRY(queue(task->gpu, p->count, task->rows * p->spans, &arguments));
  if (p->scan) WVI_TRY(queue(task->gpu, p->scan, task->rows * (256 / SCANNED_VALUES), &arguments));
  return queue(task->gpu, p->scatter, task->rows * p->tiles, &arguments);
}

wv_status wvi_sort_long(const wvi_sort_task *task, wvi_sort_side from, const wvi_sort_side sides[2],
                        wvi_sort_side to) {
  passes p;
  WVI_TRY(prepare_passes(task, false, &p));
  wv_status status = task->skips_digits ? clear_varying(&p) : WV_OK;
  for (int digit = 0; digit < task->digits && status == WV_OK; digit++) {
    const wvi_sort_side next = digit == task->digits - 1 ? to : sides[digit % 2];
    status = run_pass(&p, digit, from, next);
    from = next;
  }
  wvi_buffer_release(p.counts);
  return status;
}

static wv_status convert(const wvi_sort_task *task, const void *from, wvi_sort_side to, bool decodes) {
  sort_arguments arguments = arguments_for(task, (wvi_sort_side){(void *)from, NULL}, to);
  arguments.decodes = decodes;
  return run_one(task, CONVERT, wvi_ceil_div(task->rows * task->length, tile_of(task, CONVERT)), &arguments);
}

wv_status wvi_sort_encode(const wvi_sort_task *task, const void *from, wvi_sort_side to) {
  return convert(task, from, to, false);
}

wv_status wvi_sort_decode(const wvi_sort_task *task, const void *keys, void *to) {
  return convert(task, keys, (wvi_sort_side){to, NULL}, true);
}

wv_status wvi_sort_restore(const wvi_sort_task *task, void *from, void *to) {
  passes p;
  WVI_TRY(prepare_passes(task, true, &p));
  const wv_status status = run_pass(&p, 0, (wvi_sort_side){from, NULL}, (wvi_sort_side){to, NULL});
  wvi_buffer_release(p.counts);
  return status;
}
