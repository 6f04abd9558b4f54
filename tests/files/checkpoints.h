/* A small checkpoint whose elements all have one value, so that a mixture of two saves shows. These functions
 * assert nothing, and so may run on any thread and in a child process. */
#ifndef WEAVE_TESTS_FILES_CHECKPOINTS_H
#define WEAVE_TESTS_FILES_CHECKPOINTS_H

#include "files.h"

#define INDEX "model.safetensors.index.json"
#define FIRST_SHARD "model-00001-of-00003.safetensors"
#define SECOND_SHARD "model-00002-of-00003.safetensors"

enum { SHARDS = 3, SET = SHARDS + 1 /* the files, with the index */ };
enum { UNLOADABLE = -1, MIXED = -2 };

/* One entry for each shard, and the value as metadata too. */
wv_status save_shards(const char *path, int value, int shards);
static inline wv_status save_value(const char *path, int value) { return save_shards(path, value, SHARDS); }

/* The value, UNLOADABLE or MIXED. */
int value_of(const char *path);

/* Whether a child process exits with 0. */
bool succeeds(pid_t child);

#endif
