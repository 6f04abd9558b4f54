/* Scatters with operators of the caller's own. */
#include "tests/conformance/indexed.h"
#include "tests/support/operators.h"

/* Any change of order shows in a product of matrices. */
static void matrix_oracle(number *state, const number *x) {
  const number old[] = {state[0], state[1], state[2], state[3]};
  for (int row = 0; row < 4; row += 2)
    for (int column = 0; column < 2; column++)
      state[row + column] = wrapped(WV_UINT32, integer_of(old[row]) * integer_of(x[column]) +
                                                   integer_of(old[row + 1]) * integer_of(x[2 + column]));
}

static void zeros(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  for (int p = 0; p < *(const int *)context; p++) state[p] = wv_zeros(s, WV_NO_DIMS, dtype);
}

/* No card has an atomic for it in 16 bits, and it has a constant. */
static void hash_apply(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  (void)context;
  state[0] = wv_bitwise_xor(s, state[0], wv_multiply(s, wv_astype(s, x[0], WV_UINT16), wv_int(s, 257)));
}

static void hash_fold(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  (void)context;
  state[0] = wv_bitwise_xor(s, state[0], later[0]);
}

static void hash_oracle(number *state, const number *x) {
  state[0] = wrapped(WV_UINT16, integer_of(state[0]) ^ integer_of(x[0]) * 257);
}

/* A sum and a count, of different widths, from one array. */
static void mean_apply(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  (void)context;
  state[0] = wv_add(s, state[0], x[0]);
  state[1] = wv_add(s, state[1], wv_int(s, 1));
}

static void mean_fold(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  (void)context;
  for (int p = 0; p < 2; p++) state[p] = wv_add(s, state[p], later[p]);
}

static void mean_oracle(number *state, const number *x) {
  state[0] += x[0];
  state[1] += 1;
}

static void sum_oracle(number *state, const number *x) { state[0] += x[0]; }

static int one = 1, two = 2;
static const wv_operator hash = {"hash", 1, 1, zeros, hash_apply, hash_fold, &one};
static const wv_operator mean = {"mean", 2, 1, zeros, mean_apply, mean_fold, &two};

enum { MATRIX, HASH, MEAN, SUM };
static const struct {
  const wv_operator *op;
  void (*oracle)(number *state, const number *x);
  wv_dtype states[WV_MAX_PARTS], updates;
  sampler *sample;
} operators[] = {
    [MATRIX] = {&matrix_product,
                matrix_oracle,
                {WV_UINT32, WV_UINT32, WV_UINT32, WV_UINT32},
                WV_UINT32,
                sample_whole},
    [HASH] = {&hash, hash_oracle, {WV_UINT16}, WV_INT8, sample_any},
    [MEAN] = {&mean, mean_oracle, {WV_FLOAT16, WV_INT64}, WV_FLOAT16, sample_whole},
    [SUM] = {&traced_sum, sum_oracle, {WV_BFLOAT16}, WV_BFLOAT16, sample_whole},
};

/* With an odd diagonal and even corners the determinant is odd, so a long product keeps its bits. */
static twin *part_of(int which, int part, wv_dtype dtype, wv_dims shape, layout how) {
  twin *t = twin_sampled(dtype, shape, operators[which].sample);
  for (int64_t i = 0; which == MATRIX && i < t->size; i++)
    t->at[i].value = 2 * t->at[i].value + (part % 3 == 0);
  return twin_upload(t, how);
}

static void check_operator(int which, wv_scatter_mode mode, twin *indices, int64_t size, int64_t columns) {
  const wv_operator *op = operators[which].op;
  const wv_dims shape = WV_DIMS(size, columns);
  const selection chosen = selected_slices(shape, indices, 0);
  twin *results[WV_MAX_PARTS] = {NULL}, *updates[WV_MAX_PARTS] = {NULL};
  wv_array *target[WV_MAX_PARTS] = {NULL}, *arrays[WV_MAX_PARTS] = {NULL}, *parts[WV_MAX_PARTS] = {NULL};
  for (int p = 0; p < op->parts; p++) {
    results[p] = part_of(which, p, operators[which].states[p], shape, p ? TRANSPOSED : DENSE);
    target[p] = results[p]->array;
  }
  for (int i = 0; i < op->arity; i++) {
    updates[i] = part_of(which, i, operators[which].updates, chosen.shape, DENSE);
    arrays[i] = updates[i]->array;
  }
  for (int64_t i = 0; i < updates[0]->size; i++) {
    number state[WV_MAX_PARTS] = {0}, x[WV_MAX_PARTS] = {0};
    for (int p = 0; p < op->parts; p++) state[p] = results[p]->at[chosen.places[i]].value;
    for (int k = 0; k < op->arity; k++) x[k] = updates[k]->at[i].value;
    operators[which].oracle(state, x);
    for (int p = 0; p < op->parts; p++)
      results[p]->at[chosen.places[i]] = (answer){state[p], .any_signs = true};
  }
  if (wv_scatter_reduce(scope, target, (size_t)op->parts, indices->array, arrays, (size_t)op->arity, 0, op,
                        mode, parts) != parts[0])
    report("the result is not the first part");
  for (int p = 0; p < op->parts; p++) {
    twin *t = results[p];
    for (int64_t i = 0; is_half(t->dtype) && i < t->size; i++)
      t->at[i].value = rounded(t->dtype, t->at[i].value);
    expect(twin_claim(op->name, parts[p], t));
  }
  settle();
}

static void with_operator(case_key key) {
  const wv_scatter_mode mode = (wv_scatter_mode)(key.variant / 2);
  /* An atomic rounds a 16-bit sum each time, which is exact only while it is small. */
  twin *indices = mode == WV_SCATTER_EXCLUSIVE ? distinct_indices(WV_INT64, 290, 301)
                  : mode == WV_SCATTER_ATOMIC && key.index == SUM
                      ? random_indices(WV_INT64, WV_DIMS(3000), 301, DENSE)
                      : skewed_indices(WV_INT64, 3000, 301);
  check_operator(key.index, mode, indices, 301, key.variant % 2 ? 20 : 1);
}

void add_scatter_operator_cases(void) {
  /* Each bit is a mode with elements, and then with rows. */
  static const int thrifty[] = {[MATRIX] = 0x03, [HASH] = 0x10, [MEAN] = 0x28, [SUM] = 0x01};
  for (int which = 0; which < COUNT_OF(operators); which++)
    for (int variant = 0; variant < 2 * MODES; variant++) {
      const bool chosen = thrifty[which] >> variant & 1;
      if (chosen || !settings.thrifty)
        add_case(small_if(chosen && which <= HASH), with_operator,
                 (case_key){.index = which, .variant = variant}, "scatter/operator/%s/%s/%s",
                 operators[which].op->name, mode_names[variant / 2], variant % 2 ? "rows" : "elements");
    }
}
