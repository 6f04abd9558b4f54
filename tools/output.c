#include "tools/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool as_json;
static json_t *report;
static int first_error;

static void note_error(bool failed, int error) {
  if (failed && !first_error) first_error = error;
}

void output_choose_json(void) {
  as_json = true;
  report = json_object();
}

void output_text(const char *format, ...) {
  if (as_json) return;
  va_list arguments;
  va_start(arguments, format);
  const bool failed = vprintf(format, arguments) < 0 || fflush(stdout) != 0;
  note_error(failed, errno);
  va_end(arguments);
}

void output_set(const char *key, json_t *value) {
  if (as_json)
    note_error(json_object_set_new(report, key, value) != 0, ENOMEM);
  else
    json_decref(value);
}

void output_append(const char *key, json_t *value) {
  if (!as_json) {
    json_decref(value);
    return;
  }
  if (!json_object_get(report, key)) output_set(key, json_array());
  note_error(json_array_append_new(json_object_get(report, key), value) != 0, ENOMEM);
}

json_t *output_string(const char *text) {
  if (!text) return json_null();
  json_t *string = json_string(text);
  char *ascii = string ? NULL : strdup(text); /* a path need not be UTF-8 */
  for (char *c = ascii; c && *c; c++)
    if ((unsigned char)*c > 127) *c = '?';
  if (ascii) string = json_string(ascii);
  free(ascii);
  return string;
}

bool output_finish(void) {
  if (as_json) {
    const bool failed = json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(5)) != 0 ||
                        putchar('\n') == EOF || fflush(stdout) != 0;
    note_error(failed, errno);
    json_decref(report);
  }
  if (first_error)
    (void)fprintf(stderr, "weave-doctor: cannot write the report: %s\n", strerror(first_error));
  return !first_error;
}
