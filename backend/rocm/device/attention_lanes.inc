/* Attention's products in ordinary arithmetic: see attention.inc. The threads form a square of 16 by 16, and
 * OWN_TILE is OTHERS. Each product takes its operands through LDS itself, 64 columns at a time, so the lines
 * may have any length. */

#define OWNED (OTHERS / 16)
#define MET OWNED
#define SUMMED (COLUMNS / 16)
#define FIRST_SHARER 1
#define LAST_SHARER 8
#define WAVE_HAS(condition) 1

typedef struct {
  T at[OWNED][MET];
} scores;

typedef struct {
  T at[OWNED][SUMMED];
} sums;

#define SCORE(s, r, c) (s)->at[r][c]
#define SUM(s, r, c) (s)->at[r][c]

INLINE idx own_line(u32 r) { return (idx)(thread_id() / 16 * OWNED + r); }

INLINE idx first_other(void) { return (idx)(thread_id() % 16); }

INLINE idx other_step(u32 c) { return (idx)(16 * c); }

INLINE idx column_of(u32 c) { return (idx)(c / 4 * 64 + thread_id() % 16 * 4 + c % 4); }

typedef struct __attribute__((aligned(16))) {
  T at[4];
} four;

/* The padding spreads the lines over the banks. */
typedef struct {
  four own[OTHERS][17], other[OTHERS][17];
} panels;

typedef struct {
  lines from;
  idx first, count;
} held;

typedef struct {
  lines from;
  u32 panel, dropped;
  idx first, next;
  int cleans;
} stream;

INLINE void hold(held *h, const lines *l, const task *t) {
  h->from = *l, h->first = t->first, h->count = t->count;
}

INLINE void fetch(stream *s, idx first) { s->next = first; }

INLINE void stash(stream *s, panels *lds, int cleans) { s->first = s->next, s->cleans = cleans; }

/* Columns past the end are zero. If it `cleans`, so are infinities and NaNs, and it says whether it met any.
 */
INLINE u32 stage(four (*to)[17], const lines *l, idx first, idx first_column, int cleans) {
  const u32 id = fresh_thread_id();
  const idx column = first_column + (idx)(id % 16 * 4);
  const int size = l->are_keys ? K_SIZE : C_SIZE;
  u32 dropped = 0;
  UNROLL for (u32 i = 0; i < OWNED; i++) {
    u32 words[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    const char *from = line_at(l, first + (idx)(id / 16 + 16 * i)) + (i64)column * size;
    if (column < l->width) load_chunk(words, from, size == 2 ? 8 : 16);
    if (column < l->width && size == 8) load_chunk(words + 4, from + 16, 16);
    four f;
    UNROLL for (int e = 0; e < 4; e++) {
      const T a = l->are_keys ? JOIN(get_, K)(words, e) : JOIN(get_, C)(words, e);
      const int drops = cleans && !is_finite(a);
      f.at[e] = drops ? 0 : a;
      dropped |= (u32)drops;
    }
    to[id / 16 + 16 * i][id % 16] = f;
  }
  return dropped;
}

INLINE void multiply(scores *s, const held *own, const stream *other, panels *lds) {
  EACH_PAIR(r, c) SCORE(s, r, c) = 0;
  NO_UNROLL for (idx column = 0; column < own->from.width; column += 64) {
    barrier();
    stage(lds->own, &own->from, own->first, column, 0);
    stage(lds->other, &other->from, other->first, column, 0);
    barrier();
    const idx fours = own_line(0) < own->count ? least(own->from.width - column, 64) / 4 : 0;
    NO_UNROLL for (idx k = 0; k < fours; k++) {
      four a[OWNED], b[MET];
      EACH_OWN(r) a[r] = lds->own[own_line(r)][k], b[r] = lds->other[first_other() + other_step(r)][k];
      UNROLL for (int e = 0; e < 4; e++) {
        EACH_PAIR(r, c) SCORE(s, r, c) = MATH(fma)(a[r].at[e], b[c].at[e], SCORE(s, r, c));
      }
    }
  }
}

INLINE void clear_sums(sums *s) { EACH_SUM(r, c) SUM(s, r, c) = 0; }

INLINE void add_weighted(sums *s, scores *weights, stream *other, panels *lds, const task *t) {
  UNROLL for (u32 run = 0; run < COLUMNS / 64; run++) {
    barrier();
    if (run == 0) EACH_PAIR(r, c)
    lds->own[own_line(r)][(first_other() + other_step(c)) / 4].at[first_other() % 4] = SCORE(weights, r, c);
    other->dropped |=
        stage(lds->other, &other->from, other->first, t->first_column + (idx)(64 * run), other->cleans);
    barrier();
    const idx fours = own_line(0) < t->count ? OTHERS / 4 : 0;
    NO_UNROLL for (idx k = 0; k < fours; k++) {
      four a[OWNED];
      EACH_OWN(r) a[r] = lds->own[own_line(r)][k];
      UNROLL for (int j = 0; j < 4; j++) {
        const four b = lds->other[4 * k + j][thread_id() % 16];
        EACH_OWN(r)
        UNROLL for (u32 e = 0; e < 4; e++) SUM(s, r, 4 * run + e) =
            MATH(fma)(a[r].at[j], b.at[e], SUM(s, r, 4 * run + e));
      }
    }
  }
}

INLINE void finish_sums(sums *s) {}
