/* Windows: the one kind of view that shows an element twice without broadcasting it. */
#include "tests/conformance/twin.h"

static twin *twin_windows(twin *a, int axis, int64_t size, int64_t step) {
  wv_dims shape = a->shape, strides = dense_strides(shape);
  shape.at[shape.n++] = size;
  strides.at[strides.n++] = strides.at[axis];
  strides.at[axis] *= step;
  shape.at[axis] = 0;
  for (int64_t start = 0; start + size <= a->shape.at[axis]; start += step) shape.at[axis]++;
  twin *t = twin_new(a->dtype, shape, "windows(axis %d, %d by %d)", axis, (int)size, (int)step);
  const int64_t *places = strided_places(shape, 0, strides);
  for (int64_t i = 0; i < t->size; i++) t->at[i] = a->at[places[i]];
  t->array = wv_windows(scope, a->array, axis - a->shape.n, size, step);
  t->inputs[0] = a;
  return t;
}

static const struct {
  wv_dims shape;
  int axis;
  int64_t size, step;
} forms[] = {{{1, {300}}, 0, 7, 1},  {{2, {5, 130}}, 1, 16, 4}, {{3, {2, 41, 6}}, 1, 5, 3},
             {{2, {9, 4}}, 0, 2, 5}, {{2, {3, 8}}, 1, 8, 100},  {{2, {0, 8}}, 1, 3, 1},
             {{1, {4}}, 0, 0, 1}};

static void form(case_key key) {
  twin *a = twin_input(key.dtype, forms[key.index].shape, sample_whole, (layout)key.variant);
  twin *windows = twin_windows(a, forms[key.index].axis, forms[key.index].size, forms[key.index].step);
  expect(twin_fold(FOLD_SUM, windows, WV_DIMS(-1), false));
  expect(twin_contiguous(windows));
}

/* Two windows of three have as many elements as the six that they lie in, but do not show them all. So the
 * kernel that computes the windows cannot store those six on the way, nor take their memory. */
static void as_many_as_the_base(case_key key) {
  twin *base = twin_map(OP_SQUARE, twin_input(key.dtype, WV_DIMS(6), sample_whole, DENSE), NULL);
  twin *windows = twin_windows(twin_slice(base, 0, 0, 4, 1), 0, 3, 1);
  expect(base);
  expect(twin_map(OP_NEGATIVE, windows, NULL));
}

static void of_a_fold(case_key key) {
  twin *sums =
      twin_fold(FOLD_SUM, twin_input(key.dtype, WV_DIMS(40, 50), sample_whole, DENSE), WV_DIMS(1), false);
  verify(twin_fold(FOLD_MAX, twin_windows(twin_windows(sums, 0, 6, 2), 0, 3, 1), WV_DIMS(1, 2), false));
}

/* So many that a GPU holds each in registers. */
static void of_an_image(case_key key) {
  twin *image = twin_input(key.dtype, WV_DIMS(4, 91, 93), sample_whole, DENSE);
  verify(twin_fold(FOLD_MAX, twin_windows(twin_windows(image, 1, 3, 2), 2, 3, 2), WV_DIMS(3, 4), false));
}

void add_window_cases(void) {
  for (int i = 0; i < COUNT_OF(forms); i++)
    for (int how = DENSE; how <= PADDED; how++) {
      if ((settings.thrifty && how != i % (PADDED + 1)) || (how != DENSE && !volume(forms[i].shape)))
        continue;
      const wv_dtype dtype = dtype_of_size_class((i + how) % SIZE_CLASSES, i);
      add_case(small_if(i == 1), form, (case_key){dtype, i, how}, "windows/%s/%s/%s",
               dims_text(forms[i].shape), layout_names[how], dtypes[dtype].name);
    }
  add_case(FULL_ONLY, as_many_as_the_base, (case_key){.dtype = WV_INT32}, "windows/as_many_as_the_base");
  add_case(FULL_ONLY, of_a_fold, (case_key){.dtype = WV_INT32}, "windows/of_a_fold");
  add_case(FULL_ONLY, of_an_image, (case_key){.dtype = WV_FLOAT32}, "windows/of_an_image");
}
