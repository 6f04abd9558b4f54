#include "core/transforms/checkpoint.h"

#include "core/ops/composite.h"
#include "core/transforms/custom.h"
#include "core/transforms/rebuild.h"

wv_array *wv_checkpoint(wv_scope *s, wv_array *output, wv_array *const *inputs, size_t count) {
  wv_array *out = wvi_annotate((wvi_call){s, "checkpoint"}, output, inputs, count);
  if (!wvi_is_error(out)) out->op = WVI_CHECKPOINT;
  return out;
}

wv_array *wvi_barrier(wvi_call call, wv_array *a) {
  wv_array *out = wvi_annotate(call, a, NULL, 0);
  if (!wvi_is_error(out)) out->op = WVI_BARRIER;
  return out;
}

typedef struct {
  wvi_call call;
  const wvi_tape *tape;
  wvi_recomputed *list;
  int32_t checkpoint;
  int32_t lowest; /* the first place of its inputs, before which nothing depends on them */
} copier;

static wv_array *value_of(const copier *c, int32_t place) {
  return c->list[place].copy ? c->list[place].copy : c->tape->records.at[place].node;
}

/* Has the copies read a record as it is. Returns NULL, or an error. */
static wv_array *start_from(const copier *c, int32_t place) {
  wvi_recomputed *r = &c->list[place];
  r->visitor = c->checkpoint;
  r->is_new = !wvi_is_exact_scalar(c->tape->records.at[place].node);
  if (!r->is_new) return NULL;
  /* An evaluation of the loss alone keeps what lazy work reads, unless that is a move. */
  while (!c->list[place].copy && c->tape->records.at[place].input_count &&
         wvi_has_role(c->tape->records.at[place].node, WVI_CHECKPOINT))
    place = wvi_input_place(c->tape, &c->tape->records.at[place], 0);
  wvi_scope_move(c->call.scope, value_of(c, place)->device);
  r->barrier = wvi_barrier(c->call, value_of(c, place));
  return wvi_is_error(r->barrier) ? r->barrier : NULL;
}

/* Copies a record whose inputs have been visited, if any of those is new. Returns NULL, or an error. */
static wv_array *copy_record(const copier *c, int32_t place) {
  const wvi_record *record = &c->tape->records.at[place];
  wv_array *node = record->node, *in[WVI_MAX_ROUTINE_INPUTS];
  wvi_recomputed *r = &c->list[place];
  r->visitor = c->checkpoint;
  r->is_new = false;
  for (int i = 0; i < record->input_count && node->kind != WVI_NODE_CONSTANT; i++) {
    const int32_t input = wvi_input_place(c->tape, record, i);
    r->is_new |= c->list[input].visitor == c->checkpoint && c->list[input].is_new;
    in[i] = wvi_recomputed_value(&c->list[input], c->tape->records.at[input].node, true);
  }
  if (!r->is_new) return NULL;
  /* These are in memory anyway, and a callback must not run twice. */
  if (record->is_stored || (wvi_descriptor_of(node) && wvi_descriptor_of(node)->abandon))
    return start_from(c, place);
  wvi_scope_move(c->call.scope, node->device);
  r->barrier = NULL;
  r->copy = node->kind == WVI_NODE_COMPOSITE
                ? wvi_write_out(c->call, node, in)
                : wvi_rebuild(c->call, node, in, record->input_count, WVI_SAME_SHAPE);
  return wvi_is_error(r->copy) ? r->copy : NULL;
}

static bool is_due(const copier *c, int32_t place) {
  return place > c->lowest && c->list[place].visitor != c->checkpoint;
}

/* Goes through the past of a record, inputs first. Returns NULL, or an error. */
static wv_array *copy_past(const copier *c, int32_t place) {
  WVI_LIST(int32_t) path = {0};
  wv_array *error = NULL;
  while (!error && is_due(c, place)) {
    const wvi_record *record = &c->tape->records.at[place];
    int next = 0;
    while (next < record->input_count && !is_due(c, wvi_input_place(c->tape, record, next))) next++;
    if (next == record->input_count) {
      error = copy_record(c, place);
      if (path.count) place = path.at[--path.count];
    } else if (WVI_RESERVE(path, 1)) {
      path.at[path.count++] = place;
      place = wvi_input_place(c->tape, record, next);
    } else {
      error = wvi_call_failed(c->call, WVI_NO_HOST_MEMORY());
    }
  }
  free(path.at);
  return error;
}

wv_array *wvi_recompute(wvi_call call, const wvi_tape *tape, int32_t checkpoint, wvi_recomputed *list) {
  const wvi_record *record = &tape->records.at[checkpoint];
  copier c = {call, tape, list, checkpoint, checkpoint};
  wv_array *error = NULL;
  for (int i = 1; i < record->input_count && !error; i++) {
    const int32_t input = wvi_input_place(tape, record, i);
    if (input < c.lowest) c.lowest = input;
    error = start_from(&c, input);
  }
  return error ? error : copy_past(&c, wvi_input_place(tape, record, 0));
}
