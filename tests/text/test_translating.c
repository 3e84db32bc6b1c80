/* Translating, scoring and aligning strings. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "toy.h"

enum {
    ITEMS = 8
};

struct setup {
    attn_context *context;
    attn_translator *translator;
    attn_text_options options;
    attn_search_options search;
};

static struct setup *set_up(const attn_model *model)
{
    struct setup *setup = test_allocate(1, sizeof *setup);
    setup->context = toy_context();
    setup->translator = toy_translator(model ? model : toy_trained());
    TEXT_OK(attn_text_options_init(&setup->options, sizeof setup->options));
    TEXT_OK(attn_text_search_options(setup->translator, &setup->search, sizeof setup->search));
    setup->options.search = &setup->search;
    return setup;
}

static void free_results(void *results)
{
    attn_text_results_free(results);
}

static attn_status try_one(const struct setup *setup, const char *source,
                           attn_text_results **results)
{
    attn_texts texts = {.size = sizeof texts, .count = 1, .sources = &source};
    attn_status status =
        attn_text_translate(setup->context, setup->translator, &texts, &setup->options, results);
    if (status == ATTN_OK)
        at_test_end(free_results, *results);
    return status;
}

static attn_text_result translated(const struct setup *setup, const char *source)
{
    attn_text_results *results = NULL;
    TEXT_OK(try_one(setup, source, &results));
    return result_at(results, 0, 0);
}

START_TEST(answers_come_in_the_order_given)
{
    const char *sources[] = {"Cats see fish. Men want water. Dogs eat rice.",
                             "",
                             "BIRDS EAT BREAD.",
                             " \xc2\x85\u200b",
                             "Men see rice 👍.",
                             "👍"};
    const char *expected[] = {"Chats voient poisson. Hommes désirent eau. Chiens mangent riz.",
                              "",
                              "Oiseaux mangent pain.",
                              "",
                              "Hommes voient riz 👍.",
                              "👍"};
    const uint32_t flags[] = {ATTN_TEXT_SPLIT, 0, ATTN_TEXT_LOWERED, 0, 0, 0};
    struct setup *setup = set_up(NULL);
    attn_texts texts = {.size = sizeof texts, .count = COUNT_OF(sources), .sources = sources};
    attn_text_results *results = NULL;
    TEXT_OK(attn_text_translate(setup->context, setup->translator, &texts, NULL, &results));
    for (int i = 0; i < COUNT_OF(sources); i++) {
        ck_assert_str_eq(result_at(results, i, 0).text, expected[i]);
        ck_assert_uint_eq(result_at(results, i, 0).flags, flags[i]);
    }
    ck_assert_int_eq(attn_text_results_count(results, COUNT_OF(sources)), 0);
    attn_text_results_free(results);
}
END_TEST

START_TEST(the_search_suits_the_model)
{
    struct setup *setup = set_up(NULL);
    attn_search_options *search = &setup->search;
    ck_assert(search->beam == ATTN_UNSET && search->max_length == ATTN_UNSET);
    attn_search_options unset = *search;
    TEXT_OK(attn_text_resolve_search(setup->translator, NULL, search));
    ck_assert(search->beam == 5 && search->stopping == ATTN_STOP_BEAM_SETTLED);
    ck_assert(search->max_length == 12 && search->max_length_ratio == 3);

    *search = unset;
    setup->options.flags = ATTN_TEXT_GENERATE;
    TEXT_OK(attn_text_resolve_search(setup->translator, &setup->options, search));
    ck_assert(search->beam == 1 && search->max_length == 512 && search->max_length_ratio == 0);

    attn_model *model = toy_model("bpe", false);
    *search = unset;
    search->beam = 2;
    search->no_repeat_ngram = 3;
    ASSERT_OK(attn_model_set_search(model, search));
    *search = unset;
    search->n_best = 7;
    TEXT_OK(attn_text_resolve_search(toy_translator(model), NULL, search));
    ck_assert(search->beam == 7 && search->no_repeat_ngram == 3);
    ck_assert(search->max_length == 10 && search->max_length_ratio == 2);
    ck_assert(setup->options.batch == 32 && setup->options.max_tokens == 2048);
}
END_TEST

START_TEST(a_split_source_is_the_sum_of_its_sentences)
{
    struct setup *setup = set_up(NULL);
    setup->options.flags = ATTN_TEXT_WEIGHTS | ATTN_TEXT_LINKS;
    const char *source = "Dogs eat rice.  Men want water.";
    attn_text_result first = translated(setup, "Dogs eat rice.");
    attn_text_result second = translated(setup, "Men want water.");
    attn_text_result both = translated(setup, source);
    ck_assert(both.length == 10 && both.source_length == 10 && both.word_count == 6);
    ASSERT_NEAR(both.log_probability, first.log_probability + second.log_probability, 1e-6);
    for (int row = 0; row < 10; row++) {
        for (int column = 0; column < 10; column++) {
            float own = (row < 5 ? first : second).weights[row % 5 * 5 + column % 5];
            ASSERT_NEAR(both.weights[row * 10 + column], row / 5 == column / 5 ? own : 0, 0);
        }
    }
    ck_assert(span_is(both.text, both.spans + 12, " désirent"));
    ck_assert(span_is(source, both.source_spans + 10, "Men"));
    ck_assert(span_is(both.text, both.words + 10, "eau."));
    ck_assert(span_is(source, both.source_words + 8, "want"));
    ck_assert_int_eq(both.link_count, 6);
    for (int i = 0; i < 6; i++)
        ck_assert(both.links[i] == first.links[i] && both.links[6 + i] == 3 + second.links[i]);
}
END_TEST

static int by_score(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a < b) - (a > b);
}

START_TEST(the_n_best_of_a_split_source_are_the_best_combinations)
{
    enum {
        N = 6
    };
    struct setup *setup = set_up(NULL);
    setup->search.beam = setup->search.n_best = N;
    attn_text_results *lists[3];
    TEXT_OK(try_one(setup, "Dogs eat rice.", &lists[0]));
    TEXT_OK(try_one(setup, "Men see fish.", &lists[1]));
    TEXT_OK(try_one(setup, "Dogs eat rice. Men see fish.", &lists[2]));
    float sums[N * N];
    for (int i = 0; i < N * N; i++)
        sums[i] = result_at(lists[0], 0, i / N).score + result_at(lists[1], 0, i % N).score;
    qsort(sums, COUNT_OF(sums), sizeof *sums, by_score);
    for (int rank = 0; rank < N; rank++)
        ASSERT_NEAR(result_at(lists[2], 0, rank).score, sums[rank], 1e-6);
}
END_TEST

START_TEST(scoring_agrees_with_the_search_and_links_are_the_heaviest)
{
    struct setup *setup = set_up(NULL);
    const char *sources[] = {"Dogs eat rice.", "", "Dogs  eatrice"};
    const char *targets[] = {"Chiens mangent riz.", "riz", "rizmangent Chiens"};
    attn_texts texts = {sizeof texts, 3, sources, targets, NULL, NULL};
    attn_text_results *scored = NULL;
    attn_text_results *aligned = NULL;
    setup->options.flags = ATTN_TEXT_WEIGHTS;
    TEXT_OK(attn_text_score(setup->context, setup->translator, &texts, &setup->options, &scored));
    TEXT_OK(attn_text_align(setup->context, setup->translator, NULL, &texts, &setup->options,
                            &aligned));
    ASSERT_NEAR(result_at(scored, 0, 0).log_probability,
                translated(setup, sources[0]).log_probability, 1e-4);
    ck_assert(result_at(scored, 1, 0).source_length == 1 && result_at(aligned, 1, 0).length == 0);

    attn_text_result pair = result_at(aligned, 2, 0);
    ck_assert(pair.word_count == 2 && span_is(sources[2], pair.source_words + 2, "eatrice"));
    const float *chiens = pair.weights + (ptrdiff_t)(pair.length - 2) * pair.source_length;
    float on_dogs = chiens[0];
    float on_rest = 1 - on_dogs - chiens[pair.source_length - 1];
    ck_assert(pair.link_count == 2 && pair.links[2] == (on_rest > on_dogs) && pair.links[3] == 1);
    ASSERT_NEAR(pair.link_weights[1], on_rest > on_dogs ? on_rest : on_dogs, 1e-5);
    attn_text_results_free(scored);
    attn_text_results_free(aligned);
}
END_TEST

struct received {
    char texts[ITEMS][16 * TOY_TEXT];
    size_t sizes[ITEMS];
    int parts, stop_at;
    attn_context *cancelled;
    long pause;
};

static int32_t receive(void *user, int32_t item, const void *text, size_t size)
{
    struct received *self = user;
    ASSERT_THAT(size && (*(const char *)text & 0xc0) != 0x80, "a part starts inside a character");
    ASSERT_THAT(self->sizes[item] + size < sizeof *self->texts, "too much text");
    memcpy(self->texts[item] + self->sizes[item], text, size);
    self->sizes[item] += size;
    if (self->cancelled)
        attn_context_cancel(self->cancelled);
    if (self->pause)
        (void)nanosleep(&(struct timespec){.tv_nsec = self->pause}, NULL);
    return ++self->parts == self->stop_at;
}

static void assert_sound(attn_text_result result, const char *source, size_t size)
{
    assert_spans(result.spans, result.length, 2, result.text, result.text_size);
    assert_spans(result.words, result.word_count, 2, result.text, result.text_size);
    assert_spans(result.source_spans, result.source_length, 2, source, size);
    assert_spans(result.source_words, result.source_word_count, 2, source, size);
    assert_spans(result.lost, result.lost_count, 2, source, size);
    assert_spans(result.respelt, result.respelt_count, 2, source, size);
    if (result.carried_count)
        assert_spans(result.carried + 2, result.carried_count, 4, result.text, result.text_size);
    const int32_t counts[] = {result.source_word_count, result.word_count};
    for (int32_t i = 0; i < 2 * result.link_count; i++)
        ASSERT_THAT(result.links[i] >= 0 && result.links[i] < counts[i % 2], "a link");
}

/* Each of these in the source is in the translation as well, or in a span that is reported. */
static void assert_nothing_vanished(attn_text_result result, const char *source, size_t size)
{
    static const char *const strangers[] = {"Иван", "💻", "{count}", "你好"};
    for (int i = 0; i < COUNT_OF(strangers); i++) {
        size_t length = strlen(strangers[i]);
        const char *at = memmem(source, size, strangers[i], length - 1);
        bool is_whole = at && at[length - 1] == strangers[i][length - 1];
        bool is_known = !is_whole || memmem(result.text, result.text_size, at, length - 2);
        for (ptrdiff_t j = 0; j < result.lost_count && !is_known; j++)
            is_known =
                result.lost[2 * j] < at + length - source && result.lost[2 * j + 1] > at - source;
        ASSERT_THAT(is_known, "%s vanished from: %s", strangers[i], result.text);
    }
}

/* Random weights give random bytes, half characters and cut-off sentences. */
START_TEST(any_text_streams_to_its_result_and_loses_nothing_in_silence)
{
    struct setup *setup = set_up(_i ? toy_model(_i < 3 ? "bpe" : "word", _i < 2) : NULL);
    setup->options.flags = ATTN_TEXT_LINKS;
    setup->options.stream = receive;
    setup->options.batch = 3;
    setup->search.max_length = 12;
    draw_seed((uint64_t)_i);
    for (int trial = 0; trial < 60; trial++) {
        char sources[ITEMS][TOY_TEXT];
        const char *lines[ITEMS];
        const char *prefixes[ITEMS] = {NULL, "Zoë <unk>"};
        size_t sizes[ITEMS];
        for (int i = 0; i < ITEMS; i++) {
            sizes[i] = awkward_text(sources[i]);
            lines[i] = sources[i];
        }
        size_t mark = test_mark();
        struct received *received = setup->options.user = test_allocate(1, sizeof *received);
        setup->options.split = trial % 3;
        setup->options.carry = trial / 3 % 3;
        setup->options.source_prefix = trial % 7 == 6 ? "eat " : NULL;
        setup->search.beam = 1 + trial % 2;
        setup->search.n_best = trial % 4 == 3 ? 2 : 1;
        setup->search.flags = trial % 5 == 4 ? ATTN_SEARCH_SAMPLE : 0;
        attn_texts texts = {sizeof texts, ITEMS, lines, prefixes, sizes, NULL};
        attn_text_results *results = NULL;
        TEXT_OK(attn_text_translate(setup->context, setup->translator, &texts, &setup->options,
                                    &results));
        for (int i = 0; i < ITEMS; i++) {
            describe_case("trial %d, item %d: %s", trial, i, sources[i]);
            attn_text_result best = result_at(results, i, 0);
            ASSERT_THAT(received->sizes[i] == best.text_size &&
                            !memcmp(received->texts[i], best.text, received->sizes[i]),
                        "streamed %s for %s", received->texts[i], best.text);
            assert_sound(best, sources[i], sizes[i]);
            assert_nothing_vanished(best, sources[i], sizes[i]);
        }
        attn_text_results_free(results);
        test_rewind(mark);
    }
}
END_TEST

START_TEST(a_stream_gets_words_as_they_come_and_can_end_the_call)
{
    struct setup *setup = set_up(NULL);
    struct received *received = setup->options.user = test_allocate(1, sizeof *received);
    attn_text_results *results = NULL;
    setup->options.stream = receive;
    setup->search.beam = 1;
    received->stop_at = 2;
    ASSERT_TEXT(try_one(setup, "Dogs eat rice.", &results), ATTN_CANCELLED, "stream");
    ck_assert_str_eq(received->texts[0], "Chiens mangent");

    *received = (struct received){.cancelled = setup->context};
    ASSERT_TEXT(try_one(setup, "Dogs eat rice.", &results), ATTN_CANCELLED, "");
    ck_assert_str_eq(received->texts[0], "Chiens");
    ASSERT_TEXT(try_one(setup, "👍", &results), ATTN_CANCELLED, ""); /* It needs no model. */
    attn_context_resume(setup->context);

    *received = (struct received){.pause = 30000000};
    setup->options.timeout = 0.02F;
    ASSERT_TEXT(try_one(setup, "Dogs eat rice.", &results), ATTN_CANCELLED, "");
    ck_assert(received->parts <= 1 && !results);
    setup->options.timeout = 1e30F;
    received->pause = 0;
    ck_assert_str_eq(translated(setup, "Dogs eat rice.").text, "Chiens mangent riz.");
}
END_TEST

START_TEST(a_long_sentence_fails_the_call_or_is_skipped)
{
    struct setup *setup = set_up(NULL);
    attn_text_results *results = NULL;
    setup->options.max_tokens = 4;
    ck_assert_int_eq(translated(setup, "Dogs eat rice. Men see fish.").length, 10);
    ASSERT_TEXT(try_one(setup, "Dogs eat rice rice.", &results), ATTN_INVALID_ARGUMENT,
                "sources[0]: 5 tokens");
    setup->options.flags = ATTN_TEXT_SKIP_LONG;
    attn_text_result skipped = translated(setup, "Dogs eat rice rice.");
    ck_assert(skipped.flags == ATTN_TEXT_TOO_LONG && !skipped.length && !*skipped.text);
}
END_TEST

START_TEST(truncating_drops_the_end_and_says_so)
{
    struct setup *setup = set_up(NULL);
    const char *source = "Dogs eat rice. Men see 👍.";
    const char *target = "Chiens mangent riz.";
    attn_text_result start = translated(setup, "Dogs eat rice.");
    setup->options.max_tokens = 4;
    setup->options.split = ATTN_TEXT_OFF;
    setup->options.flags = ATTN_TEXT_TRUNCATE;
    attn_texts texts = {sizeof texts, 1, &source, &target, NULL, NULL};
    attn_text_results *scored = NULL;
    TEXT_OK(attn_text_score(setup->context, setup->translator, &texts, &setup->options, &scored));
    at_test_end(free_results, scored);
    const attn_text_result results[] = {translated(setup, source), result_at(scored, 0, 0)};
    for (int i = 0; i < COUNT_OF(results); i++) {
        ck_assert_str_eq(results[i].text, target);
        ASSERT_NEAR(results[i].log_probability, start.log_probability, 1e-4);
        ck_assert(results[i].flags == ATTN_TEXT_TRUNCATED && results[i].lost_count == 1);
        ck_assert(span_is(source, results[i].lost, " Men see 👍."));
    }
}
END_TEST

START_TEST(a_banned_phrase_never_comes)
{
    struct setup *setup = set_up(NULL);
    setup->options.banned_phrases = (const char *[]){"mangent riz", "Chats", NULL};
    ck_assert_str_eq(translated(setup, "Dogs eat fish.").text, "Chiens mangent poisson.");
    ck_assert_str_eq(translated(setup, "Dogs see rice.").text, "Chiens voient riz.");
    const char *text = translated(setup, "Cats eat rice.").text;
    ASSERT_THAT(*text && !strstr(text, "Chats") && !strstr(text, "mangent riz"), "%s", text);
}
END_TEST

/* "Dogs" and "eat" are words to the toy, and "Dogseat" is not. */
START_TEST(a_prefix_ends_a_word_unless_it_was_trained_glued)
{
    attn_model *model = toy_model("word", false);
    ASSERT_OK(attn_model_set_asset(model, "source.prefix", "Dogs", 4));
    if (_i)
        ASSERT_OK(attn_model_set_asset(model, "training.recipe", "\n", 1));
    if (_i == 2)
        ASSERT_OK(attn_model_set_asset(model, "text.rules", "prefix-apart=yes\n", 17));
    attn_text_results *results = NULL;
    TEXT_OK(attn_text_tokenize(toy_translator(model), ATTN_TEXT_SOURCE, "eat", 3, NULL, &results));
    ck_assert_int_eq(result_at(results, 0, 0).length, _i == 1 ? 2 : 3);
    attn_text_results_free(results);
}
END_TEST

START_TEST(structs_of_other_releases_and_wrong_values)
{
    struct setup *setup = set_up(NULL);
    attn_text_results *results = NULL;
    const char *source = "Dogs eat rice.";
    attn_texts texts = {.size = sizeof texts, .count = 1, .sources = &source};
    struct {
        attn_text_options known;
        uint64_t later;
    } newer = {.later = 1};
    TEXT_OK(attn_text_options_init(&newer.known, sizeof newer));
    ck_assert(newer.known.size == sizeof newer && newer.later == 0);
    newer.later = 1;
    ASSERT_TEXT(
        attn_text_translate(setup->context, setup->translator, &texts, &newer.known, &results),
        ATTN_UNSUPPORTED, "knows only");

    const attn_text_options good = setup->options;
    int32_t *fields[] = {&setup->options.split, &setup->options.lower, &setup->options.carry,
                         &setup->options.batch, &setup->options.max_tokens};
    const char *names[] = {"split", "lower", "carry", "batch", "max_tokens"};
    for (int i = 0; i < COUNT_OF(fields); i++, setup->options = good) {
        *fields[i] = -1;
        ASSERT_TEXT(try_one(setup, source, &results), ATTN_INVALID_ARGUMENT, names[i]);
    }
    ASSERT_TEXT(try_one(setup, NULL, &results), ATTN_INVALID_ARGUMENT, "NULL");
    ASSERT_TEXT(try_one(setup, "a\xff", &results), ATTN_INVALID_ARGUMENT, "sources[0]: not valid");
    ASSERT_TEXT(attn_text_score(setup->context, setup->translator, &texts, NULL, &results),
                ATTN_INVALID_ARGUMENT, "targets");

    setup->options.batch = -1;
    setup->options.size = 8; /* An older struct, which ends before that field. */
    TEXT_OK(try_one(setup, source, &results));
    attn_text_result older = {.size = 16, .length = -1};
    TEXT_OK(attn_text_results_get(results, 0, 0, &older));
    ck_assert(older.log_probability < 0 && older.length == -1);
}
END_TEST

void add_tests(void)
{
    add_test(answers_come_in_the_order_given);
    add_test(the_search_suits_the_model);
    add_test(a_split_source_is_the_sum_of_its_sentences);
    add_test(the_n_best_of_a_split_source_are_the_best_combinations);
    add_test(scoring_agrees_with_the_search_and_links_are_the_heaviest);
    add_loop_test(any_text_streams_to_its_result_and_loses_nothing_in_silence, 4);
    add_test(a_stream_gets_words_as_they_come_and_can_end_the_call);
    add_test(a_long_sentence_fails_the_call_or_is_skipped);
    add_test(truncating_drops_the_end_and_says_so);
    add_test(a_banned_phrase_never_comes);
    add_loop_test(a_prefix_ends_a_word_unless_it_was_trained_glued, 3);
    add_test(structs_of_other_releases_and_wrong_values);
}
