/* The wvi_multiply_batch of one floating-point type T. Both of its forms add the terms in order. */

/* A row of a times a vector's worth of columns. */
ALWAYS_INLINE VECTOR FN(row)(const wvi_small_batch *p, const T *a, const T *b, size_t k) {
  VECTOR sum = FN(splat)(0);
  _Pragma("GCC unroll 4") for (ptrdiff_t t = 0; t < (ptrdiff_t)k; t++) sum =
      FN(multiply_add)(FN(splat)(a[t * p->a.column]), FN(load)(b + t * p->b.row), sum);
  return sum;
}

/* Each vector reaches beyond its row: in b over whatever follows, and in c over what is written next. */
ALWAYS_INLINE void FN(by_vectors)(const wvi_small_batch *p, const T *a, const T *b, T *c, size_t k) {
  for (size_t i = 0; i < p->m; i++, a += p->a.row, c += p->n)
    for (size_t j = 0; j < p->n; j += LANES(T)) FN(store)(c + j, FN(row)(p, a, b + j, k));
}

ALWAYS_INLINE void FN(by_elements)(const wvi_small_batch *p, const T *a, const T *b, T *c, size_t k) {
  for (size_t i = 0; i < p->m; i++, a += p->a.row)
    for (ptrdiff_t j = 0; j < (ptrdiff_t)p->n; j++) {
      T sum = 0;
      _Pragma("GCC unroll 4") for (ptrdiff_t t = 0; t < (ptrdiff_t)k; t++) {
        const T x = a[t * p->a.column], y = b[t * p->b.row + j * p->b.column];
        sum = WIDE ? MATH(fma)(x, y, sum) : x * y + sum;
      }
      *c++ = sum;
    }
}

ALWAYS_INLINE void FN(with_depth)(const wvi_small_batch *given, size_t k) {
  const wvi_small_batch p = *given;
  /* The last matrices have too little after them for that reach. */
  const size_t spare = -p.n % LANES(T),
               least_step = p.b_is_padded ? p.m * p.n : wvi_min(p.m * p.n, (size_t)p.b_step);
  size_t last = p.count;
  if (p.b.column == 1 && p.b_step >= 0 && (least_step || !spare))
    last = spare ? wvi_divide_up(spare, least_step) : 0;
  const T *a = (const T *)p.a.data, *b = (const T *)p.b.data;
  T *c = (T *)p.c;
  size_t i = 0;
  if (p.m == 1 && p.n <= LANES(T))
    for (; i + last < p.count; i++, c += p.n)
      FN(store)(c, FN(row)(&p, a + (ptrdiff_t)i * p.a_step, b + (ptrdiff_t)i * p.b_step, k));
  for (; i + last < p.count; i++, c += p.m * p.n)
    FN(by_vectors)(&p, a + (ptrdiff_t)i * p.a_step, b + (ptrdiff_t)i * p.b_step, c, k);
  for (; i < p.count; i++, c += p.m * p.n)
    FN(by_elements)(&p, a + (ptrdiff_t)i * p.a_step, b + (ptrdiff_t)i * p.b_step, c, k);
}

static void FN(multiply_batch)(const wvi_small_batch *p) {
  switch (p->k) {
  case 2: FN(with_depth)(p, 2); break;
  case 3: FN(with_depth)(p, 3); break;
  case 4: FN(with_depth)(p, 4); break;
  default: FN(with_depth)(p, p->k);
  }
}

#undef T
