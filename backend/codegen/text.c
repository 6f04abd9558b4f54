#include "backend/codegen/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void wvi_paste_part(wvi_text *text, const char *chars, size_t length) {
  if (text->failed) return;
  if (text->length + length >= text->capacity) {
    const size_t capacity = 2 * (text->length + length) + 16384;
    char *grown = realloc(text->chars, capacity);
    text->failed = !grown;
    if (!grown) return;
    text->chars = grown;
    text->capacity = capacity;
  }
  memcpy(text->chars + text->length, chars, length);
  text->chars[text->length += length] = '\0';
}

void wvi_paste(wvi_text *text, const char *chars) { wvi_paste_part(text, chars, strlen(chars)); }

void wvi_line(wvi_text *text, const char *format, ...) {
  char lines[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(lines, sizeof lines, format, arguments);
  va_end(arguments);
  for (const char *line = lines; *line;) {
    const size_t length = strcspn(line, "\n");
    if (*line == '}') text->depth--;
    for (int i = 0; i < text->depth; i++) wvi_paste_part(text, "  ", 2);
    wvi_paste_part(text, line, length);
    wvi_paste_part(text, "\n", 1);
    if (length && line[length - 1] == '{') text->depth++;
    line += length + (line[length] == '\n');
  }
}

wvi_expression wvi_format(const char *format, ...) {
  wvi_expression expression;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(expression.s, sizeof expression.s, format, arguments);
  va_end(arguments);
  return expression;
}
