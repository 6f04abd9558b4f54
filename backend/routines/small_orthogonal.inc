/* QR, eigh and the SVD of one small matrix, by Householder's reflections and Jacobi's rotations. It follows
 * small_solve.inc, and has its conventions. */

#ifndef VECTORS
#define VECTORS(i, j) w[(m * (n + 2) + (j)*n + (i)) * SPACING]
#define EPSILON (sizeof(R) == 4 ? (R)0x1p-23 : (R)0x1p-52)
/* An element below this is nothing in a matrix that balanced_scale has scaled. Its square is still normal. */
#define NEGLIGIBLE (EPSILON * EPSILON / 256)
/* Convergence is quadratic, and takes about 3 to 12 sweeps. Only rounding can still ask for a rotation after
 * this many. */
#define MOST_SWEEPS 40
#endif

/* A power of two that brings a finite number within a factor of 256 of 1, or as near as one can. */
INLINE R FN(balanced_scale)(R largest) {
  R scale = 1;
  while (largest * scale > 256 && REAL_FN(isfinite)(largest)) scale /= 256;
  while (largest > 0 && largest * scale < (R)1 / 256 && scale < REAL_FN(highest) / 256) scale *= 256;
  return scale;
}

/* The length of column j, without overflow or underflow. */
MATRIX_FUNCTION R FN(column_length)(int m, const T *w, int j) {
  R largest = 0, sum = 0;
  FOR(i, 0, m) {
    const R part = FN(larger_part)(ELEMENT(i, j));
    largest = part > largest ? part : largest;
  }
  const R scale = FN(balanced_scale)(largest);
  FOR(i, 0, m) sum += FN(squared)(FN(times_real)(ELEMENT(i, j), scale));
  return MATH(sqrt)(sum) / scale;
}

/* Applies I - factor v v* to column j, where v is 1 at row k, and column k below that. */
MATRIX_FUNCTION void FN(reflect)(int m, T *w, int k, T factor, int j) {
  T sum = ELEMENT(k, j);
  FOR(i, k + 1, m) sum = FN(plus)(sum, FN(times)(FN(conj)(ELEMENT(i, k)), ELEMENT(i, j)));
  sum = FN(times)(sum, factor);
  ELEMENT(k, j) = FN(minus)(ELEMENT(k, j), sum);
  FOR(i, k + 1, m) ELEMENT(i, j) = FN(less_product)(ELEMENT(i, j), ELEMENT(i, k), sum);
}

/* As LAPACK's geqrf, signs included: R, with the reflectors below it and their factors in NOTE. */
MATRIX_FUNCTION void FN(triangulate)(int m, int n, T *w) {
  FOR(k, 0, (m < n ? m : n)) {
    int done = FN(im)(ELEMENT(k, k)) == 0;
    R largest = FN(larger_part)(ELEMENT(k, k));
    FOR(i, k + 1, m) {
      const R part = FN(larger_part)(ELEMENT(i, k));
      largest = part > largest ? part : largest;
      done &= FN(is_zero)(ELEMENT(i, k));
    }
    NOTE(k) = FN(number)(0);
    if (!done) {
      /* A reflector does not depend on the scale, but would lose its digits among the subnormals. */
      const R scale = FN(balanced_scale)(largest);
      R sum = 0;
      FOR(i, k, m) sum += FN(squared)(ELEMENT(i, k) = FN(times_real)(ELEMENT(i, k), scale));
      const R diagonal = -MATH(copysign)(MATH(sqrt)(sum), FN(re)(ELEMENT(k, k)));
      const T head = FN(minus)(ELEMENT(k, k), FN(number)(diagonal));
      NOTE(k) = FN(over_real)(head, -diagonal);
      FOR(i, k + 1, m) ELEMENT(i, k) = FN(over)(ELEMENT(i, k), head);
      ELEMENT(k, k) = FN(number)(diagonal / scale);
      FOR(j, k + 1, n) FN(reflect)(m, w, k, FN(conj)(NOTE(k)), j);
    }
  }
}

/* Writes the first columns of Q. With `positive`, their signs are those that make R's diagonal positive. */
MATRIX_FUNCTION void FN(write_q)(T *q, i64 columns, int m, int n, T *w, int positive) {
  const int count = m < n ? m : n;
  for (int j = 0; j < columns; j++) {
    FOR(i, 0, m) COLUMN(i) = FN(number)(i == j ? 1 : 0);
    FOR(i, 0, count) {
      if (positive && FN(re)(ELEMENT(i, i)) < 0) COLUMN(i) = FN(number)(i == j ? -1 : 0);
    }
    FOR(done, 0, count) FN(reflect)(m, w, count - 1 - done, NOTE(count - 1 - done), n);
    FOR(i, 0, m) q[j * m + i] = COLUMN(i);
  }
}

MATRIX_FUNCTION void FN(small_qr)(const wvi_linalg_problem *p, i64 at, int m, int n, T *w) {
  FN(read_matrix)(p, at, m, n, w);
  FN(triangulate)(m, n, w);
  FN(write_matrix)(OUTPUT(T, 0, m * n), m, n, w);
  if (p->columns) FN(write_q)(OUTPUT(T, 1, m * p->columns), p->columns, m, n, w, 0);
}

/* Scales the matrix, or its lower triangle, so that squares neither overflow nor vanish. Returns the factor,
 * or 0 if an element is not finite. */
MATRIX_FUNCTION R FN(balance)(int m, int n, T *w, int lower) {
  R largest = 0;
  int finite = 1;
  FOR(j, 0, n) FOR(i, (lower ? j : 0), m) {
    const R part = FN(larger_part)(ELEMENT(i, j));
    largest = part > largest ? part : largest;
    finite &= FN(isfinite)(ELEMENT(i, j));
  }
  const R scale = FN(balanced_scale)(largest);
  FOR(j, 0, n) FOR(i, (lower ? j : 0), m) ELEMENT(i, j) = FN(times_real)(ELEMENT(i, j), scale);
  return finite ? scale : 0;
}

/* The rotation that makes the Hermitian matrix [first, off; off*, second] diagonal. */
typedef struct {
  T sine;
  R cosine, shift; /* `first` falls by the shift, and `second` rises */
} FN(rotation);

INLINE FN(rotation) FN(rotation_for)(R first, R second, T off, R size) {
  const R slope = (second - first) / (2 * size), steepness = MATH(fabs)(slope);
  const R root = steepness > 1 / EPSILON ? steepness : MATH(sqrt)(1 + slope * slope);
  const R tangent = MATH(copysign)(1 / (steepness + root), slope);
  FN(rotation) by;
  by.cosine = 1 / MATH(sqrt)(1 + tangent * tangent);
  by.sine = FN(times_real)(FN(over_real)(off, size), tangent * by.cosine);
  by.shift = tangent * size;
  return by;
}

INLINE void FN(rotate)(FN(rotation) by, T *left, T *right) {
  const T a = *left, b = *right;
  *left = FN(less_product)(FN(times_real)(a, by.cosine), FN(conj)(by.sine), b);
  *right = FN(plus)(FN(times_real)(b, by.cosine), FN(times)(by.sine, a));
}

/* Whether `off` still counts beside two elements of a diagonal. */
INLINE int FN(is_coupled)(R first, R second, R size) {
  return size > EPSILON * MATH(sqrt)(MATH(fabs)(first)) * MATH(sqrt)(MATH(fabs)(second));
}

/* One rotation of a Hermitian matrix that is kept in the lower triangle, if it needs one. j < k. */
MATRIX_FUNCTION int FN(decouple)(int m, T *w, int j, int k, int vectors) {
  const int n = m;
  const R first = FN(re)(ELEMENT(j, j)), second = FN(re)(ELEMENT(k, k)), size = FN(modulus)(ELEMENT(k, j));
  if (size <= NEGLIGIBLE || !FN(is_coupled)(first, second, size)) return 0;
  const FN(rotation) by = FN(rotation_for)(first, second, FN(conj)(ELEMENT(k, j)), size);
  ELEMENT(j, j) = FN(number)(first - by.shift);
  ELEMENT(k, k) = FN(number)(second + by.shift);
  ELEMENT(k, j) = FN(number)(0);
  FOR(i, 0, k) {
    if (i == j) continue;
    T left = i < j ? FN(conj)(ELEMENT(j, i)) : ELEMENT(i, j), right = FN(conj)(ELEMENT(k, i));
    FN(rotate)(by, &left, &right);
    if (i < j) ELEMENT(j, i) = FN(conj)(left);
    if (i > j) ELEMENT(i, j) = left;
    ELEMENT(k, i) = FN(conj)(right);
  }
  FOR(i, k + 1, m) FN(rotate)(by, &ELEMENT(i, j), &ELEMENT(i, k));
  if (vectors) FOR(i, 0, n) FN(rotate)(by, &VECTORS(i, j), &VECTORS(i, k));
  return 1;
}

MATRIX_FUNCTION int FN(small_eigh)(const wvi_linalg_problem *p, i64 at, int m, T *w, int vectors) {
  const int n = m;
  FOR(j, 0, n) FOR(i, j, m) ELEMENT(i, j) = INPUT(p->a, i, j);
  const R scale = FN(balance)(m, n, w, 1);
  if (vectors) FOR(j, 0, n) FOR(i, 0, n) VECTORS(i, j) = FN(number)(i == j ? 1 : 0);
  for (int sweep = 0, moved = scale != 0; moved && sweep < MOST_SWEEPS; sweep++) {
    moved = 0;
    FOR(j, 0, n) FOR(k, j + 1, n) moved |= FN(decouple)(m, w, j, k, vectors);
  }
  FOR(j, 0, n) {
    const R value = FN(re)(ELEMENT(j, j));
    int place = 0;
    FOR(k, 0, n) place += k < j ? FN(re)(ELEMENT(k, k)) <= value : FN(re)(ELEMENT(k, k)) < value;
    OUTPUT(R, 0, n)[place] = value / scale;
    if (vectors) FOR(i, 0, n) OUTPUT(T, 1, n * n)[place * n + i] = VECTORS(i, j);
  }
  return scale != 0;
}

/* One rotation that makes two columns orthogonal, if they are not. */
MATRIX_FUNCTION int FN(orthogonalize)(int m, int n, T *w, int j, int k, int vectors) {
  R first = 0, second = 0;
  T off = FN(number)(0);
  FOR(i, 0, m) {
    first += FN(squared)(ELEMENT(i, j));
    second += FN(squared)(ELEMENT(i, k));
    off = FN(plus)(off, FN(times)(FN(conj)(ELEMENT(i, j)), ELEMENT(i, k)));
  }
  const R size = FN(modulus)(off), shorter = first < second ? first : second;
  if (shorter <= NEGLIGIBLE * NEGLIGIBLE || !FN(is_coupled)(first, second, size / 2)) return 0;
  const FN(rotation) by = FN(rotation_for)(first, second, off, size);
  FOR(i, 0, m) FN(rotate)(by, &ELEMENT(i, j), &ELEMENT(i, k));
  if (vectors) FOR(i, 0, n) FN(rotate)(by, &VECTORS(i, j), &VECTORS(i, k));
  return 1;
}

/* Once the columns of A V are orthogonal, their lengths are the singular values. U is the Q of those columns,
 * longest first, which is orthonormal also where some of them are zero. */
MATRIX_FUNCTION int FN(small_svd)(const wvi_linalg_problem *p, i64 at, int m, int n, T *w, int vectors) {
  FN(read_matrix)(p, at, m, n, w);
  const R scale = FN(balance)(m, n, w, 0);
  if (vectors) FOR(j, 0, n) FOR(i, 0, n) VECTORS(i, j) = FN(number)(i == j ? 1 : 0);
  for (int sweep = 0, moved = scale != 0; moved && sweep < MOST_SWEEPS; sweep++) {
    moved = 0;
    FOR(j, 0, n) FOR(k, j + 1, n) moved |= FN(orthogonalize)(m, n, w, j, k, vectors);
  }
  FOR(j, 0, n) NOTE(j) = FN(number)(FN(column_length)(m, w, j));
  FOR(j, 0, n) {
    FOR(k, j + 1, n) {
      const int longer = FN(re)(NOTE(k)) > FN(re)(NOTE(j));
      FN(swap_if)(longer, &NOTE(j), &NOTE(k));
      if (vectors) FOR(i, 0, m) FN(swap_if)(longer, &ELEMENT(i, j), &ELEMENT(i, k));
      if (vectors) FOR(i, 0, n) FN(swap_if)(longer, &VECTORS(i, j), &VECTORS(i, k));
    }
    OUTPUT(R, 0, n)[j] = FN(re)(NOTE(j)) / scale;
  }
  if (!vectors) return scale != 0;
  FOR(i, 0, n) FOR(j, 0, n) OUTPUT(T, 2, n * n)[i * n + j] = FN(conj)(VECTORS(i, j));
  FN(triangulate)(m, n, w);
  FN(write_q)(OUTPUT(T, 1, m * p->columns), p->columns, m, n, w, 1);
  return scale != 0;
}

/* Any op of linalg.h but EIG. A solve does the columns of b from `first` up to `end`. */
MATRIX_FUNCTION int FN(small_matrix)(const wvi_linalg_problem *p, i64 at, int op, int m, int n, int vectors,
                                     T *w, i64 first, i64 end) {
  switch (op) {
  case WVI_LU: return FN(small_lu)(p, at, m, n, w), 1;
  case WVI_SOLVE: return FN(small_solve)(p, at, m, w, first, end);
  case WVI_SUBSTITUTE: return FN(small_substitute)(p, at, m, w, first, end);
  case WVI_CHOLESKY: return FN(small_cholesky)(p, at, m, w);
  case WVI_QR: return FN(small_qr)(p, at, m, n, w), 1;
  case WVI_EIGH: return FN(small_eigh)(p, at, m, w, vectors);
  default: return FN(small_svd)(p, at, m, n, w, vectors);
  }
}
