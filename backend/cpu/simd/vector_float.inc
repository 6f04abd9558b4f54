/* Operations on vectors of one floating-point type T. See vector.h. */

#define VECTOR FN(vector)
#define MASK FN(mask)

ALWAYS_INLINE VECTOR FN(splat)(T a) { return a - (VECTOR){0}; }

ALWAYS_INLINE VECTOR FN(load)(const void *from) {
  VECTOR a;
  memcpy(&a, from, sizeof a);
  return a;
}

ALWAYS_INLINE void FN(store)(void *to, VECTOR a) { memcpy(to, &a, sizeof a); }

ALWAYS_INLINE MASK FN(is_nan)(VECTOR a) { return (MASK)(a != a); } // NOLINT(misc-redundant-expression)

ALWAYS_INLINE VECTOR FN(select)(MASK mask, VECTOR a, VECTOR b) {
#if VECTOR_BYTES == 32
  return X86_FLOAT(blendv)(b, a, (VECTOR)mask);
#else
  return (VECTOR)((mask & (MASK)a) | (~mask & (MASK)b));
#endif
}

ALWAYS_INLINE bool FN(any)(MASK mask) {
#if VECTOR_BYTES == 64
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif defined(X86)
  return X86_FLOAT(movemask)((VECTOR)mask) != 0;
#else
  return (((mask_f64)mask)[0] | ((mask_f64)mask)[1]) != 0;
#endif
}

/* Both give b if either is NaN. */
ALWAYS_INLINE VECTOR FN(larger)(VECTOR a, VECTOR b) {
#ifdef X86
  return X86_FLOAT(max)(a, b);
#else
  return FN(select)((MASK)(a > b), a, b);
#endif
}

ALWAYS_INLINE VECTOR FN(smaller)(VECTOR a, VECTOR b) {
#ifdef X86
  return X86_FLOAT(min)(a, b);
#else
  return FN(select)((MASK)(a < b), a, b);
#endif
}

ALWAYS_INLINE MASK FN(sign_bits)(VECTOR a) { return (MASK)a & (MASK)FN(splat)((T)-0.0); }

ALWAYS_INLINE VECTOR FN(magnitude)(VECTOR a) { return (VECTOR)((MASK)a & ~(MASK)FN(splat)((T)-0.0)); }

/* a * b + c, which the wide variants round once and the baseline twice. */
ALWAYS_INLINE VECTOR FN(multiply_add)(VECTOR a, VECTOR b, VECTOR c) {
#if WIDE
  return X86_FLOAT(fmadd)(a, b, c);
#else
  return a * b + c;
#endif
}

ALWAYS_INLINE VECTOR FN(root)(VECTOR a) {
#ifdef X86
  return X86_FLOAT(sqrt)(a);
#else
  EACH_LANE(i, LANES(T)) a[i] = MATH(sqrt)(a[i]);
  return a;
#endif
}

/* Reads two vectors' worth of pairs. */
ALWAYS_INLINE void FN(deinterleave)(const T *pairs, VECTOR *first, VECTOR *second) {
  T parts[2][LANES(T)];
  EACH_LANE(i, LANES(T)) parts[0][i] = pairs[2 * i], parts[1][i] = pairs[2 * i + 1];
  *first = FN(load)(parts[0]);
  *second = FN(load)(parts[1]);
}

#undef T
#undef X86_FLOAT
