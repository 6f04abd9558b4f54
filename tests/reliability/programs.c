#include "programs.h"

#include <string.h>

#include "backend/cpu/lapack.h"

_Atomic int open_loans;

static bool succeeds(workbench *w, wv_status status) {
  if (w->status == WV_OK) w->status = status;
  return status == WV_OK;
}

static wv_array *scaled(wv_scope *s, wv_array *a, double factor) {
  return wv_multiply(s, a, wv_float(s, factor));
}

static wv_array *fused_rows(workbench *w) {
  wv_scope *s = w->s;
  wv_array *columns = wv_var(s, w->x, WV_DIMS(0), true, 0);
  return wv_softmax(s, wv_add(s, scaled(s, w->state, 0.75), columns), -1);
}

/* Several kernels, the first of which overwrites the state. */
static wv_array *in_place(workbench *w) {
  wv_scope *s = w->s;
  wv_array *a = w->state;
  for (int round = 0; round < 3; round++) {
    a = wv_remainder(s, a, wv_float(s, 1.25));
    a = wv_add(s, a, wv_flip(s, a, WV_ALL_AXES));
  }
  return a;
}

/* Large enough to be shared among blocks and among threads. */
static wv_array *long_sum(workbench *w) {
  wv_array *terms =
      wv_add(w->s, w->x, wv_reshape(w->s, wv_arange(w->s, 0, 256, 1, WV_INT32), WV_DIMS(-1, 1, 1)));
  return wv_logsumexp(w->s, terms, WV_ALL_AXES, false);
}

static wv_array *two_devices(workbench *w) {
  const char *device = wv_scope_device(w->s);
  wv_array *there = wv_add(w->s, w->state, w->x);
  succeeds(w, wv_scope_use(w->s, "cpu"));
  wv_array *here = wv_tanh(w->s, there);
  succeeds(w, wv_scope_use(w->s, device));
  return wv_add(w->s, here, w->x);
}

static wv_array *npy_and_text(workbench *w) {
  char text[64] = {0};
  if (!succeeds(w, wv_save_npy(wv_transpose(w->s, w->x, WV_ALL_AXES), w->path))) return NULL;
  wv_array *loaded = wv_load_npy(w->s, w->path);
  succeeds(w, wv_format(loaded, text, sizeof text, NULL));
  return wv_from_host(w->s, text, WV_DIMS((int64_t)strlen(text)), WV_INT8);
}

static wv_array *count_to(wv_scope *s, int64_t count) { return wv_arange(s, 0, (double)count, 1, WV_INT32); }

static wv_array *three_rows(wv_scope *s, wv_array *a) { return wv_slice(s, a, 0, 0, 3, 1); }

static wv_array *rows(wv_scope *s, int32_t first, int32_t second, int32_t third) {
  return wv_from_host(s, (int32_t[]){first, second, third}, WV_DIMS(3), WV_INT32);
}

/* Each update reads what the one before it wrote in the state's memory. */
static wv_array *assembly(workbench *w) {
  wv_scope *s = w->s;
  wv_array *a = w->state;
  for (int round = 0; round < 2; round++)
    a = wv_slice_update(s, a, scaled(s, three_rows(s, a), 2), WV_DIMS(round + 1, 0));
  return wv_concatenate(s, WV_ARRAYS(a, w->x), 0);
}

static wv_array *gathers(workbench *w) {
  wv_array *picked = wv_take(w->s, w->state, rows(w->s, 7, -2, 1), 0);
  return wv_take(w->s, picked, rows(w->s, 2, 2, 0), 0);
}

/* No failure may make a bad index pass. */
static wv_array *bad_index(workbench *w) {
  wv_array *bad = scaled(w->s, wv_take(w->s, w->x, rows(w->s, 0, ROWS, 1), 0), 2);
  for (int attempt = 0; attempt < 2 && w->status == WV_OK; attempt++) {
    const wv_status status = wv_eval(&bad, 1);
    if (status == WV_OK) w->status = WV_ERR_ARGUMENT;
    if (status != WV_ERR_INDEX) succeeds(w, status);
  }
  return w->status == WV_OK ? wv_take(w->s, w->x, rows(w->s, 0, 2, 1), 0) : NULL;
}

/* An update that were made twice would show. The sums are exact, so their order does not. */
static wv_array *scatters(workbench *w) {
  wv_scope *s = w->s;
  wv_array *a = wv_scatter_add(s, w->state, rows(s, 5, 1, 5), three_rows(s, w->x), 0, WV_SCATTER_SHARED);
  a = wv_scatter_add(s, a, rows(s, 1, 1, 2), three_rows(s, w->x), 0, WV_SCATTER_ATOMIC);
  return wv_scatter(s, a, rows(s, 0, 3, 7), three_rows(s, w->x), 0, WV_SCATTER_EXCLUSIVE);
}

/* x, over and over, as one vector. */
static wv_array *repeated(workbench *w, int64_t times) {
  return wv_reshape(w->s, wv_broadcast_to(w->s, w->x, WV_DIMS(times, ROWS, COLUMNS)), WV_DIMS(-1));
}

static wv_array *long_scatter(workbench *w) {
  wv_scope *s = w->s;
  wv_array *updates = repeated(w, 12),
           *places = wv_remainder(s, count_to(s, wv_size(updates)), wv_int(s, 101));
  return wv_scatter_add(s, wv_reshape(s, w->state, WV_DIMS(-1)), places, updates, 0, WV_SCATTER_SHARED);
}

static wv_array *sorts(workbench *w) {
  wv_array *places, *largest = wv_topk(w->s, w->state, 3, 1, &places);
  return wv_add(w->s, wv_add(w->s, largest, places), wv_median(w->s, w->x, WV_DIMS(1), true));
}

static wv_array *long_sort(workbench *w) {
  wv_array *small = wv_astype(w->s, repeated(w, 48), WV_INT8);
  return wv_slice(w->s, wv_argsort(w->s, small, 0), 0, 0, WV_NONE, 48);
}

static wv_array *selections(workbench *w) {
  wv_scope *s = w->s;
  wv_array *inverse, *counts, *chosen = wv_masked_select(s, w->state, wv_greater(s, w->x, wv_float(s, 0.5)));
  wv_array *values = wv_unique(s, chosen, NULL, &inverse, &counts);
  return wv_take(s, wv_multiply(s, values, counts), inverse, 0);
}

/* With enough values for a tree. */
static wv_array *searches(workbench *w) {
  wv_scope *s = w->s;
  wv_array *places = wv_searchsorted(s, wv_sort(s, repeated(w, 1), 0), repeated(w, 6), true);
  return wv_slice(s, places, 0, 0, WV_NONE, 7);
}

static wv_array *products(workbench *w) {
  return wv_einsum(w->s, "ij,kj,kl->il", WV_ARRAYS(w->x, w->state, w->x));
}

/* Large enough for several threads, and so only on the CPU. The sums are exact. */
static wv_array *large_product(workbench *w) {
  wv_scope *s = w->s;
  succeeds(w, wv_scope_use(s, "cpu"));
  wv_array *square = wv_reshape(s, repeated(w, ROWS * COLUMNS), WV_DIMS(ROWS * COLUMNS, -1));
  return wv_slice(s, wv_matmul(s, square, square), 0, 0, 1, 1);
}

/* There and back, at a prime length and a long one. Rounding hides whether a library or the host did the
 * work. */
static wv_array *fourier(workbench *w) {
  wv_scope *s = w->s;
  wv_array *spectrum = wv_rfft(s, w->x, WV_DIMS(67, COLUMNS), WV_ALL_AXES);
  wv_array *line = wv_reshape(s, wv_irfft(s, spectrum, WV_NO_DIMS, WV_ALL_AXES), WV_DIMS(-1));
  wv_array *sums = wv_real(s, wv_fft(s, wv_fft(s, line, WV_DIMS(256), WV_DIMS(0)), WV_NO_DIMS, WV_DIMS(0)));
  return wv_astype(s, wv_round(s, sums), WV_INT32);
}

/* The strides make phases, and x is a view whose channels need a copy. */
static wv_array *convolutions(workbench *w) {
  wv_scope *s = w->s;
  const wv_dims one = WV_DIMS(1), two = WV_DIMS(2);
  wv_array *x = wv_swapaxes(s, wv_reshape(s, w->x, WV_DIMS(1, ROWS, COLUMNS)), 1, 2), *grads[2];
  wv_array *weight = wv_ones(s, WV_DIMS(4, 3, ROWS), WV_FLOAT32);
  wv_array *y =
      wv_conv(s, wv_pad(s, x, WV_DIMS(0, 1, 0), WV_DIMS(0), wv_int(s, 0)), weight, two, one, one, 1);
  y = wv_avg_pool(s, wv_max_pool(s, y, two, one, one), two, one, one);
  succeeds(w, wv_grad(s, wv_sum(s, wv_square(s, y), WV_ALL_AXES, false), WV_ARRAYS(x, weight), grads));
  return wv_add(s, wv_sum(s, grads[0], WV_DIMS(1), false), wv_sum(s, grads[1], WV_DIMS(1), false));
}

/* With a mask, transposed keys and the gradient. */
static wv_array *attention(workbench *w) {
  wv_scope *s = w->s;
  wv_array *keys = wv_transpose(s, wv_reshape(s, w->x, WV_DIMS(COLUMNS, ROWS)), WV_DIMS(1, 0)), *slope;
  wv_array *mask = wv_not_equal(s, wv_arange_int(s, 0, ROWS, 1, WV_INT32), wv_int(s, 3));
  wv_array *y = wv_attention(s, w->state, keys, w->x, mask, 0x1p-8, true);
  succeeds(w, wv_vjp(s, &y, &w->x, 1, &w->state, 1, &slope));
  return wv_add(s, y, slope);
}

static void take_back(void *unused) { open_loans--; }

static wv_array *halved_gradient(wv_scope *s, wv_array *cotangent, wv_array *output, wv_array *const *inputs,
                                 size_t which, void *context) {
  return scaled(s, cotangent, 0.5);
}

static wv_array *gradient(workbench *w) {
  wv_scope *s = w->s;
  open_loans++;
  wv_array *hidden = wv_custom_vjp(s, wv_tanh(s, w->state), &w->state, 1, halved_gradient, NULL, take_back);
  wv_array *logits = wv_take(s, wv_multiply(s, hidden, w->state), rows(s, 4, 0, 4), 0), *slope;
  succeeds(w, wv_grad(s, wv_mean(s, wv_cross_entropy(s, logits, rows(s, 9, 2, 23)), WV_ALL_AXES, false),
                      &w->state, 1, &slope));
  return wv_subtract(s, w->state, slope);
}

/* The tangent of a gradient with a checkpoint, for each row. */
static wv_array *transforms(workbench *w) {
  wv_scope *s = w->s;
  wv_array *row = wv_index(s, w->x, "0"), *scaled_row = wv_multiply(s, row, row), *y;
  open_loans++;
  y = wv_custom_vjp(s, wv_sort(s, scaled_row, 0), &scaled_row, 1, halved_gradient, NULL, take_back);
  y = wv_checkpoint(s, wv_cumsum(s, wv_square(s, y), 0, false, true), &row, 1);
  succeeds(w, wv_vmap(s, &y, 1, &row, &w->state, 1, &y));
  succeeds(w, wv_grad(s, wv_sum(s, y, WV_ALL_AXES, false), &w->state, 1, &y));
  succeeds(w, wv_jvp(s, &y, 1, &w->state, &w->x, 1, &y));
  return y;
}

/* A step from two gradients, and its state restored. */
static wv_array *optimizer(workbench *w) {
  wv_scope *s = w->s;
  wv_dict *weights = wv_dict_new(s);
  wv_optimizer *sgd = wv_sgd(s, weights, 0.5, false, 0);
  succeeds(w, wv_dict_set(weights, "w", w->state));
  succeeds(w, wv_optimizer_set_max_norm(sgd, 1e6));
  const wv_dict *gradients = wv_grad_dict(s, wv_sum(s, w->state, WV_ALL_AXES, false), weights);
  for (int i = 0; i < 2; i++) succeeds(w, wv_optimizer_accumulate(sgd, gradients, NULL, 0));
  succeeds(w, wv_optimizer_step(sgd, 2));
  succeeds(w, wv_optimizer_restore(sgd, wv_optimizer_state(s, sgd)));
  return wv_dict_get(s, weights, "w");
}

static wv_array *shared_memory(workbench *w) {
  const void *data;
  struct DLManagedTensorVersioned *tensor;
  if (!succeeds(w, wv_data(w->x, &data, NULL)) ||
      !succeeds(w, wv_to_dlpack(scaled(w->s, w->state, 2), &tensor)))
    return NULL;
  open_loans++;
  wv_array *adopted = wv_adopt(w->s, data, WV_DIMS(COLUMNS), NULL, WV_FLOAT32, take_back, NULL);
  return wv_add(w->s, adopted, wv_from_dlpack(w->s, tensor));
}

static wv_dict *both_inputs(workbench *w) {
  wv_dict *d = wv_dict_new(w->s);
  succeeds(w, wv_dict_set(d, "x", w->x));
  succeeds(w, wv_dict_set(d, "state", scaled(w->s, w->state, 2)));
  succeeds(w, wv_dict_set_metadata(d, "rate", "0.5"));
  return d;
}

static wv_array *sum_of_entries(workbench *w, const wv_dict *d) {
  return wv_add(w->s, wv_dict_get(w->s, d, "x"), wv_dict_get(w->s, d, "state"));
}

/* Through a file, with metadata of each kind; then a take and both kinds of product. */
static wv_array *quantised(workbench *w) {
  wv_scope *s = w->s;
  wv_array *rows = wv_reshape(s, w->state, WV_DIMS(-1, 32));
  wv_dict *d = wv_dict_new(s);
  succeeds(w, wv_dict_set(d, "w", wv_dequantize(s, wv_quantize(s, rows, WV_Q8_0), WV_Q8_0, WV_FLOAT32)));
  succeeds(w, wv_dict_set_metadata_strings(d, "words", (const char *[]){"warp", "weft"}, 2));
  succeeds(w,
           wv_dict_set_metadata_array(d, "rows", wv_from_host(s, (int32_t[]){5, 0}, WV_DIMS(2), WV_INT32)));
  if (!succeeds(w, wv_save_gguf(d, w->path))) return NULL;
  d = wv_load_gguf(s, w->path, NULL);
  wv_array *weights = wv_dict_get(s, d, "w"),
           *taken = wv_take(s, weights, wv_dict_metadata_array(s, d, "rows"), 0);
  return wv_matmul(s, wv_inner(s, taken, weights), weights);
}

static wv_array *safetensors(workbench *w) {
  if (!succeeds(w, wv_save_safetensors(both_inputs(w), w->path))) return NULL;
  return sum_of_entries(w, wv_load_safetensors(w->s, w->path, NULL));
}

static wv_array *npz(workbench *w) {
  if (!succeeds(w, wv_save_npz(both_inputs(w), w->path, true))) return NULL;
  return sum_of_entries(w, wv_load_npz(w->s, w->path, NULL));
}

/* An operator with two parts: the map x -> a x + b, composed. */
static void same_map(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_ones(s, WV_NO_DIMS, dtype);
  state[1] = wv_zeros(s, WV_NO_DIMS, dtype);
}

static void compose(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  state[1] = wv_add(s, wv_multiply(s, state[1], later[0]), later[1]);
  state[0] = wv_multiply(s, state[0], later[0]);
}

static void no_sums(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = state[1] = wv_zeros(s, WV_NO_DIMS, dtype);
}

static void add_both(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  for (int i = 0; i < 2; i++) state[i] = wv_add(s, state[i], later[i]);
}

static const wv_operator affine = {"affine", 2, 2, same_map, NULL, compose, NULL};
static const wv_operator two_sums = {"two sums", 2, 2, no_sums, NULL, add_both, NULL};

static wv_array *scans(workbench *w) {
  wv_array *parts[2];
  wv_scan(w->s, WV_ARRAYS(w->x, wv_cumsum(w->s, w->state, 0, true, true)), 1, false, true, &affine, parts);
  return parts[1];
}

/* Both parts are updated in place, twice, and each new part needs both old ones. */
static wv_array *merges(workbench *w) {
  wv_scope *s = w->s;
  wv_array *parts[] = {w->state, scaled(s, w->x, 2)}, *merged[2], *top = three_rows(s, w->x);
  wv_merge(s, parts, 2, WV_ARRAYS(top, top), (wv_region){.start = WV_DIMS(2, 0)}, &affine, WV_MERGE_FOLD,
           merged);
  wv_scatter_reduce(s, merged, 2, rows(s, 3, 6, 3), WV_ARRAYS(top, top), 0, &affine, WV_SCATTER_SHARED,
                    parts);
  wv_reduce(s, parts, 2, WV_DIMS(0), true, &two_sums, merged);
  return wv_add(s, merged[0], merged[1]);
}

static wv_array *picture(workbench *w) {
  char text[4096] = "";
  FILE *out = fmemopen(text, sizeof text, "w");
  if (!succeeds(w, out ? WV_OK : wv_fail(WV_ERR_MEMORY, "out of memory"))) return NULL;
  succeeds(w, wv_write_dot(WV_ARRAYS(scaled(w->s, w->state, 0.75)), out));
  fclose(out);
  int32_t sum = 0;
  for (const char *at = text; *at; at++) sum += *at;
  return wv_from_host(w->s, &sum, WV_NO_DIMS, WV_INT32);
}

static wv_array *long_scan(workbench *w) {
  return wv_slice(w->s, wv_cumsum(w->s, repeated(w, 96), 0, false, true), 0, 0, WV_NONE, 96);
}

static wv_array *random_numbers(workbench *w) {
  wv_array *keys[2];
  succeeds(w, wv_random_split(w->s, wv_random_key(w->s, 7), 2, keys));
  return wv_add(w->s, w->state, wv_random_normal(w->s, keys[1], WV_DIMS(COLUMNS), WV_FLOAT32));
}

/* Through our own kernels, and a gradient. */
static wv_array *small_matrices(workbench *w) {
  wv_scope *s = w->s;
  wv_array *a =
      wv_add(s, wv_reshape(s, w->state, WV_DIMS(-1, 4, 4)), scaled(s, wv_eye(s, 4, 4, 0, WV_FLOAT32), 99));
  wv_array *q, *g = NULL;
  succeeds(w, wv_qr(s, a, false, &q, NULL));
  succeeds(w, wv_grad(s, wv_sum(s, wv_inv(s, a), WV_ALL_AXES, false), &a, 1, &g));
  return wv_add(s, q, g);
}

/* Through a library, or the host in its place, whose last bits may differ. */
static wv_array *large_matrices(workbench *w) {
  wv_scope *s = w->s;
  const wvi_lapack *lapack;
  if (wvi_lapack_find(&lapack) != WV_OK) return small_matrices(w);
  wv_array *b = wv_reshape(s, w->state, WV_DIMS(12, 16)), *u, *values;
  succeeds(w, wv_svd(s, b, false, &u, &values, NULL));
  wv_array *x = wv_solve(s, scaled(s, wv_eye(s, 12, 12, 0, WV_FLOAT32), 4), b);
  return wv_add(s, x, wv_round(s, wv_max(s, values, WV_ALL_AXES, false)));
}

/* It evaluates within an evaluation. */
static wv_status negate_on_host(void *unused, const void *const *inputs, void *output) {
  wv_scope *s = wv_scope_open("cpu");
  wv_array *negated = wv_negative(s, wv_from_host(s, inputs[0], WV_DIMS(ROWS, COLUMNS), WV_FLOAT32));
  const wv_status status = wv_read(negated, output, (size_t)ROWS * COLUMNS, WV_FLOAT32);
  wv_scope_close(s);
  return status;
}

static wv_array *own_ops(workbench *w) {
  static const wv_host_op negate = {.name = "negate", .run = negate_on_host, .release = take_back};
  static const wv_kernel add = {.name = "add",
                                .inputs = "x",
                                .outputs = "y",
                                .flags = WV_KERNEL_ZEROED,
                                .source =
                                    "for (i64 i = grid_rank(); i < y_size; i += grid_size()) y[i] += x[i];"};
  wv_array *a = scaled(w->s, w->state, 2);
  if (strcmp(wv_scope_device(w->s), "cpu") != 0)
    succeeds(w, wv_custom_kernel(w->s, &add, WV_ARRAYS(a), &(wv_output){WV_DIMS(ROWS, COLUMNS), WV_FLOAT32},
                                 1, 1, 64, &a));
  open_loans++;
  return wv_callback(w->s, &negate, &a, 1, WV_DIMS(ROWS, COLUMNS), WV_FLOAT32);
}

const program programs[] = {
    {"fused_rows", fused_rows},
    {"in_place", in_place},
    {"long_sum", long_sum},
    {"two_devices", two_devices},
    {"npy_and_text", npy_and_text},
    {"assembly", assembly},
    {"gathers", gathers},
    {"bad_index", bad_index},
    {"scatters", scatters},
    {"long_scatter", long_scatter},
    {"sorts", sorts},
    {"long_sort", long_sort},
    {"selections", selections},
    {"searches", searches},
    {"products", products},
    {"large_product", large_product},
    {"fourier", fourier},
    {"convolutions", convolutions},
    {"attention", attention},
    {"small_matrices", small_matrices},
    {"large_matrices", large_matrices},
    {"gradient", gradient},
    {"transforms", transforms},
    {"optimizer", optimizer},
    {"shared_memory", shared_memory},
    {"safetensors", safetensors},
    {"npz", npz},
    {"quantised", quantised},
    {"own_ops", own_ops},
    {"random_numbers", random_numbers},
    {"scans", scans},
    {"long_scan", long_scan},
    {"merges", merges},
    {"picture", picture},
};
const int program_count = sizeof programs / sizeof *programs;
_Static_assert(sizeof programs / sizeof *programs <= MOST_PROGRAMS, "raise MOST_PROGRAMS");
