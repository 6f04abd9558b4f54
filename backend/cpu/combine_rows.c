/* Where each lane is a row, a tile's lines are folded into the results one after another. Where each line is
 * a row, it is folded in chunks into a line of sums, which is halved again and again at the end. */
#include "backend/cpu/combine_rows.h"

struct wvi_row_fold {
  wvi_combine *combine;
  const wvi_cpu_loops *loops;
  int parts;
  size_t sizes[WV_MAX_PARTS], granule;
  size_t chunk; /* a power of two; 0 where each lane is a row */
  bool has_sums;
  wvi_states results, sums;
  wvi_states ends; /* the last chunks of some lines, filled up with the identity */
};

static size_t chunk_of(const wvi_combiner *combiner, const wvi_tiling *t) {
  if (t->direction != WVI_FOLD_ALONG) return 0;
  size_t chunk = wvi_combine_granule(combiner);
  while (4 * chunk <= t->lanes.length && 2 * chunk * t->lines.length <= WVI_COMBINE_LANES) chunk *= 2;
  return chunk;
}

static size_t sums_bytes(const wvi_combiner *combiner, const wvi_tiling *t, int part) {
  /* Halving reads up to a granule beyond the last line. */
  const size_t lanes = chunk_of(combiner, t) * (t->lines.length + 1);
  return wvi_align_up(lanes * wvi_dtypes[wvi_part_type(combiner, part)].size, 64);
}

size_t wvi_row_fold_bytes(const wvi_combiner *combiner, const wvi_tiling *tiling) {
  size_t bytes = wvi_align_up(sizeof(wvi_row_fold), 64) + wvi_combine_bytes(combiner);
  for (int p = 0; p < combiner->parts; p++) bytes += 2 * sums_bytes(combiner, tiling, p);
  return bytes;
}

void wvi_row_fold_start(char *memory, const wvi_combiner *combiner, const wvi_scalar *constants,
                        const wvi_tiling *tiling, const wvi_states *results) {
  wvi_row_fold *f = (wvi_row_fold *)memory;
  *f = (wvi_row_fold){.loops = wvi_cpu_loops_in_use(),
                      .parts = combiner->parts,
                      .granule = wvi_combine_granule(combiner),
                      .chunk = chunk_of(combiner, tiling),
                      .results = *results};
  memory += wvi_align_up(sizeof *f, 64);
  for (int p = 0; p < f->parts; p++) {
    const size_t bytes = sums_bytes(combiner, tiling, p);
    f->sizes[p] = wvi_dtypes[wvi_part_type(combiner, p)].size;
    f->sums.parts[p] = f->ends.parts[p] =
        (wvi_view){.data = memory, .pitch = (ptrdiff_t)(f->chunk * f->sizes[p]), .mask = SIZE_MAX};
    f->ends.parts[p].data += bytes;
    memory += 2 * bytes;
  }
  f->combine = wvi_combine_start(combiner, constants, memory);
}

static wvi_states moved(const wvi_row_fold *f, const wvi_states *states, size_t x, size_t y) {
  wvi_states out = *states;
  for (int p = 0; p < f->parts; p++)
    out.parts[p].data = wvi_line(&out.parts[p], y) + (x & out.parts[p].mask) * f->sizes[p];
  return out;
}

/* wvi_combine_tile for a tile of any size. */
static void combine(const wvi_row_fold *f, const wvi_states *out, const wvi_states *a, const wvi_states *b,
                    size_t width, size_t height) {
  const size_t lanes = wvi_min(wvi_align_up(width, f->granule), WVI_COMBINE_LANES);
  if (width <= lanes && lanes * height <= WVI_COMBINE_LANES) {
    wvi_combine_tile(f->combine, out, a, b, width, height);
    return;
  }
  const size_t lines = WVI_COMBINE_LANES / lanes;
  for (size_t y = 0; y < height; y += lines)
    for (size_t x = 0; x < width; x += lanes) {
      const wvi_states to = moved(f, out, x, y), earlier = moved(f, a, x, y), later = moved(f, b, x, y);
      wvi_combine_tile(f->combine, &to, &earlier, &later, wvi_min(lanes, width - x),
                       wvi_min(lines, height - y));
    }
}

static void copy(const wvi_row_fold *f, const wvi_states *to, const wvi_states *from, size_t width,
                 size_t height) {
  for (int p = 0; p < f->parts; p++) {
    const ptrdiff_t size = (ptrdiff_t)f->sizes[p];
    const wvi_view *out = &to->parts[p], *in = &from->parts[p];
    f->loops->moves[__builtin_ctzll(f->sizes[p])](
        &(wvi_grid){.data = out->data, .lane = size, .line = out->pitch},
        &(wvi_grid){.data = in->data, .lane = in->mask ? size : 0, .line = in->pitch}, width, height);
  }
}

void wvi_row_fold_take(wvi_row_fold *fold, const wvi_states *tile, size_t width, size_t height, bool first) {
  wvi_row_fold *f = fold;
  const wvi_states *into = f->chunk ? &f->sums : &f->results;
  const size_t count = f->chunk ? width / f->chunk : height;
  const wvi_states *earlier = !first ? into : count > 1 ? tile : wvi_combine_identity(f->combine);
  for (size_t i = earlier == tile; i < count; i++, earlier = into) {
    const wvi_states later = moved(f, tile, i * f->chunk, f->chunk ? 0 : i);
    combine(f, into, earlier, &later, f->chunk ? f->chunk : width, f->chunk ? height : 1);
  }
  f->has_sums = f->chunk != 0;
  const size_t rest = f->chunk ? width % f->chunk : 0;
  if (!rest) return;
  const size_t padded = earlier == into ? wvi_align_up(rest, f->granule) : f->chunk;
  const wvi_states end = moved(f, tile, width - rest, 0);
  copy(f, &f->ends, wvi_combine_identity(f->combine), padded, height);
  copy(f, &f->ends, &end, rest, height);
  combine(f, into, earlier, &f->ends, padded, height);
}

void wvi_row_fold_join(wvi_row_fold *fold, const wvi_states *results, size_t rows, bool first) {
  if (first)
    copy(fold, &fold->results, results, rows, 1);
  else
    combine(fold, &fold->results, &fold->results, results, rows, 1);
}

void wvi_row_fold_finish(wvi_row_fold *fold, size_t rows) {
  wvi_row_fold *f = fold;
  if (!f->has_sums) return;
  f->has_sums = false;
  /* A loop may not write what a later vector of it reads, so the halves go back and forth. */
  const wvi_states *from = &f->sums, *to = &f->ends;
  for (size_t half = f->chunk / 2; half; half /= 2) {
    const wvi_states upper = moved(f, from, half, 0), *done = to;
    combine(f, to, from, &upper, half, rows);
    to = from;
    from = done;
  }
  for (int p = 0; p < f->parts; p++) {
    const wvi_view *in = &from->parts[p];
    f->loops->moves[__builtin_ctzll(f->sizes[p])](
        &(wvi_grid){.data = f->results.parts[p].data, .lane = (ptrdiff_t)f->sizes[p]},
        &(wvi_grid){.data = in->data, .lane = in->pitch}, rows, 1);
  }
}
