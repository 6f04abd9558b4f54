/* Loads and stores part number PART of a run of states. It has type T there, and dtypes INPUT and OUTPUT in
 * memory; CONVERT casts from the first. */

INLINE void JOIN(load_part, PART)(op_state *run, const arguments *args, const idx *row, idx at) {
  u32 words[4];
  load_chunk(words, args->inputs[PART] + location(args, row, PART, at) * INPUT_SIZE, RUN * INPUT_SIZE);
  UNROLL for (int v = 0; v < RUN; v++) run[v] =
      JOIN(op_with, PART)(run[v], CONVERT(JOIN(get_, INPUT)(words, TURNED(v))));
}

/* For the short run that ends a row, beyond which nothing may be read. */
INLINE void JOIN(load_end, PART)(op_state *run, const arguments *args, const idx *row, idx at) {
  UNROLL for (int v = 0; v < RUN; v++) {
    u32 words[4];
    load_chunk(words,
               args->inputs[PART] +
                   location(args, row, PART, least(at + TURNED(v), args->length - 1)) * INPUT_SIZE,
               INPUT_SIZE);
    run[v] = JOIN(op_with, PART)(run[v], CONVERT(JOIN(get_, INPUT)(words, 0)));
  }
}

INLINE void JOIN(store_part, PART)(const op_state *run, const arguments *args, const idx *row, idx at) {
  T values[RUN + 3];
  u32 words[4];
  UNROLL for (int v = 0; v < RUN + 3; v++) values[v] = JOIN(op_part, PART)(run[TURNED(v % RUN)]);
  UNROLL for (int i = 0; i < (RUN * OUTPUT_SIZE + 3) / 4; i++) words[i] = JOIN(word_, OUTPUT)(values, i);
  store_aligned(args->results[PART] + location(args, row, RESULT, at) * OUTPUT_SIZE, words, RUN * OUTPUT_SIZE,
                RUN * OUTPUT_SIZE, (RAGGED ? (int)least(RUN, args->length - at) : RUN) * OUTPUT_SIZE,
                OUTPUT_SIZE);
}

#undef PART
#undef T
#undef INPUT
#undef INPUT_SIZE
#undef OUTPUT
#undef OUTPUT_SIZE
#undef CONVERT
