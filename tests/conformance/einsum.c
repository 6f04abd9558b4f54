/* einsum, tensordot, inner and outer, against a loop over every point of their labels. */
#include "tests/conformance/twin.h"

#include <string.h>

enum { MOST_TERMS = 4 };

static int64_t place_in(const twin *t, const char *labels, const int64_t *point) {
  int64_t place = 0;
  for (int d = 0; d < t->shape.n; d++)
    place = place * t->shape.at[d] + point[(int)labels[d]] % t->shape.at[d];
  return place;
}

/* `plain` has a letter for every axis, a space after each term, and then the result's letters. The values are
 * small whole numbers, so the order of the sums does not matter. */
static twin *summed(const char *plain, twin *const *terms, int count, wv_array *array) {
  const char *labels[MOST_TERMS + 1] = {plain};
  int64_t sizes[128], point[128] = {0}, points = 1;
  wv_dtype dtype = terms[0]->dtype;
  for (int c = 0; c < 128; c++) sizes[c] = 1;
  for (int t = 0; t < count; t++) {
    labels[t + 1] = strchr(labels[t], ' ') + 1;
    dtype = promoted(dtype, terms[t]->dtype);
    for (int d = 0; d < terms[t]->shape.n; d++)
      if (terms[t]->shape.at[d] != 1) sizes[(int)labels[t][d]] = terms[t]->shape.at[d];
  }
  wv_dims shape = {0};
  for (const char *c = labels[count]; *c; c++) shape.at[shape.n++] = sizes[(int)*c];
  twin *out = twin_new(dtype, shape, "%s", plain);
  for (int c = 'A'; c <= 'z'; c++) points *= sizes[c];
  for (int64_t i = 0; i < points; i++) {
    for (int64_t c = 'A', rest = i; c <= 'z'; rest /= sizes[c++]) point[c] = rest % sizes[c];
    number product = 1;
    for (int t = 0; t < count; t++) product *= terms[t]->at[place_in(terms[t], labels[t], point)].value;
    out->at[place_in(out, labels[count], point)].value += product;
  }
  for (int64_t i = 0; i < out->size; i++) {
    const number sum = out->at[i].value;
    out->at[i].value = is_inexact(dtype)  ? rounded(dtype, sum)
                       : dtype == WV_BOOL ? sum != 0
                                          : wrapped(dtype, integer_of(sum));
    out->at[i].any_signs = true;
  }
  out->array = array;
  return out;
}

/* Each has its subscripts, the same spelled out, and the operands' shapes with a digit for each size. */
static const char *const expressions[][3] = {{"ij,jk->ik", "ij jk ik", "34 45"},
                                             {"ii", "ii ", "44"},
                                             {"...ij, ...jk", "bij abjk abik", "234 3145"},
                                             {"ij,jk,kl,l->i", "ij jk kl l i", "32 24 43 3"},
                                             {"bhqd,bkhd->bqhk", "bhqd bkhd bqhk", "2345 2635"},
                                             /* The rest are for the CPU, where a case compiles nothing. */
                                             {"ij,jk", "ij jk ik", "34 45"},
                                             {"ba", "ba ab", "34"},
                                             {"aB", "aB Ba", "34"},
                                             {"ij->", "ij ", "34"},
                                             {"ij->j", "ij j", "34"},
                                             {"ij->ij", "ij ij", "34"},
                                             {"ii->i", "ii i", "44"},
                                             {"iji->ji", "iji ji", "343"},
                                             {"iii", "iii ", "333"},
                                             {"i...i", "iabi ab", "3243"},
                                             {"i,i", "i i ", "7 7"},
                                             {"i,j", "i j ij", "3 4"},
                                             {"i,i->i", "i i i", "5 5"},
                                             {",ij", " ij ij", " 34"},
                                             {"", " ", ""},
                                             {"ij,kj->ki", "ij kj ki", "34 54"},
                                             {"ij,ij->", "ij ij ", "34 34"},
                                             {"ij,jk->", "ij jk ", "34 45"},
                                             {"ij,kl->ik", "ij kl ik", "34 25"},
                                             {"iij,jkk->ik", "iij jkk ik", "334 422"},
                                             {"ijk,jil->kl", "ijk jil kl", "345 432"},
                                             {"i...,i...->...", "iab ib ab", "324 34"},
                                             {"i...j->j...i", "iabj jabi", "2345"},
                                             {"ij...,jk...->ik...", "ij jk ik", "34 45"},
                                             {"ij,ij->i", "ij ij i", "31 34"},
                                             {"ij,jk", "ij jk ik", "31 45"},
                                             {"ij,jk", "ij jk ik", "14 41"},
                                             {"i,i,i", "i i i ", "5 5 5"},
                                             {"i,ij,j->", "i ij j ", "3 34 4"},
                                             {"bi,oij,bj->bo", "bi oij bj bo", "23 534 24"},
                                             {"ab,bc,cd,da", "ab bc cd da ", "23 34 42 22"},
                                             {"ij,jk", "ij jk ik", "30 05"},
                                             {"ij,jk", "ij jk ik", "04 45"},
                                             {"ij,j->i", "ij j i", "30 1"},
                                             {"abcdefghijklmnop,abcdefghijklmnop->ponmlkjihgfedcba",
                                              "abcdefghijklmnop abcdefghijklmnop ponmlkjihgfedcba",
                                              "1211111121111112 1211111121111112"}};

enum { SHORT_LIST = 5 };

static twin *whole(wv_dtype dtype, wv_dims shape) { return twin_input(dtype, shape, sample_whole, DENSE); }

static void einsum(case_key key) {
  for (int i = key.index; i < key.variant; i++) {
    twin *terms[MOST_TERMS];
    wv_array *arrays[MOST_TERMS];
    int count = 0;
    wv_dims shape = {0};
    for (const char *c = expressions[i][2]; count == 0 || c[-1]; c++) {
      if (*c && *c != ' ') {
        shape.at[shape.n++] = *c - '0';
        continue;
      }
      terms[count] = twin_input(key.dtype, shape, sample_whole, (i + count) % 2 ? TRANSPOSED : DENSE);
      arrays[count] = terms[count]->array;
      count++, shape.n = 0;
    }
    /* The products of several 16-bit operands are rounded on the way. */
    if (count < 3 || !is_half(key.dtype))
      expect(summed(expressions[i][1], terms, count,
                    wv_einsum(scope, expressions[i][0], arrays, (size_t)count)));
  }
}

/* The sum of the int8 values would wrap, and the product of the 16-bit ones would be rounded. */
static void promotes_first(case_key key) {
  (void)key;
  twin *terms[] = {LISTED(WV_INT8, WV_DIMS(3), 100, 100, 100), LISTED(WV_FLOAT16, WV_DIMS(2), 1023, 1),
                   LISTED(WV_FLOAT16, WV_DIMS(2), 5, 2), LISTED(WV_FLOAT32, WV_DIMS(2), 1, 2)};
  wv_array *const arrays[] = {terms[0]->array, terms[1]->array, terms[2]->array, terms[3]->array};
  expect(summed("i j j k k", terms, 4, wv_einsum(scope, "i,j,j,k->k", arrays, 4)));
}

static void relatives(case_key key) {
  twin *a = whole(key.dtype, WV_DIMS(3, 4, 5)), *b = whole(key.dtype, WV_DIMS(4, 3, 2)),
       *c = whole(key.dtype, WV_DIMS(2, 5));
  twin *v = whole(key.dtype, WV_DIMS(5)), *one = whole(key.dtype, WV_NO_DIMS);
  expect(summed("ijk jil kl", (twin *[]){a, b}, 2,
                wv_tensordot(scope, a->array, b->array, WV_DIMS(1, 0), WV_DIMS(0, -2))));
  expect(summed("ijk lk ijl", (twin *[]){a, c}, 2, wv_inner(scope, a->array, c->array)));
  expect(summed("i i ", (twin *[]){v, v}, 2, wv_inner(scope, v->array, v->array)));
  expect(
      summed("i j ij", (twin *[]){twin_reshape(c, WV_DIMS(10)), v}, 2, wv_outer(scope, c->array, v->array)));
  if (settings.thrifty) return;
  expect(summed("ijk ijk ", (twin *[]){a, a}, 2,
                wv_tensordot(scope, a->array, a->array, WV_DIMS(2, 0, 1), WV_DIMS(2, 0, 1))));
  expect(summed("ij k ijk", (twin *[]){c, v}, 2,
                wv_tensordot(scope, c->array, v->array, WV_NO_DIMS, WV_NO_DIMS)));
  expect(summed(" ij ij", (twin *[]){one, c}, 2, wv_inner(scope, one->array, c->array)));
  expect(summed("i j ij", (twin *[]){twin_reshape(one, WV_DIMS(1)), v}, 2,
                wv_outer(scope, one->array, v->array)));
}

void add_einsum_cases(void) {
  static const wv_dtype kinds[] = {WV_FLOAT32, WV_BOOL, WV_INT8, WV_UINT64, WV_FLOAT16, WV_COMPLEX128};
  for (int i = 0; i < (settings.thrifty ? 1 : COUNT_OF(kinds)); i++) {
    const char *name = dtypes[kinds[i]].name;
    add_case(small_if(i == 0), einsum, (case_key){kinds[i], 0, SHORT_LIST}, "einsum/common/%s", name);
    add_case(small_if(i == 0), relatives, (case_key){.dtype = kinds[i]}, "einsum/relatives/%s", name);
    if (!settings.thrifty)
      add_case(FULL_ONLY, einsum, (case_key){kinds[i], SHORT_LIST, COUNT_OF(expressions)}, "einsum/syntax/%s",
               name);
  }
  if (!settings.thrifty) add_case(FULL_ONLY, promotes_first, (case_key){0}, "einsum/promotes_first");
}
