/* matmul: every dtype and layout, at sizes that reach each form of each backend. */
#include "tests/conformance/twin_routines.h"

#include <inttypes.h>

/* Integers take every bit. Few bools are true, or all sums would be. */
static number sample_factor(wv_dtype dtype) {
  return dtype == WV_BOOL ? one_in(6) : is_inexact(dtype) ? sample_moderate(dtype) : sample_any(dtype);
}

/* A sum of k products whose magnitudes add up to `size`. */
static answer inexact_sum(wv_dtype dtype, number sum, real size, int64_t k) {
  return (answer){sum, slack_of(dtype, 4 + sqrtl((real)k), size, magnitude(sum)), true};
}

static uint64_t *bits_of(const twin *t) {
  uint64_t *bits = scratch(t->size, sizeof *bits);
  for (int64_t i = 0; i < t->size; i++) bits[i] = (uint64_t)integer_of(t->at[i].value);
  return bits;
}

static answer whole_dot(wv_dtype dtype, const uint64_t *a, const uint64_t *b, int64_t b_step, int64_t k) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < k; i++) sum += a[i] * b[i * b_step];
  return exactly(dtype == WV_BOOL ? sum != 0 : wrapped(dtype, sum));
}

static answer dot(wv_dtype dtype, const answer *a, const answer *b, int64_t b_step, int64_t k) {
  real re = 0, im = 0, size = 0;
  for (int64_t i = 0; i < k; i++) {
    const number x = a[i].value, y = b[i * b_step].value;
    const real term = creall(x) * creall(y);
    re += term, size += fabsl(term);
    if (!is_complex(dtype)) continue;
    re -= cimagl(x) * cimagl(y), im += creall(x) * cimagl(y) + cimagl(x) * creall(y);
    size += fabsl(cimagl(x) * cimagl(y)) + fabsl(creall(x) * cimagl(y)) + fabsl(cimagl(x) * creall(y));
  }
  return isfinite(size) ? inexact_sum(dtype, number_of(re, im), size, k) : exactly(number_of(re, im));
}

static wv_dims batch_of(wv_dims shape) {
  shape.n = shape.n < 2 ? 0 : shape.n - 2;
  return shape;
}

twin *twin_matmul(twin *a, twin *b) {
  const int64_t k = a->shape.at[a->shape.n - 1];
  const int64_t m = a->shape.n > 1 ? a->shape.at[a->shape.n - 2] : 1;
  const int64_t n = b->shape.n > 1 ? b->shape.at[b->shape.n - 1] : 1;
  wv_dims batch, shape;
  if (!broadcast_shapes(batch_of(a->shape), batch_of(b->shape), &batch))
    report("the batches do not broadcast");
  shape = batch;
  if (a->shape.n > 1) shape.at[shape.n++] = m;
  if (b->shape.n > 1) shape.at[shape.n++] = n;
  twin *c = twin_new(promoted(a->dtype, b->dtype), shape, "matmul");
  const int64_t *a_places = broadcast_places(twin_new(WV_BOOL, batch_of(a->shape), "batch"), batch);
  const int64_t *b_places = broadcast_places(twin_new(WV_BOOL, batch_of(b->shape), "batch"), batch);
  const uint64_t *a_bits = is_inexact(c->dtype) ? NULL : bits_of(a), *b_bits = a_bits ? bits_of(b) : NULL;
  for (int64_t i = 0; i < c->size; i++) {
    const int64_t row = (a_places[i / n / m] * m + i / n % m) * k,
                  column = b_places[i / n / m] * k * n + i % n;
    c->at[i] = a_bits ? whole_dot(c->dtype, a_bits + row, b_bits + column, n, k)
                      : dot(c->dtype, a->at + row, b->at + column, n, k);
  }
  c->array = wv_matmul(scope, a->array, b->array);
  c->inputs[0] = a, c->inputs[1] = b;
  return c;
}

static twin *factor(wv_dtype dtype, wv_dims shape, layout how) {
  return twin_input(dtype, shape, sample_factor, how);
}

static void check(wv_dtype a_dtype, wv_dtype b_dtype, const int64_t *mkn, layout a_layout, layout b_layout) {
  verify(twin_matmul(factor(a_dtype, WV_DIMS(mkn[0], mkn[1]), a_layout),
                     factor(b_dtype, WV_DIMS(mkn[1], mkn[2]), b_layout)));
  start_afresh();
}

/* m, k and n: aligned and ragged, with sums short enough for one thread and long enough to be cut. */
static const int64_t thin[][3] = {{1, 64, 48}, {1, 1, 5},      {1, 37, 67},    {70, 272, 1},  {3, 130, 33},
                                  {35, 20, 2}, {1, 1040, 100}, {1, 100003, 1}, {1, 16, 2500}, {9, 6000, 7}};
static const int64_t square[][3] = {{80, 48, 64}, {67, 35, 69}, {8, 1, 300}, {200, 300, 13}};

/* How many of them every case takes. */
enum { SHORT_THIN = 7, SHORT_SQUARE = 2 };

static void thin_products(case_key key) {
  const bool all = !settings.small && (key.dtype == WV_FLOAT32 || (!settings.thrifty && key.dtype % 4 == 1));
  for (int i = 0; i < (all ? COUNT_OF(thin) : SHORT_THIN); i++)
    check(key.dtype, key.variant, thin[i], DENSE, key.index);
}

static void square_products(case_key key) {
  const bool all = !settings.small && !settings.thrifty && (int)key.dtype % 4 == key.index;
  for (int i = 0; i < (all ? COUNT_OF(square) : SHORT_SQUARE); i++)
    check(key.dtype, key.variant, square[i], key.index / 2, key.index % 2);
}

/* Enough tiles of the larger size for eight compute units. */
static void large_tiles(case_key key) {
  const int64_t batches = key.variant;
  verify(twin_matmul(factor(key.dtype, WV_DIMS(batches, 136, 40), DENSE),
                     factor(key.dtype, WV_DIMS(batches, 40, 136), DENSE)));
}

/* On a GPU of eight compute units: blocks that share a tile, tiles of few rows and of few columns, and tiles
 * that overlap at an odd edge. The last is shared by blocks on any card. */
static const int64_t tiled[][3] = {
    {40, 1100, 72}, {20, 200, 136}, {136, 72, 24}, {131, 72, 67}, {184, 1030, 184}};

static void tile_shapes(case_key key) {
  check(key.dtype, key.dtype, tiled[key.index], key.variant / 2, key.variant % 2);
}

/* So many that a GPU makes them as a fold. */
static void tiny_sums(case_key key) {
  verify(twin_matmul(factor(key.dtype, WV_DIMS(7283, 3, 3), DENSE),
                     factor(key.dtype, WV_DIMS(7283, 3, 3), key.index)));
  start_afresh();
  verify(
      twin_matmul(factor(key.dtype, WV_DIMS(13109, 2), DENSE), factor(key.dtype, WV_DIMS(2, 5), key.index)));
}

static void odd_layouts(case_key key) {
  const layout how = key.index, other = how == PADDED ? REVERSED : how + 1;
  for (int i = 2; i < 6; i++) check(key.dtype, key.dtype, thin[i], other, how);
  check(key.dtype, key.dtype, square[1], how, other);
}

static void vectors(case_key key) {
  twin *x = factor(key.dtype, WV_DIMS(19), DENSE);
  expect(twin_matmul(x, x));
  expect(twin_matmul(x, factor(key.dtype, WV_DIMS(2, 3, 19, 5), DENSE)));
  expect(twin_matmul(factor(key.dtype, WV_DIMS(2, 3, 5, 19), DENSE), x));
  expect(twin_matmul(twin_broadcast(x, WV_DIMS(6, 19)),
                     twin_broadcast(twin_reshape(x, WV_DIMS(19, 1)), WV_DIMS(19, 7))));
}

static void batches(case_key key) {
  const wv_dims shapes[][2] = {
      {WV_DIMS(3, 5, 7), WV_DIMS(3, 7, 6)},
      {WV_DIMS(2, 3, 5, 7), WV_DIMS(7, 6)},
      {WV_DIMS(5, 7), WV_DIMS(2, 3, 7, 6)},
      {WV_DIMS(2, 1, 5, 7), WV_DIMS(3, 7, 6)},
      {WV_DIMS(4, 1, 7), WV_DIMS(1, 7, 6)},
      {WV_DIMS(1, 5, 7), WV_DIMS(4, 7, 1)},
      {WV_DIMS(300, 3, 3), WV_DIMS(300, 3, 3)},
      {WV_DIMS(3, 1, 33, 18), WV_DIMS(2, 18, 20)},
      {WV_DIMS(2, 1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3), WV_DIMS(2, 3, 1, 2, 3, 2)}};
  for (int i = 0; i < COUNT_OF(shapes); i++)
    expect(twin_matmul(factor(key.dtype, shapes[i][0], key.index), factor(key.dtype, shapes[i][1], DENSE)));
}

static void empty(case_key key) {
  static const int64_t sizes[][3] = {{0, 3, 4}, {3, 0, 4}, {3, 4, 0}, {1, 0, 1}};
  for (int i = 0; i < COUNT_OF(sizes); i++) check(key.dtype, key.dtype, sizes[i], DENSE, DENSE);
  expect(twin_matmul(factor(key.dtype, WV_DIMS(0, 2, 3), DENSE), factor(key.dtype, WV_DIMS(3, 4), DENSE)));
  expect(twin_matmul(factor(key.dtype, WV_DIMS(0), DENSE), factor(key.dtype, WV_DIMS(2, 0, 4), DENSE)));
}

/* One token's attention over a cache whose unused rows hold NaN. A longer cache needs no new kernel. */
static void growing_cache(case_key key) {
  enum { HEADS = 3, ROOM = 80, WIDTH = 16 };
  static const int64_t lengths[] = {1, 2, 3, 8, 33, 79};
  int64_t compiled = 0;
  for (int i = 0; i < COUNT_OF(lengths); i++) {
    twin *cache = twin_sampled(key.dtype, WV_DIMS(HEADS, ROOM, WIDTH), sample_moderate);
    for (int64_t e = 0; e < cache->size; e++)
      if (e / WIDTH % ROOM >= lengths[i]) cache->at[e].value = NAN;
    twin *used = twin_slice(twin_upload(cache, DENSE), 1, 0, lengths[i], 1);
    verify(twin_matmul(factor(key.dtype, WV_DIMS(HEADS, 1, WIDTH), DENSE),
                       twin_transpose(used, WV_DIMS(0, 2, 1))));
    verify(twin_matmul(factor(key.dtype, WV_DIMS(HEADS, 1, lengths[i]), DENSE), used));
    const int64_t now = wv_stat(settings.device, WV_STAT_KERNELS_COMPILED);
    if (i > 0 && now != compiled) report("a length of %" PRId64 " compiled a kernel", lengths[i]);
    compiled = now;
  }
}

/* An infinity or a NaN reaches its own row or column and no other, also beside a tile's padding. */
static void special_values(case_key key) {
  for (int i = 0; i < 3; i++) {
    const int64_t *mkn = i < 2 ? thin[4] : square[1], m = mkn[0], k = mkn[1], n = mkn[2];
    twin *a = twin_sampled(key.dtype, WV_DIMS(m, k), sample_whole),
         *b = twin_sampled(key.dtype, WV_DIMS(k, n), sample_whole);
    a->at[0].value = INFINITY, a->at[m * k - 1].value = NAN;
    b->at[1].value = -INFINITY, b->at[k * n - 1].value = INFINITY;
    verify(twin_matmul(twin_upload(a, DENSE), twin_upload(b, i == 1 ? TRANSPOSED : DENSE)));
  }
}

/* A 16-bit sum of ones would stop at 2048 or at 256. */
static void long_sums(case_key key) {
  enum { LENGTH = 4096 };
  for (int64_t side = 1; side <= (settings.small ? 1 : 48); side += 47) {
    twin *sums = twin_new(key.dtype, WV_DIMS(side, side), "sums of ones");
    for (int64_t i = 0; i < sums->size; i++) sums->at[i].value = LENGTH;
    sums->array = wv_matmul(scope, wv_ones(scope, WV_DIMS(side, LENGTH), key.dtype),
                            wv_ones(scope, WV_DIMS(LENGTH, side), key.dtype));
    verify(sums);
  }
}

static void mixed_types(case_key key) {
  (void)key;
  check(WV_INT8, WV_FLOAT32, thin[2], DENSE, DENSE);
  check(WV_UINT8, WV_INT8, thin[2], DENSE, DENSE);
  check(WV_FLOAT32, WV_COMPLEX64, thin[2], DENSE, DENSE);
}

static void add_typed(void (*run)(case_key), const char *name, wv_dtype a, wv_dtype b, int index,
                      const char *how, bool small) {
  add_case(small_if(small), run, (case_key){a, index, (int)b}, "matmul/%s/%s%s%s/%s", name, dtypes[a].name,
           a == b ? "" : "_", a == b ? "" : dtypes[b].name, how);
}

static void add_pair(wv_dtype a, wv_dtype b, int turn) {
  static const char *const forms[] = {"nn", "nt", "tn", "tt"};
  const bool common = a == b && (a == WV_FLOAT32 || is_half(a));
  const bool small = common || a == WV_INT8 || a == WV_COMPLEX64;
  /* On a GPU, the unsigned types have the kernels of the signed ones. */
  if (settings.thrifty && a >= WV_UINT8 && a <= WV_UINT64) return;
  for (int how = DENSE; how <= TRANSPOSED; how++)
    if (!settings.thrifty || common || how == turn % 2)
      add_typed(thin_products, "thin", a, b, how, forms[how], small);
  for (int form = 0; form < 4; form++)
    if (!settings.thrifty || form == turn % 4 || (common && (a == WV_FLOAT32 || form == 3 - turn % 4)))
      add_typed(square_products, "square", a, b, form, forms[form], small);
}

void add_product_cases(void) {
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    add_pair(dtype, dtype, dtype - (dtype == WV_BFLOAT16 ? 2 : 0));
  add_pair(WV_FLOAT32, WV_BFLOAT16, 0);
  add_pair(WV_FLOAT16, WV_FLOAT32, 1);
  add_pair(WV_FLOAT16, WV_BFLOAT16, 3);
  for (int how = REVERSED; how <= PADDED; how++)
    for (wv_dtype dtype = WV_BFLOAT16; dtype <= (settings.thrifty ? WV_FLOAT32 : WV_COMPLEX64); dtype++)
      add_typed(odd_layouts, "layout", dtype, dtype, how, layout_names[how], dtype == WV_FLOAT32);
  for (wv_dtype dtype = WV_BFLOAT16; dtype <= WV_FLOAT32; dtype++) {
    const char *name = dtypes[dtype].name;
    add_case(ALSO_SMALL, large_tiles, (case_key){dtype, 0, 2}, "matmul/large_tiles/%s", name);
    for (int i = 0; i < COUNT_OF(tiled) - (dtype == WV_FLOAT32); i++)
      add_case(small_if(i < 4), tile_shapes, (case_key){dtype, i, i == 3 ? 2 : i % 2}, "matmul/tiles/%s/%d",
               name, i);
    add_case(FULL_ONLY, tiny_sums, (case_key){dtype, dtype == WV_FLOAT32 ? DENSE : TRANSPOSED, 0},
             "matmul/tiny_sums/%s", name);
    add_case(ALSO_SMALL, growing_cache, (case_key){.dtype = dtype}, "matmul/growing_cache/%s", name);
    add_case(ALSO_SMALL, special_values, (case_key){.dtype = dtype}, "matmul/special_values/%s", name);
  }
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_BFLOAT16; dtype++)
    add_case(ALSO_SMALL, long_sums, (case_key){.dtype = dtype}, "matmul/long_sums/%s", dtypes[dtype].name);
  for (int how = DENSE; how <= REVERSED; how++)
    add_case(small_if(how == DENSE), batches, (case_key){WV_FLOAT32, how, 0}, "matmul/batches/%s",
             layout_names[how]);
  add_case(ALSO_SMALL, vectors, (case_key){.dtype = WV_FLOAT32}, "matmul/vectors");
  add_case(ALSO_SMALL, empty, (case_key){.dtype = WV_FLOAT32}, "matmul/empty/float32");
  add_case(FULL_ONLY, empty, (case_key){.dtype = WV_BOOL}, "matmul/empty/bool");
  add_case(FULL_ONLY, mixed_types, (case_key){0}, "matmul/mixed_types");
}
