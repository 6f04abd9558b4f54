/* Tells the shards that Weave wrote with an index from other files that the index names. */
#ifndef WEAVE_IO_SHARDS_OWNERSHIP_H
#define WEAVE_IO_SHARDS_OWNERSHIP_H

#include "core/io/shards/index.h"
#include "core/io/shards/journal.h"

/* Lists those shards in the journal. The index is in the journal's folder. */
WVI_CHECKED wv_status wvi_shards_claim(const wvi_index *index, wvi_journal *journal);

#endif
