#include "backend/cpu/routines/patches.h"

#include "base/integers.h"

#include <stdlib.h>
#include <string.h>

enum { AXES = WVI_SPATIAL_AXES };

/* The first tap of a point that is inside the image, and how many are. */
static int64_t taps_inside(const wvi_window_axis *a, int64_t point, int64_t *out_first) {
  const int64_t step = llabs(a->dilation), start = a->origin + point * a->stride;
  /* With a negative dilation, count from the other end. */
  const int64_t near = a->dilation > 0 ? start : a->size - 1 - start;
  *out_first = near < 0 ? (step - 1 - near) / step : 0;
  const bool reaches_end = near + (a->taps - 1) * step >= a->size;
  const int64_t end = !reaches_end ? a->taps : near < a->size ? (a->size - 1 - near) / step + 1 : 0;
  return wvi_max_i64(end - *out_first, 0);
}

wvi_pixel_run wvi_pixel_run_at(const wvi_patches *p, int64_t pixel, int64_t end) {
  wvi_pixel_run run = {.pixels = 1};
  int64_t rest = pixel, places = 1;
  bool empty = false;
  for (int i = AXES - 1; i >= 0; places *= p->axes[i--].size) {
    const wvi_window_axis *a = &p->axes[i];
    const int64_t point = rest % a->points, start = a->origin + point * a->stride;
    rest /= a->points;
    run.taps[i] = taps_inside(a, point, &run.first_tap[i]);
    empty = empty || !run.taps[i];
    if (empty) continue;
    const int64_t at = start + run.first_tap[i] * a->dilation;
    run.offset += at * a->pitch;
    run.place += at * places;
    if (i < AXES - 1) continue;
    /* The box stays as it is until its far end leaves the image, or the tap before it comes in. */
    const int64_t step = llabs(a->dilation), low = a->dilation > 0 ? at : at - (run.taps[i] - 1) * step;
    const bool waits = a->dilation > 0 ? run.first_tap[i] > 0 : run.first_tap[i] + run.taps[i] < a->taps;
    int64_t room = a->size - 1 - (low + (run.taps[i] - 1) * step);
    if (waits) room = wvi_min_i64(room, step - low - 1);
    run.pixels = wvi_min_i64(wvi_min_i64(room / a->stride + 1, a->points - point), end - pixel);
  }
  if (empty) return (wvi_pixel_run){.pixels = run.pixels};
  run.offset += rest * p->batch_pitch;
  return run;
}

/* The rows of a run in a block. */
typedef struct {
  wvi_move *move;
  ptrdiff_t size;
  wvi_grid to, from;
  size_t height;
  int64_t first, end; /* the block's columns */
} copier;

/* Fills the columns from `first` to `end`, as far as they are in the block. `offset` is that of `first`. */
static void copy_columns(const copier *c, int64_t first, int64_t end, int64_t offset) {
  const int64_t start = wvi_max_i64(first, c->first), width = wvi_min_i64(end, c->end) - start;
  if (width <= 0) return;
  wvi_grid to = c->to, from = c->from;
  to.data += (start - c->first) * c->size;
  from.data += (offset + start - first) * c->size;
  c->move(&to, &from, (size_t)width, c->height);
}

static void clear_columns(const copier *c, int64_t first, int64_t end) {
  const int64_t start = wvi_max_i64(first, c->first), width = wvi_min_i64(end, c->end) - start;
  for (ptrdiff_t y = 0; width > 0 && y < (ptrdiff_t)c->height; y++)
    memset(c->to.data + y * c->to.line + (start - c->first) * c->size, 0, (size_t)(width * c->size));
}

/* The columns of one row of taps along the last axis, from `first` on. */
static void copy_tap_row(const copier *c, const wvi_patches *p, const wvi_pixel_run *run, int64_t first,
                         int64_t offset) {
  const wvi_window_axis *x = &p->axes[AXES - 1];
  const int64_t channels = p->channels, step = x->dilation * x->pitch;
  const int64_t start = first + run->first_tap[AXES - 1] * channels,
                end = start + run->taps[AXES - 1] * channels;
  clear_columns(c, first, start);
  if (step == channels)
    copy_columns(c, start, end, offset);
  else
    for (int64_t t = wvi_max_i64(c->first - start, 0) / channels;
         start + t * channels < wvi_min_i64(end, c->end); t++)
      copy_columns(c, start + t * channels, start + (t + 1) * channels, offset + t * step);
  clear_columns(c, end, first + x->taps * channels);
}

void wvi_gather_patches(const wvi_patches *p, const wvi_patch_block *block, char *to, ptrdiff_t pitch) {
  const wvi_window_axis *axes = p->axes;
  const ptrdiff_t size = wvi_dtypes[p->dtype].size;
  copier c = {.move = wvi_cpu_loops_in_use()->moves[__builtin_ctzll((uint64_t)size)],
              .size = size,
              .to = {.data = to, .lane = size, .line = pitch},
              .from = {.data = (char *)p->data + block->group * p->channels * size,
                       .lane = size,
                       .line = axes[2].stride * axes[2].pitch * size},
              .first = block->column,
              .end = block->column + block->columns};
  const int64_t width = axes[2].taps * p->channels, first_row = c.first / width,
                end = block->pixel + block->pixels;
  const int64_t first_z = first_row / axes[1].taps, first_y = first_row % axes[1].taps;
  for (int64_t pixel = block->pixel; pixel < end; pixel += (int64_t)c.height) {
    const wvi_pixel_run run = wvi_pixel_run_at(p, pixel, end);
    c.height = (size_t)run.pixels;
    c.to.data = to + (pixel - block->pixel) * pitch;
    for (int64_t column = first_row * width, z = first_z, y = first_y; column < c.end; column += width) {
      const int64_t down = z - run.first_tap[0], across = y - run.first_tap[1];
      if (down < 0 || down >= run.taps[0] || across < 0 || across >= run.taps[1])
        clear_columns(&c, column, column + width);
      else
        copy_tap_row(&c, p, &run, column,
                     run.offset + down * axes[0].dilation * axes[0].pitch +
                         across * axes[1].dilation * axes[1].pitch);
      if (++y == axes[1].taps) y = 0, z++;
    }
  }
}
