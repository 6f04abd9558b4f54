/* A product by the tiles of tile_core.inc. The pieces are the batch, the tile's row, the tile's column and
 * the part of k. */

struct operands {
  source a, b;
};

INLINE void fetch_panels(a_share *a, b_share *b, const operands *from, idx k) {
  a_fetch(a, from->a, k);
  b_fetch(b, from->b, k);
}

/* If an operand's runs go across its lines and are not aligned, the last tile overlaps the one before it, so
 * that they are whole. Both store the same values. */
INLINE idx tile_start(idx number, idx lines, idx size, int overlaps) {
  return overlaps && size >= lines ? least(number * lines, size - lines) : number * lines;
}

KERNEL(THREADS) NAME(const arguments args) {
  SHARED tile_lds lds;
  SHARED u32 is_last;

  idx point[4];
  elem_to_point(args.first_block + (idx)block_id(), args.pieces, 4, point);
  const idx row = tile_start(point[1], TILE_ROWS, args.m, A_MAY_OVERLAP && !args.a_aligned);
  const idx column = tile_start(point[2], TILE_COLUMNS, args.n, B_MAY_OVERLAP && !args.b_aligned);
  const operands from = {{BATCH_START(args, point[0], a, A_SIZE) + (i64)(row * args.a_row) * A_SIZE,
                          args.a_row, args.a_column, args.m - row, args.k, args.a_aligned, row},
                         {BATCH_START(args, point[0], b, B_SIZE) + (i64)(column * args.b_column) * B_SIZE,
                          args.b_column, args.b_row, args.n - column, args.k, args.b_aligned, column}};
  const idx first = point[3] * args.part_depth;
  tile_sums sums;
  sum_tile(&sums, &lds, &from, first, first + least(args.part_depth, args.k - first));
  if (!add_parts(&sums, args.parts, args.counters, args.pieces[3], &is_last)) return;
  const destination to = DESTINATION(args, args.c, (point[0] * args.m + row) * args.n + column, args.n,
                                     from.a.lines, from.b.lines);
  store_sums(&sums, &lds.strips, &to);
}
