/* Works out where a program's operands and values lie. */
#include "backend/cpu/program.h"

#include <limits.h>
#include <stdlib.h>

#define CACHE_LINE 64

static bool varies_over(const wvi_group *group, const int64_t *strides) {
  for (int i = 0; i < group->rank; i++)
    if (strides[group->dims[i]]) return true;
  return false;
}

static wv_status space_out(const wvi_launch *launch, const wvi_group *group, const int64_t *strides,
                           ptrdiff_t scale, wvi_spacing *out) {
  if (!group->rank) return WV_OK;
  const int *dims = group->dims;
  out->stride = strides[dims[0]] * scale;
  bool even = true;
  for (int i = 1; i < group->rank; i++)
    even &= strides[dims[i]] == strides[dims[i - 1]] * launch->sizes[dims[i - 1]];
  if (even) return WV_OK;

  out->table = malloc(group->length * sizeof *out->table);
  if (!out->table) return WVI_NO_HOST_MEMORY();
  out->table[0] = 0;
  for (size_t i = 0, done = 1; done < group->length; i++) {
    const size_t period = done, end = wvi_min(period * (size_t)launch->sizes[dims[i]], group->length);
    for (; done < end; done++) out->table[done] = out->table[done - period] + strides[dims[i]] * scale;
  }
  return WV_OK;
}

static wv_status describe(wvi_program *p, const wvi_step *step) {
  const wvi_launch *launch = p->launch;
  const wvi_tiling *t = &p->tiling;
  const wvi_operand *operand = &launch->operands[step->slot];
  wvi_access *access = &p->access[step->slot];
  access->scale = step->op == WVI_OP_INDEX ? 1 : wvi_dtypes[step->stored].size;
  if (step->op != WVI_OP_STORE)
    access->shape = (varies_over(&t->lanes, operand->strides) ? WVI_BY_LANE : 0) |
                    (varies_over(&t->lines, operand->strides) ? WVI_BY_LINE : 0);
  else if (t->direction != WVI_NO_FOLDS && !(step->varies & WVI_BY_ELEMENT))
    access->shape = wvi_row_shape(t);
  else
    access->shape = WVI_FULL;
  /* In a tile of one line, every value by lane is as good as a full one. */
  if (t->lines.length == 1 && access->shape == WVI_BY_LANE) access->shape = WVI_FULL;

  if (step->op == WVI_OP_LOAD) {
    ptrdiff_t last = 0;
    for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++)
      if (operand->strides[d] > 0) last += operand->strides[d] * (launch->sizes[d] - 1);
    access->end = (const char *)operand->data + (last + 1) * access->scale;
  }
  if (access->shape == WVI_BY_LINE)
    return space_out(launch, &t->lines, operand->strides, access->scale, &access->lanes);
  WVI_TRY(space_out(launch, &t->lanes, operand->strides, access->scale, &access->lanes));
  return space_out(launch, &t->lines, operand->strides, access->scale, &access->lines);
}

wv_status wvi_describe_operands(wvi_program *program) {
  const wvi_kernel *kernel = program->launch->kernel;
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_has_operand(kernel->steps[i].op)) WVI_TRY(describe(program, &kernel->steps[i]));
  return WV_OK;
}

/* A value that a repeated section takes from outside must last to the end of that section. */
static void find_last_uses(wvi_program *p) {
  for (int s = 0; s < p->section_count; s++) {
    const int start = p->section_start[s], end = p->section_start[s + 1];
    const bool repeats = s % 2 == 0 && p->tiling.reduced_tiles > 1;
    for (int i = start; i < end; i++) {
      wvi_instruction *in = &p->code[i];
      in->last_use = in->action == WVI_DO_FOLD ? INT_MAX : i;
      for (int a = 0; a < 3; a++) {
        wvi_instruction *arg = &p->code[in->arg[a]];
        int until = repeats && in->arg[a] < start ? end : i;
        if (s > 0 && in->arg[a] < p->section_start[1]) until = INT_MAX;
        if (until > arg->last_use) arg->last_use = until;
      }
    }
  }
}

/* Sets the view and the bytes of one part, and returns the number of parts. */
static size_t lay_out(const wvi_program *p, wvi_instruction *in) {
  const wvi_tiling *t = &p->tiling;
  const bool spread = in->action == WVI_DO_SPREAD && in->shape == WVI_BY_LINE;
  const size_t lanes = in->shape & WVI_BY_LANE ? t->lanes.length : in->shape && !spread ? t->lines.length : 1;
  const size_t line_bytes = wvi_align_up(lanes, t->granule) * in->size;
  const bool has_lines = in->shape == WVI_FULL || spread;
  in->view.pitch = has_lines ? (ptrdiff_t)line_bytes : 0;
  in->view.mask = in->shape && !spread ? SIZE_MAX : 0;
  in->bytes = wvi_align_up(line_bytes * (has_lines ? t->lines.length : 1), CACHE_LINE);
  if (in->action == WVI_DO_FOLD) {
    /* A result and an extreme for each level of a pairwise merge, and one on its way in. */
    size_t levels = 1;
    if (p->code[in->arg[0]].size > in->size) in->bytes *= 2; /* complex128 extremes, for int64 places */
    for (size_t n = t->reduced_tiles; n > 1; n = (n + 1) / 2) levels++;
    return 2 * levels;
  }
  if (in->action == WVI_DO_STORE || in->action == WVI_DO_RECALL) return 0;
  return in->home == WVI_IN_ROW ? t->reduced_tiles : 1;
}

typedef struct {
  int count;
  int values[64]; /* whose slots are free, the last freed at the end */
} free_slots;

static void release_arguments(const wvi_program *p, int i, bool overwritable, free_slots *list) {
  const wvi_instruction *in = &p->code[i];
  for (int a = 0; a < 3; a++) {
    const wvi_instruction *arg = &p->code[in->arg[a]];
    if (in->arg[a] == i || arg->last_use != i || (a > 0 && in->arg[a] == in->arg[0]) ||
        (a > 1 && in->arg[a] == in->arg[1]))
      continue;
    const bool lane_for_lane = arg->size == in->size && arg->shape == in->shape && in->shape != WVI_UNIFORM;
    if (overwritable != (in->action == WVI_DO_LOOP && lane_for_lane)) continue;
    /* The slot of a load in place is seldom touched, so it is not in the cache. */
    if (arg->in_place || arg->home != WVI_IN_SLOT || arg->action == WVI_DO_RECALL) continue;
    if (list->count < (int)(sizeof list->values / sizeof *list->values))
      list->values[list->count++] = in->arg[a];
  }
}

static bool reuse_slot(const wvi_program *p, wvi_instruction *in, free_slots *list) {
  for (int k = list->count - 1; k >= 0; k--) {
    const wvi_instruction *freed = &p->code[list->values[k]];
    if (freed->bytes != in->bytes) continue;
    in->slot = freed->slot;
    list->values[k] = list->values[--list->count];
    return true;
  }
  return false;
}

void wvi_assign_slots(wvi_program *program) {
  find_last_uses(program);
  free_slots list = {0};
  for (int i = 0; i < program->length; i++) {
    wvi_instruction *in = &program->code[i];
    const size_t parts = lay_out(program, in);
    release_arguments(program, i, true, &list);
    if (parts && (parts > 1 || in->in_place || in->home != WVI_IN_SLOT || !reuse_slot(program, in, &list))) {
      in->slot = program->scratch_bytes;
      program->scratch_bytes += parts * in->bytes;
    }
    release_arguments(program, i, false, &list);
  }
}

wv_status wvi_program_create(const wvi_launch *launch, wvi_program *out_program) {
  wvi_program *p = out_program;
  p->launch = launch;
  p->loops = wvi_cpu_loops_in_use();
  p->code = NULL;
  p->length = p->capacity = 0;
  p->scratch_bytes = 0;
  for (int i = 0; i < launch->kernel->operand_count; i++) p->access[i] = (wvi_access){0};
  wvi_choose_tiling(launch, p->loops->vector_bytes, &p->tiling);
  WVI_TRY(wvi_describe_operands(p));
  WVI_TRY(wvi_lower(p));
  wvi_assign_slots(p);
  return WV_OK;
}

void wvi_program_destroy(wvi_program *program) {
  for (int i = 0; i < program->launch->kernel->operand_count; i++) {
    free(program->access[i].lanes.table);
    free(program->access[i].lines.table);
  }
  free(program->code);
}
