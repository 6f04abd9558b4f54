/* A scatter's targets and updates as states of its combiner, for the RUN elements of one point. It builds on
 * what routines/scatter_source.c writes. */

INLINE void load_states(const operands *of, idx place, fold_state *states) {
  idx locs[PARTS];
  u32 raw[TARGET_WORDS];
  UNROLL for (int part = 0; part < PARTS; part++) locs[part] = place;
  load_targets(of, locs, raw);
  UNROLL for (int i = 0; i < RUN; i++) states[i] = target_state(raw, i);
}

INLINE void store_states(const operands *of, idx place, const fold_state *states) {
  u32 raw[TARGET_WORDS];
  pack_targets(states, raw);
  store_targets(of, place, raw);
}

INLINE void fold_in(const operands *of, fold_state *states, const u32 *updates) {
  UNROLL for (int i = 0; i < RUN; i++) states[i] =
      fold_combine(states[i], update_state(updates, i), of->constants);
}
