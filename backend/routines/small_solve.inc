/* LU, solves and Cholesky of one small m by n matrix, number `at` of a problem. Both backends compile this.
 *
 * The includer defines FOR(i, from, to), a loop over such a matrix; MATRIX_FUNCTION; SPACING, the distance
 * between the elements of the working memory w; and IN_REGISTERS, which forbids an index that is not a
 * constant once the loops are unrolled. A function that returns int gives 0 if there is no answer. */

#ifndef ELEMENT
#define ELEMENT(i, j) w[((j)*m + (i)) * SPACING]
#define COLUMN(i) ELEMENT(i, n)
#define NOTE(i) ELEMENT(i, n + 1)
#define INPUT(of, i, j) ((const T *)(of).data)[at * (of).matrix + (i) * (of).row + (j) * (of).column]
#define OUTPUT(type, number, size) ((type *)p->out[number] + at * (size))
#endif

MATRIX_FUNCTION void FN(read_matrix)(const wvi_linalg_problem *p, i64 at, int m, int n, T *w) {
  FOR(i, 0, m) FOR(j, 0, n) ELEMENT(i, j) = INPUT(p->a, i, j);
}

MATRIX_FUNCTION void FN(write_matrix)(T *to, int m, int n, const T *w) {
  FOR(j, 0, n) FOR(i, 0, m) to[j * m + i] = ELEMENT(i, j);
}

MATRIX_FUNCTION void FN(swap_rows)(int m, int n, T *w, int k, int pivot) {
#if IN_REGISTERS
  FOR(i, k + 1, m) {
    FOR(j, 0, n) FN(swap_if)(i == pivot, &ELEMENT(k, j), &ELEMENT(i, j));
    FN(swap_if)(i == pivot, &NOTE(k), &NOTE(i));
  }
#else
  FOR(j, 0, n) FN(swap_if)(1, &ELEMENT(k, j), &ELEMENT(pivot, j));
  FN(swap_if)(1, &NOTE(k), &NOTE(pivot));
#endif
}

/* Gaussian elimination with LAPACK's choice of pivots. NOTE(i) becomes the row of the input that row i came
 * from. Returns the sign of that order. */
MATRIX_FUNCTION int FN(eliminate)(int m, int n, T *w) {
  int sign = 1;
  FOR(i, 0, m) NOTE(i) = FN(number)((R)i);
  FOR(k, 0, (m < n ? m : n)) {
    int pivot = k;
    R largest = FN(weight)(ELEMENT(k, k));
    FOR(i, k + 1, m) {
      /* A NaN is taken too, lest a column with zeros beside it pass for singular. */
      const R weight = FN(weight)(ELEMENT(i, k));
      const int better = (weight > largest) | (weight != weight);
      pivot = better ? i : pivot;
      largest = better ? weight : largest;
    }
    FN(swap_rows)(m, n, w, k, pivot);
    sign = pivot == k ? sign : -sign;
    const T divisor = FN(either)(largest == 0, FN(number)(1), ELEMENT(k, k));
    FOR(i, k + 1, m) ELEMENT(i, k) = FN(over)(ELEMENT(i, k), divisor);
    FOR(j, k + 1, n) {
      FOR(i, k + 1, m) ELEMENT(i, j) = FN(less_product)(ELEMENT(i, j), ELEMENT(i, k), ELEMENT(k, j));
    }
  }
  return sign;
}

MATRIX_FUNCTION void FN(small_lu)(const wvi_linalg_problem *p, i64 at, int m, int n, T *w) {
  FN(read_matrix)(p, at, m, n, w);
  *OUTPUT(i32, 2, 1) = FN(eliminate)(m, n, w);
  FN(write_matrix)(OUTPUT(T, 0, m * n), m, n, w);
  FOR(i, 0, m) OUTPUT(i32, 1, m)[i] = (i32)FN(re)(NOTE(i));
}

MATRIX_FUNCTION int FN(has_full_diagonal)(int m, const T *w) {
  int full = 1;
  FOR(i, 0, m) full &= !FN(is_zero)(ELEMENT(i, i));
  return full;
}

/* Solves for the columns of b from `first` up to `end`. */
MATRIX_FUNCTION int FN(small_solve)(const wvi_linalg_problem *p, i64 at, int m, T *w, i64 first, i64 end) {
  const int n = m;
  FN(read_matrix)(p, at, m, n, w);
  (void)FN(eliminate)(m, n, w);
  for (i64 column = first; column < end; column++) {
    FOR(i, 0, m) COLUMN(i) = INPUT(p->b, (int)FN(re)(NOTE(i)), column);
    FOR(k, 0, m) FOR(i, k + 1, m) COLUMN(i) = FN(less_product)(COLUMN(i), ELEMENT(i, k), COLUMN(k));
    FOR(done, 0, m) {
      const int k = m - 1 - done;
      OUTPUT(T, 0, m * p->columns)[column * m + k] = COLUMN(k) = FN(over)(COLUMN(k), ELEMENT(k, k));
      FOR(i, 0, k) COLUMN(i) = FN(less_product)(COLUMN(i), ELEMENT(i, k), COLUMN(k));
    }
  }
  return FN(has_full_diagonal)(m, w);
}

/* An upper triangle is a lower one with its rows and columns in reverse. */
MATRIX_FUNCTION int FN(small_substitute)(const wvi_linalg_problem *p, i64 at, int m, T *w, i64 first,
                                         i64 end) {
  const int n = m, start = p->upper ? m - 1 : 0, step = p->upper ? -1 : 1;
  FOR(j, 0, m) {
    FOR(i, j, m) ELEMENT(i, j) = INPUT(p->a, start + i * step, start + j * step);
    ELEMENT(j, j) = FN(either)(p->unit != 0, FN(number)(1), ELEMENT(j, j));
  }
  for (i64 column = first; column < end; column++) {
    T *x = OUTPUT(T, 0, m * p->columns) + column * m + start;
    FOR(i, 0, m) COLUMN(i) = INPUT(p->b, start + i * step, column);
    FOR(k, 0, m) {
      x[k * step] = COLUMN(k) = FN(over)(COLUMN(k), ELEMENT(k, k));
      FOR(i, k + 1, m) COLUMN(i) = FN(less_product)(COLUMN(i), ELEMENT(i, k), COLUMN(k));
    }
  }
  return FN(has_full_diagonal)(m, w);
}

/* A NaN or an infinity anywhere reaches the diagonal. */
MATRIX_FUNCTION int FN(small_cholesky)(const wvi_linalg_problem *p, i64 at, int m, T *w) {
  int definite = 1;
  FOR(i, 0, m) FOR(j, 0, m) ELEMENT(i, j) = j <= i ? INPUT(p->a, i, j) : FN(number)(0);
  FOR(k, 0, m) {
    const R square = FN(re)(ELEMENT(k, k)), root = MATH(sqrt)(square);
    definite &= (square > 0) & FN(isfinite)(ELEMENT(k, k));
    ELEMENT(k, k) = FN(number)(root);
    FOR(i, k + 1, m) ELEMENT(i, k) = FN(over_real)(ELEMENT(i, k), root);
    FOR(j, k + 1, m) {
      FOR(i, j, m) ELEMENT(i, j) = FN(less_product)(ELEMENT(i, j), ELEMENT(i, k), FN(conj)(ELEMENT(j, k)));
    }
  }
  FN(write_matrix)(OUTPUT(T, 0, m * m), m, m, w);
  return definite;
}
