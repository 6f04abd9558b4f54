/* The twins of routines that several families of cases use. Their inputs must be exact. */
#ifndef WEAVE_TESTS_TWIN_ROUTINES_H
#define WEAVE_TESTS_TWIN_ROUTINES_H

#include "tests/conformance/twin.h"

twin *twin_take(bool along, twin *a, twin *indices, int axis);

typedef enum {
  SCATTER_SET,
  SCATTER_ADD,
  SCATTER_PROD,
  SCATTER_MAX,
  SCATTER_MIN,
  SCATTER_PUT,
  SCATTER_KINDS
} scatter_kind;
twin *twin_scatter(scatter_kind how, twin *a, twin *indices, twin *updates, int axis, wv_scatter_mode mode);

/* `form` has a bit for reverse and one for exclusive. */
enum { SCAN_SUM, SCAN_PROD, SCAN_MAX, SCAN_MIN };
twin *twin_scan(int which, twin *a, int axis, int form);

twin *twin_matmul(twin *a, twin *b);

#endif
