/* Parses and checks a GGUF header. Its length is not stated, and a pipe cannot take bytes back, so only those
 * are fetched that the counts read so far promise. */
#include "core/io/gguf/header.h"

#include <stdlib.h>

#include "core/dims.h"
#include "core/io/identify.h"

#define WHAT "the header"
#define FIRST_CAPACITY 4096

/* With an empty name, and no axes or one byte of value. */
enum { LEAST_TENSOR_BYTES = 24, LEAST_METADATA_BYTES = 13 };

typedef struct {
  wvi_source *source;
  unsigned char *bytes; /* the header as far as it has been fetched, which is the source's position */
  size_t capacity;
  size_t at; /* of the next byte to parse */
} parser;

/* Makes sure of `count` times `each` bytes from `at` on. Memory grows only as they arrive. */
static wv_status fetch(parser *p, size_t count, size_t each) {
  wvi_source *source = p->source;
  size_t end = 0;
  if (__builtin_mul_overflow(count, each, &end) || end > WVI_MAX_GGUF_HEADER_BYTES - p->at)
    return WVI_FAIL(WV_ERR_FORMAT, "the header claims more than %zu bytes", WVI_MAX_GGUF_HEADER_BYTES);
  end += p->at;
  if (end > source->position) WVI_TRY(wvi_source_expect(source, end - source->position, WHAT));
  while (source->position < end) {
    if (source->position == p->capacity) {
      unsigned char *grown = realloc(p->bytes, 2 * p->capacity);
      if (!grown) return WVI_NO_HOST_MEMORY();
      p->bytes = grown;
      p->capacity *= 2;
    }
    WVI_TRY(wvi_source_read(source, p->bytes + source->position,
                            (end < p->capacity ? end : p->capacity) - source->position, WHAT));
  }
  return WV_OK;
}

static wv_status skip(parser *p, size_t count, size_t each) {
  WVI_TRY(fetch(p, count, each));
  p->at += count * each;
  return WV_OK;
}

static wv_status read_number(parser *p, int bytes, size_t *out) {
  WVI_TRY(skip(p, 1, (size_t)bytes));
  *out = wvi_little_endian(p->bytes + p->at - bytes, bytes);
  return WV_OK;
}

static size_t least_bytes(size_t type) {
  if (type == WVI_STRING_TYPE) return WVI_STRING_HEAD_BYTES;
  return type == WVI_LIST_TYPE ? WVI_LIST_HEAD_BYTES : wvi_dtypes[wvi_metadata_dtype((uint32_t)type)].size;
}

static wv_status read_type(parser *p, size_t *out_type) {
  WVI_TRY(read_number(p, 4, out_type));
  return *out_type < WVI_METADATA_TYPES ? WV_OK : WVI_FAIL(WV_ERR_FORMAT, "there is no type %zu", *out_type);
}

/* Goes past so many values of one type. */
/* NOLINTNEXTLINE(misc-no-recursion): lists nest up to WV_MAX_DIMS deep */
static wv_status skip_values(parser *p, size_t type, size_t count, int depth) {
  if (type != WVI_STRING_TYPE && type != WVI_LIST_TYPE) return skip(p, count, least_bytes(type));
  if (type == WVI_LIST_TYPE && depth == WV_MAX_DIMS)
    return WVI_FAIL(WV_ERR_FORMAT, "lists nest more than %d deep", WV_MAX_DIMS);
  for (; count; count--) {
    /* One read then serves many short strings. */
    if (p->source->position - p->at < 256) WVI_TRY(fetch(p, count, least_bytes(type)));
    size_t inner = 0, length = 0;
    if (type == WVI_LIST_TYPE) WVI_TRY(read_type(p, &inner));
    WVI_TRY(read_number(p, 8, &length));
    WVI_TRY(type == WVI_LIST_TYPE ? skip_values(p, inner, length, depth + 1) : skip(p, length, 1));
  }
  return WV_OK;
}

/* Adds an item with the name that comes next. */
static wv_status read_name(parser *p, wvi_names *table, const char *what, wvi_named **out_item) {
  size_t length = 0;
  WVI_TRY(read_number(p, 8, &length));
  WVI_TRY(skip(p, length, 1));
  char *name = strndup((const char *)p->bytes + p->at - length, length);
  if (!name) return WVI_NO_HOST_MEMORY();
  wv_status status;
  if (strlen(name) != length || !wvi_is_utf8(name))
    status = WVI_FAIL(WV_ERR_FORMAT, "a %s is not UTF-8 without NUL", what);
  else if (wvi_names_find(table, name))
    status = WVI_FAIL(WV_ERR_FORMAT, "the %s '%.256s' comes twice", what, name);
  else
    status = wvi_names_add(table, name, out_item);
  free(name);
  return status;
}

static wv_status read_value(parser *p, wvi_named *item) {
  size_t type = 0;
  WVI_TRY(read_type(p, &type));
  const size_t start = p->at;
  WVI_TRY(skip_values(p, type, 1, 0));
  item->value = wvi_metadata_create((uint32_t)type, p->bytes + start, p->at - start);
  return item->value ? WV_OK : WVI_NO_HOST_MEMORY();
}

static wv_status read_shape(parser *p, wv_dims *out) {
  size_t rank = 0;
  WVI_TRY(read_number(p, 4, &rank));
  if (rank > WV_MAX_DIMS) return WVI_FAIL(WV_ERR_FORMAT, "it has %zu axes", rank);
  out->n = (int)rank;
  while (rank--) {
    size_t size = 0;
    WVI_TRY(read_number(p, 8, &size));
    out->at[rank] = (int64_t)size;
  }
  return wvi_shape_check(out->n, out->at, WV_FLOAT64) == WV_OK ? WV_OK : WV_ERR_FORMAT;
}

/* Its place is still that in the data. A type that is not known has no bytes. */
static wv_status read_tensor(parser *p, wvi_named *item) {
  wvi_gguf_tensor *t = item->value = calloc(1, sizeof *t);
  if (!t) return WVI_NO_HOST_MEMORY();
  size_t number = 0;
  WVI_TRY(read_shape(p, &t->shape));
  WVI_TRY(read_number(p, 4, &number));
  WVI_TRY(read_number(p, 8, &t->begin));
  t->name = item->name;
  t->type = (uint32_t)number;
  const wvi_gguf_type *type = wvi_gguf_type_numbered(number);
  if (type->values > 1) {
    if (!t->shape.n || t->shape.at[t->shape.n - 1] % type->values)
      return WVI_FAIL(WV_ERR_FORMAT, "the rows of shape %s are not whole blocks of %s",
                      wvi_dims_format(t->shape.n, t->shape.at).text, type->name);
    t->shape.at[t->shape.n - 1] = t->shape.at[t->shape.n - 1] / type->values * type->bytes;
  }
  t->end = (size_t)wvi_shape_size(t->shape.n, t->shape.at) * (type->values > 1 ? 1 : (size_t)type->bytes);
  return WV_OK;
}

/* Turns a tensor's offset and length into its place in the file. */
static wv_status place_tensor(const wvi_source *source, size_t alignment, wvi_gguf_tensor *t) {
  const size_t offset = t->begin, bytes = t->end;
  if (offset % alignment)
    return WVI_FAIL(WV_ERR_FORMAT, "its offset %zu is not a multiple of the alignment %zu", offset,
                    alignment);
  if (__builtin_add_overflow((source->position + alignment - 1) / alignment * alignment, offset, &t->begin) ||
      __builtin_add_overflow(t->begin, bytes, &t->end))
    return WVI_FAIL(WV_ERR_FORMAT, "its offset %zu lies beyond any file", offset);
  if (!bytes || t->end <= source->size) return WV_OK;
  return WVI_FAIL(WV_ERR_FORMAT, "truncated: its data ends at byte %zu, but the file has %zu", t->end,
                  source->size);
}

static int by_place(const void *a, const void *b) {
  const wvi_gguf_tensor *x = *(const wvi_gguf_tensor *const *)a, *y = *(const wvi_gguf_tensor *const *)b;
  return (x->begin > y->begin) - (x->begin < y->begin);
}

const wvi_gguf_tensor **wvi_gguf_in_file_order(const wvi_gguf_header *header) {
  const size_t count = header->tensors.count;
  const wvi_gguf_tensor **order = (const wvi_gguf_tensor **)calloc(count + 1, sizeof(wvi_gguf_tensor *));
  if (!order) return NULL;
  for (size_t i = 0; i < count; i++) order[i] = header->tensors.items[i]->value;
  qsort((void *)order, count, sizeof(wvi_gguf_tensor *), by_place);
  return order;
}

static wv_status check_overlaps(const wvi_gguf_header *header) {
  const wvi_gguf_tensor **order = wvi_gguf_in_file_order(header), *last = NULL;
  if (!order) return WVI_NO_HOST_MEMORY();
  wv_status status = WV_OK;
  for (size_t i = 0; order[i] && status == WV_OK; i++) {
    if (order[i]->begin == order[i]->end) continue;
    if (last && order[i]->begin < last->end)
      status = WVI_FAIL(WV_ERR_FORMAT, "'%.256s' and '%.256s' overlap", last->name, order[i]->name);
    last = order[i];
  }
  free((void *)order);
  return status;
}

static wv_status check_version(parser *p) {
  WVI_TRY(wvi_source_peek(p->source, WVI_SIGNATURE_BYTES));
  if (p->source->head_bytes < 4 || memcmp(p->source->head, WVI_GGUF_MAGIC, 4) != 0)
    return wvi_refuse_format(p->source, "a GGUF file", "it does not start with \"GGUF\"");
  size_t version = 0;
  WVI_TRY(skip(p, 4, 1));
  WVI_TRY(read_number(p, 4, &version));
  if (version == 2 || version == WVI_GGUF_VERSION) return WV_OK;
  if (version && version % (1 << 24) == 0)
    return WVI_FAIL(WV_ERR_FORMAT, "a big-endian GGUF file; convert it with gguf-convert-endian");
  return WVI_FAIL(WV_ERR_FORMAT, "GGUF version %zu is not supported, only 2 and 3", version);
}

static wv_status parse(parser *p, wvi_gguf_header *out) {
  size_t tensors = 0, keys = 0, alignment = 0;
  wvi_named *item = NULL;
  WVI_TRY(check_version(p));
  WVI_TRY(read_number(p, 8, &tensors));
  WVI_TRY(read_number(p, 8, &keys));
  WVI_TRY(fetch(p, tensors, LEAST_TENSOR_BYTES));
  WVI_TRY(fetch(p, keys, LEAST_METADATA_BYTES));
  while (keys--) {
    WVI_TRY(read_name(p, &out->metadata, "key", &item));
    WVI_TRY(wvi_about_entry(item->name, read_value(p, item)));
  }
  WVI_TRY(wvi_gguf_alignment(&out->metadata, WV_ERR_FORMAT, &alignment));
  for (size_t i = 0; i < tensors; i++) {
    WVI_TRY(read_name(p, &out->tensors, "name", &item));
    WVI_TRY(wvi_about_entry(item->name, read_tensor(p, item)));
  }
  for (size_t i = 0; i < tensors; i++) {
    item = out->tensors.items[i];
    WVI_TRY(wvi_about_entry(item->name, place_tensor(p->source, alignment, item->value)));
  }
  return check_overlaps(out);
}

wv_status wvi_gguf_read_header(wvi_source *source, wvi_gguf_header *out) {
  *out = (wvi_gguf_header){0};
  parser p = {.source = source, .bytes = calloc(FIRST_CAPACITY, 1), .capacity = FIRST_CAPACITY};
  if (!p.bytes) return WVI_NO_HOST_MEMORY();
  const wv_status status = parse(&p, out);
  free(p.bytes);
  return status;
}

void wvi_gguf_free_header(wvi_gguf_header *header) {
  wvi_names_clear(&header->metadata, free);
  wvi_names_clear(&header->tensors, free);
}
