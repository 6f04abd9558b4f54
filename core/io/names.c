#include "core/io/names.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b) {
  return strcmp(((const wvi_named *)a)->name, ((const wvi_named *)b)->name);
}

wvi_named *wvi_names_find(const wvi_names *table, const char *name) {
  wvi_named *const *found = tfind(&(wvi_named){name, NULL}, &table->tree, by_name);
  return found ? *found : NULL;
}

wv_status wvi_names_add(wvi_names *table, const char *name, wvi_named **out_item) {
  *out_item = wvi_names_find(table, name);
  if (*out_item) return WV_OK;
  if (table->count == table->capacity) {
    const size_t capacity = table->capacity ? 2 * table->capacity : 16;
    wvi_named **grown = realloc(table->items, capacity * sizeof *grown);
    if (!grown) return WVI_NO_HOST_MEMORY();
    table->items = grown;
    table->capacity = capacity;
  }
  const size_t bytes = strlen(name) + 1;
  wvi_named *item = malloc(sizeof *item + bytes);
  if (item) *item = (wvi_named){memcpy(item + 1, name, bytes), NULL};
  if (!item || !tsearch(item, &table->tree, by_name)) {
    free(item);
    return WVI_NO_HOST_MEMORY();
  }
  *out_item = table->items[table->count++] = item;
  return WV_OK;
}

void *wvi_names_remove(wvi_names *table, const char *name) {
  wvi_named *item = wvi_names_find(table, name);
  if (!item) return NULL;
  size_t index = 0;
  while (table->items[index] != item) index++;
  memmove(table->items + index, table->items + index + 1, (--table->count - index) * sizeof *table->items);
  (void)tdelete(item, &table->tree, by_name);
  void *value = item->value;
  free(item);
  return value;
}

void wvi_names_clear(wvi_names *table, void (*free_value)(void *value)) {
  for (size_t i = 0; i < table->count; i++) free_value(table->items[i]->value);
  tdestroy(table->tree, free);
  free(table->items);
  *table = (wvi_names){0};
}

bool wvi_is_utf8(const char *text) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000}; /* by length: below this is overlong */
  for (const unsigned char *at = (const unsigned char *)text; *at;) {
    const int length = __builtin_clz(~((unsigned)*at << 24));
    uint32_t point = *at++ & (0xFFU >> length);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    for (int i = 1; i < length; i++) {
      if (*at >> 6 != 2) return false;
      point = point << 6 | (*at++ & 0x3FU);
    }
    if (point < least[length] || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) return false;
  }
  return true;
}
