/* Which points the sweep visits. */
#include "host.h"
#include "point.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_POINTS = 1024, MI = 1 << 20, THIN_SIDE = 3 };

static const wv_dtype dtypes[] = {WV_INT8, WV_BFLOAT16, WV_FLOAT32, WV_FLOAT64};

typedef struct {
  bench_point at[MAX_POINTS];
  size_t count;
  int64_t total; /* about how many elements an input has */
} list;

typedef struct {
  bench_op op;
  int axis;
} operation;

/* Appends a point, for the caller to give it a shape and a column. variant ends the name of its row. */
static bench_point *append(list *points, const char *section, operation what, wv_dtype dtype,
                           const char *variant) {
  static const char *const op_names[] = {"sum/", "max/", "argmax/", "softmax/", "negative/", ""};
  static const char *const axis_names[] = {"/all", "/axis0", "/axis1"};
  if (points->count == MAX_POINTS) bench_fatal("the sweep has too many points");
  bench_point *point = &points->at[points->count++];
  *point = (bench_point){.op = what.op, .dtype = dtype, .axis = what.axis};
  snprintf(point->section, sizeof point->section, "%s", section);
  snprintf(point->row, sizeof point->row, "%s%s%s%s%s", op_names[what.op], wv_dtype_name(dtype),
           what.op <= BENCH_SOFTMAX ? axis_names[what.axis + 1] : "", *variant ? "/" : "", variant);
  return point;
}

static void add_reduction_row(list *points, operation what, wv_dtype dtype) {
  static const int widths[] = {1, 2, 3, 7, 12, 33, 100, 257, 1000, 4097, 32000, 50257, 1000000, 64 * MI};
  for (size_t i = 0; i < COUNT(widths); i++) {
    const int64_t n = widths[i] < points->total ? widths[i] : points->total;
    bench_point *point = append(points, "reduce", what, dtype, "");
    point->shape = WV_DIMS(points->total / n, n);
    snprintf(point->column, sizeof point->column, "n=%" PRId64, n);
    if (n == points->total) {
      strcpy(point->column, "n=all");
      break;
    }
  }
}

static void add_reductions(list *points) {
  for (bench_op op = BENCH_SUM; op <= BENCH_SOFTMAX; op++)
    for (int axis = 0; axis < 2; axis++)
      for (size_t d = 0; d < COUNT(dtypes); d++) add_reduction_row(points, (operation){op, axis}, dtypes[d]);
}

/* Dense rows that start off alignment, then rows with gaps whose pitch or whose length is aligned. */
static void add_slices(list *points) {
  static const operation operations[] = {
      {BENCH_NEGATIVE, 0}, {BENCH_SUM, BENCH_BOTH_AXES}, {BENCH_SUM, 0}, {BENCH_SUM, 1}};
  static const struct {
    const char *column;
    int start, pitch, skipped;
  } slices[] = {
      {"start1", 1, 1024, 0}, {"start3", 3, 1024, 0}, {"1:1024", 0, 1024, 1}, {"1:1025", 0, 1025, 1}};
  for (size_t o = 0; o < COUNT(operations); o++)
    for (size_t d = 0; d < COUNT(dtypes); d++)
      for (size_t i = 0; i < COUNT(slices); i++) {
        bench_point *point = append(points, "slice", operations[o], dtypes[d], "");
        point->start = slices[i].start;
        point->skipped = slices[i].skipped;
        point->shape = WV_DIMS((points->total - point->start) / slices[i].pitch, slices[i].pitch);
        snprintf(point->column, sizeof point->column, "%s", slices[i].column);
      }
}

/* A shape of at most `total` elements with a side for each letter: e is even, and a power of two but for
 * the first, which takes up the rest; o is odd; t is thin. */
static wv_dims shape_like(const char *letters, int64_t total) {
  wv_dims shape = {.n = (int)strlen(letters)};
  const bool has_thin_side = strchr(letters, 't') != NULL;
  const double side = pow((double)total / (has_thin_side ? THIN_SIDE : 1), 1.0 / (shape.n - has_thin_side));
  const int first = letters[0] == 't';
  for (int axis = 0; axis < shape.n; axis++) {
    if (axis == first) continue;
    const int64_t odd = ((int64_t)side | 1) + 2 * (int64_t)axis, even = (int64_t)1 << ilogb(side);
    shape.at[axis] = letters[axis] == 't' ? THIN_SIDE : letters[axis] == 'o' ? odd : even;
    total /= shape.at[axis];
  }
  shape.at[first] = letters[first] == 'o' ? (total - 1) | 1 : total & ~(int64_t)1;
  return shape;
}

static void add_permutation_row(list *points, const char *section, const char *order, wv_dtype dtype,
                                const char *const *shapes) {
  for (const char *const *letters = shapes; *letters; letters++) {
    bench_point *point = append(points, section, (operation){BENCH_PERMUTE, 0}, dtype, order);
    point->shape = shape_like(*letters, points->total);
    for (const char *digit = order; *digit; digit++) point->order.at[point->order.n++] = *digit - '0';
    snprintf(point->column, sizeof point->column, "%s", *letters);
  }
}

static void add_permutations(list *points) {
  static const struct {
    const char *section, *orders[7], *shapes[6];
  } ranks[] = {
      {"permute3", {"021", "102", "120", "201", "210"}, {"eee", "ooo", "tee", "ete", "eet"}},
      {"permute4", {"0213", "0231", "0312", "1032", "2301", "3210"}, {"eeee", "oooo", "etee", "eeet"}},
  };
  for (size_t r = 0; r < COUNT(ranks); r++)
    for (const char *const *order = ranks[r].orders; *order; order++)
      for (size_t d = 0; d < COUNT(dtypes); d++)
        add_permutation_row(points, ranks[r].section, *order, dtypes[d], ranks[r].shapes);
}

/* Pairs that differ by ten times the rows, or the columns. `elements` is the smaller one's size. */
static void add_scaling(list *points, int64_t elements) {
  static const operation operations[] = {{BENCH_NEGATIVE, 0}, {BENCH_SUM, 0},     {BENCH_SUM, 1},
                                         {BENCH_ARGMAX, 1},   {BENCH_SOFTMAX, 1}, {BENCH_PERMUTE, 0}};
  const int64_t fixed_side = 1000;
  for (size_t o = 0; o < COUNT(operations); o++)
    for (int growing = 0; growing < 2; growing++)
      for (int factor = 1; factor <= 10; factor *= 10) {
        char variant[24];
        snprintf(variant, sizeof variant, "%s%s", operations[o].op == BENCH_PERMUTE ? "10/" : "",
                 growing ? "columns" : "rows");
        bench_point *point = append(points, "scale", operations[o], WV_FLOAT32, variant);
        point->shape = WV_DIMS(fixed_side, fixed_side);
        point->shape.at[growing] = elements / fixed_side / 8 * 8 * factor;
        point->order = WV_DIMS(1, 0);
        point->tenfold = factor == 10;
        snprintf(point->column, sizeof point->column, "%dx", factor);
      }
}

const bench_point *bench_sweep_points(bench_size size, size_t *count) {
  static const int totals[] = {
      [BENCH_SIZE_GPU] = 64 * MI, [BENCH_SIZE_CPU] = 8 * MI, [BENCH_SIZE_SMALL] = 1 << 14};
  static list points;
  points.count = 0;
  points.total = totals[size];
  add_reductions(&points);
  add_slices(&points);
  add_permutations(&points);
  /* A smaller size that fitted a CPU's last cache would make the larger one look slow. */
  add_scaling(&points, size == BENCH_SIZE_CPU ? 2 * points.total : points.total);
  *count = points.count;
  return points.at;
}
