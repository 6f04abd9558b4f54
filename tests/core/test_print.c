/* Printing. Each expected text is what NumPy 2.4 prints for the same array. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "checks.h"

/* A complex dtype takes its values in pairs. */
static wv_array *converted(wv_array *values, wv_dtype dtype) {
  return wv_astype(s, dtype >= WV_COMPLEX64 ? wv_view(s, values, WV_COMPLEX128) : values, dtype);
}

#define LIST(dtype, ...) converted(VECTOR(double, WV_FLOAT64, __VA_ARGS__), dtype)
#define SCALAR(...) wv_reshape(s, LIST(__VA_ARGS__), WV_NO_DIMS)

static const char *text_of(wv_array *a) {
  static char text[1024];
  assert_ok(wv_format(a, text, sizeof text, NULL));
  return text;
}

#define assert_text(a, expected) assert_string_equal(text_of(a), expected)

static void integers_and_bools(void **state) {
  assert_text(LIST(WV_BOOL, 1, 0), "[ True False]");
  assert_text(LIST(WV_BOOL, 1, 1), "[ True  True]");
  assert_text(LIST(WV_INT8, -128, 5, 127), "[-128    5  127]");
  assert_text(LIST(WV_UINT16, 0, 65535), "[    0 65535]");
  assert_text(VECTOR(uint64_t, WV_UINT64, UINT64_MAX, 1), "[18446744073709551615                    1]");
  assert_text(VECTOR(int64_t, WV_INT64, INT64_MIN, 1), "[-9223372036854775808                    1]");
}

static void floats_line_up_at_the_point(void **state) {
  assert_text(LIST(WV_FLOAT32, 1, 2, 3), "[1. 2. 3.]");
  assert_text(LIST(WV_FLOAT32, 0.1, -22.5, -0.0), "[  0.1 -22.5  -0. ]");
  assert_text(LIST(WV_FLOAT64, 0.123456789012, 0.5, 0.999999999999), "[0.12345679 0.5        1.        ]");
  assert_text(LIST(WV_FLOAT32, 0.333333333, 100), "[  0.33333334 100.        ]");
  assert_text(LIST(WV_FLOAT16, 0.1, 3.14159, 99.9), "[ 0.1   3.14 99.9 ]");
  assert_text(LIST(WV_FLOAT64, 1, 1000), "[   1. 1000.]");
  assert_text(LIST(WV_FLOAT32, 0.0001, 0.0002), "[0.0001 0.0002]");
  assert_text(LIST(WV_FLOAT64, 99999999, 1000000.0), "[99999999.  1000000.]");
  assert_text(LIST(WV_FLOAT32, NAN, 1), "[nan  1.]");
  assert_text(LIST(WV_FLOAT64, -INFINITY, NAN, INFINITY), "[-inf  nan  inf]");
  assert_text(LIST(WV_FLOAT64, -INFINITY, 0.125, NAN), "[ -inf 0.125   nan]");
}

static void a_wide_range_takes_exponents(void **state) {
  assert_text(LIST(WV_FLOAT64, 1, 1001), "[1.000e+00 1.001e+03]");
  assert_text(LIST(WV_FLOAT64, 100000000.0, 0), "[1.e+08 0.e+00]");
  assert_text(LIST(WV_FLOAT32, 1000000.0, 2000000.0), "[1.e+06 2.e+06]");
  assert_text(LIST(WV_FLOAT16, 1000, 65504), "[1.00e+03 6.55e+04]");
  assert_text(LIST(WV_FLOAT64, 9e-05, -1.25e-05), "[ 9.00e-05 -1.25e-05]");
  assert_text(LIST(WV_FLOAT32, 1e-05, 1.2345678), "[9.9999997e-06 1.2345678e+00]");
  assert_text(LIST(WV_FLOAT64, 1e-300, 1.23456789012, NAN),
              "[1.00000000e-300 1.23456789e+000             nan]");
  assert_text(LIST(WV_FLOAT64, 5e-324, 9.9999999999e+99), "[5.e-324 1.e+100]");
  assert_text(LIST(WV_FLOAT16, 6e-08, -INFINITY), "[6.e-08   -inf]");
}

static void complex_numbers(void **state) {
  assert_text(LIST(WV_COMPLEX64, 1, 2, -3.5, -0.25), "[ 1. +2.j   -3.5-0.25j]");
  assert_text(LIST(WV_COMPLEX128, 1e-09, 0.5, 1, 10), "[1.e-09 +0.5j 1.e+00+10.j ]");
  assert_text(LIST(WV_COMPLEX64, NAN, -INFINITY, 0.5, NAN), "[nan-infj 0.5+nanj]");
  assert_text(LIST(WV_COMPLEX128, 0, -0.0), "[0.-0.j]");
}

static void a_scalar_shows_every_digit(void **state) {
  assert_text(SCALAR(WV_BOOL, 1), "True");
  assert_text(SCALAR(WV_INT8, -5), "-5");
  assert_text(SCALAR(WV_FLOAT32, 1), "1.0");
  assert_text(SCALAR(WV_FLOAT32, 0.1), "0.1");
  assert_text(SCALAR(WV_FLOAT32, -0.0), "-0.0");
  assert_text(SCALAR(WV_FLOAT32, 1234567), "1.234567e+06");
  assert_text(SCALAR(WV_FLOAT16, 0.1), "0.1");
  assert_text(SCALAR(WV_FLOAT16, 1000), "1e+03");
  assert_text(SCALAR(WV_FLOAT64, 0.30000000000000004), "0.30000000000000004");
  assert_text(SCALAR(WV_FLOAT64, 1000000000000000.0), "1000000000000000.0");
  assert_text(SCALAR(WV_FLOAT64, 1e+16), "1e+16");
  assert_text(SCALAR(WV_FLOAT64, 0.0001), "0.0001");
  assert_text(SCALAR(WV_FLOAT64, 1.5e-05), "1.5e-05");
  assert_text(SCALAR(WV_FLOAT64, 5.684341886080802e-14), "5.684341886080802e-14");
  assert_text(SCALAR(WV_FLOAT64, -1.7976931348623157e+308), "-1.7976931348623157e+308");
  assert_text(SCALAR(WV_FLOAT64, NAN), "nan");
  assert_text(SCALAR(WV_FLOAT32, -INFINITY), "-inf");
  assert_text(SCALAR(WV_COMPLEX64, 1, -2.5), "(1-2.5j)");
  assert_text(SCALAR(WV_COMPLEX64, 0, 1), "1j");
  assert_text(SCALAR(WV_COMPLEX128, -0.0, 1e+20), "(-0+1e+20j)");
  assert_text(SCALAR(WV_COMPLEX128, INFINITY, NAN), "(inf+nanj)");
}

static void axes_nest_and_lines_wrap(void **state) {
  assert_text(counting(WV_DIMS(2, 0)), "[]");
  assert_text(counting(WV_DIMS(2, 2)), "[[0 1]\n [2 3]]");
  assert_text(counting(WV_DIMS(2, 1, 2, 2)), "[[[[0 1]\n"
                                             "   [2 3]]]\n"
                                             "\n"
                                             "\n"
                                             " [[[4 5]\n"
                                             "   [6 7]]]]");
  assert_text(counting(WV_DIMS(2, 26)),
              "[[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
              "  24 25]\n"
              " [26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49\n"
              "  50 51]]");
  assert_text(wv_arange(s, 0, 5, 0.25, WV_FLOAT32), "[0.   0.25 0.5  0.75 1.   1.25 1.5  1.75 2.   2.25 2.5  "
                                                    "2.75 3.   3.25\n 3.5  3.75 4.   4.25 4.5  4.75]");
  assert_text(wv_flip(s, wv_transpose(s, counting(WV_DIMS(2, 3)), WV_ALL_AXES), WV_DIMS(0)),
              "[[2 5]\n [1 4]\n [0 3]]");
}

static void over_a_thousand_elements_only_the_edges_show(void **state) {
  assert_text(counting(WV_DIMS(1001)), "[   0    1    2 ...  998  999 1000]");
  assert_text(counting(WV_DIMS(7, 200)), "[[   0    1    2 ...  197  198  199]\n"
                                         " [ 200  201  202 ...  397  398  399]\n"
                                         " [ 400  401  402 ...  597  598  599]\n"
                                         " ...\n"
                                         " [ 800  801  802 ...  997  998  999]\n"
                                         " [1000 1001 1002 ... 1197 1198 1199]\n"
                                         " [1200 1201 1202 ... 1397 1398 1399]]");
  assert_text(counting(WV_DIMS(7, 1, 200)), "[[[   0    1    2 ...  197  198  199]]\n"
                                            "\n"
                                            " [[ 200  201  202 ...  397  398  399]]\n"
                                            "\n"
                                            " [[ 400  401  402 ...  597  598  599]]\n"
                                            "\n"
                                            " ...\n"
                                            "\n"
                                            " [[ 800  801  802 ...  997  998  999]]\n"
                                            "\n"
                                            " [[1000 1001 1002 ... 1197 1198 1199]]\n"
                                            "\n"
                                            " [[1200 1201 1202 ... 1397 1398 1399]]]");
  assert_text(counting(WV_DIMS(2, 600)),
              "[[   0    1    2 ...  597  598  599]\n [ 600  601  602 ... 1197 1198 1199]]");
  size_t length = 0;
  assert_ok(wv_format(counting(WV_DIMS(1000)), NULL, 0, &length));
  assert_int_equal(length, 4056);
}

static void a_summary_reads_only_what_it_shows(void **state) {
  wv_array *vast = wv_broadcast_to(s, VECTOR(int8_t, WV_INT8, 4), WV_DIMS(INT64_C(1) << 50));
  const int64_t copied = wv_stat("cpu", WV_STAT_BYTES_COPIED);
  assert_text(vast, "[4 4 4 ... 4 4 4]");
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_COPIED) - copied, 6);
}

static void bfloat16_shows_its_float32_value(void **state) {
  assert_text(LIST(WV_BFLOAT16, 0.1, 3), "[0.10009766 3.        ]");
}

static void format_fills_a_buffer_as_snprintf_does(void **state) {
  char text[] = "........";
  size_t length = 0;
  assert_ok(wv_format(counting(WV_DIMS(4)), text, 5, &length));
  assert_memory_equal(text, "[0 1\0...", sizeof text);
  assert_int_equal(length, 9);
  assert_ok(wv_format(counting(WV_DIMS(4)), text, 1, NULL));
  assert_string_equal(text, "");
}

static void print_ends_the_line_and_reports_a_failed_write(void **state) {
  char text[16] = "";
  FILE *file = fmemopen(text, sizeof text, "w");
  assert_ok(wv_print(counting(WV_DIMS(2)), file));
  assert_int_equal(fclose(file), 0);
  assert_string_equal(text, "[0 1]\n");
  file = fmemopen(text, sizeof text, "r");
  assert_fails(wv_print(counting(WV_DIMS(2)), file), WV_ERR_IO, "print: cannot write: *");
  assert_int_equal(fclose(file), 0);
}

/* The build makes this locale, whose decimal point is a comma, if it finds localedef. */
static void the_locale_changes_nothing(void **state) {
  if (!setlocale(LC_NUMERIC, "comma")) skip();
  assert_string_equal(localeconv()->decimal_point, ",");
  floats_line_up_at_the_point(state);
  a_wide_range_takes_exponents(state);
  a_scalar_shows_every_digit(state);
  assert_non_null(setlocale(LC_NUMERIC, "C"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(integers_and_bools),
      SCOPED_TEST(floats_line_up_at_the_point),
      SCOPED_TEST(a_wide_range_takes_exponents),
      SCOPED_TEST(complex_numbers),
      SCOPED_TEST(a_scalar_shows_every_digit),
      SCOPED_TEST(axes_nest_and_lines_wrap),
      SCOPED_TEST(over_a_thousand_elements_only_the_edges_show),
      SCOPED_TEST(a_summary_reads_only_what_it_shows),
      SCOPED_TEST(bfloat16_shows_its_float32_value),
      SCOPED_TEST(format_fills_a_buffer_as_snprintf_does),
      SCOPED_TEST(print_ends_the_line_and_reports_a_failed_write),
      SCOPED_TEST(the_locale_changes_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
