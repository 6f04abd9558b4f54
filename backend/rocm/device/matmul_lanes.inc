/* Multiplies panels with ordinary arithmetic. The threads form a square of 16 by 16, and each has SIDE by
 * SIDE sums, in groups of four that are 64 apart. */

#define TILE TILE_ROWS /* and TILE_COLUMNS */
#define SIDE (TILE / 16)

typedef struct __attribute__((aligned(16))) {
  T at[4];
} four;

/* The padding spreads a line of k over the banks. */
typedef struct {
  four at[DEPTH][TILE / 4 + 1];
} a_panel, b_panel;

typedef char sum_strips; /* the sums go straight to memory */

#define IN_TURN(row, abreast) (row)

/* `count` neighbours in memory, from (major, minor) on. */
#define STASH_RUN(p, major, minor, value, words, count)                                                      \
  UNROLL for (int e = 0; e < (count); e++) {                                                                 \
    const u32 line = (u32)(ALONG_K ? (major) : (minor) + e);                                                 \
    (p)->at[ALONG_K ? (minor) + e : (major)][line / 4].at[line % 4] = value(words, e);                       \
  }

typedef struct {
  T at[SIDE][SIDE];
} tile_sums;

/* 32 neighbours are 4 by 8, so that they read few different words. */
INLINE u32 thread_row(void) { return thread_id() / 8 % 4 + thread_id() / 64 * 4; }

INLINE u32 thread_column(void) { return thread_id() % 8 + thread_id() / 32 % 2 * 8; }

#define SUM_COUNT (SIDE * SIDE)
#define SUM_AT(sums, i) (sums)->at[(i) / SIDE][(i) % SIDE]

INLINE void clear_sums(tile_sums *sums) {
  UNROLL for (int i = 0; i < SIDE * SIDE; i++) sums->at[i / SIDE][i % SIDE] = ZERO;
}

INLINE void multiply_panels(tile_sums *sums, const a_panel *a, const b_panel *b) {
  const u32 row = thread_row(), column = thread_column();
  UNROLL for (int k = 0; k < DEPTH; k++) {
    four down[SIDE / 4], across[SIDE / 4];
    UNROLL for (u32 i = 0; i < SIDE / 4; i++) down[i] = a->at[k][row + 16 * i],
                                              across[i] = b->at[k][column + 16 * i];
    UNROLL for (int i = 0; i < SIDE; i++) {
      UNROLL for (int j = 0; j < SIDE; j++) sums->at[i][j] =
          multiply_add(down[i / 4].at[i % 4], across[j / 4].at[j % 4], sums->at[i][j]);
    }
#if defined(__AMDGCN__) && TILE == 128
    /* Or the compiler reads whole panels ahead, and needs twice the registers. */
    if (k % 2)
      UNROLL for (int i = 0; i < SIDE * SIDE;
                  i++) __asm__ volatile("" : "+v"(sums->at[i / SIDE][i % SIDE]) : : "memory");
#endif
  }
}

INLINE void store_sums(const tile_sums *sums, sum_strips *unused, const destination *to) {
  UNROLL for (int i = 0; i < SIDE; i++) {
    UNROLL for (int j = 0; j < SIDE; j += 4) {
      const idx row = (idx)thread_row() * 4 + i / 4 * 64 + i % 4, column = (idx)thread_column() * 4 + j * 16;
      if (row >= to->rows || column >= to->columns) continue;
      u32 words[C_SIZE];
      UNROLL for (int w = 0; w < C_SIZE; w++) words[w] = JOIN(word_, C)(sums->at[i] + j, w);
      if (STORE_PROGRAM || (to->pitch | to->columns) % 4 == 0)
        store_run(to, row, column, words, 4);
      else
        UNROLL for (int e = 0; e < 4; e++) {
          if (column + e < to->columns)
            store_element(address_in(to, row, column) + e * C_SIZE, words, e, C_SIZE);
        }
    }
  }
}
