/* Loads the shards of an index, while other processes may be saving over it. */
#ifndef WEAVE_IO_SHARDS_LOAD_H
#define WEAVE_IO_SHARDS_LOAD_H

#include "core/io/load.h"

/* `source` is the index. *out_replaced says that a save got in the way: the status and what is in the
 * dictionary then mean nothing, and the load should start again. */
WVI_CHECKED wv_status wvi_shards_load(const wvi_load *load, wvi_source *source, bool *out_replaced);

#endif
