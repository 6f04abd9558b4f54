/* weave-bench-attention: the time of attention. attention.py sets it beside PyTorch's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "layer.h"

enum { BATCH, HEADS, GROUPS, QUERIES, KEYS, WIDTH, SIZES };

typedef struct {
  wv_array *in[3], *mask, *cotangent;
  bool causal;
} layer;

static void build_forward(wv_scope *s, const void *context, wv_array **out) {
  const layer *l = context;
  *out = wv_attention(s, l->in[0], l->in[1], l->in[2], l->mask, 1 / sqrt((double)wv_dim(l->in[0], -1)),
                      l->causal);
}

/* The result too, as in a step of training. */
static void build_training(wv_scope *s, const void *context, wv_array **out) {
  const layer *l = context;
  build_forward(s, l, out);
  (void)wv_vjp(s, out, &l->cotangent, 1, l->in, 3, out + 1);
}

static void measure(const char *device, wv_dtype dtype, const char *text) {
  int64_t sizes[SIZES], count = 0;
  const char *at = strchr(text, ':');
  for (char *end; at && *at && count < SIZES; at = end) sizes[count++] = strtoll(at + 1, &end, 10);
  layer l = {.causal = strncmp(text, "causal:", strlen("causal:")) == 0};
  const bool masked = strncmp(text, "masked:", strlen("masked:")) == 0;
  if (count < SIZES || *at || !(l.causal || masked || strncmp(text, "full:", strlen("full:")) == 0))
    bench_fatal("%s is not a case", text);

  wv_scope *s = wv_scope_open(device);
  const wv_dims of_queries = WV_DIMS(sizes[BATCH], sizes[HEADS], sizes[QUERIES], sizes[WIDTH]);
  const wv_dims of_keys = WV_DIMS(sizes[BATCH], sizes[GROUPS], sizes[KEYS], sizes[WIDTH]);
  for (int i = 0; i < 3; i++) l.in[i] = layer_input(s, i ? of_keys : of_queries, dtype, (uint64_t)i);
  l.cotangent = layer_input(s, of_queries, dtype, 3);
  if (masked) {
    l.mask =
        wv_greater(s, layer_input(s, WV_DIMS(sizes[QUERIES], sizes[KEYS]), WV_FLOAT32, 4), wv_int(s, -1));
    if (wv_eval(&l.mask, 1) != WV_OK) bench_fatal("%s", wv_last_error());
  }
  layer_report(text, &(bench_formula){device, build_forward, &l, 1},
               &(bench_formula){device, build_training, &l, 4});
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  return layer_main(
      argc, argv, measure,
      "A CASE is full, causal or masked, with the batch, the heads of the queries and of the keys, the "
      "queries, the keys and the head's size: causal:1x32x8x4096x4096x128");
}
