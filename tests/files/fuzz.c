/* Gives one input to every loader, as a file and through a pipe. It aborts if a loader fails for a wrong
 * reason, takes memory that the input cannot justify, leaks, or reads the pipe differently. */
#include "fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weave/weave.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))
#define PIPE_BYTES 65536

long fuzz_accepted, fuzz_refused;

/* The input's folder has the shards of the fixtures' index too. */
static char folder[] = "/tmp/weave-fuzz-XXXXXX";
static const char *const names[] = {"input", "model-00001-of-00002.safetensors",
                                    "model-00002-of-00002.safetensors"};
static char paths[3][sizeof folder + 64];
static int input = -1;

static void give_up(const char *condition) {
  fprintf(stderr, "not so: %s\nlast error: %s\ninput: %s\n", condition, wv_last_error(), paths[0]);
  abort();
}

static void remove_folder(void) {
  for (int i = 0; i < 3; i++) (void)unlink(paths[i]);
  (void)rmdir(folder);
}

static void make_folder(void) {
  REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
  for (int i = 0; i < 3; i++) {
    char fixture[sizeof FIXTURES + 64];
    (void)snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
    (void)snprintf(fixture, sizeof fixture, FIXTURES "/%s", names[i]);
    REQUIRE(i == 0 || symlink(fixture, paths[i]) == 0);
  }
  input = open(paths[0], O_WRONLY | O_CREAT, 0600);
}

static wv_dict *load_npy(wv_scope *s, const char *path, const wv_load_options *options) {
  (void)options;
  wv_dict *d = wv_dict_new(s);
  wv_dict_set(d, "a", wv_load_npy(s, path));
  return d;
}

typedef wv_dict *loader(wv_scope *s, const char *path, const wv_load_options *options);

static void compare(wv_scope *s, const wv_dict *d, const wv_dict *other) {
  REQUIRE(wv_dict_count(d) == wv_dict_count(other));
  for (size_t i = 0; i < wv_dict_count(d); i++) {
    wv_array *a = wv_dict_get(s, d, wv_dict_name(d, i)), *b = wv_dict_get(s, other, wv_dict_name(d, i));
    double equal = 0;
    REQUIRE(wv_status_of(a) == wv_status_of(b) && wv_dtype_of(a) == wv_dtype_of(b));
    REQUIRE(wv_status_of(a) != WV_OK ||
            (wv_item(wv_array_equal(s, a, b, true), &equal) == WV_OK && equal == 1));
  }
  for (size_t i = 0; wv_dict_metadata_key(d, i); i++) {
    const char *key = wv_dict_metadata_key(d, i);
    size_t count = 0, other_count = 0;
    const char *const *strings = wv_dict_metadata_strings(d, key, &count);
    const char *const *others = wv_dict_metadata_strings(other, key, &other_count);
    REQUIRE(count == other_count);
    while (count--) REQUIRE(strcmp(strings[count], others[count]) == 0);
    REQUIRE(wv_size(wv_dict_metadata_array(s, d, key)) == wv_size(wv_dict_metadata_array(s, other, key)));
  }
}

/* Returns whether the loader accepts the input. */
static bool try_loader(loader *load, const uint8_t *data, size_t size) {
  wv_scope *s = wv_scope_open("cpu");
  const wv_load_options options = {.void_is_bfloat16 = size % 2};
  const bool is_index = load == wv_load_safetensors && !memchr(data, 0, size < 8 ? size : 8);
  REQUIRE(wv_reset_peak("cpu") == WV_OK);
  const wv_dict *d = load(s, paths[0], &options);
  const bool accepted = !wv_scope_error(s);
  const wv_status status = wv_dict_status(d);
  REQUIRE(status == WV_OK || status == WV_ERR_FORMAT || (is_index && status == WV_ERR_IO));
  const size_t expansion = load == wv_load_npz ? 1032 * 16 : 2;
  REQUIRE((size_t)wv_stat("cpu", WV_STAT_BYTES_PEAK) <= expansion * size + 1024);

  int ends[2];
  if (!is_index && size <= PIPE_BYTES && (accepted || load != wv_load_npz) && pipe2(ends, O_NONBLOCK) == 0) {
    char path[32];
    const bool filled = write(ends[1], data, size) == (ssize_t)size;
    (void)close(ends[1]);
    (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    const wv_dict *piped = load(s, path, &options);
    REQUIRE((size_t)wv_stat("cpu", WV_STAT_BYTES_PEAK) <= (2 * expansion + 16) * size + 2048);
    if (accepted && filled) compare(s, d, piped);
    (void)close(ends[0]);
  }
  wv_scope_close(s);
  REQUIRE(wv_stat("cpu", WV_STAT_NODES_LIVE) == 0 && wv_stat("cpu", WV_STAT_BYTES_ACTIVE) == 0);
  return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (input < 0) make_folder();
  REQUIRE(pwrite(input, data, size, 0) == (ssize_t)size && ftruncate(input, (off_t)size) == 0);
  const int takers = try_loader(load_npy, data, size) + try_loader(wv_load_npz, data, size) +
                     try_loader(wv_load_safetensors, data, size) + try_loader(wv_load_gguf, data, size);
  ++*(takers ? &fuzz_accepted : &fuzz_refused);
  return 0;
}
