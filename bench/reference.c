#include "reference.h"

#include "host.h"
#include "subject.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The element of an input that broadcasting pairs with an element of the result. */
static double broadcast(const subject *of, size_t input, int64_t index) {
  const wv_dims *own = &of->workload->inputs[input].shape, *result = &of->workload->outputs[0].shape;
  int64_t offset = 0, stride = 1;
  for (int back = 1; back <= own->n; back++) {
    if (own->at[own->n - back] > 1) offset += index % result->at[result->n - back] * stride;
    stride *= own->at[own->n - back];
    index /= result->at[result->n - back];
  }
  return at(of, input, offset);
}

static bench_summary summary(const subject *of, bench_region region) {
  return bench_summarize(data_of(of->workload, 0), region);
}

static bench_summary row(const subject *of, int64_t index) {
  return summary(of, bench_line(index * sides(of, 0)[1], sides(of, 0)[1], 1));
}

static bench_expected rounded(const subject *of, double value) {
  return (bench_expected){value, of->roundoff * fabs(value)};
}

static bench_expected add(const subject *of, int64_t i) {
  return rounded(of, broadcast(of, 0, i) + broadcast(of, 1, i));
}

static bench_expected multiply_add(const subject *of, int64_t i) {
  const double product = broadcast(of, 0, i) * broadcast(of, 1, i), value = product + broadcast(of, 2, i);
  const double smallest_float16 = 0x1p-24;
  return (bench_expected){value, 1.01 * of->roundoff * (fabs(product) + fabs(value)) + smallest_float16};
}

static bench_expected transpose_add(const subject *of, int64_t i) {
  const int64_t *a = sides(of, 0);
  return rounded(of, at(of, 0, i % a[0] * a[1] + i / a[0]) + at(of, 1, i));
}

static bench_expected nchw_to_nhwc(const subject *of, int64_t i) {
  const int64_t channels = sides(of, 0)[1], pixels = sides(of, 0)[2] * sides(of, 0)[3];
  const int64_t channel = i % channels, pixel = i / channels % pixels, image = i / channels / pixels;
  return (bench_expected){at(of, 0, (image * channels + channel) * pixels + pixel), 0};
}

static bench_expected gelu(const subject *of, int64_t i) {
  const double product = at(of, 0, i) * broadcast(of, 1, i), y = product + broadcast(of, 2, i);
  const double value = 0.5 * y * (1 + tanh(0.7978845608 * (y + 0.044715 * y * y * y)));
  return (bench_expected){value, of->roundoff * (1.5 * fabs(product) + 4 * fabs(y))};
}

static bench_expected complex_abs(const subject *of, int64_t i) {
  const double complex a = at(of, 0, 2 * i) + at(of, 0, 2 * i + 1) * (double complex)I;
  const double complex b = at(of, 1, 2 * i) + at(of, 1, 2 * i + 1) * (double complex)I;
  return (bench_expected){cabs(a * b + a), 12 * of->roundoff * cabs(a) * (cabs(b) + 1)};
}

static bench_expected adam(const subject *of, int64_t i) {
  const double w = at(of, 0, i), g = at(of, 1, i);
  const double m = 0.9 * at(of, 2, i) + 0.1 * g, m_scale = fabs(at(of, 2, i)) + fabs(g);
  const double v = 0.999 * fabs(at(of, 3, i)) + 0.001 * g * g, rate = 0.001 / (sqrt(v) + 1e-8);
  const bench_expected results[] = {{w - rate * m, of->roundoff * (fabs(w) + 16 * rate * m_scale)},
                                    {m, 4 * of->roundoff * m_scale},
                                    {v, 5 * of->roundoff * v}};
  return results[of->output];
}

static bench_expected sum_all(const subject *of, int64_t i) {
  (void)i;
  return bench_expect_sum(summary(of, bench_line(0, sides(of, 0)[0], 1)), of->dtype);
}

static bench_expected sum_rows(const subject *of, int64_t i) {
  return bench_expect_sum(row(of, i), of->dtype);
}

static bench_expected sum_cols(const subject *of, int64_t i) {
  return bench_expect_sum(summary(of, bench_line(i, sides(of, 0)[0], sides(of, 0)[1])), of->dtype);
}

static bench_expected sum_nhw(const subject *of, int64_t i) {
  const int64_t *x = sides(of, 0), pixels = x[2] * x[3];
  return bench_expect_sum(summary(of, (bench_region){i * pixels, pixels, 1, x[0], x[1] * pixels}), of->dtype);
}

static bench_expected argmax(const subject *of, int64_t i) {
  return (bench_expected){(double)row(of, i).argmax, 0};
}

/* Elements are asked for in rising order, so the sums go on from the last. */
static bench_expected cumsum(const subject *of, int64_t i) {
  static bench_summary done;
  if (i < done.count) done = (bench_summary){0};
  const bench_summary more = summary(of, bench_line(done.count, i + 1 - done.count, 1));
  done.count = i + 1;
  done.sum += more.sum;
  done.sum_of_squares += more.sum_of_squares;
  return bench_expect_sum(done, of->dtype);
}

static int compare_floats(const void *a, const void *b) {
  return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static bench_expected sort(const subject *of, int64_t i) {
  static float *sorted; /* kept for the next element */
  static int64_t count;
  if (!sorted || count != sides(of, 0)[0]) {
    free(sorted);
    count = sides(of, 0)[0];
    sorted = bench_allocate((size_t)count * sizeof *sorted);
    bench_fill(sorted, data_of(of->workload, 0), count);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_floats);
  }
  return (bench_expected){sorted[i], 0};
}

static bench_expected softmax(const subject *of, int64_t i) {
  return bench_expect_softmax(row(of, i / sides(of, 0)[1]), at(of, 0, i), of->dtype);
}

static bench_expected layernorm(const subject *of, int64_t i) {
  const bench_summary x = row(of, i / sides(of, 0)[1]);
  const double mean = x.sum / (double)x.count, variance = x.sum_of_squares / (double)x.count - mean * mean;
  const double gain = broadcast(of, 1, i) / sqrt(variance + 1e-5), scaled = (at(of, 0, i) - mean) * gain;
  const double value = scaled + broadcast(of, 2, i);
  return (bench_expected){value, of->roundoff * (5 * fabs(scaled) + fabs(value) + 2 * fabs(mean * gain))};
}

bench_expected bench_expect_nearest(const subject *of, int64_t i) {
  const int64_t candidates = sides(of, 1)[0], width = sides(of, 1)[1];
  double best = INFINITY, second = INFINITY;
  int64_t winner = 0;
  for (int64_t j = 0; j < candidates; j++) {
    double distance = 0;
    for (int64_t k = 0; k < width; k++) {
      const double difference = at(of, 0, i * width + k) - at(of, 1, j * width + k);
      distance += difference * difference;
    }
    second = fmin(second, fmax(best, distance));
    if (distance < best) {
      best = distance;
      winner = j;
    }
  }
  const bool too_close_for_float32 = second - best < 32 * bench_roundoff(WV_FLOAT32) * best;
  return (bench_expected){(double)winner, too_close_for_float32 ? (double)candidates : 0};
}

/* The iteration is chaotic for some y, so a bound on the error is carried along with the value. */
static bench_expected tiny(const subject *of, int64_t i) {
  double x = at(of, 0, i), error = 0;
  const double y = at(of, 1, i);
  for (int step = 0; step < BENCH_TINY_STEPS; step++) {
    const double inner = x * y + 0.5, inner_error = error * fabs(y) + 2 * of->roundoff * (fabs(x * y) + 1);
    const double steepest = pow(cosh(fmax(0, fabs(inner) - inner_error)), -2);
    x = tanh(inner) - y;
    error = fmin(2, steepest * inner_error) + of->roundoff * (8 + fabs(x));
  }
  return (bench_expected){x, error};
}

/* Either operand may be a vector. */
static bench_expected matmul(const subject *of, int64_t i) {
  const int64_t depth = sides(of, 1)[0], columns = of->workload->inputs[1].shape.n == 2 ? sides(of, 1)[1] : 1;
  bench_summary terms = {.count = depth};
  for (int64_t k = 0; k < depth; k++) {
    const double term = at(of, 0, i / columns * depth + k) * at(of, 1, k * columns + i % columns);
    terms.sum += term;
    terms.sum_of_squares += term * term;
  }
  return bench_expect_sum(terms, of->dtype);
}

static wv_array *upload_indices(wv_scope *s, const bench_workload *workload, wv_dims shape) {
  const int64_t count = bench_elements(shape);
  int64_t *indices = bench_allocate((size_t)count * sizeof *indices);
  for (int64_t i = 0; i < count; i++) indices[i] = index_at(workload, i);
  wv_array *array = wv_from_host(s, indices, shape, WV_INT64);
  free(indices);
  return array;
}

static bench_expected embedding(const subject *of, int64_t i) {
  const int64_t width = sides(of, 0)[1];
  return (bench_expected){at(of, 0, index_at(of->workload, i / width) * width + i % width), 0};
}

static bench_expected scatter_add(const subject *of, int64_t i) {
  /* A chain through the updates of each row, kept for the next element. The rows' starts come first. */
  static int64_t *links, chained_rows, chained_count;
  const int64_t rows = sides(of, 0)[0], width = bench_elements(of->workload->inputs[0].shape) / rows;
  const int64_t count = bench_elements(of->workload->inputs[1].shape);
  if (rows != chained_rows || count != chained_count) {
    free(links);
    links = bench_allocate((size_t)(rows + count) * sizeof *links);
    memset(links, -1, (size_t)rows * sizeof *links);
    for (int64_t update = 0; update < count; update++) {
      int64_t *start = &links[index_at(of->workload, update)];
      links[rows + update] = *start;
      *start = update;
    }
    chained_rows = rows;
    chained_count = count;
  }
  bench_summary terms = {.count = 1, .sum = at(of, 0, i), .sum_of_squares = at(of, 0, i) * at(of, 0, i)};
  for (int64_t update = links[i / width]; update >= 0; update = links[rows + update]) {
    const double term = at(of, 2, update * width + i % width);
    terms.count++;
    terms.sum += term;
    terms.sum_of_squares += term * term;
  }
  return bench_expect_sum(terms, of->dtype);
}

static const reference references[BENCH_WORKLOADS] = {
    {"add", add},
    {"bias", add},
    {"broadcast4d", multiply_add},
    {"transpose_add", transpose_add},
    {"nchw_to_nhwc", nchw_to_nhwc},
    {"gelu", gelu},
    {"complex", complex_abs},
    {"adam", adam},
    {"sum_all", sum_all},
    {"sum_rows", sum_rows},
    {"sum_short", sum_rows},
    {"sum_cols", sum_cols},
    {"sum_nhw", sum_nhw},
    {"argmax", argmax},
    {"softmax", softmax},
    {"layernorm", layernorm},
    {"nearest", bench_expect_nearest},
    {"tiny", tiny},
    {"cumsum", cumsum},
    {"sort", sort},
    {"matmul", matmul},
    {"matmul_f32", matmul},
    {"matvec", matmul},
    {"vecmat", matmul},
    {"embedding", embedding},
    {"scatter_add", scatter_add},
    {"scatter_bins", scatter_add},
};

static bench_expected expect(const void *context, int64_t index) {
  const subject *of = context;
  for (size_t i = 0; i < BENCH_ALL_WORKLOADS; i++) {
    const reference *r = i < BENCH_WORKLOADS ? &references[i] : &bench_second_references[i - BENCH_WORKLOADS];
    if (strcmp(r->name, of->workload->name) == 0) return r->expect(of, index);
  }
  return (bench_expected){NAN, 0};
}

void bench_make_inputs(wv_scope *s, const bench_workload *workload, wv_array **in) {
  for (size_t i = 0; i < workload->input_count; i++)
    in[i] = workload->inputs[i].dtype == WV_INT64
                ? upload_indices(s, workload, workload->inputs[i].shape)
                : bench_upload(s, data_of(workload, i), workload->inputs[i].shape);
}

const char *bench_check_workload(const bench_workload *workload, wv_array *const *out) {
  const char *problem = NULL;
  for (size_t i = 0; i < workload->output_count && !problem; i++) {
    const bench_operand wanted = workload->outputs[i];
    const subject of = {workload, i, wanted.dtype, bench_roundoff(wanted.dtype)};
    problem = bench_check(out[i], wanted, (bench_sampling){.runs = 64, .run_length = 33}, expect, &of);
  }
  return problem;
}
