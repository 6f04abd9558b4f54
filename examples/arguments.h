/* Numbers on a command line. */
#ifndef WEAVE_EXAMPLES_ARGUMENTS_H
#define WEAVE_EXAMPLES_ARGUMENTS_H

#include <stdlib.h>

/* A whole number in a range, or else 0. */
static inline long number_in(const char *text, long least, long most) {
  char *end = NULL;
  const long value = strtol(text, &end, 10);
  return *end || value < least || value > most ? 0 : value;
}

#endif
