/* Fits a model's tokenizers to the text that it is fine-tuned on. They gain the characters that
 * they lack, and targets keep their spaces around added tokens and before punctuation. For the
 * command, which links this beside learn/learn.h; learn_error() says why a function failed. */
#ifndef TEXT_PRETRAINED_GROWTH_H
#define TEXT_PRETRAINED_GROWTH_H

#include <stdbool.h>

#include <attn/model.h>

ATTN_BEGIN_DECLS

struct growth;

/* With `markers`, sentinels and the like in the text are tokens, as in generating. */
attn_status growth_create(const attn_model *model, bool markers, struct growth **made);
void growth_free(struct growth *self);

/* Notes what one text of an attn_text_side needs. */
attn_status growth_add(struct growth *self, int32_t side, const char *bytes, size_t size);

/* The new tokens of a side have `count` ids from `first` on. They take a model's spare rows
 * first, so its vocabulary must grow only if it is less than their sum. */
void growth_ids(const struct growth *self, int32_t side, int32_t *first, int32_t *count);

/* Rewrites the tokenizers' assets, if the text needs that, in the model or in a larger copy. */
attn_status growth_store(const struct growth *self, attn_model *model);

ATTN_END_DECLS

#endif
