#include "core/ops/composite.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SIZE 65536

/* A body pays only if it is used again, which is unlikely in a scope of fewer arrays. */
#define LEAST_SCOPE 16

/* A decoder's layer has about ten. */
#define KEPT_BODIES 16

typedef struct {
  wvi_params base;
  wvi_builder *formula;
  wvi_options options;
} composite_params;

/* The nodes are the scope's own. */
typedef struct {
  composite_params *params;
  wv_array *placeholders[WVI_MAX_ARGUMENTS], *result;
} body;

typedef struct {
  wvi_scoped base;
  body bodies[KEPT_BODIES];
  int oldest;
} body_cache;

static void free_cache(wvi_scoped *object) {
  body_cache *cache = (body_cache *)object;
  for (int i = 0; i < KEPT_BODIES; i++) wvi_params_release((wvi_params *)cache->bodies[i].params);
  free(cache);
}

/* NULL if the host is out of memory. */
static body_cache *cache_of(wv_scope *s) {
  body_cache *cache = (body_cache *)wvi_scope_find(s, free_cache);
  if (cache || !(cache = calloc(1, sizeof *cache))) return cache;
  cache->base.free = free_cache;
  if (wvi_scope_own(s, &cache->base)) return cache;
  free(cache);
  return NULL;
}

static bool serves(const body *b, wvi_call call, const composite_params *wanted, wv_array *const *arrays,
                   size_t count) {
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): -0 and +0 are different options */
  bool same = b->params && memcmp(&b->params->options, &wanted->options, sizeof wanted->options) == 0 &&
              b->params->formula == wanted->formula && b->params->base.name == call.name &&
              b->result->device == wvi_scope_device(call.scope);
  for (size_t i = 0; same && i < count; i++)
    same = b->placeholders[i]->dtype == arrays[i]->dtype &&
           wvi_has_shape(b->placeholders[i], arrays[i]->rank, wvi_shape(arrays[i]));
  return same;
}

/* Its result may be an error, and it then has no parameters. */
static body build(wvi_call call, const composite_params *wanted, wv_array *const *arrays, size_t count) {
  body b = {.params = NULL};
  const size_t first = wvi_scope_size(call.scope);
  for (size_t i = 0; i < count; i++) {
    const wv_array *a = arrays[i];
    b.result = b.placeholders[i] =
        wvi_node(call.scope, WVI_NODE_PLACEHOLDER, (wv_dtype)a->dtype, a->rank, wvi_shape(a), NULL, 0);
    if (wvi_is_error(b.result)) return b;
    b.result->output_number = (uint8_t)i;
  }
  b.result = wanted->formula(call, b.placeholders, wanted->options);
  if (wvi_is_error(b.result)) return b;
  wvi_scope_mark_body(call.scope, first);
  b.params = wvi_params_create(sizeof *b.params, call.name);
  if (!b.params) return (body){.result = wvi_call_failed(call, WVI_NO_HOST_MEMORY())};
  b.params->formula = wanted->formula;
  b.params->options = wanted->options;
  return b;
}

static wv_array *node_of(wvi_call call, const body *b, wv_array *const *arrays, size_t count) {
  wv_array *inputs[WVI_MAX_ARGUMENTS + 1];
  memcpy((void *)inputs, (const void *)arrays, count * sizeof(wv_array *));
  const wv_array *like = inputs[count] = b->result;
  wv_array *out = wvi_node(call.scope, WVI_NODE_COMPOSITE, (wv_dtype)like->dtype, like->rank, wvi_shape(like),
                           inputs, (int)count + 1);
  if (wvi_is_error(out)) return out;
  out->params = wvi_params_retain(&b->params->base);
  out->has_params = true;
  return out;
}

wv_array *wvi_composite(wvi_call call, wvi_builder *formula, wvi_options options, int64_t size,
                        wv_array *const *arrays, size_t count) {
  WVI_CHECK_LIST(call, arrays, count);
  /* A formula may look at the value of a scalar that has not been rounded. */
  bool is_plain = size > 0 && size <= MAX_SIZE && wvi_scope_size(call.scope) >= LEAST_SCOPE;
  for (size_t i = 0; i < count; i++) is_plain &= !arrays[i]->unrounded && !arrays[i]->weak;
  if (!is_plain) return formula(call, arrays, options);
  body_cache *cache = cache_of(call.scope);
  if (!cache) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  const composite_params wanted = {.formula = formula, .options = options};
  for (const body *b = cache->bodies; b < cache->bodies + KEPT_BODIES; b++)
    if (serves(b, call, &wanted, arrays, count)) return node_of(call, b, arrays, count);
  const body made = build(call, &wanted, arrays, count);
  if (!made.params) return made.result;
  wvi_params_release((wvi_params *)cache->bodies[cache->oldest].params);
  cache->bodies[cache->oldest] = made;
  cache->oldest = (cache->oldest + 1) % KEPT_BODIES;
  return node_of(call, &made, arrays, count);
}

wv_array *wvi_write_out(wvi_call call, const wv_array *composite, wv_array *const *arrays) {
  const composite_params *params = (const composite_params *)composite->params;
  return params->formula((wvi_call){call.scope, params->base.name}, arrays, params->options);
}
