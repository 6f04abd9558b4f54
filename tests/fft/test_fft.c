/* The Fourier transforms against their definition, on the default device.
 *
 * usage: test_fft [every_length]      that adds the sizes which are too slow for a simulated card */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/loops.h"
#include "tests/grad/differences.h"

typedef long double complex exact;
typedef wv_array *transform(wv_scope *, wv_array *, wv_dims, wv_dims);

typedef struct {
  const char *name;
  transform *function, *inverse;
  int sign; /* of the exponent */
  bool from_half, to_half;
} kind;

enum { FFT, IFFT, RFFT, IRFFT, HFFT, IHFFT, KIND_COUNT };
static const kind kinds[] = {
    {"fft", wv_fft, wv_ifft, -1, false, false},   {"ifft", wv_ifft, wv_fft, 1, false, false},
    {"rfft", wv_rfft, wv_irfft, -1, false, true}, {"irfft", wv_irfft, NULL, 1, true, false},
    {"hfft", wv_hfft, NULL, -1, true, false},     {"ihfft", wv_ihfft, wv_hfft, 1, false, true}};

static bool is_double(wv_array *a) { return wv_dtype_of(a) == WV_FLOAT64 || wv_dtype_of(a) == WV_COMPLEX128; }

/* The values, widened by the CPU so that a simulated card compiles nothing for it. */
static double complex *values_of(wv_array *a) {
  double complex *values = test_calloc((size_t)wv_size(a) + 1, sizeof *values);
  wv_scope *host = wv_scope_open("cpu");
  assert_ok(wv_read(wv_to_device(host, a), values, (size_t)wv_size(a), WV_COMPLEX128));
  assert_ok(wv_scope_close(host));
  return values;
}

static wv_array *input_for(const kind *k, wv_dims shape, bool wide) {
  const wv_dtype dtype =
      k->to_half ? (wide ? WV_FLOAT64 : WV_FLOAT32) : (wide ? WV_COMPLEX128 : WV_COMPLEX64);
  static uint64_t state = 1;
  size_t count = k->to_half ? 1 : 2;
  for (int d = 0; d < shape.n; d++) count *= (size_t)shape.at[d];
  void *parts = test_malloc(count * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const double value = (double)(state >> 11) * 0x1p-52 - 1;
    if (wide)
      ((double *)parts)[i] = value;
    else
      ((float *)parts)[i] = (float)value;
  }
  wv_array *a = wv_from_host(s, parts, shape, dtype);
  test_free(parts);
  return a;
}

typedef struct {
  const kind *kind;
  const double complex *input;
  wv_dims shape;
  int64_t lengths[WV_MAX_DIMS]; /* 0 for an axis of the batch */
  exact *roots[WV_MAX_DIMS];
  int last;
} definition;

/* The sum over axis d and those after it, for the output element `at`. A frequency of a half spectrum also
 * stands for its negative, whose term is its conjugate. */
static exact sum_from(const definition *of, const int64_t *at, int d, int64_t offset) {
  if (d == of->shape.n) return of->input[offset];
  const int64_t n = of->lengths[d], size = of->shape.at[d];
  if (n == 0) return sum_from(of, at, d + 1, offset * size + at[d]);
  const bool half = of->kind->from_half && d == of->last;
  exact sum = 0;
  for (int64_t j = 0, power = 0; j < size && j < (half ? n / 2 + 1 : n); j++, power = (power + at[d]) % n)
    sum += sum_from(of, at, d + 1, offset * size + j) * of->roots[d][power] * (half && 2 * j % n ? 2 : 1);
  return sum;
}

/* Compares with the definition: every element, or as many as `terms` pay for. `sizes` and `axes` are
 * explicit.
 */
static void compare(const kind *k, wv_array *result, wv_array *a, wv_dims sizes, wv_dims axes) {
  const int64_t terms = 60000;
  definition of = {k, values_of(a), wv_shape(a), .last = (int)axes.at[axes.n - 1]};
  wv_dims shape = wv_shape(a);
  int64_t points = 1;
  for (int i = 0; i < axes.n; i++) {
    const int64_t d = axes.at[i], n = of.lengths[d] = shape.at[d] = sizes.at[i];
    points *= n;
    of.roots[d] = test_malloc((size_t)n * sizeof(exact));
    for (int64_t j = 0; j < n; j++)
      of.roots[d][j] = j < 256 || j % 256 == 0 ? cexpl(k->sign * 2 * M_PIl * I * j / n)
                                               : of.roots[d][j % 256] * of.roots[d][j - j % 256];
  }
  if (k->to_half) shape.at[of.last] = shape.at[of.last] / 2 + 1;
  assert_shape(result, shape);
  assert_dtype(result, k->from_half ? (is_double(a) ? WV_FLOAT64 : WV_FLOAT32)
                                    : (is_double(a) ? WV_COMPLEX128 : WV_COMPLEX64));
  double complex *got = values_of(result);
  double largest = 0;
  for (int64_t i = 0; i < wv_size(a); i++) largest = fmax(largest, cabs(of.input[i]));
  const double scale = k->sign > 0 ? (double)points : 1, unit = is_double(a) ? 0x1p-53 : 0x1p-24;
  const double allowed = 3 * unit * largest * sqrt((double)points) * (2 + log2((double)points));
  const int64_t size = wv_size(result), step = size * points <= terms ? 1 : size / (2 + terms / points) | 1;
  for (int64_t i = size - 1; i >= 0; i = i > 0 && i < step ? 0 : i - step) {
    int64_t at[WV_MAX_DIMS] = {0};
    for (int64_t d = shape.n - 1, rest = i; d >= 0; rest /= shape.at[d--]) at[d] = rest % shape.at[d];
    const exact sum = sum_from(&of, at, 0, 0);
    const double error = (double)cabsl((exact)got[i] * scale - (k->from_half ? creall(sum) : sum));
    if (!(error <= allowed))
      fail_msg("%s of %s, %ld points: element %ld of %ld is off by %g, beyond %g", k->name,
               wv_dtype_name(wv_dtype_of(a)), (long)points, (long)i, (long)size, error, allowed);
  }
  for (int i = 0; i < axes.n; i++) test_free(of.roots[axes.at[i]]);
  test_free(got), test_free((void *)of.input);
}

static void assert_near(wv_array *a, wv_array *b, double allowed) {
  assert_shape(a, wv_shape(b));
  double complex *got = values_of(a), *want = values_of(b);
  for (int64_t i = 0; i < wv_size(a); i++)
    if (got[i] != want[i] && !(cabs(got[i] - want[i]) <= allowed))
      fail_msg("element %ld of %ld is off by %g", (long)i, (long)wv_size(a), cabs(got[i] - want[i]));
  test_free(got), test_free(want);
}

static void check(const kind *k, wv_array *a, wv_dims sizes, wv_dims axes) {
  compare(k, k->function(s, a, sizes, axes), a, sizes, axes);
}

/* A transform at the array's own sizes. The way back shows an error in any element that was not compared. */
static void check_whole(const kind *k, wv_dims shape, wv_dims axes, bool wide) {
  wv_scope *outer = s;
  s = wv_scope_open(NULL);
  wv_dims sizes = axes, stored = shape;
  for (int i = 0; i < axes.n; i++) sizes.at[i] = shape.at[axes.at[i]];
  if (k->from_half) stored.at[axes.at[axes.n - 1]] = sizes.at[axes.n - 1] / 2 + 1;
  wv_array *a = input_for(k, stored, wide), *result = k->function(s, a, sizes, axes);
  compare(k, result, a, sizes, axes);
  if (k->inverse) assert_near(k->inverse(s, result, sizes, axes), a, wide ? 1e-14 : 5e-6);
  assert_ok(wv_scope_close(s));
  s = outer;
}

static void known_values(void **state) {
  wv_array *x = VECTOR(float, WV_FLOAT32, 1, 2, 3, 4), *spectrum = wv_fft(s, x, WV_NO_DIMS, WV_ALL_AXES);
  assert_near(spectrum, VECTOR(float complex, WV_COMPLEX64, 10, -2 + 2 * I, -2, -2 - 2 * I), 1e-6);
  x = VECTOR(float, WV_FLOAT32, 3, 1, 4, 1, 5, 9, 2);
  assert_near(wv_irfft(s, wv_rfft(s, x, WV_NO_DIMS, WV_DIMS(-1)), WV_DIMS(7), WV_DIMS(-1)), x, 1e-5);
  x = wv_slice(s, wv_astype(s, counting(WV_DIMS(3, 68)), WV_FLOAT32), 1, 0, WV_NONE, 2);
  assert_near(wv_irfft(s, wv_rfft(s, x, WV_NO_DIMS, WV_DIMS(-1)), WV_NO_DIMS, WV_DIMS(-1)), x, 1e-4);
}

static void inputs_are_never_overwritten(void **state) {
  for (const kind *k = kinds; k <= &kinds[IRFFT]; k++)
    for (int64_t first = 0; first < 2; first++) {
      wv_array *a = input_for(k, WV_DIMS(3, 64), false);
      double complex *before = values_of(a);
      assert_ok(wv_eval(WV_ARRAYS(k->function(s, a, WV_NO_DIMS, first ? WV_DIMS(1) : WV_ALL_AXES))));
      double complex *after = values_of(a);
      assert_memory_equal(before, after, (size_t)wv_size(a) * sizeof *after);
      test_free(before), test_free(after);
    }
}

/* The inputs are random, so no half spectrum is one that a real signal has. */
static void several_axes(void **state) {
  for (int i = 0; i < KIND_COUNT; i++) {
    check_whole(&kinds[i], WV_DIMS(2, 5, 6), WV_DIMS(1, 2), i % 2);
    check_whole(&kinds[i], WV_DIMS(2, 4, 3, 7), WV_DIMS(1, 2, 3), i % 2);
    if (i > IRFFT) continue;
    check_whole(&kinds[i], WV_DIMS(4, 3, 5), WV_DIMS(2, 0), i % 2);
    check_whole(&kinds[i], WV_DIMS(2, 3, 2, 3, 4), WV_DIMS(0, 1, 2, 3, 4), i % 2);
    check_whole(&kinds[i], WV_DIMS(3, 1), WV_DIMS(0, 1), i % 2);
  }
}

static void sizes_cut_and_pad(void **state) {
  for (const kind *k = kinds; k <= &kinds[IRFFT]; k++) {
    wv_array *a = input_for(k, WV_DIMS(2, 5, 6), false);
    check(k, a, WV_DIMS(3, 13), WV_DIMS(1, 2));
    compare(k, k->function(s, a, WV_DIMS(8, 3), WV_ALL_AXES), a, WV_DIMS(8, 3), WV_DIMS(1, 2));
    const wv_dims defaults = WV_DIMS(5, k->from_half ? 10 : 6);
    compare(k, k->function(s, a, WV_DIMS(-1, -1), WV_DIMS(-2, -1)), a, defaults, WV_DIMS(1, 2));
    compare(k, k->function(s, a, WV_NO_DIMS, WV_DIMS(1, 2)), a, defaults, WV_DIMS(1, 2));
  }
}

static void views(void **state) {
  for (const kind *k = kinds; k <= &kinds[IRFFT]; k++) {
    wv_array *a = input_for(k, WV_DIMS(18, 37), k == &kinds[IFFT]);
    wv_array *const all[] = {wv_flip(s, a, WV_ALL_AXES),
                             wv_transpose(s, a, WV_ALL_AXES),
                             wv_slice(s, a, 1, 1, WV_NONE, 3),
                             wv_slice(s, a, 1, 0, 20, 1),
                             wv_broadcast_to(s, wv_slice(s, a, 1, 0, 1, 1), WV_DIMS(18, 8)),
                             wv_windows(s, wv_flatten(s, a, 0, 1), 0, 32, 9)};
    for (size_t i = 0; i < COUNT_OF(all); i++) check(k, all[i], WV_DIMS(wv_dim(all[i], 1)), WV_DIMS(1));
  }
}

static void other_dtypes_are_transformed_in_float32(void **state) {
  const wv_dtype dtypes[] = {WV_BOOL, WV_INT64, WV_UINT8, WV_FLOAT16, WV_BFLOAT16, WV_FLOAT64};
  for (size_t i = 0; i < COUNT_OF(dtypes); i++)
    for (int k = FFT; k <= IRFFT; k++)
      check(&kinds[k], wv_astype(s, counting(WV_DIMS(6)), dtypes[i]), WV_DIMS(6), WV_DIMS(0));
}

static void empty_arrays_and_scalars(void **state) {
  for (const kind *k = kinds; k < kinds + KIND_COUNT; k++) {
    check(k, wv_zeros(s, WV_DIMS(0, 8), WV_FLOAT32), WV_DIMS(8), WV_DIMS(1));
    check(k, wv_zeros(s, WV_DIMS(2, 0), WV_FLOAT32), WV_DIMS(4), WV_DIMS(1));
  }
  assert_near(wv_ifft(s, wv_float(s, 3), WV_NO_DIMS, WV_ALL_AXES), wv_complex(s, 3, 0), 0);
  assert_dtype(wv_fft(s, counting(WV_DIMS(2)), WV_NO_DIMS, WV_NO_DIMS), WV_COMPLEX64);
}

/* A real transform could be made faster by packing two lines into one complex one, which would mix them. */
static void a_nan_stays_in_its_line(void **state) {
  const int64_t lengths[] = {4, 7, 67, 81, 128, 134, 400, 625};
  int spoilt = 0;
  for (size_t i = 0; i < COUNT_OF(lengths); i++)
    for (const kind *k = kinds; k <= &kinds[IRFFT]; k++) {
      wv_array *a =
          wv_index_update(s, input_for(k, WV_DIMS(4, lengths[i]), false), wv_float(s, NAN), "1::2, 0");
      wv_array *result = k->function(s, a, WV_DIMS(lengths[i]), WV_DIMS(1));
      double complex *got = values_of(result);
      bool right = true;
      for (int64_t j = 0; j < wv_size(result); j++)
        right &= !isnan(cabs(got[j])) == (j / wv_dim(result, 1) % 2 == 0);
      if (!right) spoilt++, print_error("%s of %ld points mixes its lines\n", k->name, (long)lengths[i]);
      test_free(got);
    }
  assert_int_equal(spoilt, 0);
}

static void bad_arguments(void **state) {
  wv_array *a = counting(WV_DIMS(3, 1));
  assert_error(wv_fft(s, a, WV_DIMS(0), WV_DIMS(0)), WV_ERR_SHAPE,
               "fft: cannot transform 0 points along axis 0 of shape (3,1)");
  assert_error(wv_irfft(s, a, WV_NO_DIMS, WV_DIMS(1)), WV_ERR_SHAPE, "irfft: cannot transform 0 points *");
  assert_error(wv_ifft(s, a, WV_DIMS(-2), WV_DIMS(0)), WV_ERR_SHAPE, "ifft: cannot transform -2 points *");
  assert_error(wv_fft(s, a, WV_DIMS(INT64_MAX), WV_DIMS(0)), WV_ERR_SHAPE, "fft: *");
  assert_error(wv_hfft(s, a, WV_DIMS(INT64_MAX), WV_DIMS(0)), WV_ERR_SHAPE, "hfft: *");
  assert_error(wv_fft(s, a, WV_DIMS(2, 2), WV_DIMS(0)), WV_ERR_ARGUMENT,
               "fft: 2 sizes do not go with 1 axes of shape (3,1)");
  assert_error(wv_fft(s, a, WV_DIMS(2, 2, 2), WV_ALL_AXES), WV_ERR_ARGUMENT, "fft: 3 sizes do not go *");
  assert_error(wv_fft(s, a, WV_NO_DIMS, WV_DIMS(2)), WV_ERR_ARGUMENT, "fft: axis 2 *");
  assert_error(wv_fft(s, a, WV_NO_DIMS, WV_DIMS(1, -1)), WV_ERR_ARGUMENT, "fft: *");
  assert_error(wv_rfft(s, a, WV_NO_DIMS, WV_NO_DIMS), WV_ERR_ARGUMENT,
               "rfft: a real transform needs an axis *");
  assert_error(wv_rfft(s, wv_astype(s, a, WV_COMPLEX64), WV_NO_DIMS, WV_DIMS(0)), WV_ERR_DTYPE, "rfft: *");
  assert_error(wv_ihfft(s, NULL, WV_NO_DIMS, WV_DIMS(0)), WV_ERR_ARGUMENT, "ihfft: *NULL");
  assert_error(wv_fftshift(s, a, WV_DIMS(2)), WV_ERR_ARGUMENT, "fftshift: axis 2 *");
  assert_error(wv_fftfreq(s, 0, 1, WV_FLOAT32), WV_ERR_ARGUMENT, "fftfreq: 0 samples *");
  assert_error(wv_rfftfreq(s, 4, 0, WV_FLOAT32), WV_ERR_ARGUMENT, "rfftfreq: 4 samples that are 0 apart *");
  assert_error(wv_hanning(s, -1, WV_FLOAT32), WV_ERR_SHAPE, "hanning: *");
  assert_error(wv_bartlett(s, 4, WV_INT32), WV_ERR_DTYPE, "bartlett: *");
  assert_error(wv_kaiser(s, 4, NAN, WV_FLOAT32), WV_ERR_ARGUMENT, "kaiser: beta is nan");
  assert_error(wv_kaiser(NULL, 4, 1, WV_FLOAT32), WV_ERR_ARGUMENT, "*the scope is NULL");
}

static void frequencies_and_shifts(void **state) {
  assert_values(wv_fftfreq(s, 4, 0.125, WV_FLOAT32), 0, 2, -4, -2);
  assert_values(wv_fftfreq(s, 5, 0.2, WV_FLOAT32), 0, 1, 2, -2, -1);
  assert_values(wv_fftfreq(s, 1, 1, WV_FLOAT32), 0);
  assert_values(wv_rfftfreq(s, 4, 0.125, WV_FLOAT32), 0, 2, 4);
  assert_values(wv_rfftfreq(s, 5, 0.2, WV_FLOAT32), 0, 1, 2);
  wv_array *a = counting(WV_DIMS(2, 3));
  assert_values(wv_fftshift(s, a, WV_ALL_AXES), 5, 3, 4, 2, 0, 1);
  assert_values(wv_ifftshift(s, a, WV_DIMS(-1)), 1, 2, 0, 4, 5, 3);
  assert_shape(wv_fftshift(s, counting(WV_DIMS(0, 3)), WV_ALL_AXES), WV_DIMS(0, 3));
}

/* exp(-x) I0(x) as an integral over half a period, where the midpoint rule converges fast. */
static double scaled_bessel(double x) {
  long double sum = 0;
  for (int i = 0; i < 400; i++) sum += expl(x * (cosl(M_PIl * (i + 0.5L) / 400) - 1));
  return (double)(sum / 400);
}

static void windows(void **state) {
  const double betas[] = {0, -5, 24, 40, 1000};
  for (int64_t count = 0; count <= 9; count += count < 2 ? 1 : 7) {
    double want[4 + COUNT_OF(betas)][9];
    for (int64_t i = 0; i < count; i++) {
      const double t = count > 1 ? (double)i / (double)(count - 1) : 0.5, r = sqrt(1 - pow(2 * t - 1, 2));
      want[0][i] = pow(sin(M_PI * t), 2);
      want[1][i] = 0.54 - 0.46 * cos(2 * M_PI * t);
      want[2][i] = 0.42 - 0.5 * cos(2 * M_PI * t) + 0.08 * cos(4 * M_PI * t);
      want[3][i] = 2 * fmin(t, 1 - t);
      for (size_t b = 0; b < COUNT_OF(betas); b++) {
        const double beta = fabs(betas[b]);
        want[4 + b][i] = scaled_bessel(beta * r) / scaled_bessel(beta) * exp(beta * (r - 1));
      }
    }
    wv_array *(*const plain[])(wv_scope *, int64_t, wv_dtype) = {wv_hanning, wv_hamming, wv_blackman,
                                                                 wv_bartlett};
    for (size_t w = 0; w < COUNT_OF(want); w++) {
      wv_array *got = w < 4 ? plain[w](s, count, WV_FLOAT64) : wv_kaiser(s, count, betas[w - 4], WV_FLOAT64);
      assert_near(got, wv_from_host(s, want[w], WV_DIMS(count), WV_FLOAT64), 4e-15);
    }
  }
  assert_values(wv_hanning(s, 5, WV_FLOAT16), 0, 0.5, 1, 0.5, 0);
}

static void short_lines(void **state) {
  const int64_t longer[] = {121, 122, 134, 243, 256, 343, 360, 512, 625, 1009, 2048};
  const int64_t step = strcmp(wv_scope_device(s), "cpu") == 0 ? 1 : 7; /* a card makes a plan for each */
  for (int64_t i = 1; i < 72 + (int64_t)COUNT_OF(longer); i += step)
    for (int k = FFT; k <= IRFFT; k++) {
      const int64_t n = i < 72 ? i : longer[i - 72];
      check_whole(&kinds[k], WV_DIMS(i % 3 ? 19 : 1, n), WV_DIMS(1), (i / 2 + k) % 2);
      if (i % 5 < 2) check_whole(&kinds[k], WV_DIMS(n, 35), WV_DIMS(0), (i / 2 + k + 1) % 2);
    }
}

/* Smooth lengths, primes and their multiples; threads with a line each, and sharing one. */
static void long_lines(void **state) {
  const int64_t lengths[] = {256, 257, 514, 1000, 1024, 4 * 67 * 67, 3 * 1009, 3375, 16411, 2 * 20250};
  for (size_t i = 0; i < COUNT_OF(lengths); i++)
    for (size_t k = FFT; k <= IRFFT; k++) {
      check_whole(&kinds[k], WV_DIMS(lengths[i]), WV_DIMS(0), (i + k) % 2);
      if (lengths[i] < 4000) check_whole(&kinds[k], WV_DIMS(lengths[i], 3), WV_DIMS(0), (i + k + 1) % 2);
    }
  for (int k = FFT; k <= IRFFT; k++) check_whole(&kinds[k], WV_DIMS(300, 2), WV_DIMS(0, 1), k % 2);
  check_whole(&kinds[RFFT], WV_DIMS(3, 2 * 4099), WV_DIMS(1), false);
  check_whole(&kinds[FFT], WV_DIMS(32771), WV_DIMS(0), true);
  check_whole(&kinds[RFFT], WV_DIMS(2 * 32771), WV_DIMS(0), false);
  check_whole(&kinds[RFFT], WV_DIMS(1 << 19), WV_DIMS(0), false);
}

static wv_array *transformed(wv_array *const *x, int variant) {
  const wv_dims sizes[] = {WV_DIMS(4), WV_DIMS(5), WV_DIMS(2, 4), WV_DIMS(3, 3), WV_DIMS(2, 1)};
  const wv_dims size = sizes[variant / KIND_COUNT];
  wv_array *y = kinds[variant % KIND_COUNT].function(s, x[0], size, size.n == 1 ? WV_DIMS(0) : WV_DIMS(0, 1));
  return wv_square(s, wv_fftshift(s, y, WV_DIMS(0)));
}

static void gradients(void **state) {
  for (int variant = 0; variant < 5 * KIND_COUNT; variant++) {
    const bool real = kinds[variant % KIND_COUNT].to_half || variant == FFT || variant == IRFFT;
    CHECK(transformed, variant, sampled(WV_DIMS(4, 3), -1, 1, real ? WV_FLOAT64 : WV_COMPLEX128));
  }
}

int main(int argc, char **argv) {
  const char *isa = getenv("WEAVE_CPU_ISA");
  if (!wv_device_available(NULL) || (isa && strcmp(isa, wvi_cpu_loops_in_use()->name) != 0)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(known_values),
                                     DEVICE_TEST(inputs_are_never_overwritten),
                                     DEVICE_TEST(several_axes),
                                     DEVICE_TEST(sizes_cut_and_pad),
                                     DEVICE_TEST(views),
                                     DEVICE_TEST(empty_arrays_and_scalars),
                                     DEVICE_TEST(a_nan_stays_in_its_line),
                                     DEVICE_TEST(bad_arguments)};
  const struct CMUnitTest more[] = {DEVICE_TEST(other_dtypes_are_transformed_in_float32),
                                    DEVICE_TEST(frequencies_and_shifts),
                                    DEVICE_TEST(windows),
                                    DEVICE_TEST(short_lines),
                                    DEVICE_TEST(long_lines),
                                    DEVICE_TEST(gradients)};
  const int failed = cmocka_run_group_tests(tests, NULL, NULL);
  return argc > 1 ? failed + cmocka_run_group_tests(more, NULL, NULL) : failed;
}
