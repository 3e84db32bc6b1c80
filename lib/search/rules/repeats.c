/* Tokens that a hypothesis has already. */
#include "search/rules/rules.h"

/* Keskar et al. 2019, as Transformers has it: the start token counts, and a beam search penalizes
 * log-probabilities where the others penalize logits. Each value is made from the model's, so a
 * token that came twice is penalized once. */
void penalize_repeats(struct row *row)
{
    const struct policy *policy = row->beam->policy;
    float penalty = (float)policy->options.repetition_penalty;
    if (penalty == 1)
        return;
    bool is_beam = policy->options.beam > 1 && !is_sampling(policy);
    float zero = is_beam ? row->model.max + row->model.log_sum : -row->offset;
    float *values = row_edit(row);
    for (const struct node *node = row->node; node; node = node->previous) {
        if (node->token >= row->vocabulary)
            continue;
        float value = row->model.values[node->token] - zero;
        values[node->token] = zero + (value < 0 ? value * penalty : value / penalty);
    }
}

/* Whatever followed the last n - 1 tokens before would complete the same n-gram again. The start
 * token counts, as in Transformers, unless it is the end token, which could then never come. */
void ban_repeated_ngrams(struct row *row)
{
    const attn_search_options *options = &row->beam->policy->options;
    int64_t n = options->no_repeat_ngram;
    int64_t length = row->node->length;
    bool counts_start = options->start_id != options->end_id && options->start_id < row->vocabulary;
    int64_t first = counts_start ? -1 : 0;
    if (n == 0 || first + n > length)
        return;
    const int32_t *tokens = row_history(row);
    for (int64_t start = first; start + n <= length; start++) {
        if (same_tokens(tokens + start, tokens + length - (n - 1), n - 1))
            row_ban(row, tokens[start + n - 1]);
    }
}
