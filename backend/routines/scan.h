/* A scan: along an axis, each state folded with all those before it.
 *
 * The inputs are the parts of the states, of one shape. Each is cast to its type in the combiner; a 16-bit
 * float only ever to float32. The parts of the result have that shape too. */
#ifndef WEAVE_ROUTINES_SCAN_H
#define WEAVE_ROUTINES_SCAN_H

#include "backend/kernel/combiner.h"
#include "backend/routine.h"

typedef struct {
  wvi_params base;
  int axis;
  bool reverse, inclusive;
  wvi_op primitive;              /* wvi_primitive_of a lone part; else WVI_OP_COMBINE */
  wv_dtype dtypes[WV_MAX_PARTS]; /* of the result: the combiner's types, or 16-bit floats for float32 */
  wvi_folding folding;
} wvi_scan_params;

/* The inputs' strides go by their parts, and those that all parts of the result have come after them. */
#define WVI_SCAN_RESULT WV_MAX_PARTS

typedef struct {
  int64_t size;
  int64_t strides[WVI_SCAN_RESULT + 1]; /* in elements */
} wvi_scan_dim;

/* A scan's axis, and its rows in as few dimensions as the inputs allow. */
typedef struct {
  wvi_scan_dim along;
  int rank;                       /* at least 1 */
  wvi_scan_dim dims[WV_MAX_DIMS]; /* in the result's order; only a lone one has size 1 */
  int64_t rows;
} wvi_scan_space;

void wvi_scan_space_of(const wvi_routine_call *call, wvi_scan_space *out);

extern const wvi_primitive wvi_scan_primitive;
wvi_routine_function wvi_cpu_scan, wvi_gpu_scan;

#endif
