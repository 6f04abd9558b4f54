/* The cost of a node, on arrays so small that the arithmetic does not count. */
#include "bench.h"
#include "host.h"
#include "timing.h"

#include <stdio.h>
#include <string.h>

enum { LANES = 4, MAX_REPEATS = 201 };
enum { BUILD, PLAN, FREE, PHASES };

/* Steps of a congruential generator: no step can be dropped or reordered without changing the result. */
static const uint32_t seeds[LANES] = {1, 2, 3, 4};
static const uint32_t factors[LANES] = {1664525, 22695477, 69069, 1103515245};
static const uint32_t terms[LANES] = {1013904223, 1, 5, 12345};

static bool is_right(wv_array *result, int nodes) {
  uint32_t got[LANES], expected[LANES];
  if (wv_read(result, got, LANES, WV_UINT32) != WV_OK) bench_fatal("%s", wv_last_error());
  memcpy(expected, seeds, sizeof expected);
  for (int node = 0; node < nodes; node += 2)
    for (int lane = 0; lane < LANES; lane++) expected[lane] = expected[lane] * factors[lane] + terms[lane];
  return memcmp(got, expected, sizeof got) == 0;
}

/* Builds, evaluates and frees one chain, and returns whether its result is right. Planning cannot be timed
 * apart from running through the public API, so it includes the launches. */
static bool run_chain(const char *device, wv_array *const *in, int nodes, double seconds[PHASES]) {
  const double start = bench_now();
  wv_scope *s = wv_scope_open(device);
  wv_array *x = in[0];
  for (int node = 0; node < nodes; node += 2) x = wv_add(s, wv_multiply(s, x, in[1]), in[2]);
  const double built = bench_now();
  if (wv_eval_async(WV_ARRAYS(x)) != WV_OK) bench_fatal("%s", wv_last_error());
  seconds[PLAN] = bench_now() - built;
  seconds[BUILD] = built - start;
  const bool right = is_right(x, nodes);
  const double checked = bench_now();
  wv_scope_close(s);
  seconds[FREE] = bench_now() - checked;
  return right;
}

/* Gives the median nanoseconds for a node in each phase, after one chain that compiles the kernels. */
static bool measure(const char *device, wv_array *const *in, int nodes, size_t repeats, double ns[PHASES]) {
  double seconds[PHASES], samples[PHASES][MAX_REPEATS];
  bool right = run_chain(device, in, nodes, seconds);
  for (size_t repeat = 0; repeat < repeats; repeat++) {
    right &= run_chain(device, in, nodes, seconds);
    for (int phase = 0; phase < PHASES; phase++) samples[phase][repeat] = seconds[phase] * 1e9 / nodes;
  }
  for (int phase = 0; phase < PHASES; phase++) ns[phase] = bench_median(samples[phase], repeats);
  return right;
}

int bench_run_graph(const bench_options *options) {
  static const struct {
    int nodes;
    size_t repeats;
  } sizes[] = {{1000, MAX_REPEATS}, {1000000, 3}};
  const bool timed = options->size != BENCH_SIZE_SMALL;
  wv_scope *s = wv_scope_open(options->device);
  wv_array *in[] = {wv_from_host(s, seeds, WV_DIMS(LANES), WV_UINT32),
                    wv_from_host(s, factors, WV_DIMS(LANES), WV_UINT32),
                    wv_from_host(s, terms, WV_DIMS(LANES), WV_UINT32)};
  if (options->json)
    printf("\"graphs\": [");
  else if (timed)
    printf("ns a node\n%8s %8s %11s %8s %8s\n", "nodes", "build", "plan + run", "free", "total");
  for (int i = 0; i < (timed ? 2 : 1); i++) {
    const int nodes = sizes[i].nodes;
    double ns[PHASES];
    if (!measure(options->device, in, nodes, timed ? sizes[i].repeats : 1, ns))
      bench_fatal("a chain of %d nodes gave a wrong result", nodes);
    const double total = ns[BUILD] + ns[PLAN] + ns[FREE];
    if (options->json)
      printf("%s\n  {\"nodes\": %d, \"build_ns\": %.1f, \"plan_ns\": %.1f, \"free_ns\": %.1f, \"total_ns\": "
             "%.1f}",
             i ? "," : "", nodes, ns[BUILD], ns[PLAN], ns[FREE], total);
    else if (timed)
      printf("%8d %8.1f %11.1f %8.1f %8.1f\n", nodes, ns[BUILD], ns[PLAN], ns[FREE], total);
    else
      printf("a chain of %d nodes is right\n", nodes);
  }
  if (options->json) putchar(']');
  wv_scope_close(s);
  return 0;
}
