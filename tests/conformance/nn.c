/* The formulas of weave/nn.h, and some of their gradients, against the textbook's in long double. The slack
 * is that of float32 arithmetic and one rounding, so 16-bit arithmetic inside would show. */
#include "tests/conformance/twin.h"

#include <inttypes.h>

static real at(const twin *t, int64_t place) { return creall(t->at[place].value); }

/* `size` is that of the terms behind the value. */
static void put(twin *t, int64_t place, real value, real ulps, real size) {
  t->at[place] = (answer){value, slack_of(t->dtype, ulps, size, fabsl(value)), true};
}

static twin *input(wv_dtype dtype, wv_dims shape, layout how) {
  return twin_input(dtype, shape, sample_moderate, how);
}

static twin *result(const char *what, wv_array *array, wv_dtype dtype, wv_dims shape) {
  twin *t = twin_new(dtype, shape, "%s", what);
  t->array = array;
  return t;
}

static void verify_in_kernels(twin *t, int64_t kernels) {
  const int64_t before = wv_stat(settings.device, WV_STAT_KERNELS_RUN);
  (void)succeeded(wv_eval(&t->array, 1), t->what);
  const int64_t taken = wv_stat(settings.device, WV_STAT_KERNELS_RUN) - before;
  if (!settings.unfused && taken != kernels)
    report("%s took %" PRId64 " kernels, not %" PRId64, t->what, taken, kernels);
  verify(t);
}

static twin *gradient(const char *what, wv_array *y, twin *cotangent, twin *x) {
  wv_array *g = NULL;
  (void)wv_vjp(scope, &y, &cotangent->array, 1, &x->array, 1, &g);
  return result(what, g, x->dtype, x->shape);
}

static real activated(int form, real x) {
  const real pi = acosl(-1);
  switch (form) {
  case 0: return x > 0 || isnan(x) ? x : 0;
  case 1: return x / 2 * erfcl(-x / sqrtl(2));
  case 2: return x / 2 * (1 + tanhl(sqrtl(2 / pi) * (x + 0.044715L * x * x * x)));
  default: return x / (1 + expl(-x));
  }
}

static const struct {
  const char *name;
  wv_array *(*op)(wv_scope *, wv_array *);
} activations[] = {{"relu", wv_relu}, {"gelu", wv_gelu}, {"gelu_tanh", wv_gelu_tanh}, {"silu", wv_silu}};

static void activation(case_key key) {
  twin *x = twin_sampled(key.dtype, WV_DIMS(9, 67), sample_moderate);
  const real specials[] = {0, 100, -100, 60000, -60000, INFINITY, NAN};
  for (int i = 0; i < COUNT_OF(specials) && is_inexact(key.dtype); i++)
    x->at[i].value = rounded(key.dtype, specials[i]);
  twin_upload(x, key.variant);
  twin *y = result(activations[key.index].name, activations[key.index].op(scope, x->array),
                   key.index ? floating(key.dtype) : key.dtype, x->shape);
  for (int64_t i = 0; i < x->size; i++) {
    const real value = activated(key.index, at(x, i));
    y->at[i] = (answer){.value = value, .any_signs = true};
    if (key.index && isfinite(value)) put(y, i, value, 4, fabsl(at(x, i)));
  }
  verify_in_kernels(y, 1);
}

/* Odd rows lie far from 0, where the mean of the squares less the square of the mean would cancel. */
static void norm(case_key key) {
  const bool centred = key.variant;
  const int64_t rows = 5, width = key.index;
  const real epsilon = 0x1p-10;
  twin *x = twin_sampled(key.dtype, WV_DIMS(rows, width), sample_moderate);
  for (int64_t i = 0; i < x->size; i++)
    x->at[i].value = rounded(key.dtype, at(x, i) + (real)(i / width % 2 * 60));
  twin_upload(x, centred ? DENSE : PADDED);
  twin *w = input(key.dtype, WV_DIMS(width), DENSE), *b = input(key.dtype, w->shape, DENSE);
  twin *g = input(key.dtype, x->shape, DENSE);
  twin *y = result("norm",
                   centred ? wv_layer_norm(scope, x->array, w->array, b->array, epsilon)
                           : wv_rms_norm(scope, x->array, w->array, epsilon),
                   key.dtype, x->shape);
  twin *dx = twin_new(key.dtype, x->shape, "gradient");
  for (int64_t first = 0; first < x->size; first += width) {
    real mean = 0, variance = epsilon, pull = 0, stretch = 0;
    for (int64_t i = 0; centred && i < width; i++) mean += at(x, first + i) / width;
    for (int64_t i = 0; i < width; i++) {
      const real deviation = at(x, first + i) - mean, share = at(g, first + i) * at(w, i) / width;
      variance += deviation * deviation / width;
      pull += centred ? share : 0;
      stretch += share * deviation;
    }
    const real size = 16 * (1 + fabsl(mean)) / sqrtl(fminl(variance, 1));
    for (int64_t i = 0; i < width; i++) {
      const real deviation = at(x, first + i) - mean;
      const real slope = at(g, first + i) * at(w, i) - pull - deviation * stretch / variance;
      put(y, first + i, deviation / sqrtl(variance) * at(w, i) + (centred ? at(b, i) : 0), 4, size);
      put(dx, first + i, slope / sqrtl(variance), 8, size);
    }
  }
  dx->array = gradient("gradient", y->array, g, x)->array;
  verify_in_kernels(dx, 1);
  verify_in_kernels(y, 1);
}

static void rope(case_key key) {
  const bool interleaved = key.variant;
  const int64_t tokens = 3, width = key.index, half = width / 2;
  twin *x = input(key.dtype, WV_DIMS(2, tokens, width), interleaved ? DENSE : PADDED);
  twin *positions = LISTED(WV_INT32, WV_DIMS(tokens), 0, 7, 1000003);
  twin *y =
      result("rope", wv_rope(scope, x->array, positions->array, 10000, interleaved), key.dtype, x->shape);
  for (int64_t row = 0; row < 2 * tokens; row++)
    for (int64_t i = 0; i < half; i++) {
      const int64_t first = row * width + (interleaved ? 2 * i : i),
                    second = first + (interleaved ? 1 : half);
      const real angle = at(positions, row % tokens) * powl(10000, -(real)i / half);
      const number turned = number_of(at(x, first), at(x, second)) * number_of(cosl(angle), sinl(angle));
      const real size = key.dtype == WV_FLOAT64 ? 8 + 32 * angle : 8;
      put(y, first, creall(turned), 4, size);
      put(y, second, cimagl(turned), 4, size);
    }
  verify_in_kernels(y, 1);
}

/* Labels take a second kernel, which checks them. */
static void cross_entropy(case_key key) {
  const bool soft = key.variant;
  const int64_t rows = 3, classes = key.index;
  twin *x = twin_sampled(key.dtype, WV_DIMS(rows, classes), sample_moderate);
  twin *p = twin_new(key.dtype, x->shape, "probabilities"), *g = input(key.dtype, WV_DIMS(rows), DENSE);
  twin *labels = LISTED(WV_INT32, WV_DIMS(rows), classes - 1, 0, classes - 5);
  for (int64_t row = 0; row < rows; row++) {
    p->at[row * classes + (int64_t)at(labels, row)].value = soft ? 0.75 : 1;
    p->at[row * classes + 2].value = soft ? 0.25 : 0;
    x->at[row * classes + 1].value = -INFINITY;
  }
  for (int64_t i = 0; i < classes; i++) x->at[i].value = rounded(key.dtype, at(x, i) + 1000);
  wv_array *losses =
      wv_cross_entropy(scope, twin_upload(x, DENSE)->array, (soft ? twin_upload(p, DENSE) : labels)->array);
  twin *y = result("cross_entropy", losses, key.dtype, g->shape), *dx = gradient("gradient", losses, g, x);
  for (int64_t row = 0; row < rows; row++) {
    real total = 0, loss = 0;
    for (int64_t i = row * classes; i < (row + 1) * classes; i++) total += expl(at(x, i));
    for (int64_t i = row * classes; i < (row + 1) * classes; i++) {
      if (at(p, i) > 0) loss += at(p, i) * (logl(total) - at(x, i));
      put(dx, i, at(g, row) * (expl(at(x, i)) / total - at(p, i)), 16,
          4 * (expl(at(x, i)) / total + at(p, i)));
    }
    put(y, row, loss, 8, 16);
  }
  if (classes > 65536) expect(dx);
  if (classes <= 65536) verify_in_kernels(dx, soft ? 1 : 2);
  verify_in_kernels(y, 1);
}

void add_nn_cases(void) {
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++) {
    const char *name = dtypes[dtype].name;
    const int turn = (int)(dtype - WV_FLOAT16);
    /* A GPU gets each form in one dtype, unless it is asked to be thorough. */
    for (int i = 0; i < COUNT_OF(activations); i++) {
      if (settings.thrifty && i % 4 != turn) continue;
      const case_reach reach = small_if(i == turn);
      add_case(reach, activation, (case_key){dtype, i, i ? DENSE : STEPPED}, "nn/%s/%s", activations[i].name,
               name);
      const int odd = i % 2, width = (const int[]){768, 67, 10, 2}[i];
      add_case(small_if(i == turn && i < 2), norm, (case_key){dtype, width, odd}, "nn/%s/%s/%d",
               odd ? "layer_norm" : "rms_norm", name, width);
      add_case(small_if(i == turn && i > 0 && i < 3), rope, (case_key){dtype, i < 2 ? 64 : 2 * i, odd},
               "nn/rope/%s/%d", name, i);
      add_case(small_if(i == turn && i > 0 && i < 3), cross_entropy,
               (case_key){dtype, i < 2 ? 1001 : 10, odd}, "nn/cross_entropy/%s/%d", name, i);
    }
  }
  add_case(FULL_ONLY, cross_entropy, (case_key){WV_FLOAT32, 70001, false}, "nn/cross_entropy/long_rows");
  for (int i = 0; i < 2; i++)
    add_case(FULL_ONLY, activation, (case_key){WV_INT16, i, DENSE}, "nn/%s/int16", activations[i].name);
}
