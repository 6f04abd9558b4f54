/* matmul_panel.inc for an operand with blocks of PANEL_FORMAT, whose steps are in bytes. A thread has SHARE
 * neighbouring values of a run. They wait in registers as codes, and are decoded on their way to LDS. */

#define PACKED_SHARE (TILE * DEPTH / THREADS)
#define PACKED_ACROSS ((ALONG_K ? DEPTH : TILE) / PACKED_SHARE)

typedef coded_run P(share);

/* What lies past an end has codes, a scale and an offset of zero. */
INLINE void P(fetch)(P(share) * to, source from, idx k) {
  const idx major = (idx)(thread_id() / PACKED_ACROSS),
            minor = (idx)(thread_id() % PACKED_ACROSS * PACKED_SHARE);
  const idx line = ALONG_K ? major : minor, at = k + (ALONG_K ? minor : major);
  const P(share) zeros = {{0, 0, 0, 0}, 0, 0};
  *to = zeros;
  if (line >= from.lines || at >= from.depth) return;
  const u64 place = (u64)(ALONG_K ? at : from.first_line + line);
  const char *blocks = from.start + (i64)(ALONG_K ? line * from.line_step : at * from.k_step);
  read_run(PANEL_FORMAT, (const u8 *)blocks, place / RUN_VALUES, (u32)place % RUN_VALUES / 4,
           PACKED_SHARE / 4, to);
}

INLINE void P(stash)(panel *to, const P(share) * from) {
  const u32 major = thread_id() / PACKED_ACROSS, minor = thread_id() % PACKED_ACROSS * PACKED_SHARE;
  f32 values[PACKED_SHARE];
  UNROLL for (int e = 0; e < PACKED_SHARE; e++) values[e] = value_in_run(PANEL_FORMAT, from, e);
  u32 words[PACKED_SHARE];
  UNROLL for (int w = 0; w < PACKED_SHARE * DECODED_SIZE / 4; w++) words[w] = JOIN(word_, DECODED)(values, w);
  STASH_RUN(to, major, minor, JOIN(get_, DECODED), words, PACKED_SHARE);
}

#undef P
#undef PANEL_FORMAT
#undef ALONG_K
