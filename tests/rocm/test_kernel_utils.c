/* kernel_utils by itself: the host's side, and the device's through small kernels on the default device. */
#include <stdlib.h>
#include <string.h>

#include "backend/buffer.h"
#include "backend/registry.h"
#include "backend/rocm/gpu.h"
#include "backend/rocm/write/source.h"
#include "tests/core/checks.h"

static wvi_gpu *gpu;

/* Runs `body` as a kernel. Its arguments are `char *data`, which holds `data` before and after, and `fields`.
 */
static void run(bool wide, const char *fields, const wvi_arguments *values, const char *body, uint32_t blocks,
                void *data, size_t bytes) {
  wvi_text text = {0};
  wvi_write_utils(&text, &gpu->card, wide);
  wvi_line(&text, "typedef struct { char *data; %s } arguments;", fields);
  wvi_line(&text, "KERNEL(64) probe(arguments args) {\n%s\n}", body);
  wvi_program program = {.name = "probe", .source = text.chars};
  assert_ok(wvi_gpu_build(gpu, &program, 1));
  free(text.chars);

  wvi_buffer *buffer = NULL;
  assert_ok(wvi_buffer_create(&gpu->device, bytes, &buffer));
  assert_ok(wvi_buffer_write(buffer, 0, data, bytes));
  wvi_arguments arguments = {.wide = wide};
  wvi_put_bytes(&arguments, (const void *)&buffer->memory, sizeof buffer->memory);
  if (values) wvi_put_bytes(&arguments, values->bytes, values->size);
  wvi_finish_arguments(&arguments);
  assert_ok(wvi_gpu_launch(gpu, program.function, blocks, 64, arguments.bytes, arguments.size));
  assert_ok(wvi_buffer_read(buffer, 0, data, bytes));
  wvi_buffer_release(buffer);
  wvi_gpu_unload(gpu, program.function);
}

static void sixteen_bit_floats_are_computed_as_float32(void **state) {
  assert_string_equal(wvi_storage_type(WV_BFLOAT16), "bf16");
  assert_string_equal(wvi_compute_type(WV_BFLOAT16), "f32");
  assert_string_equal(wvi_compute_type(WV_FLOAT16), "f32");
  assert_string_equal(wvi_compute_type(WV_COMPLEX64), "c64");
  assert_int_equal(wvi_words_for(3, WV_FLOAT16), 2);
  assert_int_equal(wvi_words_for(1, WV_COMPLEX128), 4);
}

static void conversions_round_to_even_and_pack_in_order(void **state) {
  const char *body = "if (thread_id()) return;\n"
                     "u32 *w = (u32 *)args.data;\n"
                     "const f32 v[] = {get_f32(w, 0), get_f32(w, 1), get_f32(w, 2), get_f32(w, 3)};\n"
                     "const i8 bytes[] = {-1, 2, -3, 4};\n"
                     "w[0] = word_bf16(v, 0), w[1] = word_f16(v, 1), w[2] = word_i8(bytes, 0);\n"
                     "w[3] = bits_of_f32(get_bf16(w, 1) + get_f16(w, 2) + get_i8(w, 10));";
  /* Two ties of bfloat16, the last float that float16 rounds down, and the first that it rounds to infinity.
   */
  const float values[] = {1 + 0x1p-8F, 1 + 0x3p-8F, 65519.996F, 65520};
  const float sum = 1 + 0x1p-6F + 65504 - 3;
  uint32_t words[4], expected[4] = {0x3f823f80, 0x7c007bff, 0x04fd02ff};
  memcpy(words, values, sizeof words);
  memcpy(&expected[3], &sum, sizeof sum);
  run(false, "", NULL, body, 1, words, sizeof words);
  assert_memory_equal(words, expected, sizeof words);
}

static void multiply_and_shift_divides_exactly(void **state) {
  for (uint64_t size = 1; size <= UINT64_C(1) << 31; size += size < 5000 ? 1 : size / 7) {
    for (uint64_t by = size; by;
         by = by == size && size & (size - 1) ? UINT64_C(1) << (63 - __builtin_clzll(size)) : 0) {
      const wvi_divisor divisor = wvi_divisor_for((uint32_t)by);
      const uint64_t last = INT32_MAX / by * by, cases[] = {0, by - 1, by, last, last - 1, INT32_MAX};
      for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint32_t a = (uint32_t)cases[i] & INT32_MAX;
        assert_int_equal(((uint32_t)((uint64_t)a * divisor.multiplier >> 32) + a) >> divisor.shift, a / by);
      }
    }
  }
}

static void arguments_have_no_uninitialised_byte(void **state) {
  wvi_arguments arguments;
  memset(&arguments, 0xaa, sizeof arguments);
  arguments.wide = false;
  arguments.size = 0;
  wvi_put_extent(&arguments, 8);
  wvi_put_index(&arguments, -2);
  wvi_put_index(&arguments, 5);
  wvi_finish_arguments(&arguments);
  const int32_t expected[] = {8, 1, 3, -2, 5, 0};
  assert_int_equal(arguments.size, sizeof expected);
  assert_memory_equal(arguments.bytes, expected, sizeof expected);
}

static void arguments_that_do_not_fit_are_refused(void **state) {
  struct {
    wvi_arguments arguments;
    int64_t after;
  } guarded = {.arguments.wide = true};
  for (int i = 0; i <= WVI_MAX_ARGUMENT_BYTES / 8; i++) wvi_put_index(&guarded.arguments, -1);
  assert_int_equal(guarded.after, 0);
  assert_int_equal(wvi_gpu_launch(gpu, NULL, 1, 64, guarded.arguments.bytes, guarded.arguments.size),
                   WV_ERR_SHAPE);
}

/* Two operands share a point, and a third goes the whole way by itself. */
static void check_locations(bool wide, int64_t first, int64_t scale) {
  const int64_t sizes[] = {first / 21 + 10, 3, 7};
  const int64_t strides[3][3] = {{21, 7, 1}, {-scale, 0, 5}, {0, 3 * scale, 0}};
  wvi_arguments values = {.wide = wide};
  wvi_put_index(&values, first);
  for (int d = 0; d < 3; d++) wvi_put_extent(&values, sizes[d]);
  for (int i = 0; i < 9; i++)
    if (strides[i / 3][i % 3]) wvi_put_index(&values, strides[i / 3][i % 3]);
  int64_t locs[128][3] = {{0}};
  run(wide, "idx first; extent extents[3]; idx strides[6];", &values,
      "idx elem = args.first + (idx)grid_rank(64), point[3];\n"
      "i64 *out = (i64 *)args.data + 3 * grid_rank(64);\n"
      "elem_to_point(elem, args.extents, 3, point);\n"
      "out[0] = point_to_loc(point, 3, args.strides, 7);\n"
      "out[1] = point_to_loc(point, 3, args.strides + 3, 5);\n"
      "out[2] = elem_to_loc(elem, args.extents, 3, args.strides + 5, 2);",
      2, locs, sizeof locs);
  for (int64_t i = 0; i < 128; i++) {
    const int64_t elem = first + i, point[] = {elem / 21, elem / 7 % 3, elem % 7};
    for (int o = 0; o < 3; o++)
      assert_int_equal(locs[i][o],
                       point[0] * strides[o][0] + point[1] * strides[o][1] + point[2] * strides[o][2]);
  }
}

static void elem_to_loc_is_right_in_32_and_64_bits(void **state) {
  check_locations(false, 0, 100);
  check_locations(false, 2000000000, 2);
  check_locations(true, 0, 100);
  check_locations(true, INT64_C(1) << 33, INT64_C(1) << 31);
}

static void the_grid_rank_is_widened_before_the_multiply(void **state) {
  uint64_t got[4][2] = {{0}};
  run(true, "", NULL,
      "u64 *out = (u64 *)args.data + 2 * block_id();\n"
      "if (thread_id() == 63) out[0] = grid_rank(0x80000000U), out[1] = grid_size(block_id(), 0x80000000U);",
      4, got, sizeof got);
  for (uint64_t block = 0; block < 4; block++) {
    assert_int_equal(got[block][0], (block << 31) + 63);
    assert_int_equal(got[block][1], block << 31);
  }
}

static void shifted_loads_work_at_every_offset(void **state) {
  uint8_t data[64 + 32 * 16];
  for (size_t i = 0; i < sizeof data; i++) data[i] = (uint8_t)i;
  run(false, "", NULL,
      "if (thread_id() >= 32) return;\nu32 w[4];\n"
      "load_shifted(w, args.data + thread_id(), 16, 16, 16, 1);\n"
      "store_aligned(args.data + 64 + 16 * thread_id(), w, 16, 16, 16, 1);",
      1, data, sizeof data);
  for (int i = 0; i < 32 * 16; i++) assert_int_equal(data[64 + i], i / 16 + i % 16);
}

static void a_grid_stays_within_every_limit(void **state) {
  const wvi_card large = {.max_blocks = INT32_MAX}, small = {.max_blocks = 3};
  assert_int_equal(wvi_grid_for(&large, 0, 256), 1);
  assert_int_equal(wvi_grid_for(&large, 1000, 256), 1000);
  assert_int_equal(wvi_grid_for(&large, 1 << 24, 256), (1 << 24) - 1);
  assert_int_equal(wvi_grid_for(&large, INT64_C(1) << 40, 1), INT32_MAX);
  assert_int_equal(wvi_grid_for(&small, 1000, 256), 3);
}

static bool fits(int64_t rows, int64_t columns, int64_t row_stride) {
  const wvi_kernel kernel = {.outer_rank = 2, .operand_count = 1};
  wvi_operand operand = {.strides = (int64_t[]){row_stride, 1}};
  return wvi_fits_narrow(
      &(wvi_launch){.kernel = &kernel, .sizes = (int64_t[]){rows, columns}, .operands = &operand});
}

static void indices_are_wide_for_many_points_or_far_ones(void **state) {
  assert_true(fits(1 << 15, 1 << 15, 1 << 15));
  assert_false(fits(1 << 16, 1 << 15, 0));
  assert_false(fits(2, 2, INT64_C(1) << 31));
  assert_false(fits(2, 2, -(INT64_C(1) << 31)));
}

int main(void) {
  wvi_device *device = NULL;
  if (wvi_device_find("gpu", &device) != WV_OK) return SKIPPED;
  gpu = (wvi_gpu *)device;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sixteen_bit_floats_are_computed_as_float32),
      cmocka_unit_test(conversions_round_to_even_and_pack_in_order),
      cmocka_unit_test(multiply_and_shift_divides_exactly),
      cmocka_unit_test(arguments_have_no_uninitialised_byte),
      cmocka_unit_test(arguments_that_do_not_fit_are_refused),
      cmocka_unit_test(elem_to_loc_is_right_in_32_and_64_bits),
      cmocka_unit_test(the_grid_rank_is_widened_before_the_multiply),
      cmocka_unit_test(shifted_loads_work_at_every_offset),
      cmocka_unit_test(a_grid_stays_within_every_limit),
      cmocka_unit_test(indices_are_wide_for_many_points_or_far_ones),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
