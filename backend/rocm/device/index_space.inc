/* The points of a gather or a scatter, and their checked indices. See routines/index_launch.h.
 * INDEX is the indices' type, RANK the number of dimensions, and OPERANDS that of the strided operands. */

enum { INDICES, TABLE, VALUES };

typedef struct {
  const INDEX *indices;
  u64 *fault;
  i64 axis_size;
  idx axis_stride, points, blocks, grid;
  idx strides[OPERANDS][RANK];
  extent extents[RANK];
} index_space;

/* Each operand's location at the elem-th point. */
INLINE void locate(const index_space *space, idx elem, idx *locs) {
  idx point[RANK];
  elem_to_point(elem, space->extents, RANK, point);
  UNROLL for (int i = 0; i < OPERANDS; i++) locs[i] = point_to_loc(point, RANK, space->strides[i], ~0U);
}

#define INDEX_IS_SIGNED ((INDEX)-1 < 0)

/* An index as a place from the axis's start. It is not below the size if the index is out of range. */
INLINE u64 place_of(const index_space *space, INDEX index) {
  return (u64)index + (INDEX_IS_SIGNED && (i64)index < 0 ? (u64)space->axis_size : 0);
}

INLINE int in_range(const index_space *space, INDEX index) {
  return place_of(space, index) < (u64)space->axis_size;
}

/* How far an index moves along the table. One that is out of range stays at the start. */
INLINE idx offset_of(const index_space *space, INDEX index) {
  return in_range(space, index) ? (idx)place_of(space, index) * space->axis_stride : 0;
}

/* Fills in the wvi_fault if the index is out of range. */
INLINE void check_index(const index_space *space, INDEX index) {
  if (in_range(space, index)) return;
  space->fault[0] = INDEX_IS_SIGNED ? 1 : 2;
  space->fault[1] = (u64)index;
  space->fault[2] = (u64)space->axis_size;
}
