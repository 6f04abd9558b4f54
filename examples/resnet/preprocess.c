#include "preprocess.h"

#include <math.h>
#include <string.h>
#include <weave/short.h>

#include "files.h"

/* Pillow, which scales timm's pictures, weighs pixels in fixed point with so many bits. */
#define WEIGHT_BITS 22

bool read_preprocessing(const json_t *config, preprocessing *out) {
  const char *interpolation, *crop_mode = "center";
  int channels, height, width;
  double crop, mean[3], deviation[3];
  json_error_t error;
  if (json_unpack_ex((json_t *)config, &error, 0, "{s:{s:[iii], s:s, s:F, s?s, s:[FFF], s:[FFF]}}",
                     "pretrained_cfg", "input_size", &channels, &height, &width, "interpolation",
                     &interpolation, "crop_pct", &crop, "crop_mode", &crop_mode, "mean", mean, mean + 1,
                     mean + 2, "std", deviation, deviation + 1, deviation + 2))
    return REFUSE("config.json does not give timm's preprocessing: %s", error.text);
  out->cubic = strcmp(interpolation, "bicubic") == 0;
  if (!out->cubic && strcmp(interpolation, "bilinear") != 0)
    return REFUSE("the interpolation is %s, not bicubic or bilinear", interpolation);
  if (channels != 3 || height != width || height < 1 || height > 16384 || !(crop >= 0.1 && crop <= 1) ||
      strcmp(crop_mode, "center") != 0)
    return REFUSE("the model's input is not a square from the middle of an RGB picture");
  out->size = height;
  out->short_side = (int64_t)(height / crop);
  for (int c = 0; c < 3; c++) out->mean[c] = (float)mean[c], out->deviation[c] = (float)deviation[c];
  return true;
}

/* The weight of a pixel at a distance x. The cubic is Keys's, with a of -1/2. */
static wv_array *filter(wv_scope *s, bool cubic, wv_array *x) {
  if (!cubic) return wv_maximum(s, wv_subtract(s, 1, x), 0);
  wv_array *inner =
      wv_add(s, wv_multiply(s, wv_square(s, x), wv_subtract(s, wv_multiply(s, x, 1.5), 2.5)), 1);
  wv_array *outer =
      wv_multiply(s, wv_square(s, wv_minimum(s, wv_subtract(s, x, 2), 0)), wv_subtract(s, 1, x));
  return wv_where(s, wv_less(s, x, 1), inner, wv_multiply(s, outer, 0.5));
}

/* Scales axis 0 or 1 to a length, and keeps the middle of it. A filter that shrinks is widened, so that every
 * pixel counts. */
static wv_array *resample(wv_scope *s, const preprocessing *p, wv_array *picture, int axis, int64_t length) {
  const double pixels = (double)wv_dim(picture, axis), scale = pixels / (double)length,
               width = fmax(scale, 1);
  const double reach = (p->cubic ? 2 : 1) * width, first = nearbyint((double)(length - p->size) / 2);
  wv_array *kept = wv_reshape(s, wv_arange(s, first, first + (double)p->size, 1, WV_FLOAT64), WV_DIMS(-1, 1));
  wv_array *centres = wv_multiply(s, wv_add(s, kept, 0.5), scale);
  wv_array *sources = wv_add(s, wv_floor(s, wv_add(s, centres, 0.5 - reach)),
                             wv_arange(s, 0, 2 * ceil(reach) + 1, 1, WV_FLOAT64));
  wv_array *inside = wv_clip(s, sources, 0, pixels - 1);
  wv_array *distances = wv_divide(s, wv_abs(s, wv_subtract(s, wv_add(s, sources, 0.5), centres)), width);
  wv_array *weights = wv_where(s, wv_equal(s, sources, inside), filter(s, p->cubic, distances), 0);
  weights = wv_divide(s, weights, wv_sum(s, weights, WV_DIMS(1), true));
  weights = wv_astype(s, wv_round(s, wv_multiply(s, weights, 1 << WEIGHT_BITS)), WV_INT32);
  weights = wv_expand_dims(s, weights, axis ? WV_DIMS(2) : WV_DIMS(2, 3));

  wv_array *terms = wv_multiply(s, wv_take(s, picture, wv_astype(s, inside, WV_INT32), axis), weights);
  wv_array *sums = wv_add(s, wv_sum(s, terms, WV_DIMS(axis + 1), false), 1 << (WEIGHT_BITS - 1));
  return wv_astype(s, wv_clip(s, wv_right_shift(s, sums, WEIGHT_BITS), 0, 255), WV_UINT8);
}

wv_array *preprocess(wv_scope *s, const preprocessing *p, wv_array *picture) {
  if (wv_error(picture)) return picture;
  const int64_t height = wv_dim(picture, 0), width = wv_dim(picture, 1),
                shorter = height < width ? height : width;
  picture = resample(s, p, picture, 1, width * p->short_side / shorter);
  picture = resample(s, p, picture, 0, height * p->short_side / shorter);
  wv_array *levels = wv_divide(s, wv_astype(s, picture, WV_FLOAT32), 255);
  return wv_divide(s, wv_subtract(s, levels, wv_from_host(s, p->mean, WV_DIMS(3), WV_FLOAT32)),
                   wv_from_host(s, p->deviation, WV_DIMS(3), WV_FLOAT32));
}
