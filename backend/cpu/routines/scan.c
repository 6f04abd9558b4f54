/* Scans in tiles, whose shape follows from the sizes and strides alone.
 *
 * A tile takes a segment of `width` neighbouring rows, and cuts each into `pieces` pieces of `depth`
 * elements. Each piece gets a lane, so SIMD loops scan them all side by side, line by line. The pieces'
 * totals are then scanned, from the state that the segment before has left, and folded into the lines. Only
 * that short middle part waits for another thread. */
#include "backend/routines/scan.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/combine.h"
#include "base/threads.h"

#define TILE_BYTES 32768
#define PIECE_LANES 128 /* in a tile that has several pieces */
#define MOST_ROWS 512
#define FEW_ROWS 8    /* fewer are not worth lanes of their own */
#define LONG_ROW 2048 /* and neither is a dense row of this length */
#define STAGGER 16    /* lanes, which keep the lines out of each other's cache sets */
#define RUNS_AHEAD 16 /* how far a transpose prefetches */
#define STREAMED_BYTES ((size_t)8 << 20)
#define SPARE_LANES 64       /* for a loop's last vector */
#define WORTH_A_THREAD 65536 /* elements */

/* What a group of rows hands from each segment to the next. */
typedef struct {
  _Alignas(64) _Atomic size_t segments_done;
  char *parts[WV_MAX_PARTS];
} carry;

typedef struct {
  const wvi_routine_call *call;
  const wvi_scan_params *params;
  const wvi_combiner *combiner;
  const wvi_cpu_loops *loops;
  wvi_scan_space space;
  size_t sizes[WV_MAX_PARTS], state_bytes;

  bool dense;   /* whether the rows of the result are */
  bool streams; /* whether it is written past the caches */
  int lane_dim;
  size_t width, pieces, depth, pitch; /* a line has room for `pitch` lanes */
  size_t groups, segments;

  /* If there are too few groups to go round, a task is a segment. Else it is `batch` groups. */
  bool shared;
  size_t tasks, batch;
  _Atomic size_t next;
  carry *carries; /* one for each group if they are shared, else for each worker */
  char *memory;
  size_t worker_bytes;
} scan;

typedef struct {
  const scan *s;
  wvi_combine *combine;
  char *lines[WV_MAX_PARTS];     /* 1 + depth of them: the first has the state before each piece */
  char *totals[2][WV_MAX_PARTS]; /* width * (1 + pieces) lanes */
  char *turned;                  /* a part of the tile as rows */
  char *stored;                  /* lines of a part in another dtype */

  int64_t locations[WVI_SCAN_RESULT + 1]; /* of the tile's first element */
  size_t width, length;                   /* of this tile */
} worker;

static void choose_tile(scan *s) {
  const wvi_scan_space *space = &s->space;
  const size_t length = (size_t)space->along.size;
  s->lane_dim = space->rank - 1;
  for (int d = space->rank - 2; d >= 0 && space->dims[s->lane_dim].size < FEW_ROWS; d--)
    if (space->dims[d].size > space->dims[s->lane_dim].size) s->lane_dim = d;
  const size_t rows = (size_t)space->dims[s->lane_dim].size;
  const bool dense = s->dense = space->along.strides[WVI_SCAN_RESULT] == 1;
  const bool alone = dense && length >= (rows < FEW_ROWS ? LONG_ROW / 8 : LONG_ROW);
  const size_t most_rows =
      dense ? wvi_max(PIECE_LANES / 2, TILE_BYTES / 2 / s->state_bytes / length) : MOST_ROWS;
  s->width = alone ? 1 : wvi_min(rows, wvi_min(most_rows, MOST_ROWS));
  s->pieces = wvi_max(1, wvi_min(dense && !alone ? 1 : PIECE_LANES / s->width, length / 32));
  s->pitch = wvi_align_up(s->width * s->pieces, SPARE_LANES);
  const size_t deepest = wvi_max(8, (TILE_BYTES / s->state_bytes / s->pitch) & ~(size_t)7);
  s->pitch += STAGGER;
  s->depth = wvi_min(deepest, wvi_divide_up(length, s->pieces));
  s->segments = wvi_divide_up(length, s->pieces * s->depth);
  s->groups = (size_t)space->rows / rows * wvi_divide_up(rows, s->width);
}

static void go_to(worker *w, size_t group, size_t segment) {
  const scan *s = w->s;
  const wvi_scan_space *space = &s->space;
  const size_t start = segment * s->pieces * s->depth;
  const int64_t place = s->params->reverse ? space->along.size - 1 - (int64_t)start : (int64_t)start;
  w->length = wvi_min(s->pieces * s->depth, (size_t)space->along.size - start);
  for (int i = 0; i <= WVI_SCAN_RESULT; i++) w->locations[i] = place * space->along.strides[i];
  for (int d = space->rank - 1; d >= 0; d--) {
    const size_t size = (size_t)space->dims[d].size, step = d == s->lane_dim ? s->width : 1;
    const size_t count = wvi_divide_up(size, step), at = group % count * step;
    group /= count;
    if (d == s->lane_dim) w->width = wvi_min(step, size - at);
    for (int i = 0; i <= WVI_SCAN_RESULT; i++) w->locations[i] += (int64_t)at * space->dims[d].strides[i];
  }
}

/* Where the tile's elements lie. Lanes go across its rows, and lines along them. */
static wvi_grid place_in(const worker *w, int operand, char *data, size_t size) {
  const scan *s = w->s;
  const ptrdiff_t bytes = (ptrdiff_t)size;
  return (wvi_grid){.data = data + w->locations[operand] * bytes,
                    .lane = s->space.dims[s->lane_dim].strides[operand] * bytes,
                    .line = s->space.along.strides[operand] * (s->params->reverse ? -bytes : bytes)};
}

/* Copies the tile between some lines and such a place. */
static void transfer(const worker *w, char *lines, wvi_grid place, size_t size, bool stores) {
  const scan *s = w->s;
  const ptrdiff_t bytes = (ptrdiff_t)size, pitch = (ptrdiff_t)s->pitch * bytes, along = place.line;
  for (size_t piece = 0, taken = 1; piece * s->depth < w->length; piece += taken) {
    const size_t left = w->length - piece * s->depth, depth = wvi_min(left, s->depth);
    wvi_grid own = {.data = lines + piece * w->width * size, .lane = bytes, .line = pitch}, far = place;
    far.data += (ptrdiff_t)(piece * s->depth) * along;
    /* The whole pieces of a lone row move at once. */
    taken = w->width == 1 ? left / depth : 1;
    if (w->width == 1) far.lane = (ptrdiff_t)depth * along;
    /* A transpose wants memory to ascend. */
    if (along < 0) {
      own.data += (ptrdiff_t)(depth - 1) * pitch, own.line = -pitch;
      far.data += (ptrdiff_t)(depth - 1) * along, far.line = -along;
    }
    far.ahead = RUNS_AHEAD * far.lane;
    if (stores && s->streams && own.lane == far.lane && !s->dense)
      s->loops->stream(&far, &own, taken * w->width * size, depth);
    else
      s->loops->moves[__builtin_ctzll(size)](stores ? &far : &own, stores ? &own : &far, taken * w->width,
                                             depth);
  }
}

static wvi_view view_of(char *data, size_t pitch) {
  return (wvi_view){.data = data, .pitch = (ptrdiff_t)pitch, .mask = SIZE_MAX};
}

static void convert(const worker *w, char *to, wv_dtype to_type, char *from, wv_dtype from_type) {
  const scan *s = w->s;
  const wvi_view out = view_of(to, s->pitch * wvi_dtypes[to_type].size),
                 in = view_of(from, s->pitch * wvi_dtypes[from_type].size);
  s->loops->casts[to_type][from_type](&out, &in, &in, &in, w->width * s->pieces, s->depth);
}

static void load(const worker *w, int part) {
  const wvi_tensor *input = &w->s->call->inputs[part];
  const wv_dtype type = wvi_part_type(w->s->combiner, part);
  char *lines = w->lines[part] + w->s->pitch * w->s->sizes[part];
  const size_t size = wvi_dtypes[input->dtype].size;
  transfer(w, input->dtype == type ? lines : w->stored, place_in(w, part, input->data, size), size, false);
  if (input->dtype != type) convert(w, lines, type, w->stored, input->dtype);
}

static void store(const worker *w, int part) {
  const wvi_scan_params *params = w->s->params;
  const wv_dtype type = wvi_part_type(w->s->combiner, part), dtype = params->dtypes[part];
  char *lines = w->lines[part] + (params->inclusive ? w->s->pitch * w->s->sizes[part] : 0);
  if (dtype != type) convert(w, w->stored, dtype, lines, type);
  if (dtype != type) lines = w->stored;
  const size_t size = wvi_dtypes[dtype].size, row_bytes = w->length * size;
  const wvi_grid place = place_in(w, WVI_SCAN_RESULT, w->s->call->outputs[part].data, size);
  if (!w->s->dense || !w->s->streams) {
    transfer(w, lines, place, size, true);
    return;
  }
  /* A transpose writes here and there, so the rows are put together in the cache first. */
  const size_t first = params->reverse ? row_bytes - size : 0;
  transfer(w, lines, (wvi_grid){.data = w->turned + first, .lane = (ptrdiff_t)row_bytes, .line = place.line},
           size, true);
  w->s->loops->stream(&(wvi_grid){.data = place.data - first, .line = place.lane},
                      &(wvi_grid){.data = w->turned, .line = (ptrdiff_t)row_bytes}, row_bytes, w->width);
}

/* The states from some lane on, in lines that are `pitch` lanes apart. */
static const wvi_states *states_at(const scan *s, wvi_states *out, char *const *parts, size_t lane,
                                   size_t pitch) {
  for (int p = 0; p < s->combiner->parts; p++) {
    out->parts[p].data = parts[p] + lane * s->sizes[p];
    out->parts[p].pitch = (ptrdiff_t)(pitch * s->sizes[p]);
    out->parts[p].mask = SIZE_MAX;
    out->parts[p].streams = false;
  }
  return out;
}

static void copy_states(const scan *s, char *const *to, size_t to_lane, char *const *from, size_t from_lane,
                        size_t count) {
  for (int p = 0; p < s->combiner->parts; p++)
    memcpy(to[p] + to_lane * s->sizes[p], from[p] + from_lane * s->sizes[p], count * s->sizes[p]);
}

static void start_rows(const worker *w, char *const *parts) {
  for (int p = 0; p < w->s->combiner->parts; p++) {
    const size_t size = w->s->sizes[p];
    w->s->loops->moves[__builtin_ctzll(size)](
        &(wvi_grid){.data = parts[p], .lane = (ptrdiff_t)size},
        &(wvi_grid){.data = (char *)&w->s->params->folding.constants[p]}, w->width, 1);
  }
}

/* Puts the state before each piece in the first line, and leaves the state after them all in the carry. */
static void scan_totals(const worker *w, carry *c, size_t segment) {
  const scan *s = w->s;
  const size_t lanes = w->width * s->pieces, all = lanes + w->width;
  copy_states(s, w->totals[0], w->width, w->lines, s->depth * s->pitch, lanes);
  /* Tasks are taken in order, so the thread that has the segment before is at work on it. */
  for (int spins = 0; s->shared && atomic_load_explicit(&c->segments_done, memory_order_acquire) != segment;
       spins++)
    if (spins >= 4096) spins = 0, (void)sched_yield();
  if (segment)
    copy_states(s, w->totals[0], 0, c->parts, 0, w->width);
  else
    start_rows(w, w->totals[0]);
  int side = 0;
  for (size_t distance = w->width; distance < all; distance *= 2, side = !side) {
    wvi_states out, earlier, later;
    copy_states(s, w->totals[!side], 0, w->totals[side], 0, distance);
    wvi_combine_tile(w->combine, states_at(s, &out, w->totals[!side], distance, 0),
                     states_at(s, &earlier, w->totals[side], 0, 0),
                     states_at(s, &later, w->totals[side], distance, 0), all - distance, 1);
  }
  copy_states(s, c->parts, 0, w->totals[side], lanes, w->width);
  atomic_store_explicit(&c->segments_done, segment + 1, memory_order_release);
  copy_states(s, w->lines, 0, w->totals[side], 0, lanes);
}

/* Lanes beyond the end of a row hold anything, but nothing flows from them to the others. */
static void scan_tile(worker *w, carry *c, size_t group, size_t segment) {
  const scan *s = w->s;
  go_to(w, group, segment);
  const size_t lanes = w->width * s->pieces;
  for (int p = 0; p < s->combiner->parts; p++) load(w, p);
  wvi_states before, all, later;
  (void)states_at(s, &before, w->lines, 0, 0);
  (void)states_at(s, &all, w->lines, s->pitch, s->pitch);
  (void)states_at(s, &later, w->lines, 2 * s->pitch, s->pitch);
  if (s->depth > 1) wvi_combine_lines(w->combine, &later, &all, &later, lanes, s->depth - 1);
  if (s->segments * s->pieces > 1 || !s->params->inclusive) scan_totals(w, c, segment);
  if (segment || s->pieces > 1) wvi_combine_tile(w->combine, &all, &before, &all, lanes, s->depth);
  for (int p = 0; p < s->combiner->parts; p++) store(w, p);
}

/* Gives each part room for so many lanes, and returns the memory after it. */
static char *divide(const scan *s, char *memory, size_t lanes, char **parts) {
  for (int p = 0; p < s->combiner->parts; memory += lanes * s->sizes[p++]) parts[p] = memory;
  return memory;
}

static size_t total_lanes(const scan *s) { return 2 * s->pitch + SPARE_LANES; }

static size_t turned_bytes(const scan *s) {
  return s->dense && s->streams ? s->depth * s->pitch * s->state_bytes : 0;
}

static void work(void *context, size_t number) {
  scan *s = context;
  char *memory =
      memset(s->memory + number * s->worker_bytes, 0, s->worker_bytes - wvi_combine_bytes(s->combiner));
  worker w = {.s = s};
  memory = divide(s, memory, (1 + s->depth) * s->pitch, w.lines);
  for (int side = 0; side < 2; side++) memory = divide(s, memory, total_lanes(s), w.totals[side]);
  w.turned = memory;
  w.stored = memory + turned_bytes(s);
  w.combine = wvi_combine_start(s->combiner, s->params->folding.constants,
                                s->memory + (number + 1) * s->worker_bytes - wvi_combine_bytes(s->combiner));
  for (size_t task; (task = atomic_fetch_add_explicit(&s->next, 1, memory_order_relaxed)) < s->tasks;) {
    if (s->shared) {
      scan_tile(&w, &s->carries[task % s->groups], task % s->groups, task / s->groups);
      continue;
    }
    for (size_t group = task * s->batch; group < wvi_min((task + 1) * s->batch, s->groups); group++)
      for (size_t segment = 0; segment < s->segments; segment++)
        scan_tile(&w, &s->carries[number], group, segment);
  }
  if (s->streams) s->loops->fence();
}

static size_t worker_bytes(const scan *s) {
  size_t stored = 0;
  for (int p = 0; p < s->combiner->parts; p++) {
    const wv_dtype type = wvi_part_type(s->combiner, p),
                   ends[] = {s->call->inputs[p].dtype, s->params->dtypes[p]};
    for (int i = 0; i < 2; i++) stored = wvi_max(stored, ends[i] == type ? 0 : wvi_dtypes[ends[i]].size);
  }
  const size_t lanes = (1 + s->depth) * s->pitch + 2 * total_lanes(s);
  return wvi_align_up(lanes * s->state_bytes + turned_bytes(s) + s->depth * s->pitch * stored, 64) +
         wvi_combine_bytes(s->combiner);
}

wv_status wvi_cpu_scan(struct wvi_device *device, const wvi_routine_call *call) {
  (void)device;
  const wvi_scan_params *params = (const wvi_scan_params *)call->params;
  scan s = {.call = call,
            .params = params,
            .combiner = wvi_combiner_of(&params->folding),
            .loops = wvi_cpu_loops_in_use()};
  s.state_bytes = s.sizes[0] = wvi_dtypes[wvi_part_type(s.combiner, 0)].size;
  for (int p = 1; p < s.combiner->parts; p++)
    s.state_bytes += s.sizes[p] = wvi_dtypes[wvi_part_type(s.combiner, p)].size;
  wvi_scan_space_of(call, &s.space);
  choose_tile(&s);
  const size_t elements = (size_t)(s.space.rows * s.space.along.size), worth = elements / WORTH_A_THREAD;
  s.streams = elements >= STREAMED_BYTES / s.state_bytes;
  const size_t workers = wvi_max(1, wvi_min(wvi_thread_count(), worth));
  s.shared = workers > 1 && s.groups < 4 * workers;
  s.batch = wvi_divide_up(s.groups, 16 * workers);
  s.tasks = s.shared ? s.groups * s.segments : wvi_divide_up(s.groups, s.batch);
  s.worker_bytes = worker_bytes(&s);

  const size_t carries = s.shared ? s.groups : workers, carried = wvi_align_up(s.width, 64);
  s.carries =
      aligned_alloc(64, carries * (sizeof(carry) + carried * s.state_bytes) + workers * s.worker_bytes);
  if (!s.carries) return WVI_NO_HOST_MEMORY();
  s.memory = (char *)(s.carries + carries);
  for (size_t i = 0; i < carries; i++) {
    atomic_init(&s.carries[i].segments_done, 0);
    s.memory = divide(&s, s.memory, carried, s.carries[i].parts);
  }
  wvi_run_workers(work, &s, workers);
  free(s.carries);
  return WV_OK;
}
