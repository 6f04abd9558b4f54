/* What the tests of files share. Each test runs in an empty folder of its own. */
#ifndef WEAVE_TESTS_FILES_FILES_H
#define WEAVE_TESTS_FILES_FILES_H

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/core/checks.h"

#define FIXTURE(name) FIXTURES "/" name
#define BYTES(text) text, sizeof(text) - 1

/* A SCOPED_TEST on the default device, which also empties the folder. */
int close_scope_and_tidy(void **state);
#define FILE_TEST(function) cmocka_unit_test_setup_teardown(function, open_device_scope, close_scope_and_tidy)

/* Each returns its number of failures, or SKIPPED. */
int test_dict(void), test_npy(void), test_npz(void), test_safetensors(void), test_saving(void),
    test_transfers(void), test_large(void), test_shards(void), test_concurrency(void), test_kills(void),
    test_permissions(void), test_owners(void), test_released(void), test_gguf(void);

typedef struct {
  size_t count;
  char at[8192];
} small_file;

small_file read_file(const char *path);
void write_file(const char *path, const void *bytes, size_t count);
void copy_file(const char *from, const char *to);

/* Hidden ones count too. */
int files_in(const char *folder);
int files_here(void);

/* Leaves the current folder empty. */
void remove_everything(void);

/* Replaces the first occurrence of some bytes with as many others. */
void patch(small_file *file, const char *old, size_t count, const char *replacement);

/* The formats behind one interface. A .npy holds the one entry "a". */
typedef struct {
  const char *path;
  wv_dict *(*load)(wv_scope *s, const char *path, const wv_load_options *options);
  wv_status (*save)(const wv_dict *d, const char *path);
} file_format;
enum { NPY, NPZ, NPZ_DEFLATED, GGUF, SAFETENSORS, SHARDED, FORMAT_COUNT };
extern const file_format formats[FORMAT_COUNT];
#define EACH_FORMAT(f) for (const file_format *f = formats; f < formats + FORMAT_COUNT; f++)

/* A dictionary with the one entry "a", and that entry of a file. */
wv_dict *holding(wv_array *a);
wv_array *reload(const file_format *format, const char *path);

/* That two arrays have the same dtype, shape and bytes. */
void assert_same(wv_array *a, wv_array *b);

/* What fixtures.py saves: [[0, 1, 2], [100, 126, 127]], times 1 - i if complex; an entry of it named for each
 * dtype but one, with "scalar" and "empty"; entries with odd names; and metadata. */
void assert_sample(wv_array *a, wv_dtype dtype);
void assert_every_dtype(const wv_dict *d, wv_dtype but);
void assert_odd_names(const wv_dict *d);
void assert_metadata(const wv_dict *d);

#endif
