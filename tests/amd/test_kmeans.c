/* Compiles the kernels of the k-means example, by running its own code on a device with no card.
 *
 * usage: test_kmeans TARGET FILE.npy */
#include <stdio.h>
#include <stdlib.h>

#include "tools/offline.h"

int kmeans_main(int argc, char **argv);

int main(int argc, char **argv) {
  if (argc != 3) return EXIT_FAILURE;
  wvi_gpu *gpu = NULL;
  /* The example must read that its data are finite, or it stops before the first iteration. */
  if (offline_open(&(offline_options){.target = argv[1], .fill = 1}, &gpu) != WV_OK) {
    (void)fprintf(stderr, "%s\n", wv_last_error());
    return EXIT_FAILURE;
  }
  if (!freopen("/dev/null", "w", stdout)) return EXIT_FAILURE;
  const int status = kmeans_main(4, (char *[]){"kmeans", argv[2], "10", gpu->device.name, NULL});
  const long long compiled = wv_stat(gpu->device.name, WV_STAT_KERNELS_COMPILED);
  (void)fprintf(stderr, "compiled %lld kernels\n", compiled);
  return status == 0 && compiled > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
