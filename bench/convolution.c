/* weave-bench-convolution: the time of convolutions and pools. convolution.py sets it beside PyTorch's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "timing.h"

typedef struct {
  char op[16];
  int64_t outputs, kernel, stride, groups;
  wv_array *x, *weight, *cotangent;
} layer;

static wv_array *forward(wv_scope *s, const layer *l) {
  const wv_dims stride = WV_DIMS(l->stride), padding = WV_DIMS((l->kernel - 1) / 2);
  if (strcmp(l->op, "conv") == 0) return wv_conv(s, l->x, l->weight, stride, padding, WV_DIMS(1), l->groups);
  if (strcmp(l->op, "max") != 0 && strcmp(l->op, "avg") != 0)
    bench_fatal("%s is not conv, max or avg", l->op);
  return (l->op[0] == 'm' ? wv_max_pool : wv_avg_pool)(s, l->x, WV_DIMS(l->kernel), stride, padding);
}

static size_t gradient_count(const layer *l) { return l->op[0] == 'c' ? 2 : 1; }

static void build_forward(wv_scope *s, const void *context, wv_array **out) { *out = forward(s, context); }

/* The result too, as in a step of training. */
static void build_training(wv_scope *s, const void *context, wv_array **out) {
  const layer *l = context;
  out[0] = forward(s, l);
  (void)wv_vjp(s, out, &l->cotangent, 1, (wv_array *[]){l->x, l->weight}, gradient_count(l), out + 1);
}

static wv_array *random_array(wv_scope *s, wv_dims shape, wv_dtype dtype) {
  wv_array *a = wv_random_normal(s, wv_random_key(s, 1), shape, dtype);
  if (wv_eval(&a, 1) != WV_OK) bench_fatal("%s", wv_last_error());
  return a;
}

static void measure(const char *device, wv_dtype dtype, const char *text) {
  layer l = {0};
  wv_dims shape = {0}, rest = {0};
  const char *at = strchr(text, ':');
  if (!at || at - text >= (ptrdiff_t)sizeof l.op) bench_fatal("%s is not a case", text);
  memcpy(l.op, text, (size_t)(at - text));
  for (char *end; *at && shape.n < WV_MAX_DIMS && rest.n < WV_MAX_DIMS; at = end) {
    wv_dims *list = shape.n && *at == ':' ? &rest : &shape;
    list->at[list->n++] = strtoll(at + 1, &end, 10);
  }
  if (rest.n != 4 || rest.at[3] < 1) bench_fatal("%s is not a case", text);
  l.outputs = rest.at[0], l.kernel = rest.at[1], l.stride = rest.at[2], l.groups = rest.at[3];

  wv_scope *s = wv_scope_open(device);
  l.x = random_array(s, shape, dtype);
  for (int d = 0; d < shape.n; d++)
    shape.at[d] = d == 0 ? l.outputs : d < shape.n - 1 ? l.kernel : shape.at[d] / l.groups;
  l.weight = random_array(s, shape, dtype);
  wv_array *y = forward(s, &l);
  if (wv_error(y)) bench_fatal("%s", wv_error(y));
  l.cotangent = random_array(s, wv_shape(y), dtype);
  const double training =
      bench_time_formula(&(bench_formula){device, build_training, &l, 1 + gradient_count(&l)}, 0.02);
  const double alone = bench_time_formula(&(bench_formula){device, build_forward, &l, 1}, 0.02);
  printf("%-36s %12.1f us %12.1f us with gradients\n", text, 1e6 * alone, 1e6 * training);
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  wv_dtype dtype = WV_FLOAT16;
  while (argc > 3 && dtype <= WV_FLOAT64 && strcmp(wv_dtype_name(dtype), argv[2]) != 0) dtype++;
  if (argc < 4 || dtype > WV_FLOAT64) {
    fputs("usage: weave-bench-convolution DEVICE DTYPE CASE...\nA CASE is conv, max or avg, with the shape "
          "of x, the "
          "outputs, the kernel's size, the stride and the groups: conv:8x56x56x64:128:3:2:1\n",
          stderr);
    return 2;
  }
  for (int i = 3; i < argc; i++) measure(argv[1], dtype, argv[i]);
  bench_finish_output();
  return 0;
}
