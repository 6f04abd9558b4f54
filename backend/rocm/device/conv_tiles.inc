/* A convolution as a product by the tiles of tile_core.inc. One operand is the
 * patches, which a block fetches straight from the image: the first, or for a filter's GRADIENT the second.
 * IN_RUNS says that a group's channels are whole aligned runs. The pieces are a gradient's part of the
 * pixels, the group, the tile's row, the tile's column and a convolution's part of the terms. */

/* These give the macros of matmul_panel.inc their meaning for the patches. In memory, a row of the panel is a
 * pixel's, whichever operand it is. */
#define ALONG_K (!GRADIENT)
#if GRADIENT
#define PANEL_SIZE B_SIZE
#define LINES TILE_COLUMNS
typedef b_share patch_share;
#else
#define PANEL_SIZE A_SIZE
#define LINES TILE_ROWS
typedef a_share patch_share;
#endif

#define FETCHED (IN_RUNS ? RUN : 1) /* elements at a time */

/* Elements outside the image, and those from pixel `end` on or beyond the last column, are zero. */
INLINE void fetch_patches(patch_share *to, const window_arguments *args, const char *image, idx first_pixel,
                          idx end, idx first_column) {
  const u32 id = IN_RUNS ? thread_id() : fresh_thread_id();
  UNROLL for (int run = 0; run < SHARE / RUN; run++) {
    const idx pixel = first_pixel + MAJOR(run);
    UNROLL for (int e = 0; e < RUN / FETCHED; e++) {
      const idx column = first_column + MINOR(run) + e;
      const patch_element found = find_element(args, pixel, column);
      const int wanted = found.inside & (pixel < end) & (column < args->terms);
      u32 words[4] = {0, 0, 0, 0};
#if IN_RUNS || GRADIENT
      if (wanted) load_chunk(words, image + (i64)found.offset * PANEL_SIZE, FETCHED * PANEL_SIZE);
#else
      /* Here a branch for each element would make the scalar registers spill. */
      i32 mask = -wanted;
#ifdef __AMDGCN__
      __asm__ volatile("" : "+v"(mask));
#endif
      load_chunk(words, image + (i64)(found.offset & mask) * PANEL_SIZE, PANEL_SIZE);
      words[0] &= (u32)mask, words[1] &= (u32)mask;
#endif
      put_element(to->words[run], e, words, FETCHED * PANEL_SIZE);
    }
  }
}

struct operands {
  const window_arguments *args;
  const char *image;
  source factor;
  idx first_pixel, first_column; /* of the patches */
};

INLINE void fetch_panels(a_share *a, b_share *b, const operands *from, idx k) {
#if GRADIENT
  a_fetch(a, from->factor, k);
  fetch_patches(b, from->args, from->image, from->first_pixel + k, from->first_pixel + from->factor.depth,
                from->first_column);
#else
  fetch_patches(a, from->args, from->image, from->first_pixel, from->args->pixels, k);
  b_fetch(b, from->factor, k);
#endif
}

KERNEL(THREADS) NAME(const window_arguments args) {
  SHARED tile_lds lds;
  SHARED u32 is_last;

  idx point[5];
  elem_to_point(args.first_block + (idx)block_id(), args.pieces, 5, point);
  const idx group = point[1], row = point[2] * TILE_ROWS, column = point[3] * TILE_COLUMNS;
  const char *image = args.image + (i64)(group * args.taps[AXES].size) * PANEL_SIZE;
#if GRADIENT
  const idx pixel = point[0] * args.part_pixels, first = 0,
            end = least(args.part_pixels, args.pixels - pixel);
  const idx rows = args.outputs - row, columns = args.terms - column, pitch = args.terms;
  const idx corner = ((point[0] * args.groups + group) * args.outputs + row) * pitch + column;
  const char *factor =
      args.factor + (i64)(pixel * args.factor_row + group * args.factor_group + row) * A_SIZE;
  const operands from = {
      &args, image, {factor, 1, args.factor_row, rows, end, args.factor_aligned}, pixel, column};
#else
  const idx first = point[4] * args.part_depth, end = first + least(args.part_depth, args.terms - first);
  const idx rows = args.pixels - row, columns = args.outputs - column;
  const idx pitch = args.groups * args.outputs, corner = row * pitch + group * args.outputs + column;
  const char *factor = args.factor + (i64)(group * args.factor_group + column * args.factor_column) * B_SIZE;
  const operands from = {
      &args,
      image,
      {factor, args.factor_column, args.factor_row, columns, args.terms, args.factor_aligned},
      row,
      0};
#endif
  tile_sums sums;
  sum_tile(&sums, &lds, &from, first, end);
  if (!add_parts(&sums, args.parts, args.counters, args.pieces[4], &is_last)) return;
  const destination to = DESTINATION(args, args.out, corner, pitch, rows, columns);
  store_sums(&sums, &lds.strips, &to);
}
