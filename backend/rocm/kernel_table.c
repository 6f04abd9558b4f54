#include "backend/rocm/kernel_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/activity.h"

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 8) {
    uint64_t word = 0;
    if (bytes - at >= 8)
      memcpy(&word, (const char *)data + at, 8);
    else
      memcpy(&word, (const char *)data + at, bytes - at);
    hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
  }
  return hash ^ hash >> 32;
}

uint64_t wvi_recipe_hash(const wvi_recipe *recipe) {
  return mix(mix(0, recipe->key, recipe->key_bytes), recipe->second_key, recipe->second_key_bytes);
}

static bool same_bytes(const void *a, const void *b, size_t bytes) {
  return !bytes || memcmp(a, b, bytes) == 0;
}

static bool same_recipe(const wvi_recipe *a, const wvi_recipe *b) {
  return a->write == b->write && a->key_bytes == b->key_bytes && a->second_key_bytes == b->second_key_bytes &&
         same_bytes(a->key, b->key, a->key_bytes) &&
         same_bytes(a->second_key, b->second_key, a->second_key_bytes);
}

static bool grow(wvi_kernel_table *table) {
  const size_t count = table->bucket_count ? 4 * table->bucket_count : 64;
  wvi_loaded_kernel **buckets = calloc(count, sizeof(wvi_loaded_kernel *));
  if (!buckets) return false;
  for (size_t i = 0; i < table->bucket_count; i++) {
    while (table->buckets[i]) {
      wvi_loaded_kernel *moved = table->buckets[i];
      table->buckets[i] = moved->next;
      moved->next = buckets[moved->hash & (count - 1)];
      buckets[moved->hash & (count - 1)] = moved;
    }
  }
  if (!table->buckets) TAILQ_INIT(&table->by_use);
  free(table->buckets);
  table->buckets = buckets;
  table->bucket_count = count;
  return true;
}

#define REMOVED UINT64_MAX

bool wvi_kernel_touch(wvi_loaded_kernel *entry) {
  const uint64_t now = wvi_activity_now();
  uint64_t used = entry->used;
  while (used < now && !atomic_compare_exchange_weak(&entry->used, &used, now)) continue;
  return used != REMOVED;
}

static wvi_loaded_kernel *note_use(wvi_kernel_table *table, wvi_loaded_kernel *entry) {
  (void)wvi_kernel_touch(entry);
  entry->listed = entry->used;
  TAILQ_INSERT_TAIL(&table->by_use, entry, by_use);
  return entry;
}

wvi_loaded_kernel *wvi_kernel_entry(wvi_kernel_table *table, uint64_t hash, const wvi_recipe *recipe) {
  if (table->count == table->bucket_count && !grow(table)) return NULL;
  wvi_loaded_kernel **bucket = &table->buckets[hash & (table->bucket_count - 1)];
  for (wvi_loaded_kernel *k = *bucket; k; k = k->next) {
    if (k->hash != hash || !same_recipe(&k->recipe, recipe)) continue;
    TAILQ_REMOVE(&table->by_use, k, by_use);
    return note_use(table, k);
  }

  const size_t second_at = (recipe->key_bytes + _Alignof(max_align_t) - 1) & -_Alignof(max_align_t);
  wvi_loaded_kernel *added = malloc(sizeof *added + second_at + recipe->second_key_bytes);
  if (!added) return NULL;
  *added = (wvi_loaded_kernel){.next = *bucket, .hash = hash, .holders = 1, .recipe = *recipe};
  if (recipe->key_bytes) added->recipe.key = memcpy(added->keys, recipe->key, recipe->key_bytes);
  if (recipe->second_key_bytes)
    added->recipe.second_key = memcpy(added->keys + second_at, recipe->second_key, recipe->second_key_bytes);
  *bucket = added;
  table->count++;
  return note_use(table, added);
}

wvi_loaded_kernel *wvi_kernel_stalest(wvi_kernel_table *table, uint64_t before) {
  wvi_loaded_kernel *entry = TAILQ_FIRST(&table->by_use);
  /* Those that have been touched since they were listed go to the end first. */
  for (size_t left = table->count; left && entry->used != entry->listed; left--) {
    TAILQ_REMOVE(&table->by_use, entry, by_use);
    TAILQ_INSERT_TAIL(&table->by_use, entry, by_use);
    entry->listed = entry->used;
    entry = TAILQ_FIRST(&table->by_use);
  }
  while (entry && entry->listed >= before) entry = TAILQ_NEXT(entry, by_use);
  return entry;
}

wvi_loaded_kernel *wvi_kernel_remove_stalest(wvi_kernel_table *table, uint64_t before) {
  wvi_loaded_kernel *entry = wvi_kernel_stalest(table, before);
  if (!entry || !atomic_compare_exchange_strong(&entry->used, &(uint64_t){entry->listed}, REMOVED))
    return NULL;
  wvi_loaded_kernel **link = &table->buckets[entry->hash & (table->bucket_count - 1)];
  while (*link != entry) link = &(*link)->next;
  *link = entry->next;
  TAILQ_REMOVE(&table->by_use, entry, by_use);
  table->count--;
  return entry;
}
