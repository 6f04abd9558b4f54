#include "core/io/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "backend/kernel/dtype.h"
#include "core/dims.h"

#define HOST_ORDER (WVI_HOST_IS_BIG_ENDIAN ? '>' : '<')

typedef struct {
  char text[80];
} short_text;

typedef struct {
  wv_dtype void_as;
  wvi_file_layout layout;
} parsed;

/* A dtype's code without the byte order, such as "f4". */
static short_text code_of(wv_dtype dtype) {
  static const char letters[WVI_KIND_COUNT] = {
      [WVI_BOOL] = 'b', [WVI_SIGNED] = 'i', [WVI_UNSIGNED] = 'u', [WVI_FLOAT] = 'f', [WVI_COMPLEX] = 'c'};
  short_text code;
  (void)snprintf(code.text, sizeof code.text, "%c%d", letters[wvi_dtypes[dtype].kind],
                 wvi_dtypes[dtype].size);
  return code;
}

/* The start of some text from a file, fit for a message. */
static short_text excerpt(const char *text, size_t length) {
  short_text out = {""};
  for (size_t i = 0; i < length && i + 1 < sizeof out.text; i++)
    out.text[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
  return out;
}

static wv_status malformed(const char *at, const char *expected) {
  if (*at == '\0') return WVI_FAIL(WV_ERR_FORMAT, "the header ends where it should have %s", expected);
  return WVI_FAIL(WV_ERR_FORMAT, "the header should have %s at \"%s\"", expected,
                  excerpt(at, strcspn(at, "\n")).text);
}

static void skip_spaces(const char **at) { *at += strspn(*at, " \t\r\n"); }

static bool accept(const char **at, const char *token) {
  skip_spaces(at);
  if (strncmp(*at, token, strlen(token)) != 0) return false;
  *at += strlen(token);
  return true;
}

static wv_status parse_string(const char **at, short_text *out) {
  (void)accept(at, "u"); /* Python 2 marks some strings so */
  const char quote = **at;
  const char *end = quote == '\'' || quote == '"' ? strchr(*at + 1, quote) : NULL;
  if (!end) return malformed(*at, "a string");
  *out = excerpt(*at + 1, (size_t)(end - *at - 1));
  *at = end + 1;
  return WV_OK;
}

/* NumPy writes "f4", but it also reads "f" and "float32", which other writers use. */
static bool code_means(const char *code, wv_dtype dtype) {
  static const char *const letters[WVI_DTYPE_COUNT] = {
      [WV_BOOL] = "?",    [WV_INT8] = "b",    [WV_INT16] = "h",     [WV_INT32] = "i",     [WV_INT64] = "q",
      [WV_UINT8] = "B",   [WV_UINT16] = "H",  [WV_UINT32] = "I",    [WV_UINT64] = "Q",    [WV_FLOAT16] = "e",
      [WV_FLOAT32] = "f", [WV_FLOAT64] = "d", [WV_COMPLEX64] = "F", [WV_COMPLEX128] = "D"};
  if (strcmp(code, wv_dtype_name(dtype)) == 0) return true;
  return letters[dtype] && (strcmp(code, letters[dtype]) == 0 || strcmp(code, code_of(dtype).text) == 0);
}

static bool is_void_of(const char *code, wv_dtype dtype) {
  return code[0] == 'V' && strcmp(code + 1, code_of(dtype).text + 1) == 0;
}

static wv_status refuse_descr(const char *descr, const char *code) {
  static const char *const kinds[] = {['O'] = "Python objects, which are never unpickled",
                                      ['U'] = "strings",
                                      ['S'] = "byte strings",
                                      ['M'] = "datetime64",
                                      ['m'] = "timedelta64",
                                      ['V'] = "void: raw bytes"};
  if (is_void_of(code, WV_BFLOAT16))
    return WVI_FAIL(WV_ERR_DTYPE,
                    "dtype '%s' is an ambiguous 2-byte void. If it holds bfloat16, say so with "
                    "wv_load_npy_as, or for an .npz with the option void_is_bfloat16",
                    descr);
  const size_t letter = (unsigned char)code[0];
  if (letter < sizeof kinds / sizeof *kinds && kinds[letter])
    return WVI_FAIL(WV_ERR_DTYPE, "dtype '%s' (%s) is not supported", descr, kinds[letter]);
  return WVI_FAIL(WV_ERR_DTYPE, "dtype '%s' is not supported", descr);
}

/* The list is only measured for the message, so its depth does not matter. */
static wv_status refuse_structured(const char *list) {
  size_t length = 0;
  for (int depth = 0; list[length] != '\0' && (length == 0 || depth > 0); length++)
    depth += (strchr("[(", list[length]) != NULL) - (strchr("])", list[length]) != NULL);
  return WVI_FAIL(WV_ERR_DTYPE, "dtype %s%s (structured) is not supported", excerpt(list, length).text,
                  length < sizeof(short_text) ? "" : "...");
}

static wv_status parse_descr(const char **at, parsed *out) {
  skip_spaces(at);
  if (**at == '[' || **at == '(') return refuse_structured(*at);
  short_text descr = {""};
  WVI_TRY(parse_string(at, &descr));
  const char order = descr.text[0];
  const char *code = descr.text + (order != '\0' && strchr("<>|=", order));
  out->layout.swapped = (order == '<' || order == '>') && order != HOST_ORDER;
  for (wv_dtype dtype = WV_BOOL; dtype < WVI_DTYPE_COUNT; dtype++) {
    out->layout.dtype = dtype;
    if (code_means(code, dtype) || (dtype == out->void_as && is_void_of(code, dtype))) return WV_OK;
  }
  return refuse_descr(descr.text, code);
}

static wv_status parse_order(const char **at, parsed *out) {
  out->layout.fortran_order = accept(at, "True");
  return out->layout.fortran_order || accept(at, "False") ? WV_OK : malformed(*at, "True or False");
}

static wv_status parse_size(const char **at, int64_t *out_size) {
  const char *start = *at;
  for (*out_size = 0; **at >= '0' && **at <= '9'; ++*at)
    if (__builtin_mul_overflow(*out_size, 10, out_size) ||
        __builtin_add_overflow(*out_size, **at - '0', out_size))
      return malformed(start, "a size that fits int64");
  if (*at == start) return malformed(start, "a size");
  (void)accept(at, "L"); /* Python 2's long integers */
  return WV_OK;
}

static wv_status parse_shape(const char **at, parsed *out) {
  if (!accept(at, "(")) return malformed(*at, "a tuple");
  int rank = 0;
  for (bool more = true; !accept(at, ")"); more = accept(at, ",")) {
    if (!more) return malformed(*at, "',' or ')'");
    int64_t size;
    WVI_TRY(parse_size(at, &size));
    if (rank < WV_MAX_DIMS) out->layout.shape.at[rank] = size;
    rank++;
  }
  out->layout.shape.n = rank;
  return wvi_rank_check(rank);
}

static const struct {
  const char *key;
  wv_status (*parse)(const char **at, parsed *out);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

#define FIELD_COUNT (sizeof fields / sizeof *fields)

static wv_status parse_field(const char **at, bool *seen, parsed *out) {
  short_text key = {""};
  WVI_TRY(parse_string(at, &key));
  if (!accept(at, ":")) return malformed(*at, "':'");
  for (size_t i = 0; i < FIELD_COUNT; i++) {
    if (strcmp(key.text, fields[i].key) != 0) continue;
    if (seen[i]) return WVI_FAIL(WV_ERR_FORMAT, "the header has '%s' twice", key.text);
    seen[i] = true;
    return fields[i].parse(at, out);
  }
  return WVI_FAIL(WV_ERR_FORMAT, "the header has an unknown key '%s'", key.text);
}

wv_status wvi_npy_parse(const char *text, wv_dtype void_as, wvi_file_layout *out) {
  parsed header = {.void_as = void_as};
  bool seen[FIELD_COUNT] = {false};
  if (!accept(&text, "{")) return malformed(text, "'{'");
  for (bool more = true; !accept(&text, "}"); more = accept(&text, ",")) {
    if (!more) return malformed(text, "',' or '}'");
    WVI_TRY(parse_field(&text, seen, &header));
  }
  skip_spaces(&text);
  if (*text != '\0') return malformed(text, "nothing more");
  for (size_t i = 0; i < FIELD_COUNT; i++)
    if (!seen[i]) return WVI_FAIL(WV_ERR_FORMAT, "the header lacks '%s'", fields[i].key);
  *out = header.layout;
  return WV_OK;
}

/* The bytes are those of numpy.save, which leaves room for the first size to grow to 21 digits and starts
 * the data at a multiple of 64. */
size_t wvi_npy_compose(wv_dtype dtype, const wv_dims *shape, char out[WVI_NPY_HEADER_CAPACITY]) {
  enum { PREFIX = WVI_NPY_MAGIC_BYTES + 4, GROWN_DIGITS = 21, ALIGNMENT = 64 };
  const size_t capacity = WVI_NPY_HEADER_CAPACITY;
  size_t used = PREFIX, spare = 0;
  used +=
      (size_t)snprintf(out + used, capacity - used, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                       wvi_dtypes[dtype].size == 1 ? '|' : HOST_ORDER, code_of(dtype).text);
  for (int i = 0; i < shape->n; i++) {
    const size_t digits =
        (size_t)snprintf(out + used, capacity - used, "%s%" PRId64, i ? ", " : "", shape->at[i]);
    if (i == 0) spare = GROWN_DIGITS - digits;
    used += digits;
  }
  used += (size_t)snprintf(out + used, capacity - used, "%s), }", shape->n == 1 ? "," : "");

  const size_t total = ((used + spare + 1) / ALIGNMENT + 1) * ALIGNMENT;
  memset(out + used, ' ', total - used);
  out[total - 1] = '\n';
  const unsigned char version_and_length[] = {1, 0, (total - PREFIX) & 0xff,
                                              (unsigned char)((total - PREFIX) >> 8)};
  memcpy(out, WVI_NPY_MAGIC, WVI_NPY_MAGIC_BYTES);
  memcpy(out + WVI_NPY_MAGIC_BYTES, version_and_length, sizeof version_and_length);
  return total;
}
