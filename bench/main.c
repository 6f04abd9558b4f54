/* weave-bench: the command line, and the start-up that every measurement shares. */
#include "bench.h"
#include "copy.h"
#include "host.h"

#include <ftw.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: weave-bench [DEVICE] [NAME...]            time the workloads, or the named ones\n"
    "       weave-bench [DEVICE] --sweep [FILTER...]  time many shapes, to find slow ones\n"
    "       weave-bench [DEVICE] --graph              time building, planning and freeing a node\n"
    "\n"
    "  --json   print JSON\n"
    "  --check  only check the results, at small sizes\n"
    "\n"
    "DEVICE is cpu, gpu, rocm[:N] or cuda[:N]. A point of the sweep has a name such as\n"
    "reduce/sum/float32/axis0/n=33, and a FILTER such as sum/axis0 picks those that have all its fields.\n"
    "Every result is checked before it is timed; the exit status is 1 if one is wrong.\n";

enum { EXIT_USAGE = 2 };

typedef int runner(const bench_options *options);

static bool is_device(const char *word) {
  return strcmp(word, "cpu") == 0 || strcmp(word, "gpu") == 0 || strncmp(word, "rocm", 4) == 0 ||
         strncmp(word, "cuda", 4) == 0;
}

static bool is_workload(const char *word) {
  for (size_t i = 0; i < BENCH_ALL_WORKLOADS; i++)
    if (strcmp(bench_workload_at(i, BENCH_SIZE_SMALL).name, word) == 0) return true;
  return false;
}

static noreturn void exit_with_usage(int status) {
  FILE *out = status == EXIT_SUCCESS ? stdout : stderr;
  fprintf(out, "%s\nWorkloads:", usage);
  for (size_t i = 0; i < BENCH_ALL_WORKLOADS; i++)
    fprintf(out, "%s%s", i % 9 ? " " : "\n  ", bench_workload_at(i, BENCH_SIZE_SMALL).name);
  fputc('\n', out);
  bench_finish_output();
  exit(status);
}

static noreturn void refuse(const char *why, const char *what) {
  fprintf(stderr, "weave-bench: %s %s\n", why, what);
  exit_with_usage(EXIT_USAGE);
}

static runner *parse_arguments(int argc, char **argv, bench_options *options) {
  static const struct option flags[] = {{"json", no_argument, NULL, 'j'},  {"check", no_argument, NULL, 'c'},
                                        {"sweep", no_argument, NULL, 's'}, {"graph", no_argument, NULL, 'g'},
                                        {"help", no_argument, NULL, 'h'},  {NULL, 0, NULL, 0}};
  bool sweep = false, graph = false;
  for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
    switch (flag) {
    case 'j': options->json = true; break;
    case 'c': options->size = BENCH_SIZE_SMALL; break;
    case 's': sweep = true; break;
    case 'g': graph = true; break;
    default: exit_with_usage(flag == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
    }
  }
  if (optind < argc && is_device(argv[optind])) options->device = argv[optind++];
  options->words = argv + optind;
  options->word_count = argc - optind;
  if (options->json && options->size == BENCH_SIZE_SMALL) refuse("--check cannot go with", "--json");
  if (graph && (sweep || optind < argc)) refuse("--graph cannot go with", sweep ? "--sweep" : argv[optind]);
  if (sweep) return bench_run_sweep;
  for (int i = optind; i < argc; i++)
    if (!is_workload(argv[i])) refuse("no such workload:", argv[i]);
  return graph ? bench_run_graph : bench_run_table;
}

static char cold_cache[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status;
  (void)type;
  (void)place;
  return remove(path);
}

static void remove_cold_cache(void) { nftw(cold_cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

/* Gives Weave an empty kernel cache, and turns off those of the vendors' compilers. */
static void use_cold_cache(void) {
  const char *temporary = getenv("TMPDIR");
  snprintf(cold_cache, sizeof cold_cache, "%s/weave-bench-XXXXXX",
           temporary && *temporary ? temporary : "/tmp");
  if (!mkdtemp(cold_cache)) bench_fatal("cannot create %s", cold_cache);
  atexit(remove_cold_cache);
  setenv("WEAVE_CACHE_DIR", cold_cache, 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  setenv("AMD_COMGR_CACHE", "0", 1);
}

/* Runs one tiny op that no workload uses, which loads the runtime and its compiler. Returns the device's
 * full name. */
static const char *start_up(const char *device) {
  static const float values[8] = {0.5F, 1.5F, 2.5F, 3.5F, 4.5F, 5.5F, 6.5F, 7.5F};
  static char name[32];
  wv_scope *s = wv_scope_open(device);
  if (wv_eval(WV_ARRAYS(wv_floor(s, wv_from_host(s, values, WV_DIMS(8), WV_FLOAT32)))) != WV_OK)
    bench_fatal("%s", wv_last_error());
  snprintf(name, sizeof name, "%s", wv_scope_device(s));
  wv_scope_close(s);
  return name;
}

static void print_heading(const bench_options *options, const char *hardware) {
  const double gbps = options->copy_bytes_per_second / 1e9;
  if (options->json) {
    printf("{\"version\": \"%s\", \"device\": \"%s\", ", wv_version(), options->device);
    bench_print_json_text("hardware", hardware);
    printf(", \"threads\": %d, \"copy_gbps\": %.6g,\n ", bench_threads(), gbps);
    return;
  }
  printf("Weave %s on %s: %s", wv_version(), options->device, hardware);
  if (options->size == BENCH_SIZE_CPU) printf(", %d threads", bench_threads());
  printf("; a copy moves %.1f GB/s\n", gbps);
}

int main(int argc, char **argv) {
  bench_options options = {.size = BENCH_SIZE_GPU};
  runner *run = parse_arguments(argc, argv, &options);
  setvbuf(stdout, NULL, _IOLBF, 0); /* a run that is cut short leaves its rows */
  const bool timed = options.size != BENCH_SIZE_SMALL;
  if (timed && run == bench_run_table) use_cold_cache();
  options.device = start_up(options.device);
  if (timed) {
    if (strcmp(options.device, "cpu") == 0) options.size = BENCH_SIZE_CPU;
    const bench_copy copy = bench_measure_copy(options.device);
    options.copy_bytes_per_second = copy.bytes_per_second;
    print_heading(&options, copy.hardware);
  }
  const int wrong = run(&options);
  if (options.json) puts("}");
  if (wrong) bench_fatal("%d results are wrong", wrong);
  bench_finish_output();
  return EXIT_SUCCESS;
}
