/* Multiplies panels of 16-bit floats on the card's matrix units, whose fragments matrix_units.inc describes.
 * The waves form two rows, and each has DOWN by ACROSS fragments of the sums.
 *
 * A panel lies in LDS as it does in memory, so that it gets there in whole runs. A_ALONG_K and B_ALONG_K say
 * which way that is. */

#define WAVES_ACROSS (THREADS / WAVE / 2)
#define DOWN (TILE / 2 / 16)
#define ACROSS (TILE / WAVES_ACROSS / 16)

/* The padding spreads the rows over the banks. */
#define PITCH(along_k) (((along_k) ? DEPTH : TILE) + 8)

typedef struct __attribute__((aligned(16))) {
  u16 at[TILE * PITCH(1)];
} panel;

/* `count` neighbours in memory, from (major, minor) on. */
#define STASH_RUN(p, major, minor, value, words, count)                                                      \
  store_aligned((char *)&(p)->at[(major)*PITCH(ALONG_K) + (minor)], words, 2 * (count), 16, 2 * (count), 2)

typedef struct {
  sum_fragment at[DOWN][ACROSS];
} tile_sums;

/* The numbers of a wave's first fragments in the two panels. */
INLINE u32 wave_row(void) { return thread_id() / WAVE / WAVES_ACROSS * DOWN; }

INLINE u32 wave_column(void) { return thread_id() / WAVE % WAVES_ACROSS * ACROSS; }

INLINE fragment fragment_in(const panel *p, int is_second, u32 number, u32 k) {
  if (is_second ? B_ALONG_K : A_ALONG_K)
    return load_fragment(&p->at[16 * number * PITCH(1) + k], PITCH(1), is_second);
  return load_turned(&p->at[k * PITCH(0) + number / 2 * 32], PITCH(0), number % 2, is_second);
}

/* The panel's line that a line of that fragment is. */
INLINE idx line_in(int along_k, u32 number, u32 line) {
  return (idx)(along_k ? 16 * number + line : number / 2 * 32 + TURNED_LINE(number % 2, line));
}

INLINE void clear_sums(tile_sums *sums) {
  UNROLL for (int i = 0; i < DOWN * ACROSS; i++) {
    UNROLL for (int e = 0; e < 256 / WAVE; e++) sums->at[i / ACROSS][i % ACROSS][e] = 0;
  }
}

INLINE void multiply_panels(tile_sums *sums, const panel *a, const panel *b) {
  UNROLL for (u32 k = 0; k < DEPTH; k += 16) {
    fragment across[ACROSS];
    UNROLL for (u32 j = 0; j < ACROSS; j++) across[j] = fragment_in(b, 1, wave_column() + j, k);
    UNROLL for (u32 i = 0; i < DOWN; i++) {
      const fragment down = fragment_in(a, 0, wave_row() + i, k);
      UNROLL for (int j = 0; j < ACROSS; j++) multiply_fragments(&sums->at[i][j], down, across[j]);
    }
  }
}

/* The tile starts at c, and the result has `rows` by `columns` elements from there on. */
INLINE void store_sums(const tile_sums *sums, char *c, idx pitch, idx rows, idx columns) {
  UNROLL for (u32 i = 0; i < DOWN * ACROSS; i++) {
    UNROLL for (u32 e = 0; e < 256 / WAVE; e++) {
      const idx row = line_in(A_ALONG_K, wave_row() + i / ACROSS, sum_row(e));
      const idx column = line_in(B_ALONG_K, wave_column() + i % ACROSS, sum_column(e));
      if (row < rows && column < columns)
        store_sum(c, row * pitch + column, sums->at[i / ACROSS][i % ACROSS][e]);
    }
  }
}
