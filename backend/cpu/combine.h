/* Runs a combiner on many states at once, as a chain or else with one SIMD loop for each step. */
#ifndef WEAVE_CPU_COMBINE_H
#define WEAVE_CPU_COMBINE_H

#include "backend/cpu/loops.h"
#include "backend/kernel/combiner.h"

/* The most states that go through the loops at a time, and a multiple of every granule. */
#define WVI_COMBINE_LANES 1024

/* States over a tile: a view for each part. */
typedef struct {
  wvi_view parts[WV_MAX_PARTS];
} wvi_states;

/* One thread's means to run a combiner. It borrows the combiner and the constants. */
typedef struct wvi_combine wvi_combine;

/* The memory that one needs, a multiple of 64 bytes. */
size_t wvi_combine_bytes(const wvi_combiner *combiner);

/* Makes one in that much memory, aligned to 64 bytes. There is nothing to destroy. */
wvi_combine *wvi_combine_start(const wvi_combiner *combiner, const wvi_scalar *constants, char *memory);

/* The bytes of the narrowest real type among its steps; a chain counts as 2. */
size_t wvi_combiner_narrowest(const wvi_combiner *combiner);

/* The lanes that its loops take at a time, a vector of that type: a power of two, up to 64. */
size_t wvi_combine_granule(const wvi_combiner *combiner);

/* out = fold(earlier, later) over a tile that is not empty. Each line is read and written up to the next
 * multiple of the granule. `out` may be either of the others. */
void wvi_combine_tile(wvi_combine *c, const wvi_states *out, const wvi_states *earlier,
                      const wvi_states *later, size_t width, size_t height);

/* The same line by line, so that a line may read what those before it have written. */
void wvi_combine_lines(wvi_combine *c, const wvi_states *out, const wvi_states *earlier,
                       const wvi_states *later, size_t width, size_t height);

/* into[p][i] = fold(into[.][i], later[.][i])[p] for dense runs of any length. It touches nothing beyond them.
 */
void wvi_combine_runs(wvi_combine *c, char *const *into, const char *const *later, size_t count);

/* The identity at every place of any tile. */
const wvi_states *wvi_combine_identity(const wvi_combine *c);

#endif
