/* Elements as NumPy writes them. bfloat16, which NumPy lacks, is written as its float32 value. */
#ifndef WEAVE_IO_ELEMENT_H
#define WEAVE_IO_ELEMENT_H

#include "backend/kernel/dtype.h"

typedef struct {
  char text[80];
  int length;
  int padding; /* the spaces that follow it, unless the line ends there */
} wvi_word;

/* How a set of real numbers lines up. */
typedef struct {
  wv_dtype dtype;
  bool plus; /* whether a positive number shows its sign */
  bool scientific;
  int before, after; /* the columns on each side of the point, without the exponent */
  int exponent_digits;
} wvi_columns;

/* How all the elements of an array are written, so that each has the same width. */
typedef struct {
  wv_dtype dtype;
  int width; /* of an integer or a bool */
  wvi_columns parts[2];
} wvi_style;

wvi_style wvi_style_for(const char *elements, size_t count, wv_dtype dtype);

wvi_word wvi_element_word(const wvi_style *style, const char *element);

/* The element of an array without axes, which shows every digit that it needs. */
wvi_word wvi_scalar_word(const char *element, wv_dtype dtype);

#endif
