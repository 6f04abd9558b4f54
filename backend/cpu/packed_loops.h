/* The innermost loops of the quantised routines, for each format. */
#ifndef WEAVE_CPU_PACKED_LOOPS_H
#define WEAVE_CPU_PACKED_LOOPS_H

#include "backend/routines/quantized.h"

/* c = a b, or c += a b, where each column of b is a line of blocks. The rows of a are *staged*: in the order
 * and with the sums that suit the vectors and b's format. */
typedef struct {
  const char *a;
  const uint8_t *b;
  float *c;
  ptrdiff_t a_row, b_column, c_row; /* the first two in bytes */
  size_t m, n, k;
  bool adds;
} wvi_packed_dots;

/* So many values have a staged form of their own, whatever comes before them. */
#define WVI_STAGED_VALUES 64

/* The bytes of that. */
#define WVI_STAGED_FLOATS 256
#define WVI_STAGED_CODES 160
#define WVI_STAGED_ROW_CODES 88 /* for panels */

/* The largest k of a product by panels, and the room that it needs. */
#define WVI_PANEL_DEPTH 1024
#define WVI_PANEL_BYTES (20 << 10)

enum { WVI_SECOND_TERM = 1, WVI_FOR_PANELS = 2 };

typedef struct {
  void (*encode)(uint8_t *to, const float *from, size_t blocks);
  /* `first` and `count` are values of a line, and multiples of 16. */
  void (*decode)(float *to, const uint8_t *line, size_t first, size_t count);

  void (*stage_floats)(char *to, const float *from, size_t k);
  void (*float_dots)(const wvi_packed_dots *p);

  /* Integer dot products take 8-bit codes above -128, with one scale for every 32 and no offset. A line of
   * any format is the sum of two such terms. It stages one of them, and returns whether the second is needed.
   */
  bool (*stage_codes)(char *to, const uint8_t *from, size_t k, wv_quantization b_format, int flags);
  void (*integer_dots)(const wvi_packed_dots *p);
  void (*integer_panels)(const wvi_packed_dots *p, void *room); /* the same, for many rows */
} wvi_packed_loops;

#endif
