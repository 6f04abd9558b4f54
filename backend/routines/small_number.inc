/* Arithmetic that reads the same for a real and for a complex T, for the code on small matrices. IS_COMPLEX
 * says which T is. See scalar_types.inc. */

#if IS_COMPLEX
INLINE T FN(number)(R a) { return FN(make)(a, 0); }
INLINE R FN(re)(T a) { return a.re; }
INLINE R FN(im)(T a) { return a.im; }
INLINE T FN(conj)(T a) { return FN(make)(a.re, -a.im); }
INLINE T FN(plus)(T a, T b) { return FN(make)(a.re + b.re, a.im + b.im); }
INLINE T FN(minus)(T a, T b) { return FN(make)(a.re - b.re, a.im - b.im); }
INLINE T FN(times)(T a, T b) { return FN(multiply)(a, b); }
INLINE T FN(over)(T a, T b) { return FN(divide)(a, b); }
INLINE T FN(times_real)(T a, R b) { return FN(scale)(a, b); }
INLINE T FN(over_real)(T a, R b) { return FN(make)(a.re / b, a.im / b); }
INLINE R FN(squared)(T a) { return a.re * a.re + a.im * a.im; }
INLINE R FN(modulus)(T a) { return FN(abs)(a); }
/* What LAPACK chooses a pivot by. */
INLINE R FN(weight)(T a) { return MATH(fabs)(a.re) + MATH(fabs)(a.im); }
INLINE R FN(larger_part)(T a) { return MATH(fmax)(MATH(fabs)(a.re), MATH(fabs)(a.im)); }
INLINE T FN(either)(int first, T a, T b) {
  return FN(make)(REAL_FN(either)(first, a.re, b.re), REAL_FN(either)(first, a.im, b.im));
}
#else
INLINE T FN(number)(R a) { return a; }
INLINE R FN(re)(T a) { return a; }
INLINE R FN(im)(T a) { return (void)a, 0; }
INLINE T FN(conj)(T a) { return a; }
INLINE T FN(plus)(T a, T b) { return a + b; }
INLINE T FN(minus)(T a, T b) { return a - b; }
INLINE T FN(times)(T a, T b) { return a * b; }
INLINE T FN(over)(T a, T b) { return a / b; }
INLINE T FN(times_real)(T a, R b) { return a * b; }
INLINE T FN(over_real)(T a, R b) { return a / b; }
INLINE R FN(squared)(T a) { return a * a; }
INLINE R FN(modulus)(T a) { return MATH(fabs)(a); }
INLINE R FN(weight)(T a) { return MATH(fabs)(a); }
INLINE R FN(larger_part)(T a) { return MATH(fabs)(a); }
/* By value. In C++, ?: between two elements picks an address, which puts their array in scratch memory. */
INLINE T FN(either)(int first, T a, T b) { return first ? a : b; }
#endif

INLINE int FN(is_zero)(T a) { return FN(re)(a) == 0 && FN(im)(a) == 0; }

/* a - b c */
INLINE T FN(less_product)(T a, T b, T c) { return FN(minus)(a, FN(times)(b, c)); }

INLINE void FN(swap_if)(int wanted, T *a, T *b) {
  const T first = *a, second = *b;
  *a = FN(either)(wanted, second, first);
  *b = FN(either)(wanted, first, second);
}
