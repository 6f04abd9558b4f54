/* Vectors of one integer type T. See native_types.inc. */

typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES)));

INLINE VECTOR FN(splat)(T a) { return a + (VECTOR){0}; }

INLINE VECTOR FN(load)(const void *from) { return (VECTOR)load_f32(from); }

INLINE VECTOR FN(select)(VECTOR mask, VECTOR a, VECTOR b) { return (mask & a) | (~mask & b); }

#undef T
