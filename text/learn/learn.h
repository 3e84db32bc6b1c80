/* Learning tokenizers and text rules, for the command, which links this with the rules that it
 * shares with libattn-text. It is not in that library: SentencePiece's trainer prints, starts
 * threads, sets a process-wide log level, and exits on some input. */
#ifndef TEXT_LEARN_LEARN_H
#define TEXT_LEARN_LEARN_H

#include <stdbool.h>

#include <attn/base.h>

ATTN_BEGIN_DECLS

/* The first ids of a tokenizer that is learnt. */
enum {
    PAD_ID,
    UNKNOWN_ID,
    START_ID,
    END_ID,
    RESERVED_IDS
};

/* Why the last of these functions failed. */
const char *learn_error(void);

/* A SentencePiece model. */
struct learnt_tokenizer {
    char *bytes; /* From malloc(). */
    size_t size;
    int32_t tokens, start_id, end_id;
    int32_t characters; /* In the text that it was learnt from, if it has subwords. */
};

struct tokenizer_recipe {
    const char *kind;   /* A SentencePiece model type. */
    int32_t vocabulary; /* The most tokens. */
    int32_t merges;     /* The most subwords beside the characters; 0 for any number. */
    bool is_lossless;   /* NFC, digits apart and byte fallback, in place of NFKC. */
};

/* Each of the sentences ends in a newline. */
attn_status learn_tokenizer(const char *sentences, size_t size,
                            const struct tokenizer_recipe *recipe, struct learnt_tokenizer *result);

/* Checks a user's model, and gives it an end token if it has none. */
attn_status adopt_tokenizer(const char *bytes, size_t size, const char *file,
                            struct learnt_tokenizer *result);

/* What the training text is like. */
struct survey;

attn_status survey_create(struct survey **survey);
void survey_free(struct survey *survey);
attn_status survey_add(struct survey *survey, const char *source, size_t source_size,
                       const char *target, size_t target_size);

/* The rules that do not come from the text. */
struct rule_settings {
    bool is_lossless[2];                  /* By side. */
    int32_t source_end;                   /* -1 for the model's end token. */
    int32_t max_length, max_length_ratio; /* 0 for the search's own. */
};

/* Stores the rules as the model's asset. With no survey, they are those of release 1.0. */
attn_status store_rules(attn_model *model, const struct survey *survey,
                        const struct rule_settings *settings);

ATTN_END_DECLS

#endif
