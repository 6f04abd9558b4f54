/* Attention's products on the card's matrix units: see attention.inc. Each wave has STRIPS times 16 own
 * lines, as fragments that come straight from memory. They stay in registers if HOLDS. The other lines go
 * through LDS, and the next are on their way meanwhile. No line is longer than COLUMNS, and if IS_FULL none
 * is shorter. */

#define OWNED (STRIPS * OWN_PER_LANE)
#define MET (OTHERS / 16 * OTHERS_PER_LANE)
#define SUMMED (COLUMNS / 16 * OTHERS_PER_LANE)
#define PITCH (COLUMNS + 8) /* spreads the lines over the banks */
#define RUNS ((OTHERS * COLUMNS / 8 + THREADS - 1) / THREADS)
#define WAVE_HAS(condition) (ballot((u32)(condition)) != 0)

typedef struct {
  sum_fragment at[STRIPS][OTHERS / 16];
} scores;

/* For float16, each line is kept times a power of two that brings its weights near the top of the narrow
 * range. Small gradients would vanish otherwise, and so would small weights on cards that flush subnormals.
 */
typedef struct {
  sum_fragment at[STRIPS][COLUMNS / 16];
  f32 boost[OWNED];
} sums;

#define SCORE(s, r, c)                                                                                       \
  (s)->at[(r) / OWN_PER_LANE][(c) / OTHERS_PER_LANE][SUM_NUMBER((r) % OWN_PER_LANE, (c) % OTHERS_PER_LANE)]
#define IN_TURN(c) ((c) % (2 * OTHERS_PER_LANE))
#define SUM(s, r, c)                                                                                         \
  (s)->at[(r) / OWN_PER_LANE][(c) / (2 * OTHERS_PER_LANE) * 2 + TURNED_FRAGMENT(IN_TURN(c))]                 \
         [SUM_NUMBER((r) % OWN_PER_LANE, TURNED_SUM(IN_TURN(c)))]

INLINE idx own_line(u32 r) {
  return (idx)((thread_id() / WAVE * STRIPS + r / OWN_PER_LANE) * 16 + own_in_fragment(r % OWN_PER_LANE));
}

INLINE idx first_other(void) { return (idx)FIRST_OTHER(fresh_thread_id() % WAVE); }

INLINE idx other_step(u32 c) { return (idx)(c / OTHERS_PER_LANE * 16 + OTHER_STEP(c % OTHERS_PER_LANE)); }

INLINE idx column_of(u32 c) {
  const u32 line = FIRST_OTHER(LANE) + OTHER_STEP(TURNED_SUM(IN_TURN(c)));
  return (idx)(c / (2 * OTHERS_PER_LANE) * 32 + TURNED_LINE(TURNED_FRAGMENT(IN_TURN(c)), line));
}

typedef struct __attribute__((aligned(16))) {
  u16 at[2][OTHERS][PITCH];
} panels;

typedef struct {
  const char *line[OWNED];
  idx width;
  fragment at[STRIPS][HOLDS ? COLUMNS / 16 : 1];
} held;

/* Columns past the end are zero. */
INLINE fragment read_fragment(const held *h, u32 strip, u32 first) {
  u32 words[FRAGMENT_WORDS];
  UNROLL for (u32 i = 0; i < FRAGMENT_WORDS; i += WORDS_IN_RUN) {
    const idx k = (idx)(first + k_of_word(i));
    UNROLL for (u32 w = 0; w < WORDS_IN_RUN; w++) words[i + w] = 0;
    if (IS_FULL || k < h->width)
      load_chunk(words + i, h->line[strip * OWN_PER_LANE + OWN_OF_WORD(i)] + 2 * k, 4 * WORDS_IN_RUN);
  }
  return fragment_of_words(words);
}

INLINE void hold(held *h, const lines *l, const task *t) {
  h->width = l->width;
  EACH_OWN(r) h->line[r] = line_at(l, t->first + own_line(r));
#if HOLDS
  UNROLL for (u32 i = 0; i < STRIPS * COLUMNS / 16; i++) h->at[i % STRIPS][i / STRIPS] =
      read_fragment(h, i % STRIPS, i / STRIPS * 16);
#endif
}

typedef struct {
  lines from;
  u32 panel, dropped;
  u32 next[RUNS][4];
} stream;

#define RUN_LINE(run) ((id + (run)*THREADS) / (COLUMNS / 8))
#define RUN_COLUMN(run) ((id + (run)*THREADS) % (COLUMNS / 8) * 8)
#define HAS_RUN(run) (OTHERS * COLUMNS / 8 % THREADS == 0 || RUN_LINE(run) < OTHERS)

INLINE void fetch(stream *s, idx first) {
  const u32 id = fresh_thread_id() % THREADS;
  UNROLL for (u32 run = 0; run < RUNS; run++) {
    UNROLL for (int w = 0; w < 4; w++) s->next[run][w] = 0;
    if (HAS_RUN(run) && (IS_FULL || (idx)RUN_COLUMN(run) < s->from.width))
      load_chunk(s->next[run], line_at(&s->from, first + (idx)RUN_LINE(run)) + 2 * RUN_COLUMN(run), 16);
  }
}

/* The top bit of each half of a word, if that half is infinite or NaN. */
INLINE u32 wild_halves(u32 word) {
  return (BRAIN ? (word & 0x7f807f80U) + 0x00800080U : (word & 0x7c007c00U) + 0x04000400U) & 0x80008000U;
}

/* Between two barriers. If it `cleans`, infinities and NaNs become zeros, and it notes that it dropped some.
 */
INLINE void stash(stream *s, panels *lds, int cleans) {
  const u32 id = fresh_thread_id() % THREADS;
  u32 wild = 0;
  if (cleans) UNROLL for (u32 i = 0; i < 4 * RUNS; i++) wild |= wild_halves(s->next[i / 4][i % 4]);
  if (wild)
    UNROLL for (u32 i = 0; i < 4 * RUNS; i++) s->next[i / 4][i % 4] &=
        ~((wild_halves(s->next[i / 4][i % 4]) >> 15) * 0xffffU);
  s->dropped |= wild;
  UNROLL for (u32 run = 0; run < RUNS; run++) {
    if (HAS_RUN(run))
      store_chunk((char *)&lds->at[s->panel][RUN_LINE(run)][RUN_COLUMN(run)], s->next[run], 16);
  }
}

/* Or the compiler reads a whole panel ahead, and runs out of registers. */
INLINE void finish_product(sum_fragment *s) {
#if defined(__AMDGCN__) && WAVE == 32
  __asm__ volatile("" : "+v"(*s) : : "memory");
#endif
}

INLINE void multiply(scores *s, const held *own, const stream *other, panels *lds) {
  EACH_PAIR(r, c) SCORE(s, r, c) = 0;
  UNROLL for (u32 k = 0; k < COLUMNS; k += 16) {
    fragment strips[STRIPS];
    UNROLL for (u32 i = 0; i < STRIPS; i++) strips[i] =
        HOLDS ? own->at[i][HOLDS * k / 16] : read_fragment(own, i, k);
    UNROLL for (u32 j = 0; j < OTHERS / 16; j++) {
      const fragment f = load_fragment(&lds->at[other->panel][16 * j][k], PITCH, OTHER_IS_SECOND);
      UNROLL for (u32 i = 0; i < STRIPS; i++) multiply_own(&s->at[i][j], strips[i], f);
      if (j % 2 || OTHERS == 16) finish_product(&s->at[0][j]), finish_product(&s->at[0][j / 2 * 2]);
    }
  }
}

INLINE void clear_sums(sums *s) {
  EACH_SUM(r, c) SUM(s, r, c) = 0;
  EACH_OWN(r) s->boost[r] = FORWARD ? 32768.0F : 1.2676506e30F; /* 2^100 */
}

/* The forward pass has no weight above 1. */
INLINE void boost(sums *s, scores *weights) {
  EACH_OWN(r) {
    if (!FORWARD) {
      f32 top = 1.2924697e-26F; /* 2^-86 */
      UNROLL for (u32 c = 0; c < MET; c++) top = math_f32(fmax)(top, math_f32(fabs)(SCORE(weights, r, c)));
      EACH_SHARER(mask) top = math_f32(fmax)(top, from_lane(top, mask));
      const f32 most = f32_of_bits((2 * 127 + 14 - (bits_of_f32(top) >> 23)) << 23);
      const f32 change = most < s->boost[r] ? most * quick_reciprocal(s->boost[r]) : 1;
      UNROLL for (u32 c = 0; c < SUMMED; c++) SUM(s, r, c) *= change;
      s->boost[r] = math_f32(fmin)(most, s->boost[r]);
    }
    UNROLL for (u32 c = 0; c < MET; c++) SCORE(weights, r, c) *= s->boost[r];
  }
}

/* It may change the weights. */
INLINE void add_weighted(sums *s, scores *weights, stream *other, panels *lds, const task *t) {
  if (!BRAIN) boost(s, weights);
  UNROLL for (u32 k = 0; k < OTHERS / 16; k++) {
    fragment strips[STRIPS];
    UNROLL for (u32 i = 0; i < STRIPS; i++) strips[i] = fragment_of_sums(&weights->at[i][k]);
    UNROLL for (u32 j = 0; j < COLUMNS / 32; j++) {
      fragment pair[2];
      UNROLL for (u32 f = 0; f < 2; f++) pair[f] =
          load_turned(&lds->at[other->panel][16 * k][32 * j], PITCH, f, OTHER_IS_SECOND);
      UNROLL for (u32 i = 0; i < 2 * STRIPS; i++)
          multiply_own(&s->at[i / 2][2 * j + i % 2], strips[i / 2], pair[i % 2]);
      finish_product(&s->at[0][2 * j]), finish_product(&s->at[0][2 * j + 1]);
    }
  }
}

INLINE void finish_sums(sums *s) {
  if (!BRAIN) EACH_SUM(r, c) SUM(s, r, c) *= quick_reciprocal(s->boost[r]);
}
