/* Loads the shared objects that compiler.c makes. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hipsim.h"

static _Atomic int loaded_count;

static Elf64_Shdr section_header(const char *image, const Elf64_Ehdr *header, size_t index) {
  Elf64_Shdr section;
  memcpy(&section, image + header->e_shoff + index * sizeof section, sizeof section);
  return section;
}

/* The section that holds a kernel's LDS; of no size if it has none. */
static Elf64_Shdr find_lds(const char *image) {
  Elf64_Ehdr header;
  memcpy(&header, image, sizeof header);
  const char *names = image + section_header(image, &header, header.e_shstrndx).sh_offset;
  for (size_t i = 0; i < header.e_shnum; i++) {
    Elf64_Shdr section = section_header(image, &header, i);
    if (!strcmp(names + section.sh_name, "lds")) return section;
  }
  return (Elf64_Shdr){0};
}

static void *open_image(const void *image, size_t size) {
  char path[PATH_MAX];
  int file = hipsim_temporary_file(path, NULL);
  if (write(file, image, size) != (ssize_t)size) hipsim_violation("cannot write %s", path);
  close(file);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!*hipsim_text("HIPSIM_DEBUG", "")) unlink(path);
  if (!library) hipsim_violation("cannot load a code object: %s", dlerror());
  return library;
}

hipsim_kernel *hipsim_load(int card, const void *image) {
  hipsim_code_header header;
  memcpy(&header, image, sizeof header);
  if (header.variant != hipsim_variant()) return NULL;
  const char *shared_object = (const char *)image + sizeof header;
  const Elf64_Shdr lds = find_lds(shared_object);
  void *library = open_image(shared_object, header.object_bytes);
  hipsim_kernel *kernel = hipsim_new(sizeof *kernel);
  *kernel = (hipsim_kernel){.library = library, .card = card};
  loaded_count++;
  memcpy(kernel->target, header.target, sizeof header.target);

  void *entry = dlsym(library, "hipsim_entry");
  Dl_info object;
  if (!entry || !dladdr(entry, &object)) return kernel;
  const unsigned *bounds = dlsym(library, "hipsim_bounds");
  memcpy(&kernel->entry, &entry, sizeof entry);
  kernel->name = dlsym(library, "hipsim_name");
  kernel->argument_bytes = *(const unsigned *)dlsym(library, "hipsim_argument_bytes");
  kernel->least_threads = bounds ? bounds[0] : 1;
  kernel->most_threads = bounds ? bounds[1] : HIPSIM_MAX_THREADS;
  kernel->lds = lds.sh_size ? (char *)object.dli_fbase + lds.sh_addr : NULL;
  kernel->lds_bytes = lds.sh_size;
  return kernel;
}

void hipsim_unload(hipsim_kernel *kernel) {
  dlclose(kernel->library);
  free(kernel);
  loaded_count--;
}

int hipsim_loaded_count(void) { return loaded_count; }
