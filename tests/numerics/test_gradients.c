/* The activations, and the slope of every elementwise function, against formulas in long double. */
#include "edges.h"

#define TWO_OVER_ROOT_PI 1.12837916709551257389615890312154517L
#define ROOT_HALF 0.707106781186547524400844362104849039L

static real logistic(real x) { return 1 / (1 + expl(-x)); }
static real logistic_slope(real x) { return logistic(x) * logistic(-x); }
static real tanh_argument(real x) { return TWO_OVER_ROOT_PI / ROOT_HALF * (x + 0.044715L * x * x * x); }
static real normal_cdf(real x) { return erfcl(-x * ROOT_HALF) / 2; }

/* An infinity stands for a number beyond every dtype, whose powers long double still holds. */
static real finite_form(real x) { return isinf(x) ? copysignl(1e700L, x) : x; }

static real if_positive(real x, real value) { return x > 0 ? value : NAN; }
static real if_finite(real x, real value) { return fabsl(x) < 1e400L ? value : NAN; }
static real bell(real x) { return TWO_OVER_ROOT_PI * expl(-x * x); }
static real tanh_argument_slope(real x) { return TWO_OVER_ROOT_PI / ROOT_HALF * (1 + 3 * 0.044715L * x * x); }

/* clang-format off */
#define SLOPES(X) \
  X(square, 2 * x) \
  X(sqrt, 0.5L / sqrtl(x)) \
  X(rsqrt, -0.5L / (x * sqrtl(x))) \
  X(reciprocal, -1 / (x * x)) \
  X(exp, expl(x)) \
  X(expm1, expl(x)) \
  X(log, if_positive(x, 1 / x)) \
  X(log2, if_positive(x, 1 / (x * logl(2)))) \
  X(log10, if_positive(x, 1 / (x * logl(10)))) \
  X(log1p, if_positive(1 + x, 1 / (1 + x))) \
  X(sin, if_finite(x, cosl(x))) \
  X(cos, if_finite(x, -sinl(x))) \
  X(tan, if_finite(x, powl(cosl(x), -2))) \
  X(arcsin, 1 / sqrtl((1 - x) * (1 + x))) \
  X(arccos, -1 / sqrtl((1 - x) * (1 + x))) \
  X(arctan, 1 / (1 + x * x)) \
  X(sinh, coshl(x)) \
  X(cosh, sinhl(x)) \
  X(tanh, powl(coshl(x), -2)) \
  X(arcsinh, 1 / hypotl(1, x)) \
  X(arccosh, if_positive(x - 1, 1 / sqrtl((x - 1) * (x + 1)))) \
  X(arctanh, if_positive(1 - fabsl(x), 1 / ((1 - x) * (1 + x)))) \
  X(erf, bell(x)) \
  X(erfc, -bell(x)) \
  X(sigmoid, logistic_slope(x)) \
  X(silu, logistic(x) + x * logistic_slope(x)) \
  X(gelu, normal_cdf(x) + x * ROOT_HALF / 2 * bell(x * ROOT_HALF)) \
  X(gelu_tanh, logistic(tanh_argument(x)) + x * logistic_slope(tanh_argument(x)) * tanh_argument_slope(x))

#define VALUES(X) \
  X(silu, x * logistic(x)) \
  X(gelu, x * normal_cdf(x)) \
  X(gelu_tanh, x * logistic(tanh_argument(x)))
/* clang-format on */

#define DEFINE_SLOPE(name, formula)                                                                          \
  static real slope_of_##name(real x) { return formula; }
#define DEFINE_VALUE(name, formula)                                                                          \
  static real value_of_##name(real x) { return formula; }
SLOPES(DEFINE_SLOPE)
VALUES(DEFINE_VALUE)

typedef struct {
  const char *name;
  wv_array *(*op)(wv_scope *, wv_array *);
  real (*oracle)(real);
} function;

static wv_array *slope(wv_array *y, wv_array *x) {
  wv_array *ones = wv_ones_like(s, y), *g = NULL;
  assert_ok(wv_vjp(s, &y, &ones, 1, &x, 1, &g));
  return g;
}

/* A formula may round its argument a few times, which matters far out in an exponential's tail. Where the
 * exponential itself is subnormal, its factor enlarges the error. */
static real allowance(const function *f, real x, wv_dtype dtype) {
  const real wanted = f->oracle(x), moved = fabsl(f->oracle(x + ulps(4, x, dtype)) - wanted);
  const bool has_tail = fabsl(x) > 1 && fabsl(wanted) < 0.1 && f->op != wv_sin && f->op != wv_cos;
  return ulps(20, wanted, dtype) + (has_tail ? moved + ulps(1024, 0, dtype) : 0) +
         (is_half(dtype) ? fabsl(wanted) * 0x1p-14 : 0);
}

static void check_functions(const function *functions, size_t count, bool slopes) {
  int wrong = 0;
  FOR_EACH_FLOAT(dtype) {
    real values[MAX_EDGES];
    const int size = edge_values(dtype, values);
    wv_array *x = array_of(values, WV_DIMS(size), dtype);
    for (const function *f = functions; f < functions + count; f++) {
      const double *got = elements_of(slopes ? slope(f->op(s, x), x) : f->op(s, x));
      for (int i = 0; i < size; i++) {
        const real at = finite_form(values[i]);
        if (is_near(got[i], f->oracle(at), allowance(f, at, dtype), dtype)) continue;
        print_error("%s at %s %Lg: %.17g, not %.17Lg\n", f->name, wv_dtype_name(dtype), values[i], got[i],
                    f->oracle(at));
        wrong++;
      }
    }
  }
  assert_int_equal(wrong, 0);
}

static void activations(void **state) {
#define LIST_VALUE(name, formula) {#name, wv_##name, value_of_##name},
  static const function functions[] = {VALUES(LIST_VALUE)};
  check_functions(functions, COUNT_OF(functions), false);
  assert_values(wv_gelu(s, VECTOR(float, WV_FLOAT32, INFINITY, NAN)), INFINITY, NAN);
}

static void slopes_of_one_argument(void **state) {
#define LIST_SLOPE(name, formula) {#name, wv_##name, slope_of_##name},
  static const function functions[] = {SLOPES(LIST_SLOPE)};
  check_functions(functions, COUNT_OF(functions), true);
}

static real curvature_of_sigmoid(real x) { return -logistic_slope(x) * tanhl(x / 2); }
static real curvature_of_tanh(real x) { return -2 * tanhl(x) * slope_of_tanh(x); }
static real curvature_of_silu(real x) { return 2 * logistic_slope(x) + x * curvature_of_sigmoid(x); }

static void higher_derivatives_of_the_gates(void **state) {
  static const function functions[] = {{"sigmoid", wv_sigmoid, curvature_of_sigmoid},
                                       {"tanh", wv_tanh, curvature_of_tanh},
                                       {"silu", wv_silu, curvature_of_silu}};
  for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_FLOAT64; dtype++) {
    real values[MAX_EDGES];
    const int size = edge_values(dtype, values);
    wv_array *x = array_of(values, WV_DIMS(size), dtype);
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
      const double *got = elements_of(slope(slope(f->op(s, x), x), x));
      for (int i = 0; i < size; i++) {
        const real at = finite_form(values[i]);
        if (!is_near(got[i], f->oracle(at), allowance(f, at, dtype) + ulps(32, logistic_slope(at), dtype),
                     dtype))
          fail_msg("%s at %s %Lg: %.17g, not %.17Lg", f->name, wv_dtype_name(dtype), values[i], got[i],
                   f->oracle(at));
      }
    }
    assert_values(wv_all(s, wv_isfinite(s, slope(slope(wv_gelu_tanh(s, x), x), x)), WV_ALL_AXES, false), 1);
  }
  wv_array *zero = VECTOR(float, WV_FLOAT32, 0);
  assert_values(slope(slope(slope(wv_tanh(s, zero), zero), zero), zero), -2);
}

enum { DIVIDE, ARCTAN2, LOGADDEXP, POWER, BINARY_OPS };

/* NaN where there is none. */
static real binary_slope(int op, bool first, real a, real b) {
  switch (op) {
  case DIVIDE: return isinf(a) || b == 0 ? NAN : first ? 1 / b : -a / (b * b);
  case ARCTAN2: return (a == 0 && b == 0) || isinf(a) || isinf(b) ? 0 : (first ? b : -a) / (a * a + b * b);
  case LOGADDEXP: return a == b ? 0.5 : logistic(first ? a - b : b - a);
  default:
    if (!(a > 0) || (a == 1 && isinf(b)) || (isinf(a) && fabsl(b) < 2)) return NAN;
    return first ? finite_form(b) * powl(finite_form(a), finite_form(b) - 1)
                 : powl(a, b) * logl(finite_form(a));
  }
}

static void slopes_of_two_arguments(void **state) {
  static wv_array *(*const ops[BINARY_OPS])(wv_scope *, wv_array *, wv_array *) = {wv_divide, wv_arctan2,
                                                                                   wv_logaddexp, wv_power};
  static real pairs[2][MAX_EDGES * MAX_EDGES];
  int wrong = 0;
  FOR_EACH_FLOAT(dtype) {
    real values[MAX_EDGES];
    const int count = edge_values(dtype, values), size = count * count;
    for (int i = 0; i < size; i++) pairs[0][i] = values[i / count], pairs[1][i] = values[i % count];
    wv_array *in[] = {array_of(pairs[0], WV_DIMS(size), dtype), array_of(pairs[1], WV_DIMS(size), dtype)};
    for (int way = 0; way < 2 * BINARY_OPS; way++) {
      const int op = way / 2;
      const double *got = elements_of(slope(ops[op](s, in[0], in[1]), in[way % 2]));
      for (int i = 0; i < size; i++) {
        const real a = pairs[0][i], b = pairs[1][i], wanted = binary_slope(op, way % 2 == 0, a, b);
        /* The last two round an exponent. */
        const real exponent = op == POWER       ? fabsl(logl(a)) * fmaxl(1, fminl(fabsl(b), 1e4))
                              : op == LOGADDEXP ? fabsl(a - b)
                                                : 0;
        if (is_near(got[i], wanted, ulps(20 + 2 * fminl(exponent, 2000), wanted, dtype) + ulps(1e4, 0, dtype),
                    dtype))
          continue;
        print_error("op %d by argument %d at %s (%Lg, %Lg): %.17g, not %.17Lg\n", op, way % 2,
                    wv_dtype_name(dtype), a, b, got[i], wanted);
        wrong++;
      }
    }
  }
  assert_int_equal(wrong, 0);
}

static void a_huge_exponent_keeps_the_sign_of_the_slope(void **state) {
  wv_array *x = VECTOR(float, WV_FLOAT32, -1, -1, -1, 1);
  assert_values(slope(wv_power(s, x, VECTOR(float, WV_FLOAT32, 0x1p24F, 0x1p30F, -0x1p24F, 0x1p30F)), x),
                -0x1p24, -0x1p30, 0x1p24, 0x1p30);
  x = VECTOR(double, WV_FLOAT64, -1, -1);
  assert_values(slope(wv_power(s, x, VECTOR(double, WV_FLOAT64, 0x1p60, 0x1p24 + 1)), x), -0x1p60,
                0x1p24 + 1);
}

static void cross_entropy_spans_the_whole_range(void **state) {
  wv_array *logits = VECTOR(float, WV_FLOAT32, 0x1.8p127F, -0x1.8p127F, -INFINITY);
  wv_array *loss = wv_cross_entropy(s, logits, VECTOR(float, WV_FLOAT32, 0.75F, 0.25F, 0));
  assert_values(loss, 0x1.8p126);
  assert_values(slope(loss, logits), 0.25, -0.25, 0);
}

static void common_powers_have_the_bits_of_their_own_ops(void **state) {
  FOR_EACH_FLOAT(dtype) {
    wv_array *x = wv_astype(s, wv_linspace(s, 0.001, 200, 100003, WV_FLOAT64), dtype);
    wv_array *powers[] = {wv_int(s, 2), wv_int(s, 1), wv_int(s, -1), wv_float(s, 0.5)};
    wv_array *wanted[] = {wv_multiply(s, x, x), x, wv_reciprocal(s, x), wv_sqrt(s, x)};
    for (size_t i = 0; i < COUNT_OF(powers); i++)
      assert_values(wv_array_equal(s, wv_power(s, x, powers[i]), wanted[i], false), 1);
  }
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(activations),
                                     DEVICE_TEST(slopes_of_one_argument),
                                     DEVICE_TEST(higher_derivatives_of_the_gates),
                                     DEVICE_TEST(slopes_of_two_arguments),
                                     DEVICE_TEST(a_huge_exponent_keeps_the_sign_of_the_slope),
                                     DEVICE_TEST(cross_entropy_spans_the_whole_range),
                                     DEVICE_TEST(common_powers_have_the_bits_of_their_own_ops)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
