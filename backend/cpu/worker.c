#include "backend/cpu/worker.h"

#include <string.h>

#include "backend/cpu/gather_tile.h"

static size_t length_here(const wvi_worker *w, const wvi_dim_group *group) {
  if (!group->rank) return 1;
  const int dim = group->dims[group->rank - 1];
  const size_t extent = w->program->tiling.extent[dim];
  return group->whole * wvi_min(extent, (size_t)w->program->launch->sizes[dim] - w->tile[dim] * extent);
}

static void measure(wvi_worker *w) {
  w->width[WVI_BY_LANE] = w->width[WVI_FULL] = length_here(w, &w->program->tiling.lanes);
  w->width[WVI_BY_LINE] = w->height[WVI_FULL] = length_here(w, &w->program->tiling.lines);
}

static void go_to(wvi_worker *w, int dim, size_t tile) {
  const wvi_tile_program *p = w->program;
  const ptrdiff_t distance = ((ptrdiff_t)tile - (ptrdiff_t)w->tile[dim]) * (ptrdiff_t)p->tiling.extent[dim];
  if (!distance) return;
  w->tile[dim] = tile;
  for (int i = 0; i < p->launch->kernel->operand_count; i++)
    w->offsets[i] += distance * p->launch->operands[i].strides[dim] * p->access[i].scale;
}

void wvi_worker_seek(wvi_worker *worker, int from, int to, size_t number) {
  const size_t *count = worker->program->tiling.count;
  for (int d = to - 1; d >= from; d--) {
    go_to(worker, d, number % count[d]);
    number /= count[d];
  }
  measure(worker);
}

void wvi_worker_advance(wvi_worker *worker, int from, int to) {
  for (int d = to - 1; d >= from; d--) {
    const bool wraps = worker->tile[d] + 1 == worker->program->tiling.count[d];
    go_to(worker, d, wraps ? 0 : worker->tile[d] + 1);
    if (!wraps) break;
  }
  measure(worker);
}

static char *origin(const wvi_worker *w, int operand) {
  return (char *)w->program->launch->operands[operand].data + w->offsets[operand];
}

static wvi_move *move_of(const wvi_worker *w, const wvi_instruction *in) {
  return w->program->loops->moves[__builtin_ctz(in->size)];
}

/* A value's elements, as they appear over a shape that may be larger than its own. */
static wvi_grid grid_of(const wvi_worker *w, int value, int shape) {
  const wvi_instruction *in = &w->program->code[value];
  const wvi_view *view = &w->views[value];
  if (in->shape == WVI_BY_LINE && shape != WVI_BY_LINE) return (wvi_grid){view->data, 0, in->size, NULL, 0};
  return (wvi_grid){view->data, in->shape ? in->size : 0, view->pitch, NULL, 0};
}

/* Copies between a load's or a store's operand and a value. */
static void transfer(const wvi_worker *w, const wvi_instruction *in, wvi_grid value) {
  const wvi_tile_access *access = &w->program->access[in->operand];
  wvi_grid memory = {origin(w, in->operand), access->lanes.stride, access->lines.stride, access->lanes.table,
                     access->ahead};
  if (!in->shape) memory = (wvi_grid){.data = memory.data}, value.lane = in->size;
  const wvi_grid *to = in->action == WVI_DO_LOAD ? &value : &memory, *from = to == &value ? &memory : &value;
  const size_t width = w->width[in->shape], height = w->height[in->shape];
  if (in->streams && wvi_has_dense_lanes(access) && value.lane == in->size) {
    w->program->loops->stream(to, from, width * in->size, height);
    return;
  }
  const size_t run = access->lanes.run;
  if (in->shape && run && width > run && (height == 1 || run >= height / 2)) {
    const ptrdiff_t pitch = value.line;
    memory =
        (wvi_grid){.lane = access->lanes.stride, .line = access->lanes.table[run], .ahead = access->ahead};
    value.line = (ptrdiff_t)run * value.lane;
    for (size_t y = 0; y < height; y++, value.data += pitch) {
      memory.data = origin(w, in->operand) + wvi_offset_at(&access->lines, y);
      move_of(w, in)(to, from, run, width / run);
    }
    return;
  }
  if (!access->lines.table || height == 1) {
    move_of(w, in)(to, from, width, height);
    return;
  }
  for (size_t y = 0; y < height; y++, value.data += value.line) {
    memory.data = origin(w, in->operand) + access->lines.table[y];
    move_of(w, in)(to, from, width, 1);
  }
}

static void use_slot(wvi_worker *w, int i) {
  const wvi_instruction *in = &w->program->code[i];
  w->views[i] = (wvi_view){w->scratch + in->slot, in->pitch, in->repeats ? 0 : SIZE_MAX, false};
}

static void load(wvi_worker *w, int i) {
  const wvi_instruction *in = &w->program->code[i];
  if (in->in_place) {
    /* The spare lanes of each line's last vector must lie within the operand too. */
    const wvi_tile_access *access = &w->program->access[in->operand];
    char *data = origin(w, in->operand);
    const ptrdiff_t pitch = access->lines.stride;
    const ptrdiff_t reach =
        (pitch > 0 ? pitch * (ptrdiff_t)(w->height[in->shape] - 1) : 0) +
        (ptrdiff_t)(wvi_align_up(w->width[in->shape], w->program->tiling.granule) * in->size);
    if (reach <= access->end - w->offsets[in->operand]) {
      w->views[i].data = data;
      w->views[i].pitch = pitch;
      return;
    }
    use_slot(w, i);
  }
  transfer(w, in, grid_of(w, i, in->shape));
}

static void count(const wvi_worker *w, int i) {
  const wvi_instruction *in = &w->program->code[i];
  const wvi_tile_access *access = &w->program->access[in->operand];
  const wvi_spacing lanes = in->shape ? access->lanes : (wvi_spacing){0};
  const size_t width = w->width[in->shape];
  const int64_t first = w->program->launch->operands[in->operand].first + w->offsets[in->operand];
  for (size_t y = 0; y < w->height[in->shape]; y++) {
    int64_t *line = (int64_t *)wvi_view_line(&w->views[i], y);
    const int64_t start = first + wvi_offset_at(&access->lines, y);
    for (size_t x = 0; x < width; x++) line[x] = start + wvi_offset_at(&lanes, x);
  }
}

static void spread(const wvi_worker *w, int i, wvi_grid from) {
  const wvi_instruction *in = &w->program->code[i];
  const wvi_grid to = {w->views[i].data, in->size, in->pitch, NULL, 0};
  move_of(w, in)(&to, &from, w->width[in->shape & WVI_BY_LANE],
                 w->height[in->shape & WVI_BY_LINE ? WVI_FULL : WVI_UNIFORM]);
}

/* Points a view at where its value belongs in this tile. */
static void aim(wvi_worker *w, int i) {
  const wvi_instruction *in = &w->program->code[i];
  use_slot(w, i);
  if (in->home == WVI_IN_ROW) {
    w->views[i].data += w->folded * in->bytes;
    return;
  }
  const size_t width = w->width[in->shape];
  const wvi_view direct = {origin(w, in->operand), w->program->access[in->operand].lines.stride, SIZE_MAX,
                           in->streams};
  const size_t spread = (uintptr_t)direct.data | (size_t)direct.pitch | width * in->size;
  const bool fits = in->exact || !(width & (w->program->tiling.granule - 1));
  if (fits && !(in->streams && spread % 64)) w->views[i] = direct;
}

/* A fold's slot is a stack of partial results. After n parts it holds one for each set bit of n, so parts
 * are merged pairwise, and the error of a sum grows with the logarithm of its length. */
static wvi_partial level_of(const wvi_worker *w, const wvi_instruction *in, int level) {
  char *result = w->scratch + in->slot + 2 * (size_t)level * in->bytes;
  return (wvi_partial){result, result + in->bytes};
}

static void merge_down(const wvi_worker *w, const wvi_instruction *in, int level) {
  const wvi_partial into = level_of(w, in, level - 1), later = level_of(w, in, level);
  if (!in->loop) {
    in->fold->merge(into, later, w->width[in->shape]);
    return;
  }
  const wvi_view a = {.data = into.result, .mask = SIZE_MAX}, b = {.data = later.result, .mask = SIZE_MAX};
  in->loop(&a, &a, &b, &b, w->width[in->shape], 1);
}

static int depth(const wvi_worker *w) {
  return w->folded < 2 ? (int)w->folded : __builtin_popcountll(w->folded);
}

static void carry(const wvi_worker *w, const wvi_instruction *in) {
  int level = depth(w);
  for (size_t n = w->folded; n & 1; n >>= 1) merge_down(w, in, level--);
}

/* These are for the first part of a fold by a combiner. */
static bool leads_parts(const wvi_instruction *in) { return in->part && !wvi_step_part(in->part); }

static int parts_of(const wvi_worker *w, const wvi_instruction *in) {
  return wvi_step_combiner(w->program->launch->kernel, in->part, NULL)->parts;
}

static wvi_row_fold *row_fold_of(const wvi_worker *w, const wvi_instruction *in) {
  return (wvi_row_fold *)(w->scratch + in->slot + in->bytes);
}

static void start_parts(const wvi_worker *w, int i) {
  const wvi_tile_program *p = w->program;
  int first_constant = 0;
  const wvi_combiner *combiner = wvi_step_combiner(p->launch->kernel, p->code[i].part, &first_constant);
  wvi_states results = {0};
  memcpy(results.parts, w->views + i, combiner->parts * sizeof *results.parts);
  wv_dtype stored[WV_MAX_PARTS];
  for (int part = 0; part < combiner->parts; part++) {
    const wvi_instruction *in = &p->code[i + part];
    const bool widens = p->code[in->arg[0]].size < in->size;
    stored[part] = (wv_dtype)(widens ? p->launch->kernel->steps[in->part->arg[0]].stored : in->part->type);
  }
  wvi_row_fold_start((char *)row_fold_of(w, &p->code[i]), combiner, p->launch->constants + first_constant,
                     &p->tiling, stored, &results);
}

static void take_parts(const wvi_worker *w, const wvi_instruction *in) {
  wvi_states tile = {0};
  for (int p = parts_of(w, in) - 1; p >= 0; p--) tile.parts[p] = w->views[in[p].arg[0]];
  wvi_row_fold_take(row_fold_of(w, in), &tile, w->width[WVI_FULL], w->height[WVI_FULL], !w->folded);
}

static void join_parts(const wvi_worker *w, const wvi_instruction *in, const char *saved) {
  wvi_states results = {0};
  for (int p = 0; p < parts_of(w, in); saved += 2 * in[p++].bytes)
    results.parts[p] = (wvi_view){.data = (char *)saved, .mask = SIZE_MAX};
  wvi_row_fold_join(row_fold_of(w, in), &results, w->width[in->shape], !w->folded);
}

static void multiply(const wvi_worker *w, const wvi_instruction *in) {
  const wvi_tile_access *access = &w->program->access[in->operand];
  const bool along = w->program->tiling.direction == WVI_FOLD_ALONG;
  const ptrdiff_t line = access->lines.stride / access->scale;
  const size_t width = w->width[WVI_FULL], height = w->height[WVI_FULL];
  in->dot(&(wvi_block_product){.a = {w->views[in->arg[0]].data, 0, 1},
                               .b = {origin(w, in->operand), along ? 1 : line, along ? line : 1},
                               .c = level_of(w, in, depth(w)).result,
                               .m = 1,
                               .n = along ? height : width,
                               .k = along ? width : height});
  carry(w, in);
}

static void fold(const wvi_worker *w, const wvi_instruction *in) {
  if (leads_parts(in)) take_parts(w, in);
  if (in->dot) multiply(w, in);
  if (in->part || in->dot) return;
  const wvi_tile_program *p = w->program;
  const wvi_kernel *kernel = p->launch->kernel;
  wvi_fold_call call = {.in = w->views[in->arg[0]],
                        .width = w->width[WVI_FULL],
                        .height = w->height[WVI_FULL],
                        .to_beat = w->folded ? level_of(w, in, 0).extreme : NULL,
                        .out = level_of(w, in, depth(w))};
  const wvi_instruction *source = &p->code[in->arg[0]];
  if (wvi_starts_fold(source, WVI_FOLD_ALONG))
    call.width = source->detail * p->loops->vector_bytes / source->size;
  if (wvi_starts_fold(source, WVI_FOLD_ACROSS)) call.height = 1;
  for (int d = kernel->outer_rank; d < wvi_kernel_rank(kernel); d++)
    call.place = call.place * p->launch->sizes[d] + (int64_t)(w->tile[d] * p->tiling.extent[d]);
  (p->tiling.direction == WVI_FOLD_ALONG ? in->fold->along : in->fold->across)(&call);
  carry(w, in);
}

/* Bands of a line would change the order of its fold, so a tile that is cut short has none of those. */
static size_t bands_here(const wvi_worker *w) {
  const wvi_tiling *t = &w->program->tiling;
  return w->height[WVI_FULL] < t->bands && t->lines.length >= t->bands ? 1 : t->bands;
}

void wvi_worker_run(wvi_worker *worker, int section) {
  wvi_worker *w = worker;
  const wvi_tile_program *p = w->program;
  wvi_view *views = w->views;
  for (int i = p->section_start[section], end = p->section_start[section + 1]; i < end; i++) {
    const wvi_instruction *in = &p->code[i];
    if (in->home == WVI_IN_OPERAND || in->home == WVI_IN_ROW) aim(w, i);
    switch ((wvi_action)in->action) {
    case WVI_DO_LINK: break;
    case WVI_DO_CHAIN:
      (wvi_is_float64_link(in) ? p->loops->run_chain_f64 : p->loops->run_chain)(
          p->links + in->first_link, views,
          &(wvi_sweep){w->width[WVI_FULL], w->height[WVI_FULL], bands_here(w), w->bound});
      break;
    case WVI_DO_NATIVE:
      p->calls[in->first_link].function(views, p->calls[in->first_link].operands, w->width[in->shape],
                                        w->height[in->shape]);
      break;
    case WVI_DO_LOOP:
      in->loop(&views[i], &views[in->arg[0]], &views[in->arg[1]], &views[in->arg[2]], w->width[in->shape],
               w->height[in->shape]);
      break;
    case WVI_DO_CONSTANT: spread(w, i, (wvi_grid){.data = (char *)&p->launch->constants[in->operand]}); break;
    case WVI_DO_INDEX: count(w, i); break;
    case WVI_DO_LOAD: load(w, i); break;
    case WVI_DO_GATHER:
      use_slot(w, i);
      wvi_gather_tile(w, i);
      break;
    case WVI_DO_SPREAD: spread(w, i, grid_of(w, in->arg[0], WVI_FULL)); break;
    case WVI_DO_RECALL: views[i].data = w->scratch + p->code[in->arg[0]].slot + w->folded * in->bytes; break;
    case WVI_DO_FOLD: fold(w, in); break;
    case WVI_DO_STORE:
      if (views[in->arg[0]].data != origin(w, in->operand))
        transfer(w, in, grid_of(w, in->arg[0], in->shape));
      break;
    }
  }
  if (wvi_is_pass(section)) w->folded++;
}

/* A section's next fold, or with NULL its first; NULL at the end. */
static const wvi_instruction *next_fold(const wvi_tile_program *p, int section,
                                        const wvi_instruction *after) {
  const wvi_instruction *in = after ? after + 1 : p->code + p->section_start[section];
  for (; in < p->code + p->section_start[section + 1]; in++)
    if (in->action == WVI_DO_FOLD) return in;
  return NULL;
}

void wvi_worker_finish_folds(wvi_worker *worker, int section) {
  if (depth(worker) > 1 || worker->program->launch->kernel->combiner_room)
    for (const wvi_instruction *in = NULL; (in = next_fold(worker->program, section, in));) {
      if (leads_parts(in)) wvi_row_fold_finish(row_fold_of(worker, in), worker->width[in->shape]);
      for (int level = depth(worker) - 1; level > 0 && !in->part; level--) merge_down(worker, in, level);
    }
  worker->folded = 0;
}

size_t wvi_partial_bytes(const wvi_tile_program *program, int section) {
  size_t bytes = 0;
  for (const wvi_instruction *in = NULL; (in = next_fold(program, section, in));) bytes += 2 * in->bytes;
  return bytes;
}

void wvi_worker_save_folds(const wvi_worker *worker, int section, char *to) {
  for (const wvi_instruction *in = NULL; (in = next_fold(worker->program, section, in)); to += 2 * in->bytes)
    memcpy(to, level_of(worker, in, 0).result, (in->loop || in->part ? 1 : 2) * in->bytes);
}

void wvi_worker_take_folds(wvi_worker *worker, int section, const char *from) {
  for (const wvi_instruction *in = NULL; (in = next_fold(worker->program, section, in));
       from += 2 * in->bytes) {
    if (leads_parts(in)) join_parts(worker, in, from);
    if (in->part) continue;
    memcpy(level_of(worker, in, depth(worker)).result, from, (in->loop ? 1 : 2) * in->bytes);
    carry(worker, in);
  }
  worker->folded++;
}

static size_t bound_bytes(const wvi_tile_program *p) {
  return p->longest_chain * p->tiling.bands * sizeof(wvi_bound_link);
}

size_t wvi_worker_bytes(const wvi_tile_program *program) {
  return program->scratch_bytes +
         wvi_align_up(bound_bytes(program) + (size_t)program->length * sizeof(wvi_view), 64);
}

void wvi_worker_start(wvi_worker *worker, const wvi_tile_program *program, char *memory) {
  *worker = (wvi_worker){.program = program,
                         .scratch = memory,
                         .bound = (wvi_bound_link *)(memory + program->scratch_bytes),
                         .views = (wvi_view *)(memory + program->scratch_bytes + bound_bytes(program)),
                         .width = {[WVI_UNIFORM] = program->tiling.granule},
                         .height = {1, 1, 1, 1}};
  for (int i = 0; i < program->length; i++) use_slot(worker, i);
  for (int i = 0; program->launch->kernel->combiner_room && i < program->length; i++)
    if (leads_parts(&program->code[i])) start_parts(worker, i);
  measure(worker);
  wvi_worker_run(worker, 0);
}
