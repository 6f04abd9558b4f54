/* weave-bench-convolution: the time of convolutions and pools. convolution.py sets it beside PyTorch's. */
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "layer.h"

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
  l.x = layer_input(s, shape, dtype, 1);
  for (int d = 0; d < shape.n; d++)
    shape.at[d] = d == 0 ? l.outputs : d < shape.n - 1 ? l.kernel : shape.at[d] / l.groups;
  l.weight = layer_input(s, shape, dtype, 1);
  wv_array *y = forward(s, &l);
  if (wv_error(y)) bench_fatal("%s", wv_error(y));
  l.cotangent = layer_input(s, wv_shape(y), dtype, 1);
  layer_report(text, &(bench_formula){device, build_forward, &l, 1},
               &(bench_formula){device, build_training, &l, 1 + gradient_count(&l)});
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  return layer_main(argc, argv, measure,
                    "A CASE is conv, max or avg, with the shape of x, the outputs, the kernel's size, the "
                    "stride and the groups: conv:8x56x56x64:128:3:2:1");
}
