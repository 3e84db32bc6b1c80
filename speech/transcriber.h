/* A speech model with its tokenizer and control tokens. Nothing changes one once it is made. */
#ifndef SPEECH_TRANSCRIBER_H
#define SPEECH_TRANSCRIBER_H

#include <stdatomic.h>

#include "base.h"

enum {
    MAX_LANGUAGES = 256
};

/* Text's tokens come before `end`. Those of the languages follow `start`, and those of the times
 * follow `no_times`. */
struct controls {
    int32_t end, start, translate, transcribe, previous, no_speech, no_times;
};

struct attn_transcriber {
    atomic_int references;
    attn_model *model;
    attn_model_options options;
    attn_translator *translator;
    struct controls tokens;
    bool is_multilingual; /* Else it is told no language and no task. */
    int32_t language_count;
    char languages[MAX_LANGUAGES][8];
    int32_t *not_languages; /* [vocabulary - language_count]: every other token. */
};

attn_transcriber *speech_retain(const attn_transcriber *self);

/* The index of a language's code. */
attn_status speech_find_language(const attn_transcriber *self, const char *code, int32_t *language);

/* The text of some tokens, in `result`, which lives until `results` is freed. */
attn_status speech_spell(const attn_transcriber *self, const int32_t *tokens, int32_t count,
                         attn_text_results **results, attn_text_result *result);

#endif
