/* The sort of wvi_network_loops for the type T. See networks.c. */
#if KIND != KIND_BOOL && KIND != KIND_COMPLEX

INLINE bool FN(sort)(void *vectors, size_t length, const wvi_comparator *network, size_t comparators) {
  T *elements = vectors;
#if KIND == KIND_FLOAT
  MASK found = {0};
  for (size_t i = 0; i < length; i++) {
    const VECTOR a = FN(load)(elements + i * LANES(T));
    found |= FN(is_nan)(a) | ((MASK)(a == 0) & FN(sign_bits)(a));
  }
  if (FN(any)(found)) return false;
#endif
  _Pragma("GCC unroll 4") for (size_t c = 0; c < comparators; c++) {
    T *first = elements + network[c].first * LANES(T), *second = elements + network[c].second * LANES(T);
#if KIND == KIND_FLOAT
    const VECTOR a = FN(load)(first), b = FN(load)(second);
    FN(store)(first, FN(smaller)(a, b));
    FN(store)(second, FN(larger)(a, b));
#else
    (void)length;
    EACH_LANE(i, LANES(T)) {
      const T a = first[i], b = second[i];
      first[i] = a < b ? a : b;
      second[i] = a < b ? b : a;
    }
#endif
  }
  return true;
}

#endif
