/* Vectors of one complex type T, with their parts apart. See native_types.inc. */

typedef struct {
  REAL_FN(vector) re, im;
} VECTOR;

INLINE VECTOR JOIN(complex_of_, R)(REAL_FN(vector) a) { return (VECTOR){a, REAL_FN(splat)(0)}; }

INLINE VECTOR FN(splat)(T a) { return (VECTOR){REAL_FN(splat)(a.re), REAL_FN(splat)(a.im)}; }

INLINE VECTOR FN(load)(const void *from) {
  return (VECTOR){(REAL_FN(vector))load_alternate(from, sizeof(R), 0),
                  (REAL_FN(vector))load_alternate(from, sizeof(R), 1)};
}

/* The first or the second vector of its form in memory. */
INLINE vector_f32 FN(interleaved)(VECTOR a, int which) {
  return interleave_lanes((vector_f32)a.re, (vector_f32)a.im, sizeof(R), which);
}

INLINE VECTOR FN(select)(REAL_FN(mask) mask, VECTOR a, VECTOR b) {
  return (VECTOR){REAL_FN(select)(mask, a.re, b.re), REAL_FN(select)(mask, a.im, b.im)};
}

INLINE VECTOR FN(multiply_lanes)(VECTOR a, VECTOR b) {
  return (VECTOR){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* The steps of FN(divide) in scalar_complex.inc, with its branches as selections. */
INLINE VECTOR FN(divide_lanes)(VECTOR a, VECTOR b) {
  const REAL_FN(mask) is_zero = (REAL_FN(mask))((b.re == 0) & (b.im == 0));
  const REAL_FN(mask) turns = (REAL_FN(mask))(REAL_FN(magnitude)(b.re) < REAL_FN(magnitude)(b.im));
  const VECTOR p = FN(select)(turns, (VECTOR){a.im, -a.re}, a),
               q = FN(select)(turns, (VECTOR){b.im, -b.re}, b);
  const REAL_FN(vector) ratio = q.im / q.re,
                        below = REAL_FN(select)(is_zero, REAL_FN(splat)(0), q.re + q.im * ratio);
  const VECTOR above = FN(select)(is_zero, a, (VECTOR){p.re + p.im * ratio, p.im - p.re * ratio});
  return (VECTOR){above.re / below, above.im / below};
}

#undef T
