/* Loads a file and saves it again, for fixtures.py. Each name's ending gives its format.
 *
 *   convert FROM TO [--compress | --shard-bytes N] */
#include <stdlib.h>
#include <string.h>
#include <weave/weave.h>

static bool ends_with(const char *path, const char *suffix) {
  const char *dot = strrchr(path, '.');
  return dot && strcmp(dot, suffix) == 0;
}

static wv_status convert(wv_scope *s, int argc, char **argv) {
  const char *from = argv[1], *to = argv[2];
  if (ends_with(from, ".npy")) return wv_save_npy(wv_load_npy(s, from), to);
  const wv_dict *d =
      ends_with(from, ".npz") ? wv_load_npz(s, from, NULL) : wv_load_safetensors(s, from, NULL);
  if (ends_with(to, ".npz")) return wv_save_npz(d, to, argc == 4);
  return argc == 5 ? wv_save_safetensors_sharded(d, to, strtoull(argv[4], NULL, 10))
                   : wv_save_safetensors(d, to);
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  wv_scope *s = wv_scope_open(NULL);
  const wv_status status = convert(s, argc, argv);
  if (status != WV_OK) fprintf(stderr, "%s\n", wv_last_error());
  wv_scope_close(s);
  return status != WV_OK;
}
