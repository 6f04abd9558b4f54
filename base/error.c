#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[WVI_MESSAGE_SIZE];

void wvi_set_error(const char *format, ...) {
  char text[WVI_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(last_error, text, strlen(text) + 1);
}

const char *wv_last_error(void) { return last_error; }

const char *wv_status_name(wv_status status) {
  static const char *const names[] = {"WV_OK",         "WV_ERR_ARGUMENT", "WV_ERR_SHAPE",  "WV_ERR_DTYPE",
                                      "WV_ERR_INDEX",  "WV_ERR_MEMORY",   "WV_ERR_DEVICE", "WV_ERR_IO",
                                      "WV_ERR_FORMAT", "WV_ERR_VALUE"};
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "invalid";
}
