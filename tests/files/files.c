/* test_files GROUP */
#include "files.h"

#include <dirent.h>
#include <ftw.h>

small_file read_file(const char *path) {
  small_file whole;
  FILE *file = fopen(path, "rb");
  assert_non_null(file);
  whole.count = fread(whole.at, 1, sizeof whole.at, file);
  assert_true(whole.count < sizeof whole.at);
  assert_int_equal(fclose(file), 0);
  return whole;
}

void write_file(const char *path, const void *bytes, size_t count) {
  (void)unlink(path); /* truncating would make some file systems flush */
  FILE *file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, count, file), count);
  assert_int_equal(fclose(file), 0);
}

void patch(small_file *file, const char *old, size_t count, const char *replacement) {
  char *found = memmem(file->at, file->count, old, count);
  assert_non_null(found);
  if (found) memcpy(found, replacement, count);
}

void copy_file(const char *from, const char *to) {
  const small_file file = read_file(from);
  write_file(to, file.at, file.count);
}

int files_in(const char *path) {
  DIR *folder = opendir(path);
  int count = -2;
  while (folder && readdir(folder)) count++;
  if (folder) closedir(folder);
  return count;
}

int files_here(void) { return files_in("."); }

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  return place->level > 0 ? remove(path) : 0;
}

void remove_everything(void) { assert_int_equal(nftw(".", remove_one, 8, FTW_DEPTH | FTW_PHYS), 0); }

int close_scope_and_tidy(void **state) {
  remove_everything();
  return close_scope(state);
}

static wv_dict *load_npy(wv_scope *in, const char *path, const wv_load_options *options) {
  wv_dict *d = wv_dict_new(in);
  wv_dict_set(d, "a", wv_load_npy(in, path));
  return d;
}
static wv_status save_npy(const wv_dict *d, const char *path) {
  return wv_save_npy(wv_dict_get(s, d, "a"), path);
}
static wv_status save_stored(const wv_dict *d, const char *path) { return wv_save_npz(d, path, false); }
static wv_status save_deflated(const wv_dict *d, const char *path) { return wv_save_npz(d, path, true); }
static wv_status save_sharded(const wv_dict *d, const char *path) {
  return wv_save_safetensors_sharded(d, path, 64);
}

const file_format formats[FORMAT_COUNT] = {
    [NPY] = {"größe 数.npy", load_npy, save_npy},
    [NPZ] = {"größe 数.npz", wv_load_npz, save_stored},
    [NPZ_DEFLATED] = {"deflated.npz", wv_load_npz, save_deflated},
    [GGUF] = {"größe 数.gguf", wv_load_gguf, wv_save_gguf},
    [SAFETENSORS] = {"größe 数.safetensors", wv_load_safetensors, wv_save_safetensors},
    [SHARDED] = {"größe 数.safetensors.index.json", wv_load_safetensors, save_sharded},
};

wv_dict *holding(wv_array *a) {
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, "a", a);
  return d;
}

wv_array *reload(const file_format *format, const char *path) {
  return wv_dict_get(s, format->load(s, path, NULL), "a");
}

void assert_same(wv_array *a, wv_array *b) {
  assert_ok(wv_eval(WV_ARRAYS(a, b)));
  assert_dtype(a, wv_dtype_of(b));
  assert_shape(a, wv_shape(b));
  const size_t count = (size_t)wv_size(a), bytes = count * wv_dtype_size(wv_dtype_of(a));
  char *both = malloc(2 * bytes + 1);
  assert_ok(wv_read(a, both, count, wv_dtype_of(a)));
  assert_ok(wv_read(b, both + bytes, count, wv_dtype_of(a)));
  assert_true(memcmp(both, both + bytes, bytes) == 0);
  free(both);
}

void assert_sample(wv_array *a, wv_dtype dtype) {
  const double values[] = {0, 1, 2, 100, 126, 127};
  double got[6][2];
  assert_ok(wv_read(a, got, 6, WV_COMPLEX128));
  assert_dtype(a, dtype);
  assert_shape(a, WV_DIMS(2, 3));
  for (int i = 0; i < 6; i++) {
    assert_true(got[i][0] == (dtype == WV_BOOL ? i > 0 : values[i]));
    assert_true(got[i][1] == (dtype >= WV_COMPLEX64 ? -values[i] : 0));
  }
}

void assert_every_dtype(const wv_dict *d, wv_dtype but) {
  assert_ok(wv_dict_status(d));
  assert_int_equal(wv_dict_count(d), 16);
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++)
    if (dtype != but) assert_sample(wv_dict_get(s, d, wv_dtype_name(dtype)), dtype);
  assert_same(wv_dict_get(s, d, "scalar"), wv_full(s, WV_NO_DIMS, 1.5, WV_FLOAT64));
  assert_same(wv_dict_get(s, d, "empty"), wv_zeros(s, WV_DIMS(0, 3), WV_FLOAT32));
}

void assert_odd_names(const wv_dict *d) {
  const char *names[] = {"größe 数",    "say \"hi\"", "it's", "a/b\\c", "../up", "/root",
                         "tab\tline\n", "bell\a\x1b", "é\1",  "x.npy",  ""};
  assert_ok(wv_dict_status(d));
  assert_int_equal(wv_dict_count(d), COUNT_OF(names));
  for (size_t i = 0; i < COUNT_OF(names); i++) assert_values(wv_dict_get(s, d, names[i]), (double)i);
}

void assert_metadata(const wv_dict *d) {
  assert_string_equal(wv_dict_metadata(d, "format"), "pt");
  assert_string_equal(wv_dict_metadata(d, "ké\"y"), "line\none\1");
  assert_null(wv_dict_metadata_key(d, 2));
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    int (*run)(void);
  } groups[] = {{"dict", test_dict},
                {"gguf", test_gguf},
                {"npy", test_npy},
                {"npz", test_npz},
                {"safetensors", test_safetensors},
                {"saving", test_saving},
                {"transfers", test_transfers},
                {"large", test_large},
                {"shards", test_shards},
                {"concurrency", test_concurrency},
                {"kills", test_kills},
                {"permissions", test_permissions},
                {"owners", test_owners},
                {"released", test_released}};
  if (!wv_device_available(NULL)) return SKIPPED;
  for (size_t i = 0; i < COUNT_OF(groups) && argc == 2; i++) {
    if (strcmp(argv[1], groups[i].name) != 0) continue;
    char folder[] = "files-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    const int failures = groups[i].run();
    if (chdir("..") != 0 || rmdir(folder) != 0) return 1;
    return failures == SKIPPED ? SKIPPED : failures != 0;
  }
  return 2;
}
