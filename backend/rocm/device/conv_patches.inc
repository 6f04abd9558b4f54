/* What the kernels of convolutions and pools share: the wvi_window_work of backend/routines/convolution.h,
 * with its last AXES spatial axes. They follow matmul.inc. */

/* Filled in by routines/convolution.c. */
typedef struct {
  const char *image, *factor;
  char *out, *parts;
  u32 *counters;
  extent points[AXES + 1]; /* the examples come first */
  extent taps[AXES + 1];   /* the channels come last */
  extent pieces[5];        /* each kernel says what its pieces are; the last varies fastest */
  struct {
    idx size, pitch, origin, stride, dilation;
  } axes[AXES];
  idx batch_pitch, groups, outputs, pixels, terms, part_pixels, part_depth;
  idx factor_group, factor_row, factor_column, factor_aligned;
  idx first_block; /* more blocks than a grid can have take several launches */
#if STORE_PROGRAM
  store_arguments store;
#endif
} window_arguments;

/* An element of a group's patches. The rest means nothing unless it is inside the image. */
typedef struct {
  int inside;
  idx offset; /* in memory */
  idx place;  /* among the points of its example */
} patch_element;

INLINE patch_element find_element(const window_arguments *args, idx pixel, idx column) {
  idx point[AXES + 1], tap[AXES + 1];
  elem_to_point(pixel, args->points, AXES + 1, point);
  elem_to_point(column, args->taps, AXES + 1, tap);
  /* Unsigned, as these may wrap outside the image. */
#if WIDE
  typedef u64 wrapping;
#else
  typedef u32 wrapping;
#endif
  /* The pixel's terms and the tap's are summed apart, so that a loop over one leaves the other as it is. */
  wrapping of_pixel = (wrapping)point[0] * (wrapping)args->batch_pitch, of_tap = (wrapping)tap[AXES],
           place = 0;
  int inside = 1;
  UNROLL for (int i = 0; i < AXES; i++) {
    const wrapping start =
        (wrapping)args->axes[i].origin + (wrapping)point[1 + i] * (wrapping)args->axes[i].stride;
    const wrapping step = (wrapping)tap[i] * (wrapping)args->axes[i].dilation;
    inside &= start + step < (wrapping)args->axes[i].size;
    of_pixel += start * (wrapping)args->axes[i].pitch, of_tap += step * (wrapping)args->axes[i].pitch;
    place = place * (wrapping)args->axes[i].size + start + step;
  }
  const patch_element found = {inside, (idx)(of_pixel + of_tap), (idx)place};
  return found;
}
