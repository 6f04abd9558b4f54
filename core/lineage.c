#include "core/lineage.h"

#include <stdlib.h>

#include "base/list.h"

/* A new lineage replaces a source that has no handle by that source's own sources. Where those are many, it
 * does so only now and then, so that the work for each cut stays about this small. */
#define MANY_SOURCES 1024

typedef struct {
  wvi_lineage *lineage; /* with a reference, unless it is the one that lists this source */
  uint64_t descendants;
  int member;
} source;

struct wvi_lineage {
  _Atomic int64_t references;
  _Atomic int64_t listings; /* those of the references that are other lineages' sources */
  _Atomic uint64_t named;   /* the members that may still have a handle */
  uint64_t number;          /* its sources have no higher one */
  source *sources;
  int32_t source_count, member_count;
  bool unknown;
  atomic_bool is_stale;
  wvi_lineage *next_stale;

  int32_t visit;  /* its place among the visits of the lineage being made */
  int32_t passed; /* the lineages since then that have not taken over its sources */
  /* For a search, and valid in the one with that number: members that are looked for, that have been reached,
   * and that have yet to be followed. */
  uint64_t query, wanted, search, reached, unfollowed;
  wvi_lineage *next; /* among those to follow, or to free */
};

wvi_lineage wvi_unknown_lineage = {.named = UINT64_MAX, .number = UINT64_MAX, .unknown = true};

/* A lineage with members that the new one's descend from. */
typedef struct {
  wvi_lineage *lineage;
  uint64_t reached, replaced, changed;   /* its members */
  uint64_t descendants[WVI_MAX_MEMBERS]; /* of each that is reached */
} visit;

static WVI_LIST(visit) visits;
static WVI_LIST(int32_t) changed_visits;
static uint64_t lineages_made;

/* Lineages that others list, and that have lost a member since. Each has a reference from this stack. */
static _Atomic(wvi_lineage *) stale;

#define EACH_MEMBER(member, set)                                                                             \
  for (uint64_t left = (set), member = 0; left && (member = (uint64_t)__builtin_ctzll(left), true);          \
       left &= left - 1)

static uint64_t bit(int member) { return UINT64_C(1) << member; }

wvi_lineage *wvi_lineage_begin(void) {
  wvi_lineage *lineage = calloc(1, sizeof *lineage);
  if (!lineage) return &wvi_unknown_lineage;
  lineage->number = ++lineages_made;
  return lineage;
}

void wvi_lineage_add_member(wvi_lineage *lineage, wv_array *a) {
  a->lineage = lineage;
  if (lineage == &wvi_unknown_lineage) return;
  a->member = (uint8_t)lineage->member_count++;
  atomic_store_explicit(&lineage->references, lineage->member_count, memory_order_relaxed);
  atomic_store_explicit(&lineage->named, UINT64_MAX, memory_order_relaxed);
}

/* NULL if the host is out of memory. */
static visit *visit_of(const wvi_lineage *made, wvi_lineage *lineage) {
  if (lineage->visit < visits.count && visits.at[lineage->visit].lineage == lineage)
    return &visits.at[lineage->visit];
  if (!WVI_RESERVE(visits, 1)) return NULL;
  visit *v = &visits.at[lineage->visit = visits.count++];
  v->lineage = lineage;
  v->reached = v->changed = 0;
  const bool passes = lineage == made || ++lineage->passed < lineage->source_count / MANY_SOURCES;
  v->replaced = passes ? 0 : ~atomic_load_explicit(&lineage->named, memory_order_relaxed);
  if (!passes) lineage->passed = 0;
  return v;
}

static void reach(wvi_lineage *made, wvi_lineage *lineage, int member, uint64_t descendants) {
  if (made->unknown || !descendants) return;
  visit *v = lineage->unknown || !WVI_RESERVE(changed_visits, 1) ? NULL : visit_of(made, lineage);
  if (!v) {
    made->unknown = true;
    return;
  }
  if (!(v->reached & bit(member))) v->descendants[member] = 0;
  if (!(descendants & ~v->descendants[member])) return;
  v->reached |= bit(member);
  v->descendants[member] |= descendants;
  if (!(v->replaced & bit(member))) return;
  if (!v->changed) changed_visits.at[changed_visits.count++] = lineage->visit;
  v->changed |= bit(member);
}

void wvi_lineage_add_source(wvi_lineage *lineage, const wv_array *a, uint64_t descendants) {
  reach(lineage, a->lineage, a->member, descendants);
}

/* Hands the descendants of members without a handle on to their sources. */
static void replace_unnamed(wvi_lineage *made, int32_t place) {
  const wvi_lineage *lineage = visits.at[place].lineage;
  const uint64_t changed = visits.at[place].changed, replaced = visits.at[place].replaced;
  visits.at[place].changed = 0;
  uint64_t members = 0, descendants = 0; /* neighbouring sources mostly have the same */
  for (const source *s = lineage->sources; s < lineage->sources + lineage->source_count; s++) {
    if (s->lineage == lineage && replaced & bit(s->member)) continue;
    if ((s->descendants & changed) != members) {
      members = s->descendants & changed;
      descendants = 0;
      EACH_MEMBER(member, members) descendants |= visits.at[place].descendants[member];
    }
    reach(made, s->lineage, s->member, descendants);
  }
}

static void list_sources(wvi_lineage *made) {
  size_t count = 0;
  for (const visit *v = visits.at; v < visits.at + visits.count; v++)
    count += (size_t)__builtin_popcountll(v->reached & ~v->replaced);
  if (!count) return;
  made->sources = malloc(count * sizeof *made->sources);
  made->unknown = !made->sources;
  for (const visit *v = visits.at; made->sources && v < visits.at + visits.count; v++) {
    const uint64_t listed = v->reached & ~v->replaced;
    EACH_MEMBER(member, listed)
    made->sources[made->source_count++] = (source){v->lineage, v->descendants[member], (int)member};
    if (v->lineage == made) continue;
    atomic_fetch_add(&v->lineage->references, __builtin_popcountll(listed));
    atomic_fetch_add(&v->lineage->listings, __builtin_popcountll(listed));
  }
}

void wvi_lineage_end(wvi_lineage *lineage) {
  for (int32_t i = 0; i < changed_visits.count; i++) replace_unnamed(lineage, changed_visits.at[i]);
  if (!lineage->unknown) list_sources(lineage);
  WVI_CLEAR(visits);
  WVI_CLEAR(changed_visits);
}

void wvi_lineage_forget(const wv_array *a) {
  wvi_lineage *lineage = a->lineage;
  if (lineage == &wvi_unknown_lineage) return;
  atomic_fetch_and(&lineage->named, ~bit(a->member));
  if (!lineage->listings || atomic_exchange(&lineage->is_stale, true)) return;
  atomic_fetch_add(&lineage->references, 1);
  lineage->next_stale = stale;
  while (!atomic_compare_exchange_weak(&stale, &lineage->next_stale, lineage)) continue;
}

static void drop(wvi_lineage *lineage, wvi_lineage **dead) {
  if (lineage == &wvi_unknown_lineage || atomic_fetch_sub(&lineage->references, 1) != 1) return;
  lineage->next = *dead;
  *dead = lineage;
}

static void drop_sources(const wvi_lineage *lineage, source *sources, int32_t count, wvi_lineage **dead) {
  for (int32_t i = 0; i < count; i++) {
    if (sources[i].lineage == lineage) continue;
    atomic_fetch_sub(&sources[i].lineage->listings, 1);
    drop(sources[i].lineage, dead);
  }
  free(sources);
}

static void bury(wvi_lineage *dead) {
  while (dead) {
    wvi_lineage *lineage = dead;
    dead = lineage->next;
    drop_sources(lineage, lineage->sources, lineage->source_count, &dead);
    free(lineage);
  }
}

void wvi_lineage_leave(const wv_array *a) {
  wvi_lineage *dead = NULL;
  wvi_lineage_forget(a);
  drop(a->lineage, &dead);
  bury(dead);
}

static void list_again(wvi_lineage *lineage, wvi_lineage **dead) {
  source *old = lineage->sources;
  const int32_t count = lineage->source_count;
  lineage->sources = NULL;
  lineage->source_count = 0;
  for (int32_t i = 0; i < count; i++) reach(lineage, old[i].lineage, old[i].member, old[i].descendants);
  wvi_lineage_end(lineage);
  drop_sources(lineage, old, count, dead);
}

void wvi_lineage_tidy(void) {
  for (wvi_lineage *lineage = stale ? atomic_exchange(&stale, NULL) : NULL, *next = NULL; lineage;
       lineage = next) {
    wvi_lineage *dead = NULL;
    next = lineage->next_stale;
    lineage->is_stale = false;
    if (lineage->listings) list_again(lineage, &dead);
    drop(lineage, &dead);
    bury(dead);
  }
}

static uint64_t query, search, oldest_wanted;

void wvi_lineage_look_for(wv_array *const *ancestors, size_t count) {
  query++;
  search++;
  oldest_wanted = UINT64_MAX;
  for (size_t i = 0; i < count; i++) {
    wvi_lineage *lineage = ancestors[i]->lineage;
    if (!lineage) continue;
    if (lineage->query != query) lineage->wanted = 0;
    lineage->query = query;
    lineage->wanted |= bit(ancestors[i]->member);
    if (lineage->number < oldest_wanted) oldest_wanted = lineage->number;
  }
}

static void follow_later(wvi_lineage *lineage, int member, wvi_lineage **stack) {
  if (lineage->number < oldest_wanted && !lineage->unknown) return;
  if (lineage->search != search) lineage->reached = lineage->unfollowed = 0;
  lineage->search = search;
  if (lineage->reached & bit(member)) return;
  if (!lineage->unfollowed) {
    lineage->next = *stack;
    *stack = lineage;
  }
  lineage->reached |= bit(member);
  lineage->unfollowed |= bit(member);
}

/* A search that finds nothing leaves its marks, so that the next one does not go the same ways again. */
bool wvi_lineage_descends(const wv_array *a) {
  wvi_lineage *stack = NULL;
  bool found = false;
  if (a->lineage) follow_later(a->lineage, a->member, &stack);
  while (stack && !found) {
    wvi_lineage *lineage = stack;
    const uint64_t members = lineage->unfollowed;
    stack = lineage->next;
    lineage->unfollowed = 0;
    found = lineage->unknown;
    for (const source *s = lineage->sources; !found && s < lineage->sources + lineage->source_count; s++) {
      if (!(s->descendants & members)) continue;
      found = s->lineage->query == query && s->lineage->wanted & bit(s->member);
      if (s->lineage != lineage) follow_later(s->lineage, s->member, &stack);
    }
  }
  search += found;
  return found;
}
