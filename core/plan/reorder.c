/* An update can overwrite its array only once everything has read that. A walk from the results may come to a
 * reader after the update, depending on nothing but the order of the results. The nodes are then put in the
 * order in which the program made them, in which an eager library would have run them. So are those of a
 * gradient with checkpoints, which must be done with one layer before it computes the next again. */
#include <stdlib.h>

#include "core/plan/planner.h"

/* The walk may also follow one array through all the steps of a loop, and only then another that reads it in
 * each. Every step would wait in memory. */
#define MANY_STRAGGLERS 16

/* Whether a node reads an array, or a view of one, that a node before it has updated. */
static bool has_late_reader(wvi_planner *p) {
  for (int32_t place = 0; place < p->nodes.count; place++) {
    wvi_listed *listed = &p->nodes.at[place];
    const wv_array *node = listed->node;
    listed->base = place;
    if (!(listed->facts & WVI_READS_INPUTS)) continue;
    for (int i = 0; i < node->input_count; i++)
      if (p->nodes.at[p->nodes.at[node->inputs[i]->place].base].is_updated) return true;
    if (node->kind == WVI_NODE_VIEW) listed->base = p->nodes.at[node->inputs[0]->place].base;
    const int updated = wvi_updated_input(node);
    if (updated != WVI_NONE) p->nodes.at[p->nodes.at[node->inputs[updated]->place].base].is_updated = true;
  }
  return false;
}

typedef struct {
  uint64_t turn;
  int32_t place;
} ticket;

/* A stable radix sort, by the bytes in which the turns differ. Returns whichever list then has the tickets.
 */
static ticket *sort_by_turn(ticket *from, ticket *to, int32_t count, uint64_t latest) {
  for (int shift = 0; shift < 64 && latest >> shift; shift += 8) {
    int32_t starts[257] = {0};
    for (int32_t i = 0; i < count; i++) starts[(from[i].turn >> shift & 255) + 1]++;
    for (int digit = 1; digit < 256 && (uint64_t)digit <= latest >> shift; digit++)
      starts[digit] += starts[digit - 1];
    for (int32_t i = 0; i < count; i++) to[starts[from[i].turn >> shift & 255]++] = from[i];
    ticket *const sorted = to;
    to = from, from = sorted;
  }
  return from;
}

/* What is stored keeps its order, so that a loop's form does not depend on when that was made. A view comes
 * straight after its base, so that it can be saved before any update. Returns the latest turn. */
static uint64_t give_turns(const wvi_planner *p, ticket *tickets) {
  uint64_t first = UINT64_MAX, latest = 0;
  for (const wvi_listed *listed = p->nodes.at; listed < p->nodes.at + p->nodes.count; listed++)
    if (!listed->node->buffer && listed->node->serial < first) first = listed->node->serial;
  for (int32_t place = 0; place < p->nodes.count; place++) {
    const wv_array *node = p->nodes.at[place].node;
    const bool is_view = node->kind == WVI_NODE_VIEW && p->nodes.at[place].facts & WVI_READS_INPUTS;
    const uint64_t turn = node->buffer || node->in_body ? 0
                          : is_view                     ? tickets[node->inputs[0]->place].turn
                                                        : 1 + node->serial - first;
    tickets[place] = (ticket){turn, place};
    if (turn > latest) latest = turn;
  }
  return latest;
}

bool wvi_put_readers_first(wvi_planner *p) {
  if (!p->graph.has_barriers && p->graph.stragglers < MANY_STRAGGLERS &&
      !(p->graph.has_updates && has_late_reader(p)))
    return true;
  const int32_t count = p->nodes.count;
  ticket *tickets = calloc(2 * (size_t)count, sizeof *tickets);
  if (!tickets) return false;
  const ticket *sorted = sort_by_turn(tickets, tickets + count, count, give_turns(p, tickets));
  for (int32_t place = 0; place < count; place++) p->nodes.at[sorted[place].place].node->place = place;
  free(tickets);
  for (int32_t place = 0; place < count; place++)
    for (wvi_listed *here = &p->nodes.at[place]; here->node->place != place;) {
      const wvi_listed moving = *here;
      *here = p->nodes.at[moving.node->place];
      p->nodes.at[moving.node->place] = moving;
    }
  return true;
}
