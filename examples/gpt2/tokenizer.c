/* Text is cut into words by a pattern. Each word starts as single bytes, and neighbours are merged in the
 * order of merges.txt. The files spell each byte as one visible character, and so does everything here. */
#include "tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <errno.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

#define END_OF_TEXT "<|endoftext|>"

/* The published pattern. Its \s is Unicode's White_Space, which PCRE2's is not quite. */
#define SPACES "\\t-\\r\\x{85}\\p{Z}"
#define WORDS                                                                                                \
  "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^" SPACES "\\p{L}\\p{N}]+|[" SPACES "]+(?![^" SPACES          \
  "])|[" SPACES "]+"

#define LETTERS (256 + 68)

struct tokenizer {
  pcre2_code *words;
  json_t *tokens; /* by spelling */
  json_t *ranks;  /* by the two spellings of a merge, with a space between */
  const char **spellings;
  int64_t vocabulary;
  int letter_of[256];
  unsigned char byte_of[LETTERS];
};

/* A byte that is visible in Latin-1 stands for itself, and the others get the code points from 256 on. */
static void make_alphabet(tokenizer *t) {
  for (int byte = 0, spare = 256; byte < 256; byte++) {
    const bool visible = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);
    t->letter_of[byte] = visible ? byte : spare++;
    t->byte_of[t->letter_of[byte]] = (unsigned char)byte;
  }
}

static bool read_vocabulary(tokenizer *t, const char *folder) {
  t->tokens = load_object(folder, "vocab.json");
  if (!t->tokens) return false;
  const char *spelling = NULL;
  json_t *value = NULL;
  json_object_foreach(t->tokens, spelling, value) {
    const int64_t token = json_is_integer(value) ? json_integer_value(value) : -1;
    if (token < 0 || token >= t->vocabulary)
      return REFUSE("vocab.json: the model has no token for \"%s\"", spelling);
    t->spellings[token] = spelling;
  }
  return true;
}

static bool read_merges(tokenizer *t, const char *folder) {
  const path name = path_in(folder, "merges.txt");
  FILE *file = fopen(name.text, "r");
  if (!file) return REFUSE("unable to open %s: %s", name.text, strerror(errno));
  char *line = NULL;
  size_t room = 0;
  bool sound = true;
  for (int number = 1; sound && getline(&line, &room, file) >= 0; number++) {
    line[strcspn(line, "\r\n")] = '\0';
    if (!*line || (number == 1 && strncmp(line, "#version", 8) == 0)) continue;
    sound = (strchr(line, ' ') && json_object_set_new(t->ranks, line, json_integer(number)) == 0) ||
            REFUSE("%s, line %d: not a pair of tokens", name.text, number);
  }
  free(line);
  fclose(file);
  return sound;
}

tokenizer *tokenizer_load(const char *folder, int64_t vocabulary) {
  tokenizer *t = calloc(1, sizeof *t);
  if (t) {
    int error = 0;
    PCRE2_SIZE where = 0;
    t->words = pcre2_compile((PCRE2_SPTR)WORDS, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_ANCHORED, &error,
                             &where, NULL);
    t->ranks = json_object();
    t->spellings = (const char **)calloc((size_t)vocabulary, sizeof *t->spellings);
    t->vocabulary = vocabulary;
    make_alphabet(t);
  }
  const bool made = (t && t->words && t->ranks && t->spellings) || REFUSE("out of memory");
  if (made && read_vocabulary(t, folder) && read_merges(t, folder)) return t;
  tokenizer_free(t);
  return NULL;
}

void tokenizer_free(tokenizer *t) {
  if (!t) return;
  pcre2_code_free(t->words);
  json_decref(t->tokens);
  json_decref(t->ranks);
  free((void *)t->spellings);
  free(t);
}

/* Writes each byte's letter, as UTF-8, and a space. */
static void spell(const tokenizer *t, const char *bytes, size_t count, char *word) {
  for (size_t i = 0; i < count; i++) {
    const int letter = t->letter_of[(unsigned char)bytes[i]];
    if (letter >= 128) *word++ = (char)(0xc0 | letter >> 6);
    *word++ = (char)(letter < 128 ? letter : 0x80 | (letter & 63));
    *word++ = ' ';
  }
  *word = '\0';
}

/* Removes the space between the two parts that merge first. Returns whether any do. */
static bool merge_once(const tokenizer *t, char *word) {
  char *best = NULL;
  json_int_t best_rank = 0;
  for (char *left = word, *gap = strchr(left, ' '); gap[1];) {
    char *end = strchr(gap + 1, ' ');
    const json_int_t rank = json_integer_value(json_object_getn(t->ranks, left, (size_t)(end - left)));
    if (rank && (!best || rank < best_rank)) {
      best = gap;
      best_rank = rank;
    }
    left = gap + 1;
    gap = end;
  }
  if (best) memmove(best, best + 1, strlen(best));
  return best != NULL;
}

static bool add_token(const tokenizer *t, const char *spelling, size_t length, int64_t **next) {
  const json_t *token = json_object_getn(t->tokens, spelling, length);
  if (token) *(*next)++ = json_integer_value(token);
  return token || REFUSE("vocab.json lacks \"%.*s\"", (int)length, spelling);
}

static bool encode_words(const tokenizer *t, const char *text, size_t length, int64_t **next) {
  char *word = malloc(3 * length + 1);
  pcre2_match_data *match = pcre2_match_data_create(1, NULL);
  bool sound = (word && match) || REFUSE("out of memory");
  for (size_t at = 0; sound && at < length; at = pcre2_get_ovector_pointer(match)[1]) {
    /* Every character starts some word, so only the encoding can be at fault. */
    sound =
        pcre2_match(t->words, (PCRE2_SPTR)text, length, at, at ? PCRE2_NO_UTF_CHECK : 0, match, NULL) > 0 ||
        REFUSE("the prompt is not UTF-8");
    if (!sound) break;
    spell(t, text + at, pcre2_get_ovector_pointer(match)[1] - at, word);
    while (merge_once(t, word)) continue;
    for (const char *part = word; sound && *part; part = strchr(part, ' ') + 1)
      sound = add_token(t, part, strcspn(part, " "), next);
  }
  pcre2_match_data_free(match);
  free(word);
  return sound;
}

int64_t tokenizer_encode(const tokenizer *t, const char *text, int64_t *tokens) {
  int64_t *next = tokens;
  for (const char *end = strstr(text, END_OF_TEXT); end; end = strstr(text, END_OF_TEXT)) {
    if (!encode_words(t, text, (size_t)(end - text), &next) || !add_token(t, end, strlen(END_OF_TEXT), &next))
      return -1;
    text = end + strlen(END_OF_TEXT);
  }
  return encode_words(t, text, strlen(text), &next) ? next - tokens : -1;
}

void tokenizer_write(const tokenizer *t, int64_t token, FILE *out) {
  const unsigned char *at = (const unsigned char *)t->spellings[token];
  for (; at && *at; at++) {
    const int letter = *at >> 5 == 6 ? (at[0] & 31) << 6 | (at[1] & 63) : LETTERS;
    /* What is not in the alphabet, as in a token added later, is plain text. */
    fputc(letter < LETTERS ? t->byte_of[letter] : *at, out);
    at += letter < LETTERS;
  }
}
