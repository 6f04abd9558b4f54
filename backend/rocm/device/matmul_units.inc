/* Multiplies panels of 16-bit floats on the card's matrix units, whose fragments matrix_units.inc describes.
 * The waves form two rows, and each has DOWN by ACROSS fragments of the sums. */

#define WAVES_ACROSS (THREADS / WAVE / 2)
#define DOWN (TILE / 2 / 16)
#define ACROSS (TILE / WAVES_ACROSS / 16)
#define PITCH (DEPTH + 8) /* spreads the lines over the banks */

typedef struct __attribute__((aligned(16))) {
  u16 at[TILE][PITCH];
} panel;

#define MOST_ABREAST 2 /* runs across the lines, which all start in one bank */
#define PANEL_AT(p, line, k) (p)->at[line][k]
#define STASHED(value, words, i) get_u16(words, i)

typedef struct {
  sum_fragment at[DOWN][ACROSS];
} tile_sums;

INLINE u32 wave_row(void) { return thread_id() / WAVE / WAVES_ACROSS * DOWN * 16; }

INLINE u32 wave_column(void) { return thread_id() / WAVE % WAVES_ACROSS * ACROSS * 16; }

INLINE void clear_sums(tile_sums *sums) {
  UNROLL for (int i = 0; i < DOWN * ACROSS; i++) {
    UNROLL for (int e = 0; e < 256 / WAVE; e++) sums->at[i / ACROSS][i % ACROSS][e] = 0;
  }
}

INLINE void multiply_panels(tile_sums *sums, const panel *a, const panel *b) {
  UNROLL for (u32 k = 0; k < DEPTH; k += 16) {
    fragment across[ACROSS];
    UNROLL for (u32 j = 0; j < ACROSS; j++) across[j] =
        load_fragment(&b->at[wave_column() + 16 * j][k], PITCH);
    UNROLL for (u32 i = 0; i < DOWN; i++) {
      const fragment down = load_fragment(&a->at[wave_row() + 16 * i][k], PITCH);
      UNROLL for (int j = 0; j < ACROSS; j++) multiply_fragments(&sums->at[i][j], down, across[j]);
    }
  }
}

/* The tile starts at c, and the result has `rows` by `columns` elements from there on. */
INLINE void store_sums(const tile_sums *sums, char *c, idx pitch, idx rows, idx columns) {
  UNROLL for (u32 i = 0; i < DOWN * ACROSS; i++) {
    UNROLL for (u32 e = 0; e < 256 / WAVE; e++) {
      const idx row = (idx)(wave_row() + i / ACROSS * 16 + sum_row(e));
      const idx column = (idx)(wave_column() + i % ACROSS * 16 + sum_column(e));
      if (row < rows && column < columns)
        store_sum(c, row * pitch + column, sums->at[i / ACROSS][i % ACROSS][e]);
    }
  }
}
