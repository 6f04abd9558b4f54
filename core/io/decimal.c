#include "core/io/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/kernel/dtype.h"

/* whole times ten to the power. Written out it has no decimal point, the one thing that a locale changes. */
typedef struct {
  uint64_t whole;
  int power;
} scaled;

static scaled nearest(double magnitude, int count) {
  char text[64];
  (void)snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
  scaled out = {0, 0};
  const char *at = text;
  for (; *at != 'e'; at++)
    if (*at >= '0' && *at <= '9') out.whole = out.whole * 10 + (uint64_t)(*at - '0');
  out.power = (int)strtol(at + 1, NULL, 10) - (count - 1);
  return out;
}

static bool reads_back(scaled number, double magnitude, wv_dtype dtype) {
  char text[64];
  (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", number.whole, number.power);
  const wvi_scalar read = {.f64 = dtype == WV_FLOAT32 ? strtof(text, NULL) : strtod(text, NULL)};
  return wvi_scalar_cast(wvi_scalar_cast(read, WV_FLOAT64, dtype), dtype, WV_FLOAT64).f64 == magnitude;
}

static wvi_decimal spelled(scaled number) {
  wvi_decimal out = {"", 0, 0};
  if (number.whole == 0) return out;
  for (; number.whole % 10 == 0; number.whole /= 10) number.power++;
  out.count = snprintf(out.digits, sizeof out.digits, "%" PRIu64, number.whole);
  out.exponent = number.power + out.count - 1;
  return out;
}

wvi_decimal wvi_decimal_rounded(double magnitude, int count) { return spelled(nearest(magnitude, count)); }

wvi_decimal wvi_decimal_shortest(double magnitude, wv_dtype dtype) {
  for (int count = 1; count < DBL_DECIMAL_DIG; count++) {
    scaled number = nearest(magnitude, count);
    if (reads_back(number, magnitude, dtype)) return spelled(number);
    /* A power of two has twice the room above it, so the next decimal up may do where the nearest fails. */
    number.whole++;
    if (reads_back(number, magnitude, dtype)) return spelled(number);
  }
  return wvi_decimal_rounded(magnitude, DBL_DECIMAL_DIG);
}
