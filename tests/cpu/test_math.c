/* The hand-written math against the C library in double precision, and the sameness of a step's bits in a
 * chain, in its own loop and at every place in a vector. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "backend/cpu/native/program.h"
#include "launch.h"

#define COUNT 300007

static const float specials[] = {0,        -0.0F,   INFINITY,  -INFINITY, NAN,       FLT_MAX,
                                 -FLT_MAX, FLT_MIN, 0x1p-149F, 88.72283F, 88.72284F, -87.3F,
                                 -103.9F,  -104,    7.5F,      9.1F,      1,         -1};
#define SPECIALS (sizeof specials / sizeof *specials)

static float input(size_t i, int which) {
  if (i < SPECIALS * SPECIALS) return specials[which ? i / SPECIALS : i % SPECIALS];
  const uint32_t bits = which ? random_below(UINT32_MAX) : (uint32_t)i * (UINT32_MAX / COUNT);
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool same(float a, float b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }

/* The store is step `arity` + 1. With `hoisted`, the result is repeated along a second dimension, so that the
 * step runs in its own loop and not in a chain. */
static test_launch *apply(wvi_op op, wv_dtype dtype, bool hoisted, const test_launch *like) {
  test_launch *t = launch_create(1 + hoisted, 0, (int64_t[]){COUNT, 8});
  for (int a = 0; a < wvi_ops[op].arity; a++) {
    float *in = data_of(t, add_load(t, WV_FLOAT32, (int64_t[]){1, 0}));
    for (size_t i = 0; i < COUNT; i++) in[i] = like ? ((float *)data_of(like, a))[i] : input(i, a);
  }
  add_store(t, add_step(t, op, dtype, 0, 1, 2), WV_FLOAT32, NULL);
  launch_run(t, 1);
  return t;
}

/* In units in the last place of a float32. */
static double error_of(float got, double exact) {
  const float nearest = (float)exact;
  if (!isfinite(exact) || exact == 0) return same(got, nearest) ? 0 : INFINITY;
  if (same(got, nearest) && isinf(got)) return 0;
  const double near_overflow = isinf(got) ? copysign(0x1p128, got) : got;
  return fabs(near_overflow - exact) / fmax(ldexp(1, ilogb(exact) - 23), 0x1p-149);
}

static void check_error(wvi_op op, wv_dtype dtype, double (*exact)(double, double), double limit) {
  test_launch *t = apply(op, dtype, false, NULL);
  const int arity = wvi_ops[op].arity;
  const float *a = data_of(t, 0), *b = data_of(t, arity - 1), *out = data_of(t, arity + 1);
  for (size_t i = 0; i < COUNT; i++) {
    const double error = error_of(out[i], exact(a[i], b[i]));
    if (!(error <= limit))
      fail_msg("%s(%a, %a) is %a, %g ULP off", wvi_ops[op].name, a[i], b[i], out[i], error);
  }
  launch_destroy(t);
}

static double exact_exp(double a, double b) { return (void)b, exp(a); }
static double exact_tanh(double a, double b) { return (void)b, tanh(a); }
static double exact_log(double a, double b) { return (void)b, log(a); }
static double exact_log1p(double a, double b) { return (void)b, log1p(a); }
static double exact_sin(double a, double b) { return (void)b, sin(a); }
static double exact_cos(double a, double b) { return (void)b, cos(a); }
static double exact_erf(double a, double b) { return (void)b, erf(a); }
static double exact_erfc(double a, double b) { return (void)b, erfc(a); }
static double exact_sigmoid(double a, double b) { return (void)b, 1 / (1 + exp(-a)); }
static double exact_divide(double a, double b) { return a / b; }

/* Over evenly spaced bit patterns. `log` and `erf` have tighter limits than in float64. */
static void float32_math_is_within_its_limits(void **state) {
  (void)state;
  check_error(WVI_OP_EXP, WV_FLOAT32, exact_exp, 1.1);
  check_error(WVI_OP_TANH, WV_FLOAT32, exact_tanh, 2.6);
  check_error(WVI_OP_LOG, WV_FLOAT32, exact_log, 1.1);
  check_error(WVI_OP_LOG1P, WV_FLOAT32, exact_log1p, 1.5);
  check_error(WVI_OP_SIN, WV_FLOAT32, exact_sin, 2.6);
  check_error(WVI_OP_COS, WV_FLOAT32, exact_cos, 2.6);
  check_error(WVI_OP_ERF, WV_FLOAT32, exact_erf, 1.5);
  check_error(WVI_OP_ERFC, WV_FLOAT32, exact_erfc, 8);
  check_error(WVI_OP_SIGMOID, WV_FLOAT32, exact_sigmoid, 2.6);
}

/* 128 ULP is a relative error of 2^-16 at most. */
static void math_for_16_bits_is_within_its_limit(void **state) {
  (void)state;
  check_error(WVI_OP_EXP, WV_BFLOAT16, exact_exp, 128);
  check_error(WVI_OP_TANH, WV_BFLOAT16, exact_tanh, 128);
  check_error(WVI_OP_DIVIDE, WV_BFLOAT16, exact_divide, 128);
}

static void a_step_has_the_same_bits_in_a_chain_and_hoisted(void **state) {
  (void)state;
  static const wvi_op ops[] = {WVI_OP_EXP,     WVI_OP_TANH, WVI_OP_DIVIDE, WVI_OP_MAXIMUM,
                               WVI_OP_MINIMUM, WVI_OP_FMA,  WVI_OP_NARROW, WVI_OP_SIN};
  static const wv_dtype dtypes[] = {WV_FLOAT32, WV_BFLOAT16, WV_FLOAT16};
  for (size_t n = 0; n < sizeof ops / sizeof *ops; n++)
    for (int d = ops[n] == WVI_OP_NARROW; d < (ops[n] == WVI_OP_NARROW ? 3 : n < 3 ? 2 : 1); d++) {
      test_launch *t = apply(ops[n], dtypes[d], false, NULL), *hoisted = apply(ops[n], dtypes[d], true, t);
      const float *a = data_of(t, wvi_ops[ops[n]].arity + 1),
                  *b = data_of(hoisted, wvi_ops[ops[n]].arity + 1);
      for (size_t i = 0; i < COUNT; i++)
        if (!same(a[i], b[8 * i])) fail_msg("%s at %zu: %a and %a", wvi_ops[ops[n]].name, i, a[i], b[8 * i]);
      launch_destroy(t);
      launch_destroy(hoisted);
    }
}

static void complex_products_are_not_fused_and_magnitudes_do_not_overflow(void **state) {
  (void)state;
  test_launch *t = launch_create(1, 0, (int64_t[]){COUNT});
  const int a = add_load(t, WV_COMPLEX64, NULL);
  const int product =
      add_step(t, WVI_OP_MULTIPLY, WV_COMPLEX64, a, add_step(t, WVI_OP_CONJUGATE, WV_COMPLEX64, a, 0, 0), 0);
  const int magnitude = add_step(t, WVI_OP_ABS, WV_FLOAT32, a, 0, 0);
  const float *products = data_of(t, add_store(t, product, WV_COMPLEX64, NULL));
  const float *magnitudes = data_of(t, add_store(t, magnitude, WV_FLOAT32, NULL));
  float *in = data_of(t, a);
  for (size_t i = 0; i < COUNT; i++)
    in[2 * i] = input(i, 0), in[2 * i + 1] = i % 2 && i > 999 ? in[2 * i] * 0.7F : input(i, 1);
  launch_run(t, 1);
  for (size_t i = 0; i < COUNT; i++) {
    const float re = in[2 * i], im = in[2 * i + 1];
    if (isfinite(re * im)) assert_true(products[2 * i + 1] == 0);
    /* A signalling NaN beside an infinity may give either. */
    if (i < SPECIALS * SPECIALS || !isnan(re + im))
      assert_true(error_of(magnitudes[i], hypot((double)re, (double)im)) <= 1.5);
  }
  launch_destroy(t);
}

/* The limit is in units in the last place of a float64. */
static bool is_within(double got, long double exact, long double limit) {
  return isfinite((double)exact) && exact != 0
             ? fabsl(got - exact) <= limit * fmaxl(ldexpl(1, ilogbl(exact) - 52), 0x1p-1074L)
             : same((float)got, (float)exact) && !isinf(got) == !isinf((double)exact);
}

/* Every pair of special values. Then whole exponents and others in turn, so that a vector has both, with
 * bases of either sign whose powers go from underflow to overflow. */
static void power_input(size_t i, int range, double *out_base, double *out_exponent) {
  *out_base = input(i, 0), *out_exponent = input(i, 1);
  if (i < SPECIALS * SPECIALS) return;
  const double unit = random_below(UINT32_MAX) * 0x1p-31 - 1;
  *out_exponent = i % 3 ? (double)random_below(141) - 70 : ldexp(unit, (int)random_below(12));
  if (i % 7 == 0) *out_exponent = ((double)random_below(13) - 4) / 2;
  const double size = exp2((random_below(UINT32_MAX) * 0x1p-31 - 1) * range / fmax(fabs(*out_exponent), 1));
  *out_base = i % 16 == 0 ? specials[random_below(SPECIALS)] : random_below(4) ? size : -size;
}

/* The launch of a binary op, whose second operand is a scalar if `scalar` is not NaN. */
static test_launch *apply_to_pairs(wvi_op op, wv_dtype dtype,
                                   void (*pair_at)(size_t, int, double *, double *), double scalar) {
  test_launch *t = launch_create(1, 0, (int64_t[]){COUNT});
  const int a = add_load(t, dtype, NULL), b = add_load(t, dtype, (int64_t[]){isnan(scalar) ? 1 : 0});
  add_store(t, add_step(t, op, dtype, a, b, 0), dtype, NULL);
  for (size_t i = 0; i < COUNT; i++) {
    double given[2];
    pair_at(i, dtype == WV_FLOAT32 ? 155 : 1080, &given[0], &given[1]);
    if (!isnan(scalar)) given[1] = scalar;
    for (int k = 0; k < (isnan(scalar) || !i ? 2 : 1); k++)
      if (dtype == WV_FLOAT32)
        ((float *)data_of(t, k))[i] = (float)given[k];
      else
        ((double *)data_of(t, k))[i] = given[k];
  }
  launch_run(t, 1);
  return t;
}

static double element(const test_launch *t, wv_dtype dtype, int step, size_t i) {
  return dtype == WV_FLOAT32 ? ((float *)data_of(t, step))[i] : ((double *)data_of(t, step))[i];
}

static double random_unit(void) {
  return random_below(UINT32_MAX) * 0x1p-31 + random_below(UINT32_MAX) * 0x1p-63 - 1;
}

/* In turn: any size; around where exp overflows and underflows; small numbers; those near 1 and 2; and those
 * near a multiple of pi / 2. */
static double any_number(size_t i, int range) {
  const double unit = random_unit();
  switch (i % 6) {
  case 0: return ldexp(unit, (int)random_below(2 * (uint32_t)range) - range);
  case 1: return unit * 0.7 * range;
  case 2: return ldexp(unit, 5 - (int)random_below(12));
  case 3: return 1 + random_below(2) + ldexp(unit, -(int)random_below(54));
  case 4: return round(ldexp(unit, (int)random_below(44))) * 1.5707963267948966;
  default: return unit * 2;
  }
}

static void function_input(size_t i, int range, double *out_a, double *out_b) {
  *out_a = input(i, 0), *out_b = input(i, 1);
  if (i < SPECIALS * SPECIALS) return;
  *out_a = any_number(i, range);
  *out_b = i % 5 ? *out_a * random_unit() * 3 : any_number(i / 5, range);
}

static long double sigmoidl(long double a) { return 1 / (1 + expl(-a)); }

/* By Newton's method, which closes in from the side of 0. */
static long double erfinvl(long double a) {
  const long double size = fabsl(a);
  if (!(size < 1)) return size == 1 ? a * INFINITY : NAN;
  long double y = 0, step;
  do {
    step = (size < 0.5 ? size - erfl(y) : erfcl(y) - (1 - size)) * expl(y * y) * 0.886226925452758013649L;
    y += step;
  } while (step > y * 1e-12L);
  return copysignl(y, a);
}

static bool is_near(double got, long double exact, wv_dtype dtype, double limit) {
  return dtype == WV_FLOAT64 ? is_within(got, exact, limit) : error_of((float)got, (double)exact) <= limit;
}

static void functions_are_within_their_limits(void **state) {
  (void)state;
  static const struct {
    wvi_op op;
    long double (*exact)(long double);
    double limit;
  } functions[] = {
      {WVI_OP_EXP, expl, 1.1},         {WVI_OP_LOG, logl, 1.5},       {WVI_OP_LOG1P, log1pl, 1.5},
      {WVI_OP_ERF, erfl, 2},           {WVI_OP_CBRT, cbrtl, 1},       {WVI_OP_EXPM1, expm1l, 2.6},
      {WVI_OP_LOG2, log2l, 2.6},       {WVI_OP_LOG10, log10l, 2.6},   {WVI_OP_SIN, sinl, 2.6},
      {WVI_OP_COS, cosl, 2.6},         {WVI_OP_TAN, tanl, 4},         {WVI_OP_ARCSIN, asinl, 2.6},
      {WVI_OP_ARCCOS, acosl, 2.6},     {WVI_OP_ARCTAN, atanl, 2.6},   {WVI_OP_ARCTAN2, NULL, 2.6},
      {WVI_OP_SINH, sinhl, 2.6},       {WVI_OP_COSH, coshl, 2.6},     {WVI_OP_TANH, tanhl, 2.6},
      {WVI_OP_ARCSINH, asinhl, 2.6},   {WVI_OP_ARCCOSH, acoshl, 2.6}, {WVI_OP_ARCTANH, atanhl, 2.6},
      {WVI_OP_SIGMOID, sigmoidl, 2.6}, {WVI_OP_ERFC, erfcl, 8},       {WVI_OP_ERFINV, erfinvl, 8},
      {WVI_OP_LGAMMA, lgammal, 8}};
  for (size_t n = 0; n < 2 * sizeof functions / sizeof *functions; n++) {
    const wv_dtype dtype = n % 2 ? WV_FLOAT32 : WV_FLOAT64;
    const wvi_op op = functions[n / 2].op;
    test_launch *t = apply_to_pairs(op, dtype, function_input, NAN);
    for (size_t i = 0; i < COUNT; i += op == WVI_OP_ERFINV && i > 999 ? 11 : 1) {
      const double a = element(t, dtype, 0, i), b = element(t, dtype, 1, i), got = element(t, dtype, 3, i);
      const long double exact = op == WVI_OP_ARCTAN2 ? atan2l(a, b) : functions[n / 2].exact(a);
      if (!is_near(got, exact, dtype, functions[n / 2].limit))
        fail_msg("%s of %a (and %a) is %a, not %La", wvi_ops[op].name, a, b, got, exact);
    }
    launch_destroy(t);
  }
}

/* The first operand is the exact result's image under `inverse`. */
static void check_exact(wvi_op op, wv_dtype dtype, long double (*inverse)(long double), int first, int last) {
  test_launch *t = launch_create(1, 0, (int64_t[]){last - first + 1});
  const int load = add_load(t, dtype, NULL);
  add_store(t, add_step(t, op, dtype, load, 0, 0), dtype, NULL);
  for (int n = first; n <= last; n++)
    if (dtype == WV_FLOAT32)
      ((float *)data_of(t, load))[n - first] = (float)inverse(n);
    else
      ((double *)data_of(t, load))[n - first] = (double)inverse(n);
  launch_run(t, 1);
  for (int n = first; n <= last; n++)
    if (element(t, dtype, 2, (size_t)(n - first)) != n)
      fail_msg("%s is %.17g, not %d", wvi_ops[op].name, element(t, dtype, 2, (size_t)(n - first)), n);
  launch_destroy(t);
}

static long double ten_to(long double n) { return powl(10, n); }
static long double cube(long double n) { return n * n * n; }

static void results_that_a_float_can_hold_are_exact(void **state) {
  (void)state;
  check_exact(WVI_OP_LOG2, WV_FLOAT32, exp2l, -149, 127);
  check_exact(WVI_OP_LOG2, WV_FLOAT64, exp2l, -1074, 1023);
  check_exact(WVI_OP_LOG10, WV_FLOAT32, ten_to, -37, 38);
  check_exact(WVI_OP_LOG10, WV_FLOAT64, ten_to, -307, 308);
  check_exact(WVI_OP_CBRT, WV_FLOAT32, cube, -256, 256);
  check_exact(WVI_OP_CBRT, WV_FLOAT64, cube, -200000, 200000);
}

/* A root's fourth power to an exponent in quarters; and 2 to every exponent. */
static void exact_power_input(size_t i, int range, double *out_base, double *out_exponent) {
  *out_base = i % 8 ? pow(2 + random_below(1U << (1 + random_below(range > 999 ? 13 : 6))), 4) : 2;
  *out_exponent =
      i % 8 ? random_below(1U << random_below(6)) / 4.0 : (double)random_below(2 * (uint32_t)range) - range;
}

static void powers_that_a_float_can_hold_are_exact(void **state) {
  (void)state;
  for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_FLOAT64; dtype++) {
    test_launch *t = apply_to_pairs(WVI_OP_POWER, dtype, exact_power_input, NAN);
    size_t checked = 0;
    for (size_t i = 0; i < COUNT; i++) {
      const double a = element(t, dtype, 0, i), b = element(t, dtype, 1, i), got = element(t, dtype, 3, i);
      long double exact = a == 2 ? ldexpl(1, (int)b) : 1;
      for (int k = 0; a != 2 && k < 4 * b; k++) exact *= sqrt(sqrt(a));
      if ((a != 2 && exact > 0x1p60) || exact != (dtype == WV_FLOAT32 ? (float)exact : (double)exact))
        continue;
      if (got != exact) fail_msg("%a to the power %a is %a, not %La", a, b, got, exact);
      checked++;
    }
    assert_true(checked > COUNT / 4);
    launch_destroy(t);
  }
}

static void powers_are_within_their_limits(void **state) {
  (void)state;
  static const double scalars[] = {NAN, 2, 3, 0.5, -1.5, 6, -2, 2.2, 63, -300.3};
  for (size_t n = 0; n < 2 * sizeof scalars / sizeof *scalars; n++) {
    const wv_dtype dtype = n % 2 ? WV_FLOAT32 : WV_FLOAT64;
    test_launch *t = apply_to_pairs(WVI_OP_POWER, dtype, power_input, scalars[n / 2]);
    for (size_t i = 0; i < COUNT; i += n < 2 ? 1 : 7) {
      const double a = element(t, dtype, 0, i), b = element(t, dtype, 1, n < 2 ? i : 0),
                   got = element(t, dtype, 3, i);
      const long double exact = powl(a, b);
      if (!is_near(got, exact, dtype, 1)) fail_msg("%a to the power %a is %a, not %La", a, b, got, exact);
    }
    launch_destroy(t);
  }
}

/* Special pairs, then quotients of every size, of which many are nearly whole. */
static void remainder_input(size_t i, int range, double *out_dividend, double *out_divisor) {
  *out_dividend = input(i, 0), *out_divisor = input(i, 1);
  if (i < SPECIALS * SPECIALS) return;
  const double quotient = ldexp(random_below(UINT32_MAX) * 0x1p-31 - 1, (int)random_below(60) - 4);
  *out_divisor =
      ldexp(random_below(UINT32_MAX) * 0x1.000001p-31 - 1, (int)random_below(2 * (uint32_t)range) - range);
  *out_dividend = *out_divisor * (i % 2 ? round(quotient) : quotient);
}

static void remainders_are_exact(void **state) {
  (void)state;
  for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_FLOAT64; dtype++) {
    test_launch *t = apply_to_pairs(WVI_OP_REMAINDER, dtype, remainder_input, NAN);
    for (size_t i = 0; i < COUNT; i++) {
      const double a = element(t, dtype, 0, i), b = element(t, dtype, 1, i), got = element(t, dtype, 3, i);
      double exact = fmod(a, b);
      exact = exact == 0 ? copysign(0, b) : (exact < 0) != (b < 0) ? exact + b : exact;
      if (dtype == WV_FLOAT32) exact = (float)exact;
      if (isnan(exact) ? !isnan(got) : got != exact || !signbit(got) != !signbit(exact))
        fail_msg("%a modulo %a is %a, not %a", a, b, got, exact);
    }
    launch_destroy(t);
  }
}

/* Where the quotient is small, a long double holds its whole part exactly. */
static void floored_quotients_are_exact(void **state) {
  (void)state;
  for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_FLOAT64; dtype++) {
    test_launch *t = apply_to_pairs(WVI_OP_FLOOR_DIVIDE, dtype, remainder_input, NAN);
    for (size_t i = 0; i < COUNT; i++) {
      const double a = element(t, dtype, 0, i), b = element(t, dtype, 1, i), got = element(t, dtype, 3, i);
      if (!(fabs(a / b) < (dtype == WV_FLOAT32 ? 0x1p21 : 0x1p50))) continue;
      const long double rest = fmodl(a, b);
      long double exact = roundl((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
      if (exact == 0) exact = copysign(0, a / b);
      if (got != exact || !signbit(got) != !signbit(exact))
        fail_msg("%a over %a is %a, not %La", a, b, got, exact);
    }
    launch_destroy(t);
  }
}

__extension__ typedef __int128 wide;

static wide integer_at(const void *data, size_t i, wv_dtype dtype) {
  const size_t size = wvi_dtypes[dtype].size;
  uint64_t bits = 0;
  memcpy(&bits, (const char *)data + i * size, size);
  return dtype < WV_UINT8 && bits >> (8 * size - 1) ? bits - ((wide)1 << 8 * size) : bits;
}

/* Every byte; or else small numbers, those around each power of two, and random ones. */
static void fill_integers(char *data, size_t count, size_t size) {
  for (size_t i = 0; i < count; i++) {
    const uint64_t near = ((uint64_t)1 << i / 6 % 64) + i % 3 - 1;
    const uint64_t random = ((uint64_t)random_below(UINT32_MAX) << 32 | random_below(UINT32_MAX)) >> i % 64;
    memcpy(data + i * size, &(uint64_t){size == 1 ? i : i >= 384 ? random : i % 6 < 3 ? near : -near}, size);
  }
}

static void integers_divide_exactly_by_one_divisor_for_each_line(void **state) {
  (void)state;
  enum { SIDE = 515 };
  for (wv_dtype dtype = WV_INT8; dtype <= WV_UINT64; dtype++) {
    const size_t size = wvi_dtypes[dtype].size;
    test_launch *t = launch_create(2, 0, (int64_t[]){SIDE, SIDE});
    const int a = add_load(t, dtype, (int64_t[]){0, 1}), b = add_load(t, dtype, (int64_t[]){1, 0});
    const int steps[] = {add_step(t, WVI_OP_FLOOR_DIVIDE, dtype, a, b, 0),
                         add_step(t, WVI_OP_REMAINDER, dtype, a, b, 0)};
    const char *quotients = data_of(t, add_store(t, steps[0], dtype, NULL));
    const char *remainders = data_of(t, add_store(t, steps[1], dtype, NULL));
    fill_integers(data_of(t, a), SIDE, size);
    fill_integers(data_of(t, b), SIDE, size);
    launch_run(t, 1);
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++) {
      const wide n = integer_at(data_of(t, a), i % SIDE, dtype),
                 d = integer_at(data_of(t, b), i / SIDE, dtype);
      const wide quotient = d ? n / d - (n % d && (n < 0) != (d < 0)) : 0;
      if (memcmp(quotients + i * size, &(uint64_t){(uint64_t)quotient}, size) != 0 ||
          integer_at(remainders, i, dtype) != (d ? n - quotient * d : 0))
        fail_msg("%s: %lld by %lld", wv_dtype_name(dtype), (long long)n, (long long)d);
    }
    launch_destroy(t);
  }
}

/* As one loop, this takes the compiler so long that it would be given up as hung. */
static void a_long_run_of_functions_is_several_native_loops(void **state) {
  (void)state;
  test_launch *t = launch_create(1, 0, (int64_t[]){4096});
  int value = add_load(t, WV_FLOAT64, NULL);
  for (int i = 0; i < 200; i++)
    value = add_step(t, i % 2 ? WVI_OP_TANH : WVI_OP_ERF, WV_FLOAT64, value, 0, 0);
  add_store(t, value, WV_FLOAT64, NULL);
  wvi_tile_program tiled;
  assert_int_equal(wvi_program_create(&t->launch, &tiled), WV_OK);
  wvi_native_program *native = wvi_native_program_create(&tiled, 2);
  assert_non_null(native);
  assert_in_range(native->call_count, 10, 40);
  wvi_native_program_destroy(native);
  wvi_program_destroy(&tiled);
  launch_destroy(t);
}

int main(void) {
  if (variant_is_missing()) return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(float32_math_is_within_its_limits),
      cmocka_unit_test(functions_are_within_their_limits),
      cmocka_unit_test(results_that_a_float_can_hold_are_exact),
      cmocka_unit_test(powers_that_a_float_can_hold_are_exact),
      cmocka_unit_test(powers_are_within_their_limits),
      cmocka_unit_test(a_long_run_of_functions_is_several_native_loops),
      cmocka_unit_test(remainders_are_exact),
      cmocka_unit_test(floored_quotients_are_exact),
      cmocka_unit_test(integers_divide_exactly_by_one_divisor_for_each_line),
      cmocka_unit_test(math_for_16_bits_is_within_its_limit),
      cmocka_unit_test(a_step_has_the_same_bits_in_a_chain_and_hoisted),
      cmocka_unit_test(complex_products_are_not_fused_and_magnitudes_do_not_overflow)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
