/* Lists that grow. A zeroed one is empty, and free(list.at) ends it. */
#ifndef WEAVE_BASE_LIST_H
#define WEAVE_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An index that refers to nothing. */
#define WVI_NONE (-1)

#define WVI_LIST(type)                                                                                       \
  struct {                                                                                                   \
    type *at;                                                                                                \
    int32_t count, capacity;                                                                                 \
  }

/* Makes room for `more` items; false if the host is out of memory. Pointers into the list are good until the
 * next call. */
#define WVI_RESERVE(list, more)                                                                              \
  ((list).capacity - (list).count >= (more) ||                                                               \
   wvi_list_grow(&(list).at, &(list).capacity, (int64_t)(list).count + (more), sizeof *(list).at))

/* Empties a list that is used again and again, and gives its memory back if that has grown large. */
#define WVI_CLEAR(list)                                                                                      \
  ((list).count = 0, (size_t)(list).capacity * sizeof *(list).at > WVI_KEPT_LIST_BYTES                       \
                         ? wvi_list_free(&(list).at, &(list).capacity)                                       \
                         : (void)0)
#define WVI_KEPT_LIST_BYTES (4 << 20)

bool wvi_list_grow(void *items, int32_t *capacity, int64_t needed, size_t item_size);
void wvi_list_free(void *items, int32_t *capacity);

#endif
