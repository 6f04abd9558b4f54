#include "backend/rocm/choose/traits.h"

#include <stdlib.h>

#include "backend/kernel/combiner.h"

/* The effort, in the units of elementwise.def, that a thread's unrolled code may add up to. */
#define MAX_UNROLLED_EFFORT 2048
#define MAX_UNROLLED_ELEMENTS 64

/* Merging a fold's states across a wave takes as long as folding so many elements. */
#define MERGE_EFFORT 10

/* As device/memory.inc has it. */
#define MAX_SHIFTED_BYTES 128

static int effort_of(const wvi_step *steps, const wvi_step *step) {
  const int effort = wvi_ops[step->op].effort;
  if (!effort || !wvi_ops[step->op].arity) return effort;
  const wv_dtype type = (wv_dtype)steps[step->arg[0]].type;
  return effort * (wvi_is_complex(type) ? 8 : 1) * (wvi_dtypes[wvi_dtypes[type].real].size == 8 ? 2 : 1);
}

void wvi_find_traits(const wvi_launch *launch, const wvi_card *card, wvi_launch_traits *s) {
  const wvi_kernel *kernel = launch->kernel;
  s->launch = launch;
  s->card = card;
  s->rank = wvi_kernel_rank(kernel);
  s->count = kernel->operand_count;
  s->leader = NULL;
  s->points = 1;
  for (int d = 0; d < s->rank; d++) s->points *= launch->sizes[d];

  int effort = 1;
  s->row_effort = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    const bool by_element = !kernel->reduced_rank || step->varies & WVI_BY_ELEMENT;
    if (by_element || wvi_op_is_fold(step->op)) effort += effort_of(kernel->steps, step);
    if (!by_element)
      s->row_effort += effort_of(kernel->steps, step) * (wvi_op_is_fold(step->op) ? MERGE_EFFORT : 1);
    if (!wvi_op_has_operand(step->op)) continue;
    wvi_operand_traits *o = &s->operands[step->slot];
    *o = (wvi_operand_traits){.operand = &launch->operands[step->slot],
                              .step = step,
                              .size = step->op == WVI_OP_INDEX ? 0 : wvi_dtypes[step->stored].size};
    int64_t elements = 1;
    for (int d = 0; d < s->rank; d++) elements *= o->operand->strides[d] ? launch->sizes[d] : 1;
    o->bytes = wvi_min_i64(elements, INT64_MAX / 16) * o->size;
    o->major = o->size && !wvi_loads_indices(step) && by_element && elements > s->points / 8;
    if (o->size && by_element && (!s->leader || o->bytes > s->leader->bytes)) s->leader = o;
  }
  for (const wvi_combiner *c = NULL; (c = wvi_next_combiner(kernel, c));)
    for (int i = 2 * c->parts; i < c->step_count; i++) effort += effort_of(c->steps, &c->steps[i]);
  s->effort = effort;
  s->max_elements = (int)wvi_max_i64(1, wvi_min_i64(MAX_UNROLLED_EFFORT / effort, MAX_UNROLLED_ELEMENTS));
}

bool wvi_is_aligned(const wvi_launch_traits *s, const wvi_operand_traits *o, uint32_t within, int chunk) {
  uint64_t bits = (uintptr_t)o->operand->data;
  if (o->operand->table) bits |= (uint64_t)o->operand->table->axis_stride * (uint64_t)o->size;
  for (int d = 0; d < s->rank; d++)
    if (!(within >> d & 1)) bits |= (uint64_t)o->operand->strides[d] * (uint64_t)o->size;
  return bits % (uint64_t)chunk == 0;
}

/* Whether aligned loads of `chunk` bytes may reach beyond what the operand is allowed to read. */
static bool overshoots(const wvi_launch_traits *s, const wvi_operand_traits *o, int chunk) {
  if (!s->launch->no_overread || !wvi_op_reads(o->step->op)) return false;
  const wvi_table *table = o->operand->table;
  int64_t end = 1 + (table ? wvi_max_i64(table->axis_stride, 0) * (table->axis_size - 1) : 0);
  for (int d = 0; d < s->rank; d++) end += wvi_max_i64(o->operand->strides[d], 0) * (s->launch->sizes[d] - 1);
  return ((uintptr_t)o->operand->data + (uint64_t)(end * o->size)) % (uint64_t)chunk != 0;
}

int wvi_run_length(const wvi_launch_traits *s, int dim) {
  int length = 1, most = wvi_pow2_below(s->max_elements);
  for (int i = 0; i < s->count; i++) {
    const wvi_operand_traits *o = &s->operands[i];
    if (!o->size || !(o->major || o == s->leader) || o->operand->strides[dim] != 1) continue;
    length = (int)wvi_max_i64(length, 16 / o->size);
    most = (int)wvi_min_i64(most, wvi_longest_run(o));
    while (o->step->op == WVI_OP_STORE &&
           !wvi_is_aligned(s, o, 1U << dim, wvi_chunk_for((int64_t)most * o->size)))
      most /= 2;
  }
  return (int)wvi_min_i64(length, most);
}

wvi_access wvi_run_access(const wvi_launch_traits *s, const wvi_operand_traits *o, uint32_t within,
                          int length) {
  wvi_access access = {
      .moving = wvi_moving_dims(o->operand, s->rank), .chunk = (uint16_t)o->size, .unit_dim = -1};
  for (int d = 0; d < s->rank; d++)
    if (o->operand->strides[d] == 1) access.unit_dim = (int16_t)d;
  const int bytes = length * o->size, widest = wvi_chunk_for(bytes);
  if (!o->size || length == 1 || (widest < 4 && widest < bytes)) return access;
  /* Narrower loads cost less than shifting. */
  const bool loads = wvi_op_reads(o->step->op);
  int chunk = widest;
  while (loads && chunk > 4 && (!wvi_is_aligned(s, o, within, chunk) || overshoots(s, o, chunk))) chunk /= 2;
  if (wvi_is_aligned(s, o, within, chunk) && !overshoots(s, o, chunk)) {
    access.mode = WVI_ALIGNED;
    access.chunk = (uint16_t)chunk;
  } else if (loads && !s->launch->no_overread && o->size < 8 && widest >= 4 && bytes <= MAX_SHIFTED_BYTES) {
    access.mode = WVI_SHIFTED;
    access.chunk = (uint16_t)widest;
  }
  return access;
}

int wvi_packing(const wvi_launch_traits *s, int64_t thin, int size, int most) {
  int count = 1;
  while (2 * count <= most && 2 * count * thin <= s->max_elements &&
         (count * thin * size < 32 || wvi_chunk_for(count * thin * size) < 16))
    count *= 2;
  return count;
}

static wvi_access access_of(const wvi_launch_traits *s, const wvi_variant *v, const wvi_operand_traits *o) {
  const int64_t *strides = o->operand->strides, *sizes = s->launch->sizes;
  const int64_t stride_a = v->tile_a > 1 ? strides[v->dim_a] : 0,
                stride_b = v->tile_b > 1 ? strides[v->dim_b] : 0;
  if (stride_a != 1 && stride_b != 1) return wvi_run_access(s, o, 0, 1);
  const bool along_b = stride_b == 1;
  const int dim = along_b ? v->dim_b : v->dim_a, length = along_b ? v->tile_b : v->tile_a;
  wvi_access access = {.mode = WVI_EACH};
  if (length == sizes[dim] && (along_b ? stride_a : stride_b) == length)
    access = wvi_run_access(s, o, 1U << v->dim_a | 1U << v->dim_b, v->tile_a * v->tile_b);
  access.packed = access.mode != WVI_EACH;
  if (!access.packed) access = wvi_run_access(s, o, 1U << dim, length);
  access.along_b = along_b && access.mode != WVI_EACH;
  return access;
}

void wvi_fit_tiles(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  const int64_t *sizes = s->launch->sizes;
  for (int i = 0; i < s->count; i++) v->access[i] = access_of(s, v, &s->operands[i]);
  v->ragged_a = sizes[v->dim_a] % v->tile_a != 0;
  v->ragged_b = v->dim_b >= 0 && sizes[v->dim_b] % v->tile_b != 0;
  g->outer_tiles = g->row_tiles = 1;
  for (int d = 0; d < s->rank; d++) {
    g->extents[d] = wvi_ceil_div(sizes[d], d == v->dim_a ? v->tile_a : d == v->dim_b ? v->tile_b : 1);
    *(d < s->launch->kernel->outer_rank ? &g->outer_tiles : &g->row_tiles) *= g->extents[d];
  }
}
