/* What the user brings, in place of what would be learnt from the text. */
#ifndef TOOLS_TRAIN_GIVEN_H
#define TOOLS_TRAIN_GIVEN_H

#include "base/common.h"
#include "text/settings.h"

struct given_text {
    const char *tokenizers[SIDES]; /* Paths. */
    const char *source_prefix;
    struct buffer models[SIDES]; /* Empty where one is to be learnt. */
    attn_text_options options;   /* Its choices of rules, and its languages. */
    struct search_settings search;
};

extern const struct flag given_text_flags[];

/* Reads the tokenizers, or dies. */
void given_text_read(struct given_text *given);

/* For a joint vocabulary: one that is given serves both sides. */
void given_text_share(struct given_text *given);

/* Dies if it is not what the model in the checkpoint at `path` was given. */
void given_text_require_same(const struct given_text *given, const attn_model *model,
                             const char *path);

/* Stores the prefix, the languages and the choices of rules, in place of the model's own. */
void given_text_store(const struct given_text *given, attn_model *model);

/* Dies if the line names other languages, rules or search settings than that checkpoint has. */
void given_text_require_settings(struct given_text *given, const attn_model *model,
                                 const char *path, const struct command_line *line);
void given_text_free(struct given_text *given);

#endif
