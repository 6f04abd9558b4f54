/* The variant of a map whose results interleave in memory, as the arrays of a stack along the last axis do. A
 * thread's values of them all make one run. */
#include "backend/rocm/choose/traits.h"

#define WANTED_RUN 32 /* bytes, which fill a sector */

/* The lowest of the stores, if they take turns along the innermost dimension and leave no gaps; else NULL. */
static const wvi_operand_traits *lowest_store(const wvi_launch_traits *s, int count) {
  const wvi_operand_traits *stores = s->operands + s->count - count, *lowest = stores;
  for (int i = 0; i < count; i++)
    if ((uintptr_t)stores[i].operand->data < (uintptr_t)lowest->operand->data) lowest = &stores[i];
  if (lowest->operand->strides[s->rank - 1] != count) return NULL;
  for (const wvi_operand_traits *o = stores; o < stores + count; o++) {
    if (o->step->op != WVI_OP_STORE || o->size != lowest->size ||
        (uintptr_t)o->operand->data - (uintptr_t)lowest->operand->data >= (size_t)(count * o->size))
      return NULL;
    for (int d = 0; d < s->rank; d++)
      if (o->operand->strides[d] != lowest->operand->strides[d]) return NULL;
  }
  return lowest;
}

bool wvi_choose_interleaved(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  int count = 0;
  for (int i = 0; i < s->count; i++) count += s->operands[i].step->op == WVI_OP_STORE;
  const wvi_operand_traits *lowest = count > 1 ? lowest_store(s, count) : NULL;
  if (!lowest) return false;
  int length = 1, bytes = count * lowest->size;
  for (; (bytes < WANTED_RUN || bytes % 16) && 2 * length <= s->max_elements &&
         (s->rank == 1 || s->launch->sizes[v->dim_a] % (2 * (int64_t)length) == 0);
       length *= 2)
    bytes *= 2;
  int chunk = wvi_chunk_for(bytes);
  while (!wvi_is_aligned(s, lowest, 1U << v->dim_a, chunk)) chunk /= 2;
  if (chunk < 4) return false;

  v->family = WVI_MAP_ROWS;
  v->tile_a = (uint8_t)length;
  v->interleaved = (uint8_t)count;
  wvi_fit_tiles(s, v, g);
  for (int i = s->count - count; i < s->count; i++) {
    const uintptr_t offset = (uintptr_t)s->operands[i].operand->data - (uintptr_t)lowest->operand->data;
    v->access[i].mode = WVI_ALIGNED;
    v->access[i].chunk = (uint16_t)chunk;
    v->access[i].turn = (uint8_t)(offset / (size_t)lowest->size);
  }
  g->blocks = wvi_ceil_div(g->outer_tiles, WVI_BLOCK);
  return true;
}
