/* Joining, padding, repeating and updating, against element-by-element definitions. */
#include "tests/conformance/assembly.h"

static const wv_dims shapes[] = {{1, {5}}, {2, {3, 7}}, {3, {4, 6, 16}}, {2, {130, 260}}, {3, {2, 0, 3}}};

static twin *input(case_key key, int layout_turn) {
  return twin_input(key.dtype, shapes[key.index], sample_any, (key.variant + layout_turn) % (PADDED + 1));
}

static void joins(case_key key) {
  twin *a = input(key, 0), *b = input(key, 3);
  for (int axis = settings.thrifty ? a->shape.n - 1 : 0; axis < a->shape.n; axis++) {
    twin *parts[] = {a, twin_slice(b, axis, 0, 0, 1), twin_slice(b, axis, 1, WV_NONE, 1), a};
    verify(twin_concatenate(parts, COUNT_OF(parts), axis));
    verify(twin_stack((twin *[]){a, b, a}, 3, axis + key.variant % 2));
    verify(twin_roll(a, key.variant % 2 ? -2 : 1001, axis));
  }
}

static void patterns(case_key key) {
  twin *a = input(key, 0);
  wv_dims before = a->shape, after = a->shape;
  for (int d = 0; d < a->shape.n; d++) {
    before.at[d] = (d + key.variant) % 3;
    after.at[d] = (d + 1) % 2;
  }
  verify(twin_pad(a, before, after, twin_input(key.dtype, WV_NO_DIMS, sample_any, DENSE)));
  verify(twin_contiguous(twin_tile(a, key.variant % 2 ? WV_DIMS(2, 1, 3, 2) : WV_DIMS(2))));
  verify(twin_contiguous(twin_repeat(a, 3, key.variant % a->shape.n)));
  if (a->shape.n < 2) return;
  for (int64_t diagonal = -4; diagonal <= 8; diagonal += 2) {
    verify(twin_triangle(diagonal % 4 == 0, a, diagonal));
    verify(twin_diagonal(a, diagonal, a->shape.n - 1, 0));
  }
}

static void updates(case_key key) {
  twin *a = input(key, 0), *block = input(key, 1);
  wv_dims start = a->shape;
  for (int d = 0; d < start.n; d++) {
    start.at[d] = a->shape.at[d] > 2 ? (d + key.variant) % 3 : 0;
    block = twin_slice(block, d, 2, WV_NONE, 1);
  }
  twin *once = twin_slice_update(a, block, start);
  /* The second update overlaps what it reads of the first, which nothing else needs. */
  twin *twice = twin_slice_update(once, twin_slice(once, 0, 1, WV_NONE, 1), (wv_dims){.n = start.n});
  verify(twice);
  verify(once);
  verify(a);
}

static void mixed_dtypes(case_key key) {
  twin *a = twin_input(key.dtype, WV_DIMS(3, 4), sample_whole, TRANSPOSED);
  twin *b = twin_input(key.index, WV_DIMS(2, 4), sample_whole, DENSE);
  verify(twin_concatenate((twin *[]){a, b}, 2, 0));
  verify(twin_slice_update(a, b, WV_DIMS(1, 0)));
}

/* Each kind of kernel stores into a region. */
static void fused_blocks(case_key key) {
  const int64_t rows = key.index ? 70 : 3, length = key.index ? 300 : 9;
  twin *x = twin_input(key.dtype, WV_DIMS(rows, length), sample_moderate, DENSE);
  twin *ground = twin_input(key.dtype, WV_DIMS(length + 3, length + 2), sample_any, DENSE);
  twin *blocks[] = {twin_map(OP_ADD, x, x),
                    twin_transpose(x, WV_ALL_AXES),
                    twin_softmax(false, x, 1),
                    twin_softmax(false, x, 0),
                    twin_fold(FOLD_MAX, x, WV_DIMS(1), true),
                    twin_fold(FOLD_MAX, x, WV_DIMS(0), true),
                    twin_fold(FOLD_MIN, x, WV_ALL_AXES, true)};
  for (int i = 0; i < COUNT_OF(blocks); i++) verify(twin_slice_update(ground, blocks[i], WV_DIMS(2, 1)));
}

/* So many that a GPU stores them point by point, as no run of them is aligned. */
static void odd_rows(case_key key) {
  twin *parts[] = {twin_input(key.dtype, WV_DIMS(2001, 33), sample_whole, DENSE),
                   twin_input(key.dtype, WV_DIMS(2001, 36), sample_whole, DENSE)};
  verify(twin_concatenate(parts, 2, 1));
}

void add_assembly_cases(void) {
  for (int i = 0; i < COUNT_OF(shapes); i++)
    for (int turn = 0; turn < (settings.thrifty ? 1 : DTYPE_COUNT); turn++) {
      const case_key key = {settings.thrifty ? dtype_of_size_class(i, 0) : (wv_dtype)turn, i, i + turn};
      if (i == 3 && turn % 4) continue;
      const case_reach reach = small_if(turn == 0 && i != 3);
      add_case(reach, joins, key, "assemble/join/shape_%d/%s", i, dtypes[key.dtype].name);
      add_case(reach, patterns, key, "assemble/pattern/shape_%d/%s", i, dtypes[key.dtype].name);
      add_case(reach, updates, key, "assemble/update/shape_%d/%s", i, dtypes[key.dtype].name);
    }
  add_case(ALSO_SMALL, mixed_dtypes, (case_key){WV_INT8, WV_UINT8, 0}, "assemble/mixed/integers");
  add_case(FULL_ONLY, mixed_dtypes, (case_key){WV_BFLOAT16, WV_FLOAT16, 0}, "assemble/mixed/halves");
  add_case(ALSO_SMALL, fused_blocks, (case_key){WV_FLOAT32, 0, 0}, "assemble/fused/short");
  add_case(FULL_ONLY, fused_blocks, (case_key){WV_BFLOAT16, 1, 0}, "assemble/fused/long");
  add_case(FULL_ONLY, odd_rows, (case_key){.dtype = WV_FLOAT32}, "assemble/odd_rows");
}
