/* weave-doctor's report, in one of two forms: lines that are printed as they come, or one JSON object at the
 * end. Each part of the program gives both, and the form that was not chosen is dropped. */
#ifndef WEAVE_TOOLS_OUTPUT_H
#define WEAVE_TOOLS_OUTPUT_H

#include <jansson.h>

#include "base/error.h"

void output_choose_json(void);

/* The text goes out at once, so that it is there to see if a faulting kernel ends the process. With JSON, it
 * is the progress on standard error, if that is a terminal. */
void output_text(const char *format, ...) WVI_PRINTF(1, 2);

/* These take over the value. The second adds it to the list of that name. */
void output_set(const char *key, json_t *value);
void output_append(const char *key, json_t *value);

/* A JSON string from any bytes, or null from NULL. The home folder becomes "~". */
json_t *output_string(const char *text);

/* Names the step that comes next. If a signal ends the process during it, the JSON so far is still written,
 * with that name under "ended_in". */
void output_checkpoint(const char *step);

/* False, with a message on standard error, if some of the report was lost. */
bool output_finish(void);

#endif
