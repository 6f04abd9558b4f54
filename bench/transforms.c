/* weave-bench-transforms: a gradient for each example, which transforms.py sets beside JAX's; and what a
 * checkpoint on each layer costs and saves. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "timing.h"

/* Values that transforms.py can make too: scale sin(i^2 + seed) for the i-th. */
static wv_array *waves(wv_scope *s, wv_dims shape, double seed, double scale) {
  const double size = (double)wv_size(wv_zeros(s, shape, WV_BOOL));
  wv_array *angles = wv_add(s, wv_square(s, wv_arange(s, 0, size, 1, WV_FLOAT64)), wv_float(s, seed));
  wv_array *a =
      wv_astype(s, wv_reshape(s, wv_multiply(s, wv_sin(s, angles), wv_float(s, scale)), shape), WV_FLOAT32);
  if (wv_eval(&a, 1) != WV_OK) bench_fatal("%s", wv_last_error());
  return a;
}

enum { PARAMETERS = 4, CLASSES = 10 };

typedef struct {
  wv_array *parameters[PARAMETERS], *batches[2];
} classifier;

static void gradients_for_each(wv_scope *s, const void *context, wv_array **out) {
  const classifier *c = context;
  wv_array *const *p = c->parameters,
                  *examples[] = {wv_index(s, c->batches[0], "0"), wv_index(s, c->batches[1], "0")};
  wv_array *hidden = wv_tanh(s, wv_add(s, wv_matmul(s, examples[0], p[0]), p[1]));
  wv_array *loss = wv_cross_entropy(s, wv_add(s, wv_matmul(s, hidden, p[2]), p[3]), examples[1]);
  wv_grad(s, loss, p, PARAMETERS, out);
  wv_vmap(s, out, PARAMETERS, examples, c->batches, 2, out);
}

static void measure_examples(const char *device, const char *text) {
  int64_t sizes[3];
  const char *at = text;
  for (int i = 0; i < 3; i++) {
    char *end = NULL;
    sizes[i] = strtoll(at, &end, 10);
    if (sizes[i] < 1 || *end != (i < 2 ? 'x' : 0)) bench_fatal("%s is not a case", text);
    at = end + 1;
  }
  const int64_t batch = sizes[0], inputs = sizes[1], hidden = sizes[2];
  wv_scope *s = wv_scope_open(device);
  const classifier c = {{waves(s, WV_DIMS(inputs, hidden), 0, 0.1), waves(s, WV_DIMS(hidden), 1, 0.1),
                         waves(s, WV_DIMS(hidden, CLASSES), 2, 0.1), waves(s, WV_DIMS(CLASSES), 3, 0.1)},
                        {waves(s, WV_DIMS(batch, inputs), 4, 1),
                         wv_remainder(s, wv_arange_int(s, 0, batch, 1, WV_INT32), wv_int(s, CLASSES))}};
  wv_array *grads[PARAMETERS], *squares = wv_float(s, 0);
  gradients_for_each(s, &c, grads);
  for (int i = 0; i < PARAMETERS; i++)
    squares = wv_add(s, squares, wv_sum(s, wv_square(s, grads[i]), WV_ALL_AXES, false));
  double check = 0;
  if (wv_eval(c.batches, 2) != WV_OK || wv_item(squares, &check) != WV_OK) bench_fatal("%s", wv_last_error());
  const double time = bench_time_formula(&(bench_formula){device, gradients_for_each, &c, PARAMETERS}, 0.05);
  printf("%-16s %10.1f us, sum of squares %.7g\n", text, 1e6 * time, check);
  wv_scope_close(s);
}

/* Layers in the shapes of SmolLM2-135M, but with a key head for each query head. All weights are trained. */
enum { LAYERS = 12, TOKENS = 512, HEADS = 9, HEAD = 64, WIDTH = HEADS * HEAD, HIDDEN = 1536 };
enum {
  QUERY,
  KEY,
  VALUE,
  OUT,
  GATE,
  UP,
  DOWN,
  FIRST_NORM,
  SECOND_NORM,
  PER_LAYER,
  WEIGHTS = LAYERS * PER_LAYER
};

typedef struct {
  const char *device;
  wv_array *x, *weights[WEIGHTS];
  bool checkpoints;
} transformer;

static wv_array *by_heads(wv_scope *s, wv_array *x, wv_array *weight) {
  return wv_swapaxes(s, wv_reshape(s, wv_inner(s, x, weight), WV_DIMS(TOKENS, HEADS, HEAD)), 0, 1);
}

static wv_array *layer(wv_scope *s, wv_array *x, wv_array *const *w) {
  wv_array *h = wv_rms_norm(s, x, w[FIRST_NORM], 1e-5);
  h = wv_scaled_dot_product_attention(s, by_heads(s, h, w[QUERY]), by_heads(s, h, w[KEY]),
                                      by_heads(s, h, w[VALUE]), 0.125, true);
  x = wv_add(s, x, wv_inner(s, wv_reshape(s, wv_swapaxes(s, h, 0, 1), WV_DIMS(TOKENS, WIDTH)), w[OUT]));
  h = wv_rms_norm(s, x, w[SECOND_NORM], 1e-5);
  return wv_add(
      s, x, wv_inner(s, wv_multiply(s, wv_silu(s, wv_inner(s, h, w[GATE])), wv_inner(s, h, w[UP])), w[DOWN]));
}

/* Gives the seconds, and the most bytes in use beyond the weights and their gradients. */
static double time_gradient(const transformer *t, double *activations) {
  const double start = bench_now(), before = (double)wv_stat(t->device, WV_STAT_BYTES_ACTIVE);
  wv_scope *s = wv_scope_open(t->device);
  wv_array *x = t->x, *grads[WEIGHTS];
  for (size_t l = 0; l < LAYERS; l++) {
    wv_array *y = layer(s, x, t->weights + l * PER_LAYER);
    x = t->checkpoints ? wv_checkpoint(s, y, &x, 1) : y;
  }
  wv_grad(s, wv_mean(s, wv_square(s, x), WV_ALL_AXES, false), t->weights, WEIGHTS, grads);
  wv_array *last_first[WEIGHTS];
  for (int i = 0; i < WEIGHTS; i++) last_first[i] = grads[WEIGHTS - 1 - i];
  if (wv_reset_peak(t->device) != WV_OK || wv_eval(last_first, WEIGHTS) != WV_OK)
    bench_fatal("%s", wv_last_error());
  *activations = (double)wv_stat(t->device, WV_STAT_BYTES_PEAK) - before;
  wv_scope_close(s);
  return bench_now() - start;
}

static void measure_checkpoints(const char *device) {
  enum { RUNS = 3 };
  wv_scope *s = wv_scope_open(device);
  transformer t = {.device = device, .x = waves(s, WV_DIMS(TOKENS, WIDTH), 0, 1)};
  double gradients = 0, times[2][RUNS], bytes[2];
  for (int i = 0; i < WEIGHTS; i++) {
    const int kind = i % PER_LAYER;
    const wv_dims shape = kind >= FIRST_NORM ? WV_DIMS(WIDTH)
                                             : WV_DIMS(kind == GATE || kind == UP ? HIDDEN : WIDTH,
                                                       kind == DOWN ? HIDDEN : WIDTH);
    t.weights[i] = waves(s, shape, i, kind >= FIRST_NORM ? 1 : 0.03);
    gradients += 4 * (double)wv_size(t.weights[i]);
  }
  for (int run = 0; run < 2 * RUNS; run++) {
    t.checkpoints = run % 2;
    times[run % 2][run / 2] = time_gradient(&t, &bytes[run % 2]);
  }
  for (int i = 0; i < 2; i++)
    printf("%-16s %7.3f s, peak %.0f MB with %.0f MB of gradients\n", i ? "checkpoints" : "none",
           bench_median(times[i], RUNS), bytes[i] / 1e6, gradients / 1e6);
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: weave-bench-transforms DEVICE CASE...\n"
          "A CASE is checkpoints, or BATCHxINPUTSxHIDDEN for the gradients of each example: 256x64x128\n",
          stderr);
    return 2;
  }
  for (int i = 2; i < argc; i++)
    if (strcmp(argv[i], "checkpoints") == 0)
      measure_checkpoints(argv[1]);
    else
      measure_examples(argv[1], argv[i]);
  bench_finish_output();
  return 0;
}
