#include "files.h"

#include <stdarg.h>
#include <stdio.h>

void complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("gpt2: ", stderr);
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
