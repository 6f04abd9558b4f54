#include "backend/rocm/routines/scatter_source.h"

#include "backend/rocm/device_code.h"
#include "backend/rocm/write/combiner.h"

/* The arguments of any of these kernels beside its operands and its dimensions, at most. */
#define OTHER_ARGUMENT_WORDS 24

/* An even number, and never none. */
static int constant_words(const wvi_combiner *c) { return c ? (wvi_constant_words(c) + 1) / 2 * 2 : 2; }

static const wvi_combiner *combiner_of(const wvi_scatter_params *params) {
  return params->op == WVI_SCATTER_SET ? NULL : wvi_combiner_of(&params->folding);
}

wv_status wvi_scatter_describe(const wvi_scatter_job *job, bool in_runs, wvi_index_space *space,
                               wvi_scatter_key *out_key, wvi_recipe *recipe) {
  const wvi_scatter_params *params = job->params;
  const wvi_combiner *combiner = combiner_of(params);
  *out_key = (wvi_scatter_key){.op = (uint8_t)params->op, .parts = (uint8_t)params->parts};
  int longest = !in_runs ? 1 : !combiner ? 16 : params->parts > 1 ? 4 : 8;
  for (int p = 0; p < params->parts; p++) {
    const wv_dtype table = job->tables.dtypes[p];
    out_key->table_dtypes[p] = (uint8_t)table;
    out_key->update_dtypes[p] = (uint8_t)space->dtypes[WVI_VALUES + p];
    if (longest * wvi_dtypes[table].size > 16) longest = 16 / wvi_dtypes[table].size;
  }
  out_key->run = (uint8_t)wvi_widen_points(space, longest);
  out_key->form = wvi_index_form_of(space, space->operand_count, &((wvi_gpu *)job->device)->card);
  if (!combiner) {
    /* What is only moved is bytes. */
    out_key->run *= wvi_dtypes[job->tables.dtypes[0]].size;
    out_key->table_dtypes[0] = out_key->update_dtypes[0] = WV_UINT8;
  }
  recipe->second_key = combiner;
  recipe->second_key_bytes = combiner ? wvi_combiner_bytes(combiner) : 0;
  const int dim_bytes = out_key->form.wide ? 8 * space->operand_count + 8 : 4 * space->operand_count + 12;
  if (space->rank * dim_bytes + 16 * params->parts + 4 * constant_words(combiner) +
          8 * OTHER_ARGUMENT_WORDS <=
      WVI_MAX_ARGUMENT_BYTES)
    return WV_OK;
  return WVI_FAIL(WV_ERR_SHAPE, "%s: %d axes that do not merge are too many for so large a state",
                  params->base.name, space->rank);
}

void wvi_put_scatter_operands(wvi_arguments *arguments, const wvi_scatter_job *job) {
  const wvi_combiner *combiner = combiner_of(job->params);
  const size_t pointer_bytes = (size_t)job->params->parts * sizeof(char *);
  wvi_put_bytes(arguments, (const void *)job->tables.data, pointer_bytes);
  wvi_put_bytes(arguments, (const void *)&job->space.data[WVI_VALUES], pointer_bytes);
  if (combiner)
    wvi_put_constants(arguments, combiner, job->params->folding.constants);
  else
    wvi_put_bytes(arguments, &(uint64_t){0}, sizeof(uint64_t));
  wvi_finish_arguments(arguments);
}

/* In registers, the runs of a point's parts lie packed one after another, and each starts a word. */
static int first_word(const wvi_scatter_key *key, const uint8_t *dtypes, int part) {
  int words = 0;
  for (int p = 0; p < part; p++) words += wvi_words_for(key->run, dtypes[p]);
  return words;
}

static int run_bytes(const wvi_scatter_key *key, int dtype) { return key->run * wvi_dtypes[dtype].size; }

static void write_load(wvi_text *text, const wvi_scatter_key *key, const uint8_t *dtypes, const char *name,
                       const char *arrays) {
  wvi_line(text, "INLINE void load_%s(const operands *of, const idx *locs, u32 *raw) {", name);
  for (int p = 0; p < key->parts; p++) {
    const int bytes = run_bytes(key, dtypes[p]);
    wvi_line(text, "load_chunk(raw + %d, of->%s[%d] + (i64)locs[%d] * %d, %d);", first_word(key, dtypes, p),
             arrays, p, p, bytes, bytes);
  }
  wvi_line(text, "}");
}

static void write_store(wvi_text *text, const wvi_scatter_key *key) {
  wvi_line(text, "INLINE void store_targets(const operands *of, idx place, const u32 *raw) {");
  for (int p = 0; p < key->parts; p++) {
    const int bytes = run_bytes(key, key->table_dtypes[p]);
    wvi_line(text, "store_chunk(of->tables[%d] + (i64)place * %d, raw + %d, %d);", p, bytes,
             first_word(key, key->table_dtypes, p), bytes);
  }
  wvi_line(text, "}");
}

static void write_unpack(wvi_text *text, const wvi_scatter_key *key, const uint8_t *dtypes,
                         const char *name) {
  wvi_expression parts = {""};
  wvi_line(text, "INLINE fold_state %s_state(const u32 *raw, int i) {", name);
  for (int p = 0; p < key->parts; p++) {
    const wv_dtype from = wvi_dtypes[dtypes[p]].compute, to = wvi_dtypes[key->table_dtypes[p]].compute;
    const wvi_expression part = wvi_format("p%d", p);
    wvi_line(text, "const %s %s = get_%s(raw + %d, i);", wvi_compute_type(dtypes[p]), part.s,
             wvi_storage_type(dtypes[p]), first_word(key, dtypes, p));
    parts = wvi_format("%s%s%s", parts.s, p ? ", " : "",
                       from == to ? part.s : wvi_cast_expression(from, to, part.s).s);
  }
  wvi_line(text, "return fold_make(%s);\n}", parts.s);
}

static void write_pack(wvi_text *text, const wvi_scatter_key *key) {
  wvi_line(text, "INLINE void pack_targets(const fold_state *states, u32 *raw) {");
  for (int p = 0; p < key->parts; p++) {
    const int dtype = key->table_dtypes[p], words = wvi_words_for(key->run, dtype),
              slots = 4 * words / wvi_dtypes[dtype].size;
    wvi_line(text, "%s p%d[%d];", wvi_compute_type(dtype), p, slots);
    wvi_line(text, "UNROLL for (int i = 0; i < %d; i++) p%d[i] = fold_part%d(states[i %% RUN]);", slots, p,
             p);
    wvi_line(text, "UNROLL for (int i = 0; i < %d; i++) raw[%d + i] = word_%s(p%d, i);", words,
             first_word(key, key->table_dtypes, p), wvi_storage_type(dtype), p);
  }
  wvi_line(text, "}");
}

static void write_states(wvi_text *text, const wvi_scatter_key *key, const wvi_combiner *combiner,
                         const wvi_card *card) {
  wvi_used_ops used = {.quick = false};
  wvi_note_steps(&used, combiner->steps, combiner->step_count);
  for (int p = 0; p < key->parts; p++) {
    const wvi_dtype_info *type = &wvi_dtypes[wvi_dtypes[key->update_dtypes[p]].compute];
    used.types[type->compute] = used.types[type->real] = true;
  }
  wvi_write_used_ops(text, card, &used);
  wvi_write_combiner(text, combiner, "fold");
  write_load(text, key, key->table_dtypes, "targets", "tables");
  write_unpack(text, key, key->table_dtypes, "target");
  write_unpack(text, key, key->update_dtypes, "update");
  write_pack(text, key);
  wvi_paste(text, wvi_scatter_states_code);
}

wvi_expression wvi_write_scatter_operands(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card,
                                          const char *how) {
  static const char *const names[] = {"add", "prod", "max", "min", "set", "custom"};
  const wvi_scatter_key *key = recipe->key;
  const wvi_combiner *combiner = recipe->second_key;
  wvi_write_index_space(text, key->form, card);
  wvi_line(text, "#define RUN %d\n#define PARTS %d\n#define REPLACES %d", key->run, key->parts, !combiner);
  wvi_line(text, "#define TARGET_WORDS %d\n#define UPDATE_WORDS %d",
           first_word(key, key->table_dtypes, key->parts), first_word(key, key->update_dtypes, key->parts));
  wvi_line(
      text,
      "typedef struct {\nchar *tables[PARTS];\nconst char *updates[PARTS];\nu32 constants[%d];\n} operands;",
      constant_words(combiner));
  write_load(text, key, key->update_dtypes, "updates", "updates");
  write_store(text, key);
  if (!combiner) return wvi_format("scatter_set_%s_%dB", how, key->run);
  write_states(text, key, combiner, card);
  return wvi_format("scatter_%s_%s_%s_v%d", names[key->op], how, wvi_storage_type(key->table_dtypes[0]),
                    key->run);
}
