/* What the loaders share. Below the public calls, a message names neither the op nor the path. */
#ifndef WEAVE_IO_LOAD_H
#define WEAVE_IO_LOAD_H

#include "core/io/batch.h"
#include "core/io/dict.h"

/* Unless status is WV_OK, these put an op's name or a path, or an entry's name, before the thread's message.
 * They return status. */
wv_status wvi_about(const char *subject, wv_status status);
wv_status wvi_about_entry(const char *name, wv_status status);

/* A call that loads a dictionary. */
typedef struct {
  const char *caller, *path;
  wv_load_options options;
  wvi_device *device;
  wv_dict *dict;
} wvi_load;

/* Checks the arguments, opens the file and has `read` fill the dictionary. */
wv_dict *wvi_load_dict(wv_scope *s, const char *caller, const char *path, const wv_load_options *options,
                       wv_status (*read)(const wvi_load *load, wvi_source *source));

static inline bool wvi_load_wants(const wvi_load *load, const char *name) {
  return !load->options.keep || load->options.keep(name, load->options.context);
}

/* Sets an entry to an error array with this status and the thread's message. */
WVI_CHECKED wv_status wvi_load_error_entry(const wvi_load *load, const char *name, wv_status status);

#endif
