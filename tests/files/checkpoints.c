#include "checkpoints.h"

#include <sys/wait.h>

wv_status save_shards(const char *path, int value, int shards) {
  wv_scope *own = wv_scope_open("cpu");
  wv_dict *d = wv_dict_new(own);
  char text[16];
  for (int i = 0; i < shards; i++) {
    (void)snprintf(text, sizeof text, "w%d", i);
    wv_dict_set(d, text, wv_from_host(own, (int32_t[]){value, value}, WV_DIMS(2), WV_INT32));
  }
  (void)snprintf(text, sizeof text, "%d", value);
  wv_dict_set_metadata(d, "value", text);
  const wv_status status = wv_save_safetensors_sharded(d, path, 0);
  wv_scope_close(own);
  return status;
}

int value_of(const char *path) {
  wv_scope *own = wv_scope_open("cpu");
  const wv_dict *d = wv_load_safetensors(own, path, NULL);
  const char *text = wv_dict_metadata(d, "value");
  int value = text && wv_dict_count(d) > 0 ? (int)strtol(text, NULL, 10) : UNLOADABLE;
  for (size_t i = 0; i < wv_dict_count(d); i++) {
    int32_t got[2];
    if (wv_read(wv_dict_get(own, d, wv_dict_name(d, i)), got, 2, WV_INT32) != WV_OK || got[0] != value ||
        got[1] != value)
      value = MIXED;
  }
  wv_scope_close(own);
  return value;
}

bool succeeds(pid_t child) {
  int how = 0;
  return waitpid(child, &how, 0) == child && WIFEXITED(how) && WEXITSTATUS(how) == 0;
}
