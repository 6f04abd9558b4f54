/* The oracle's numbers, and its own account of the dtypes. It shares no code with the library.
 *
 * One type holds every value of every dtype exactly, 64-bit integers included. */
#ifndef WEAVE_TESTS_NUMBER_H
#define WEAVE_TESTS_NUMBER_H

#include <complex.h>
#include <float.h>
#include <math.h>
#include <weave/types.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the oracle needs a long double that holds any 64-bit integer");

typedef long double real;
typedef long double complex number;

#define DTYPE_COUNT (WV_COMPLEX128 + 1)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Bits, so that a set of kinds is their sum. They are in the order of promotion. */
typedef enum { KIND_BOOL = 1, KIND_INTEGER = 2, KIND_FLOAT = 4, KIND_COMPLEX = 8 } dtype_kind;

typedef struct {
  const char *name;
  int size;
  dtype_kind kind;
  wv_dtype part;        /* of a complex type, else the dtype itself */
  int digits;           /* of a float's significand */
  real tiniest;         /* the least positive value */
  real lowest, highest; /* the finite range */
} dtype_facts;

extern const dtype_facts dtypes[DTYPE_COUNT];

static inline bool is_inexact(wv_dtype dtype) { return dtypes[dtype].kind >= KIND_FLOAT; }
static inline bool is_complex(wv_dtype dtype) { return dtypes[dtype].kind == KIND_COMPLEX; }
static inline bool is_half(wv_dtype dtype) { return dtype == WV_FLOAT16 || dtype == WV_BFLOAT16; }

/* Unlike re + im * I, this keeps infinities and signed zeros. */
static inline number number_of(real re, real im) { return __builtin_complex(re, im); }
static inline bool has_nan(number a) { return isunordered(creall(a), cimagl(a)); }
static inline bool has_infinity(number a) { return isinf(creall(a)) || isinf(cimagl(a)); }
static inline bool is_finite(number a) { return isfinite(creall(a)) && isfinite(cimagl(a)); }
static inline real magnitude(number a) { return cimagl(a) == 0 ? fabsl(creall(a)) : cabsl(a); }

/* The gap between neighbouring values of an inexact dtype at this size: one ULP. */
real ulp(wv_dtype dtype, real size);

/* The nearest value of an inexact dtype, ties to even. A real dtype drops the imaginary part. */
number rounded(wv_dtype dtype, number a);

/* Between integers and whole numbers. `wrapped` reduces modulo the range of an integer dtype. */
__int128 integer_of(number a);
number wrapped(wv_dtype dtype, __int128 a);

/* What wv_astype gives for a value of the dtype `from`. */
number converted(wv_dtype from, wv_dtype to, number a);

/* Elements in memory, at any alignment. The number to store is a value of the dtype. */
number number_load(wv_dtype dtype, const void *from);
void number_store(wv_dtype dtype, void *to, number a);

/* The type of two arrays together, and that of an array with a weak scalar of the given kind. */
wv_dtype promoted(wv_dtype a, wv_dtype b);
wv_dtype promoted_with_weak(wv_dtype a, dtype_kind weak);

/* The dtype itself if it is inexact, else float32. */
static inline wv_dtype floating(wv_dtype dtype) { return is_inexact(dtype) ? dtype : WV_FLOAT32; }

/* What an inexact dtype is computed in. */
static inline wv_dtype widened(wv_dtype dtype) { return is_half(dtype) ? WV_FLOAT32 : dtype; }

#endif
