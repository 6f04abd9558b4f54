/* Moves part number PART of a thread's states. It has type T there, and dtypes INPUT and OUTPUT in memory;
 * CONVERT casts from the first. Nothing beyond a row is touched. */

#define SOURCE(distance) (args->inputs[PART] + offset_of(args, s, PART, INPUT_SIZE, distance))
#define TARGET(distance) (args->results[PART] + offset_of(args, s, RESULT, OUTPUT_SIZE, distance))

INLINE void JOIN(prefetch_part, PART)(const arguments *args, const share *s) {
  UNROLL for (int k = 0; k < TILES; k++) {
    if (lies_within(s, k * STEP, RUN)) prefetch(SOURCE(k * STEP));
  }
}

/* An element beyond the row gets any value. */
INLINE void JOIN(load_part, PART)(op_state x[TILES][RUN], const arguments *args, const share *s) {
  u32 words[TILES][4];
  UNROLL for (int k = 0; k < TILES; k++) {
    words[k][0] = words[k][1] = words[k][2] = words[k][3] = 0;
    if (lies_within(s, k * STEP, RUN)) load_chunk(words[k], SOURCE(k * STEP), RUN * INPUT_SIZE);
  }
  UNROLL for (int k = 0; k < TILES; k++) {
    if (is_ragged(s, k)) {
      UNROLL for (int v = 0; v < RUN; v++) {
        u32 one[4] = {0, 0, 0, 0};
        if (lies_within(s, k * STEP + v, 1)) load_chunk(one, SOURCE(k * STEP + v), INPUT_SIZE);
        put_element(words[k], v, one, INPUT_SIZE);
      }
    }
    UNROLL for (int v = 0; v < RUN; v++) x[k][v] =
        JOIN(op_with, PART)(x[k][v], CONVERT(JOIN(get_, INPUT)(words[k], TURNED(v))));
  }
}

INLINE void JOIN(store_part, PART)(const op_state *run, const arguments *args, const share *s, int k) {
  T values[RUN + 3];
  u32 words[4];
  UNROLL for (int v = 0; v < RUN + 3; v++) values[v] = JOIN(op_part, PART)(run[TURNED(v % RUN)]);
  UNROLL for (int i = 0; i < (RUN * OUTPUT_SIZE + 3) / 4; i++) words[i] = JOIN(word_, OUTPUT)(values, i);
  if (lies_within(s, k * STEP, RUN)) store_chunk(TARGET(k * STEP), words, RUN * OUTPUT_SIZE);
  if (!is_ragged(s, k)) return;
  UNROLL for (int v = 0; v < RUN; v++) {
    if (lies_within(s, k * STEP + v, 1)) store_element(TARGET(k * STEP + v), words, v, OUTPUT_SIZE);
  }
}

#undef SOURCE
#undef TARGET
#undef PART
#undef T
#undef INPUT
#undef INPUT_SIZE
#undef OUTPUT
#undef OUTPUT_SIZE
#undef CONVERT
