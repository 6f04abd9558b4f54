/* Random numbers: the generator against its published vectors, and each op against its definition and its
 * distribution. */
#include "tests/conformance/twin.h"

#include <math.h>
#include <string.h>

#define SEED UINT64_C(0x9e3779b97f4a7c15)

static wv_array *key(void) { return wv_random_key(scope, SEED); }
static int64_t sample_size(void) { return settings.small ? 3000 : 40000; }
static uint64_t second_word(int64_t i) { return oracle_threefry(SEED, (uint64_t)i + (UINT64_C(1) << 62)); }

static double *values_of(wv_array *a) {
  double *values = scratch(wv_size(a), sizeof *values);
  (void)succeeded(wv_read(a, values, (size_t)wv_size(a), WV_FLOAT64), "read");
  return values;
}

/* The known answers of Random123 for threefry2x32 with 20 rounds, with word 0 in the lower half. */
static void published_vectors(case_key unused) {
  (void)unused;
  static const struct {
    uint64_t counter, key, result;
  } vectors[] = {{0, 0, 0x99ba4efe6b200159},
                 {UINT64_MAX, UINT64_MAX, 0xbb002be71cb996fc},
                 {0x85a308d3243f6a88, 0x0370734413198a2e, 0x483df7a0c4923a9c}};
  for (int i = 0; i < COUNT_OF(vectors); i++) {
    if (oracle_threefry(vectors[i].key, vectors[i].counter) != vectors[i].result)
      report("the oracle misses vector %d", i);
    wv_array *keys[] = {wv_random_key(scope, vectors[i].key),
                        wv_from_host(scope, &vectors[i].key, WV_NO_DIMS, WV_UINT64)};
    for (int k = 0; k < 2; k++)
      verify(twin_claim("fold_in", wv_random_fold_in(scope, keys[k], ~vectors[i].counter),
                        LISTED(WV_UINT64, WV_NO_DIMS, vectors[i].result)));
  }
  wv_array *keys[3];
  (void)succeeded(wv_random_split(scope, key(), 3, keys), "split");
  for (uint64_t i = 0; i < 3; i++)
    verify(twin_claim("split", keys[i], LISTED(WV_UINT64, WV_NO_DIMS, oracle_threefry(SEED, ~i))));
}

static void bits(case_key k) {
  twin *t = twin_new(k.dtype, WV_DIMS(7, 131), "bits");
  for (int64_t i = 0; i < t->size; i++)
    t->at[i].value = oracle_threefry(SEED, (uint64_t)i) & UINT64_MAX >> (64 - 8 * dtypes[k.dtype].size);
  t->array = wv_random_bits(scope, key(), t->shape, k.dtype);
  verify(twin_contiguous(twin_transpose(t, WV_ALL_AXES)));
  verify(t);
}

/* Kolmogorov and Smirnov's statistic at 40 points, against its critical value for one in a million. */
static void check_distribution(wv_array *a, double (*below)(double), double from, double to,
                               double rounding) {
  const double *values = values_of(a), count = (double)wv_size(a);
  for (int point = 0; point <= 40; point++) {
    const double edge = from + (to - from) * point / 40;
    int64_t seen = 0;
    for (int64_t i = 0; i < wv_size(a); i++) seen += values[i] < edge;
    if (fabs((double)seen / count - below(edge)) > 2.7 / sqrt(count) + rounding)
      report("%g of the values are below %g, not %g", (double)seen / count, edge, below(edge));
  }
}

static void check_same_bits_as_cpu(wv_array *a, wv_array *(*make)(wv_scope *, wv_dtype)) {
  if (strcmp(settings.device, "reference") == 0) return; /* it has the oracle's logarithm and sine */
  wv_scope *host = wv_scope_open("cpu");
  wv_array *other = make(host, wv_dtype_of(a));
  /* Made backwards, each element falls in another lane. */
  other = wv_contiguous(host, wv_flip(host, other, WV_DIMS(0)));
  (void)succeeded(wv_eval(&other, 1), "eval");
  const char *mine = bytes_of(a, "values"), *its = bytes_of(wv_flip(host, other, WV_DIMS(0)), "values");
  if (mine && its && memcmp(mine, its, (size_t)wv_size(a) * wv_dtype_size(wv_dtype_of(a))) != 0)
    report("the CPU gives other bits");
  (void)wv_scope_close(host);
}

static wv_array *make_uniform(wv_scope *s, wv_dtype dtype) {
  return wv_random_uniform(s, wv_random_key(s, SEED), -1.5, 6, WV_DIMS(sample_size()), dtype);
}

static double uniform_below(double x) { return (x + 1.5) / 7.5; }

static void uniform(case_key k) {
  const int digits = k.dtype == WV_BFLOAT16  ? 8
                     : k.dtype == WV_FLOAT16 ? 11
                     : k.dtype == WV_FLOAT32 ? 24
                                             : 53;
  twin *unit = twin_new(k.dtype, WV_DIMS(sample_size()), "uniform");
  for (int64_t i = 0; i < unit->size; i++)
    unit->at[i].value = ldexpl(oracle_threefry(SEED, (uint64_t)i) >> (64 - digits), -digits);
  unit->array = wv_random_uniform(scope, key(), 0, 1, unit->shape, k.dtype);
  verify(unit);
  wv_array *wide = make_uniform(scope, k.dtype);
  check_distribution(wide, uniform_below, -1.5, 6, ldexp(1, -digits));
  check_same_bits_as_cpu(wide, make_uniform);
  /* Two neighbours apart, a quarter of the sums round to the upper end. */
  const double high = 1 + ldexp(4, -digits),
               *values = values_of(wv_random_uniform(scope, key(), 1, high, unit->shape, k.dtype));
  int64_t lower = 0, upper = 0;
  for (int64_t i = 0; i < unit->size; i++) {
    lower += values[i] == 1;
    upper += values[i] == 1 + ldexp(2, -digits);
  }
  if (lower + upper != unit->size || fabs((double)(lower - upper)) > 0.1 * (double)unit->size)
    report("of %d values in a range of two, %d are the first and %d the second", (int)unit->size, (int)lower,
           (int)upper);
}

static wv_array *make_normal(wv_scope *s, wv_dtype dtype) {
  return wv_random_normal(s, wv_random_key(s, SEED), WV_DIMS(sample_size()), dtype);
}

static double normal_below(double x) { return erfc(-x / sqrt(2)) / 2; }

static void normal(case_key k) {
  const bool wide = k.dtype == WV_FLOAT64;
  wv_array *a = make_normal(scope, k.dtype);
  const double *values = values_of(a), tolerance = wide ? 1e-15 : k.dtype == WV_FLOAT32 ? 5e-7 : 4e-3;
  for (int64_t i = 0; i < wv_size(a); i++) {
    const uint64_t word = oracle_threefry(SEED, (uint64_t)i);
    const long double unit =
        wide ? ldexp((double)(word >> 1 | 1), -63) : ldexpf((float)(word >> 33 | 1), -31);
    const long double turn = wide ? ldexpl((int64_t)second_word(i), -64) : ldexpl((int32_t)word, -32);
    const double expected = (double)(sqrtl(-2 * logl(unit)) * sinl(M_PIl * turn));
    if (fabs(values[i] - expected) <= tolerance * fabs(expected) + (k.dtype == WV_FLOAT16 ? 6e-8 : 0))
      continue;
    report("value %d is %.17g, not %.17g", (int)i, values[i], expected);
    break;
  }
  check_distribution(a, normal_below, -4, 4, tolerance);
  check_same_bits_as_cpu(a, make_normal);
}

static void randint(case_key k) {
  static const int64_t ranges[][2] = {
      {-128, 128}, {3, 10}, {0, INT64_C(1) << 32}, {INT64_MIN, INT64_MAX / 3}};
  const int64_t low = ranges[k.index][0], high = ranges[k.index][1];
  const unsigned __int128 span = (uint64_t)high - (uint64_t)low;
  twin *t = twin_new(k.dtype, WV_DIMS(1000), "randint");
  for (int64_t i = 0; i < t->size; i++) {
    const unsigned __int128 finer = span >> 32 ? span * second_word(i) >> 64 : 0;
    t->at[i].value =
        (int64_t)((uint64_t)low + (uint64_t)((span * oracle_threefry(SEED, (uint64_t)i) + finer) >> 64));
  }
  t->array = wv_random_randint(scope, key(), low, high, t->shape, k.dtype);
  verify(t);
}

static void check_share(const char *what, int64_t seen, int64_t count, double probability) {
  if (fabs((double)seen - probability * (double)count) >
      5 * sqrt(probability * (1 - probability) * (double)count))
    report("%s: %d of %d for a probability of %g", what, (int)seen, (int)count, probability);
}

static void choices(case_key k) {
  const double chances[] = {0, 0.125, 0.625, 0.25, 1};
  const int64_t count = sample_size() / 4;
  wv_array *p = wv_astype(scope, wv_from_host(scope, chances, WV_DIMS(5, 1), WV_FLOAT64), k.dtype);
  const double *coins = values_of(wv_random_bernoulli(scope, key(), p, WV_DIMS(5, count)));
  wv_array *logits = wv_broadcast_to(scope, wv_log(scope, wv_slice(scope, p, 0, 0, 4, 1)), WV_DIMS(4, count));
  const double *picks = values_of(wv_random_categorical(scope, key(), logits, 0));
  for (int row = 0; row < 5; row++) {
    int64_t heads = 0, picked = 0;
    for (int64_t i = 0; i < count; i++) {
      heads += coins[row * count + i] == 1;
      picked += picks[i] == row;
    }
    check_share("bernoulli", heads, count, chances[row]);
    check_share("categorical", picked, count, row < 4 ? chances[row] : 0);
  }
}

static void permutation(case_key unused) {
  (void)unused;
  twin *order = twin_new(WV_INT64, WV_DIMS(300), "permutation");
  for (uint64_t i = 0; i < 300; i++) {
    int place = 0;
    for (uint64_t other = 0; other < 300; other++)
      place += oracle_threefry(SEED, other) < oracle_threefry(SEED, i);
    order->at[place].value = i;
  }
  order->array = wv_random_permutation(scope, key(), order->size);
  verify(order);
}

/* Dropout, and a sum of noise, store no random numbers. */
static void fusion(case_key unused) {
  (void)unused;
  wv_array *x = twin_input(WV_FLOAT32, WV_DIMS(3, 500), sample_moderate, DENSE)->array;
  wv_array *kept =
      wv_random_bernoulli(scope, wv_random_fold_in(scope, key(), 1), wv_float(scope, 0.9), wv_shape(x));
  wv_array *noisy =
      wv_add(scope, wv_multiply(scope, x, kept), wv_random_normal(scope, key(), wv_shape(x), WV_FLOAT32));
  const int64_t before = wv_stat(settings.device, WV_STAT_KERNELS_RUN);
  (void)succeeded(wv_eval(WV_ARRAYS(wv_sum(scope, noisy, WV_DIMS(1), false))), "eval");
  const int64_t kernels = wv_stat(settings.device, WV_STAT_KERNELS_RUN) - before;
  if (kernels != 1 && !settings.unfused) report("%d kernels ran", (int)kernels);
}

void add_random_cases(void) {
  add_case(ALSO_SMALL, published_vectors, (case_key){0}, "random/published_vectors");
  add_case(ALSO_SMALL, permutation, (case_key){0}, "random/permutation");
  add_case(ALSO_SMALL, fusion, (case_key){0}, "random/fusion");
  for (wv_dtype dtype = settings.thrifty ? WV_UINT64 : WV_UINT8; dtype <= WV_UINT64; dtype++)
    add_case(ALSO_SMALL, bits, (case_key){.dtype = dtype}, "random/bits/%s", dtypes[dtype].name);
  for (wv_dtype dtype = settings.thrifty ? WV_BFLOAT16 : WV_FLOAT16; dtype <= WV_FLOAT64; dtype++) {
    const case_key k = {.dtype = dtype};
    add_case(small_if(dtype == WV_FLOAT32), uniform, k, "random/uniform/%s", dtypes[dtype].name);
    add_case(small_if(dtype >= WV_FLOAT32), normal, k, "random/normal/%s", dtypes[dtype].name);
    add_case(small_if(dtype == WV_FLOAT32), choices, k, "random/choices/%s", dtypes[dtype].name);
  }
  static const wv_dtype integers[] = {WV_INT8, WV_INT32, WV_UINT32, WV_INT64};
  for (int i = 0; i < COUNT_OF(integers); i++)
    add_case(small_if(i % 2), randint, (case_key){integers[i], i, 0}, "random/randint/%s",
             dtypes[integers[i]].name);
}
