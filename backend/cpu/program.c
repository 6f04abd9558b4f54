/* Builds a program, starting from where its operands lie. */
#include "backend/cpu/program.h"

#include <stdlib.h>

#include "backend/cpu/pack.h"

#define LONG_RUN 8             /* elements, which are worth a strided copy of their own */
#define CACHED_BYTES (1 << 20) /* a smaller operand is likely to be near at hand */

static bool varies_over(const wvi_dim_group *group, const int64_t *strides) {
  for (int i = 0; i < group->rank; i++)
    if (strides[group->dims[i]]) return true;
  return false;
}

static wv_status space_out(const wvi_launch *launch, const wvi_dim_group *group, const int64_t *strides,
                           ptrdiff_t scale, wvi_spacing *out) {
  if (!group->rank) return WV_OK;
  const int *dims = group->dims;
  out->stride = strides[dims[0]] * scale;
  bool even = true;
  for (int i = 1; i < group->rank; i++)
    even &= strides[dims[i]] == strides[dims[i - 1]] * launch->sizes[dims[i - 1]];
  if (even) return WV_OK;

  const size_t run = (size_t)launch->sizes[dims[0]];
  if (group->rank == 2 && (run >= LONG_RUN || strides[dims[0]] == 1)) out->run = run;
  out->table = malloc(group->length * sizeof *out->table);
  if (!out->table) return WVI_NO_HOST_MEMORY();
  out->table[0] = 0;
  for (size_t i = 0, done = 1; done < group->length; i++) {
    const size_t period = done, end = wvi_min(period * (size_t)launch->sizes[dims[i]], group->length);
    for (; done < end; done++) out->table[done] = out->table[done - period] + strides[dims[i]] * scale;
  }
  return WV_OK;
}

static int shape_of(const wvi_tile_program *p, const wvi_step *step) {
  const int64_t *strides = p->launch->operands[step->slot].strides;
  return (varies_over(&p->tiling.lanes, strides) ? WVI_BY_LANE : 0) |
         (varies_over(&p->tiling.lines, strides) ? WVI_BY_LINE : 0);
}

static size_t run_of(const wvi_tile_program *p, const wvi_step *gather, int shape) {
  const wvi_dim_group *group = shape == WVI_BY_LINE ? &p->tiling.lines : &p->tiling.lanes;
  const int64_t *table = p->launch->operands[gather->slot].strides,
                *indices = p->launch->operands[gather[-1].slot].strides;
  size_t run = 1;
  for (int i = 0; i < group->rank && table[group->dims[i]] == (int64_t)run && !indices[group->dims[i]]; i++)
    run *= p->tiling.extent[group->dims[i]];
  return run;
}

static wv_status describe(wvi_tile_program *p, const wvi_step *step) {
  const wvi_launch *launch = p->launch;
  const wvi_tiling *t = &p->tiling;
  const wvi_operand *operand = &launch->operands[step->slot];
  wvi_tile_access *access = &p->access[step->slot];
  access->scale = step->op == WVI_OP_INDEX ? 1 : wvi_dtypes[step->stored].size;
  if (step->op == WVI_OP_GATHER || wvi_loads_indices(step))
    access->shape = shape_of(p, step) | shape_of(p, step->op == WVI_OP_GATHER ? step - 1 : step + 1);
  else if (step->op != WVI_OP_STORE)
    access->shape = shape_of(p, step);
  else if (t->direction != WVI_NO_FOLDS && !(step->varies & WVI_BY_ELEMENT))
    access->shape = wvi_row_shape(t);
  else
    access->shape = WVI_FULL;
  /* In a tile of one line, every value by lane is as good as a full one. */
  if (t->lines.length == 1 && access->shape == WVI_BY_LANE) access->shape = WVI_FULL;

  if (step->op == WVI_OP_GATHER) {
    access->indices = step - 1;
    access->run = run_of(p, step, access->shape);
  }
  if (step->op == WVI_OP_LOAD) {
    ptrdiff_t last = 0;
    for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++)
      if (operand->strides[d] > 0) last += operand->strides[d] * (launch->sizes[d] - 1);
    access->end = (last + 1) * access->scale;
    /* A row's later passes find it in the cache. */
    int dim =
        (launch->kernel->pass_count > 1 ? launch->kernel->outer_rank : wvi_kernel_rank(launch->kernel)) - 1;
    while (dim > 0 && t->count[dim] == 1) dim--;
    if (last * access->scale >= CACHED_BYTES)
      access->ahead = operand->strides[dim] * (ptrdiff_t)t->extent[dim] * access->scale;
  }
  if (access->shape == WVI_BY_LINE)
    return space_out(launch, &t->lines, operand->strides, access->scale, &access->lanes);
  WVI_TRY(space_out(launch, &t->lanes, operand->strides, access->scale, &access->lanes));
  return space_out(launch, &t->lines, operand->strides, access->scale, &access->lines);
}

wv_status wvi_describe_operands(wvi_tile_program *program) {
  const wvi_kernel *kernel = program->launch->kernel;
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_has_operand(kernel->steps[i].op)) WVI_TRY(describe(program, &kernel->steps[i]));
  return WV_OK;
}

wv_status wvi_program_create(const wvi_launch *launch, wvi_tile_program *out_program) {
  wvi_tile_program *p = out_program;
  p->launch = p->given = launch;
  p->loops = wvi_cpu_loops_in_use();
  p->code = NULL;
  p->links = NULL;
  p->length = p->capacity = p->link_count = 0;
  p->scratch_bytes = p->longest_chain = 0;
  for (int i = 0; i < launch->kernel->operand_count; i++) p->access[i] = (wvi_tile_access){0};
  wvi_choose_tiling(launch, p->loops->vector_bytes, 0, &p->tiling);
  WVI_TRY(wvi_pack(launch, &p->tiling, &p->packed));
  if (p->packed) {
    p->launch = p->packed;
    wvi_choose_tiling(p->launch, p->loops->vector_bytes, 0, &p->tiling);
  }
  WVI_TRY(wvi_describe_operands(p));
  WVI_TRY(wvi_lower(p));
  wvi_find_last_uses(p);
  wvi_place_results(p, true);
  WVI_TRY(wvi_form_chains(p));
  wvi_assign_slots(p);
  return WV_OK;
}

size_t wvi_program_bytes(const wvi_tile_program *program) {
  const wvi_tiling *t = &program->tiling;
  size_t bytes = (size_t)program->capacity * sizeof *program->code +
                 WVI_MOST_LINKS * (size_t)program->length * sizeof *program->links;
  for (int i = 0; i < program->launch->kernel->operand_count; i++)
    if (program->access[i].lanes.table || program->access[i].lines.table)
      bytes += (t->lanes.length + t->lines.length) * sizeof(ptrdiff_t);
  return bytes;
}

void wvi_program_destroy(wvi_tile_program *program) {
  for (int i = 0; i < program->launch->kernel->operand_count; i++) {
    free(program->access[i].lanes.table);
    free(program->access[i].lines.table);
  }
  free(program->code);
  free(program->links);
  free(program->packed);
}
