#include "backend/rocm/platform/library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void wvi_append(char *text, size_t size, const char *format, ...) {
  const size_t used = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text + used, size - used, format, arguments);
  va_end(arguments);
}

wv_status wvi_run_once(wvi_once *once, wv_status (*step)(void)) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!once->done) {
    once->status = step();
    if (once->status != WV_OK) wvi_append(once->message, sizeof once->message, "%s", wv_last_error());
    once->done = true;
  }
  pthread_mutex_unlock(&lock);
  return once->status == WV_OK ? WV_OK : WVI_FAIL(once->status, "%s", once->message);
}

/* The loader's complaint without the path that it repeats. A missing dependency keeps its name. */
static const char *reason_for(const char *path) {
  const char *reason = dlerror();
  const size_t length = strlen(path);
  if (!reason) return "unknown error";
  if (strncmp(reason, path, length) != 0 || strncmp(reason + length, ": ", 2) != 0) return reason;
  reason += length + 2;
  return strstr(reason, "No such file") ? "not found" : reason;
}

static bool try_file(wvi_library *library, const char *folder, const char *name) {
  char path[PATH_MAX] = "";
  wvi_append(path, sizeof path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name);
  library->handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library->handle) {
    wvi_append(library->tried, sizeof library->tried, "%s: %s\n", path, reason_for(path));
    return false;
  }
  struct link_map *map = NULL;
  const bool known = dlinfo(library->handle, RTLD_DI_LINKMAP, (void *)&map) == 0;
  (void)snprintf(library->path, sizeof library->path, "%s", known ? map->l_name : path);
  wvi_append(library->tried, sizeof library->tried, "%s: loaded\n", library->path);
  return true;
}

static bool try_folders(wvi_library *library, const wvi_search *search) {
  for (const char *const *name = search->names; search->first_folder && *name; name++)
    if (try_file(library, search->first_folder, *name)) return true;
  for (const char *const *name = search->names; *name; name++) {
    if (try_file(library, NULL, *name)) return true;
    if (search->default_folder && try_file(library, search->default_folder, *name)) return true;
  }
  return false;
}

wv_status wvi_library_open(wvi_library *library, const wvi_search *search) {
  const char *chosen = search->variable ? wvi_setting(search->variable) : NULL;
  if (chosen ? try_file(library, NULL, chosen) : try_folders(library, search)) return WV_OK;

  char list[WVI_MESSAGE_SIZE] = "";
  for (const char *line = library->tried; *line;) {
    const size_t length = strcspn(line, "\n");
    wvi_append(list, sizeof list, "%s%.*s", *list ? "; " : "", (int)length, line);
    line += length + (line[length] != '\0');
  }
  if (chosen)
    return WVI_FAIL(WV_ERR_DEVICE, "cannot load %s from %s (%s)", search->what, search->variable, list);
  return WVI_FAIL(WV_ERR_DEVICE, "cannot load %s (%s)", search->what, list);
}

wv_status wvi_library_bind(const wvi_library *library, const wvi_symbol *symbols, size_t count, void *table) {
  for (size_t i = 0; i < count; i++) {
    void *address = dlsym(library->handle, symbols[i].name);
    if (!address && symbols[i].required)
      return WVI_FAIL(WV_ERR_DEVICE, "%s has no function %s", library->path, symbols[i].name);
    memcpy((char *)table + symbols[i].offset, (const void *)&address, sizeof address);
  }
  return WV_OK;
}

typedef struct {
  const char *prefix;
  wvi_library *library;
} loaded_query;

static int match_loaded(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  const loaded_query *query = argument;
  const char *slash = strrchr(info->dlpi_name, '/');
  if (!slash || strncmp(slash + 1, query->prefix, strlen(query->prefix)) != 0) return 0;
  (void)snprintf(query->library->path, sizeof query->library->path, "%s", info->dlpi_name);
  return 1;
}

bool wvi_library_find_loaded(wvi_library *library, const char *prefix) {
  loaded_query query = {prefix, library};
  if (!dl_iterate_phdr(match_loaded, &query)) return false;
  library->handle = dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD);
  return library->handle != NULL;
}

typedef struct {
  const struct link_map *map;
  const char *prefix, *found;
} string_query;

/* Segments without code come first, which spares paging in the code unless the constants lie among it. */
static int search_constants(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  string_query *query = argument;
  if (info->dlpi_addr != query->map->l_addr || strcmp(info->dlpi_name, query->map->l_name) != 0) return 0;
  const ElfW(Word) kinds[] = {PF_R, PF_R | PF_X};
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
    for (const ElfW(Phdr) *s = info->dlpi_phdr; s < info->dlpi_phdr + info->dlpi_phnum && !query->found; s++)
      if (s->p_type == PT_LOAD && s->p_flags == kinds[kind])
        query->found = memmem((const char *)(info->dlpi_addr + s->p_vaddr), s->p_filesz, query->prefix,
                              strlen(query->prefix));
  return 1;
}

const char *wvi_library_string(const wvi_library *library, const char *prefix) {
  string_query query = {.prefix = prefix};
  if (dlinfo(library->handle, RTLD_DI_LINKMAP, (void *)&query.map) == 0)
    (void)dl_iterate_phdr(search_constants, &query);
  return query.found;
}

void wvi_library_folder(const wvi_library *library, char folder[PATH_MAX]) {
  const char *slash = strrchr(library->path, '/');
  const size_t length = slash ? (size_t)(slash - library->path) : 0;
  memcpy(folder, library->path, length);
  folder[length] = '\0';
}

void wvi_library_identify(const wvi_library *library, char *text, size_t size) {
  char real[PATH_MAX];
  struct stat file = {0};
  (void)stat(library->path, &file);
  wvi_append(text, size, "%s %lld %lld.%ld\n", realpath(library->path, real) ? real : library->path,
             (long long)file.st_size, (long long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}
