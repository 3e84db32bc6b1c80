#include "support/trials/requests.h"

#include <stdio.h>

static attn_model *draw_member(bool is_transformer)
{
    attn_model_options o =
        is_transformer ? draw_transformer_options(SMALL) : draw_model_options(SMALL);
    o.source_vocabulary = o.target_vocabulary = SERVED_VOCABULARY;
    o.start_id = 2;
    o.max_positions = o.max_positions ? 400 : 0;
    if (!is_transformer && o.score != ATTN_SCORE_NONE && draw_one_in(3))
        o.mode = ATTN_MODE_SAMPLE;
    return new_model(&o);
}

attn_model *draw_served_model(int kind)
{
    if (kind < 2)
        return draw_member(kind == 1);
    attn_model *members[] = {draw_member(false), draw_member(true)};
    return new_ensemble(2, members);
}

static attn_search_options draw_search(void)
{
    DEFAULTS(search, o);
    o.flags = (uint32_t)DRAW_FROM(0, ATTN_SEARCH_SAMPLE, ATTN_SEARCH_BREAK_LOOPS);
    o.flags |= (uint32_t)DRAW_FROM(0, ATTN_SEARCH_KEEP_WEIGHTS);
    o.seed = (uint64_t)draw_integer(0, 99);
    o.beam = draw_integer(1, 5);
    o.n_best = draw_integer(1, o.beam);
    o.min_length = draw_integer(0, 9);
    o.max_length = draw_integer(1, 25);
    o.max_length_ratio = 0;
    o.stopping = draw_integer(ATTN_STOP_BEAM_ENDED, ATTN_STOP_BEAM_SETTLED);
    o.no_repeat_ngram = DRAW_FROM(0, 0, 2);
    o.repetition_penalty = draw_one_in(3) ? 1.5 : 1;
    o.prefixes =
        draw_one_in(3) ? RANDOM_INTEGERS(0, SERVED_VOCABULARY - 1, 1, draw_integer(1, 9)) : NULL;
    o.prompts =
        draw_one_in(3) ? RANDOM_INTEGERS(4, SERVED_VOCABULARY - 1, 1, draw_integer(1, 4)) : NULL;
    o.banned_phrases = draw_one_in(3) ? RANDOM_INTEGERS(-1, SERVED_VOCABULARY - 1, 9, 2) : NULL;
    return o;
}

static void free_found(void *order)
{
    attn_hypotheses_free(((struct order *)order)->found);
}

struct order *draw_orders(attn_context *context, const attn_model *model, int count)
{
    struct order *orders = test_allocate(count, sizeof *orders);
    for (struct order *order = orders; order < orders + count; order++) {
        int length = draw_one_in(12) ? draw_integer(257, 270) : draw_integer(0, 12);
        order->source = RANDOM_INTEGERS(0, SERVED_VOCABULARY - 1, length);
        order->search = draw_search();
        attn_batch batch = {.size = sizeof batch, .source = RESHAPE(order->source, 1, length)};
        order->alone = translate(context, model, &batch, &order->search);
        at_test_end(free_found, order);
    }
    return orders;
}

struct order *plain_order(int source_length, int length)
{
    struct order *order = test_allocate(1, sizeof *order);
    order->source = RANDOM_INTEGERS(0, SERVED_VOCABULARY - 1, source_length);
    ASSERT_OK(attn_search_options_init(&order->search, sizeof order->search));
    order->search.beam = 1;
    order->search.min_length = order->search.max_length = length;
    order->search.max_length_ratio = 0;
    at_test_end(free_found, order);
    return order;
}

void answer_order(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    struct order *order = user;
    attn_hypotheses_free(order->found);
    order->answers++;
    order->status = status;
    order->found = hypotheses;
    snprintf(order->message, sizeof order->message, "%s", status ? attn_last_error() : "");
}

attn_request request_for(struct order *order)
{
    return (attn_request){.size = sizeof(attn_request),
                          .source = order->source,
                          .search = &order->search,
                          .done = answer_order,
                          .user = order};
}

attn_status submit_order(attn_engine *engine, struct order *order)
{
    attn_request request = request_for(order);
    return attn_engine_submit(engine, &request, &order->id);
}

int drain(attn_context *context, attn_engine *engine)
{
    int steps = 0;
    for (int32_t pending = 1; pending > 0; steps++)
        ASSERT_OK(attn_engine_step(context, engine, 0, &pending));
    return steps;
}

void assert_as_alone(const struct order *order)
{
    ASSERT_NEAR(order->answers, 1, 0);
    ASSERT_THAT(order->status == ATTN_OK, "the request failed: %s", order->message);
    ASSERT_NEAR(attn_hypotheses_count(order->found, 0), attn_hypotheses_count(order->alone, 0), 0);
    for (int32_t rank = 0; rank < attn_hypotheses_count(order->alone, 0); rank++) {
        attn_hypothesis found = hypothesis_of(order->found, 0, rank);
        attn_hypothesis alone = hypothesis_of(order->alone, 0, rank);
        assert_same_hypothesis(found, alone, 0);
        ASSERT_NEAR(found.score, alone.score, 0);
        ASSERT_NEAR(found.flags, alone.flags, 0);
    }
}
