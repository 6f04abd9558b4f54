/* Shares a program's tiles between threads. */
#include "backend/cpu/engine.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "backend/cpu/native/choice.h"
#include "backend/cpu/worker.h"
#include "base/threads.h"

/* In the units of a tile's cost, of which a core does roughly 10^4 in a microsecond. */
#define COST_OF_A_THREAD ((size_t)1 << 18) /* the least work that is worth waking one for */
#define COST_OF_A_SHARE ((size_t)1 << 16)  /* the same for one that is awake */
#define COST_OF_A_PIECE ((size_t)1 << 17)  /* the least in a piece of a shared row */
#define ENOUGH_TASKS 256                   /* rows are shared until there are this many */
#define PARTIAL_BYTES ((size_t)1 << 20)    /* or until their partial results take this much */
#define POINTS_OF_A_ROUND 32768            /* of joined programs, so that what they share stays in L2 */
#define SHARES_TRIED 16                    /* by one worker */
#define ONLY_PASS 2                        /* the section */

/* Tasks that are dealt out to workers. Each starts on a share of its own, the same from launch to launch, so
 * the arrays of a loop stay in its cache. Then it helps with the next few shares. */
typedef struct {
  _Alignas(64) _Atomic size_t next;
  size_t end;
} share;

typedef struct {
  share *shares;
  size_t workers, batch; /* a worker takes `batch` tasks at a time */
} deal;

static deal deal_out(share *shares, size_t workers, size_t tasks) {
  for (size_t w = 0, first = 0; w < workers; first = shares[w++].end) {
    atomic_store_explicit(&shares[w].next, first, memory_order_relaxed);
    shares[w].end = first + tasks / workers + (w < tasks % workers);
  }
  return (deal){shares, workers, workers > 1 ? wvi_divide_up(tasks, 16 * workers) : tasks};
}

/* Takes a worker's next tasks, if there are any. `emptied` counts the shares that it has left, from 0. */
static bool take(const deal *d, size_t worker, size_t *emptied, size_t *out_first, size_t *out_end) {
  for (; *emptied < wvi_min(d->workers, SHARES_TRIED); ++*emptied) {
    share *s = &d->shares[(worker + *emptied) % d->workers];
    if (atomic_load_explicit(&s->next, memory_order_relaxed) >= s->end) continue;
    *out_first = atomic_fetch_add_explicit(&s->next, d->batch, memory_order_relaxed);
    *out_end = wvi_min(*out_first + d->batch, s->end);
    if (*out_first < s->end) return true;
  }
  return false;
}

typedef struct job job;
struct job {
  const wvi_tile_program *program;
  void (*run)(const job *j, wvi_worker *worker, size_t first, size_t end);
  deal tasks;

  char *memory;
  size_t worker_bytes;
  /* A shared row is cut into pieces of some reduced tiles, by size alone. */
  size_t pieces, piece_tiles;
  char *partials;
  size_t partial_bytes;
};

static void run_pass(wvi_worker *w, int section, size_t tiles) {
  const wvi_kernel *kernel = w->program->launch->kernel;
  for (size_t t = 0; t < tiles; t++) {
    wvi_worker_run(w, section);
    if (w->program->tiling.reduced_tiles > 1)
      wvi_worker_advance(w, kernel->outer_rank, wvi_kernel_rank(kernel));
  }
  wvi_worker_finish_folds(w, section);
}

/* A task is an outer tile, with all its passes. */
static void run_rows(const job *j, wvi_worker *w, size_t first, size_t end) {
  (void)j;
  const wvi_tile_program *p = w->program;
  const int outer = p->launch->kernel->outer_rank;
  wvi_worker_seek(w, 0, outer, first);
  for (size_t task = first; task < end; task++) {
    wvi_worker_run(w, 1);
    for (int s = 2; s < p->section_count; s += 2) {
      run_pass(w, s, p->tiling.reduced_tiles);
      wvi_worker_run(w, s + 1);
    }
    wvi_worker_advance(w, 0, outer);
  }
}

/* A task is a piece of an outer tile's only pass. */
static void run_pieces(const job *j, wvi_worker *w, size_t first, size_t end) {
  const wvi_kernel *kernel = j->program->launch->kernel;
  const wvi_tiling *t = &j->program->tiling;
  for (size_t task = first; task < end; task++) {
    const size_t start = task / t->outer_tiles * j->piece_tiles;
    wvi_worker_seek(w, 0, kernel->outer_rank, task % t->outer_tiles);
    wvi_worker_seek(w, kernel->outer_rank, wvi_kernel_rank(kernel), start);
    wvi_worker_run(w, 1);
    run_pass(w, ONLY_PASS, wvi_min(j->piece_tiles, t->reduced_tiles - start));
    wvi_worker_save_folds(w, ONLY_PASS, j->partials + task * j->partial_bytes);
  }
}

/* A task is an outer tile, whose pieces are done. */
static void join_pieces(const job *j, wvi_worker *w, size_t first, size_t end) {
  for (size_t task = first; task < end; task++) {
    wvi_worker_seek(w, 0, j->program->launch->kernel->outer_rank, task);
    wvi_worker_run(w, 1);
    for (size_t piece = 0; piece < j->pieces; piece++)
      wvi_worker_take_folds(w, ONLY_PASS,
                            j->partials + (piece * j->program->tiling.outer_tiles + task) * j->partial_bytes);
    wvi_worker_finish_folds(w, ONLY_PASS);
    wvi_worker_run(w, ONLY_PASS + 1);
  }
}

static void work(void *context, size_t number) {
  job *j = context;
  wvi_worker worker;
  size_t emptied = 0, first, end;
  for (bool started = false; take(&j->tasks, number, &emptied, &first, &end); started = true) {
    if (!started) wvi_worker_start(&worker, j->program, j->memory + number * j->worker_bytes);
    j->run(j, &worker, first, end);
  }
  if (j->program->streams) j->program->loops->fence();
}

static void run_tasks(job *j, void (*run)(const job *, wvi_worker *, size_t, size_t), size_t tasks,
                      size_t workers) {
  j->run = run;
  j->tasks = deal_out(j->tasks.shares, workers, tasks);
  wvi_run_workers(work, j, workers);
}

static void plan_pieces(job *j) {
  const wvi_tiling *t = &j->program->tiling;
  j->pieces = 1;
  if (j->program->launch->kernel->pass_count != 1 || t->reduced_tiles == 1) return;
  j->partial_bytes = wvi_partial_bytes(j->program, ONLY_PASS);
  const size_t tasks = wvi_min(ENOUGH_TASKS, PARTIAL_BYTES / j->partial_bytes);
  j->piece_tiles = wvi_max(wvi_divide_up(t->reduced_tiles, wvi_max(tasks / t->outer_tiles, 1)),
                           wvi_divide_up(COST_OF_A_PIECE, t->tile_cost));
  j->pieces = wvi_divide_up(t->reduced_tiles, j->piece_tiles);
}

/* Work that is worth sharing at all goes to more threads if they are awake. */
static size_t threads_worth(size_t cost) {
  return cost / (cost >= 2 * COST_OF_A_THREAD && wvi_expects_work() ? COST_OF_A_SHARE : COST_OF_A_THREAD);
}

wv_status wvi_cpu_run_program(const wvi_tile_program *program, size_t threads) {
  const wvi_tiling *t = &program->tiling;
  job j = {.program = program, .worker_bytes = wvi_worker_bytes(program)};
  plan_pieces(&j);
  const size_t tasks = t->outer_tiles * j.pieces;
  const size_t workers =
      wvi_max(wvi_min(wvi_min(threads, tasks), threads_worth(wvi_program_cost(program))), 1);

  char *memory =
      malloc(64 + workers * (sizeof(share) + j.worker_bytes) + (j.pieces > 1 ? tasks * j.partial_bytes : 0));
  if (!memory) return WVI_NO_HOST_MEMORY();
  j.tasks.shares = (share *)(memory + (-(uintptr_t)memory & 63));
  j.memory = (char *)(j.tasks.shares + workers);
  j.partials = j.memory + workers * j.worker_bytes;
  run_tasks(&j, j.pieces > 1 ? run_pieces : run_rows, tasks, workers);
  if (j.pieces > 1) run_tasks(&j, join_pieces, t->outer_tiles, 1);
  free(memory);
  return WV_OK;
}

/* Programs that run as one go in rounds. In each, a thread takes the same fraction of every program's tiles.
 */
typedef struct {
  const wvi_tile_program *programs[WVI_MAX_JOINED];
  size_t offsets[WVI_MAX_JOINED + 1]; /* of their workers in a thread's memory, and of its end */
  int count;
  size_t rounds;
  deal tasks; /* the rounds */
  char *memory;
} joint_job;

static size_t tiles_before(const joint_job *j, int program, size_t round) {
  const size_t tiles = j->programs[program]->tiling.outer_tiles;
  return tiles / j->rounds * round + tiles % j->rounds * round / j->rounds;
}

static void work_jointly(void *context, size_t number) {
  joint_job *j = context;
  wvi_worker workers[WVI_MAX_JOINED];
  char *memory = j->memory + number * j->offsets[j->count];
  uint32_t started = 0;
  for (size_t emptied = 0, round, end; take(&j->tasks, number, &emptied, &round, &end);)
    for (; round < end; round++)
      for (int i = 0; i < j->count; i++) {
        const size_t first = tiles_before(j, i, round), last = tiles_before(j, i, round + 1);
        if (first == last) continue;
        if (!(started >> i & 1)) wvi_worker_start(&workers[i], j->programs[i], memory + j->offsets[i]);
        started |= 1U << i;
        run_rows(NULL, &workers[i], first, last);
      }
  for (int i = 0; i < j->count; i++)
    if (j->programs[i]->streams) j->programs[i]->loops->fence();
}

static wv_status run_jointly(joint_job *j, size_t threads) {
  size_t most_tiles = 1, cost = 0;
  double points = 0;
  for (int i = 0; i < j->count; i++) {
    const wvi_tiling *t = &j->programs[i]->tiling;
    j->offsets[i + 1] = j->offsets[i] + wvi_worker_bytes(j->programs[i]);
    most_tiles = wvi_max(most_tiles, t->outer_tiles);
    cost += wvi_program_cost(j->programs[i]);
    points += (double)t->outer_tiles * (double)(t->reduced_tiles * t->lanes.length * t->lines.length);
  }
  const size_t workers = wvi_max(wvi_min(wvi_min(threads, most_tiles), threads_worth(cost)), 1);
  j->rounds =
      wvi_min(wvi_max((size_t)(points / POINTS_OF_A_ROUND), workers), wvi_min(most_tiles, UINT32_MAX));
  char *memory = malloc(64 + workers * (sizeof(share) + j->offsets[j->count]));
  if (!memory) return WVI_NO_HOST_MEMORY();
  j->tasks = deal_out((share *)(memory + (-(uintptr_t)memory & 63)), workers, j->rounds);
  j->memory = (char *)(j->tasks.shares + workers);
  wvi_run_workers(work_jointly, j, workers);
  free(memory);
  return WV_OK;
}

typedef struct {
  const wvi_unrolled *unrolled;
  deal tasks;
} unrolled_job;

static void work_unrolled(void *context, size_t number) {
  const unrolled_job *j = context;
  for (size_t emptied = 0, first, end; take(&j->tasks, number, &emptied, &first, &end);)
    wvi_run_unrolled_tasks(j->unrolled, first, end);
}

wv_status wvi_cpu_run_unrolled(const wvi_unrolled *unrolled, size_t threads) {
  const size_t workers = wvi_max(wvi_min(threads, unrolled->tasks), 1);
  share *shares = aligned_alloc(64, workers * sizeof *shares);
  if (!shares) return WVI_NO_HOST_MEMORY();
  wvi_run_workers(work_unrolled, &(unrolled_job){unrolled, deal_out(shares, workers, unrolled->tasks)},
                  workers);
  free(shares);
  return WV_OK;
}

static wv_status run_programs(joint_job *j, size_t threads) {
  return j->count > 1 ? run_jointly(j, threads) : wvi_cpu_run_program(j->programs[0], threads);
}

static wv_status run_best_form(joint_job *j, wvi_native_form *const *forms, size_t threads) {
  wvi_unrolled unrolled;
  const wvi_native_turn turn = wvi_choose_forms(j->programs, forms, j->count, &unrolled);
  const wv_status status = turn.form == WVI_UNROLLED
                               ? wvi_cpu_run_unrolled(&unrolled, wvi_min(threads, threads_worth(turn.cost)))
                               : run_programs(j, threads);
  wvi_note_time(&turn);
  return status;
}

typedef struct {
  wvi_compiled base;
  wvi_tile_program program;
  wvi_native_form form;
  uint8_t traits[WVI_MAX_ARGUMENT_WORDS]; /* of the constants that it was made with */
} kept_program;

static void free_kept(wvi_compiled *compiled) {
  wvi_native_program_destroy(((kept_program *)compiled)->form.native);
  wvi_program_destroy(&((kept_program *)compiled)->program);
  free(compiled);
}

static bool still_serves(const kept_program *kept, const wvi_launch *launch) {
  for (int i = 0; i < launch->kernel->constant_count; i++)
    if (kept->traits[i] != wvi_constant_traits(&launch->constants[i])) return false;
  return true;
}

/* The launch's kept program, or else a new one in `*out_made`, for `put_away`. */
static wv_status program_of(const wvi_launch *launch, kept_program **out_made,
                            const wvi_tile_program **out_program, wvi_native_form **out_form) {
  kept_program *kept = launch->compiled ? (kept_program *)*launch->compiled : NULL;
  wv_status status = WV_OK;
  if (!kept || !still_serves(kept, launch)) {
    kept = *out_made = malloc(sizeof *kept);
    if (!kept) return WVI_NO_HOST_MEMORY();
    kept->form = (wvi_native_form){0};
    status = wvi_program_create(launch, &kept->program);
  }
  *out_program = &kept->program;
  *out_form = &kept->form;
  return status;
}

/* Keeps a new program with its launch, if that can be. One with packed operands has copies of their values.
 */
static void put_away(kept_program *made, const wvi_launch *launch, wv_status status) {
  if (!made) return;
  if (status != WV_OK || !launch->compiled || made->program.packed) {
    free_kept(&made->base);
    return;
  }
  made->base = (wvi_compiled){free_kept, sizeof *made + wvi_program_bytes(&made->program)};
  if (made->form.key) made->base.bytes *= 2; /* for a native program, which may come at any time */
  for (int i = 0; i < launch->kernel->constant_count; i++)
    made->traits[i] = wvi_constant_traits(&launch->constants[i]);
  wvi_compiled_free(launch->compiled);
  *launch->compiled = &made->base;
}

static bool shares_rows(const wvi_tile_program *program) {
  job j = {.program = program};
  plan_pieces(&j);
  return j.pieces > 1;
}

wv_status wvi_cpu_run_joined(const wvi_launch *const *launches, int *count, size_t threads) {
  kept_program *made[WVI_MAX_JOINED] = {NULL};
  wvi_native_form *forms[WVI_MAX_JOINED];
  joint_job j = {.count = 0};
  size_t cost = 0;
  wv_status status = WV_OK;
  for (bool alone = false; j.count < *count && !alone; j.count++) {
    status = program_of(launches[j.count], &made[j.count], &j.programs[j.count], &forms[j.count]);
    alone = status != WV_OK || shares_rows(j.programs[j.count]);
    if (alone && j.count) break;
    if (status == WV_OK) cost += wvi_program_cost(j.programs[j.count]);
  }
  if (status == WV_OK && j.count)
    status = cost < WVI_LEAST_NATIVE_COST ? run_programs(&j, threads) : run_best_form(&j, forms, threads);
  for (int i = 0; i < *count; i++) put_away(made[i], launches[i], status);
  *count = j.count;
  return status;
}

wv_status wvi_cpu_run(const wvi_launch *launch, size_t threads) {
  kept_program *made = NULL;
  const wvi_tile_program *program = NULL;
  wvi_native_form *form = NULL;
  wv_status status = program_of(launch, &made, &program, &form);
  if (status == WV_OK && wvi_program_cost(program) < WVI_LEAST_NATIVE_COST) {
    status = wvi_cpu_run_program(program, threads);
  } else if (status == WV_OK) {
    status = run_best_form(&(joint_job){.programs = {program}, .count = 1}, &form, threads);
  }
  put_away(made, launch, status);
  return status;
}
