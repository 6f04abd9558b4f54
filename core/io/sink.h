/* A file being saved. It is written aside and then renamed, so the target is always whole, old or new. A
 * target that is a pipe, a device or a descriptor such as /dev/stdout is written to directly. */
#ifndef WEAVE_IO_SINK_H
#define WEAVE_IO_SINK_H

#include "core/io/path.h"
#include "core/io/permissions.h"

typedef struct {
  int descriptor;
  bool direct;
  bool exclusive; /* whether the target must not exist */
  bool named;     /* whether the file is at `aside` yet */
  bool taken;     /* after closing: whether an exclusive one failed because the target exists */
  char target[PATH_MAX];
  char aside[PATH_MAX];
} wvi_sink;

/* A random name for a file to have while it is aside. */
typedef struct {
  char text[32];
} wvi_temporary_name;

wvi_temporary_name wvi_new_temporary_name(void);
bool wvi_is_temporary_name(const char *name);

/* Where a save to `path` goes. As with a plain write, links are followed, also to a file that does not exist
 * yet. */
WVI_CHECKED wv_status wvi_sink_resolve(const char *path, char out_target[PATH_MAX], bool *out_direct);

/* Begins a file that replaces whatever `path` leads to, and has its permissions. */
WVI_CHECKED wv_status wvi_sink_open(const char *path, wvi_sink *out);

/* The same, for a caller that must know the temporary name before the file exists. */
WVI_CHECKED wv_status wvi_sink_open_named(const char *path, const wvi_temporary_name *temporary,
                                          wvi_sink *out);

/* Begins a file that replaces nothing, not even a link: closing fails if `path` exists by then. */
WVI_CHECKED wv_status wvi_sink_open_exclusive(const char *path, const wvi_temporary_name *temporary,
                                              const wvi_permissions *permissions, wvi_sink *out);

/* Waits until the data is on the disk. Closing does so too. */
WVI_CHECKED wv_status wvi_sink_flush(const wvi_sink *sink);

/* Closes an open sink. With WV_OK the file becomes the target; else it is dropped and status is returned. */
WVI_CHECKED wv_status wvi_sink_close(wvi_sink *sink, wv_status status);

WVI_CHECKED wv_status wvi_write_all(int descriptor, const void *from, size_t bytes);

#endif
