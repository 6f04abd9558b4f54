/* Finite floating-point magnitudes as decimal digits. Nothing here depends on the locale. */
#ifndef WEAVE_IO_DECIMAL_H
#define WEAVE_IO_DECIMAL_H

#include <weave/types.h>

/* d.ddd times ten to the exponent. There are no trailing zeros, so zero has no digits. */
typedef struct {
  char digits[24];
  int count;
  int exponent;
} wvi_decimal;

/* The fewest digits that read back as this value of a float dtype. */
wvi_decimal wvi_decimal_shortest(double magnitude, wv_dtype dtype);

/* The value rounded to between 1 and 17 significant digits. */
wvi_decimal wvi_decimal_rounded(double magnitude, int count);

/* The digit that is worth 10^power. */
static inline char wvi_decimal_digit(const wvi_decimal *number, int power) {
  const int place = number->exponent - power;
  return (char)(place >= 0 && place < number->count ? number->digits[place] : '0');
}

#endif
