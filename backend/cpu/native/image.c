/* An image is a table for the addresses of the imports, then its function, then what that refers to. */
#include "backend/cpu/native/image.h"

#include <elf.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LARGEST_IMAGE ((size_t)4 << 20)
#define ALIGNMENT 64

/* All that native code may call. A change here needs a new WVI_IMAGE_FORMAT. */
#define IMPORT(name)                                                                                         \
  { #name, (void (*)(void))(name) }
static const struct {
  const char *name;
  void (*address)(void);
} imports[] = {IMPORT(memcpy), IMPORT(memset), IMPORT(hypot),  IMPORT(hypotf), IMPORT(pow),
               IMPORT(powf),   IMPORT(sin),    IMPORT(sinf),   IMPORT(cos),    IMPORT(cosf),
               IMPORT(tan),    IMPORT(tanf),   IMPORT(floor),  IMPORT(floorf), IMPORT(ceil),
               IMPORT(ceilf),  IMPORT(trunc),  IMPORT(truncf), IMPORT(rint),   IMPORT(rintf)};
enum { IMPORTS = sizeof imports / sizeof *imports, ENTRY = 192 };
_Static_assert(IMPORTS * sizeof(void *) <= ENTRY, "the table comes before the function");

typedef struct {
  const wvi_code *object;
  Elf64_Ehdr header;
  Elf64_Shdr symbols, names;
  size_t *places; /* of each section in the image; 0 for one that is not there */
  char *image;    /* LARGEST_IMAGE bytes */
  size_t size;
} linker;

#define MALFORMED()                                                                                          \
  WVI_FAIL(WV_ERR_DEVICE, "the compiler's output is not an x86-64 object that Weave can load")

static bool holds(const linker *l, uint64_t offset, uint64_t bytes) {
  return offset <= l->object->size && bytes <= l->object->size - offset;
}

static bool read_section(const linker *l, size_t number, Elf64_Shdr *out) {
  if (number >= l->header.e_shnum) return false;
  memcpy(out, l->object->bytes + l->header.e_shoff + number * sizeof *out, sizeof *out);
  return out->sh_type != SHT_NOBITS && holds(l, out->sh_offset, out->sh_size);
}

static bool read_entry(const linker *l, const Elf64_Shdr *table, size_t number, void *out, size_t bytes) {
  if (number >= table->sh_size / bytes) return false;
  memcpy(out, l->object->bytes + table->sh_offset + number * bytes, bytes);
  return true;
}

static const char *name_of(const linker *l, const Elf64_Sym *symbol) {
  if (symbol->st_name >= l->names.sh_size) return "";
  const char *name = l->object->bytes + l->names.sh_offset + symbol->st_name;
  return memchr(name, '\0', l->names.sh_size - symbol->st_name) ? name : "";
}

static bool read_headers(linker *l) {
  Elf64_Ehdr *h = &l->header;
  if (!holds(l, 0, sizeof *h)) return false;
  memcpy(h, l->object->bytes, sizeof *h);
  if (memcmp(h->e_ident, ELFMAG, SELFMAG) != 0 || h->e_ident[EI_CLASS] != ELFCLASS64 || h->e_type != ET_REL ||
      h->e_machine != EM_X86_64 || h->e_shentsize != sizeof(Elf64_Shdr) ||
      !holds(l, h->e_shoff, h->e_shnum * sizeof(Elf64_Shdr)))
    return false;
  for (size_t i = 0; i < h->e_shnum; i++)
    if (read_section(l, i, &l->symbols) && l->symbols.sh_type == SHT_SYMTAB)
      return read_section(l, l->symbols.sh_link, &l->names);
  return false;
}

/* Copies a section to the image's end, unless it is there already. */
static bool place(linker *l, size_t number) {
  Elf64_Shdr section;
  if (!read_section(l, number, &section)) return false;
  if (l->places[number]) return true;
  const size_t start = (l->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if ((section.sh_flags & (SHF_ALLOC | SHF_WRITE)) != SHF_ALLOC || section.sh_addralign > ALIGNMENT ||
      section.sh_size > LARGEST_IMAGE - start)
    return false;
  memcpy(l->image + start, l->object->bytes + section.sh_offset, section.sh_size);
  l->places[number] = start;
  l->size = start + section.sh_size;
  return true;
}

/* The place in the image that a relocation refers to. */
static wv_status find_target(linker *l, const Elf64_Rela *relocation, size_t *out_place) {
  const uint64_t type = ELF64_R_TYPE(relocation->r_info);
  Elf64_Sym symbol;
  if (!read_entry(l, &l->symbols, ELF64_R_SYM(relocation->r_info), &symbol, sizeof symbol))
    return MALFORMED();
  if (symbol.st_shndx != SHN_UNDEF) {
    if ((type != R_X86_64_PC32 && type != R_X86_64_PLT32) || !place(l, symbol.st_shndx)) return MALFORMED();
    *out_place = l->places[symbol.st_shndx] + symbol.st_value;
    return WV_OK;
  }
  const bool by_table =
      type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX;
  for (size_t i = 0; by_table && i < IMPORTS; i++) {
    *out_place = i * sizeof(void *);
    if (strcmp(imports[i].name, name_of(l, &symbol)) == 0) return WV_OK;
  }
  return WVI_FAIL(WV_ERR_DEVICE, "the compiler's code needs %.60s, which Weave does not provide",
                  name_of(l, &symbol));
}

static wv_status relocate(linker *l, const Elf64_Shdr *table) {
  Elf64_Shdr section;
  if (!read_section(l, table->sh_info, &section)) return MALFORMED();
  Elf64_Rela relocation;
  for (size_t i = 0; read_entry(l, table, i, &relocation, sizeof relocation); i++) {
    size_t target = 0;
    uint32_t distance;
    if (section.sh_size < sizeof distance || relocation.r_offset > section.sh_size - sizeof distance)
      return MALFORMED();
    WVI_TRY(find_target(l, &relocation, &target));
    const size_t at = l->places[table->sh_info] + relocation.r_offset;
    distance = (uint32_t)(target + (size_t)relocation.r_addend - at);
    memcpy(l->image + at, &distance, sizeof distance);
  }
  return WV_OK;
}

static wv_status link_function(linker *l, const char *function) {
  Elf64_Sym symbol;
  for (size_t i = 0; l->size == ENTRY; i++) {
    if (!read_entry(l, &l->symbols, i, &symbol, sizeof symbol)) return MALFORMED();
    if (strcmp(name_of(l, &symbol), function) == 0 && (symbol.st_value || !place(l, symbol.st_shndx)))
      return MALFORMED();
  }
  /* Each round relocates the sections that the last one brought in. */
  for (size_t done = 0, end; done < l->size; done = end) {
    end = l->size;
    for (size_t i = 0; i < l->header.e_shnum; i++) {
      Elf64_Shdr table;
      const bool is_whole = read_section(l, i, &table);
      if (table.sh_type != SHT_RELA) continue;
      if (!is_whole || table.sh_info >= l->header.e_shnum) return MALFORMED();
      const size_t start = l->places[table.sh_info];
      if (start && start >= done && start < end) WVI_TRY(relocate(l, &table));
    }
  }
  return WV_OK;
}

wv_status wvi_link_image(const wvi_code *object, const char *function, wvi_code *out_image) {
  linker l = {.object = object, .size = ENTRY};
  if (!read_headers(&l)) return MALFORMED();
  l.places = calloc(l.header.e_shnum, sizeof *l.places);
  l.image = calloc(1, LARGEST_IMAGE);
  wv_status status = WVI_NO_HOST_MEMORY();
  if (l.places && l.image) status = link_function(&l, function);
  free(l.places);
  if (status == WV_OK)
    *out_image = (wvi_code){l.image, l.size};
  else
    free(l.image);
  return status;
}

wv_status wvi_load_image(const wvi_code *image, wvi_native_function **out_function) {
  if (image->size <= ENTRY) return MALFORMED();
  char *memory = mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return WVI_NO_HOST_MEMORY();
  memcpy(memory, image->bytes, image->size);
  for (size_t i = 0; i < IMPORTS; i++)
    memcpy(memory + i * sizeof(void *), &imports[i].address, sizeof(void *));
  if (mprotect(memory, image->size, PROT_READ | PROT_EXEC) != 0) {
    const int error = errno;
    munmap(memory, image->size);
    return WVI_FAIL(WV_ERR_DEVICE, "the system refuses executable memory: %s", strerror(error));
  }
  *out_function = (wvi_native_function *)(uintptr_t)(memory + ENTRY);
  return WV_OK;
}
