/* The wave and block reductions of custom.inc for one type T. Every thread gets the result. */

INLINE T WVI_FOR(wvi_wave_xor, T)(T v, unsigned mask) {
  union {
    T value;
    u32 words[sizeof(T) / 4];
  } pun;
  pun.value = v;
  UNROLL for (unsigned i = 0; i < sizeof(T) / 4; i++) pun.words[i] = shuffle_xor(pun.words[i], mask);
  return pun.value;
}

INLINE T WVI_FOR(wvi_combine, T)(T a, T b, int op) {
  return op == WVI_SUM ? a + b : (op == WVI_MAX ? a > b : a < b) || a != a ? a : b;
}

INLINE T WVI_FOR(wvi_wave_fold, T)(T v, int op) {
  UNROLL for (unsigned mask = 1; mask < WAVE; mask *= 2) v =
      WVI_FOR(wvi_combine, T)(v, WVI_FOR(wvi_wave_xor, T)(v, mask), op);
  return v;
}

INLINE T WVI_FOR(wvi_block_fold, T)(T v, int op) {
  SHARED T parts[(WVI_THREADS + 31) / 32];
  v = WVI_FOR(wvi_wave_fold, T)(v, op);
  if (thread_id() % WAVE == 0) parts[thread_id() / WAVE] = v;
  barrier();
  v = parts[0];
  UNROLL for (int wave = 1; wave < WVI_THREADS / WAVE; wave++) v =
      WVI_FOR(wvi_combine, T)(v, parts[wave], op);
  barrier();
  return v;
}
