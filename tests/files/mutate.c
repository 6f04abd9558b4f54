/* Drives fuzz.c without libFuzzer: seeded changes to each of some files.
 *
 *   fuzz_seeded ROUNDS FILE... */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

enum { CAPACITY = 8192 };

static size_t below(size_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(state >> 33) % limit;
}

/* Most changes keep the length, since a file of another length rarely gets past its first check. */
static size_t change(uint8_t *data, size_t size) {
  static const char *const tokens[] = {"0",
                                       "-1",
                                       "9223372036854775807",
                                       "4294967296",
                                       "1e9",
                                       "(",
                                       ")",
                                       "[",
                                       "]",
                                       "{",
                                       "}",
                                       ",",
                                       "'",
                                       "\"",
                                       "\\u0000",
                                       "True",
                                       "null",
                                       "L",
                                       ">",
                                       "|b1",
                                       "<c16",
                                       "<V2",
                                       "BF16",
                                       "\xff\xff\xff\xff",
                                       "\xff\xff\xff\x7f",
                                       "PK\1\2",
                                       "\x93NUMPY"};
  const size_t at = below(size), room = size - at;
  const char *token = tokens[below(sizeof tokens / sizeof *tokens)];
  const size_t length = strlen(token) < room ? strlen(token) : room;
  switch (below(12)) {
  case 0: return at + 1;
  case 1:
    if (room == length) return size;
    memmove(data + at, data + at + length, room - length);
    return size - length;
  case 2: memmove(data + at, data + below(at + 1), below(room < 64 ? room : 64)); return size;
  case 3:
  case 4: data[at] ^= (uint8_t)(1 << below(8)); return size;
  case 5: data[at] = (uint8_t)below(256); return size;
  case 6:
  case 7:
    for (size_t i = at; i < size; i++)
      if (data[i] >= '0' && data[i] <= '9') {
        data[i] = (uint8_t)('0' + below(10));
        break;
      }
    return size;
  default:
    for (size_t i = 0; i < length; i++) data[at + i] = (uint8_t)token[i];
    return size;
  }
}

int main(int argc, char **argv) {
  for (int i = 2; i < argc; i++) {
    uint8_t seed[CAPACITY], data[CAPACITY];
    FILE *file = fopen(argv[i], "rb");
    if (!file) return 1;
    const size_t seed_size = fread(seed, 1, sizeof seed, file);
    if (fclose(file) != 0 || seed_size == 0) return 1;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
      size_t size = seed_size;
      memcpy(data, seed, size);
      for (size_t changes = 1 + below(3); changes > 0; changes--) size = change(data, size);
      LLVMFuzzerTestOneInput(data, size);
    }
  }
  printf("%ld inputs accepted, %ld refused\n", fuzz_accepted, fuzz_refused);
  return fuzz_accepted == 0 || fuzz_refused == 0;
}
