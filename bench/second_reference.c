/* The results of the second set in plain C. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "second_set.h"
#include "subject.h"

static bench_expected jacobi(const subject *of, int64_t i) {
  static double *u; /* kept for the next element */
  static int64_t n;
  if (!u || n != sides(of, 0)[0]) {
    n = sides(of, 0)[0];
    const size_t bytes = (size_t)(n * n) * sizeof *u;
    free(u);
    u = bench_allocate(bytes);
    bench_fill(u, data_of(of->workload, 0), n * n);
    double *old = bench_allocate(bytes);
    for (int sweep = 0; sweep < BENCH_JACOBI_SWEEPS; sweep++) {
      memcpy(old, u, bytes);
      for (int64_t row = 1; row < n - 1; row++)
        for (int64_t p = row * n + 1; p < row * n + n - 1; p++)
          u[p] = (old[p - n] + old[p - 1] + old[p] + old[p + 1] + old[p + n]) / 5;
    }
    free(old);
  }
  return (bench_expected){u[i], 16 * BENCH_JACOBI_SWEEPS * of->roundoff};
}

/* The inputs have 24 bits, so these sums are exact, and no rounding can turn a limiter. */
static double laplacian(const subject *of, int64_t p) {
  const int64_t across = sides(of, 0)[2], down = sides(of, 0)[1] * across;
  return 4 * at(of, 0, p) - at(of, 0, p - down) - at(of, 0, p + down) - at(of, 0, p - across) -
         at(of, 0, p + across);
}

static double flux(const subject *of, int64_t from, int64_t to) {
  const double difference = laplacian(of, to) - laplacian(of, from);
  return difference * (at(of, 0, to) - at(of, 0, from)) > 0 ? 0 : difference;
}

static bench_expected diffusion(const subject *of, int64_t i) {
  const int64_t n = sides(of, 1)[1], across = sides(of, 0)[2], down = sides(of, 0)[1] * across;
  const int64_t p = (i / across / n + 2) * down + (i / across % n + 2) * across + i % across;
  const double net =
      flux(of, p, p + down) - flux(of, p - down, p) + flux(of, p, p + across) - flux(of, p - across, p);
  return (bench_expected){at(of, 0, p) - at(of, 1, i) * net,
                          4 * of->roundoff * (8 + fabs(at(of, 1, i) * net))};
}

static bench_expected periodic(const subject *of, int64_t i) {
  const int64_t n = sides(of, 0)[0], row = i / n, column = i % n;
  const double terms[] = {at(of, 0, (row + 1) % n * n + column), at(of, 0, (row + n - 1) % n * n + column),
                          at(of, 0, row * n + (column + 1) % n), at(of, 0, row * n + (column + n - 1) % n),
                          -4 * at(of, 0, i)};
  bench_expected sum = {0, 0};
  for (int k = 0; k < 5; k++) sum.value += terms[k], sum.tolerance += 3 * of->roundoff * fabs(terms[k]);
  return sum;
}

static bench_expected rotate_half(const subject *of, int64_t i) {
  const int64_t width = sides(of, 0)[2], half = width / 2,
                angle = i / width / sides(of, 0)[1] * half + i % half;
  const double own = at(of, 0, i) * at(of, 1, angle);
  const double other = (i % width < half ? -at(of, 0, i + half) : at(of, 0, i - half)) * at(of, 2, angle);
  return (bench_expected){own + other, 2.01 * of->roundoff * (fabs(own) + fabs(other))};
}

static bench_expected join(const subject *of, int64_t i) {
  const int64_t width = sides(of, 0)[1], parts = (int64_t)of->workload->input_count;
  return (bench_expected){at(of, (size_t)(i / width % parts), i / width / parts * width + i % width), 0};
}

static bench_expected lookup_norm(const subject *of, int64_t i) {
  const int64_t width = sides(of, 0)[1], k = i % width;
  const int64_t word = index_at(of->workload, i / width) * width, place = i / width % sides(of, 2)[0] * width;
  double mean = 0, square = 0;
  for (int64_t j = 0; j < width; j++) {
    const double x = at(of, 0, word + j) + at(of, 2, place + j);
    mean += x / (double)width, square += x * x / (double)width;
  }
  const double gain = at(of, 3, k) / sqrt(square - mean * mean + BENCH_EPSILON);
  const double scaled = (at(of, 0, word + k) + at(of, 2, place + k) - mean) * gain;
  return (bench_expected){scaled + at(of, 4, k),
                          16 * of->roundoff * (fabs(scaled) + fabs(gain) + fabs(at(of, 4, k)))};
}

static bench_expected pair_forces(const subject *of, int64_t i) {
  bench_expected force = {0, 0};
  for (int64_t j = 0; j < sides(of, 0)[0]; j++) {
    double r2 = 0;
    for (int k = 0; k < 3; k++) r2 += pow(at(of, 0, i - i % 3 + k) - at(of, 0, 3 * j + k), 2);
    if (r2 == 0) continue;
    const double s2 = BENCH_SIGMA_SQUARED / r2, s6 = s2 * s2 * s2,
                 d = at(of, 0, i) - at(of, 0, 3 * j + i % 3);
    force.value += s6 * (48 * s6 - 24) / r2 * d;
    force.tolerance += 80 * of->roundoff * s6 * (48 * s6 + 24) / r2 * fabs(d);
  }
  return force;
}

static bench_expected tiny_products(const subject *of, int64_t i) {
  bench_expected sum = {0, 0};
  for (int64_t k = 0; k < 3; k++) {
    const double term = at(of, 0, i - i % 3 + k) * at(of, 1, i - i % 9 + 3 * k + i % 3);
    sum.value += term, sum.tolerance += 4 * of->roundoff * fabs(term);
  }
  return sum;
}

static bench_expected option(const subject *of, int64_t i) {
  const double spot = 10 * fabs(at(of, 0, i)) + 50, strike = 10 * fabs(at(of, 1, i)) + 50;
  const double years = fabs(at(of, 2, i)) + 0.25, spread = BENCH_VOLATILITY * sqrt(years);
  const double discounted = strike * exp(-BENCH_RATE * years),
               d = log(spot / discounted) / spread + spread / 2;
  const double sign = of->output ? -1 : 1;
  const double price =
      sign / 2 * (spot * erfc(-sign * d * M_SQRT1_2) - discounted * erfc(-sign * (d - spread) * M_SQRT1_2));
  return (bench_expected){price, 16 * of->roundoff * (spot + strike)};
}

/* The iteration is chaotic, so a bound on the error is carried along with the value. */
static bench_expected mandelbrot(const subject *of, int64_t i) {
  const double complex c = at(of, 0, 2 * i) + at(of, 0, 2 * i + 1) * (double complex)I;
  double complex z = c;
  double error = 0;
  for (int step = 0; step < BENCH_MANDELBROT_STEPS; step++) {
    if (fabs(cabs(z) - 2) <= error + 8 * of->roundoff) return (bench_expected){0, 16};
    if (cabs(z) >= 2) break;
    error = error * (2 * cabs(z) + error) + 64 * of->roundoff;
    z = z * z + c;
  }
  return (bench_expected){creal(z) + cimag(z), 2 * error};
}

static bench_expected pool(const subject *of, int64_t i) {
  const int64_t side = sides(of, 0)[2], n = side / 2;
  const int64_t corner = (i / n / n * side + i / n % n * 2) * side + i % n * 2;
  double largest = -INFINITY;
  for (int k = 0; k < 9; k++) largest = fmax(largest, at(of, 0, corner + k / 3 * side + k % 3));
  return (bench_expected){largest, 0};
}

/* Of each row: the reciprocal of its root mean square, and the mean of x * weight * target. */
typedef struct {
  double scale, mean_product;
} row_facts;

static const row_facts *facts_of_rows(const subject *of) {
  static row_facts *facts; /* kept for the next element */
  static int64_t rows;
  if (rows == sides(of, 0)[0]) return facts;
  rows = sides(of, 0)[0];
  free(facts);
  facts = bench_allocate((size_t)rows * sizeof *facts);
  for (int64_t row = 0, width = sides(of, 0)[1]; row < rows; row++) {
    double squares = 0, products = 0;
    for (int64_t k = 0; k < width; k++) {
      const double x = at(of, 0, row * width + k);
      squares += x * x, products += x * at(of, 1, k) * at(of, 2, row * width + k);
    }
    facts[row] = (row_facts){1 / sqrt(squares / (double)width + BENCH_EPSILON), products / (double)width};
  }
  return facts;
}

static bench_expected norm_backward(const subject *of, int64_t i) {
  const row_facts *facts = facts_of_rows(of);
  const int64_t width = sides(of, 0)[1];
  if (of->output == 0) {
    const row_facts row = facts[i / width];
    const double direct = at(of, 1, i % width) * at(of, 2, i) * row.scale, x = at(of, 0, i);
    return (bench_expected){direct - x * pow(row.scale, 3) * row.mean_product,
                            16 * of->roundoff * (fabs(direct) + fabs(x))};
  }
  bench_summary terms = {.count = sides(of, 0)[0]};
  for (int64_t row = 0; row < terms.count; row++) {
    const double term = at(of, 0, row * width + i) * facts[row].scale * at(of, 2, row * width + i);
    terms.sum += term, terms.sum_of_squares += term * term;
  }
  return bench_expect_sum(terms, of->dtype);
}

static bench_expected integers(const subject *of, int64_t i) {
  return (bench_expected){floor(at(of, 0, i) / 3) + at(of, 1, i) - 7 * floor(at(of, 1, i) / 7), 0};
}

const reference bench_second_references[BENCH_SECOND_SET] = {
    {"jacobi", jacobi},
    {"diffusion", diffusion},
    {"periodic", periodic},
    {"rotate_half", rotate_half},
    {"join", join},
    {"lookup_norm", lookup_norm},
    {"nearest128", bench_expect_nearest},
    {"pair_forces", pair_forces},
    {"tiny_products", tiny_products},
    {"option", option},
    {"mandelbrot", mandelbrot},
    {"pool", pool},
    {"norm_backward", norm_backward},
    {"integers", integers},
};
