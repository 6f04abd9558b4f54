/* Text is cut at special tokens, and then into words by a pattern. A word starts as single letters with
 * spaces between them, and neighbours are merged, lowest rank first. A letter is either a byte, spelled as
 * one visible character, or a character, with U+2581 for the space. */
#include "tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

/* The published patterns. Their \s is Unicode's White_Space, which PCRE2's is not quite. */
#define SPACES "\\t-\\r\\x{85}\\p{Z}"
#define SPACE "[" SPACES "]"
#define SIGNS " ?[^" SPACES "\\p{L}\\p{N}]+"
#define ENDINGS "'(?:[stmd]|re|ve|ll)"

static const struct {
  const char *names, *pattern;
  bool keeps_words; /* a word that is a token is not built by merges */
} patterns[] = {
    {" gpt-2 ", ENDINGS "| ?\\p{L}+| ?\\p{N}+|" SIGNS "|" SPACE "+(?![^" SPACES "])|" SPACE "+", false},
    {" smollm ", ENDINGS "| ?\\p{L}+|\\p{N}|" SIGNS "|" SPACE "+(?![^" SPACES "\\p{N}])|" SPACE "+", false},
    {" llama-bpe llama3 llama-v3 ",
     "(?i:" ENDINGS ")|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}|" SIGNS "[\\r\\n]*|" SPACE
     "*[\\r\\n]+|" SPACE "+(?![^" SPACES "])|" SPACE "+",
     true}};

/* SentencePiece has no token with a space after another character. */
#define SENTENCEPIECE_WORDS " *[^ ]+| +"
#define SPACE_LETTER "\xe2\x96\x81"

#define LETTERS (256 + 68)

struct tokenizer {
  pcre2_code *words;
  bool of_characters, adds_start, adds_space, keeps_words;
  const char *const *spellings;
  int32_t *types;
  float *scores;
  json_t *tokens;   /* by spelling */
  json_t *ranks;    /* by the two spellings of a merge, with a space between */
  json_t *specials; /* a list of the tokens that are matched in the text itself */
  bool starts_special[256];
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

static bool choose_pattern(tokenizer *t, const wv_dict *d) {
  const char *kind = wv_dict_metadata(d, KEY_KIND), *name = wv_dict_metadata(d, KEY_PATTERN);
  t->of_characters = kind && strcmp(kind, "llama") == 0;
  if (!t->of_characters && (!kind || strcmp(kind, "gpt2") != 0))
    return REFUSE("this program has no tokenizer of the kind \"%s\"", kind ? kind : "");
  t->adds_space = t->of_characters && wv_dict_metadata_number(d, KEY_ADDS_SPACE, true) != 0;
  const char *pattern = t->of_characters ? SENTENCEPIECE_WORDS : NULL;
  char word[64];
  snprintf(word, sizeof word, " %.60s ", name ? name : "gpt-2");
  for (size_t i = 0; !pattern && i < sizeof patterns / sizeof *patterns; i++)
    if (strstr(patterns[i].names, word))
      pattern = patterns[i].pattern, t->keeps_words = patterns[i].keeps_words;
  if (!pattern) return REFUSE("this program has no pattern for the words of \"%s\"", name);
  t->adds_start = wv_dict_metadata_number(d, KEY_ADDS_START, t->of_characters || t->keeps_words) != 0;
  int error = 0;
  PCRE2_SIZE where = 0;
  t->words = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_ANCHORED, &error,
                           &where, NULL);
  return t->words || REFUSE("out of memory");
}

/* One for each token, in memory from malloc. */
static void *read_numbers(const wv_dict *d, const char *key, size_t count, wv_dtype dtype) {
  void *numbers = calloc(count, 4);
  wv_scope *s = wv_scope_open("cpu");
  const bool sound = (numbers || REFUSE("out of memory")) &&
                     (wv_read(wv_dict_metadata_array(s, d, key), numbers, count, dtype) == WV_OK ||
                      REFUSE("%s: %s", key, wv_last_error()));
  wv_scope_close(s);
  if (sound) return numbers;
  free(numbers);
  return NULL;
}

static bool is_special(int32_t type) { return type >= UNKNOWN_TOKEN && type <= ADDED_TOKEN; }

static bool index_tokens(tokenizer *t, const wv_dict *d, size_t vocabulary) {
  size_t count = 0;
  t->spellings = wv_dict_metadata_strings(d, KEY_TOKENS, &count);
  if (count != vocabulary)
    return REFUSE("the tokenizer has %zu tokens, and the model %zu", count, vocabulary);
  t->types = read_numbers(d, KEY_TYPES, count, WV_INT32);
  if (t->of_characters) t->scores = read_numbers(d, KEY_SCORES, count, WV_FLOAT32);
  if (!t->types || (t->of_characters && !t->scores)) return false;
  int failed = 0;
  for (size_t i = 0; i < count; i++) {
    const char *spelling = t->spellings[i];
    failed |= json_object_set_new_nocheck(t->tokens, spelling, json_integer((json_int_t)i));
    if (!is_special(t->types[i]) || !*spelling) continue;
    failed |= json_array_append_new(t->specials, json_integer((json_int_t)i));
    t->starts_special[(unsigned char)*spelling] = true;
  }
  const char *const *merges = wv_dict_metadata_strings(d, KEY_MERGES, &count);
  while (count--)
    failed |= json_object_set_new_nocheck(t->ranks, merges[count], json_integer((json_int_t)count));
  return !failed || REFUSE("out of memory");
}

tokenizer *tokenizer_open(const wv_dict *d, int64_t vocabulary) {
  tokenizer *t = calloc(1, sizeof *t);
  if (!t) return complain("out of memory"), NULL;
  t->tokens = json_object();
  t->ranks = json_object();
  t->specials = json_array();
  make_alphabet(t);
  if (choose_pattern(t, d) && index_tokens(t, d, (size_t)vocabulary)) return t;
  tokenizer_free(t);
  return NULL;
}

void tokenizer_free(tokenizer *t) {
  if (!t) return;
  pcre2_code_free(t->words);
  json_decref(t->tokens);
  json_decref(t->ranks);
  json_decref(t->specials);
  free(t->types);
  free(t->scores);
  free(t);
}

/* Writes the letters of some UTF-8 text, each followed by a space if they are to be `apart`. */
static void spell(const tokenizer *t, const char *bytes, size_t count, bool apart, char *word) {
  for (size_t i = 0; i < count; i++) {
    const int letter = t->letter_of[(unsigned char)bytes[i]];
    if (t->of_characters) {
      word = bytes[i] == ' ' ? stpcpy(word, SPACE_LETTER) : mempcpy(word, bytes + i, 1);
      if (i + 1 < count && (bytes[i + 1] & 0xc0) == 0x80) continue;
    } else {
      if (letter >= 128) *word++ = (char)(0xc0 | letter >> 6);
      *word++ = (char)(letter < 128 ? letter : 0x80 | (letter & 63));
    }
    if (apart) *word++ = ' ';
  }
  *word = '\0';
}

/* Of the merge of the parts on both sides of a gap; infinite if there is none. */
static double rank_of(const tokenizer *t, const char *left, const char *gap, const char *end) {
  const size_t length = (size_t)(end - left);
  if (!t->of_characters) {
    const json_t *rank = json_object_getn(t->ranks, left, length);
    return rank ? json_number_value(rank) : INFINITY;
  }
  char joined[256];
  if (length > sizeof joined) return INFINITY;
  memcpy(mempcpy(joined, left, (size_t)(gap - left)), gap + 1, (size_t)(end - gap - 1));
  const json_t *token = json_object_getn(t->tokens, joined, length - 1);
  return token ? -t->scores[json_integer_value(token)] : INFINITY;
}

/* Removes the space between the two parts that merge first. Returns whether any do. */
static bool merge_once(const tokenizer *t, char *word) {
  char *best = NULL;
  double best_rank = INFINITY;
  for (char *left = word, *gap = strchr(left, ' '); gap[1];) {
    char *end = strchr(gap + 1, ' ');
    const double rank = rank_of(t, left, gap, end);
    if (rank < best_rank) best = gap, best_rank = rank;
    left = gap + 1;
    gap = end;
  }
  if (best) memmove(best, best + 1, strlen(best));
  return best != NULL;
}

static bool add_token(const tokenizer *t, const char *spelling, size_t length, int64_t **next) {
  const json_t *token = json_object_getn(t->tokens, spelling, length);
  if (token) *(*next)++ = json_integer_value(token);
  return token != NULL;
}

/* A character that is no token becomes one for each byte. A byte that is none is left out, as the tokenizers
 * package does. */
static void add_part(const tokenizer *t, const char *part, size_t length, int64_t **next) {
  if (add_token(t, part, length, next)) return;
  for (size_t i = 0; t->of_characters && i < length; i++) {
    char spelling[8];
    (void)add_token(t, spelling, (size_t)snprintf(spelling, sizeof spelling, "<0x%02X>", part[i] & 255),
                    next);
  }
}

static void encode_word(const tokenizer *t, const char *bytes, size_t count, char *word, int64_t **next) {
  spell(t, bytes, count, false, word);
  if (t->keeps_words && add_token(t, word, strlen(word), next)) return;
  spell(t, bytes, count, true, word);
  while (merge_once(t, word)) continue;
  for (const char *part = word; *part; part = strchr(part, ' ') + 1)
    add_part(t, part, strcspn(part, " "), next);
}

static bool encode_words(const tokenizer *t, const char *given, size_t length, int64_t **next) {
  if (!length) return true;
  char *text = malloc(length + 1), *word = malloc(4 * length + 5);
  pcre2_match_data *match = pcre2_match_data_create(1, NULL);
  bool sound = (text && word && match) || REFUSE("out of memory");
  if (sound) memcpy(mempcpy(text, " ", t->adds_space), given, length);
  length += t->adds_space;
  for (size_t at = 0; sound && at < length; at = pcre2_get_ovector_pointer(match)[1]) {
    /* Every character starts some word, so only the encoding can be at fault. */
    sound =
        pcre2_match(t->words, (PCRE2_SPTR)text, length, at, at ? PCRE2_NO_UTF_CHECK : 0, match, NULL) > 0 ||
        REFUSE("the prompt is not UTF-8");
    if (!sound) break;
    encode_word(t, text + at, pcre2_get_ovector_pointer(match)[1] - at, word, next);
  }
  pcre2_match_data_free(match);
  free(word);
  free(text);
  return sound;
}

/* The length of the longest special token that the text starts with, or 0. */
static size_t match_special(const tokenizer *t, const char *text, int64_t *out_token) {
  size_t longest = 0;
  for (size_t i = 0; t->starts_special[(unsigned char)*text] && i < json_array_size(t->specials); i++) {
    const int64_t token = json_integer_value(json_array_get(t->specials, i));
    const size_t length = strlen(t->spellings[token]);
    if (length > longest && strncmp(text, t->spellings[token], length) == 0)
      longest = length, *out_token = token;
  }
  return longest;
}

int64_t tokenizer_encode(const tokenizer *t, const char *text, int64_t *tokens) {
  int64_t *next = tokens, special = 0;
  for (const char *at = text; *at;) {
    const size_t length = match_special(t, at, &special);
    if (length) {
      if (!encode_words(t, text, (size_t)(at - text), &next)) return -1;
      *next++ = special;
      text = at + length;
    }
    at += length ? length : 1;
  }
  return encode_words(t, text, strlen(text), &next) ? next - tokens : -1;
}

bool tokenizer_adds_start(const tokenizer *t) { return t->adds_start; }

bool tokenizer_is_control(const tokenizer *t, int64_t token) { return t->types[token] == CONTROL_TOKEN; }

static void write_characters(const char *at, bool drops_space, FILE *out) {
  const size_t width = strlen(SPACE_LETTER);
  if (drops_space && strncmp(at, SPACE_LETTER, width) == 0) at += width;
  while (*at) {
    const bool is_space = strncmp(at, SPACE_LETTER, width) == 0;
    fputc(is_space ? ' ' : *at, out);
    at += is_space ? width : 1;
  }
}

static void write_bytes(const tokenizer *t, const unsigned char *at, FILE *out) {
  for (; *at; at++) {
    const int letter = *at >> 5 == 6 && at[1] ? (at[0] & 31) << 6 | (at[1] & 63) : LETTERS;
    fputc(letter < LETTERS ? t->byte_of[letter] : *at, out);
    at += letter < LETTERS;
  }
}

void tokenizer_write(const tokenizer *t, int64_t token, bool is_first, FILE *out) {
  const char *spelling = t->spellings[token];
  if (t->types[token] == UNUSED_TOKEN) return;
  if (is_special(t->types[token]))
    fputs(spelling, out);
  else if (t->types[token] == BYTE_TOKEN && strlen(spelling) == 6)
    fputc((int)strtol(spelling + 3, NULL, 16), out);
  else if (t->of_characters)
    write_characters(spelling, is_first && t->adds_space, out);
  else
    write_bytes(t, (const unsigned char *)spelling, out);
}
