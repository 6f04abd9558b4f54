/* Convolutions and pools with their gradients, against loops over their definitions. */
#include "tests/conformance/twin.h"

enum { MOST_AXES = 3 };

typedef struct {
  int64_t size, taps, stride, padding, dilation, output_padding;
} axis;

typedef struct {
  const char *name;
  int64_t batch, groups, channels, outputs; /* the last two are a group's */
  axis axes[MOST_AXES];                     /* up to one with no taps */
} layer;

static int axis_count(const layer *l) {
  int count = 0;
  while (count < MOST_AXES && l->axes[count].taps) count++;
  return count;
}

/* One field of each axis. */
#define LIST(l, field) list_of(l, offsetof(axis, field))
static wv_dims list_of(const layer *l, size_t field) {
  wv_dims list = {.n = axis_count(l)};
  for (int i = 0; i < list.n; i++) list.at[i] = *(const int64_t *)((const char *)&l->axes[i] + field);
  return list;
}

static wv_dims between(int64_t first, wv_dims spatial, int64_t last) {
  wv_dims shape = {spatial.n + 2, {first}};
  for (int i = 0; i < spatial.n; i++) shape.at[1 + i] = spatial.at[i];
  shape.at[shape.n - 1] = last;
  return shape;
}

static wv_dims result_sizes(const layer *l, bool transposed) {
  wv_dims sizes = {.n = axis_count(l)};
  for (int i = 0; i < sizes.n; i++) {
    const axis *a = &l->axes[i];
    const int64_t last_tap = (a->taps - 1) * a->dilation;
    if (transposed)
      sizes.at[i] = (a->size - 1) * a->stride + last_tap + 1 - 2 * a->padding + a->output_padding;
    else
      for (int64_t start = -a->padding; start + last_tap < a->size + a->padding; start += a->stride)
        sizes.at[i]++;
  }
  return sizes;
}

/* The place among `sizes` that a tap of one of `points` meets, or -1. All three are row-major. */
static int64_t meeting(const layer *l, const wv_dims *points, const wv_dims *sizes, int64_t point,
                       int64_t tap) {
  int64_t place = 0, scale = 1;
  for (int i = points->n - 1; i >= 0; i--) {
    const axis *a = &l->axes[i];
    const int64_t at = point % points->at[i] * a->stride + tap % a->taps * a->dilation - a->padding;
    if (at < 0 || at >= sizes->at[i]) return -1;
    place += at * scale, scale *= sizes->at[i];
    point /= points->at[i], tap /= a->taps;
  }
  return place;
}

typedef struct {
  real sum, size;
  int64_t terms;
} total;

static void add_term(total *to, real term) { to->sum += term, to->size += fabsl(term), to->terms++; }

static real value_at(const twin *t, int64_t i) { return creall(t->at[i].value); }

/* Expects an array to hold these sums, within the limit of a matrix product. */
static void expect_totals(const char *what, wv_array *array, wv_dtype dtype, wv_dims shape,
                          const total *totals, twin *x) {
  twin *t = twin_new(dtype, shape, "%s", what);
  for (int64_t i = 0; i < t->size; i++) {
    const real slack =
        slack_of(dtype, 4 + sqrtl((real)totals[i].terms), totals[i].size, fabsl(totals[i].sum));
    t->at[i] = (answer){totals[i].sum, slack, true};
  }
  t->array = array;
  t->inputs[0] = x;
  expect(t);
}

typedef struct {
  wv_dtype x, weight;
  layout x_layout, other_layout;
} operands;

static twin *input(wv_dtype dtype, wv_dims shape, sampler *sample, layout how) {
  return twin_input(dtype, shape, sample, volume(shape) ? how : DENSE);
}

static void check_conv(const layer *l, bool transposed, operands o) {
  const wv_dims given = LIST(l, size), made = result_sizes(l, transposed);
  const int64_t inputs = l->groups * l->channels, outputs = l->groups * l->outputs,
                taps = volume(LIST(l, taps));
  const wv_dtype dtype = promoted(o.x, o.weight);
  twin *x = input(o.x, between(l->batch, given, inputs), sample_moderate, o.x_layout);
  twin *w = input(o.weight, between(outputs, LIST(l, taps), l->channels), sample_moderate, o.other_layout);
  twin *g = input(dtype, between(l->batch, made, outputs), sample_moderate, o.other_layout);
  total *y = scratch(g->size, sizeof *y), *dx = scratch(x->size, sizeof *dx),
        *dw = scratch(w->size, sizeof *dw);
  const wv_dims *points = transposed ? &given : &made, *sizes = transposed ? &made : &given;
  for (int64_t i = 0; i < l->batch * volume(*points) * taps; i++) {
    const int64_t tap = i % taps, point = i / taps % volume(*points), n = i / taps / volume(*points);
    const int64_t met = meeting(l, points, sizes, point, tap);
    const int64_t from = (n * volume(given) + (transposed ? point : met)) * inputs;
    const int64_t to = (n * volume(made) + (transposed ? met : point)) * outputs;
    for (int64_t out = 0; met >= 0 && out < outputs; out++)
      for (int64_t c = 0; c < l->channels; c++) {
        const int64_t in = from + out / l->outputs * l->channels + c,
                      k = (out * taps + tap) * l->channels + c;
        add_term(&y[to + out], value_at(x, in) * value_at(w, k));
        add_term(&dx[in], value_at(g, to + out) * value_at(w, k));
        add_term(&dw[k], value_at(g, to + out) * value_at(x, in));
      }
  }
  wv_array *result = transposed
                         ? wv_conv_transpose(scope, x->array, w->array, LIST(l, stride), LIST(l, padding),
                                             LIST(l, output_padding), LIST(l, dilation), l->groups)
                         : wv_conv(scope, x->array, w->array, LIST(l, stride), LIST(l, padding),
                                   LIST(l, dilation), l->groups);
  wv_array *grads[2];
  (void)succeeded(wv_vjp(scope, &result, &g->array, 1, WV_ARRAYS(x->array, w->array), grads), "vjp");
  expect_totals(transposed ? "conv_transpose" : "conv", result, dtype, g->shape, y, x);
  expect_totals("its gradient for x", grads[0], o.x, x->shape, dx, x);
  expect_totals("its gradient for the weight", grads[1], o.weight, w->shape, dw, x);
  start_afresh();
}

/* Few values, so that there are ties. */
static number sample_pooled(wv_dtype dtype) {
  if (is_inexact(dtype) && one_in(12)) return one_in(5) ? NAN : -INFINITY;
  return sample_whole(dtype);
}

static void check_pool(const layer *l, bool average, wv_dtype dtype, layout how) {
  const wv_dims given = LIST(l, size), made = result_sizes(l, false);
  const int64_t channels = l->groups, taps = volume(LIST(l, taps));
  twin *x = input(dtype, between(l->batch, given, channels), average ? sample_moderate : sample_pooled, how);
  twin *g = input(dtype, between(l->batch, made, channels), sample_whole, DENSE);
  twin *maxima = twin_new(dtype, g->shape, "max_pool");
  total *means = scratch(g->size, sizeof *means), *dx = scratch(x->size, sizeof *dx);
  for (int64_t i = 0; i < g->size; i++) {
    int64_t best = -1;
    for (int64_t tap = 0; tap < taps; tap++) {
      const int64_t met = meeting(l, &made, &given, i / channels % volume(made), tap);
      const int64_t in = (i / channels / volume(made) * volume(given) + met) * channels + i % channels;
      if (met < 0) continue;
      if (best < 0 || (!isnan(value_at(x, best)) && !(value_at(x, in) <= value_at(x, best)))) best = in;
      add_term(&means[i], value_at(x, in) / (real)taps);
      if (average) add_term(&dx[in], value_at(g, i) / (real)taps);
    }
    maxima->at[i] = (answer){.value = x->at[best].value, .any_signs = true};
    if (!average) add_term(&dx[best], value_at(g, i));
  }
  wv_array *result = (average ? wv_avg_pool : wv_max_pool)(scope, x->array, LIST(l, taps), LIST(l, stride),
                                                           LIST(l, padding));
  maxima->array = result, maxima->inputs[0] = x;
  if (average)
    expect_totals("avg_pool", result, is_inexact(dtype) ? dtype : WV_FLOAT32, g->shape, means, x);
  else
    expect(maxima);
  wv_array *grad = NULL;
  if (is_inexact(dtype) && succeeded(wv_vjp(scope, &result, &g->array, 1, &x->array, 1, &grad), "vjp"))
    expect_totals("its gradient", grad, dtype, x->shape, dx, x);
  start_afresh();
}

/* Each axis is its size, taps, stride, padding, dilation and output padding. */
static const layer layers[] = {
    {"aligned", 2, 1, 16, 24, {{7, 3, 1, 1, 1, 0}, {9, 3, 1, 1, 1, 0}}},
    {"depthwise", 2, 40, 1, 1, {{6, 3, 2, 1, 1, 1}, {13, 3, 1, 1, 1, 0}}},
    {"three_channels", 1, 1, 3, 10, {{11, 5, 2, 2, 1, 1}, {12, 4, 2, 3, 1, 0}}},
    {"groups", 1, 2, 8, 6, {{40, 3, 3, 2, 2, 2}}},
    {"volume", 2, 1, 8, 8, {{4, 2, 1, 1, 2, 0}, {5, 3, 2, 0, 1, 0}, {4, 2, 1, 1, 1, 0}}},
    {"one_channel", 1, 1, 1, 1, {{5, 2, 1, 0, 2, 0}, {83, 5, 1, 2, 1, 0}}},
    {"depthwise_volume", 1, 3, 1, 1, {{3, 2, 1, 1, 1, 0}, {4, 3, 2, 1, 1, 0}, {45, 2, 1, 1, 3, 0}}},
    {"multiplier", 2, 4, 1, 2, {{19, 3, 2, 1, 1, 0}}},
    {"pointwise", 3, 1, 24, 8, {{5, 1, 2, 0, 1, 1}, {6, 1, 2, 0, 1, 0}}},
    {"in_place", 2, 2, 5, 9, {{3, 1, 1, 0, 1, 0}, {7, 1, 1, 0, 1, 0}}},
    {"far_padding", 1, 1, 8, 8, {{30, 2, 1, 9, 2, 0}}},
    {"no_examples", 0, 1, 8, 8, {{6, 3, 1, 1, 1, 0}}},
    {"no_channels", 2, 2, 0, 3, {{6, 3, 2, 1, 1, 0}}},
    {"no_outputs", 2, 1, 3, 0, {{6, 3, 1, 0, 1, 0}}},
    /* These have several blocks of terms, of outputs and of pixels, or threads and parts. */
    {"deep", 1, 1, 136, 200, {{11, 5, 1, 2, 1, 0}}},
    {"many_pixels", 2, 1, 8, 8, {{31, 3, 1, 1, 1, 0}, {47, 3, 1, 1, 1, 0}}},
    {"long_depthwise", 1, 8, 1, 1, {{9000, 5, 1, 2, 1, 0}}},
    {"large_tiles", 1, 16, 72, 72, {{66, 1, 1, 0, 1, 0}}}, /* enough of a GPU's for 16 compute units */
};
enum { COMMON_LAYERS = 4, SMALL_LAYERS = 14, LARGE_TILES = COUNT_OF(layers) - 1 };

static void named_layer(case_key key) {
  for (int transposed = 0; transposed < 1 + (key.index != LARGE_TILES); transposed++)
    check_conv(&layers[key.index], transposed, (operands){key.dtype, key.variant, DENSE, DENSE});
}

static void on_views(case_key key) {
  const layout how = key.index, other = how == PADDED ? TRANSPOSED : how + 1;
  for (int i = 0; i < COMMON_LAYERS; i++)
    check_conv(&layers[i], i == 3, (operands){key.dtype, key.dtype, how, other});
}

static int64_t one_of(int64_t a, int64_t b, int64_t c) { return one_in(3) ? a : one_in(2) ? b : c; }

static layer random_layer(bool transposed, bool pool) {
  const bool depthwise = pool || one_in(3);
  layer l = {.batch = random_between(1, 2),
             .groups = depthwise ? one_of(1, 3, 18) : random_between(1, 2),
             .channels = depthwise ? 1 : one_of(1, 3, 8),
             .outputs = depthwise ? 1 : one_of(1, 2, 9)};
  for (int64_t i = 0, count = random_between(1, MOST_AXES); i < count; i++) {
    axis *a = &l.axes[i];
    do {
      *a = (axis){random_between(1, count == 1 ? 70 : 12 - 2 * count),
                  random_between(1, 6 - count),
                  random_between(1, 4),
                  random_between(0, 3),
                  pool ? 1 : random_between(1, 4),
                  random_between(0, 2)};
    } while (result_sizes(&l, transposed).at[i] < 1 || (pool && a->padding >= a->taps));
  }
  return l;
}

static void random_layers(case_key key) {
  for (int i = 0; i < key.index; i++) {
    const layer l = random_layer(i % 2, false);
    const layout how = one_in(2) ? DENSE : (layout)random_between(DENSE, PADDED);
    check_conv(&l, i % 2, (operands){key.dtype, key.dtype, how, (layout)random_between(DENSE, PADDED)});
  }
}

static void random_pools(case_key key) {
  for (int i = 0; i < key.index; i++) {
    const layer l = random_layer(false, true);
    check_pool(&l, key.variant, key.dtype, one_in(2) ? DENSE : (layout)random_between(DENSE, PADDED));
  }
}

static const layer pools[] = {
    {"overlapping", 2, 24, 1, 1, {{9, 3, 2, 1, 1, 0}, {14, 3, 2, 1, 1, 0}}},
    {"apart", 2, 5, 1, 1, {{9, 2, 2, 0, 1, 0}, {8, 2, 3, 0, 1, 0}}},
    {"tiling", 2, 9, 1, 1, {{6, 2, 2, 0, 1, 0}, {9, 3, 3, 0, 1, 0}}},
    {"sliding", 1, 3, 1, 1, {{3, 2, 1, 1, 1, 0}, {2, 2, 1, 0, 1, 0}, {75, 4, 1, 2, 1, 0}}},
    {"no_examples", 0, 3, 1, 1, {{5, 3, 2, 1, 1, 0}}},
};

static void named_pool(case_key key) { check_pool(&pools[key.index], key.variant, key.dtype, DENSE); }

static void add_conv_cases_of(wv_dtype dtype) {
  const char *name = dtypes[dtype].name;
  const bool usual = dtype == WV_FLOAT32 || dtype == WV_BFLOAT16;
  const int thrifty_count = dtype == WV_FLOAT32 ? LARGE_TILES : dtype == WV_BFLOAT16 ? COMMON_LAYERS : 1;
  const int count = settings.thrifty ? thrifty_count : usual ? LARGE_TILES : SMALL_LAYERS;
  for (int i = 0; i < COUNT_OF(layers); i++)
    if (i < count || (i == LARGE_TILES && usual && settings.gpu))
      add_case(small_if(usual && i < 2), named_layer, (case_key){dtype, i, dtype}, "conv/%s/%s",
               layers[i].name, name);
  if (!settings.thrifty) add_case(FULL_ONLY, random_layers, (case_key){dtype, 24, 0}, "conv/random/%s", name);
}

static void add_pool_cases_of(wv_dtype dtype, bool average) {
  const char *name = dtypes[dtype].name, *op = average ? "avg" : "max";
  const bool thorough = dtype == WV_FLOAT32 || !settings.thrifty;
  for (int i = 0; i < (thorough ? COUNT_OF(pools) : 1); i++)
    add_case(small_if(dtype == WV_FLOAT32 && !i), named_pool, (case_key){dtype, i, average}, "pool/%s/%s/%s",
             op, pools[i].name, name);
  if (!settings.thrifty)
    add_case(FULL_ONLY, random_pools, (case_key){dtype, 20, average}, "pool/%s/random/%s", op, name);
}

void add_convolution_cases(void) {
  static const wv_dtype pooled[] = {WV_FLOAT32, WV_BFLOAT16, WV_FLOAT64, WV_INT8,
                                    WV_FLOAT16, WV_BOOL,     WV_UINT16,  WV_INT64};
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++) add_conv_cases_of(dtype);
  for (int i = 0; i < 2; i++) {
    add_case(FULL_ONLY, named_layer, (case_key){WV_FLOAT16, i, WV_FLOAT32}, "conv/%s/float16_by_float32",
             layers[i].name);
    if (!settings.thrifty)
      add_case(FULL_ONLY, named_layer, (case_key){WV_FLOAT32, i, WV_BFLOAT16}, "conv/%s/float32_by_bfloat16",
               layers[i].name);
  }
  for (int how = TRANSPOSED; how <= (settings.thrifty ? TRANSPOSED : PADDED); how++)
    add_case(FULL_ONLY, on_views, (case_key){WV_FLOAT32, how, 0}, "conv/views/%s", layout_names[how]);
  for (int i = 0; i < (settings.thrifty ? 2 : COUNT_OF(pooled)); i++)
    for (int average = 0; average < 2; average++) add_pool_cases_of(pooled[i], average);
}
