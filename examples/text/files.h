/* The files of a model's folder, and how an example reports a failure. */
#ifndef TEXT_FILES_H
#define TEXT_FILES_H

#include <jansson.h>
#include <stdbool.h>

/* Prints a line on stderr. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, as an expression that is false. */
#define REFUSE(...) (complain(__VA_ARGS__), false)

typedef struct {
  char text[4096];
} path;

path path_in(const char *folder, const char *name);

/* The object in a JSON file, or NULL after a complaint. */
json_t *load_object(const char *folder, const char *name);

/* The string at a key of an object, or else "". */
const char *text_at(const json_t *object, const char *key);

/* A file's text up to any NUL, from malloc; or NULL after a complaint. */
char *load_text(const char *file);

#endif
