/* How the blocks of one launch hand on their partial results. */

/* Called by all the threads once their partial results are written. True in the last of `count` blocks to
 * do so, which can then read them all. It leaves the counter at zero for the next launch. */
INLINE int arrives_last(u32 *counter, u32 count, u32 *shared) {
  finish_stores();
  barrier();
  if (thread_id() == 0) {
    /* The barriers extend these fences to the rest of the block. */
    device_fence();
    *shared = count_up(counter) == count - 1;
    if (*shared) {
      *counter = 0;
      device_fence();
    }
  }
  barrier();
  return (int)*shared;
}
