/* Convolutions and the max pool. A convolution relates three arrays, with N examples, G groups, and C input
 * and O output channels in each group:
 *
 *   image (N, sizes[3], G, C)    filter (G, O, taps[3], C)    features (N, points[3], G, O)
 *
 * Along a spatial axis, tap t of point p meets the image at p stride + t dilation - padding, if that is
 * inside it. A call is given two of the arrays, in this order, and makes the third: each of its elements is
 * the sum of the products of the elements that meet there. So the image is the result of a transposed
 * convolution, and each of the three calls has the other two as its gradients.
 *
 * The arrays are real floats. An input has the output's dtype, or is a 16-bit float where that is float32. An
 * input may be empty. */
#ifndef WEAVE_ROUTINES_CONVOLUTION_H
#define WEAVE_ROUTINES_CONVOLUTION_H

#include "backend/routine.h"

enum { WVI_SPATIAL_AXES = 3, WVI_CONV_RANK = WVI_SPATIAL_AXES + 3 };

typedef enum { WVI_IMAGE, WVI_FILTER, WVI_FEATURES } wvi_conv_role;

typedef struct {
  int64_t stride[WVI_SPATIAL_AXES], padding[WVI_SPATIAL_AXES], dilation[WVI_SPATIAL_AXES];
} wvi_conv_geometry;

typedef struct {
  wvi_params base;
  wvi_conv_role result;
  wvi_conv_geometry geometry;
} wvi_conv_params;

/* The role of input 0 or 1. */
static inline wvi_conv_role wvi_input_role(wvi_conv_role result, int input) {
  return (wvi_conv_role)(input + (input >= (int)result));
}

/* A max pool goes from an image to features, with C and O of 1. Every window meets the image. It gives each
 * window's maximum, or as int64 the row-major place in sizes[3] of its first NaN or else its first maximum.
 */
typedef struct {
  wvi_params base;
  wvi_conv_geometry geometry; /* with no dilation */
  int64_t taps[WVI_SPATIAL_AXES];
} wvi_pool_params;

extern const wvi_primitive wvi_conv_primitive, wvi_max_pool_primitive;
wvi_routine_function wvi_cpu_conv, wvi_gpu_conv, wvi_cpu_max_pool, wvi_gpu_max_pool;

/* The rest is what the two backends share. Strides in memory are called pitches here, and count elements. */

/* Tap t of point p is element origin + p stride + t dilation. The dilation may be negative. */
typedef struct {
  int64_t size, pitch, points, taps, origin, stride, dilation;
} wvi_window_axis;

/* An image as a matrix that is never stored. It has a row for each *pixel*, which is an example and a point,
 * and for each group a column for each tap and channel. The channels of all the groups are dense. */
typedef struct {
  const char *data;
  wv_dtype dtype;
  int64_t batch, batch_pitch, groups, channels;
  wvi_window_axis axes[WVI_SPATIAL_AXES];
} wvi_patches;

static inline int64_t wvi_pixel_count(const wvi_patches *p) {
  return p->batch * p->axes[0].points * p->axes[1].points * p->axes[2].points;
}

static inline int64_t wvi_tap_count(const wvi_patches *p) {
  return p->axes[0].taps * p->axes[1].taps * p->axes[2].taps;
}

typedef enum {
  /* The factor has a row for each column of the patches. The result is (pixels, G, O). */
  WVI_CONVOLVE,
  /* The factor has a dense row for each pixel. The result is (parts, G, O, taps, C), in the compute dtype. */
  WVI_FILTER_GRADIENT,
  /* Without a factor. The result is (pixels, G). */
  WVI_WINDOW_MAX,
  WVI_WINDOW_ARGMAX
} wvi_window_op;

/* What a backend is asked to do. Nothing is empty, and the result is dense. */
typedef struct {
  wvi_window_op op;
  wvi_patches patches;
  int64_t outputs; /* O */
  /* A matrix of O columns for each group. In depthwise work, the groups are dense, and the dtype is the
   * compute dtype to convolve, or the image's for a filter's gradient. */
  struct {
    const char *data;
    wv_dtype dtype;
    int64_t group, row, column;
  } factor;
  int64_t parts, part_pixels; /* a filter's gradient sums so many runs of pixels apart */
  char *out;
  wv_dtype dtype;
  wvi_store_program *store; /* or NULL; only to convolve */
} wvi_window_work;

static inline bool wvi_is_depthwise(const wvi_window_work *w) {
  return w->patches.channels == 1 && w->outputs == 1;
}

typedef struct {
  wv_status (*run)(struct wvi_device *device, const wvi_window_work *work);
  /* The parts, 1 or more, that a filter's gradient needs to keep the device busy. It depends on sizes alone.
   */
  int64_t (*parts_wanted)(struct wvi_device *device, const wvi_window_work *work);
} wvi_window_backend;

/* These turn a call into such work, with copies of the operands whose layout does not suit it. */
WVI_CHECKED wv_status wvi_run_conv(struct wvi_device *device, const wvi_routine_call *call,
                                   const wvi_window_backend *backend);
WVI_CHECKED wv_status wvi_run_max_pool(struct wvi_device *device, const wvi_routine_call *call,
                                       const wvi_window_backend *backend);

#endif
