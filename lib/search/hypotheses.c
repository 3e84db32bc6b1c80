#include "search/hypotheses.h"

#include "core/arena.h"
#include "core/arithmetic.h"
#include "core/heap.h"
#include "core/matrix.h"
#include "core/options.h"

struct attn_hypotheses {
    struct object object;
    int32_t items, most_per_item;
    int32_t *counts;           /* [items] */
    struct hypothesis *ranked; /* [items, most_per_item] */
    struct arena arrays;
};

static void destroy(void *object)
{
    attn_hypotheses *self = object;
    heap_free(self->counts);
    heap_free(self->ranked);
    arena_destroy(&self->arrays);
}

attn_hypotheses *hypotheses_create(int32_t items, int32_t most_per_item)
{
    attn_hypotheses *self = object_create(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->items = items;
    self->most_per_item = most_per_item;
    self->counts = heap_allocate(items, sizeof *self->counts);
    self->ranked = heap_allocate(times(items, most_per_item), sizeof *self->ranked);
    if (self->counts && self->ranked)
        return self;
    object_release(self);
    return NULL;
}

struct hypothesis *hypothesis_at(const attn_hypotheses *self, int32_t item, int32_t rank)
{
    return &self->ranked[(int64_t)item * self->most_per_item + rank];
}

/* The scores, the weights and the attachments are one array. */
static int64_t floats_in(const struct hypothesis *h)
{
    return h->length * (1LL + (h->weights ? h->source_length : 0) + h->attachment_dim);
}

struct hypothesis *hypotheses_add(attn_hypotheses *hypotheses, int32_t item, int32_t length,
                                  int32_t source_length, bool with_weights, int32_t attachment_dim)
{
    int64_t width = with_weights ? source_length : 0;
    int64_t count = times(length, 1 + width + attachment_dim);
    int32_t *tokens = arena_take(&hypotheses->arrays, length, sizeof *tokens);
    float *floats = arena_take(&hypotheses->arrays, count, sizeof *floats);
    if (!tokens || !floats)
        return NULL;
    memset(tokens, 0, (size_t)length * sizeof *tokens);
    floats_clear(floats, count);

    struct hypothesis *added = hypothesis_at(hypotheses, item, hypotheses->counts[item]++);
    *added = (struct hypothesis){
        .length = length,
        .source_length = source_length,
        .attachment_dim = attachment_dim,
        .tokens = tokens,
        .token_scores = floats,
        .weights = with_weights ? floats + length : NULL,
        .attachments = attachment_dim ? floats + length * (1 + width) : NULL,
    };
    return added;
}

bool hypotheses_append(attn_hypotheses *to, int32_t item, const attn_hypotheses *from)
{
    for (const struct hypothesis *h = from->ranked; h < from->ranked + from->counts[0]; h++) {
        struct hypothesis *copy =
            hypotheses_add(to, item, h->length, h->source_length, h->weights, h->attachment_dim);
        if (!copy)
            return false;
        copy->flags = h->flags;
        copy->score = h->score;
        copy->log_probability = h->log_probability;
        memcpy(copy->tokens, h->tokens, (size_t)h->length * sizeof *h->tokens);
        floats_copy(copy->token_scores, h->token_scores, floats_in(h));
    }
    return true;
}

void attn_hypotheses_free(attn_hypotheses *hypotheses)
{
    object_release(hypotheses);
}

int32_t attn_hypotheses_items(const attn_hypotheses *hypotheses)
{
    return hypotheses ? hypotheses->items : 0;
}

int32_t attn_hypotheses_count(const attn_hypotheses *hypotheses, int32_t item)
{
    return item >= 0 && item < attn_hypotheses_items(hypotheses) ? hypotheses->counts[item] : 0;
}

attn_status attn_hypotheses_get(const attn_hypotheses *hypotheses, int32_t item, int32_t rank,
                                attn_hypothesis *hypothesis)
{
    REQUIRE_SET(hypotheses);
    REQUIRE_SET(hypothesis);
    REQUIRE(item >= 0 && item < hypotheses->items, "item: %d, but there are %d", item,
            hypotheses->items);
    REQUIRE(rank >= 0 && rank < hypotheses->counts[item], "rank: %d, but item %d has %d hypotheses",
            rank, item, hypotheses->counts[item]);
    const struct hypothesis *found = hypothesis_at(hypotheses, item, rank);
    attn_hypothesis known = {
        .flags = found->flags,
        .length = found->length,
        .source_length = found->source_length,
        .attachment_dim = found->attachment_dim,
        .rank = rank,
        .score = found->score,
        .log_probability = found->log_probability,
        .tokens = found->tokens,
        .token_scores = found->token_scores,
        .weights = found->weights,
        .attachments = found->attachments,
    };
    return OPTIONS_WRITE(hypothesis, hypothesis->size, &known);
}
