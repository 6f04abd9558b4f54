/* Reading the patches of a convolution or a pool on the CPU. */
#ifndef WEAVE_CPU_PATCHES_H
#define WEAVE_CPU_PATCHES_H

#include "backend/cpu/loops.h"
#include "backend/routines/convolution.h"

/* Neighbours in a row of points, whose windows have the same box of taps inside the image. */
typedef struct {
  int64_t pixels;
  int64_t first_tap[WVI_SPATIAL_AXES], taps[WVI_SPATIAL_AXES]; /* all the counts are 0 if one is */
  /* Where the first pixel's first such tap lies: in memory, and among the points of its example. */
  int64_t offset, place;
} wvi_pixel_run;

/* The run that starts at a pixel, and stops at `end` or before. */
wvi_pixel_run wvi_pixel_run_at(const wvi_patches *p, int64_t pixel, int64_t end);

/* Some rows and columns of a group's matrix. */
typedef struct {
  int64_t group, pixel, pixels, column, columns;
} wvi_patch_block;

/* Copies them, in the image's dtype, to rows that are `pitch` bytes apart. */
void wvi_gather_patches(const wvi_patches *p, const wvi_patch_block *block, char *to, ptrdiff_t pitch);

/* For work that is wvi_is_depthwise. */
WVI_CHECKED wv_status wvi_cpu_depthwise(struct wvi_device *device, const wvi_window_work *work);

#endif
