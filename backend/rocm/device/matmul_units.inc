/* Multiplies panels of 16-bit floats on the card's matrix units, whose fragments matrix_units.inc describes.
 * The waves form WAVES_DOWN rows, and each has DOWN by ACROSS fragments of the sums.
 *
 * A panel lies in LDS as it does in memory, so that it gets there in whole runs. A_ALONG_K and B_ALONG_K say
 * which way that is. */

#define WAVES_ACROSS (THREADS / WAVE / WAVES_DOWN)
#define DOWN (TILE_ROWS / WAVES_DOWN / 16)
#define ACROSS (TILE_COLUMNS / WAVES_ACROSS / 16)

/* The padding spreads the rows over the banks. */
#define PITCH(along_k, lines) (((along_k) ? DEPTH : (lines)) + 8)

typedef struct __attribute__((aligned(16))) {
  u16 at[(A_ALONG_K ? TILE_ROWS : DEPTH) * PITCH(A_ALONG_K, TILE_ROWS)];
} a_panel;

typedef struct __attribute__((aligned(16))) {
  u16 at[(B_ALONG_K ? TILE_COLUMNS : DEPTH) * PITCH(B_ALONG_K, TILE_COLUMNS)];
} b_panel;

/* The order in which threads take a panel's rows. Eight lanes store to LDS at once; if they have two rows,
 * those must be four apart to lie in different banks. */
#define IN_TURN(row, abreast) ((abreast) == 4 ? ((row) & ~7U) | (row) % 2 * 4 | (row) % 8 / 2 : (row))

/* `count` neighbours in memory, from (major, minor) on. */
#define STASH_RUN(p, major, minor, value, words, count)                                                      \
  store_aligned((char *)&(p)->at[(major)*PITCH(ALONG_K, LINES) + (minor)], words, 2 * (count),               \
                (count) < 8 ? 2 * (count) : 16, 2 * (count), 2)

typedef struct {
  sum_fragment at[DOWN][ACROSS];
} tile_sums;

/* The numbers of a wave's first fragments in the two panels. */
INLINE u32 wave_row(void) { return thread_id() / WAVE / WAVES_ACROSS * DOWN; }

INLINE u32 wave_column(void) { return thread_id() / WAVE % WAVES_ACROSS * ACROSS; }

INLINE fragment fragment_in(const u16 *panel, int is_second, u32 number, u32 k) {
  const u32 pitch = is_second ? PITCH(B_ALONG_K, TILE_COLUMNS) : PITCH(A_ALONG_K, TILE_ROWS);
  if (is_second ? B_ALONG_K : A_ALONG_K)
    return load_fragment(&panel[16 * number * pitch + k], pitch, is_second);
  return load_turned(&panel[k * pitch + number / 2 * 32], pitch, number % 2, is_second);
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

INLINE void multiply_panels(tile_sums *sums, const a_panel *a, const b_panel *b) {
  UNROLL for (u32 k = 0; k < DEPTH; k += 16) {
    fragment across[ACROSS];
    UNROLL for (u32 j = 0; j < ACROSS; j++) across[j] = fragment_in(b->at, 1, wave_column() + j, k);
    UNROLL for (u32 i = 0; i < DOWN; i++) {
      const fragment down = fragment_in(a->at, 0, wave_row() + i, k);
      UNROLL for (int j = 0; j < ACROSS; j++) multiply_fragments(&sums->at[i][j], down, across[j]);
    }
  }
}

#define SUM_COUNT (DOWN * ACROSS * 256 / WAVE)
#define SUM_AT(sums, i)                                                                                      \
  (sums)->at[(i) / (256 / WAVE) / ACROSS][(i) / (256 / WAVE) % ACROSS][(i) % (256 / WAVE)]

/* A row of fragments from each wave, on its way to memory. */
typedef struct __attribute__((aligned(16))) {
  f32 at[16 * WAVES_DOWN][TILE_COLUMNS + 8];
} sum_strips;

/* Neighbouring threads store neighbouring runs of `run` elements. */
INLINE void store_strips(const sum_strips *strips, u32 number, const destination *to, u32 run) {
  for (u32 at = thread_id() * run; at < 16 * WAVES_DOWN * TILE_COLUMNS; at += THREADS * run) {
    const u32 line = at / TILE_COLUMNS, column = at % TILE_COLUMNS;
    const idx row = line_in(A_ALONG_K, line / 16 * DOWN + number, line % 16);
    if (row >= to->rows || (idx)column >= to->columns) continue;
    u32 sums[8], words[4];
    T values[8];
    load_aligned(sums, (const char *)&strips->at[line][column], 4 * (int)run, run < 4 ? 4 : 16, 4 * (int)run);
    UNROLL for (u32 e = 0; e < 8; e++) values[e] = e < run ? get_f32(sums, e) : 0;
    UNROLL for (u32 w = 0; w < (run * C_SIZE + 3) / 4; w++) words[w] = JOIN(word_, C)(values, w);
    store_run(to, row, (idx)column, words, (int)run);
  }
}

INLINE void store_sums(const tile_sums *sums, sum_strips *strips, const destination *to) {
  const int is_aligned =
      STORE_PROGRAM ||
      ((u64)address_in(to, 0, 0) | (u64)(to->pitch | least(to->columns, TILE_COLUMNS)) * C_SIZE) % 16 == 0;
  UNROLL for (u32 i = 0; i < DOWN; i++) {
    barrier();
    UNROLL for (u32 j = 0; j < ACROSS; j++) {
      UNROLL for (u32 e = 0; e < 256 / WAVE; e++) strips
          ->at[wave_row() / DOWN * 16 + sum_row(e)][line_in(B_ALONG_K, wave_column() + j, sum_column(e))] =
          sums->at[i][j][e];
    }
    barrier();
    if (is_aligned)
      store_strips(strips, i, to, 16 / C_SIZE);
    else
      store_strips(strips, i, to, 1);
  }
}
