#include "second_set.h"

#include "classic/notation.h"

#define INNER "1:-1, 1:-1"

static wv_array *neighbours(wv_scope *s, wv_array *u) {
  return ADD(ADD(AT(u, ":-2, 1:-1"), AT(u, "2:, 1:-1")), ADD(AT(u, "1:-1, :-2"), AT(u, "1:-1, 2:")));
}

static void jacobi(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *u = in[0];
  for (int sweep = 0; sweep < BENCH_JACOBI_SWEEPS; sweep++)
    SET(u, MUL(0.2, ADD(AT(u, INNER), neighbours(s, u))), INNER);
  out[0] = u;
}

static wv_array *limited(wv_scope *s, wv_array *flux, wv_array *slope) {
  return wv_where(s, wv_greater(s, MUL(flux, slope), 0), 0, flux);
}

static void diffusion(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *u = in[0], *l = SUB(MUL(4, AT(u, INNER)), neighbours(s, u));
  wv_array *x =
      limited(s, SUB(AT(l, "1:, 1:-1"), AT(l, ":-1, 1:-1")), SUB(AT(u, "2:-1, 2:-2"), AT(u, "1:-2, 2:-2")));
  wv_array *y =
      limited(s, SUB(AT(l, "1:-1, 1:"), AT(l, "1:-1, :-1")), SUB(AT(u, "2:-2, 2:-1"), AT(u, "2:-2, 1:-2")));
  wv_array *net = ADD(SUB(AT(x, "1:"), AT(x, ":-1")), SUB(AT(y, ":, 1:"), AT(y, ":, :-1")));
  out[0] = SUB(AT(u, "2:-2, 2:-2"), MUL(in[1], net));
}

static void periodic(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *u = in[0], *vertical = ADD(wv_roll(s, u, 1, 0), wv_roll(s, u, -1, 0));
  out[0] = SUB(ADD(vertical, ADD(wv_roll(s, u, 1, 1), wv_roll(s, u, -1, 1))), MUL(4, u));
}

static void rotate_half(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *a = AT(in[0], "..., :64"), *b = AT(in[0], "..., 64:"), *cosine = in[1], *sine = in[2];
  out[0] =
      wv_concatenate(s, WV_ARRAYS(SUB(MUL(a, cosine), MUL(b, sine)), ADD(MUL(b, cosine), MUL(a, sine))), -1);
}

static void join(wv_scope *s, wv_array *const *in, wv_array **out) { out[0] = wv_concatenate(s, in, 6, -1); }

static void lookup_norm(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_layer_norm(s, ADD(wv_take(s, in[0], in[1], 0), in[2]), in[3], in[4], BENCH_EPSILON);
}

static void pair_forces(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *d = SUB(AT(in[0], ":, None"), in[0]), *r2 = wv_sum(s, MUL(d, d), WV_DIMS(2), true);
  wv_array *inverse = wv_where(s, wv_greater(s, r2, 0), DIV(1, r2), 0);
  wv_array *s2 = MUL(BENCH_SIGMA_SQUARED, inverse), *s6 = MUL(MUL(s2, s2), s2);
  out[0] = wv_sum(s, MUL(MUL(MUL(s6, SUB(MUL(48, s6), 24)), inverse), d), WV_DIMS(1), false);
}

static void tiny_products(wv_scope *s, wv_array *const *in, wv_array **out) { out[0] = DOT(in[0], in[1]); }

static wv_array *normal_cdf(wv_scope *s, wv_array *x) {
  return MUL(0.5, ADD(1, wv_erf(s, MUL(x, 0.7071067811865476))));
}

/* The prices of a call and a put, by Black and Scholes. */
static void option(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *spot = ADD(MUL(10, wv_abs(s, in[0])), 50), *strike = ADD(MUL(10, wv_abs(s, in[1])), 50);
  wv_array *years = ADD(wv_abs(s, in[2]), 0.25), *spread = MUL(BENCH_VOLATILITY, wv_sqrt(s, years));
  wv_array *drift = MUL(BENCH_RATE + BENCH_VOLATILITY * BENCH_VOLATILITY / 2, years);
  wv_array *d = DIV(ADD(wv_log(s, DIV(spot, strike)), drift), spread);
  wv_array *discounted = MUL(strike, wv_exp(s, MUL(-BENCH_RATE, years)));
  out[0] = SUB(MUL(spot, normal_cdf(s, d)), MUL(discounted, normal_cdf(s, SUB(d, spread))));
  out[1] = ADD(SUB(out[0], spot), discounted);
}

static void mandelbrot(wv_scope *s, wv_array *const *in, wv_array **out) {
  wv_array *c = in[0], *z = c;
  for (int step = 0; step < BENCH_MANDELBROT_STEPS; step++)
    z = wv_where(s, wv_less(s, wv_abs(s, z), 2), ADD(wv_power(s, z, 2), c), z);
  out[0] = z;
}

static void pool(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_max(s, wv_windows(s, wv_windows(s, in[0], 2, 3, 2), 3, 3, 2), WV_DIMS(4, 5), false);
}

/* (x, weight, target) to the gradients of x and of the weight. */
static void norm_backward(wv_scope *s, wv_array *const *in, wv_array **out) {
  (void)wv_grad(s, SUM(MUL(wv_rms_norm(s, in[0], in[1], BENCH_EPSILON), in[2])), in, 2, out);
}

static void integers(wv_scope *s, wv_array *const *in, wv_array **out) {
  out[0] = wv_astype(s, ADD(wv_floor_divide(s, in[0], 3), wv_remainder(s, in[1], 7)), WV_FLOAT32);
}

#define OF(dtype, ...) ((bench_operand){WV_##dtype, WV_DIMS(__VA_ARGS__)})
#define F32(...) OF(FLOAT32, __VA_ARGS__)

bench_workload bench_second_set_at(size_t index, bench_size size) {
  /* The side that depends on bench_size. */
  static const int64_t sides[BENCH_SECOND_SET][3] = {
      {4096, 700, 12},          {512, 128, 3},           {8192, 2048, 70},
      {32768, 4096, 5},         {1 << 21, 1 << 18, 300}, {64, 8, 1},
      {16384, 1024, 8},         {20000, 4000, 100},      {2000000, 250000, 300},
      {1 << 25, 1 << 22, 3000}, {1 << 22, 1 << 19, 500}, {128, 16, 1},
      {32768, 4096, 6},         {16384, 2048, 2}};
  const int64_t n = sides[index][size], words = size == BENCH_SIZE_SMALL ? 50 : 32000,
                places = size == BENCH_SIZE_SMALL ? 5 : 1024;
  const bench_operand grid = OF(FLOAT64, n, n), field = OF(FLOAT64, n, n, 160),
                      heads = OF(BFLOAT16, n, 32, 128);
  const bench_operand angles = OF(BFLOAT16, n, 1, 64), part = F32(n, 7), matrices = F32(n, 3, 3),
                      rows = F32(n, 2048);
  /* clang-format off */
  const bench_workload set[BENCH_SECOND_SET] = {
      {"jacobi", jacobi, false, 1, 1, {grid}, {grid}},
      {"diffusion", diffusion, true, 2, 1, {OF(FLOAT64, n + 4, n + 4, 160), field}, {field}},
      {"periodic", periodic, true, 1, 1, {F32(n, n)}, {F32(n, n)}},
      {"rotate_half", rotate_half, true, 3, 1, {heads, angles, angles}, {heads}},
      {"join", join, true, 6, 1, {part, part, part, part, part, part}, {F32(n, 42)}},
      {"lookup_norm", lookup_norm, false, 5, 1,
       {F32(words, 768), OF(INT64, n, places), F32(places, 768), F32(768), F32(768)}, {F32(n, places, 768)}},
      {"nearest128", bench_nearest, false, 2, 1, {F32(n, 128), F32(1024, 128)}, {OF(INT64, n)}},
      {"pair_forces", pair_forces, false, 1, 1, {F32(n, 3)}, {F32(n, 3)}},
      {"tiny_products", tiny_products, true, 2, 1, {matrices, matrices}, {matrices}},
      {"option", option, true, 3, 2, {F32(n), F32(n), F32(n)}, {F32(n), F32(n)}},
      {"mandelbrot", mandelbrot, false, 1, 1, {OF(COMPLEX128, n)}, {OF(COMPLEX128, n)}},
      {"pool", pool, true, 1, 1, {F32(n, 64, 113, 113)}, {F32(n, 64, 56, 56)}},
      {"norm_backward", norm_backward, true, 3, 2, {rows, F32(2048), rows}, {rows, F32(2048)}},
      {"integers", integers, true, 2, 1, {OF(UINT8, n, 1024, 3), OF(INT32, n, 1024, 3)}, {F32(n, 1024, 3)}}};
  /* clang-format on */
  return set[index];
}
