/* Compiled kernels on disk, shared by a user's processes. It is only an aid: whatever goes wrong is a miss.
 */
#ifndef WEAVE_CODEGEN_CACHE_H
#define WEAVE_CODEGEN_CACHE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* Compiled code, in memory from malloc. */
typedef struct {
  char *bytes;
  size_t size;
} wvi_code;

/* Past this size, the entries unused for longest are removed. */
#define WVI_CACHE_LIMIT_BYTES ((int64_t)1 << 30)

typedef struct {
  int folder; /* a descriptor; -1 if there is no cache */
  char path[PATH_MAX];
  const char *problem; /* why there is none */
} wvi_cache;

typedef struct {
  const char *compiler; /* its identity */
  const char *target;
  const char *source;
} wvi_cache_key;

/* Whether only this user and root can write to a file or a folder. */
bool wvi_is_private(const struct stat *file);

/* Finds the folder, creating it if need be. One that another user could write to is not used. */
void wvi_cache_open(wvi_cache *cache);

/* The same in two steps, of which only the first reads the environment. The second may be repeated. */
void wvi_cache_locate(wvi_cache *cache);
void wvi_cache_open_located(wvi_cache *cache, bool create);

void wvi_cache_close(wvi_cache *cache);

bool wvi_cache_read(const wvi_cache *cache, const wvi_cache_key *key, wvi_code *out_code);
void wvi_cache_write(const wvi_cache *cache, const wvi_cache_key *key, const wvi_code *code);

/* If the entries take more than limit_bytes, removes the stalest until three quarters of that are left. */
void wvi_cache_trim(const wvi_cache *cache, int64_t limit_bytes);

#endif
