/* Failures below the ops: a status, with its message kept for the thread. */
#ifndef WEAVE_BASE_ERROR_H
#define WEAVE_BASE_ERROR_H

#include <weave/array.h>

#define WVI_CHECKED __attribute__((warn_unused_result))
#define WVI_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* The longest message, with its NUL. */
#define WVI_MESSAGE_SIZE 2048

#define WVI_TRY(call)                                                                                        \
  do {                                                                                                       \
    const wv_status tried = (call);                                                                          \
    if (tried != WV_OK) return tried;                                                                        \
  } while (0)

/* Sets what wv_last_error returns. The arguments may include the present message. */
void wvi_set_error(const char *format, ...) WVI_PRINTF(1, 2);

/* Sets the message and gives the status: return WVI_FAIL(WV_ERR_IO, "cannot open %s", path). */
#define WVI_FAIL(status, ...) (wvi_set_error(__VA_ARGS__), (status))

#define WVI_NO_HOST_MEMORY() WVI_FAIL(WV_ERR_MEMORY, "out of host memory")

#endif
