/* Loads a GGUF file, or all the parts of a split one. Every header is checked before any data is read. */
#include <stdio.h>
#include <stdlib.h>

#include "core/io/gguf/header.h"
#include "core/io/path.h"
#include "core/ops/quantize.h"

/* The first part has the model's metadata. Each has these keys, which do not go into the dictionary. */
#define SPLIT_NUMBER "split.no"
#define SPLIT_COUNT "split.count"
#define SPLIT_TENSORS "split.tensors.count"
#define PART_ENDING "-%05zu-of-%05zu.gguf"
#define MAX_PARTS 65535

typedef struct part {
  wvi_source *source; /* `own`, but for the first */
  wvi_source own;
  wvi_gguf_header header;
  struct part *next;
  char name[]; /* of its file, for messages */
} part;

static double number_at(const part *p, const char *key, double otherwise) {
  const wvi_named *item = wvi_names_find(&p->header.metadata, key);
  double number = 0;
  return item && wvi_metadata_number(item->value, &number) ? number : otherwise;
}

static wv_status about_part(const part *p, wv_status status) {
  return p->source == &p->own ? wvi_about(p->name, status) : status;
}

static wv_status read_part_header(part *p, size_t number, size_t count) {
  WVI_TRY(wvi_gguf_read_header(p->source, &p->header));
  if (number_at(p, SPLIT_NUMBER, -1) == (double)number && number_at(p, SPLIT_COUNT, 0) == (double)count)
    return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "it is not part %zu of %zu", number + 1, count);
}

/* Their paths differ from the first one's only in the number. */
static wv_status open_other_parts(const char *first_path, part *last, size_t count) {
  char ending[64], path[PATH_MAX + sizeof ending];
  const size_t length = strlen(first_path),
               tail = (size_t)snprintf(ending, sizeof ending, PART_ENDING, (size_t)1, count);
  if (length < tail || length >= PATH_MAX || strcmp(first_path + length - tail, ending) != 0)
    return WVI_FAIL(WV_ERR_FORMAT, "it is the first of %zu parts, so its name should end in %s", count,
                    ending);
  memcpy(path, first_path, length - tail);
  for (size_t number = 1; number < count; number++) {
    (void)snprintf(path + length - tail, sizeof ending, PART_ENDING, number + 1, count);
    const char *name = wvi_path_name(path);
    last = last->next = calloc(1, sizeof *last + strlen(name) + 1);
    if (!last) return WVI_NO_HOST_MEMORY();
    memcpy(last->name, name, strlen(name) + 1);
    WVI_TRY(wvi_about(name, wvi_source_open(path, &last->own)));
    last->source = &last->own;
    WVI_TRY(about_part(last, read_part_header(last, number, count)));
  }
  return WV_OK;
}

static wv_status read_headers(const wvi_load *load, part *first) {
  WVI_TRY(wvi_gguf_read_header(first->source, &first->header));
  const double count = number_at(first, SPLIT_COUNT, 1), number = number_at(first, SPLIT_NUMBER, 0);
  if (count <= 1) return WV_OK;
  if (!(count <= MAX_PARTS)) return WVI_FAIL(WV_ERR_FORMAT, "it claims %g parts", count);
  if (number != 0)
    return WVI_FAIL(WV_ERR_FORMAT, "it is part %g of %g; load the first, which brings the others", number + 1,
                    count);
  WVI_TRY(open_other_parts(load->path, first, (size_t)count));
  double tensors = 0;
  for (const part *p = first; p; p = p->next) tensors += (double)p->header.tensors.count;
  const double claimed = number_at(first, SPLIT_TENSORS, tensors);
  if (tensors == claimed) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "the parts have %g tensors, not %g", tensors, claimed);
}

static void keep_value(void *value) { (void)value; }

/* Gives each wanted tensor its place in the dictionary, with no array yet. `seen` has those of earlier parts.
 */
static wv_status name_entries(const wvi_load *load, const part *p, wvi_names *seen) {
  for (size_t i = 0; i < p->header.tensors.count; i++) {
    const char *name = p->header.tensors.items[i]->name;
    wvi_named *item = NULL;
    if (wvi_names_find(seen, name))
      return WVI_FAIL(WV_ERR_FORMAT, "'%.256s' is in an earlier part too", name);
    if (p->next) WVI_TRY(wvi_names_add(seen, name, &item));
    if (wvi_load_wants(load, name)) WVI_TRY(wvi_names_add(&load->dict->arrays, name, &item));
  }
  return WV_OK;
}

/* Replaces an entry's bytes with their lazy values. */
static wv_status dequantize_entry(const wvi_load *load, wvi_named *item, wv_quantization format) {
  const wvi_call call = {wvi_scope_open_on(load->device), "dequantize"};
  wv_array *bytes = item->value;
  item->value = wv_retain(wvi_dequantize(call, bytes, format, WV_FLOAT32, NULL));
  wv_release(bytes);
  return wv_scope_close(call.scope);
}

static wv_status read_tensor(const wvi_load *load, wvi_batch *batch, wvi_source *source,
                             const wvi_gguf_tensor *t) {
  wvi_named *item = wvi_names_find(&load->dict->arrays, t->name);
  const wvi_gguf_type *type = wvi_gguf_type_numbered(t->type);
  if (t->end > t->begin) WVI_TRY(wvi_source_skip(source, t->begin - source->position, "the data"));
  if (item && type->kind != WVI_LACKING) {
    const wvi_file_layout layout = {.dtype = type->kind == WVI_PLAIN ? (wv_dtype)type->as : WV_UINT8,
                                    .shape = t->shape};
    wv_array *a = NULL;
    WVI_TRY(wvi_batch_add(batch, source, &layout, &a));
    item->value = a;
    return type->kind == WVI_PLAIN ? WV_OK : dequantize_entry(load, item, (wv_quantization)type->as);
  }
  if (item) {
    if (type->name)
      wvi_set_error("the type %s is not supported", type->name);
    else
      wvi_set_error("the type %u is not known", t->type);
    WVI_TRY(wvi_load_error_entry(load, t->name, WV_ERR_DTYPE));
  }
  return wvi_source_skip(source, t->end - t->begin, "the data");
}

/* A file may lack the padding at its end, but the writer of a pipe would fail if that were not taken. */
static wv_status take_padding(const part *p) {
  size_t alignment = 0, got = 1;
  WVI_TRY(wvi_gguf_alignment(&p->header.metadata, WV_ERR_FORMAT, &alignment));
  char scrap[1024];
  for (size_t left; got && (left = -p->source->position & (alignment - 1));)
    WVI_TRY(wvi_source_read_some(p->source, scrap, left < sizeof scrap ? left : sizeof scrap, &got));
  return WV_OK;
}

static wv_status read_data(const wvi_load *load, const part *p) {
  const wvi_gguf_tensor **order = wvi_gguf_in_file_order(&p->header);
  if (!order) return WVI_NO_HOST_MEMORY();
  wvi_batch batch = {.device = load->device};
  wv_status status = WV_OK;
  for (size_t i = 0; order[i] && status == WV_OK; i++)
    status = wvi_about_entry(order[i]->name, read_tensor(load, &batch, p->source, order[i]));
  free((void *)order);
  WVI_TRY(wvi_batch_finish(&batch, status));
  return p->source->random_access ? WV_OK : take_padding(p);
}

static wv_status read_parts(const wvi_load *load, part *first) {
  WVI_TRY(read_headers(load, first));
  wvi_names seen = {0};
  wv_status status = WV_OK;
  for (const part *p = first; p && status == WV_OK; p = p->next)
    status = about_part(p, name_entries(load, p, &seen));
  wvi_names_clear(&seen, keep_value);
  WVI_TRY(status);
  for (const part *p = first; p; p = p->next) WVI_TRY(about_part(p, read_data(load, p)));
  load->dict->metadata = first->header.metadata;
  first->header.metadata = (wvi_names){0};
  static const char *const split_keys[] = {SPLIT_NUMBER, SPLIT_COUNT, SPLIT_TENSORS};
  for (int i = 0; i < 3; i++) free(wvi_names_remove(&load->dict->metadata, split_keys[i]));
  return WV_OK;
}

static wv_status read_file(const wvi_load *load, wvi_source *source) {
  part first = {.source = source};
  const wv_status status = read_parts(load, &first);
  wvi_gguf_free_header(&first.header);
  for (part *p = first.next, *next; p; p = next) {
    next = p->next;
    if (p->source) wvi_source_close(p->source);
    wvi_gguf_free_header(&p->header);
    free(p);
  }
  return status;
}

wv_dict *wv_load_gguf(wv_scope *s, const char *path, const wv_load_options *options) {
  return wvi_load_dict(s, "load_gguf", path, options, read_file);
}
