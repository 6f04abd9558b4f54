#include "tests/conformance/trace.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* Code that is both compiled here and written into the program. */
#define ALSO_AS_TEXT(name, ...) __VA_ARGS__ static const char name[] = #__VA_ARGS__;

/* clang-format off */
ALSO_AS_TEXT(peak_text,
  static void peak_identity(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
    (void)dtype, (void)context;
    state[0] = wv_astype(s, wv_int(s, INT64_MIN), WV_INT64);
    state[1] = wv_zeros(s, WV_NO_DIMS, WV_INT64);
  }
  static void peak_fold(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
    (void)context;
    wv_array *mine = wv_multiply(s, state[1], wv_greater_equal(s, state[0], later[0]));
    state[1] = wv_add(s, mine, wv_multiply(s, later[1], wv_less_equal(s, state[0], later[0])));
    state[0] = wv_maximum(s, state[0], later[0]);
  }
  const wv_operator peak = {"peak", 2, 2, peak_identity, NULL, peak_fold, NULL};)
/* clang-format on */

static const char opening[] =
    "#include <complex.h>\n#include <math.h>\n#include <stdlib.h>\n#include <weave/weave.h>\n\n"
    "static void must(wv_status status) {\n"
    "  if (status == WV_OK) return;\n  puts(wv_last_error());\n  exit(1);\n}\n\n"
    "static void check(wv_array *a, size_t place, double complex right, double slack) {\n"
    "  double complex *values = calloc((size_t)wv_size(a) + 1, sizeof *values);\n"
    "  must(wv_read(a, values, (size_t)wv_size(a), WV_COMPLEX128));\n"
    "  const double complex got = values[place];\n  free(values);\n"
    "  if (got == right || cabs(got - right) <= slack || (got != got && right != right)) return;\n"
    "  printf(\"element %zu is %.17g%+.17gi\\n\", place, creal(got), cimag(got));\n  exit(1);\n}\n\n";

static struct {
  FILE *out;
  bool paused, checked;
  const void *named[8192]; /* scopes, arrays and slots; memory is reused, so the latest counts */
  int count;
} trace;

/* The library calls its own public functions too. */
static _Thread_local int depth;

static bool is_tracing(void) { return trace.out && !trace.paused && depth == 0; }

static PRINTF_LIKE(1, 2) void put(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vfprintf(trace.out, format, arguments);
  va_end(arguments);
}

static int name_anew(const void *thing) {
  if (trace.count < COUNT_OF(trace.named)) trace.named[trace.count++] = thing;
  return trace.count - 1;
}

/* -1 if it has none. */
static int name_of(const void *thing) {
  int name = trace.count - 1;
  while (name >= 0 && trace.named[name] != thing) name--;
  return name;
}

/* The interpreter exists only in the tests. */
static const char *device_text(const char *device) { return strcmp(device, "reference") ? device : "cpu"; }

static void put_number(real value) {
  if (isfinite(value))
    put("%.17Lg", value);
  else
    put(isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY");
}

static void put_dims(wv_dims dims) {
  if (dims.n > 0) put("WV_DIMS%s", dims_text(dims));
  if (dims.n <= 0) put(dims.n ? "WV_ALL_AXES" : "WV_NO_DIMS");
}

static void put_dtype(wv_dtype dtype) {
  put("WV_");
  for (const char *c = dtypes[dtype].name; *c; c++) put("%c", *c >= 'a' ? *c - 'a' + 'A' : *c);
}

static void put_list(wv_array *const *list, size_t count) {
  for (size_t i = 0; i < count; i++) put("%sa%d", i ? ", " : "WV_ARRAYS(", name_of(list[i]));
  put(")");
}

/* The elements' bits, in words of their size. */
static void put_data(const char *data, wv_dims shape, wv_dtype dtype) {
  const int size = dtypes[dtypes[dtype].part].size;
  put("(uint%d_t[]){", 8 * size);
  for (int64_t at = 0; at < volume(shape) * dtypes[dtype].size; at += size) {
    uint64_t word = 0;
    memcpy(&word, data + at, (size_t)size);
    put("%#" PRIx64 ",", word);
  }
  put("%s}, ", volume(shape) ? "" : "0");
  put_dims(shape);
  put(", ");
  put_dtype(dtype);
}

/* a: an array; L: a list and its count; d: dims; t: a dtype; H: host data, its shape and dtype; i, l, u, f,
 * b: int, int64, uint64, double, bool; z: text; o: the operator; r: a region; P: room for its parts; 0: NULL.
 */
static void put_argument(char letter, va_list *arguments, wv_array ***out_parts) {
  const void *pointer = strchr("aLHzoP0", letter) ? va_arg(*arguments, void *) : NULL;
  switch (letter) {
  case 'a': put("a%d", name_of(pointer)); break;
  case 'L': put_list((wv_array *const *)pointer, va_arg(*arguments, size_t)); break;
  case 'd': put_dims(va_arg(*arguments, wv_dims)); break;
  case 't': put_dtype(va_arg(*arguments, wv_dtype)); break;
  case 'i': put("%d", va_arg(*arguments, int)); break;
  case 'u': put("%" PRIu64 "U", va_arg(*arguments, uint64_t)); break;
  case 'f': put_number(va_arg(*arguments, double)); break;
  case 'b': put(va_arg(*arguments, int) ? "true" : "false"); break;
  case 'z': put("\"%s\"", (const char *)pointer); break;
  case 'o': put("&peak"); break;
  case '0': put("NULL"); break;
  case 'P': put("parts"), *out_parts = (wv_array **)pointer; break;
  case 'l': {
    const int64_t value = va_arg(*arguments, int64_t);
    value == WV_NONE ? put("WV_NONE") : put("%" PRId64, value);
    break;
  }
  case 'H': {
    const wv_dims shape = va_arg(*arguments, wv_dims);
    put_data(pointer, shape, va_arg(*arguments, wv_dtype));
    break;
  }
  default: {
    const wv_region region = va_arg(*arguments, wv_region);
    put("(wv_region){"), put_dims(region.start), put(", "), put_dims(region.step), put(", "),
        put_dims(region.axes), put("}");
  }
  }
}

static wv_array *put_call(wv_array *result, const char *name, const char *letters, wv_scope *s, ...) {
  depth--;
  if (!is_tracing()) return result;
  wv_array **parts = NULL;
  put("  wv_array *a%d = wv_%s(s%d", trace.count, name, name_of(s));
  va_list arguments;
  va_start(arguments, s);
  for (; *letters; letters++) {
    put(", ");
    put_argument(*letters, &arguments, &parts);
  }
  va_end(arguments);
  put(");\n");
  (void)name_anew(result);
  if (parts) put("  wv_array *a%d = parts[1];\n", name_anew(parts[1]));
  return result;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
typedef wv_array *A;
#define BARE(...) __VA_ARGS__
#define CALL(name, letters, parameters, arguments)                                                           \
  A __real_wv_##name(wv_scope *s, BARE parameters);                                                          \
  A __wrap_wv_##name(wv_scope *s, BARE parameters) {                                                         \
    depth++;                                                                                                 \
    return put_call(__real_wv_##name(s, BARE arguments), #name, letters, s, BARE arguments);                 \
  }
#define UNARY(NAME, name, ...) CALL(name, "a", (A a), (a))
#define BINARY(NAME, name, ...) CALL(name, "aa", (A a, A b), (a, b))
#include "tests/conformance/trace.def"
#include "tests/support/ops.def"

/* The calls that make no array: what to write before the call, and after it. */
#define STATEMENT(type, name, parameters, arguments, before, after)                                          \
  type __real_wv_##name parameters;                                                                          \
  type __wrap_wv_##name parameters {                                                                         \
    if (is_tracing()) before;                                                                                \
    depth++;                                                                                                 \
    type result = __real_wv_##name arguments;                                                                \
    depth--;                                                                                                 \
    if (is_tracing()) after;                                                                                 \
    return result;                                                                                           \
  }

static void put_evaluation(const char *name, A const *list, size_t count) {
  put("  must(wv_%s(", name), put_list(list, count), put("));\n");
}

STATEMENT(wv_scope *, scope_open, (const char *device), (device), (void)0,
          put("  wv_scope *s%d = wv_scope_open(\"%s\");\n", name_anew(result), device_text(device)))
STATEMENT(wv_status, scope_use, (wv_scope * s, const char *device), (s, device),
          put("  must(wv_scope_use(s%d, \"%s\"));\n", name_of(s), device_text(device)), (void)0)
STATEMENT(wv_status, scope_close, (wv_scope * s), (s), put("  must(wv_scope_close(s%d));\n", name_of(s)),
          (void)0)
STATEMENT(wv_status, eval, (A const *list, size_t n), (list, n), put_evaluation("eval", list, n), (void)0)
STATEMENT(wv_status, eval_async, (A const *list, size_t n), (list, n), put_evaluation("eval_async", list, n),
          (void)0)
STATEMENT(wv_status, read, (A a, void *to, size_t n, wv_dtype t), (a, to, n, t),
          put_evaluation("eval", &a, 1), (void)0)

void __real_wv_assign(A *slot, A a);
void __wrap_wv_assign(A *slot, A a) {
  if (is_tracing() && a && !*slot) put("  wv_array *slot%d = NULL;\n", name_anew((void *)slot));
  if (is_tracing() && a) put("  wv_assign(&slot%d, a%d);\n", name_of((void *)slot), name_of(a));
  if (is_tracing() && !a && *slot) put("  wv_assign(&slot%d, NULL);\n", name_of((void *)slot));
  __real_wv_assign(slot, a);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

void trace_start(FILE *out) {
  memset(&trace, 0, sizeof trace);
  trace.out = out;
  put("%s%s\n\nint main(void) {\n  wv_array *parts[2];\n", opening, peak_text);
  put("  wv_scope *s%d = wv_scope_open(\"%s\");\n", name_anew(scope), device_text(settings.device));
}

void trace_stop(void) {
  put("  return 0;\n}\n");
  trace.out = NULL;
}

void trace_pause(bool paused) { trace.paused = paused; }

void trace_check(wv_array *array, int64_t place, const answer *right) {
  if (!is_tracing() || trace.checked) return;
  trace.checked = true;
  /* A double cannot hold every 64-bit integer, so those are compared by the library. */
  const wv_dtype dtype = wv_dtype_of(array);
  if (dtype == WV_INT64 || dtype == WV_UINT64) {
    put("  wv_array *right = wv_from_host(s%d, &(uint64_t){%#" PRIx64 "}, WV_NO_DIMS, ", name_of(scope),
        (uint64_t)integer_of(right->value));
    put_dtype(dtype);
    put(");\n  check(wv_equal(s%d, a%d, right), %" PRId64 ", 1, 0);\n", name_of(scope), name_of(array),
        place);
    return;
  }
  put("  check(a%d, %" PRId64 ", CMPLX(", name_of(array), place);
  put_number(creall(right->value)), put(", "), put_number(cimagl(right->value)), put("), "),
      put_number(right->slack), put(");\n");
}
