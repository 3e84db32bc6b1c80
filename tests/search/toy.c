#include "toy.h"

#include <math.h>
#include <string.h>

static uint64_t stir(uint64_t hash, uint64_t value)
{
    hash = (hash ^ (value + 0x632be59bd9b4e019U)) * 0xff51afd7ed558ccdU;
    hash = (hash ^ hash >> 32) * 0xc4ceb9fe1a85ec53U;
    return hash ^ hash >> 29;
}

static float fraction(struct place place, uint64_t purpose, int32_t index)
{
    return (float)(stir(stir(place.hash, purpose << 32), (uint64_t)index) >> 40) * 0x1p-24F;
}

struct place toy_root(const struct toy *toy, int32_t item)
{
    return (struct place){stir(0, toy->source + (uint64_t)item), 0, TOY_START};
}

struct place toy_next(struct place place, int32_t token)
{
    return (struct place){stir(place.hash, (uint64_t)token), place.length + 1, token};
}

float toy_score(const struct toy *toy, struct place place, int32_t token)
{
    if (toy->script)
        return toy->script(place.length, place.token, token);
    float score = -4 * fraction(place, 1, token) + (token == TOY_END ? toy->end_bias : 0);
    return toy->gives_logits ? score + 9 : fminf(roundf(8 * score) / 8, 0);
}

float toy_weight(struct place place, int32_t key)
{
    return fraction(place, 2, key) / 2;
}

static float toy_attachment(struct place place, int32_t index)
{
    return fraction(place, 3, index);
}

double *toy_log_probabilities(const struct toy *toy, struct place place)
{
    double *scores = test_allocate(toy->vocabulary, sizeof *scores);
    double sum = 0;
    for (int32_t token = 0; token < toy->vocabulary; token++) {
        float score = toy_score(toy, place, token);
        scores[token] = isnan(score) ? -INFINITY : score;
        sum += exp(scores[token]);
    }
    for (int32_t token = 0; toy->gives_logits && token < toy->vocabulary; token++)
        scores[token] -= log(sum);
    return scores;
}

attn_search_options toy_options(int32_t beam, int32_t n_best)
{
    DEFAULTS(search, options);
    options.beam = beam;
    options.n_best = n_best;
    options.start_id = TOY_START;
    options.end_id = TOY_END;
    return options;
}

static void free_hypotheses(void *hypotheses)
{
    attn_hypotheses_free(hypotheses);
}

struct run *run_start(const struct toy *toy, const attn_search_options *options)
{
    struct run *run = test_allocate(1, sizeof *run);
    run->toy = toy;
    run->attachment_dim = options->attachment_dim;
    run->context = new_context(ATTN_GEMM_DETERMINISTIC, toy->threads ? toy->threads : 1);
    run->search = new_search(options, toy->items, toy->vocabulary);
    run->places = test_allocate((int64_t)toy->items * options->beam, sizeof *run->places);
    return run;
}

static void follow_rows(struct run *run)
{
    int32_t rows = attn_search_rows(run->search);
    const int32_t *tokens = attn_search_tokens(run->search);
    const int32_t *parents = attn_search_parents(run->search);
    const int32_t *items = attn_search_items(run->search);
    struct place *places = test_allocate(rows, sizeof *places);
    for (int32_t row = 0; row < rows; row++) {
        ASSERT_THAT(row == 0 || items[row] >= items[row - 1], "an item's rows are not adjacent");
        ASSERT_THAT(run->steps || (parents[row] == row && tokens[row] == TOY_START),
                    "the first step's row %d does not start its item", row);
        places[row] = run->steps ? toy_next(run->places[parents[row]], tokens[row])
                                 : toy_root(run->toy, items[row]);
    }
    memcpy(run->places, places, (size_t)rows * sizeof *places);
    run->steps++;
}

static attn_tensor *tabulate(const struct run *run, int32_t width,
                             float (*value)(struct place, int32_t))
{
    int64_t rows = attn_search_rows(run->search);
    attn_tensor *table = ZEROS(rows, width);
    for (int64_t i = 0; i < rows * width; i++) {
        struct place place = run->places[i / width];
        int32_t column = (int32_t)(i % width);
        ((float *)table->data)[i] =
            value ? value(place, column) : toy_score(run->toy, place, column);
    }
    return draw_one_in(4) ? scattered_copy(table) : table;
}

attn_search_args run_model(struct run *run)
{
    follow_rows(run);
    const struct toy *toy = run->toy;
    return (attn_search_args){
        .size = sizeof(attn_search_args),
        .flags = toy->gives_logits ? ATTN_SCORES_ARE_LOGITS : 0,
        .scores = tabulate(run, toy->vocabulary, NULL),
        .weights = toy->keys ? tabulate(run, toy->keys, toy_weight) : NULL,
        .attachments =
            run->attachment_dim ? tabulate(run, run->attachment_dim, toy_attachment) : NULL,
    };
}

void run_step(struct run *run)
{
    size_t mark = test_mark();
    attn_search_args args = run_model(run);
    ASSERT_OK(attn_search_advance(run->context, run->search, &args));
    test_rewind(mark);
}

attn_hypotheses *run_finish(const struct run *run)
{
    attn_hypotheses *hypotheses = NULL;
    ASSERT_OK(attn_search_finish(run->search, &hypotheses));
    at_test_end(free_hypotheses, hypotheses);
    ASSERT_THAT(attn_hypotheses_items(hypotheses) == run->toy->items, "wrong number of items");
    return hypotheses;
}

attn_hypotheses *toy_search(const struct toy *toy, const attn_search_options *options)
{
    struct run *run = run_start(toy, options);
    while (attn_search_rows(run->search) > 0)
        run_step(run);
    return run_finish(run);
}

void assert_as_forced(const struct toy *toy, int32_t item, attn_hypothesis hypothesis)
{
    ASSERT_THAT((hypothesis.weights != NULL) == (toy->keys > 0), "weights are not as given");
    struct place place = toy_root(toy, item);
    double sum = 0;
    for (int64_t i = 0; i < hypothesis.length; i++) {
        double expected = toy_log_probabilities(toy, place)[hypothesis.tokens[i]];
        ASSERT_NEAR(hypothesis.token_scores[i], expected, 3e-6);
        sum += expected;
        for (int32_t j = 0; hypothesis.weights && j < hypothesis.source_length; j++)
            ASSERT_NEAR(hypothesis.weights[i * hypothesis.source_length + j], toy_weight(place, j),
                        0);
        for (int32_t j = 0; j < hypothesis.attachment_dim; j++)
            ASSERT_NEAR(hypothesis.attachments[i * hypothesis.attachment_dim + j],
                        toy_attachment(place, j), 0);
        place = toy_next(place, hypothesis.tokens[i]);
    }
    ASSERT_NEAR(hypothesis.log_probability, sum, 1e-5 * (1 + fabs(sum)));
}

void assert_tokens(attn_hypothesis hypothesis, int count, const int32_t *tokens)
{
    ASSERT_NEAR(hypothesis.length, count, 0);
    for (int i = 0; i < count; i++)
        ASSERT_NEAR(hypothesis.tokens[i], tokens[i], 0);
}

void assert_same_item(const attn_hypotheses *a, int32_t item_a, const attn_hypotheses *b,
                      int32_t item_b)
{
    ASSERT_NEAR(attn_hypotheses_count(a, item_a), attn_hypotheses_count(b, item_b), 0);
    for (int32_t rank = 0; rank < attn_hypotheses_count(a, item_a); rank++) {
        attn_hypothesis x = hypothesis_of(a, item_a, rank);
        attn_hypothesis y = hypothesis_of(b, item_b, rank);
        assert_tokens(x, y.length, y.tokens);
        ASSERT_NEAR(x.flags, y.flags, 0);
        ASSERT_NEAR(x.score, y.score, 0);
        ASSERT_NEAR(x.source_length, y.source_length, 0);
        for (int32_t i = 0; i < x.length; i++)
            ASSERT_NEAR(x.token_scores[i], y.token_scores[i], 0);
        for (int32_t i = 0; x.weights && i < x.length * x.source_length; i++)
            ASSERT_NEAR(x.weights[i], y.weights[i], 0);
    }
}
