#include <stdlib.h>
#include <string.h>

#include "core/plan/planner.h"

/* The lists are kept from one plan to the next, unless a large graph has grown them beyond this. */
#define KEPT_ENTRIES 16384

/* Guarded by the planning lock. */
static wvi_planner planner;

bool wvi_list_grow(void *items, int32_t *capacity, int64_t needed, size_t item_size) {
  const int64_t wanted = 2 * needed + 64;
  void *at = NULL;
  memcpy(&at, items, sizeof at);
  at = wanted <= INT32_MAX ? realloc(at, (size_t)wanted * item_size) : NULL;
  if (!at) return false;
  memcpy(items, &at, sizeof at);
  *capacity = (int32_t)wanted;
  return true;
}

int32_t wvi_entry_slot(wvi_planner *p, wvi_entry *entry) {
  if (entry->slot != WVI_NONE) return entry->slot;
  const size_t bytes = (size_t)entry->node->size * wvi_dtypes[entry->node->dtype].size;
  p->slots.at[p->slots.count] = (wvi_planned_slot){
      .slot = {.device = entry->device, .bytes = bytes, .last_task = WVI_NONE, .spent = true},
      .newest_reader = WVI_NONE};
  return entry->slot = p->slots.count++;
}

static void clear(wvi_planner *p) {
  p->path.count = p->entries.count = p->slots.count = p->groups.count = 0;
  p->maps.count = p->instances.count = p->results.count = 0;
  p->has_copies = false;
  if (p->entries.capacity <= KEPT_ENTRIES && p->path.capacity <= KEPT_ENTRIES) return;
  void *lists[] = {p->path.at, p->entries.at,   p->slots.at,  p->groups.at,
                   p->maps.at, p->instances.at, p->results.at};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) free(lists[i]);
  *p = (wvi_planner){0};
}

wv_status wvi_plan_make(wv_array *const *arrays, size_t count, wvi_plan *plan) {
  plan->blocked = false;
  plan->task_count = plan->slot_count = plan->result_count = 0;
  wvi_arena_start(&plan->arena);

  wvi_planner *p = &planner;
  const char *fusion = getenv("WEAVE_FUSION");
  p->fuse = !fusion || strcmp(fusion, "off") != 0;
  p->plan = plan;
  const bool made = wvi_plan_walk(p, arrays, count) &&
                    (plan->blocked || (wvi_plan_partition(p) && wvi_plan_lower(p) && wvi_plan_lifetimes(p)));
  p->plan = NULL;
  clear(p);
  return made ? WV_OK : WVI_FAIL(WV_ERR_MEMORY, "eval: out of host memory while planning");
}

void wvi_plan_free(wvi_plan *plan) { wvi_arena_free(&plan->arena); }
