/* Lloyd's k-means on the rows of a .npy file, started from the first K rows.
 *
 *   kmeans FILE.npy K [DEVICE...]
 *
 * Each iteration runs on the next device in the list. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weave/weave.h>

#include "output.h"

#define MAX_ITERATIONS 300

/* What outlives an iteration's scope. */
typedef struct {
  wv_array *points;  /* (n, d) */
  wv_array *centres; /* (k, d) */
  wv_array *labels;  /* (n) */
  wv_array *sizes;   /* (k) */
} model;

static bool report_failure(void) {
  fprintf(stderr, "kmeans: %s\n", wv_last_error());
  return false;
}

static bool start(wv_scope *s, model *m, const char *path, int64_t k) {
  wv_array *file = wv_load_npy(s, path);
  if (wv_status_of(file) != WV_OK) return report_failure();
  const wv_dtype dtype = wv_dtype_of(file);
  if (wv_ndim(file) != 2 || dtype == WV_COMPLEX64 || dtype == WV_COMPLEX128) {
    fprintf(stderr, "kmeans: %s holds a %d-D array of %s, not a 2-D array of real numbers\n", path,
            wv_ndim(file), wv_dtype_name(dtype));
    return false;
  }
  const int64_t n = wv_dim(file, 0);
  if (k > n) {
    fprintf(stderr, "kmeans: %s has %" PRId64 " rows, too few for %" PRId64 " clusters\n", path, n, k);
    return false;
  }
  /* float32 has too few digits for the wider types. */
  wv_assign(&m->points,
            wv_astype(s, file, wv_dtype_size(dtype) < 4 || dtype == WV_FLOAT32 ? WV_FLOAT32 : WV_FLOAT64));
  wv_assign(&m->centres, wv_slice(s, m->points, 0, 0, k, 1));
  wv_assign(&m->labels, wv_full(s, WV_DIMS(n), -1, WV_INT64));
  if (wv_eval(WV_ARRAYS(m->points, m->centres)) != WV_OK) return report_failure();
  double finite = 0;
  if (wv_item(wv_all(s, wv_isfinite(s, m->points), WV_ALL_AXES, false), &finite) != WV_OK)
    return report_failure();
  if (finite == 0) fprintf(stderr, "kmeans: %s holds NaN or an infinity\n", path);
  return finite != 0;
}

/* Gives each point to its nearest centre, then moves each centre to the mean of its points. The (n, k, d)
 * intermediates are fused into the sums, and never stored. */
static bool iterate(wv_scope *s, model *m, double *out_moved, double *out_inertia) {
  wv_assign(&m->points, wv_to_device(s, m->points));
  wv_array *points = wv_expand_dims(s, m->points, WV_DIMS(1));
  wv_array *distances = wv_sum(s, wv_square(s, wv_subtract(s, points, m->centres)), WV_DIMS(2), false);
  wv_array *labels = wv_argmin(s, distances, 1, false);
  wv_array *nearest = wv_min(s, distances, WV_DIMS(1), false);
  wv_array *inertia = wv_sum(s, wv_astype(s, nearest, WV_FLOAT64), WV_ALL_AXES, false);
  wv_array *moved = wv_sum(s, wv_not_equal(s, labels, m->labels), WV_ALL_AXES, false);

  wv_array *clusters = wv_arange(s, 0, (double)wv_dim(m->centres, 0), 1, WV_INT64);
  wv_array *members =
      wv_equal(s, wv_expand_dims(s, labels, WV_DIMS(1, 2)), wv_expand_dims(s, clusters, WV_DIMS(1)));
  wv_array *sizes = wv_sum(s, members, WV_DIMS(0), false);
  wv_array *totals = wv_sum(s, wv_multiply(s, members, points), WV_DIMS(0), false);

  /* A centre with no points stays where it is. */
  wv_assign(&m->centres, wv_where(s, sizes, wv_divide(s, totals, sizes), m->centres));
  wv_assign(&m->labels, labels);
  wv_assign(&m->sizes, sizes);
  const bool computed = wv_eval(WV_ARRAYS(m->centres, m->labels, m->sizes, moved, inertia)) == WV_OK &&
                        wv_item(moved, out_moved) == WV_OK && wv_item(inertia, out_inertia) == WV_OK;
  return computed || report_failure();
}

static bool print_sizes(wv_array *sizes) {
  const size_t k = (size_t)wv_size(sizes);
  int64_t *values = calloc(k, sizeof *values);
  const bool read = wv_read(sizes, values, k, WV_INT64) == WV_OK;
  if (read && values) {
    printf("cluster sizes:");
    for (size_t i = 0; i < k; i++) printf(" %" PRId64, values[i]);
    printf("\n");
  }
  free(values);
  return read || report_failure();
}

static bool cluster(model *m, const char *path, int64_t k, char *const *devices, int device_count) {
  for (int i = 0; i < device_count; i++)
    if (!wv_device_available(devices[i])) return report_failure();
  wv_scope *s = wv_scope_open(devices[0]);
  bool sound = start(s, m, path, k);
  wv_scope_close(s);

  double moved = 1, inertia = 0;
  int done = 0;
  while (sound && moved > 0 && done < MAX_ITERATIONS) {
    s = wv_scope_open(devices[done++ % device_count]);
    sound = iterate(s, m, &moved, &inertia);
    if (sound)
      printf("iteration %2d on %s: inertia %.1f, %.0f labels changed\n", done, wv_scope_device(s), inertia,
             moved);
    wv_scope_close(s);
  }
  if (!sound) return false;
  printf("%s after %d iterations: inertia %.1f\n", moved > 0 ? "stopped" : "converged", done, inertia);
  return print_sizes(m->sizes);
}

int main(int argc, char **argv) {
  char *end = NULL;
  const int64_t k = argc >= 3 ? strtoll(argv[2], &end, 10) : 0;
  if (k < 1 || *end != '\0') {
    const bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
    fprintf(
        asked ? stdout : stderr,
        "usage: kmeans FILE.npy K [DEVICE...]\n"
        "K is at least 1. A DEVICE is cpu, gpu, rocm[:N] or cuda[:N]; the default is the best present.\n");
    return finish_output("kmeans", asked ? 0 : 2);
  }
  model m = {0};
  /* Without a list, argv's closing NULL asks for the default device. */
  const bool sound = cluster(&m, argv[1], k, argv + 3, argc > 3 ? argc - 3 : 1);
  wv_assign(&m.points, NULL);
  wv_assign(&m.centres, NULL);
  wv_assign(&m.labels, NULL);
  wv_assign(&m.sizes, NULL);
  return finish_output("kmeans", sound ? 0 : 1);
}
