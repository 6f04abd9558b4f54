/* Runs one table of cases on a device and compares every result with the oracle. Exits with 77 if the device
 * is missing. */
#include <fnmatch.h>
#include <inttypes.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/conformance/twin.h"
#include "tests/support/reference.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77, MAX_CASES = 4096, MAX_REPORTS = 60, MAX_TEXT = 512 };

static const char usage[] =
    "usage: conformance DEVICE [OPTION...] [PATTERN...]\n"
    "  DEVICE       cpu, gpu, rocm[:N], cuda[:N], or reference: a scalar interpreter of kernels\n"
    "  PATTERN      a glob for the start of a case's name; only one that starts with large selects those\n"
    "  --list       names the selected cases\n"
    "  --shard I/N  runs every Nth of them, starting at I, which counts from 0\n"
    "  --small      a covering subset at small sizes, for an emulator\n"
    "  --thorough   gives a GPU the CPU's table, which has many times as many kernels\n"
    "  --no-module  uses generated kernels in place of rocPRIM or CUB\n"
    "  --tiled      gives the CPU's tile engine the short launches too\n"
    "  --native     also compares each of the CPU's launches with its native form, bit for bit\n"
    "  --seed N     draws other random values and graphs\n"
    "  --programs N shares N random programs among the cases program/, and N among transform/\n"
    "  --misjudge   makes their oracle wrong about roll, to show how a failure is shrunk\n";

typedef struct {
  char name[80];
  void (*run)(case_key);
  case_key key;
} table_case;

run_settings settings;
wv_scope *scope;

static table_case table[MAX_CASES];
static int case_count, skipped_count;
static struct {
  char **patterns;
  int pattern_count, shard, shards, matched;
  bool list, thorough, no_module, native, tiled;
  uint64_t seed;
} selection = {.shards = 1};

static struct {
  int reports;
  bool skipped, muted;
  void **memory; /* a chain of scratch blocks, each of which starts with the next */
} running;

static bool starts_large(const char *text) { return strncmp(text, "large", strlen("large")) == 0; }

static bool is_selected(const char *name) {
  for (int i = 0; i < selection.pattern_count; i++) {
    char glob[256];
    (void)snprintf(glob, sizeof glob, "%s*", selection.patterns[i]);
    if (starts_large(name) == starts_large(glob) && fnmatch(glob, name, 0) == 0) return true;
  }
  return selection.pattern_count == 0 && !starts_large(name);
}

void add_case(case_reach reach, void (*run)(case_key), case_key key, const char *name, ...) {
  if (case_count == MAX_CASES) abort();
  table_case *entry = &table[case_count];
  *entry = (table_case){.run = run, .key = key};
  va_list arguments;
  va_start(arguments, name);
  (void)vsnprintf(entry->name, sizeof entry->name, name, arguments);
  va_end(arguments);
  if ((settings.small && reach == FULL_ONLY) || !is_selected(entry->name)) return;
  if (selection.matched++ % selection.shards == selection.shard) case_count++;
}

int report_count(void) { return running.reports; }

void mute_reports(bool muted) { running.muted = muted; }

void report(const char *format, ...) {
  if (++running.reports > MAX_REPORTS || running.muted) return;
  va_list arguments;
  va_start(arguments, format);
  (void)vprintf(format, arguments);
  va_end(arguments);
  (void)puts(running.reports == MAX_REPORTS ? "\n(and perhaps more)" : "");
}

bool succeeded(wv_status status, const char *what) {
  if (status != WV_OK) report("%s: %s: %s", what, wv_status_name(status), wv_last_error());
  return status == WV_OK;
}

void skip_case(const char *reason) {
  (void)printf("skipped: %s\n", reason);
  running.skipped = true;
}

void *scratch(int64_t count, size_t size) {
  max_align_t *block = calloc(1, sizeof *block + (size_t)count * size);
  if (!block) abort();
  *(void **)block = (void *)running.memory;
  running.memory = (void **)block;
  return block + 1;
}

const char *text_of(const char *format, ...) {
  char *text = scratch(MAX_TEXT, 1);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, MAX_TEXT, format, arguments);
  va_end(arguments);
  return text;
}

static void finish_scope(void) {
  settle();
  (void)wv_scope_close(scope);
  while (running.memory) {
    void **next = (void **)*running.memory;
    free((void *)running.memory);
    running.memory = next;
  }
}

void start_afresh(void) {
  finish_scope();
  scope = wv_scope_open(settings.device);
}

wv_dtype dtype_of_size_class(int size_class, int turn) {
  static const wv_dtype choices[SIZE_CLASSES][3] = {{WV_UINT8, WV_INT8, WV_UINT8},
                                                    {WV_FLOAT16, WV_BFLOAT16, WV_INT16},
                                                    {WV_FLOAT32, WV_FLOAT32, WV_FLOAT32},
                                                    {WV_FLOAT64, WV_INT64, WV_COMPLEX64},
                                                    {WV_COMPLEX128, WV_COMPLEX128, WV_COMPLEX128}};
  return choices[size_class % SIZE_CLASSES][turn % 3];
}

static void run_case(void **state) {
  const table_case *entry = *state;
  uint64_t seed = selection.seed;
  for (const char *c = entry->name; *c; c++) seed = seed * 131 + (unsigned char)*c;
  random_seed(seed);
  running.reports = 0;
  running.skipped = running.muted = false;

  const int64_t nodes = wv_stat(settings.device, WV_STAT_NODES_LIVE);
  const int64_t bytes = wv_stat(settings.device, WV_STAT_BYTES_ACTIVE);
  scope = wv_scope_open(settings.device);
  entry->run(entry->key);
  settle();
  compare_waiting_launches();
  finish_scope();
  const int64_t lost_nodes = wv_stat(settings.device, WV_STAT_NODES_LIVE) - nodes;
  const int64_t lost_bytes = wv_stat(settings.device, WV_STAT_BYTES_ACTIVE) - bytes;
  if (lost_nodes || lost_bytes)
    report("%" PRId64 " arrays and %" PRId64 " bytes leaked", lost_nodes, lost_bytes);

  if (running.reports) fail();
  skipped_count += running.skipped;
  if (running.skipped) skip();
}

static bool parse_option(const char *option, const char *value) {
  char *end;
  const long first = strtol(value, &end, 10);
  if (end == value || first < 0) return false;
  if (strcmp(option, "--seed") == 0) {
    selection.seed = (uint64_t)first;
    return *end == '\0';
  }
  if (strcmp(option, "--programs") == 0) {
    settings.programs = first;
    return *end == '\0';
  }
  if (strcmp(option, "--shard") != 0 || *end != '/') return false;
  const long count = strtol(end + 1, &end, 10);
  selection.shard = (int)first;
  selection.shards = (int)count;
  return *end == '\0' && first < count && count <= MAX_CASES;
}

static bool parse_arguments(int argc, char **argv) {
  if (argc < 2 || argv[1][0] == '-') return false;
  settings.device = argv[1];
  selection.patterns = argv + 2;
  for (int i = 2; i < argc; i++) {
    if (strcmp(argv[i], "--small") == 0)
      settings.small = true;
    else if (strcmp(argv[i], "--thorough") == 0)
      selection.thorough = true;
    else if (strcmp(argv[i], "--no-module") == 0)
      selection.no_module = true;
    else if (strcmp(argv[i], "--tiled") == 0)
      selection.tiled = true;
    else if (strcmp(argv[i], "--native") == 0)
      selection.native = true;
    else if (strcmp(argv[i], "--misjudge") == 0)
      settings.misjudge = true;
    else if (strcmp(argv[i], "--list") == 0)
      selection.list = true;
    else if (argv[i][0] != '-')
      selection.patterns[selection.pattern_count++] = argv[i];
    else if (++i == argc || !parse_option(argv[i - 1], argv[i]))
      return false;
  }
  return true;
}

static bool has_cpu_variant(const char *name) {
#ifdef __x86_64__
  if (strcmp(name, "avx2") == 0) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (strcmp(name, "avx512") == 0)
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
#endif
  return strcmp(name, "baseline") == 0;
}

static bool device_is_present(void) {
  const char *variant = getenv("WEAVE_CPU_ISA");
  if (strcmp(settings.device, "cpu") == 0 && variant && *variant && !has_cpu_variant(variant)) {
    (void)printf("skipped: this CPU has no variant %s\n", variant);
    return false;
  }
  if (wv_device_available(settings.device) && (!selection.native || start_comparing_launches())) return true;
  (void)printf("skipped: %s\n", wv_last_error());
  return false;
}

static void fill_table(void) {
  add_known_fault_cases();
  add_creation_cases();
  add_elementwise_cases();
  add_type_cases();
  add_half_cases();
  add_view_cases();
  add_window_cases();
  add_stencil_cases();
  add_assembly_cases();
  add_random_cases();
  add_take_cases();
  add_scatter_cases();
  add_index_rule_cases();
  add_selection_cases();
  add_sort_cases();
  add_large_sort_cases();
  add_module_cases();
  add_reduction_cases();
  add_row_cases();
  add_product_cases();
  add_large_product_cases();
  add_convolution_cases();
  add_attention_cases();
  add_einsum_cases();
  add_scan_cases();
  add_operator_cases();
  add_formula_cases();
  add_nn_cases();
  add_graph_cases();
  add_program_cases();
  add_transform_cases();
  add_large_cases();
}

static int run_table(void) {
  static struct CMUnitTest tests[MAX_CASES];
  for (int i = 0; i < case_count; i++)
    tests[i] = (struct CMUnitTest){.name = table[i].name, .test_func = run_case, .initial_state = &table[i]};
  const int failed = _cmocka_run_group_tests("conformance", tests, (size_t)case_count, NULL, NULL);
  (void)printf("%s: %" PRId64 " kernels run, %" PRId64 " compiled\n", settings.device,
               wv_stat(settings.device, WV_STAT_KERNELS_RUN),
               wv_stat(settings.device, WV_STAT_KERNELS_COMPILED));
  if (selection.native && !finish_comparing_launches()) return EXIT_FAILURE;
  return failed ? EXIT_FAILURE : skipped_count == case_count ? EXIT_SKIPPED : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
  if (!parse_arguments(argc, argv)) {
    (void)fputs(usage, stderr);
    return EXIT_USAGE;
  }
  (void)setvbuf(stdout, NULL, _IOLBF, 0);
#ifdef M_TRIM_THRESHOLD
  /* Fresh pages for each case's scratch memory would take as long as the oracle. */
  (void)mallopt(M_MMAP_THRESHOLD, 32 << 20);
  (void)mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
  if (!succeeded(reference_register(), "reference")) return EXIT_FAILURE;

  const char *fusion = getenv("WEAVE_FUSION");
  settings.unfused = fusion && strcmp(fusion, "off") == 0;
  settings.gpu = strcmp(settings.device, "cpu") != 0 && strcmp(settings.device, "reference") != 0;
  settings.thrifty = settings.gpu && !selection.thorough;
  fill_table();
  if (selection.matched == 0) {
    (void)fputs("conformance: no case matches\n", stderr);
    return EXIT_USAGE;
  }
  for (int i = 0; selection.list && i < case_count; i++) (void)puts(table[i].name);
  if (selection.list) return EXIT_SUCCESS;
  if (selection.no_module) drop_module();
  if (selection.tiled && !tile_every_launch()) return EXIT_FAILURE;
  return device_is_present() ? run_table() : EXIT_SKIPPED;
}
