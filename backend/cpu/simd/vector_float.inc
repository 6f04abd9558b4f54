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

ALWAYS_INLINE MASK FN(either_nan)(VECTOR a, VECTOR b) {
#if VECTOR_BYTES == 32
  return (MASK)X86_FLOAT(cmp)(a, b, _CMP_UNORD_Q);
#else
  return FN(is_nan)(a) | FN(is_nan)(b);
#endif
}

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

/* These give NaN if either is. */
ALWAYS_INLINE VECTOR FN(maximum)(VECTOR a, VECTOR b) {
  return FN(select)(FN(is_nan)(a), a, FN(larger)(a, b));
}
ALWAYS_INLINE VECTOR FN(minimum)(VECTOR a, VECTOR b) {
  return FN(select)(FN(is_nan)(a), a, FN(smaller)(a, b));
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

ALWAYS_INLINE MASK FN(lane_numbers)(void) {
  MASK numbers = {0};
  UNROLLED for (int i = 0; i < (int)LANES(T); i++) numbers[i] = i;
  return numbers;
}

/* Picks from the lanes of a and then b, by constant numbers. */
ALWAYS_INLINE VECTOR FN(pick)(VECTOR a, VECTOR b, MASK numbers) {
#ifdef __clang__
  VECTOR picked = a;
  UNROLLED for (size_t i = 0; i < LANES(T); i++) picked[i] =
      ((size_t)numbers[i] < LANES(T) ? a : b)[(size_t)numbers[i] % LANES(T)];
  return picked;
#else
  return __builtin_shuffle(a, b, numbers);
#endif
}

ALWAYS_INLINE VECTOR FN(permute)(VECTOR a, MASK numbers) { return FN(pick)(a, a, numbers); }

#undef T
#undef X86_FLOAT
