#include "options.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "files.h"

bool parse_count(const char *option, int64_t least, int64_t *out) {
  char *end = NULL;
  *out = strtoll(optarg, &end, 10);
  return (*optarg && !*end && *out >= least) ||
         REFUSE("%s takes a whole number from %" PRId64 " on, not \"%s\"", option, least, optarg);
}

bool parse_number(const char *option, double *out) {
  char *end = NULL;
  *out = strtod(optarg, &end);
  return (*optarg && !*end && *out >= 0 && isfinite(*out)) ||
         REFUSE("%s takes a number from 0 on, not \"%s\"", option, optarg);
}
