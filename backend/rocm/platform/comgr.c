/* comgr is the LLVM behind hipRTC. hipRTC crashes if it cannot load comgr, or if comgr refuses the target, so
 * both are tried here first. */
#include <dlfcn.h>
#include <string.h>

#include "backend/rocm/platform/amd.h"

typedef struct {
  WVI_COMGR_FUNCTIONS(WVI_POINTER)
} api;

#define FILE_PREFIX "libamd_comgr.so"
#define ISA_PREFIX "amdgcn-amd-amdhsa--"

wvi_library wvi_comgr_library;
pthread_mutex_t wvi_comgr_lock = PTHREAD_MUTEX_INITIALIZER;
static api comgr;

/* hipRTC has no call that says which comgr it wants, but it holds the file's name. Once a file of that name
 * is loaded, hipRTC gets that one, wherever it lies. */
wv_status wvi_comgr_load(const wvi_library *hiprtc) {
  static const wvi_symbol symbols[] = {WVI_COMGR_FUNCTIONS(WVI_SYMBOL)};
  const char *mention = wvi_library_string(hiprtc, FILE_PREFIX);
  if (!mention) return WV_OK;
  const char *suffix = mention + strlen(FILE_PREFIX);
  const int digits = *suffix == '.' ? (int)strspn(suffix + 1, "0123456789") : 0;
  char name[64] = "", folder[PATH_MAX];
  wvi_append(name, sizeof name, FILE_PREFIX "%.*s", digits ? 1 + digits : 0, suffix);
  wvi_library_folder(hiprtc, folder);
  const bool loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != NULL;
  const wvi_search search = {
      .what = "comgr", .names = (const char *const[]){name, NULL}, .first_folder = loaded ? NULL : folder};
  if (wvi_library_open(&wvi_comgr_library, &search) != WV_OK)
    return WVI_FAIL(
        WV_ERR_DEVICE,
        "%s, which hipRTC needs; install the package libamd-comgr%.*s (Debian, Ubuntu) or comgr (AMD)",
        wv_last_error(), digits, suffix + 1);
  return wvi_library_bind(&wvi_comgr_library, symbols, sizeof symbols / sizeof *symbols, &comgr);
}

bool wvi_comgr_is_before(size_t major, size_t minor) {
  size_t own_major = major, own_minor = minor;
  if (wvi_comgr_library.handle) comgr.amd_comgr_get_version(&own_major, &own_minor);
  return own_major < major || (own_major == major && own_minor < minor);
}

/* comgr also lists families such as "gfx9-generic", which no card reports and which make LLVM exit. */
static bool is_chip(const char *target) { return !strstr(target, "generic"); }

/* It judges features such as ":xnack+" too. */
static bool accepts(const char *target) {
  char name[WVI_HIP_TEXT_BYTES + sizeof ISA_PREFIX] = ISA_PREFIX;
  wvi_append(name, sizeof name, "%s", target);
  wvi_comgr_action action;
  if (comgr.amd_comgr_create_action_info(&action)) return false;
  const bool accepted = comgr.amd_comgr_action_info_set_isa_name(action, name) == 0;
  (void)comgr.amd_comgr_destroy_action_info(action);
  return accepted;
}

wv_status wvi_comgr_check_target(const char *target) {
  if (!wvi_comgr_library.handle || (is_chip(target) && accepts(target))) return WV_OK;
  char known[WVI_MESSAGE_SIZE] = "";
  size_t count = 0;
  (void)comgr.amd_comgr_get_isa_count(&count);
  for (size_t i = 0; i < count; i++) {
    const char *name = NULL;
    if (comgr.amd_comgr_get_isa_name(i, &name) == 0 && strncmp(name, ISA_PREFIX, strlen(ISA_PREFIX)) == 0 &&
        is_chip(name))
      wvi_append(known, sizeof known, " %s", name + strlen(ISA_PREFIX));
  }
  return WVI_FAIL(WV_ERR_DEVICE,
                  "the hipRTC in %s, with %s, does not know the target \"%s\"; its chips are%s",
                  wvi_hiprtc_library.path, wvi_comgr_library.path, target, known);
}
