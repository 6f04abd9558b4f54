/* The checked indices of a gather that is a step of a kernel. An index comes widened to 64 bits. */

typedef struct {
  u64 *fault;
  i64 size, stride;
} table_axis;

/* How far an index moves along the table. One that is out of range stays at the start, and is kept in `bad`.
 * That takes no branch and no store, which would make each load wait for the one before. */
INLINE i64 offset_along(table_axis axis, u64 index, int is_signed, u64 *bad) {
  const u64 place = index + (is_signed && (i64)index < 0 ? (u64)axis.size : 0), before = *bad;
  const int inside = place < (u64)axis.size;
  *bad = inside ? before : index;
  return (i64)(inside ? place : 0) * axis.stride;
}

/* Fills in the wvi_fault, unless `bad` is still 0, which is never out of range. */
INLINE void report_index(table_axis axis, u64 bad, int is_signed) {
  if (!bad) return;
  axis.fault[0] = is_signed ? 1 : 2;
  axis.fault[1] = bad;
  axis.fault[2] = (u64)axis.size;
}
