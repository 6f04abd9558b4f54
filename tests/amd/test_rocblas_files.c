/* Finding rocBLAS and its kernels, in the layouts of Debian's packages and of AMD's. The files are empty.
 *
 * With a target, it loads the real rocBLAS beside the HIP runtime instead, which needs no card. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/rocm/platform/amd.h"
#include "backend/rocm/platform/blas.h"
#include "backend/rocm/platform/rocblas_files.h"
#include "testing.h"

static char scratch[PATH_MAX];

static void install(const char *file) {
  char path[PATH_MAX] = "";
  wvi_append(path, sizeof path, "%s", file);
  for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    (void)mkdir(path, S_IRWXU);
    *slash = '/';
  }
  assert_int_equal(close(creat(path, S_IRUSR)), 0);
}

static bool serves(const char *folder, int hip_major, const char *target) {
  char path[PATH_MAX];
  return wvi_rocblas_locate(folder, hip_major, path) == WV_OK &&
         wvi_rocblas_check_kernels(path, target, true) == WV_OK;
}

/* All three at once, as after two upgrades. Each has a card that the others lack. */
TEST(each_of_debians_releases_has_its_own_folder) {
  install("usr/lib/librocblas.so.0");
  install("usr/lib/rocblas/2.47.0/library/TensileLibrary.dat");
  install("usr/lib/rocblas/2.47.0/library/TensileLibrary_gfx803.co");
  install("usr/lib/librocblas.so.4");
  install("usr/lib/rocblas/4.4.1/library/TensileLibrary_lazy_gfx1010.dat");
  install("usr/lib/librocblas.so.5");
  install("usr/lib/rocblas/5/library/TensileLibrary_lazy_gfx1201.dat");
  const char *const targets[] = {"gfx803", "gfx1010:xnack-", "gfx1201"};
  for (int major = 5; major <= 7; major++)
    for (int i = 0; i < 3; i++) assert_int_equal(serves("usr/lib", major, targets[i]), i == major - 5);
  assert_false(serves("usr/lib", 7, "gfx1036"));
  assert_string_equal(wv_last_error(), "rocBLAS has no kernels for gfx1036 in usr/lib/rocblas/5/library");
}

TEST(amds_packages_may_have_a_folder_for_each_target) {
  install("opt/rocm/lib/librocblas.so.5");
  assert_false(serves("opt/rocm/lib", 7, "gfx1100"));
  install("opt/rocm/lib/rocblas/library/TensileLibrary_lazy_gfx1100.dat");
  install("opt/rocm/lib/rocblas/library/gfx1151/TensileLibrary_lazy_gfx1151.dat");
  install("opt/rocm/lib/rocblas/library/gfx942-xnack-/TensileLibrary_lazy_gfx942.dat");
  assert_true(serves("opt/rocm/lib", 7, "gfx1100"));
  assert_true(serves("opt/rocm/lib", 7, "gfx1151"));
  assert_true(serves("opt/rocm/lib", 7, "gfx942:sramecc+:xnack-"));
  assert_false(serves("opt/rocm/lib", 7, "gfx942:sramecc+:xnack+"));
  install("opt/rocm/lib/rocblas/library/gfx1100/notes"); /* rocBLAS would look here alone */
  assert_false(serves("opt/rocm/lib", 7, "gfx1100"));
  assert_false(serves("opt/rocm/lib", 6, "gfx1151"));
  assert_mentions(wv_last_error(), "install the package librocblas-dev");
}

TEST(wheels_keep_it_in_another_package) {
  install("env [1]/_rocm_sdk_core/lib/libamdhip64.so.7");
  install("env [1]/_rocm_sdk_libraries_gfx120X_all/lib/librocblas.so.5");
  install("env [1]/_rocm_sdk_libraries_gfx120X_all/lib/rocblas/library/TensileLibrary_lazy_gfx1201.dat");
  assert_true(serves("env [1]/_rocm_sdk_core/lib", 7, "gfx1201"));
  assert_false(serves("env [1]/_rocm_sdk_core/lib", 7, "gfx1100"));
}

static int remove_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  (void)facts, (void)kind, (void)place;
  return remove(path);
}

/* The card is made up. Loading checks that the library runs on this runtime and has all our functions. */
static int load_the_real_one(const char *target) {
  char folder[PATH_MAX], path[PATH_MAX], version[32] = "";
  /* A machine with a card may have kernels for that one alone, and the self-test runs them. */
  if (wvi_hip_load() != WV_OK || wv_device_available("rocm")) return EXIT_SKIPPED;
  const int major = (int)strtol(strstr(wvi_hip_library.path, ".so.") + strlen(".so."), NULL, 10);
  wvi_library_folder(&wvi_hip_library, folder);
  if (wvi_rocblas_locate(folder, major, path) != WV_OK) {
    printf("skipped: %s\n", wv_last_error());
    return EXIT_SKIPPED;
  }
  wvi_append(version, sizeof version, "HIP %d.7.0", major);
  wvi_gpu gpu = {.platform = &(wvi_platform){.version = version}};
  wvi_append(gpu.card.target, sizeof gpu.card.target, "%s", target);
  const bool loaded = wvi_rocblas.load(&gpu) == WV_OK;
  puts(loaded ? wvi_rocblas.library->path : wv_last_error());
  return loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
  if (argc > 1) return load_the_real_one(argv[1]);
  char name[] = "rocblas_test.XXXXXX";
  if (unsetenv("ROCBLAS_TENSILE_LIBPATH") || !mkdtemp(name) || !realpath(name, scratch) || chdir(name))
    return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_of_debians_releases_has_its_own_folder),
                                     cmocka_unit_test(amds_packages_may_have_a_folder_for_each_target),
                                     cmocka_unit_test(wheels_keep_it_in_another_package)};
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  return nftw(scratch, remove_file, 8, FTW_DEPTH | FTW_PHYS) || failures;
}
