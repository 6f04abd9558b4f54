/* Where each lane is a row, a tile's lines are folded into the results one after another. Where each line is
 * a row, it is folded in chunks into a line of sums, which is halved again and again at the end. */
#include "backend/cpu/combine_rows.h"

#include "backend/cpu/combine_chain.h"

#define SHORT_LINE 64 /* lanes; from here on, the rows of sums are halved side by side */

struct wvi_row_fold {
  wvi_combine *combine;
  wvi_combine_chain *chain; /* for the tiles, if the combiner makes one */
  const wvi_cpu_loops *loops;
  int parts;
  wv_dtype stored[WV_MAX_PARTS];
  size_t sizes[WV_MAX_PARTS], granule, bands;
  size_t chunk; /* a power of two; 0 where each lane is a row */
  bool has_sums;
  wvi_states results, sums;
  wvi_states ends; /* the last chunks of some lines, filled up with the identity */
};

static size_t chunk_of(const wvi_combiner *combiner, const wvi_tiling *t) {
  if (t->direction != WVI_FOLD_ALONG) return 0;
  const bool chains = wvi_combiner_chains(combiner);
  size_t chunk = chains ? WVI_BLOCK_VECTORS * wvi_cpu_loops_in_use()->vector_bytes / sizeof(float)
                        : wvi_combine_granule(combiner);
  while ((chains ? 32 : 4) * chunk <= t->lanes.length && 2 * chunk * t->lines.length <= WVI_COMBINE_LANES)
    chunk *= 2;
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
  return bytes + (wvi_combiner_chains(combiner) ? wvi_combine_chain_bytes(combiner, tiling->bands) : 0);
}

void wvi_row_fold_start(char *memory, const wvi_combiner *combiner, const wvi_scalar *constants,
                        const wvi_tiling *tiling, const wv_dtype *stored, const wvi_states *results) {
  wvi_row_fold *f = (wvi_row_fold *)memory;
  *f = (wvi_row_fold){.loops = wvi_cpu_loops_in_use(),
                      .parts = combiner->parts,
                      .granule = wvi_combine_granule(combiner),
                      .bands = tiling->bands,
                      .chunk = chunk_of(combiner, tiling),
                      .results = *results};
  memory += wvi_align_up(sizeof *f, 64);
  for (int p = 0; p < f->parts; p++) {
    const size_t bytes = sums_bytes(combiner, tiling, p);
    f->stored[p] = stored[p];
    f->sizes[p] = wvi_dtypes[wvi_part_type(combiner, p)].size;
    f->sums.parts[p] = f->ends.parts[p] =
        (wvi_view){.data = memory, .pitch = (ptrdiff_t)(f->chunk * f->sizes[p]), .mask = SIZE_MAX};
    f->ends.parts[p].data += bytes;
    memory += 2 * bytes;
  }
  f->combine = wvi_combine_start(combiner, constants, memory);
  if (wvi_combiner_chains(combiner))
    f->chain = wvi_combine_chain_start(combiner, constants, stored, memory + wvi_combine_bytes(combiner));
}

/* The states of a tile, or of sums, from lane x of line y on. */
static wvi_states moved(const wvi_row_fold *f, const wvi_states *states, bool is_tile, size_t x, size_t y) {
  wvi_states out = *states;
  for (int p = 0; p < f->parts; p++)
    out.parts[p].data =
        wvi_view_line(&out.parts[p], y) + x * (is_tile ? wvi_dtypes[f->stored[p]].size : f->sizes[p]);
  return out;
}

static void move_part(const wvi_row_fold *f, int part, wvi_grid to, wvi_grid from, size_t width,
                      size_t height) {
  f->loops->moves[__builtin_ctzll(f->sizes[part])](&to, &from, width, height);
}

static wvi_grid grid_of(const wvi_row_fold *f, const wvi_states *states, int part) {
  const wvi_view *view = &states->parts[part];
  return (wvi_grid){
      .data = view->data, .lane = view->mask ? (ptrdiff_t)f->sizes[part] : 0, .line = view->pitch};
}

static void copy(const wvi_row_fold *f, const wvi_states *to, const wvi_states *from, size_t width,
                 size_t height) {
  for (int p = 0; p < f->parts; p++) move_part(f, p, grid_of(f, to, p), grid_of(f, from, p), width, height);
}

static void clear(const wvi_row_fold *f, const wvi_states *states, size_t width, size_t height) {
  /* Lines without gaps go as one. */
  const bool as_one = states->parts[0].pitch == (ptrdiff_t)(width * f->sizes[0]);
  copy(f, states, wvi_combine_identity(f->combine), as_one ? width * height : width, as_one ? 1 : height);
}

static void take_lines(const wvi_row_fold *f, const wvi_states *tile, size_t width, size_t height,
                       bool first) {
  if (first) clear(f, &f->results, wvi_align_up(width, f->granule), 1);
  if (f->chain)
    wvi_combine_chain_run(f->chain, &f->results, &f->results, tile, width, height, f->bands);
  else
    wvi_combine_lines(f->combine, &f->results, &f->results, tile, width, height);
}

/* A chain goes over whole lines, round and round the sums. */
static void sweep_chunks(const wvi_row_fold *f, const wvi_states *tile, size_t count, size_t height) {
  wvi_states sums = f->sums;
  for (int p = 0; p < f->parts; p++) sums.parts[p].mask = f->chunk - 1;
  const size_t banded = height < f->bands ? count / f->bands * f->bands : count;
  const wvi_states rest = moved(f, tile, true, banded * f->chunk, 0);
  if (banded) wvi_combine_chain_run(f->chain, &sums, &sums, tile, banded * f->chunk, height, f->bands);
  if (banded < count)
    wvi_combine_chain_run(f->chain, &sums, &sums, &rest, (count - banded) * f->chunk, height, 1);
}

static void take_chunks(const wvi_row_fold *f, const wvi_states *tile, size_t count, size_t height,
                        bool first) {
  const bool starts_with_pair = first && count > 1 && !f->chain;
  if (first && !starts_with_pair) clear(f, &f->sums, f->chunk, height);
  if (f->chain) {
    sweep_chunks(f, tile, count, height);
    return;
  }
  for (size_t i = starts_with_pair; i < count; i++) {
    const wvi_states later = moved(f, tile, true, i * f->chunk, 0);
    wvi_combine_tile(f->combine, &f->sums, starts_with_pair && i == 1 ? tile : &f->sums, &later, f->chunk,
                     height);
  }
}

static void take_ends(const wvi_row_fold *f, const wvi_states *end, size_t width, size_t height) {
  const size_t padded = wvi_align_up(width, f->granule);
  for (int p = 0; p < f->parts; p++) {
    const wvi_view *in = &end->parts[p];
    if (wvi_is_half(f->stored[p]))
      f->loops->casts[WV_FLOAT32][f->stored[p]](&f->ends.parts[p], in, in, in, width, height);
    else
      move_part(f, p, grid_of(f, &f->ends, p), grid_of(f, end, p), width, height);
  }
  const wvi_states gap = moved(f, &f->ends, false, width, 0);
  if (padded > width) clear(f, &gap, padded - width, height);
  wvi_combine_tile(f->combine, &f->sums, &f->sums, &f->ends, padded, height);
}

void wvi_row_fold_take(wvi_row_fold *fold, const wvi_states *tile, size_t width, size_t height, bool first) {
  if (!fold->chunk) {
    take_lines(fold, tile, width, height, first);
    return;
  }
  const size_t rest = width % fold->chunk;
  const wvi_states end = moved(fold, tile, true, width - rest, 0);
  take_chunks(fold, tile, width / fold->chunk, height, first);
  if (rest) take_ends(fold, &end, rest, height);
  fold->has_sums = true;
}

void wvi_row_fold_join(wvi_row_fold *fold, const wvi_states *results, size_t rows, bool first) {
  if (first)
    copy(fold, &fold->results, results, rows, 1);
  else
    wvi_combine_lines(fold->combine, &fold->results, &fold->results, results, rows, 1);
}

void wvi_row_fold_finish(wvi_row_fold *fold, size_t rows) {
  wvi_row_fold *f = fold;
  if (!f->has_sums) return;
  f->has_sums = false;
  size_t width = f->chunk;
  for (; width > SHORT_LINE; width /= 2) {
    const wvi_states upper = moved(f, &f->sums, false, width / 2, 0);
    wvi_combine_tile(f->combine, &f->sums, &f->sums, &upper, width / 2, rows);
  }
  /* Turned, the halves are two runs. Spare lanes would overwrite the upper one, so they go back and forth. */
  for (int p = 0; p < f->parts; p++) {
    const ptrdiff_t size = (ptrdiff_t)f->sizes[p];
    move_part(f, p, (wvi_grid){.data = f->ends.parts[p].data, .lane = size, .line = (ptrdiff_t)rows * size},
              (wvi_grid){.data = f->sums.parts[p].data, .lane = f->sums.parts[p].pitch, .line = size}, rows,
              width);
  }
  const wvi_states *from = &f->ends, *to = &f->sums;
  for (; width > 1; width /= 2) {
    const wvi_states upper = moved(f, from, false, width / 2 * rows, 0), *done = width > 2 ? to : &f->results;
    wvi_combine_lines(f->combine, done, from, &upper, width / 2 * rows, 1);
    to = from;
    from = done;
  }
}
