#include "backend/rocm/arguments.h"

#include "backend/rocm/write/combiner.h"

/* The 32-bit words of the constants before step `end`. */
static int constant_words(const wvi_kernel *kernel, int end) {
  int words = 0;
  for (int i = 0; i < end; i++)
    if (kernel->steps[i].op == WVI_OP_CONSTANT) words += wvi_words_for(1, kernel->steps[i].type);
  return words;
}

/* Those of all the steps, and of the combiners before `end`, which may be NULL. */
static int words_before(const wvi_kernel *kernel, const wvi_combiner *end) {
  int words = constant_words(kernel, kernel->step_count);
  for (const wvi_combiner *c = NULL; (c = wvi_next_combiner(kernel, c)) != end;)
    words += wvi_constant_words(c);
  return words;
}

int wvi_constant_place(const wvi_kernel *kernel, const wvi_step *constant) {
  if (constant->op == WVI_OP_COMBINE) return words_before(kernel, wvi_step_combiner(kernel, constant, NULL));
  return constant_words(kernel, (int)(constant - kernel->steps));
}

int wvi_stride_place(const wvi_variant *v, int slot, int dim) {
  int place = dim ? __builtin_popcount(v->access[slot].moving & ((1U << dim) - 1)) : 0;
  for (int i = 0; i < slot; i++) place += __builtin_popcount(v->access[i].moving);
  return place;
}

int wvi_part_bytes(const wvi_kernel *kernel, const wvi_variant *v, int end) {
  int bytes = 0;
  for (int i = 0; i < end; i++)
    if (wvi_op_is_fold(kernel->steps[i].op))
      bytes += (wvi_fold_state_bytes(kernel, &kernel->steps[i], v->wide) + 7) / 8 * 8;
  return bytes * v->tile_a * v->threads_a * WVI_PLACES_PER_BLOCK;
}

void wvi_declare_arguments(wvi_text *text, const wvi_kernel *kernel, const wvi_variant *v) {
  const int strides = wvi_stride_place(v, kernel->operand_count, 0);
  wvi_line(text, "typedef struct {");
  for (int slot = 0; slot < kernel->operand_count; slot++)
    for (int i = 0; i < kernel->step_count; i++)
      if (wvi_op_has_operand(kernel->steps[i].op) && kernel->steps[i].slot == slot)
        wvi_line(text, kernel->steps[i].op == WVI_OP_INDEX ? "i64 first%d;" : "char *data%d;", i);
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_GATHER) wvi_line(text, "table_axis axis%d;", i);
  if (v->split) wvi_line(text, "u32 *counters;\nchar *parts;");
  wvi_line(text, "idx blocks, size_a, size_b, outer_tiles, row_tiles, whole_row_tiles;");
  wvi_line(text, "extent splits, extents[RANK];");
  if (strides) wvi_line(text, "idx strides[%d];", strides);
  wvi_line(text, "u32 grid;");
  if (words_before(kernel, NULL)) wvi_line(text, "u32 constants[%d];", words_before(kernel, NULL));
  wvi_line(text, "} arguments;");
}

static void put_addresses(const wvi_launch *launch, const wvi_variant *v, wvi_scratch scratch,
                          wvi_arguments *out) {
  const wvi_kernel *kernel = launch->kernel;
  out->size = 0;
  for (int slot = 0; slot < kernel->operand_count; slot++) {
    const wvi_operand *operand = &launch->operands[slot];
    const uint64_t word = operand->data ? (uintptr_t)operand->data : (uint64_t)operand->first;
    wvi_put_bytes(out, &word, sizeof word);
  }
  for (int i = 0; i < kernel->step_count; i++) {
    if (kernel->steps[i].op != WVI_OP_GATHER) continue;
    const wvi_table *table = launch->operands[kernel->steps[i].slot].table;
    const uint64_t words[WVI_GATHER_WORDS] = {(uintptr_t)launch->faults +
                                                  (size_t)table->number * sizeof(wvi_fault),
                                              (uint64_t)table->axis_size, (uint64_t)table->axis_stride};
    wvi_put_bytes(out, words, sizeof words);
  }
  if (v->split) wvi_put_bytes(out, &scratch, sizeof scratch);
}

static void put_scalars(const wvi_launch *launch, wvi_arguments *out) {
  const wvi_kernel *kernel = launch->kernel;
  out->size = out->scalars_at;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (step->op == WVI_OP_CONSTANT)
      wvi_put_bytes(out, &launch->constants[step->slot], 4 * (size_t)wvi_words_for(1, step->type));
  }
  const wvi_combiner *c = NULL;
  for (int first = kernel->constant_count; (c = wvi_next_combiner(kernel, c)); first += c->constant_count)
    wvi_put_constants(out, c, launch->constants + first);
  wvi_finish_arguments(out);
}

void wvi_pack_arguments(const wvi_launch *launch, const wvi_variant *v, const wvi_geometry *g, uint32_t grid,
                        wvi_arguments *out) {
  const wvi_kernel *kernel = launch->kernel;
  const int rank = wvi_kernel_rank(kernel);
  out->wide = v->wide;
  put_addresses(launch, v, (wvi_scratch){NULL, NULL}, out);
  const int64_t counts[] = {
      g->blocks,    launch->sizes[v->dim_a], v->dim_b < 0 ? 1 : launch->sizes[v->dim_b], g->outer_tiles,
      g->row_tiles, g->whole_row_tiles};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) wvi_put_index(out, counts[i]);
  wvi_put_extent(out, g->splits);
  for (int d = 0; d < rank; d++) wvi_put_extent(out, v->patch_rank && d >= v->patch_rank ? 1 : g->extents[d]);
  for (int slot = 0; slot < kernel->operand_count; slot++)
    for (int d = 0; d < rank; d++)
      if (v->access[slot].moving >> d & 1) wvi_put_index(out, launch->operands[slot].strides[d]);
  wvi_put_bytes(out, &grid, sizeof grid);
  out->scalars_at = out->size;
  put_scalars(launch, out);
}

void wvi_fill_arguments(const wvi_launch *launch, const wvi_variant *v, wvi_scratch scratch,
                        wvi_arguments *arguments) {
  put_addresses(launch, v, scratch, arguments);
  put_scalars(launch, arguments);
}
