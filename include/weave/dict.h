/* Named arrays, with metadata: what .npz, safetensors and GGUF files hold.
 *
 *   wv_dict *model = wv_load_safetensors(s, "model.safetensors", NULL);
 *   wv_array *bias = wv_dict_get(s, model, "head.bias");
 *
 * The scope that makes a dictionary frees it when it closes. Names, keys and text are UTF-8 and are copied.
 * Entries keep the order in which they were first set.
 *
 * A call that returns a dictionary never returns NULL. After a failed load or change the dictionary is empty
 * and keeps that error, which every lookup and save then gives. Several threads may read one dictionary, as
 * long as none changes it. */
#ifndef WEAVE_DICT_H
#define WEAVE_DICT_H

#include <weave/types.h>

WV_BEGIN_DECLS

typedef struct wv_dict wv_dict;

/* An empty dictionary. */
wv_dict *wv_dict_new(wv_scope *s);

/* WV_OK, or the error that d keeps, whose message is then wv_last_error's. */
wv_status wv_dict_status(const wv_dict *d);

/* Adds or replaces an entry, which keeps a alive. a may be lazy, and on any device. An error array is stored
 * like any other, and its status is returned. */
wv_status wv_dict_set(wv_dict *d, const char *name, wv_array *a);

/* The array of that name, which s then owns too; it stays on its device. A missing name gives an error array
 * (WV_ERR_ARGUMENT) that says so. */
wv_array *wv_dict_get(wv_scope *s, const wv_dict *d, const char *name);

/* Whether there is an entry of that name. Unlike a lookup, this raises no error. */
bool wv_dict_has(const wv_dict *d, const char *name);

/* Drops an entry, and returns whether there was one. The array is freed unless it has another owner. */
bool wv_dict_remove(wv_dict *d, const char *name);

/* The number of entries. */
size_t wv_dict_count(const wv_dict *d);

/* The name of an entry, which lives as long as the entry; NULL past the last. */
const char *wv_dict_name(const wv_dict *d, size_t index);

/* Metadata is text, a number, an array of numbers or a list of strings. Setting a key replaces its value of
 * any kind, and what a getter returns lives until then. A NULL text removes the key. */
wv_status wv_dict_set_metadata(wv_dict *d, const char *key, const char *value);

/* The text of a key; NULL if there is none, or its value is of another kind. */
const char *wv_dict_metadata(const wv_dict *d, const char *key);

/* A number keeps its dtype, on which readers of GGUF insist: bool, an integer, float32 or float64. A value
 * that bool or an integer cannot hold is WV_ERR_ARGUMENT. The getter gives `otherwise` unless the key has one
 * number. */
wv_status wv_dict_set_metadata_number(wv_dict *d, const char *key, double value, wv_dtype dtype);
double wv_dict_metadata_number(const wv_dict *d, const char *key, double otherwise);

/* The same dtypes in any shape, and exact beyond 2^53: a scalar is a number, and more axes are lists of
 * lists. The setter computes a and copies it. The getter gives an error array for a key that is missing or
 * holds strings, or lists of unequal lengths. */
wv_status wv_dict_set_metadata_array(wv_dict *d, const char *key, wv_array *a);
wv_array *wv_dict_metadata_array(wv_scope *s, const wv_dict *d, const char *key);

/* A list of strings. The getter gives NULL, and a count of 0, unless the key has one. `count` may be NULL. */
wv_status wv_dict_set_metadata_strings(wv_dict *d, const char *key, const char *const *strings, size_t count);
const char *const *wv_dict_metadata_strings(const wv_dict *d, const char *key, size_t *count);

/* The metadata's keys, one by one; NULL past the last. */
const char *wv_dict_metadata_key(const wv_dict *d, size_t index);

WV_END_DECLS

#endif
