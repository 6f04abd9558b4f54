/* Decides where each of a program's values lies. */
#include <limits.h>

#include "backend/cpu/program.h"

#define NONE (-1)

/* A value that a repeated section takes from outside must last to the end of that section. */
void wvi_find_last_uses(wvi_tile_program *program) {
  wvi_tile_program *p = program;
  for (int s = 0; s < p->section_count; s++) {
    const int start = p->section_start[s], end = p->section_start[s + 1];
    const bool repeats = wvi_is_pass(s) && p->tiling.reduced_tiles > 1;
    for (int i = start; i < end; i++) {
      wvi_instruction *in = &p->code[i];
      in->last_use = in->last_read = in->action == WVI_DO_FOLD ? INT_MAX : i;
      for (int a = 0; a < 3; a++) {
        wvi_instruction *arg = &p->code[in->arg[a]];
        int until = repeats && in->arg[a] < start ? end : i;
        if (s > 0 && in->arg[a] < p->section_start[1]) until = INT_MAX;
        if (until > arg->last_use) arg->last_use = until;
        arg->last_read = arg->last_use;
      }
    }
  }
}

/* The last instruction to read what a store overwrites, or NONE if it overwrites no load. */
static int last_reader(const wvi_tile_program *p, int operand) {
  const wvi_operand *operands = p->launch->operands;
  int last = NONE;
  for (int i = 0; p->launch->in_place && i < p->length; i++) {
    const wvi_instruction *in = &p->code[i];
    if (in->action != WVI_DO_LOAD || operands[in->operand].data != operands[operand].data) continue;
    const int until = in->in_place ? in->last_use : i;
    if (until > last) last = until;
  }
  return last;
}

/* Lets the maker of a store's value write it straight to the operand, where it can. */
static void place_result(wvi_tile_program *p, int store, int section, bool large) {
  wvi_instruction *in = &p->code[store], *maker = &p->code[in->arg[0]];
  const wvi_tile_access *access = &p->access[in->operand];
  const int reader = last_reader(p, in->operand);
  in->streams = large && reader == NONE && in->shape == WVI_FULL;
  if ((maker->action != WVI_DO_LOOP && maker->action != WVI_DO_LINK) || maker->home != WVI_IN_SLOT ||
      maker->shape != in->shape || in->arg[0] < p->section_start[section] || !wvi_has_dense_lanes(access) ||
      reader > in->arg[0])
    return;
  /* Only a chain's stores stream. Other results are streamed from their slots. */
  if (in->streams && !maker->link) return;
  maker->home = WVI_IN_OPERAND;
  maker->operand = in->operand;
  maker->streams = in->streams;
}

/* Whether a tile's lines of a store are not whole cache lines, so that they can only be streamed from a slot.
 */
static bool is_ragged(const wvi_tile_program *p, const wvi_instruction *store) {
  return (p->tiling.lanes.length * store->size | (size_t)p->access[store->operand].lines.stride) %
         WVI_CACHE_LINE;
}

void wvi_place_results(wvi_tile_program *program, bool streams_ragged) {
  wvi_tile_program *p = program;
  size_t bytes = 0;
  for (int i = 0; i < p->length; i++)
    if (p->code[i].action == WVI_DO_STORE)
      bytes += wvi_footprint(p->launch, p->code[i].operand) * p->code[i].size;
  p->streams = bytes >= WVI_STREAMED_BYTES;
  for (int s = 0; s < p->section_count; s++)
    for (int i = p->section_start[s]; i < p->section_start[s + 1]; i++)
      if (p->code[i].action == WVI_DO_STORE)
        place_result(p, i, s, p->streams && (streams_ragged || !is_ragged(p, &p->code[i])));
}

/* Sets the layout of one part of a slot, and returns the number of parts. */
static size_t lay_out(const wvi_tile_program *p, wvi_instruction *in) {
  const wvi_tiling *t = &p->tiling;
  if (in->action == WVI_DO_STORE || in->home == WVI_IN_REGISTERS) return 0;
  if (in->home == WVI_IN_BLOCK) {
    in->bytes = (uint32_t)(WVI_BLOCK_VECTORS * p->loops->vector_bytes);
    in->repeats = true;
    return 1;
  }
  /* These have a vector or a few for each line. */
  const bool spread =
      (in->action == WVI_DO_SPREAD && in->shape == WVI_BY_LINE) || wvi_starts_fold(in, WVI_FOLD_ALONG);
  size_t lanes = spread || !in->shape ? 1 : in->shape & WVI_BY_LANE ? t->lanes.length : t->lines.length;
  if (wvi_starts_fold(in, WVI_FOLD_ALONG)) lanes = in->detail * p->loops->vector_bytes / in->size;
  const size_t line_bytes = wvi_align_up(lanes, t->granule) * in->size;
  const bool has_lines = (in->shape == WVI_FULL && !wvi_starts_fold(in, WVI_FOLD_ACROSS)) || spread;
  in->pitch = has_lines ? (int)line_bytes : 0;
  in->repeats = !in->shape || spread;
  in->bytes = (uint32_t)wvi_align_up(line_bytes * (has_lines ? t->lines.length : 1), WVI_CACHE_LINE);
  /* Lines that will be streamed as one run lie as one. Each overwrites the spare lanes of the last. */
  const int unpadded = (int)(lanes * in->size);
  if (in->streams && t->bands == 1 && p->access[in->operand].lines.stride == unpadded) in->pitch = unpadded;
  if (in->part) {
    const size_t more = wvi_step_part(in->part)
                            ? 0
                            : wvi_row_fold_bytes(wvi_step_combiner(p->launch->kernel, in->part, NULL), t);
    return 1 + wvi_divide_up(more, in->bytes);
  }
  if (in->action == WVI_DO_FOLD) {
    /* A result and an extreme for each level of a pairwise merge, and one on its way in. */
    size_t levels = 1;
    if (p->code[in->arg[0]].size > in->size) in->bytes *= 2; /* complex128 extremes, for int64 places */
    for (size_t n = t->reduced_tiles; n > 1; n = (n + 1) / 2) levels++;
    return 2 * levels;
  }
  if (in->action == WVI_DO_RECALL) return 0;
  return in->home == WVI_IN_ROW ? t->reduced_tiles : 1;
}

/* The slot of a value that is usually elsewhere is not in the cache, so it is not worth reusing. */
static bool shares_slots(const wvi_instruction *in) {
  return (in->home == WVI_IN_SLOT || in->home == WVI_IN_BLOCK) && !in->in_place && in->action != WVI_DO_FOLD;
}

/* Whether an instruction may have the slot of a value that is last used by it or before it. */
static bool may_take(const wvi_instruction *in, int i, const wvi_instruction *old) {
  if (old->last_read > i || old->bytes != in->bytes || old->home != in->home) return false;
  if (old->last_use < i || in->home == WVI_IN_BLOCK) return true;
  /* What is still being read may be overwritten lane for lane. */
  const bool folds = wvi_starts_fold(in, WVI_FOLD_ALONG) || wvi_starts_fold(in, WVI_FOLD_ACROSS);
  return (in->action == WVI_DO_LOOP || (in->link && !folds)) && old->size == in->size &&
         old->shape == in->shape && in->shape;
}

void wvi_assign_slots(wvi_tile_program *program) {
  wvi_instruction *code = program->code;
  int owners = NONE; /* a list of the last value in each shared slot, the newest first */
  for (int i = 0; i < program->length; i++) {
    wvi_instruction *in = &code[i];
    const size_t parts = lay_out(program, in);
    if (!parts) continue;
    int *link = &owners;
    while (*link != NONE && !(shares_slots(in) && may_take(in, i, &code[*link])))
      link = &code[*link].next_owner;
    if (*link != NONE) {
      in->slot = code[*link].slot;
      *link = code[*link].next_owner;
    } else {
      in->slot = program->scratch_bytes;
      program->scratch_bytes += parts * in->bytes;
    }
    if (!shares_slots(in) || in->last_use == INT_MAX) continue;
    in->next_owner = owners;
    owners = i;
  }
}
