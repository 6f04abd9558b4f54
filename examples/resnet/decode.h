/* Reads pictures, through libjpeg and libpng. */
#ifndef RESNET_DECODE_H
#define RESNET_DECODE_H

#include <weave/weave.h>

/* The uint8 (height, width, 3) of a JPEG or PNG file, or NULL after a complaint. These are the stored values:
 * transparency, colour profiles and EXIF orientation are ignored, as they were in training. */
wv_array *load_picture(wv_scope *s, const char *file);

#endif
