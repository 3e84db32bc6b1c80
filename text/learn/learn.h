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

/* A length limit: `tokens`, and `ratio` more for each of the source's. */
struct length_limit {
    int32_t tokens, ratio;
};

/* A new model's rules that do not come from the text. */
struct rule_settings {
    bool is_rewritten;   /* Its text is normalized, lowered and respelt to suit it. */
    bool is_lossless[2]; /* By side. */
    int32_t source_end;  /* -1 for the model's end token. */
};

/* Stores a new model's rules, as its asset. */
attn_status store_rules(attn_model *model, const struct survey *survey,
                        const struct rule_settings *settings);

/* Adds what a fine-tuning's text has to the model's rules. `was_trained`: by this command.
 * `has_new_prefix`: its source prefix is not one that it was trained with. */
attn_status extend_rules(attn_model *model, const struct survey *survey, bool was_trained,
                         bool has_new_prefix);

/* Raises the limit of the model's translations to this, in each part where it is lower. */
attn_status raise_length_limit(attn_model *model, struct length_limit limit);

/* The token that the model's decoder starts from: in mBART, that of its target language. */
attn_status start_token(const attn_model *model, int32_t *id);

/* Stores the id of the target language's token, where attn_model_export() needs one. */
attn_status store_language_token(attn_model *model);

ATTN_END_DECLS

#endif
