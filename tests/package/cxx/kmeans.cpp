// k-means from C++17, with the example's arguments and its last lines of output.
//
//   kmeans FILE.npy K DEVICE
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>
#include <weave/weave.h>

namespace {

using Scope = std::unique_ptr<wv_scope, decltype(&wv_scope_close)>;
using Array = std::unique_ptr<wv_array, decltype(&wv_release)>;

Scope open_scope(const char *device) { return {wv_scope_open(device), wv_scope_close}; }
Array keep(wv_array *a) { return {wv_retain(a), wv_release}; }

void check(wv_status status) {
  if (status != WV_OK) throw std::runtime_error(wv_last_error());
}

double item(wv_array *a) {
  double value = 0;
  check(wv_item(a, &value));
  return value;
}

void cluster(const char *path, int64_t k, const char *device) {
  const Scope outer = open_scope(device);
  wv_array *file = wv_astype(outer.get(), wv_load_npy(outer.get(), path), WV_FLOAT32);
  wv_array *points = wv_expand_dims(outer.get(), file, WV_DIMS(1));
  wv_array *clusters = wv_arange(outer.get(), 0, static_cast<double>(k), 1, WV_INT64);
  Array centres = keep(wv_slice(outer.get(), file, 0, 0, k, 1)), labels = keep(wv_int(outer.get(), -1));
  for (int done = 1; done <= 300; done++) {
    const Scope scope = open_scope(device);
    wv_scope *s = scope.get();
    wv_array *distances = wv_sum(s, wv_square(s, wv_subtract(s, points, centres.get())), WV_DIMS(2), false);
    wv_array *nearest = wv_argmin(s, distances, 1, true);
    wv_array *members = wv_expand_dims(s, wv_equal(s, nearest, clusters), WV_DIMS(2));
    wv_array *sizes = wv_sum(s, members, WV_DIMS(0), false);
    const bool settled = item(wv_all(s, wv_equal(s, nearest, labels.get()), WV_ALL_AXES, false)) != 0;
    centres = keep(wv_divide(s, wv_sum(s, wv_multiply(s, members, points), WV_DIMS(0), false), sizes));
    labels = keep(nearest);
    check(wv_eval(WV_ARRAYS(centres.get(), labels.get())));
    if (!settled) continue;

    wv_array *least = wv_astype(s, wv_min(s, distances, WV_DIMS(1), false), WV_FLOAT64);
    std::vector<long long> counts(static_cast<size_t>(k));
    check(wv_read(sizes, counts.data(), counts.size(), WV_INT64));
    printf("converged after %d iterations: inertia %.1f\ncluster sizes:", done,
           item(wv_sum(s, least, WV_ALL_AXES, false)));
    for (const long long count : counts) printf(" %lld", count);
    printf("\n");
    return;
  }
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 4) return 2;
  cluster(argv[1], std::atoll(argv[2]), argv[3]);
} catch (const std::exception &error) {
  fprintf(stderr, "kmeans: %s\n", error.what());
  return 1;
}
