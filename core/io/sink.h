/* A file being saved. It is written aside and then renamed, so the target is always whole, old or new. A
 * target that is a pipe, a device or a descriptor such as /dev/stdout is written to directly. */
#ifndef WEAVE_IO_SINK_H
#define WEAVE_IO_SINK_H

#include <limits.h>

#include "core/io/source.h"

typedef struct {
  int descriptor;
  bool direct;
  char target[PATH_MAX];
  char aside[PATH_MAX]; /* empty while the file has no name */
} wvi_sink;

WVI_CHECKED wv_status wvi_sink_open(const char *path, wvi_sink *out);

/* Closes an open sink. With WV_OK the file replaces the target; else it is dropped and status is returned. */
WVI_CHECKED wv_status wvi_sink_close(wvi_sink *sink, wv_status status);

WVI_CHECKED wv_status wvi_write_all(int descriptor, const void *from, size_t bytes);

/* The path of `name` in the folder that holds `path`. */
WVI_CHECKED wv_status wvi_path_beside(const char *path, const char *name, char out[PATH_MAX]);

#endif
