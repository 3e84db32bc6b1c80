/* A beam's start, its forced tokens, and its reports of progress. */
#include "search/beam.h"

#include "core/arithmetic.h"
#include "core/random.h"
#include "core/tensor.h"
#include "search/rules/rules.h"

/* The product is rounded to a float, in which 0.7 times 10 is 7. Every beam gets a first step. */
static int32_t length_limit(const struct policy *policy, int64_t source_length)
{
    float_mode callers = float_mode_enter();
    volatile float share = policy->options.max_length_ratio * (float)source_length;
    float_mode_restore(callers);
    int64_t limit = share < 0x1p31F ? policy->options.max_length + (int64_t)share : INT32_MAX;
    return (int32_t)greater(1, lesser(limit, policy->max_length));
}

static bool force_run(struct beam *self, const attn_tensor *runs, int32_t item)
{
    int32_t length = run_length(runs, item);
    if (!tokens_reserve(&self->forced, self->memory, self->forced.count + length))
        return false;
    for (int32_t i = 0; i < length; i++)
        self->forced.ids[self->forced.count++] = (int32_t)integer_in_row(runs, item, i);
    return true;
}

static bool start_forced(struct beam *self, int32_t item)
{
    const struct policy *policy = self->policy;
    const attn_search_options *options = &policy->options;
    bool takes_own = policy->first_id >= 0 && !run_length(options->prompts, item) &&
                     !run_length(options->prefixes, item);
    if (takes_own ? !tokens_add(&self->forced, self->memory, policy->first_id)
                  : !force_run(self, options->prompts, item))
        return false;
    /* A forced last token takes the place even of a prompt's. */
    self->prompt_length = (int32_t)lesser(self->forced.count, self->limit - (policy->last_id >= 0));
    return force_run(self, options->prefixes, item);
}

attn_status beam_start(struct beam *self, const struct policy *policy, struct arena *memory,
                       int32_t item, struct source_facts source)
{
    const attn_search_options *options = &policy->options;
    int64_t length =
        options->source_lengths ? integer_at(options->source_lengths, item) : source.length;
    int64_t stream = options->streams ? integer_at(options->streams, item) : source.stream;
    *self = (struct beam){
        .policy = policy,
        .memory = memory,
        .limit = length_limit(policy, greater(length, 0)),
        .source_length = length < 0 || source.has_heads ? INT32_MAX : (int32_t)length,
        .most_repeats = repeats_allowed(source.repeats),
        /* The inner mix parts these draws from those of attention, which share the seed. */
        .key = random_mix(random_mix(options->seed, UINT32_MAX), (uint64_t)stream),
        .rows = 1,
        .nodes = arena_take(memory, 2L * options->beam, sizeof(struct node *)),
        .tokens = arena_take(memory, 2L * options->beam, sizeof(int32_t)),
        .best = {arena_take(memory, options->n_best, sizeof(struct ended)), 0},
        .root = {.token = options->start_id},
    };
    if (!self->nodes || !self->tokens || !self->best.entries || !start_forced(self, item))
        return OUT_OF_MEMORY("the search");
    self->next_nodes = self->nodes + options->beam;
    self->parents = self->tokens + options->beam;
    self->nodes[0] = &self->root;
    self->tokens[0] = options->start_id;
    self->parents[0] = 0;
    return ATTN_OK;
}

/* Only a span's last token may end the hypothesis. */
int32_t beam_span(const struct beam *self, int32_t most)
{
    int64_t room = lesser(most, lesser(self->forced.count, self->limit) - self->length);
    int32_t span = 1;
    while (span < room && !is_end(self->policy, self->forced.ids[self->length + span - 1]))
        span++;
    return span;
}

int32_t beam_certain(const struct beam *self, int32_t span)
{
    return (int32_t)greater(0, lesser(span, self->prompt_length - self->length));
}

static const struct node *shared_start(const struct node *a, const struct node *b)
{
    while (a != b) {
        if (a->length > b->length)
            a = a->previous;
        else
            b = b->previous;
    }
    return a;
}

/* The winner will be the best hypothesis that has ended, or will continue a live one. */
static const struct node *sure_start(const struct beam *self)
{
    const struct node *sure = self->best.count ? self->best.entries[0].last : self->nodes[0];
    for (int32_t i = 0; i < self->rows; i++)
        sure = shared_start(sure, self->nodes[i]);
    return sure;
}

attn_status beam_report(struct beam *self, int32_t item)
{
    const attn_search_options *options = &self->policy->options;
    if (!options->progress)
        return ATTN_OK;
    const struct node *sure = sure_start(self);
    if (!tokens_reserve(&self->sure, self->memory, sure->length + 1L))
        return OUT_OF_MEMORY("the report of progress");
    for (const struct node *node = sure; node->previous; node = node->previous)
        self->sure.ids[node->length - 1] = node->token;
    if (options->progress(options->user, item, self->sure.ids, sure->length))
        return FAIL(ATTN_CANCELLED, "the call was cancelled by its progress callback");
    return ATTN_OK;
}
