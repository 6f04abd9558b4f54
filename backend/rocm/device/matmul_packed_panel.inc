/* matmul_panel.inc for an operand with blocks of PANEL_FORMAT, whose steps are in bytes. A thread has
 * neighbouring values, in pieces of up to a run. They wait in registers as they are stored, and are decoded
 * on their way to LDS. */

#define PACKED_SHARE (LINES * DEPTH / THREADS)
#define PIECE (PACKED_SHARE < RUN_VALUES ? PACKED_SHARE : RUN_VALUES)
#define PACKED_ACROSS ((ALONG_K ? DEPTH : LINES) / PACKED_SHARE)

typedef struct {
  stored_run pieces[PACKED_SHARE / PIECE];
  u32 first_run; /* in their block */
  int exists;
} P(share);

/* What lies past an end is read from the operand's start, and decoded as zeros. */
INLINE void P(fetch)(P(share) * to, source from, idx k) {
  const u32 major = thread_id() / PACKED_ACROSS, minor = thread_id() % PACKED_ACROSS * PACKED_SHARE;
  const idx line = (idx)(ALONG_K ? major : minor), at = k + (idx)(ALONG_K ? minor : major);
  to->exists = line < from.lines && at < from.depth;
  const u64 run = !to->exists ? 0 : (u64)(ALONG_K ? at : from.first_line + line) / RUN_VALUES;
  const u32 runs = 2 * block_groups(PANEL_FORMAT);
  const char *blocks =
      from.start + (!to->exists ? 0 : (i64)(ALONG_K ? line * from.line_step : at * from.k_step));
  to->first_run = (u32)(run % runs) & ~(u32)(PACKED_SHARE / PIECE - 1);
  UNROLL for (u32 i = 0; i < PACKED_SHARE / PIECE; i++)
      load_run(PANEL_FORMAT, (const u8 *)blocks + run / runs * block_bytes(PANEL_FORMAT), to->first_run | i,
               minor % RUN_VALUES / 4, PIECE / 4, &to->pieces[i]);
}

INLINE void P(stash)(P(panel) * to, const P(share) * from) {
  const u32 major = thread_id() / PACKED_ACROSS, minor = thread_id() % PACKED_ACROSS * PACKED_SHARE;
  UNROLL for (u32 i = 0; i < PACKED_SHARE / PIECE; i++) {
    stored_run piece = from->pieces[i];
    piece.scales[0] = from->exists ? piece.scales[0] : 0;
    f32 values[PIECE];
    decode_values(PANEL_FORMAT, &piece, from->first_run | i, minor % RUN_VALUES / 4, PIECE / 4, values);
    u32 words[PIECE];
    UNROLL for (int w = 0; w < PIECE * DECODED_SIZE / 4; w++) words[w] = JOIN(word_, DECODED)(values, w);
    STASH_RUN(to, major, minor + i * PIECE, JOIN(get_, DECODED), words, PIECE);
  }
}

#undef P
#undef PANEL_FORMAT
#undef ALONG_K
#undef LINES
