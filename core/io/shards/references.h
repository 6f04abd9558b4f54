/* Which files the indexes in a folder name. An index is known by its content, since a copy may have any name.
 */
#ifndef WEAVE_IO_SHARDS_REFERENCES_H
#define WEAVE_IO_SHARDS_REFERENCES_H

#include "core/io/shards/journal.h"

/* Whether `matches` takes any name that an index in the journal's folder has, even of a missing file. It is
 * true as well if the folder cannot be searched. */
bool wvi_shards_any_named(wvi_journal *journal, bool (*matches)(const char *name, const void *context),
                          const void *context);

/* Deletes the journal's files that no index names. If in doubt it deletes nothing, and the next save tries
 * again. It may change the thread's message. */
void wvi_shards_sweep(wvi_journal *journal);

#endif
