/* The files that saves to one index have written and may yet have to delete: the shards being replaced, the
 * new ones until their index is in place, and old ones that another index still names.
 *
 * The list is a hidden file beside the index, so the next save finishes what a killed one left. Its lock
 * makes the saves take turns. It is removed when it is empty, as it is after most saves.
 *
 * Where that file cannot be had or locked, the list is in memory alone. A save is then just as safe, since it
 * knows of no other's unfinished shards, but it may leave dead ones behind. */
#ifndef WEAVE_IO_SHARDS_JOURNAL_H
#define WEAVE_IO_SHARDS_JOURNAL_H

#include "core/io/names.h"
#include "core/io/path.h"

typedef struct {
  const char *index_path; /* which is no link */
  int descriptor;         /* -1 without the file */
  wvi_names records;      /* by the name of the file in the index's folder */
  char path[PATH_MAX];
} wvi_journal;

/* Waits for other saves to this index. The caller closes it, also on failure. */
WVI_CHECKED wv_status wvi_journal_open(const char *index_path, wvi_journal *out);
void wvi_journal_close(wvi_journal *journal);

/* Lists a file, which need not have its name yet. Whatever else has that name later is left alone. Only for a
 * temporary, whose name is random and whose content is changing, may `facts` be NULL. */
WVI_CHECKED wv_status wvi_journal_add(wvi_journal *journal, const char *name, const struct stat *facts);

/* Whether this very file is listed. */
bool wvi_journal_has(const wvi_journal *journal, const char *name, const struct stat *facts);

typedef enum { WVI_SWEEP_DELETE, WVI_SWEEP_LATER, WVI_SWEEP_FORGET } wvi_sweep_action;

/* Does what `decide` says with each listed file that is still there and unchanged, and forgets the rest. */
void wvi_journal_sweep(wvi_journal *journal,
                       wvi_sweep_action (*decide)(const char *name, const struct stat *facts, void *context),
                       void *context);

#endif
