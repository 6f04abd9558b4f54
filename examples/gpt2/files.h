/* The files of a model's folder, and how the example reports a failure. */
#ifndef GPT2_FILES_H
#define GPT2_FILES_H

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

#endif
