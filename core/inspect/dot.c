/* A plan as Graphviz. A value is drawn in each kernel that computes it, and filled where it gets into memory.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/float_environment.h"
#include "core/dims.h"
#include "core/lock.h"
#include "core/plan/use.h"

typedef struct {
  wv_array *const *arrays;
  size_t count;
  FILE *out;
  bool cut_short; /* a stream in memory that cannot grow sets no error */
  const wvi_planner *p;
  struct {
    int32_t home;  /* the group that writes it, or WVI_NONE */
    int32_t drawn; /* the last group that it was drawn in */
  } * values;
  int32_t *first_in_slot; /* a value */
} picture;

#define SAY(pic, ...) ((pic)->cut_short |= fprintf((pic)->out, __VA_ARGS__) < 0)

#define IN_MEMORY "style=\"rounded,filled\", fillcolor=\"#cfe2f3\""

/* A node of the picture: a value within a group, or outside any. */
typedef struct {
  char text[32];
} node_name;

static node_name name_in(int32_t value, int32_t group) {
  node_name name;
  (void)snprintf(name.text, sizeof name.text, "v%d_%d", value, group + 1);
  return name;
}

static node_name name_at_home(const picture *pic, int32_t value) {
  return name_in(value, pic->values[value].home);
}

static void draw_edge(picture *pic, node_name from, node_name to, const char *attributes) {
  SAY(pic, "  %s -> %s%s;\n", from.text, to.text, attributes);
}

static const char *title_of(const wvi_value *value) {
  switch ((wvi_value_kind)value->kind) {
  case WVI_VALUE_EMPTY: return "empty";
  case WVI_VALUE_MEMORY: return value->node->buffer ? "array" : "view as";
  case WVI_VALUE_CONSTANT: return "full";
  case WVI_VALUE_RANGE: return "arange";
  case WVI_VALUE_VIEW: return "view";
  case WVI_VALUE_COPY: return "copy";
  case WVI_VALUE_UPDATE: return "update";
  case WVI_VALUE_OUTPUT: return "output";
  case WVI_VALUE_ROUTINE: return value->node->params->name;
  default: return wvi_ops[value->op].name;
  }
}

/* A user may have named the op. */
static void draw_value(picture *pic, node_name name, const char *title, const wv_array *node,
                       bool in_memory) {
  SAY(pic, "  %s [label=\"", name.text);
  for (; *title; title++) SAY(pic, "%s%c", strchr("\"\\", *title) ? "\\" : "", *title);
  if (!node->output_count)
    SAY(pic, "\\n%s %s", wv_dtype_name(node->dtype), wvi_dims_format(node->rank, wvi_shape(node)).text);
  SAY(pic, "\"%s];\n", in_memory ? ", " IN_MEMORY : "");
}

/* With a decimal point, whatever the locale has in its place. */
static void say_number(picture *pic, double value, bool with_sign) {
  static const char plain[] = "+-0123456789aefin";
  char text[64];
  (void)snprintf(text, sizeof text, with_sign ? "%+g" : "%g", value);
  const size_t whole = strspn(text, plain), point = strcspn(text + whole, plain);
  SAY(pic, "%.*s%s%s", (int)whole, text, point ? "." : "", text + whole + point);
}

static void draw_constant(picture *pic, const wv_array *node, node_name reader, int input) {
  SAY(pic, "  %s_%d [shape=plain, label=\"", reader.text, input);
  if (node->kind == WVI_NODE_CONSTANT) {
    const wvi_scalar value = wvi_scalar_cast(node->constant, wvi_constant_dtype(node), WV_COMPLEX128);
    say_number(pic, value.c128[0], false);
    if (value.c128[1] != 0) {
      say_number(pic, value.c128[1], true);
      SAY(pic, "j");
    }
  } else {
    SAY(pic, "identity");
  }
  SAY(pic, "\"];\n  %s_%d -> %s;\n", reader.text, input, reader.text);
}

#define EACH_USE(p, group, i)                                                                                \
  for (const wvi_use *i = use_at(p, (p)->groups.at[group].uses); i; i = use_at(p, i->next_in_group))

static const wvi_use *use_at(const wvi_planner *p, int32_t index) {
  return index == WVI_NONE ? NULL : &p->uses.at[index];
}

/* The launches before a task's, and its own. */
static int32_t launch_number(const wvi_plan *plan, const wvi_task *task) {
  int32_t number = 1;
  for (int32_t t = 0; plan->order[t] != task; t++) number += !wvi_joins(plan->order[t + 1]);
  return number;
}

static void draw_box(picture *pic, int32_t group) {
  static const char *const kinds[] = {
      [WVI_TASK_KERNEL] = "kernel", [WVI_TASK_ROUTINE] = "routine", [WVI_TASK_COPY] = "copy"};
  const wvi_planner *p = pic->p;
  const wvi_task *task = wvi_task_of(p, group);
  bool in_place = false;
  for (int i = 0; i < task->binding_count; i++) in_place |= task->bindings[i].overwrites != WVI_NONE;
  SAY(pic, "  subgraph cluster_%d {\n  label=\"%d: %s %s %s%s\"; style=%s;\n", p->groups.count - group,
      launch_number(p->plan, task), kinds[task->kind], task->kind == WVI_TASK_COPY ? "to" : "on",
      task->device->name, in_place ? ", in place" : "", task->kind == WVI_TASK_KERNEL ? "solid" : "dashed");
  if (task->kind != WVI_TASK_KERNEL) {
    const int32_t root = p->groups.at[group].root;
    const int outputs = p->values.at[root].node->output_count;
    for (int32_t i = root; i <= root + outputs; i++) {
      pic->values[i].home = group;
      draw_value(pic, name_in(i, group), title_of(&p->values.at[i]), p->values.at[i].node,
                 i > root || !outputs);
    }
  }
  EACH_USE(p, group, use) {
    if (!use->computed || pic->values[use->value].drawn == group) continue;
    pic->values[use->value].drawn = group;
    const wvi_value *value = &p->values.at[use->value];
    const node_name name = name_in(use->value, group);
    draw_value(pic, name, title_of(value), value->node, pic->values[use->value].home == group);
    for (int i = 0; i < value->input_count && !wvi_only_moves(value); i++)
      if (p->values.at[value->in[i]].kind == WVI_VALUE_CONSTANT)
        draw_constant(pic, p->values.at[value->in[i]].node, name, i);
  }
  SAY(pic, "  }\n");
}

static void draw_root_edges(picture *pic, int32_t group) {
  const wvi_planner *p = pic->p;
  const int32_t index = p->groups.at[group].root;
  const wvi_value *root = &p->values.at[index];
  const int first = root->kind == WVI_VALUE_UPDATE; /* its values are a use */
  for (int i = first; i < root->input_count; i++)
    draw_edge(pic, name_at_home(pic, wvi_input_of(p, root, i)), name_in(index, group),
              i == first && wvi_initial_value(p, root) ? " [style=dashed]" : "");
  for (int i = 1; i <= root->node->output_count; i++)
    draw_edge(pic, name_in(index, group), name_in(index + i, group), "");
}

/* An edge written inside a box would pull both its ends into it. */
static void draw_edges(picture *pic, int32_t group) {
  const wvi_planner *p = pic->p;
  if (p->groups.at[group].root != WVI_NONE) draw_root_edges(pic, group);
  EACH_USE(p, group, use) {
    const int inputs = use->partial_sum ? 1 : wvi_use_inputs(p, use);
    for (int i = 0; i < inputs; i++) {
      const wvi_use *input = use_at(p, use->in[i]);
      if (input)
        draw_edge(pic, input->computed ? name_in(input->value, group) : name_at_home(pic, input->value),
                  name_in(use->value, group), "");
    }
  }
}

/* What is in memory without any work: stored arrays, and views that share memory. */
static void draw_given(picture *pic, int32_t index) {
  const wvi_value *value = &pic->p->values.at[index];
  if (value->slot != WVI_NONE && pic->first_in_slot[value->slot] == WVI_NONE)
    pic->first_in_slot[value->slot] = index;
  if (value->kind != WVI_VALUE_MEMORY && value->kind != WVI_VALUE_EMPTY && !value->aliased) return;
  const int32_t base = value->aliased            ? value->in[0]
                       : value->slot == WVI_NONE ? index
                                                 : pic->first_in_slot[value->slot];
  draw_value(pic, name_in(index, WVI_NONE), title_of(value), value->node, base == index);
  if (base != index) draw_edge(pic, name_at_home(pic, base), name_in(index, WVI_NONE), "");
}

static void draw_result(picture *pic, size_t number) {
  const wv_array *a = pic->arrays[number];
  const wvi_planner *p = pic->p;
  node_name name;
  (void)snprintf(name.text, sizeof name.text, "result%zu", number);
  if (a->buffer) {
    draw_value(pic, name, name.text, a, true);
    return;
  }
  SAY(pic, "  %s [shape=plain, label=\"result %zu\"];\n", name.text, number);
  draw_edge(pic, name_at_home(pic, p->nodes.at[a->place].value), name, "");
}

static void find_homes(picture *pic) {
  const wvi_planner *p = pic->p;
  for (int32_t i = 0; i < p->values.count; i++) pic->values[i].home = pic->values[i].drawn = WVI_NONE;
  for (int32_t i = 0; i < p->slots.count; i++) pic->first_in_slot[i] = WVI_NONE;
  for (int32_t group = 0; group < p->groups.count; group++) {
    if (p->groups.at[group].root != WVI_NONE) pic->values[p->groups.at[group].root].home = group;
    EACH_USE(p, group, use) if (use->stored) pic->values[use->value].home = group;
  }
}

static bool draw(const wvi_planner *p, void *argument) {
  picture *pic = argument;
  pic->p = p;
  pic->values = calloc((size_t)p->values.count + 1, sizeof *pic->values);
  pic->first_in_slot = malloc(((size_t)p->slots.count + 1) * sizeof *pic->first_in_slot);
  if (!pic->values || !pic->first_in_slot) return false;
  find_homes(pic);
  SAY(pic, "strict digraph weave {\n"
           "  rankdir=LR; ranksep=0.2; fontname=Helvetica; fontsize=11; labeljust=l; color=\"#cc6600\";\n"
           "  node [shape=box, style=rounded, fontname=Helvetica, fontsize=10, height=0.3];\n"
           "  edge [arrowsize=0.6];\n");
  for (int32_t group = p->groups.count - 1; group >= 0; group--) draw_box(pic, group);
  for (int32_t i = 0; i < p->values.count; i++) draw_given(pic, i);
  for (int32_t group = p->groups.count - 1; group >= 0; group--) draw_edges(pic, group);
  for (size_t i = 0; i < pic->count; i++) draw_result(pic, i);
  SAY(pic, "}\n");
  return true;
}

/* The text is made in memory, since the planning lock must not wait for a file. */
wv_status wv_write_dot(wv_array *const *arrays, size_t count, FILE *out) {
  WVI_DEFAULT_FLOATS;
  if (!out) return WVI_FAIL(WV_ERR_ARGUMENT, "write_dot: the file is NULL");
  if (!arrays && count) return WVI_FAIL(WV_ERR_ARGUMENT, "write_dot: the list of %zu arrays is NULL", count);
  for (size_t i = 0; i < count; i++) WVI_TRY(wvi_array_check("write_dot", arrays[i]));
  char *text = NULL;
  size_t length = 0;
  picture pic = {.arrays = arrays, .count = count, .out = open_memstream(&text, &length)};
  if (!pic.out) return WVI_NO_HOST_MEMORY();
  wvi_lock();
  bool drawn = wvi_plan_inspect(arrays, count, draw, &pic);
  wvi_unlock();
  drawn &= !pic.cut_short;
  drawn &= fclose(pic.out) == 0 && text;
  wv_status status = WV_OK;
  if (!drawn)
    status = WVI_NO_HOST_MEMORY();
  else if (fwrite(text, 1, length, out) != length || fflush(out) != 0)
    status = WVI_FAIL(WV_ERR_IO, "write_dot: cannot write: %s", strerror(errno));
  free(pic.values);
  free(pic.first_in_slot);
  free(text);
  return status;
}
