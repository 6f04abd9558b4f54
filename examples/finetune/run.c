#include "run.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "files.h"

#define STATE "training_state.safetensors"
#define KEY_SETTINGS "settings"

volatile sig_atomic_t stop_signal;

typedef struct {
  char text[256];
} settings;

/* What must stay the same if a run is to go on. The rate may change, and so may the number of ranks. */
static settings settings_of(const run *r) {
  const corpus *c = &r->corpus;
  settings s;
  snprintf(s.text, sizeof s.text,
           "--rank %" PRId64 " --alpha %g --length %" PRId64 " --batch %" PRId64 " --seed %" PRIu64
           "%s, targets %#x, text %016" PRIx64,
           r->adapter.rank, r->adapter.scale * (double)r->adapter.rank, c->length, r->batch, c->seed,
           c->in_order ? " --in-order" : "", r->adapter.targets, c->hash);
  return s;
}

static bool has_file(const run *r, const char *name) {
  return access(path_in(r->folder, name).text, F_OK) == 0;
}

/* The state goes first, so an adapter without one is never this program's. */
static bool save(const run *r, const wv_optimizer *adam) {
  if (r->team.rank > 0) return true;
  wv_scope *s = wv_scope_open("cpu");
  wv_dict *state = wv_optimizer_state(s, adam);
  wv_dict_set_metadata(state, KEY_SETTINGS, settings_of(r).text);
  const bool sound =
      wv_save_safetensors(state, path_in(r->folder, STATE).text) == WV_OK || REFUSE("%s", wv_last_error());
  wv_scope_close(s);
  return sound && adapter_save(&r->adapter, r->base, r->folder);
}

static bool resume(const run *r, wv_optimizer *adam) {
  wv_scope *s = wv_scope_open("cpu");
  const wv_dict *state = wv_load_safetensors(s, path_in(r->folder, STATE).text, NULL);
  const char *before = wv_dict_metadata(state, KEY_SETTINGS);
  const settings now = settings_of(r);
  const bool sound =
      before && strcmp(before, now.text) != 0
          ? REFUSE("%s has a run with other settings; name another folder\n  there: %s\n  here:  %s",
                   r->folder, before, now.text)
          : wv_optimizer_restore(adam, state) == WV_OK || REFUSE("%s", wv_last_error());
  wv_scope_close(s);
  return sound;
}

/* Ranks that do not see the same folder would start from different weights. */
static bool agree_on_step(const run *r, int64_t step) {
  wv_scope *s = wv_scope_open("cpu");
  double total = 0;
  wv_array *sum = sum_over_ranks(s, wv_full(s, WV_NO_DIMS, (double)step, WV_FLOAT64), &r->team);
  const bool sound = wv_item(sum, &total) == WV_OK || REFUSE("%s", wv_last_error());
  wv_scope_close(s);
  return sound && (total == (double)(step * r->team.count) ||
                   REFUSE("the ranks do not all see the same %s", r->folder));
}

/* Saving at once finds a folder that cannot be written before any work is lost. */
static bool start(const run *r, wv_optimizer *adam) {
  /* In this order, since the first rank may be saving. */
  const bool has_adapter = has_file(r, ADAPTER_WEIGHTS), has_state = has_file(r, STATE);
  if (has_adapter && !has_state)
    return REFUSE("%s has an adapter but no " STATE " to go on from; name another folder", r->folder);
  if ((has_state && !resume(r, adam)) || !agree_on_step(r, wv_optimizer_steps(adam))) return false;
  if (r->team.rank == 0 && mkdir(r->folder, 0777) != 0 && errno != EEXIST)
    return REFUSE("unable to make %s: %s", r->folder, strerror(errno));
  return save(r, adam);
}

enum { LOSS, SIGNALS, FIGURES };

/* Gives the optimiser this rank's next sequence, with those of the other ranks. `figures` is a slot for the
 * step's sums. */
static bool add_sequence(run *r, wv_optimizer *adam, int64_t number, wv_array **figures) {
  model *m = &r->model;
  wv_scope *s = wv_scope_open(wv_device_of(m->embedding));
  const bool sound = adapter_attach(s, &r->adapter, m);
  if (sound) {
    wv_array *tokens = NULL, *next = NULL;
    corpus_sequence(s, &r->corpus, number, &tokens, &next);
    wv_array *logits = wv_astype(s, model_forward(s, m, tokens, r->corpus.length), WV_FLOAT32);
    wv_array *loss = wv_divide(s, wv_sum(s, wv_cross_entropy(s, logits, next), WV_ALL_AXES, false),
                               wv_int(s, r->batch * r->corpus.length));
    wv_dict *gradients = wv_grad_dict(s, loss, r->adapter.weights);
    wv_array *own = wv_stack(s, WV_ARRAYS(loss, wv_float(s, stop_signal != 0)), 0),
             *sums = sum_over_ranks(s, own, &r->team);
    wv_assign(figures, *figures ? wv_add(s, *figures, sums) : sums);
    wv_optimizer_accumulate(adam, sum_each_over_ranks(s, gradients, &r->team), figures, 1);
  }
  wv_scope_close(s);
  return sound;
}

/* A gradient that is not finite has then spoilt the weights, which must not be saved. */
static bool take_step(run *r, wv_optimizer *adam, double figures[FIGURES], double *norm) {
  wv_array *sums = NULL;
  bool sound = true;
  for (int64_t i = r->team.rank; i < r->batch && sound; i += r->team.count)
    sound = add_sequence(r, adam, wv_optimizer_steps(adam) * r->batch + i, &sums);
  wv_scope *s = wv_scope_open("cpu");
  sound = sound && ((wv_optimizer_step(adam, r->rate) == WV_OK &&
                     wv_read(sums, figures, FIGURES, WV_FLOAT64) == WV_OK &&
                     wv_item(wv_optimizer_norm(s, adam), norm) == WV_OK) ||
                    REFUSE("%s", wv_last_error()));
  wv_scope_close(s);
  wv_assign(&sums, NULL);
  return sound &&
         (isfinite(*norm) ||
          REFUSE("the gradient is not finite. %s keeps the last save; try a lower --rate", r->folder));
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void announce(wv_scope *s, const run *r, int64_t step) {
  int64_t count = 0;
  wv_scope *own = wv_scope_open("cpu");
  for (size_t i = 0; i < wv_dict_count(r->adapter.weights); i++)
    count += wv_size(wv_dict_get(own, r->adapter.weights, wv_dict_name(r->adapter.weights, i)));
  wv_scope_close(own);
  printf("training %" PRId64 " weights on %" PRId64 " sequences of %" PRId64 " tokens, on %s", count,
         r->corpus.count, r->corpus.length, wv_scope_device(s));
  if (r->team.count > 1) printf(" with %d ranks", r->team.count);
  if (step) printf(", after step %" PRId64, step);
  putchar('\n');
  fflush(stdout);
}

int train(wv_scope *s, run *r) {
  wv_optimizer *adam = wv_adamw(s, r->adapter.weights, 0.9, 0.999, 1e-8, 0);
  if (wv_optimizer_set_max_norm(adam, r->max_norm > 0 ? r->max_norm : INFINITY) != WV_OK)
    return complain("%s", wv_last_error()), 1;
  if (!start(r, adam)) return 1;
  const int64_t first = wv_optimizer_steps(adam);
  if (r->team.rank == 0) announce(s, r, first);
  const double began = seconds();
  double figures[FIGURES] = {0};
  int64_t step = first;
  while (step < r->steps && figures[SIGNALS] == 0) {
    const double before = seconds();
    double norm = 0;
    if (!take_step(r, adam, figures, &norm)) return 1;
    step++;
    const double now = seconds();
    const int64_t left = llround((now - began) / (double)(step - first) * (double)(r->steps - step));
    if (r->team.rank == 0)
      printf("step %" PRId64 "/%" PRId64 ": loss %.6f, norm %.3f, %.0f tokens/s, peak %.0f MB, %" PRId64
             ":%02d left\n",
             step, r->steps, figures[LOSS], norm, (double)(r->batch * r->corpus.length) / (now - before),
             1e-6 * (double)wv_stat(wv_scope_device(s), WV_STAT_BYTES_PEAK), left / 60, (int)(left % 60));
    fflush(stdout);
    /* Several ranks hear of a signal with the next step's sums, so that they all stop together. */
    if (r->team.count == 1) figures[SIGNALS] = stop_signal;
    if ((step % r->save_every == 0 || step == r->steps || figures[SIGNALS] > 0) && !save(r, adam)) return 1;
  }
  if (r->team.rank == 0)
    printf(step < r->steps ? "stopped, and saved in %s. The same command goes on from here\n"
                           : "the adapter is in %s\n",
           r->folder);
  return step < r->steps ? 128 + (stop_signal ? stop_signal : SIGTERM) : 0;
}
