/* Large maps over shifted views, and stacks along the last axis. A GPU gives a thread several points that lie
 * apart for the first, and one kernel for all the arrays of the second. */
#include "tests/conformance/assembly.h"
#include "tests/conformance/twin_routines.h"

/* Rows that fill a wave's stretches, that overlap in the last one, and that are too short for any. */
static const int64_t widths[] = {512 + 2, 1000, 301, 61, 26};

static twin *shifted(twin *grid, int64_t down, int64_t right) {
  return twin_slice(twin_slice(grid, 0, down, grid->shape.at[0] - 2 + down, 1), 1, right,
                    grid->shape.at[1] - 2 + right, 1);
}

static void stencil(case_key key) {
  const int64_t width = widths[key.index], height = 70000 / (width - 2) + 3;
  twin *grid = twin_input(key.dtype, WV_DIMS(height, width), sample_whole, OFFSET);
  twin *largest = twin_input(key.dtype, WV_DIMS(width - 2), sample_whole, STEPPED);
  for (int place = 1; place < 9; place += 2)
    largest = twin_map(OP_MAXIMUM, largest, shifted(grid, place / 3, place % 3));
  verify(largest);
  verify(
      twin_slice_update(grid, twin_map(OP_MINIMUM, shifted(grid, 0, 0), shifted(grid, 2, 1)), WV_DIMS(1, 1)));
}

/* The stretches that overlap must not apply it twice. */
static void in_place(case_key key) {
  const wv_dims shape = WV_DIMS(70, 1003);
  twin *grid =
      twin_contiguous(twin_map(OP_NEGATIVE, twin_input(key.dtype, shape, sample_whole, DENSE), NULL));
  twin *more = twin_input(key.dtype, shape, sample_whole, DENSE);
  verify(twin_slice_update(grid, twin_map(OP_SUBTRACT, shifted(grid, 1, 1), shifted(more, 0, 2)),
                           WV_DIMS(1, 1)));
}

/* `variant` is the number of arrays, and `index` whether they have rows that an operand is broadcast over. */
static void stack(case_key key) {
  const int64_t points = (1 << 20) / key.variant + 1;
  const wv_dims shape = key.index ? WV_DIMS(points / 40 + 1, 40) : WV_DIMS(points);
  twin *a = twin_input(key.dtype, shape, sample_whole, DENSE), *parts[5];
  twin *b = twin_input(key.dtype, key.index ? WV_DIMS(shape.at[0], 1) : shape, sample_whole, OFFSET);
  const op_id ops_of_parts[] = {OP_MAXIMUM, OP_MINIMUM, OP_SUBTRACT, OP_ADD};
  for (int i = 0; i < key.variant; i++) parts[i] = i < 4 ? twin_map(ops_of_parts[i], a, b) : a;
  verify(twin_stack(parts, key.variant, shape.n));
}

void add_stencil_cases(void) {
  static const wv_dtype types[] = {WV_FLOAT32, WV_INT8, WV_FLOAT64, WV_BFLOAT16, WV_INT32};
  for (int i = 0; i < COUNT_OF(widths); i++)
    for (int t = 0; t < COUNT_OF(types); t++)
      if (!settings.thrifty || t == i)
        add_case(small_if(i == t && i % 3 == 1), stencil, (case_key){types[t], i, 0}, "stencil/%d/%s",
                 (int)widths[i], dtypes[types[t]].name);
  add_case(ALSO_SMALL, in_place, (case_key){.dtype = WV_INT32}, "stencil/in_place");
  for (int i = 0; i < (settings.thrifty ? 2 : 8); i++) {
    const case_key key = {types[i % COUNT_OF(types)], (i + i / 4) % 2, 2 + (i + 1) % 4};
    add_case(small_if(i == 0), stack, key, "stack/%d/%s/%s", key.variant, key.index ? "rows" : "flat",
             dtypes[key.dtype].name);
  }
}
