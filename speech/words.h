/* The words of a segment's text, and the tokens that they are made of. */
#ifndef SPEECH_WORDS_H
#define SPEECH_WORDS_H

#include "base.h"

struct word {
    struct span bytes;  /* With its punctuation, and with no white space at its ends. */
    struct span tokens; /* Without the punctuation that ends it, which takes no time to say. */
};

/* Fills `words` [text->length], and returns their number: 0 if there is no letter or digit. */
int32_t speech_split_words(const attn_text_result *text, struct word *words);

/* Whether the character at a byte is of a script that is written without spaces. */
bool speech_is_unspaced(const attn_text_result *text, int32_t byte);

#endif
