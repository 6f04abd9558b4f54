/* Attention and its gradients, against their definitions in long double. The slack follows each rounding that
 * docs/attention.md allows to where it ends up. */
#include <float.h>

#include "tests/conformance/twin.h"

typedef enum {
  NO_MASK,
  SCATTERED, /* bool, for each head; some rows see nothing */
  BAND,      /* bool, for each batch entry: a sliding window, so that whole tiles are hidden */
  PADDING,   /* bool, for each key: the hidden keys and values are not finite */
  BIAS,      /* floats, transposed, with some -inf */
  LOWEST     /* the lowest float in place of -inf, which hides nothing */
} mask_kind;

enum {
  CAUSAL = 1,
  NARROW_CACHE = 2,   /* bfloat16 keys and values */
  TURNED = 4,         /* no operand has dense rows */
  TINY_COTANGENT = 8, /* the gradients of the scores are below float16's range */
  FORWARD_ONLY = 16
};

typedef struct {
  const char *name;
  wv_dtype dtype; /* in which a GPU gets it, unless it is asked to be thorough */
  int64_t batch, heads, groups, m, n, d, e;
  mask_kind mask;
  int flags;
} form;

static const form forms[] = {
    {"small", WV_FLOAT32, 2, 2, 2, 5, 5, 8, 8, NO_MASK, CAUSAL},
    {"odd_widths", WV_FLOAT16, 2, 4, 2, 3, 19, 37, 6, NO_MASK, CAUSAL},
    {"tiles", WV_BFLOAT16, 1, 3, 1, 101, 210, 64, 64, NO_MASK, CAUSAL},
    /* The first query of each tile sees all but the last key of another tile. */
    {"diagonal", WV_FLOAT32, 1, 2, 2, 130, 192, 24, 40, NO_MASK, CAUSAL},
    {"cross", WV_FLOAT16, 2, 2, 1, 70, 9, 40, 64, NO_MASK, TURNED},
    {"one_query", WV_FLOAT32, 1, 6, 2, 1, 1700, 32, 32, NO_MASK, NARROW_CACHE},
    {"few_queries", WV_BFLOAT16, 1, 2, 1, 2, 2100, 64, 64, NO_MASK, CAUSAL | FORWARD_ONLY},
    {"shared_query", WV_FLOAT16, 1, 8, 1, 1, 1100, 64, 40, NO_MASK, FORWARD_ONLY},
    {"scattered", WV_FLOAT16, 2, 4, 2, 37, 75, 16, 24, SCATTERED, 0},
    {"band", WV_FLOAT16, 2, 1, 1, 230, 250, 16, 24, BAND, CAUSAL},
    {"padding", WV_FLOAT16, 2, 2, 1, 40, 150, 16, 24, PADDING, 0},
    {"padded_step", WV_FLOAT32, 2, 3, 1, 1, 300, 16, 24, PADDING, 0},
    {"bias", WV_BFLOAT16, 2, 2, 1, 21, 110, 32, 32, BIAS, CAUSAL},
    {"lowest", WV_FLOAT64, 1, 2, 2, 35, 40, 8, 8, LOWEST, 0},
    {"tiny_cotangent", WV_FLOAT16, 1, 1, 1, 40, 400, 64, 40, NO_MASK, TINY_COTANGENT},
    /* On a GPU, blocks share the rows that see a tile of keys. */
    {"many_rows", WV_FLOAT16, 1, 7, 1, 150, 160, 16, 24, NO_MASK, CAUSAL},
    {"many_masked_rows", WV_FLOAT32, 1, 6, 1, 181, 20, 8, 8, SCATTERED, 0},
    {"wide", WV_BFLOAT16, 1, 2, 1, 20, 70, 128, 128, NO_MASK, CAUSAL},
    {"widest", WV_FLOAT16, 1, 1, 1, 19, 50, 256, 200, NO_MASK, CAUSAL},
    {"beyond", WV_FLOAT32, 1, 1, 1, 9, 35, 264, 320, NO_MASK, CAUSAL}};

static real at(const twin *t, int64_t place) { return creall(t->at[place].value); }

static void set(twin *t, int64_t place, real value) { t->at[place] = exactly(rounded(t->dtype, value)); }

static real roundoff(wv_dtype dtype) { return ulp(dtype, 1) / 2; }

static real lowest(wv_dtype dtype) {
  return dtype == WV_FLOAT64   ? -DBL_MAX
         : dtype == WV_FLOAT32 ? -FLT_MAX
         : dtype == WV_FLOAT16 ? -65504
                               : -0x1.fep127;
}

static twin *mask_for(const form *f, wv_dtype dtype) {
  const bool is_float = f->mask >= BIAS;
  const wv_dims shape = f->mask == SCATTERED ? WV_DIMS(f->heads, f->m, f->n)
                        : f->mask == BAND    ? WV_DIMS(f->batch, 1, f->m, f->n)
                        : f->mask == PADDING ? WV_DIMS(f->batch, 1, 1, f->n)
                                             : WV_DIMS(f->m, f->n);
  twin *t = twin_sampled(is_float ? dtype : WV_BOOL, shape, sample_moderate);
  for (int64_t place = 0; place < t->size; place++) {
    const int64_t j = place % f->n, row = place / f->n, i = row % f->m;
    if (f->mask == SCATTERED) set(t, place, row % 11 != 3 && (place * place / 7 + j) % 3 != 0);
    if (f->mask == BAND) set(t, place, j > i - 20 * (row / f->m));
    if (f->mask == PADDING) set(t, place, j > 40 * row && j < f->n - 7 && j != 100);
    if (f->mask == BIAS && (i == 4 || (i + j) % 5 == 0)) set(t, place, -INFINITY);
    if (f->mask == LOWEST && (i == 4 || j > i)) set(t, place, lowest(dtype));
  }
  return twin_upload(t, f->mask == BIAS ? TRANSPOSED : DENSE);
}

/* Keys and values are the first rows of a longer cache, in which the heads of a token lie together. */
static twin *from_cache(const form *f, wv_dtype dtype, int64_t width, const twin *mask) {
  static const real wild[] = {NAN, INFINITY, -INFINITY};
  twin *cache = twin_sampled(dtype, WV_DIMS(f->batch, f->n + 3, f->groups, width), sample_moderate);
  for (int64_t place = 0; place < cache->size; place++) {
    const int64_t token = place / width / f->groups, j = token % (f->n + 3);
    if (j >= f->n || (f->mask == PADDING && !at(mask, token / (f->n + 3) * f->n + j) && place % 2))
      set(cache, place, wild[place % 3]);
  }
  twin_upload(cache, f->flags & TURNED ? TRANSPOSED : DENSE);
  return twin_transpose(twin_slice(cache, 1, 0, f->n, 1), WV_DIMS(0, 2, 1, 3));
}

typedef struct {
  const form *f;
  real scale;
  twin *q, *k, *v, *g, *mask;
  const int64_t *mask_places;
  twin *y, *grads[3];
} problem;

static real dot(const twin *a, int64_t row, const twin *b, int64_t other, int64_t width, real *out_size) {
  real sum = 0;
  *out_size = 0;
  for (int64_t x = 0; x < width; x++) {
    const real term = at(a, row * width + x) * at(b, other * width + x);
    sum += term, *out_size += fabsl(term);
  }
  return sum;
}

/* A row's weights, which are negative for hidden keys. Returns a bound on their relative error. */
static real find_weights(const problem *p, int64_t row, int64_t first_key, real *weights) {
  const form *f = p->f;
  const wv_dtype working = widened(p->y->dtype);
  real largest = -INFINITY, total = 0, reach = 0, size;
  for (int64_t j = 0; j < f->n; j++) {
    const real given = p->mask ? at(p->mask, p->mask_places[row * f->n + j]) : 1;
    const real bias = f->mask >= BIAS ? given : given ? 0 : -INFINITY;
    weights[j] = -INFINITY;
    if (bias == -INFINITY || (f->flags & CAUSAL && j > row % f->m + f->n - f->m)) continue;
    weights[j] = creall(rounded(working, p->scale * dot(p->q, row, p->k, first_key + j, f->d, &size) + bias));
    largest = fmaxl(largest, weights[j]);
    reach = fmaxl(reach, p->scale * size + (bias < -1e30 ? 0 : fabsl(bias) / 4));
  }
  for (int64_t j = 0; j < f->n; j++) total += weights[j] > -INFINITY ? expl(weights[j] - largest) : 0;
  for (int64_t j = 0; j < f->n; j++)
    weights[j] = weights[j] > -INFINITY ? expl(weights[j] - largest) / total : -1;
  return ((4 + sqrtl((real)f->d)) * reach + 16 + sqrtl((real)f->n)) * 2 * roundoff(working) +
         (is_half(p->y->dtype) ? roundoff(p->y->dtype) : 0);
}

/* Adds a line times a factor that is known within `error`. */
static void add_line(twin *to, int64_t row, real factor, real error, const twin *from, int64_t other,
                     int64_t width) {
  for (int64_t x = 0; x < width; x++) {
    to->at[row * width + x].value += factor * at(from, other * width + x);
    to->at[row * width + x].slack += error * fabsl(at(from, other * width + x));
  }
}

static void allow_rounding(twin *t, int64_t first, int64_t end) {
  for (answer *a = t->at + first; a < t->at + end; a++)
    a->slack += ulp(t->dtype, cabsl(a->value)), a->any_signs = true;
}

static void work_out_row(const problem *p, int64_t row, real *weights) {
  const form *f = p->f;
  const int64_t first_key = row / f->m / (f->heads / f->groups) * f->n;
  const real error = find_weights(p, row, first_key, weights);
  for (int64_t j = 0; j < f->n; j++)
    if (weights[j] >= 0) add_line(p->y, row, weights[j], weights[j] * error, p->v, first_key + j, f->e);
  allow_rounding(p->y, row * f->e, (row + 1) * f->e);
  if (f->flags & FORWARD_ONLY) return;
  real size, mean_error = 0;
  const real mean = dot(p->g, row, p->y, row, f->e, &size);
  const real sum_error = (4 + sqrtl((real)f->e)) * 2 * roundoff(widened(p->y->dtype));
  for (int64_t x = row * f->e; x < (row + 1) * f->e; x++)
    mean_error += fabsl(at(p->g, x)) * p->y->at[x].slack;
  mean_error += sum_error * size;
  for (int64_t j = 0, key = first_key; j < f->n; j++, key++) {
    if (weights[j] < 0) continue;
    const real slope = p->scale * weights[j] * (dot(p->g, row, p->v, key, f->e, &size) - mean);
    const real slope_error = fabsl(slope) * error + p->scale * weights[j] * (sum_error * size + mean_error);
    add_line(p->grads[0], row, slope, slope_error, p->k, key, f->d);
    add_line(p->grads[1], key, slope, slope_error, p->q, row, f->d);
    add_line(p->grads[2], key, weights[j], weights[j] * error, p->g, row, f->e);
  }
}

static void attention(case_key key) {
  const form *f = &forms[key.index];
  const wv_dtype cached = f->flags & NARROW_CACHE && key.dtype == WV_FLOAT32 ? WV_BFLOAT16 : key.dtype;
  const layout how = f->flags & TURNED ? STEPPED : DENSE;
  const wv_dims shape = WV_DIMS(f->batch, f->heads, f->m, f->e);
  problem p = {.f = f, .scale = f->flags & TINY_COTANGENT ? 0x1p-12 : f->d > 64 ? 0x1p-5 : 0x1p-4};
  p.mask = f->mask ? mask_for(f, key.dtype) : NULL;
  p.mask_places = f->mask ? broadcast_places(p.mask, WV_DIMS(f->batch, f->heads, f->m, f->n)) : NULL;
  p.q = twin_sampled(key.dtype, WV_DIMS(f->batch, f->heads, f->m, f->d), sample_moderate);
  p.g = twin_sampled(key.dtype, shape, sample_moderate);
  for (int64_t i = 0; f->flags & TINY_COTANGENT && i < p.q->size; i++) set(p.q, i, at(p.q, i) * 0x1p8);
  for (int64_t i = 0; f->flags & TINY_COTANGENT && i < p.g->size; i++) set(p.g, i, at(p.g, i) * 0x1p-10);
  for (int64_t row = 0; f->mask == SCATTERED && row < f->batch * f->heads * f->m; row++)
    if (row % (f->heads * f->m) % 11 == 3) set(p.q, row * f->d, NAN), set(p.g, row * f->e + 1, INFINITY);
  twin_upload(p.q, how), twin_upload(p.g, f->flags & TURNED ? OFFSET : DENSE);
  p.k = from_cache(f, cached, f->d, p.mask), p.v = from_cache(f, cached, f->e, p.mask);

  p.y = twin_new(key.dtype, shape, "attention");
  p.y->array = wv_attention(scope, p.q->array, p.k->array, p.v->array, p.mask ? p.mask->array : NULL,
                            (double)p.scale, f->flags & CAUSAL);
  const twin *const inputs[] = {p.q, p.k, p.v};
  for (int i = 0; i < 3; i++)
    p.grads[i] = twin_new(inputs[i]->dtype, inputs[i]->shape, "the gradient of input %d", i);
  real *weights = scratch(f->n, sizeof *weights);
  for (int64_t row = 0; row < f->batch * f->heads * f->m; row++) work_out_row(&p, row, weights);
  expect(p.y);
  wv_array *grads[3];
  if (f->flags & FORWARD_ONLY || !succeeded(wv_vjp(scope, &p.y->array, &p.g->array, 1,
                                                   WV_ARRAYS(p.q->array, p.k->array, p.v->array), grads),
                                            "vjp"))
    return;
  for (int i = 0; i < 3; i++) {
    allow_rounding(p.grads[i], 0, p.grads[i]->size);
    p.grads[i]->array = grads[i];
    expect(p.grads[i]);
  }
}

static wv_array *zeros(wv_dims shape, wv_dtype dtype) { return wv_zeros(scope, shape, dtype); }

static void expect_values(wv_array *got, twin *want) {
  for (int64_t i = 0; i < want->size; i++) want->at[i].any_signs = true;
  expect(twin_claim("attention", got, want));
}

/* With scores of zero, a query gives the mean of the values that it sees. */
static void edges(case_key key) {
  const wv_dtype dtype = key.dtype;
  const wv_dims column = WV_DIMS(2, 1);
  wv_array *none = zeros(column, dtype), *ones = wv_ones(scope, column, dtype), *grads[3];
  wv_array *values = LISTED(dtype, column, 2, 4)->array;
  wv_array *y =
      wv_attention(scope, none, ones, values, LISTED(WV_BOOL, WV_DIMS(2, 2), 1, 1, 0, 0)->array, 1, false);
  expect_values(y, LISTED(dtype, column, 3, 0));
  (void)succeeded(wv_vjp(scope, &y, &ones, 1, WV_ARRAYS(none, values), grads), "vjp");
  expect_values(grads[0], LISTED(dtype, column, 0, 0));
  expect_values(grads[1], LISTED(dtype, column, 0.5, 0.5));

  wv_array *each = LISTED(WV_BOOL, WV_DIMS(2, 1, 1, 2), 1, 0, 0, 1)->array;
  y = wv_attention(scope, zeros(WV_DIMS(2, 4, 1, 1), dtype), zeros(WV_DIMS(2, 2, 1), dtype), values, each, 1,
                   false);
  expect_values(y, LISTED(dtype, WV_DIMS(2, 4, 1, 1), 2, 2, 2, 2, 4, 4, 4, 4));

  values = LISTED(dtype, WV_DIMS(3, 2), 5, 1, INFINITY, 3, -INFINITY, NAN)->array;
  none = zeros(WV_DIMS(3, 1), dtype);
  y = wv_scaled_dot_product_attention(scope, none, none, values, 1, true);
  expect_values(y, LISTED(dtype, WV_DIMS(3, 2), 5, 1, INFINITY, 2, NAN, NAN));

  /* Keys and values with different numbers of heads. */
  values = LISTED(dtype, WV_DIMS(3, 1, 1), 1, 2, 3)->array;
  y = wv_attention(scope, zeros(WV_DIMS(6, 1, 0), dtype), zeros(WV_DIMS(2, 1, 0), dtype), values, NULL, 1,
                   false);
  expect_values(y, LISTED(dtype, WV_DIMS(6, 1, 1), 1, 1, 2, 2, 3, 3));

  wv_array *empty = zeros(WV_DIMS(0, 1), dtype);
  wv_array *bias = zeros(column, dtype);
  y = wv_attention(scope, ones, empty, empty, bias, 1, false);
  expect_values(y, LISTED(dtype, column, 0, 0));
  (void)succeeded(wv_vjp(scope, &y, &ones, 1, WV_ARRAYS(ones, bias, empty), grads), "vjp");
  for (int i = 0; i < 2; i++) expect_values(grads[i], LISTED(dtype, column, 0, 0));
}

/* Three axes of a batch that broadcast in turn, and so cannot be merged. */
static void batches(case_key key) {
  twin *v = twin_input(key.dtype, WV_DIMS(2, 1, 2, 1, 4, 8), sample_whole, DENSE);
  twin *mask = LISTED(WV_BOOL, WV_DIMS(3, 1, 1, 1, 4), 1, 0, 0, 0, 0, 1, 1, 0, 1, 1, 1, 1);
  twin *y = twin_new(key.dtype, WV_DIMS(2, 3, 2, 1, 2, 8), "attention");
  y->array = wv_attention(scope, zeros(WV_DIMS(3, 1, 1, 2, 8), key.dtype), v->array, v->array, mask->array, 1,
                          false);
  for (int64_t place = 0; place < y->size; place++) {
    const int64_t middle = place / 32 % 3, first = (place / 96 * 2 + place / 16 % 2) * 32 + place % 8;
    for (int64_t j = 0; j < 4; j++)
      y->at[place].value += at(mask, 4 * middle + j) * at(v, first + 8 * j) / (1 << middle);
    y->at[place].any_signs = true;
  }
  verify(y);
}

/* The keys of one query are shared out among blocks or threads. Of two wild values, it sees one. */
static void wild_value_in_a_part(case_key key) {
  enum { KEYS = 8192 };
  wv_array *places = wv_reshape(scope, wv_arange_int(scope, 0, KEYS, 1, WV_INT32), WV_DIMS(KEYS, 1));
  wv_array *is_wild = wv_equal(scope, places, LISTED(WV_INT32, WV_DIMS(3), 5000, 700, -1)->array);
  wv_array *values =
      wv_astype(scope, wv_where(scope, is_wild, wv_float(scope, -INFINITY), wv_float(scope, 0)), key.dtype);
  wv_array *mask = wv_flatten(scope, wv_not_equal(scope, places, wv_int(scope, 700)), 0, 1);
  wv_array *y = wv_attention(scope, zeros(WV_DIMS(1, 24), key.dtype), zeros(WV_DIMS(KEYS, 24), key.dtype),
                             values, mask, 1, false);
  expect_values(y, LISTED(key.dtype, WV_DIMS(1, 3), -INFINITY, 0, 0));
}

/* A key or a cotangent that is not finite spoils the gradients of those that see it, and no others. */
static void wild_gradients(case_key key) {
  const wv_dims column = WV_DIMS(3, 1);
  wv_array *ones = wv_ones(scope, column, key.dtype), *in[3], *grads[3];
  for (int turn = 0; turn < 2; turn++) {
    for (int i = 0; i < 3; i++)
      in[i] = LISTED(key.dtype, column, 1, 1, i == 1 && turn == 0 ? -INFINITY : 1)->array;
    wv_array *y = wv_attention(scope, in[0], in[1], in[2], NULL, 1, true);
    wv_array *g = turn ? LISTED(key.dtype, column, INFINITY, 1, 1)->array : ones;
    if (!succeeded(wv_vjp(scope, &y, &g, 1, in, 3, grads), "vjp")) return;
    for (int i = 0; i < (turn ? 3 : 1); i++)
      expect_values(wv_isfinite(scope, grads[i]), LISTED(WV_BOOL, column, !turn, 1, turn));
  }
}

static void long_masked_row(case_key key) {
  enum { KEYS = 10000, WIDTH = 37 };
  wv_array *k = twin_input(key.dtype, WV_DIMS(KEYS, WIDTH), sample_moderate, DENSE)->array;
  wv_array *mask =
      wv_greater_equal(scope, wv_arange_int(scope, 0, KEYS, 1, WV_INT32), wv_int(scope, KEYS - 100));
  wv_array *threes = wv_add(scope, zeros(WV_DIMS(KEYS, 2), key.dtype), wv_int(scope, 3));
  expect_values(wv_attention(scope, wv_slice(scope, k, 0, 0, 1, 1), k, threes, mask, 0.01, false),
                LISTED(key.dtype, WV_DIMS(1, 2), 3, 3));
}

void add_attention_cases(void) {
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++) {
    const char *name = dtypes[dtype].name;
    for (int i = 0; i < COUNT_OF(forms); i++)
      if (!settings.thrifty || dtype == forms[i].dtype)
        add_case(small_if(dtype == forms[i].dtype && i < 2), attention, (case_key){dtype, i, 0},
                 "attention/%s/%s", forms[i].name, name);
    if (settings.thrifty && dtype != WV_FLOAT16 && dtype != WV_FLOAT32) continue;
    add_case(FULL_ONLY, edges, (case_key){dtype, 0, 0}, "attention/edges/%s", name);
    add_case(FULL_ONLY, wild_value_in_a_part, (case_key){dtype, 0, 0}, "attention/wild_value/%s", name);
    add_case(FULL_ONLY, wild_gradients, (case_key){dtype, 0, 0}, "attention/wild_gradients/%s", name);
  }
  add_case(FULL_ONLY, batches, (case_key){WV_FLOAT32, 0, 0}, "attention/batches");
  add_case(FULL_ONLY, long_masked_row, (case_key){WV_FLOAT16, 0, 0}, "attention/long_masked_row");
}
