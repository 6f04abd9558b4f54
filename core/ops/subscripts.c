#include "core/ops/subscripts.h"

#include <string.h>

#include "core/dims.h"

/* The subscripts of one array, as they are written. */
typedef struct {
  wvi_labels letters;
  int ellipsis; /* how many letters come before it, or -1 */
} written;

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/* Reads up to a comma, an arrow or the end. */
static wv_status read_term(const char **text, written *out) {
  *out = (written){.ellipsis = -1};
  for (const char *c = *text;; c++) {
    if (!*c || *c == ',' || strncmp(c, "->", 2) == 0) {
      *text = c;
      return WV_OK;
    }
    if (is_letter(*c)) {
      WVI_TRY(wvi_rank_check(out->letters.count + 1));
      out->letters.at[out->letters.count++] = (uint8_t)*c;
    } else if (strncmp(c, "...", 3) == 0 && out->ellipsis < 0) {
      out->ellipsis = out->letters.count;
      c += 2;
    } else if (*c != ' ') {
      return WVI_FAIL(WV_ERR_ARGUMENT, "cannot read \"%.20s\"", c);
    }
  }
}

static wv_status expand(const written *term, int hidden, wvi_labels *out) {
  WVI_TRY(wvi_rank_check(term->letters.count + hidden));
  out->count = 0;
  for (int i = 0; i <= term->letters.count; i++) {
    for (int left = hidden; i == term->ellipsis && left > 0; left--)
      out->at[out->count++] = (uint8_t)(left - 1);
    if (i < term->letters.count) out->at[out->count++] = term->letters.at[i];
  }
  return WV_OK;
}

static wv_status implied_result(const int *uses, written *out) {
  *out = (written){.ellipsis = 0};
  for (int label = 'A'; label <= 'z'; label++) {
    if (uses[label] != 1) continue;
    WVI_TRY(wvi_rank_check(out->letters.count + 1));
    out->letters.at[out->letters.count++] = (uint8_t)label;
  }
  return WV_OK;
}

static wv_status stated_result(const char *text, const int *uses, int hidden, written *out) {
  WVI_TRY(read_term(&text, out));
  if (*text) return WVI_FAIL(WV_ERR_ARGUMENT, "cannot read \"%.20s\"", text);
  if (hidden && out->ellipsis < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "the result lacks the operands' \"...\"");
  for (int i = 0; i < out->letters.count; i++) {
    const int letter = out->letters.at[i];
    if (!uses[letter]) return WVI_FAIL(WV_ERR_ARGUMENT, "the result has %c, which no operand has", letter);
    if (wvi_find_label(&out->letters, letter) < i)
      return WVI_FAIL(WV_ERR_ARGUMENT, "the result has %c twice", letter);
  }
  return WV_OK;
}

wv_status wvi_read_subscripts(const char *text, wv_array *const *operands, size_t count,
                              wvi_labels *out_operands, wvi_labels *out_result) {
  size_t terms = 1;
  for (const char *c = text; *c && strncmp(c, "->", 2) != 0; c++) terms += *c == ',';
  if (terms != count)
    return WVI_FAIL(WV_ERR_ARGUMENT, "it names %zu operands, but there are %zu", terms, count);
  int uses[WVI_LABEL_COUNT] = {0}, most_hidden = 0;
  written term;
  for (size_t i = 0; i < count; i++, text += *text == ',') {
    WVI_TRY(read_term(&text, &term));
    const int hidden = operands[i]->rank - term.letters.count;
    if (hidden < 0 || (hidden > 0 && term.ellipsis < 0))
      return WVI_FAIL(WV_ERR_SHAPE, "operand %zu has shape %s, but %d subscripts", i,
                      wvi_dims_format(operands[i]->rank, wvi_shape(operands[i])).text, term.letters.count);
    WVI_TRY(expand(&term, hidden, &out_operands[i]));
    for (int l = 0; l < term.letters.count; l++) uses[term.letters.at[l]]++;
    if (hidden > most_hidden) most_hidden = hidden;
  }
  WVI_TRY(*text ? stated_result(text + 2, uses, most_hidden, &term) : implied_result(uses, &term));
  return expand(&term, most_hidden, out_result);
}
