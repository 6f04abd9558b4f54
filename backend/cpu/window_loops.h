/* The innermost loops of depthwise convolutions and of max pools. */
#ifndef WEAVE_CPU_WINDOW_LOOPS_H
#define WEAVE_CPU_WINDOW_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `height` lines of `width` dense lanes. Each lane has a window of its own, and all windows have the same box
 * of taps. Steps and pitches count elements. */
typedef struct {
  const char *image; /* the first tap of the first lane */
  ptrdiff_t pitch;
  size_t width, height;
  struct {
    size_t count;
    ptrdiff_t image, filter; /* from tap to tap */
  } taps[3];
  char *filter;   /* a line for each tap, in the compute dtype */
  char *features; /* in the image's dtype, unless they are places or `wide` */
  ptrdiff_t features_pitch;
  bool wide;                  /* a convolution's features are in the compute dtype */
  int64_t place, place_pitch; /* of the first tap in each line; its `filter` steps go to the others' */
} wvi_window_lines;

typedef void wvi_window_loop(const wvi_window_lines *l);

/* By the dtype of the image. */
typedef struct {
  wvi_window_loop *convolve, *maximum, *argmax; /* these write the features */
  wvi_window_loop *add_to_filter;
} wvi_window_loops;

#endif
