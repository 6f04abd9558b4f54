/* Random kernels over random layouts, against a plain interpreter. Their values are small whole numbers, so
 * every result is exact in whatever order it is summed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "launch.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(array) (array)[random_below(COUNT(array))]
#define MOST_POINTS 40000
#define EXACT 8e6 /* float32 holds every whole number up to twice this */

typedef struct {
  test_launch *t;
  wv_dtype dtype;
  int rank;
  int64_t rows, length;
  int values[WVI_MAX_STEPS], value_count; /* steps of the dtype's compute type */
  double bounds[WVI_MAX_STEPS];           /* on each step's magnitude */
  double limit;                           /* on those bounds */
} sample;

/* Strides over the first `rank` dimensions: permuted, padded, reversed and, if allowed, broadcast. */
static void random_strides(const sample *s, int rank, bool broadcast, int64_t strides[WVI_MAX_RANK]) {
  int order[WVI_MAX_RANK];
  for (int d = 0; d < WVI_MAX_RANK; d++) order[d] = d, strides[d] = 0;
  for (int swaps = (int)random_below(4) - 1; swaps > 0; swaps--) {
    const int a = (int)random_below(rank), b = (int)random_below(rank), kept = order[a];
    order[a] = order[b], order[b] = kept;
  }
  int64_t stride = random_below(8) ? 1 : 2 + random_below(3);
  for (int i = rank - 1; i >= 0; i--) {
    if (broadcast && !random_below(4)) continue;
    strides[order[i]] = random_below(10) ? stride : -stride;
    stride = stride * s->t->sizes[order[i]] + (random_below(4) ? 0 : random_below(5));
  }
}

static int note(sample *s, int step, double bound) {
  s->bounds[step] = bound;
  return s->values[s->value_count++] = step;
}

static int recent_value(const sample *s) {
  return s->values[random_below(3) ? (uint32_t)s->value_count - 1 : random_below(s->value_count)];
}

static int random_load(sample *s) {
  int64_t strides[WVI_MAX_RANK];
  random_strides(s, s->rank, s->value_count > 0, strides);
  const int load = add_load(s->t, s->dtype, strides), slot = s->t->kernel->steps[load].slot;
  const int64_t size = wvi_dtypes[s->dtype].size,
                first = (s->t->memory[slot] - (char *)data_of(s->t, load)) / size;
  for (int64_t i = 0; i < (int64_t)s->t->bytes[slot] / size; i++)
    set_element(s->t, load, first + i, (double)random_below(7) - 3);
  return note(s, load, 3);
}

static int random_argument(sample *s) {
  const uint32_t choice = random_below(6);
  if (choice == 0) return note(s, add_constant(s->t, s->dtype, (double)random_below(5) - 2), 2);
  return choice < 3 && s->t->kernel->operand_count < 12 ? random_load(s)
                                                        : s->values[random_below(s->value_count)];
}

static void random_elementwise(sample *s) {
  static const wvi_op ops[] = {WVI_OP_ADD,      WVI_OP_SUBTRACT, WVI_OP_MULTIPLY, WVI_OP_MAXIMUM,
                               WVI_OP_NEGATIVE, WVI_OP_SQUARE,   WVI_OP_FMA,      WVI_OP_WHERE,
                               WVI_OP_SQRT,     WVI_OP_DIVIDE};
  int a = recent_value(s), b = random_argument(s), c = random_argument(s);
  if (random_below(2)) {
    const int first = a;
    a = c, c = b, b = first;
  }
  wvi_op op = PICK(ops);
  const double x = s->bounds[a], y = s->bounds[b], z = s->bounds[c];
  const bool is_float = wvi_is_inexact(s->dtype);
  if (fmax(x * x, x * y + fmax(x + y, z)) > s->limit ||
      (!is_float && op != WVI_OP_WHERE && op > WVI_OP_MULTIPLY) || (!is_float && op == WVI_OP_SQRT))
    op = WVI_OP_MINIMUM;
  double bound = op == WVI_OP_MINIMUM || op == WVI_OP_WHERE ? fmax(x, fmax(y, z))
                 : op == WVI_OP_SQUARE                      ? x * x
                                                            : x * y + fmax(x + y, z);
  if (op == WVI_OP_WHERE) a = add_step(s->t, WVI_OP_LESS, WV_BOOL, a, c, 0);
  if (op == WVI_OP_SQRT) a = add_step(s->t, WVI_OP_SQUARE, s->dtype, a, 0, 0), bound = x;
  if (op == WVI_OP_DIVIDE) b = add_constant(s->t, s->dtype, -1), bound = x;
  /* The 16-bit floats' cheaper roots and quotients are not exact. */
  const bool exact = op == WVI_OP_SQRT || op == WVI_OP_DIVIDE;
  note(s, add_step(s->t, op, exact ? wvi_dtypes[s->dtype].compute : s->dtype, a, b, c), bound);
}

/* Returns a step to store, and may add it to the values. */
static int random_fold(sample *s) {
  static const wvi_op ops[] = {WVI_OP_SUM, WVI_OP_SUM, WVI_OP_MAX, WVI_OP_MIN, WVI_OP_ARGMAX, WVI_OP_ARGMIN};
  const int a = recent_value(s);
  const double total = s->bounds[a] * (double)s->length;
  wvi_op op = PICK(ops);
  if (op == WVI_OP_SUM && total > EXACT) op = WVI_OP_MAX;
  if (op >= WVI_OP_ARGMAX || (op == WVI_OP_SUM && !wvi_is_inexact(s->dtype)))
    return add_step(s->t, op, WV_INT64, a, 0, 0);
  return note(s, add_step(s->t, op, wvi_dtypes[s->dtype].compute, a, 0, 0),
              op == WVI_OP_SUM ? total : s->bounds[a]);
}

static void random_store(sample *s, int value, bool by_element) {
  const wvi_step *step = &s->t->kernel->steps[value];
  const wv_dtype dtype = step->type == wvi_dtypes[s->dtype].compute ? s->dtype : step->type;
  int64_t strides[WVI_MAX_RANK];
  random_strides(s, by_element ? s->rank : s->t->kernel->outer_rank, false, strides);
  add_store(s->t, value, dtype, strides);
}

/* Makes the last store overwrite the first load. */
static void overwrite(sample *s) {
  test_launch *t = s->t;
  const int slot =
      t->kernel->steps[add_store(t, s->values[s->value_count - 1], s->dtype, t->strides[0])].slot;
  const wvi_step *store = &t->kernel->steps[t->kernel->step_count - 1];
  if (t->kernel->reduced_rank && store->stage + 1 != t->kernel->pass_count) return;
  t->operands[slot].data = t->operands[0].data;
  t->launch.in_place = true;
}

static void random_kernel(sample *s) {
  const bool folds = s->t->kernel->reduced_rank > 0;
  int results[8], result_count = 0;
  random_load(s);
  for (int stage = folds ? 1 + (int)random_below(3) : 0; stage >= 0; stage--) {
    for (uint32_t n = random_below(5); n > 0; n--) random_elementwise(s);
    if (stage) results[result_count++] = random_fold(s);
  }
  if (!random_below(6)) {
    int64_t strides[WVI_MAX_RANK];
    random_strides(s, s->rank, true, strides);
    results[result_count++] = add_index(s->t, 5, strides);
  }
  if (!folds || random_below(2)) results[result_count++] = s->values[s->value_count - 1];
  if (!random_below(3)) results[result_count++] = s->values[random_below(s->value_count)];
  if (!folds && !random_below(3)) overwrite(s);
  for (int i = 0; i < result_count; i++)
    random_store(s, results[i], !folds || (s->t->kernel->steps[results[i]].varies & WVI_BY_ELEMENT));
  if (folds && !random_below(4)) overwrite(s);
}

static int64_t offset_of(const sample *s, int slot, int64_t point) {
  int64_t offset = 0;
  for (int d = s->rank - 1; d >= 0; point /= s->t->sizes[d--])
    offset += point % s->t->sizes[d] * s->t->strides[slot][d];
  return offset;
}

static void fold_row(wvi_op op, const double *in, double *out, int64_t length) {
  double sum = 0;
  int64_t best = 0;
  for (int64_t i = 0; i < length; i++) {
    sum += in[i];
    if (op == WVI_OP_MAX || op == WVI_OP_ARGMAX ? in[i] > in[best] : in[i] < in[best]) best = i;
  }
  for (int64_t i = 0; i < length; i++)
    out[i] = op == WVI_OP_SUM ? sum : op >= WVI_OP_ARGMAX ? (double)best : in[best];
}

static double interpret(const sample *s, int i, int64_t point, double a, double b, double c) {
  const wvi_step *step = &s->t->kernel->steps[i];
  switch (step->op) {
  case WVI_OP_CONSTANT: return wvi_scalar_cast(s->t->constants[step->slot], step->type, WV_FLOAT64).f64;
  case WVI_OP_INDEX: return (double)(s->t->operands[step->slot].first + offset_of(s, step->slot, point));
  case WVI_OP_LOAD: return get_element(s->t, i, offset_of(s, step->slot, point));
  case WVI_OP_STORE:
    return wvi_scalar_cast(wvi_scalar_cast((wvi_scalar){.f64 = a}, WV_FLOAT64, step->stored), step->stored,
                           WV_FLOAT64)
        .f64;
  case WVI_OP_ADD: return a + b;
  case WVI_OP_SUBTRACT: return a - b;
  case WVI_OP_MULTIPLY: return a * b;
  case WVI_OP_DIVIDE: return a / b;
  case WVI_OP_MAXIMUM: return fmax(a, b);
  case WVI_OP_MINIMUM: return fmin(a, b);
  case WVI_OP_NEGATIVE: return -a;
  case WVI_OP_SQUARE: return a * a;
  case WVI_OP_SQRT: return sqrt(a);
  case WVI_OP_FMA: return a * b + c;
  case WVI_OP_LESS: return a < b;
  default: return a != 0 ? b : c;
  }
}

/* Every step's value at every point. */
static double *expected_values(const sample *s) {
  const wvi_kernel *k = s->t->kernel;
  const int64_t points = s->rows * s->length;
  double *all = calloc((size_t)points * k->step_count, sizeof *all);
  assert_non_null(all);
  for (int i = 0; i < k->step_count; i++) {
    const wvi_step *step = &k->steps[i];
    const double *a = all + step->arg[0] * points, *b = all + step->arg[1] * points,
                 *c = all + step->arg[2] * points;
    double *out = all + i * points;
    if (wvi_op_is_fold(step->op))
      for (int64_t p = 0; p < points; p += s->length) fold_row(step->op, a + p, out + p, s->length);
    else
      for (int64_t p = 0; p < points; p++) out[p] = interpret(s, i, p, a[p], b[p], c[p]);
  }
  return all;
}

/* Checks a store's elements and clears them, to see that nothing between them was written. */
static void check_store(sample *s, int number, int i, const double *expected) {
  const wvi_step *step = &s->t->kernel->steps[i];
  for (int64_t p = 0; p < s->rows * s->length; p += step->varies & WVI_BY_ELEMENT ? 1 : s->length) {
    const int64_t offset = offset_of(s, step->slot, p);
    const double got = get_element(s->t, i, offset);
    if (got != expected[p])
      fail_msg("sample %d, step %d, point %ld: %g, not %g", number, i, (long)p, got, expected[p]);
    set_element(s->t, i, offset, 0);
  }
  for (size_t b = 0; b < s->t->bytes[step->slot]; b++)
    if (s->t->memory[step->slot][b]) fail_msg("sample %d, step %d: wrote byte %zu", number, i, b);
}

static void check_sample(int number, int outer_rank, int reduced_rank) {
  static const int64_t sizes[] = {2,  2,  3,   3,   4,   5,    7,    8,    12,   16,  23,
                                  33, 64, 100, 129, 257, 1000, 1024, 2049, 4100, 9000};
  static const wv_dtype dtypes[] = {WV_FLOAT32, WV_FLOAT32, WV_FLOAT32, WV_BFLOAT16, WV_FLOAT16, WV_FLOAT64,
                                    WV_FLOAT64, WV_INT8,    WV_INT16,   WV_INT32,    WV_INT64};
  sample s = {.dtype = PICK(dtypes), .rank = outer_rank + reduced_rank};
  s.limit = s.dtype == WV_INT8 ? 127 : s.dtype == WV_INT16 ? 32767 : EXACT;
  int64_t shape[WVI_MAX_RANK];
  do {
    s.rows = s.length = 1;
    for (int d = 0; d < s.rank && s.rows * s.length <= MOST_POINTS; d++) {
      shape[d] = outer_rank == 1 && d == 0 && !random_below(8) ? 1 : PICK(sizes);
      *(d < outer_rank ? &s.rows : &s.length) *= shape[d];
    }
  } while (s.rows * s.length > MOST_POINTS);

  s.t = launch_create(outer_rank, reduced_rank, shape);
  random_kernel(&s);
  double *expected = expected_values(&s);
  launch_run(s.t, 1);
  for (int i = 0; i < s.t->kernel->step_count; i++)
    if (s.t->kernel->steps[i].op == WVI_OP_STORE)
      check_store(&s, number, i, expected + i * s.rows * s.length);
  free(expected);
  launch_destroy(s.t);
}

static int samples = 300;

static void maps_match_the_interpreter(void **state) {
  (void)state;
  for (int i = 0; i < samples; i++) check_sample(i, 1 + i % 4, 0);
}

static void folds_match_the_interpreter(void **state) {
  (void)state;
  for (int i = 0; i < 2 * samples; i++)
    check_sample(i, i % 2 ? 1 : 1 + (int)random_below(3), i % 2 ? 1 : 1 + (int)random_below(3));
}

/* An argument asks for more samples. */
int main(int argc, char **argv) {
  if (variant_is_missing()) return SKIPPED;
  if (argc > 1) samples = (int)strtol(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {cmocka_unit_test(maps_match_the_interpreter),
                                     cmocka_unit_test(folds_match_the_interpreter)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
