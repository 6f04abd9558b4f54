/* A block makes a tile of TILE by TILE results. While it multiplies a pair of panels in LDS, the next pair is
 * on its way from memory. The pieces are the batch, the tile's row and the tile's column. */

KERNEL(THREADS) NAME(const arguments args) {
  SHARED panel a_panel, b_panel;

  idx point[3];
  elem_to_point(args.first_block + (idx)block_id(), args.pieces, 3, point);
  const idx row = point[1] * TILE, column = point[2] * TILE;
  const source a = {BATCH_START(args, point[0], a, A_SIZE) + (i64)(row * args.a_row) * A_SIZE,
                    args.a_row,
                    args.a_column,
                    args.m - row,
                    args.k,
                    args.a_aligned,
                    row};
  const source b = {BATCH_START(args, point[0], b, B_SIZE) + (i64)(column * args.b_column) * B_SIZE,
                    args.b_column,
                    args.b_row,
                    args.n - column,
                    args.k,
                    args.b_aligned,
                    column};
  tile_sums sums;
  clear_sums(&sums);
  a_share next_a;
  b_share next_b;
  a_fetch(&next_a, a, 0);
  b_fetch(&next_b, b, 0);
  NO_UNROLL for (idx k = 0; k < args.k; k += DEPTH) {
    a_stash(&a_panel, &next_a);
    b_stash(&b_panel, &next_b);
    barrier();
    if (k + DEPTH < args.k) {
      a_fetch(&next_a, a, k + DEPTH);
      b_fetch(&next_b, b, k + DEPTH);
    }
    multiply_panels(&sums, &a_panel, &b_panel);
    barrier();
  }
  store_sums(&sums, args.c + (i64)((point[0] * args.m + row) * args.n + column) * C_SIZE, args.n, a.lines,
             b.lines);
}
