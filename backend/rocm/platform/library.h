/* Finds a vendor's shared library and its symbols. Nothing that loads is ever unloaded. */
#ifndef WEAVE_ROCM_LIBRARY_H
#define WEAVE_ROCM_LIBRARY_H

#include <limits.h>

#include "base/error.h"
#include "base/settings.h"

typedef struct {
  void *handle;
  char path[PATH_MAX]; /* of the file that loaded */
  char tried[4096];    /* a line for each attempt, with its outcome */
} wvi_library;

typedef struct {
  const char *what;           /* "the HIP runtime" */
  const char *variable;       /* if this is set, it names the only file to try; may be NULL */
  const char *const *names;   /* newest first, ending with NULL */
  const char *first_folder;   /* searched for every name before anything else; may be NULL */
  const char *default_folder; /* searched for each name after the system's folders; may be NULL */
} wvi_search;

typedef struct {
  const char *name;
  size_t offset; /* of its pointer in the table to fill */
  bool required;
} wvi_symbol;

/* From a row of a function list: a member of a table, and its wvi_symbol if the table's type is `api`. */
#define WVI_POINTER(required, result, name, parameters) result(*name) parameters;
#define WVI_SYMBOL(required, result, name, parameters) {#name, offsetof(api, name), required},

WVI_CHECKED wv_status wvi_library_open(wvi_library *library, const wvi_search *search);

/* Fills a table of function pointers. A missing symbol is NULL, or an error if it is required. */
WVI_CHECKED wv_status wvi_library_bind(const wvi_library *library, const wvi_symbol *symbols, size_t count,
                                       void *table);

/* Finds a library that the process has loaded, by the start of its file's name. */
bool wvi_library_find_loaded(wvi_library *library, const char *prefix);

/* The first string in a loaded library's constants that starts with the prefix, or NULL. */
const char *wvi_library_string(const wvi_library *library, const char *prefix);

void wvi_library_folder(const wvi_library *library, char folder[PATH_MAX]);

/* Appends the file's real path, size and age to a string: they tell one build from another. */
void wvi_library_identify(const wvi_library *library, char *text, size_t size);

/* Appends to a string in a buffer of `size` bytes, as far as it fits. */
void wvi_append(char *text, size_t size, const char *format, ...) WVI_PRINTF(3, 4);

/* A step that runs once in a process. Every caller gets its status and, on failure, its message. */
typedef struct {
  bool done;
  wv_status status;
  char message[WVI_MESSAGE_SIZE];
} wvi_once;

/* Steps must not nest. */
WVI_CHECKED wv_status wvi_run_once(wvi_once *once, wv_status (*step)(void));

/* The record of each search, for diagnosis. */
extern wvi_library wvi_hip_library, wvi_hiprtc_library, wvi_comgr_library, wvi_cuda_library,
    wvi_nvrtc_library;

#endif
