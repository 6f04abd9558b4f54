/* The values of options, from getopt's optarg. Each parser says on stderr what is wrong with one. */
#ifndef TEXT_OPTIONS_H
#define TEXT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

bool parse_count(const char *option, int64_t least, int64_t *out);

/* A finite number from 0 on. */
bool parse_number(const char *option, double *out);

#endif
