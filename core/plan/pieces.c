#include "core/plan/pieces.h"

#include "core/plan/use.h"

/* Each request may cut a group at each seam, so a group's requests times the blocks must be within this. That
 * lets a 3 by 3 stencil read through a pad. */
#define MAX_BLOCK_READS 48

static bool has_few_blocks(wvi_planner *p, const wvi_value *update) {
  const int requests = wvi_count_requests(p, update).in_one_group;
  int blocks = 1;
  for (; update->input_count > 1 && blocks <= WVI_MAX_JOINED; blocks++) update = &p->values.at[update->in[1]];
  return blocks <= WVI_MAX_JOINED && blocks * requests <= MAX_BLOCK_READS;
}

/* An update may overwrite its array, and so must be one launch. A gather has one check for all its indices.
 */
static bool may_cut(const wvi_planner *p, const wvi_group *g) {
  return g->root == WVI_NONE && !g->gathers && p->groups.at[g->first_piece].piece_count < WVI_MAX_JOINED;
}

/* The copy of a use in a new piece. One that is still a request becomes another. */
static int32_t copy_of(wvi_planner *p, int32_t index, int32_t first_copy) {
  if (p->uses.at[index].copy >= first_copy) return p->uses.at[index].copy;
  const int32_t made = p->uses.at[index].copy = p->uses.count++;
  wvi_use *use = &p->uses.at[made];
  *use = p->uses.at[index];
  use->map = p->maps.at[use->map].copy;
  use->copy = 0;
  if (use->settled) return made;
  use->next_request = p->values.at[use->value].requests;
  return p->values.at[use->value].requests = made;
}

static void copy_uses(wvi_planner *p, const wvi_group *from, wvi_group *to) {
  const int32_t first_copy = p->uses.count;
  int32_t *link = &to->uses;
  for (int32_t i = from->uses; i != WVI_NONE; i = p->uses.at[i].next_in_group) {
    wvi_use *use = &p->uses.at[ *link = copy_of(p, i, first_copy)];
    for (int n = wvi_use_inputs(p, use) - 1; n >= 0; n--)
      if (use->in[n] != WVI_NONE) use->in[n] = copy_of(p, use->in[n], first_copy);
    link = &use->next_in_group;
  }
}

static bool cut(wvi_planner *p, int32_t update, int32_t map) {
  const int32_t group = p->maps.at[map].group;
  int32_t maps = WVI_MAPS_PER_USE, uses = 0;
  for (int32_t m = p->groups.at[group].maps; m != WVI_NONE; m = p->maps.at[m].next) maps++;
  for (int32_t u = p->groups.at[group].uses; u != WVI_NONE; u = p->uses.at[u].next_in_group)
    uses += 1 + WVI_MAX_VALUE_INPUTS;
  if (!WVI_RESERVE(p->groups, 1) || !WVI_RESERVE(p->maps, maps) || !WVI_RESERVE(p->uses, uses)) return false;
  wvi_group *g = &p->groups.at[group], *piece = &p->groups.at[p->groups.count];
  *piece = *g;
  g->next_piece = wvi_ask(p, WVI_CUT_AT_SEAM, update, map, 0);
  p->groups.at[g->first_piece].piece_count++;
  copy_uses(p, g, piece);
  return true;
}

/* Cuts a request's group until it lies on one side of the seams, and notes which input it reads there, and
 * through what map. */
static bool aim(wvi_planner *p, int32_t request) {
  const int32_t update = p->uses.at[request].value, map = p->uses.at[request].map;
  int32_t side = WVI_INSIDE;
  while (p->values.at[update].input_count > 1 &&
         (side = wvi_ask(p, WVI_SIDE_OF_REGION, update, map, 0)) == WVI_ACROSS)
    if (!may_cut(p, &p->groups.at[p->maps.at[map].group]) || !cut(p, update, map)) return false;
  if (side == WVI_NONE || !WVI_RESERVE(p->maps, WVI_MAPS_PER_USE)) return false;
  wvi_use *use = &p->uses.at[request];
  use->in[0] = side == WVI_INSIDE ? wvi_ask(p, WVI_MAP_TO_BLOCK, update, map, 0) : map;
  use->in[1] = side == WVI_OUTSIDE;
  return use->in[0] != WVI_NONE;
}

/* Whether no request needs another cut, or false in `*out_possible` if one cannot be served. */
static bool aim_all(wvi_planner *p, const wvi_value *update, bool *out_possible) {
  const int32_t groups = p->groups.count;
  for (int32_t r = update->requests; r != WVI_NONE && *out_possible; r = p->uses.at[r].next_request)
    *out_possible = aim(p, r);
  return groups == p->groups.count;
}

bool wvi_read_blocks(wvi_planner *p, int32_t index) {
  const wvi_value *update = &p->values.at[index];
  bool possible = has_few_blocks(p, update);
  while (possible && !aim_all(p, update, &possible)) continue;
  if (!possible || !WVI_RESERVE(p->uses, wvi_count_requests(p, update).all)) return false;
  for (int32_t r = update->requests; r != WVI_NONE; r = p->uses.at[r].next_request)
    wvi_pass_on(p, r, update->in[p->uses.at[r].in[1]]);
  return true;
}
