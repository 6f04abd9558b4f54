/* The inside of a dictionary, for the loaders and savers. */
#ifndef WEAVE_IO_DICT_H
#define WEAVE_IO_DICT_H

#include "core/io/metadata.h"
#include "core/io/names.h"
#include "core/scope.h"

struct wv_dict {
  wvi_scoped scoped;
  wvi_names arrays;   /* each value is a reference to a wv_array */
  wvi_names metadata; /* each value is a wvi_metadata */
  wv_array *error;    /* once it has one, it is empty and stays so */
};

/* wv_dict_new, but a failure is in the name of `caller`. */
wv_dict *wvi_dict_new(wv_scope *s, const char *caller);

/* WV_OK for a sound dictionary. Else it sets the thread's message, naming `caller` if d is NULL. */
WVI_CHECKED wv_status wvi_dict_check(const char *caller, const wv_dict *d);

/* Removes the arrays and the metadata. */
void wvi_dict_empty(wv_dict *d);

/* Empties a sound dictionary, which from now on gives this error array. */
void wvi_dict_fail(wv_dict *d, wv_array *error);

/* Returns the status of a change. A failed one spoils the dictionary, so that a later save cannot leave an
 * entry out in silence. */
wv_status wvi_dict_changed(wv_dict *d, const char *caller, wv_status status);

/* That a caller's name, key or value is UTF-8. */
WVI_CHECKED wv_status wvi_text_check(const char *what, const char *text);

/* Change a sound dictionary, which stays as it was if they fail. Their messages name no op. */
WVI_CHECKED wv_status wvi_dict_put(wv_dict *d, const char *name, wv_array *a);
WVI_CHECKED wv_status wvi_dict_put_metadata(wv_dict *d, const char *key, const char *value);
WVI_CHECKED wv_status wvi_dict_put_value(wv_dict *d, const char *key, uint32_t type, const void *data,
                                         size_t bytes);

#endif
