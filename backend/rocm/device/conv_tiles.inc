/* A convolution as the tiled product of matmul_tiles.inc, with its panels and its sums. One operand is the
 * patches, which a block fetches straight from the image: the first, or for a filter's GRADIENT the second.
 * IN_RUNS says that a group's channels are whole aligned runs. The pieces are the part, the group, the tile's
 * row and the tile's column. */

/* These give the macros of matmul_panel.inc their meaning for the patches. In memory, a row of the panel is a
 * pixel's, whichever operand it is. */
#define ALONG_K (!GRADIENT)
#if GRADIENT
#define PANEL_SIZE B_SIZE
typedef b_share patch_share;
#else
#define PANEL_SIZE A_SIZE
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

KERNEL(THREADS) NAME(const window_arguments args) {
  SHARED panel a_panel, b_panel;

  idx point[4];
  elem_to_point(args.first_block + (idx)block_id(), args.pieces, 4, point);
  const idx group = point[1], row = point[2] * TILE, column = point[3] * TILE;
  const char *image = args.image + (i64)(group * args.taps[AXES].size) * PANEL_SIZE;
#if GRADIENT
  const idx first = point[0] * args.part_pixels, depth = least(args.part_pixels, args.pixels - first);
  const idx rows = args.outputs - row, columns = args.terms - column, pitch = args.terms;
  const idx corner = ((point[0] * args.groups + group) * args.outputs + row) * pitch + column;
  const source factor = {args.factor +
                             (i64)(first * args.factor_row + group * args.factor_group + row) * A_SIZE,
                         1,
                         args.factor_row,
                         rows,
                         depth,
                         args.factor_aligned};
#define FETCH(k)                                                                                             \
  a_fetch(&next_a, factor, k), fetch_patches(&next_b, &args, image, first + (k), first + depth, column)
#else
  const idx depth = args.terms, rows = args.pixels - row, columns = args.outputs - column;
  const idx pitch = args.groups * args.outputs, corner = row * pitch + group * args.outputs + column;
  const source factor = {args.factor +
                             (i64)(group * args.factor_group + column * args.factor_column) * B_SIZE,
                         args.factor_column,
                         args.factor_row,
                         columns,
                         depth,
                         args.factor_aligned};
#define FETCH(k) fetch_patches(&next_a, &args, image, row, args.pixels, k), b_fetch(&next_b, factor, k)
#endif
  tile_sums sums;
  clear_sums(&sums);
  a_share next_a;
  b_share next_b;
  FETCH(0);
  NO_UNROLL for (idx k = 0; k < depth; k += DEPTH) {
    a_stash(&a_panel, &next_a);
    b_stash(&b_panel, &next_b);
    barrier();
    if (k + DEPTH < depth) FETCH(k + DEPTH);
    multiply_panels(&sums, &a_panel, &b_panel);
    barrier();
  }
  store_sums(&sums, args.out + (i64)corner * C_SIZE, pitch, rows, columns);
}
