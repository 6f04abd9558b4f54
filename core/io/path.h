/* Paths, symbolic links and fresh names. */
#ifndef WEAVE_IO_PATH_H
#define WEAVE_IO_PATH_H

#include <limits.h>
#include <sys/stat.h>

#include "core/io/source.h"

/* The longest chain of links that is followed, as in Linux. */
#define WVI_MAX_LINKS 40

/* The path of `name` in the folder that holds `path`. `out` may be `path`. */
WVI_CHECKED wv_status wvi_path_beside(const char *path, const char *name, char out[PATH_MAX]);

/* The last component. */
const char *wvi_path_name(const char *path);

/* If `path` is a symbolic link, replaces it with the path that the link holds, and returns true. */
bool wvi_path_follow(char path[PATH_MAX]);

static inline bool wvi_same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Random hexadecimal digits, for a name that nobody else uses. */
typedef struct {
  char text[13];
} wvi_tag;

wvi_tag wvi_random_tag(void);

#endif
