#include "core/io/element.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/io/decimal.h"

/* The most digits after the point in an array. */
#define PRECISION 8

static int larger(int a, int b) { return a > b ? a : b; }

static void put(wvi_word *word, char letter) { word->text[word->length++] = letter; }

static void put_text(wvi_word *word, const char *text) {
  while (*text) put(word, *text++);
}

static void put_spaces(wvi_word *word, int count) {
  for (int i = 0; i < count; i++) put(word, ' ');
}

static wvi_scalar load(const char *element, wv_dtype dtype, wv_dtype as) {
  wvi_scalar value = {{0, 0}};
  memcpy(&value, element, wvi_dtypes[dtype].size);
  return wvi_scalar_cast(value, dtype, as);
}

static wvi_word exact_word(const char *element, wv_dtype dtype) {
  wvi_word word = {"", 0, 0};
  const wvi_scalar value = load(element, dtype, WV_INT64);
  if (dtype == WV_BOOL)
    put_text(&word, value.i64 ? "True" : "False");
  else if (dtype == WV_UINT64)
    word.length = snprintf(word.text, sizeof word.text, "%" PRIu64, value.u64);
  else
    word.length = snprintf(word.text, sizeof word.text, "%" PRId64, value.i64);
  return word;
}

/* The float dtype whose digits an inexact dtype's parts are given. */
static wv_dtype part_dtype(wv_dtype dtype) {
  return dtype == WV_BFLOAT16 ? WV_FLOAT32 : wvi_dtypes[dtype].real;
}

static double rounded_to(double value, wv_dtype dtype) {
  return wvi_scalar_cast(wvi_scalar_cast((wvi_scalar){.f64 = value}, WV_FLOAT64, dtype), dtype, WV_FLOAT64)
      .f64;
}

/* From here on a number is written with an exponent; for float64 that depends on the context. */
static double too_large(wv_dtype dtype, double for_float64) {
  return dtype == WV_FLOAT16 ? 1e3 : dtype == WV_FLOAT32 ? 1e6 : for_float64;
}

static const char *sign_of(double value, bool plus) {
  return signbit(value) && !isnan(value) ? "-" : plus ? "+" : "";
}

/* The power of ten of the digit just before the point. */
static int units_power(const wvi_decimal *number, bool scientific) {
  return scientific ? number->exponent : 0;
}

static int digits_before(const wvi_decimal *number, bool scientific) {
  return larger(1, number->exponent - units_power(number, scientific) + 1);
}

static int digits_after(const wvi_decimal *number, bool scientific) {
  return larger(0, number->count - 1 - number->exponent + units_power(number, scientific));
}

/* Writes a magnitude with `after` digits behind the point, and no point if that is negative. */
static void put_digits(wvi_word *word, const wvi_decimal *number, bool scientific, int after,
                       int exponent_digits) {
  const int units = units_power(number, scientific);
  for (int i = digits_before(number, scientific) - 1; i >= 0; i--)
    put(word, wvi_decimal_digit(number, units + i));
  if (after >= 0) put(word, '.');
  for (int i = 1; i <= after; i++) put(word, wvi_decimal_digit(number, units - i));
  if (!scientific) return;
  char exponent[16];
  (void)snprintf(exponent, sizeof exponent, "e%+0*d", exponent_digits > 2 ? 4 : 3, number->exponent);
  put_text(word, exponent);
}

/* The shortest digits, unless they go beyond PRECISION. */
static wvi_decimal array_digits(double value, const wvi_columns *columns) {
  const wvi_decimal number = wvi_decimal_shortest(fabs(value), columns->dtype);
  const int excess = digits_after(&number, columns->scientific) - PRECISION;
  return excess > 0 ? wvi_decimal_rounded(fabs(value), number.count - excess) : number;
}

static double part_at(const char *elements, size_t index, wv_dtype dtype, int part) {
  return load(elements + index * wvi_dtypes[dtype].size, dtype, WV_COMPLEX128).c128[part];
}

/* NumPy makes these comparisons in the array's own dtype. */
static bool needs_exponents(const char *elements, size_t count, wv_dtype dtype, int part) {
  double smallest = INFINITY, largest = 0;
  for (size_t i = 0; i < count; i++) {
    const double magnitude = fabs(part_at(elements, i, dtype, part));
    if (!isfinite(magnitude) || magnitude == 0) continue;
    smallest = fmin(smallest, magnitude);
    largest = fmax(largest, magnitude);
  }
  const wv_dtype real = part_dtype(dtype);
  return largest >= too_large(real, 1e8) || smallest < rounded_to(1e-4, real) ||
         rounded_to(largest / smallest, real) > 1000;
}

/* The columns behind the point, with the exponent. */
static int tail_width(const wvi_columns *columns) {
  return columns->after + (columns->scientific ? 2 + columns->exponent_digits : 0);
}

static wvi_columns columns_for(const char *elements, size_t count, wv_dtype dtype, int part) {
  wvi_columns columns = {.dtype = part_dtype(dtype),
                         .plus = part == 1,
                         .scientific = needs_exponents(elements, count, dtype, part),
                         .exponent_digits = 2};
  int special_width = 0;
  for (size_t i = 0; i < count; i++) {
    const double value = part_at(elements, i, dtype, part);
    const int sign_width = (int)strlen(sign_of(value, columns.plus));
    if (!isfinite(value)) {
      special_width = larger(special_width, sign_width + (int)strlen("inf"));
      continue;
    }
    const wvi_decimal number = array_digits(value, &columns);
    columns.before = larger(columns.before, sign_width + digits_before(&number, columns.scientific));
    columns.after = larger(columns.after, digits_after(&number, columns.scientific));
    if (abs(number.exponent) >= 100) columns.exponent_digits = 3;
  }
  columns.before = larger(columns.before, special_width - 1 - tail_width(&columns));
  return columns;
}

wvi_style wvi_style_for(const char *elements, size_t count, wv_dtype dtype) {
  wvi_style style = {.dtype = dtype, .width = dtype == WV_BOOL ? (int)strlen("False") : 0};
  if (wvi_is_inexact(dtype)) {
    for (int part = 0; part <= wvi_is_complex(dtype); part++)
      style.parts[part] = columns_for(elements, count, dtype, part);
    return style;
  }
  for (size_t i = 0; i < count; i++)
    style.width = larger(style.width, exact_word(elements + i * wvi_dtypes[dtype].size, dtype).length);
  return style;
}

static void put_special(wvi_word *word, double value, bool plus) {
  put_text(word, sign_of(value, plus));
  put_text(word, isnan(value) ? "nan" : "inf");
}

static void put_aligned(wvi_word *word, double value, const wvi_columns *columns) {
  const char *sign = sign_of(value, columns->plus);
  const int room = columns->before - (int)strlen(sign);
  put_spaces(word, word->padding);
  word->padding = 0;
  if (!isfinite(value)) {
    put_spaces(word, room + 1 + tail_width(columns) - (int)strlen("inf"));
    put_special(word, value, columns->plus);
    return;
  }
  wvi_decimal number = array_digits(value, columns);
  int after = digits_after(&number, columns->scientific);
  /* With an exponent, every number fills the columns with its true digits. */
  if (columns->scientific && after < columns->after) {
    after = columns->after;
    number = wvi_decimal_rounded(fabs(value), after + 1);
  }
  put_spaces(word, room - digits_before(&number, columns->scientific));
  put_text(word, sign);
  put_digits(word, &number, columns->scientific, after, columns->exponent_digits);
  word->padding = columns->after - after;
}

wvi_word wvi_element_word(const wvi_style *style, const char *element) {
  wvi_word word = {"", 0, 0};
  if (!wvi_is_inexact(style->dtype)) {
    const wvi_word bare = exact_word(element, style->dtype);
    put_spaces(&word, style->width - bare.length);
    put_text(&word, bare.text);
    return word;
  }
  const wvi_scalar value = load(element, style->dtype, WV_COMPLEX128);
  put_aligned(&word, value.c128[0], &style->parts[0]);
  if (!wvi_is_complex(style->dtype)) return word;
  put_aligned(&word, value.c128[1], &style->parts[1]);
  put(&word, 'j');
  return word;
}

/* A whole number ends in ".0" only if it is a real scalar without an exponent. */
static void put_alone(wvi_word *word, double value, wv_dtype dtype, bool plus) {
  if (!isfinite(value)) {
    put_special(word, value, plus);
    return;
  }
  const double magnitude = fabs(value);
  const wvi_decimal number = wvi_decimal_shortest(magnitude, part_dtype(dtype));
  const bool scientific =
      magnitude != 0 && (magnitude < 1e-4 || magnitude >= too_large(part_dtype(dtype), 1e16));
  int after = digits_after(&number, scientific);
  if (after == 0) after = scientific || wvi_is_complex(dtype) ? -1 : 1;
  put_text(word, sign_of(value, plus));
  put_digits(word, &number, scientific, after, 2);
}

wvi_word wvi_scalar_word(const char *element, wv_dtype dtype) {
  if (!wvi_is_inexact(dtype)) return exact_word(element, dtype);
  wvi_word word = {"", 0, 0};
  const wvi_scalar value = load(element, dtype, WV_COMPLEX128);
  const double real = value.c128[0], imag = value.c128[1];
  if (!wvi_is_complex(dtype)) {
    put_alone(&word, real, dtype, false);
  } else if (real == 0 && !signbit(real)) {
    put_alone(&word, imag, dtype, false);
    put(&word, 'j');
  } else {
    put(&word, '(');
    put_alone(&word, real, dtype, false);
    put_alone(&word, imag, dtype, true);
    put_text(&word, "j)");
  }
  return word;
}
