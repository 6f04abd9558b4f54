#include "files.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s: ", program_invocation_short_name);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
}

path path_in(const char *folder, const char *name) {
  path joined;
  snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name);
  return joined;
}

json_t *load_object(const char *folder, const char *name) {
  const path file = path_in(folder, name);
  json_error_t error;
  json_t *object = json_load_file(file.text, 0, &error);
  if (json_is_object(object)) return object;
  if (object)
    complain("%s is not a JSON object", file.text);
  else if (error.line > 0)
    complain("%s, line %d: %s", file.text, error.line, error.text);
  else
    complain("%s", error.text);
  json_decref(object);
  return NULL;
}

const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

char *load_text(const char *file) {
  FILE *in = fopen(file, "r");
  char *text = NULL;
  size_t room = 0;
  if (!in || getdelim(&text, &room, '\0', in) < 0) {
    complain("unable to read %s: %s", file, in && feof(in) ? "it is empty" : strerror(errno));
    free(text);
    text = NULL;
  }
  if (in) fclose(in);
  return text;
}
