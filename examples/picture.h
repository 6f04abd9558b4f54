/* Draws a matrix as a PNG file, through libpng. */
#ifndef WEAVE_EXAMPLES_PICTURE_H
#define WEAVE_EXAMPLES_PICTURE_H

#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <weave/short.h>

/* A program writes to no other name, so that a slip on its command line cannot overwrite someone's data. */
static inline bool is_png_name(const char *path) {
  const char *extension = strrchr(path, '.');
  return extension && strcasecmp(extension, ".png") == 0;
}

/* From black through purple, red and yellow to nearly white. */
static inline void make_palette(uint8_t palette[256][3]) {
  static const int stops[][3] = {{0, 0, 8},     {60, 16, 110},  {160, 40, 110},
                                 {236, 96, 50}, {252, 184, 40}, {255, 255, 210}};
  for (int level = 0; level < 256; level++) {
    const int stop = level == 255 ? 4 : level / 51, past = level - 51 * stop;
    for (int c = 0; c < 3; c++)
      palette[level][c] = (uint8_t)((stops[stop][c] * (51 - past) + stops[stop + 1][c] * past) / 51);
  }
}

static inline wv_status write_png(const char *path, const uint8_t *levels, int64_t height, int64_t width) {
  uint8_t palette[256][3];
  make_palette(palette);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = PNG_FORMAT_RGB_COLORMAP,
                     .colormap_entries = 256};
  errno = 0;
  FILE *file = fopen(path, "wb");
  const bool written = file && png_image_write_to_stdio(&image, file, 0, levels, 0, palette);
  if (file && fclose(file) == 0 && written) return WV_OK;
  char message[1024];
  snprintf(message, sizeof message, "cannot write %s: %s", path, errno ? strerror(errno) : image.message);
  return wv_fail(WV_ERR_IO, message);
}

/* A pixel for each element, from dark at 0 to bright at 1. On failure, wv_last_error says why. */
static inline wv_status save_picture(wv_scope *s, wv_array *matrix, const char *path) {
  wv_array *levels = wv_round(s, wv_multiply(s, 255, wv_clip(s, matrix, 0, 1)));
  const size_t count = (size_t)wv_size(levels);
  uint8_t *bytes = malloc(count + 1);
  wv_status status =
      bytes ? wv_read(levels, bytes, count, WV_UINT8) : wv_fail(WV_ERR_MEMORY, "out of memory");
  if (status == WV_OK) status = write_png(path, bytes, wv_dim(levels, 0), wv_dim(levels, 1));
  free(bytes);
  return status;
}

#endif
