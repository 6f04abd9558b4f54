/* A fold by an operator's combiner; see fold_plain.inc. Its elements are states, and it needs its constants.
 */

#define START F(identity)(constants)
#define MERGE(a, b) F(combine)(a, b, constants)

/* Its bits may depend on which state comes first, so the two lanes of a pair agree on that. */
#define MERGE_PAIR(own, other, later) MERGE(F(pick)(later, other, own), F(pick)(later, own, other))

INLINE F(state) F(take)(F(state) s, const F(state) * x, int count, const u32 *constants) {
  F(state) part = x[0];
  UNROLL for (int i = 1; i < count; i++) part = MERGE(part, x[i]);
  return MERGE(s, part);
}
