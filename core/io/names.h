/* A table from names to values, in the order of insertion. All zeros is an empty one. */
#ifndef WEAVE_IO_NAMES_H
#define WEAVE_IO_NAMES_H

#include "base/error.h"

typedef struct {
  const char *name;
  void *value;
} wvi_named;

typedef struct {
  wvi_named **items;
  size_t count, capacity;
  void *tree; /* the same items, for tsearch */
} wvi_names;

/* NULL if there is none. */
wvi_named *wvi_names_find(const wvi_names *table, const char *name);

/* The item of that name, added with a NULL value if it is new. */
WVI_CHECKED wv_status wvi_names_add(wvi_names *table, const char *name, wvi_named **out_item);

/* Returns the value that the name had, or NULL. */
void *wvi_names_remove(wvi_names *table, const char *name);

void wvi_names_clear(wvi_names *table, void (*free_value)(void *value));

bool wvi_is_utf8(const char *text);

#endif
