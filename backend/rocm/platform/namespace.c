#include "backend/rocm/platform/namespace.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/rocm/parallel.h"

#if defined(__GLIBC__) && defined(__x86_64__)
#include <gnu/lib-names.h>

bool wvi_namespaces_usable(void) {
  static _Atomic pid_t owner;
  pid_t first = 0;
  if (!atomic_compare_exchange_strong(&owner, &first, getpid()) && first != getpid()) return false;
  return !dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") && !wvi_called_by_loader();
}

/* LLVM installs handlers for crashes and interrupts, and comgr puts back after each step the ones that it
 * found before it. Of two copies side by side, one could find the other's and put those back for good. */
static int only_read_handler(int number, const struct sigaction *action, struct sigaction *previous) {
  (void)action;
  return sigaction(number, NULL, previous);
}

/* They would run on the thread that exits, perhaps while ours is at work. */
static void skip_destructors(void *library) { (void)library; }

typedef void (*function)(void);

static function replacement_for(const char *name) {
  if (strcmp(name, "sigaction") == 0) return (function)only_read_handler;
  return strcmp(name, "__cxa_finalize") == 0 ? (function)skip_destructors : NULL;
}

static uintptr_t page_of(uintptr_t address) { return address & ~((uintptr_t)getpagesize() - 1); }

/* The loader protects the pages of PT_GNU_RELRO once it has filled them, all but a partial last one. */
static bool is_read_only(const struct link_map *library, const Elf64_Ehdr *file, uintptr_t address) {
  const Elf64_Phdr *segments = (const void *)((const char *)file + file->e_phoff);
  for (size_t i = 0; i < file->e_phnum; i++) {
    const uintptr_t start = library->l_addr + segments[i].p_vaddr;
    if (segments[i].p_type == PT_GNU_RELRO)
      return address >= page_of(start) && address < page_of(start + segments[i].p_memsz);
  }
  return false;
}

static bool set_import(const struct link_map *library, uintptr_t address, function replacement) {
  Dl_info found;
  if (!dladdr(library->l_ld, &found)) return false;
  void *page = (void *)page_of(address);
  const bool read_only = is_read_only(library, found.dli_fbase, address);
  if (read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return false;
  *(function *)address = replacement;
  return !read_only || mprotect(page, 1, PROT_READ) == 0;
}

/* 0 if there is none. glibc has added the library's base to the entries that are addresses. */
static uintptr_t dynamic_entry(const struct link_map *library, Elf64_Sxword tag) {
  for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_ptr;
  return 0;
}

static bool replace_imports(const struct link_map *library, Elf64_Sxword table_tag, Elf64_Sxword size_tag) {
  const Elf64_Rela *table = (const void *)dynamic_entry(library, table_tag);
  const Elf64_Sym *symbols = (const void *)dynamic_entry(library, DT_SYMTAB);
  const char *names = (const void *)dynamic_entry(library, DT_STRTAB);
  const size_t count = dynamic_entry(library, size_tag) / sizeof *table;
  if (count == 0) return true;
  if (!table || !symbols || !names || (uintptr_t)table < library->l_addr) return false;
  for (size_t i = 0; i < count; i++) {
    const uint64_t type = ELF64_R_TYPE(table[i].r_info);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
    const function replacement = replacement_for(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name);
    if (replacement && !set_import(library, library->l_addr + table[i].r_offset, replacement)) return false;
  }
  return true;
}

void *wvi_namespace_load(wvi_namespace *space, const char *path) {
  Lmid_t id = 0;
  struct link_map *library = NULL;
  if (dlinfo(space->libc, RTLD_DI_LMID, &id) != 0) return NULL;
  void *handle = dlmopen(id, path, RTLD_LAZY | RTLD_LOCAL);
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&library) != 0) return NULL;
  /* What it brought in follows it in the list. The loader, which all namespaces share, came with libc. */
  for (; library; library = library->l_next)
    if (!replace_imports(library, DT_JMPREL, DT_PLTRELSZ) || !replace_imports(library, DT_RELA, DT_RELASZ))
      return NULL;
  return handle;
}

/* Each libc numbers its pthread keys from 0, though a thread has one table of values for them all. Using up
 * the lower half keeps this one's keys apart from the program's, such as those of its allocator. */
static bool open_libc(wvi_namespace *space) {
  space->libc = dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_LAZY | RTLD_LOCAL);
  if (!space->libc) return false;
  int (*create_key)(pthread_key_t *, void (*)(void *)) = NULL;
  *(void **)&create_key = dlsym(space->libc, "pthread_key_create"); /* in libc since glibc 2.34 */
  pthread_key_t key = 0;
  while (key < PTHREAD_KEYS_MAX / 2)
    if (!create_key || create_key(&key, NULL) != 0) return false;
  space->environment = (char ***)dlsym(space->libc, "environ");
  return space->environment != NULL;
}
#else
bool wvi_namespaces_usable(void) { return false; }

void *wvi_namespace_load(wvi_namespace *space, const char *path) {
  (void)space;
  (void)path;
  return NULL;
}

static bool open_libc(wvi_namespace *space) { return space->libc != NULL; }
#endif

static void wait_for(sem_t *event) {
  while (sem_wait(event) != 0) continue;
}

static void *serve(void *argument) {
  wvi_namespace *space = argument;
  const bool opened = open_libc(space);
  for (;;) {
    wait_for(&space->asked);
    if (opened) {
      *space->environment = environ; /* only lent, since the program's next setenv may free it */
      space->result = space->job(space->argument);
      *space->environment = NULL;
    }
    sem_post(&space->answered);
  }
  return NULL;
}

bool wvi_namespace_run(wvi_namespace *space, bool (*job)(void *argument), void *argument) {
  if (!space->has_thread) {
    pthread_t thread;
    space->has_thread = sem_init(&space->asked, 0, 0) == 0 && sem_init(&space->answered, 0, 0) == 0 &&
                        wvi_start_thread(&thread, serve, space);
    if (!space->has_thread) return false;
    pthread_detach(thread);
  }
  space->job = job;
  space->argument = argument;
  sem_post(&space->asked);
  wait_for(&space->answered);
  return space->result;
}
