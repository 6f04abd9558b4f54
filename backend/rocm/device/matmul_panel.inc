/* Brings one operand's panel, LINES lines of DEPTH elements along k, from memory to registers and on to LDS.
 * P(name) is a name for that operand, PANEL_SIZE the bytes of its elements, PANEL_VALUE(words, i) one of
 * them, and ALONG_K says whether neighbours in memory lie along k. */

#define SHARE (LINES * DEPTH / THREADS)
#define RUN (SHARE * PANEL_SIZE < 16 ? SHARE : 16 / PANEL_SIZE)

/* In memory a row of the panel is ABREAST runs, which neighbouring threads take. */
#define ABREAST ((ALONG_K ? DEPTH : LINES) / RUN)
#define NUMBER(run) (id + (u32)(run)*THREADS)
#define MAJOR(run) ((int)IN_TURN(NUMBER(run) / ABREAST, ABREAST))
#define MINOR(run) ((int)(NUMBER(run) % ABREAST) * RUN)

typedef struct {
  u32 words[SHARE / RUN][RUN * PANEL_SIZE / 4];
} P(share);

/* Elements past the end of k are zero. Lines past the end hold anything, as their sums are not stored. */
INLINE void P(fetch)(P(share) * to, source from, idx k) {
  const char *start = from.start + (i64)(k * from.k_step) * PANEL_SIZE;
  if (from.aligned && k + DEPTH <= from.depth && (ALONG_K || from.lines >= LINES || from.lines % RUN == 0)) {
    const u32 id = thread_id();
    UNROLL for (int run = 0; run < SHARE / RUN; run++) {
      const idx line = ALONG_K ? MAJOR(run) : MINOR(run), known = line < from.lines ? line : 0;
      const idx place = ALONG_K ? known * from.line_step + MINOR(run) : MAJOR(run) * from.k_step + known;
      load_chunk(to->words[run], start + (i64)place * PANEL_SIZE, RUN * PANEL_SIZE);
    }
    return;
  }
  const u32 id = fresh_thread_id();
#ifdef UNITS /* only they are fast enough to gain by this */
  if ((ALONG_K ? from.k_step : from.line_step) == 1 && k + DEPTH <= from.depth &&
      (ALONG_K || from.lines >= LINES)) {
    UNROLL for (int run = 0; run < SHARE / RUN; run++) {
      const idx place =
          ALONG_K ? least(MAJOR(run), from.lines - 1) * from.line_step : MAJOR(run) * from.k_step;
      load_unaligned(to->words[run], start + (i64)(place + MINOR(run)) * PANEL_SIZE, RUN * PANEL_SIZE,
                     PANEL_SIZE);
    }
    return;
  }
#endif
  UNROLL for (int run = 0; run < SHARE / RUN; run++) {
    UNROLL for (int e = 0; e < RUN; e++) {
      const idx line = ALONG_K ? MAJOR(run) : MINOR(run) + e, at = ALONG_K ? MINOR(run) + e : MAJOR(run);
      u32 one[4] = {0, 0, 0, 0};
      if (line < from.lines && k + at < from.depth)
        load_chunk(one, start + (i64)(line * from.line_step + at * from.k_step) * PANEL_SIZE, PANEL_SIZE);
      put_element(to->words[run], e, one, PANEL_SIZE);
    }
  }
}

INLINE void P(stash)(P(panel) * to, const P(share) * from) {
  const u32 id = thread_id();
  UNROLL for (int run = 0; run < SHARE / RUN; run++) {
    STASH_RUN(to, MAJOR(run), MINOR(run), PANEL_VALUE, from->words[run], RUN);
  }
}

#undef P
#undef PANEL_SIZE
#undef PANEL_VALUE
#undef ALONG_K
#undef LINES
