#include "code_object.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

static void *comgr_function(const char *name) {
  static wvi_library comgr;
  void *function =
      comgr.handle || wvi_library_find_loaded(&comgr, "libamd_comgr.so") ? dlsym(comgr.handle, name) : NULL;
  if (function) return function;
  (void)fprintf(stderr, "comgr's %s is not loaded\n", name);
  exit(EXIT_FAILURE);
}

/* Calls amd_comgr_<name>, and says whether it succeeded. */
#define COMGR(name, ...)                                                                                     \
  (((__typeof__(&amd_comgr_##name))comgr_function("amd_comgr_" #name))(__VA_ARGS__) ==                       \
   AMD_COMGR_STATUS_SUCCESS)

long code_metadata(const wvi_code *code, const char *key) {
  amd_comgr_data_t data;
  amd_comgr_metadata_node_t root, kernels, kernel, value;
  char text[32];
  size_t size = 0;
  if (!COMGR(create_data, AMD_COMGR_DATA_KIND_EXECUTABLE, &data)) return -1;
  const bool found =
      COMGR(set_data, data, code->size, code->bytes) && COMGR(get_data_metadata, data, &root) &&
      COMGR(metadata_lookup, root, "amdhsa.kernels", &kernels) &&
      COMGR(index_list_metadata, kernels, 0, &kernel) && COMGR(metadata_lookup, kernel, key, &value) &&
      COMGR(get_metadata_string, value, &size, NULL) && size <= sizeof text &&
      COMGR(get_metadata_string, value, &size, text);
  (void)COMGR(release_data, data);
  return found ? strtol(text, NULL, 10) : -1;
}

static const Elf64_Shdr *sections_of(const wvi_code *code) {
  return (const Elf64_Shdr *)(code->bytes + ((const Elf64_Ehdr *)code->bytes)->e_shoff);
}

/* The symbol after `symbol`, or the first if that is NULL; NULL after the last. */
static const Elf64_Sym *next_symbol(const wvi_code *code, const Elf64_Sym *symbol) {
  const Elf64_Shdr *table = sections_of(code);
  while (table->sh_type != SHT_SYMTAB) table++;
  const Elf64_Sym *first = (const Elf64_Sym *)(code->bytes + table->sh_offset);
  symbol = symbol ? symbol + 1 : first;
  return symbol < first + table->sh_size / sizeof *first ? symbol : NULL;
}

static uint64_t offset_of(const wvi_code *code, const Elf64_Sym *symbol) {
  const Elf64_Shdr *section = &sections_of(code)[symbol->st_shndx];
  return symbol->st_value - section->sh_addr + section->sh_offset;
}

/* The one global object of 64 bytes is the kernel's descriptor. Bits 16 to 19 of its COMPUTE_PGM_RSRC1 are
 * the two subnormal modes, in each of which 3 flushes nothing. */
bool code_keeps_subnormals(const wvi_code *code) {
  enum { DESCRIPTOR_BYTES = 64, RSRC1_AT = 48 };
  for (const Elf64_Sym *symbol = NULL; (symbol = next_symbol(code, symbol));) {
    if (symbol->st_info != ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT) || symbol->st_size != DESCRIPTOR_BYTES)
      continue;
    uint32_t rsrc1;
    memcpy(&rsrc1, code->bytes + offset_of(code, symbol) + RSRC1_AT, sizeof rsrc1);
    return (rsrc1 >> 16 & 0xf) == 0xf;
  }
  return false;
}

typedef struct {
  const wvi_code *code;
  FILE *out;
} listing;

static uint64_t read_bytes(uint64_t from, char *to, uint64_t size, void *argument) {
  const wvi_code *code = ((listing *)argument)->code;
  if (size > code->size - from) size = code->size - from;
  memcpy(to, code->bytes + from, size);
  return size;
}

static void print_instruction(const char *instruction, void *argument) {
  (void)fprintf(((listing *)argument)->out, "%s\n", instruction);
}

static void skip_address(uint64_t address, void *argument) {
  (void)address;
  (void)argument;
}

char *code_disassemble(const wvi_code *code, const char *target) {
  char isa[128] = "amdgcn-amd-amdhsa--";
  wvi_append(isa, sizeof isa, "%s", target);
  amd_comgr_disassembly_info_t info;
  if (!COMGR(create_disassembly_info, isa, read_bytes, print_instruction, skip_address, &info)) return NULL;
  char *text = NULL;
  size_t length = 0;
  listing l = {code, open_memstream(&text, &length)};
  bool decoded = l.out != NULL;
  for (const Elf64_Sym *symbol = NULL; (symbol = next_symbol(code, symbol));) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
    const uint64_t start = offset_of(code, symbol);
    for (uint64_t at = start, size = 0; decoded && at < start + symbol->st_size; at += size)
      decoded = COMGR(disassemble_instruction, info, at, &l, &size);
  }
  (void)COMGR(destroy_disassembly_info, info);
  if (l.out && fclose(l.out) == 0 && decoded) return text;
  free(text);
  return NULL;
}

int count_occurrences(const char *text, const char *word) {
  int count = 0;
  for (; (text = strstr(text, word)); text++) count++;
  return count;
}
