/* kernel_utils on the device: from a thread to a point, and from a point to a location.
 * WIDE says whether indices need 64 bits. */

/* The grid-rank shim. Each factor is widened before the multiply: a product of 32-bit ids wraps. */
INLINE u64 grid_rank(u32 threads) { return (u64)block_id() * threads + thread_id(); }

INLINE u64 grid_size(u32 blocks, u32 threads) { return (u64)blocks * threads; }

/* The size of a dimension, ready to divide by. The host fills it in wvi_put_extent. */
#if WIDE
typedef i64 idx;
typedef struct {
  idx size;
} extent;

INLINE idx quotient(idx a, extent by) { return (idx)((u64)a / (u64)by.size); }
#else
typedef i32 idx;
typedef struct {
  idx size;
  u32 multiplier, shift;
} extent;

INLINE idx quotient(idx a, extent by) {
  return (idx)((multiply_high((u32)a, by.multiplier) + (u32)a) >> by.shift);
}
#endif

INLINE idx least(idx a, idx b) { return a < b ? a : b; }

/* Ranks and masks are constants wherever these are called, so their loops unroll. */

/* The coordinates of the elem-th point in row-major order. */
INLINE void elem_to_point(idx elem, const extent *extents, int rank, idx *point) {
  UNROLL for (int d = rank - 1; d > 0; d--) {
    idx above = quotient(elem, extents[d]);
    point[d] = elem - above * extents[d].size;
    elem = above;
  }
  point[0] = elem;
}

/* `moving` has a bit for each dimension with a stride; `strides` lists only those. */
INLINE idx point_to_loc(const idx *point, int rank, const idx *strides, u32 moving) {
  idx loc = 0;
  UNROLL for (int d = 0, next = 0; d < rank; d++) {
    if (moving >> d & 1) loc += point[d] * strides[next++];
  }
  return loc;
}

/* For one operand. Several operands share an elem_to_point, and take a point_to_loc each. */
INLINE idx elem_to_loc(idx elem, const extent *extents, int rank, const idx *strides, u32 moving) {
  idx point[17];
  elem_to_point(elem, extents, rank, point);
  return point_to_loc(point, rank, strides, moving);
}
