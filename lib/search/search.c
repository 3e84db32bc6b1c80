#include "search/search.h"

#include "core/check.h"
#include "core/options.h"
#include "core/tensor.h"
#include "search/hypotheses.h"

static attn_status start(attn_search *self, const attn_search_options *options, int32_t vocabulary)
{
    int64_t most_rows = (int64_t)self->item_count * options->beam;
    TRY(policy_start(&self->policy, &self->memory, options, NULL, vocabulary));
    self->beams = arena_take(&self->memory, self->item_count, sizeof *self->beams);
    self->tokens = arena_take(&self->memory, 3 * most_rows, sizeof *self->tokens);
    if (!self->beams || !self->tokens)
        return OUT_OF_MEMORY("the search");
    self->parents = self->tokens + most_rows;
    self->items = self->parents + most_rows;
    self->rows = self->item_count;
    for (int32_t item = 0; item < self->item_count; item++) {
        TRY(beam_start(&self->beams[item], &self->policy, &self->memory, item,
                       (struct source_facts){.length = -1, .stream = item}));
        self->tokens[item] = options->start_id;
        self->parents[item] = self->items[item] = item;
    }
    return ATTN_OK;
}

static void destroy(void *object)
{
    arena_destroy(&((attn_search *)object)->memory);
}

attn_status attn_search_create(const attn_search_options *options, int32_t items,
                               int32_t vocabulary, attn_search **search)
{
    REQUIRE_SET(search);
    attn_search_options known;
    TRY(search_options_read(&known, options));
    search_options_complete(&known);
    TRY(check_search_options(&known, items, vocabulary));
    REQUIRE(!(known.flags & ATTN_SEARCH_TIMES), "flags: only a model knows which tokens are times");

    attn_search *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the search");
    self->item_count = items;
    attn_status status = start(self, &known, vocabulary);
    if (status == ATTN_OK)
        *search = self;
    else
        object_release(self);
    return status;
}

void attn_search_free(attn_search *search)
{
    object_release(search);
}

int32_t attn_search_rows(const attn_search *search)
{
    return search ? search->rows : 0;
}

const int32_t *attn_search_tokens(const attn_search *search)
{
    return search ? search->tokens : NULL;
}

const int32_t *attn_search_parents(const attn_search *search)
{
    return search ? search->parents : NULL;
}

const int32_t *attn_search_items(const attn_search *search)
{
    return search ? search->items : NULL;
}

void search_advance(struct worker *worker, attn_search *search, struct matrix scores,
                    bool are_logits, struct matrix weights, struct matrix attachments)
{
    size_t mark = scratch_mark(worker);
    struct turn *turns = scratch(worker, search->rows, sizeof *turns);
    int32_t count = 0;
    for (int32_t row = 0; row < search->rows; row += turns[count++].beam->rows) {
        struct beam *beam = &search->beams[search->items[row]];
        turns[count] = (struct turn){.beam = beam,
                                     .span = 1,
                                     .scores = slice_rows(scores, row, beam->rows),
                                     .weights = slice_rows(weights, row, beam->rows),
                                     .attachments = slice_rows(attachments, row, beam->rows)};
    }
    beams_advance(worker, turns, count, are_logits);

    search->steps++;
    search->keys = weights.data ? (int32_t)weights.columns : -1;
    search->rows = 0;
    for (int32_t i = 0, first_parent = 0; i < count; first_parent += turns[i++].scores.rows) {
        const struct beam *beam = turns[i].beam;
        for (int32_t row = 0; row < beam->rows; row++, search->rows++) {
            search->tokens[search->rows] = beam->tokens[row];
            search->parents[search->rows] = first_parent + beam->parents[row];
            search->items[search->rows] = (int32_t)(beam - search->beams);
        }
    }
    scratch_rewind(worker, mark);
}

static attn_status check_args(const attn_search *search, const attn_search_args *args)
{
    const attn_search_options *options = &search->policy.options;
    REQUIRE_FLAGS(args, flags, ATTN_SCORES_ARE_LOGITS);
    REQUIRE(search->rows > 0, "search: it is done, and has no rows to advance");
    TRY(CHECK_SHAPE(args->scores, "scores", FLOATS, search->rows, search->policy.vocabulary));
    if (args->attachments || options->attachment_dim)
        TRY(CHECK_SHAPE(args->attachments, "attachments", FLOATS, search->rows,
                        options->attachment_dim));
    REQUIRE(search->steps == 0 || (search->keys >= 0) == (args->weights != NULL),
            "weights: must be given at every step or at none");
    if (!args->weights) {
        REQUIRE(options->coverage_penalty == 0, "coverage_penalty: needs attention weights");
        return ATTN_OK;
    }
    TRY(check_tensor(args->weights, "weights", FLOATS, 2, 2));
    return CHECK_SHAPE(args->weights, "weights", FLOATS, search->rows,
                       search->steps ? search->keys : width_of(args->weights));
}

attn_status attn_search_advance(attn_context *context, attn_search *search,
                                const attn_search_args *args)
{
    REQUIRE_SET(search);
    attn_search_args known = {0};
    TRY(OPTIONS_READ(&known, args));
    TRY(check_args(search, &known));

    CALL_BEGIN(context, worker);
    /* A caller who drives the loop asks for the weights by giving them. */
    search->policy.options.flags |= ATTN_SEARCH_KEEP_WEIGHTS;
    search_advance(worker, search, input_rows(worker, known.scores),
                   known.flags & ATTN_SCORES_ARE_LOGITS, input_rows(worker, known.weights),
                   input_rows(worker, known.attachments));
    return call_end(context);
}

attn_status attn_search_finish(const attn_search *search, attn_hypotheses **hypotheses)
{
    REQUIRE_SET(search);
    REQUIRE_SET(hypotheses);
    attn_hypotheses *results = hypotheses_create(search->item_count, search->policy.options.n_best);
    attn_status status = results ? ATTN_OK : OUT_OF_MEMORY("the hypotheses");
    for (int32_t item = 0; status == ATTN_OK && item < search->item_count; item++)
        status = beam_finish(&search->beams[item], results, item);
    if (status == ATTN_OK)
        *hypotheses = results;
    else
        attn_hypotheses_free(results);
    return status;
}
