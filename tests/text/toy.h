/* A language of three-word sentences, models for it, and what must hold of any result. */
#ifndef ATTN_TESTS_TEXT_TOY_H
#define ATTN_TESTS_TEXT_TOY_H

#include <attn/text.h>

#include "support/draw.h"
#include "support/harness.h"

enum {
    TOY_SENTENCES = 48,
    TOY_TEXT = 1024 /* Room for any text that is made here. */
};

#define ASSERT_TEXT(call, status, text) assert_text(__FILE__, __LINE__, call, status, text)
#define TEXT_OK(call) ASSERT_TEXT(call, ATTN_OK, "")
void assert_text(const char *file, int line, attn_status actual, attn_status expected,
                 const char *text);

/* "Dogs eat rice." or "Chiens mangent riz." */
void toy_sentence(int number, int side, char text[TOY_TEXT]);

/* With random weights, and tokenizers of this kind: the default recipe's, or those of 1.0. It is
 * freed when the test ends, as are the handles below. */
attn_model *toy_model(const char *kind, bool has_rules);
attn_translator *toy_translator(const attn_model *model);
attn_context *toy_context(void);

/* One that knows the language. It is trained once, and lasts until the program ends. As that takes
 * a minute under a sanitizer, programs may share it through a file that ATTN_TEST_TOY names. */
const attn_model *toy_trained(void);

/* Valid UTF-8 that is made to be awkward. Returns its size; it may hold NULs. */
size_t awkward_text(char text[TOY_TEXT]);

attn_text_result result_at(const attn_text_results *results, int32_t item, int32_t rank);

/* Rows of `width` numbers start with spans of the text: in order, and between characters. */
void assert_spans(const int32_t *rows, int32_t count, int32_t width, const char *text, size_t size);

bool span_is(const char *text, const int32_t span[2], const char *expected);

#endif
