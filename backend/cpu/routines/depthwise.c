/* Depthwise convolutions and max pools on the CPU, straight from the image. A vector's lanes are channels. */
#include <string.h>

#include "backend/buffer.h"
#include "backend/cpu/routines/patches.h"
#include "base/threads.h"

enum { AXES = WVI_SPATIAL_AXES };

#define THREAD_WORK 2e5 /* taps that repay a thread */
/* With fewer channels than this, so many neighbouring pixels make one line, if they are dense. */
#define JOINED_PIXELS 32
#define RUN_BYTES 8192 /* of the features of a run, which each tap of a filter's gradient reads again */

typedef struct {
  const wvi_window_work *work;
  wvi_window_loop *loop;
  wvi_window_lines lines; /* what all the runs have in common */
  size_t joined;          /* the pixels in a line */
  size_t workers;
  char *room; /* for each worker, the sums of a filter's gradient */
  size_t room_bytes;
} job;

static void run_lines(const job *j, wvi_window_lines *l, size_t pixels) {
  const size_t channels = (size_t)j->work->patches.groups, whole = pixels / j->joined;
  const wv_dtype features = j->work->op == WVI_FILTER_GRADIENT ? j->work->factor.dtype : j->work->dtype;
  l->width = j->joined * channels, l->height = whole;
  if (whole) j->loop(l);
  if (pixels % j->joined == 0) return;
  l->image += whole * l->width * wvi_dtypes[j->work->patches.dtype].size;
  l->features += whole * l->width * wvi_dtypes[features].size;
  l->width = pixels % j->joined * channels, l->height = 1;
  j->loop(l);
}

static void run_pixels(const job *j, int64_t first, int64_t end, char *filter) {
  const wvi_window_work *w = j->work;
  const wvi_patches *p = &w->patches;
  const bool gradient = w->op == WVI_FILTER_GRADIENT;
  const ptrdiff_t size = wvi_dtypes[p->dtype].size,
                  filter_size = wvi_dtypes[wvi_dtypes[p->dtype].compute].size;
  const int64_t longest = gradient ? RUN_BYTES / (p->groups * size) + 16 : end;
  wvi_window_lines l = j->lines;
  for (int64_t pixel = first; pixel < end;) {
    const wvi_pixel_run run = wvi_pixel_run_at(p, pixel, end - pixel > longest ? pixel + longest : end);
    ptrdiff_t tap = 0;
    for (int i = 0; i < AXES; i++)
      l.taps[i].count = (size_t)run.taps[i], tap += run.first_tap[i] * l.taps[i].filter;
    l.image = p->data + run.offset * size;
    l.filter = filter ? filter + tap * filter_size : NULL;
    l.features = gradient ? (char *)w->factor.data + pixel * w->factor.row * size
                          : w->out + pixel * p->groups * wvi_dtypes[w->dtype].size;
    l.place = run.place;
    run_lines(j, &l, (size_t)run.pixels);
    pixel += run.pixels;
  }
}

/* Adds up the sums of a line's pixels, and turns them from (taps, G) to (G, taps). */
static void store_part(const job *j, const char *sums, int64_t part) {
  const wvi_window_work *w = j->work;
  const size_t taps = (size_t)wvi_tap_count(&w->patches), groups = (size_t)w->patches.groups;
  const bool single = w->dtype == WV_FLOAT32;
  for (size_t t = 0; t < taps; t++)
    for (size_t g = 0; g < groups; g++) {
      const size_t to = ((size_t)part * groups + g) * taps + t;
      double sum = 0;
      for (size_t at = t * j->joined * groups + g, i = 0; i < j->joined; i++, at += groups)
        sum += single ? (double)((const float *)sums)[at] : ((const double *)sums)[at];
      if (single)
        ((float *)w->out)[to] = (float)sum;
      else
        ((double *)w->out)[to] = sum;
    }
}

static void work(void *context, size_t worker) {
  const job *j = context;
  const wvi_window_work *w = j->work;
  const int64_t pixels = wvi_pixel_count(&w->patches), workers = (int64_t)j->workers;
  if (w->op != WVI_FILTER_GRADIENT) {
    const int64_t share = (pixels - 1) / workers + 1, first = (int64_t)worker * share;
    run_pixels(j, first, first + share < pixels ? first + share : pixels, j->lines.filter);
    return;
  }
  char *sums = j->room + worker * j->room_bytes;
  for (int64_t part = (int64_t)worker; part < w->parts; part += workers) {
    const int64_t first = part * w->part_pixels;
    memset(sums, 0, j->room_bytes);
    run_pixels(j, first, pixels - first > w->part_pixels ? first + w->part_pixels : pixels, sums);
    store_part(j, sums, part);
  }
}

/* Repeats each tap's line for all the pixels that are joined. */
static void repeat_filter(const job *j, char *to) {
  const wvi_window_work *w = j->work;
  const ptrdiff_t size = wvi_dtypes[w->factor.dtype].size;
  const size_t bytes = (size_t)(w->patches.groups * size);
  for (int64_t t = 0; t < wvi_tap_count(&w->patches); t++)
    for (size_t i = 0; i < j->joined; i++, to += bytes)
      memcpy(to, w->factor.data + t * w->factor.row * size, bytes);
}

static size_t joined_pixels(const wvi_window_work *w) {
  const wvi_window_axis *x = &w->patches.axes[AXES - 1];
  const int64_t groups = w->patches.groups;
  const bool dense =
      x->stride * x->pitch == groups && (w->op != WVI_FILTER_GRADIENT || w->factor.row == groups);
  return dense && groups < JOINED_PIXELS && w->op != WVI_WINDOW_ARGMAX ? JOINED_PIXELS : 1;
}

wv_status wvi_cpu_depthwise(wvi_device *device, const wvi_window_work *w) {
  const wvi_patches *p = &w->patches;
  const wvi_window_axis *x = &p->axes[AXES - 1];
  const wvi_window_loops *loops = &wvi_cpu_loops_in_use()->windows[p->dtype];
  wvi_window_loop *const by_op[] = {[WVI_CONVOLVE] = loops->convolve,
                                    [WVI_FILTER_GRADIENT] = loops->add_to_filter,
                                    [WVI_WINDOW_MAX] = loops->maximum,
                                    [WVI_WINDOW_ARGMAX] = loops->argmax};
  job j = {.work = w, .loop = by_op[w->op], .joined = joined_pixels(w)};
  const bool gradient = w->op == WVI_FILTER_GRADIENT, repeats = w->op == WVI_CONVOLVE && j.joined > 1;
  const ptrdiff_t joined = (ptrdiff_t)j.joined, width = joined * p->groups;
  j.lines = (wvi_window_lines){.pitch = joined * x->stride * x->pitch,
                               .filter = (char *)w->factor.data,
                               .features_pitch = gradient ? joined * w->factor.row : width,
                               .wide = w->dtype != p->dtype,
                               .place_pitch = x->stride};
  ptrdiff_t step = w->op == WVI_WINDOW_ARGMAX ? 1 : gradient || repeats ? width : w->factor.row;
  for (int i = AXES - 1; i >= 0; i--) {
    j.lines.taps[i].image = p->axes[i].dilation * p->axes[i].pitch;
    j.lines.taps[i].filter = step;
    step *= w->op == WVI_WINDOW_ARGMAX ? p->axes[i].size : p->axes[i].taps;
  }
  const double wanted =
      (double)wvi_pixel_count(p) * (double)p->groups * (double)wvi_tap_count(p) / THREAD_WORK;
  j.workers = wvi_min(wvi_thread_count(), gradient        ? (size_t)w->parts
                                          : wanted < 4096 ? (size_t)wanted + 1
                                                          : 4096);

  wvi_buffer *scratch = NULL;
  if (gradient || repeats) {
    j.room_bytes = wvi_align_up((size_t)step * wvi_dtypes[wvi_dtypes[p->dtype].compute].size, 64);
    WVI_TRY(wvi_buffer_create(device, j.room_bytes * (gradient ? j.workers : 1), &scratch));
    j.room = j.lines.filter = scratch->memory;
  }
  if (repeats) repeat_filter(&j, j.room);
  wvi_run_workers(work, &j, j.workers);
  wvi_buffer_release(scratch);
  return WV_OK;
}
