/* A small writer of source lines. */
#ifndef WEAVE_CODEGEN_TEXT_H
#define WEAVE_CODEGEN_TEXT_H

#include "base/error.h"

/* Starts zeroed. If the host runs out of memory, `failed` is set and the rest is dropped. */
typedef struct {
  char *chars; /* ends in NUL; its owner frees it */
  size_t length, capacity;
  int depth;
  bool failed;
} wvi_text;

/* Adds lines, indented by the braces that open at their ends and close at their starts. */
void wvi_line(wvi_text *text, const char *format, ...) WVI_PRINTF(2, 3);

/* Adds text as it is. */
void wvi_paste(wvi_text *text, const char *chars);
void wvi_paste_part(wvi_text *text, const char *chars, size_t length);

/* A short piece of a line, by value, so that calls nest without any buffers. */
typedef struct {
  char s[400];
} wvi_expression;

wvi_expression wvi_format(const char *format, ...) WVI_PRINTF(1, 2);

#endif
