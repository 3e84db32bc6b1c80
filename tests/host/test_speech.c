/* Recordings whose sounds are at known times. tests/peers has real speech and real models. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "host/toy_speech.h"
#include "support/trials/model.h"

#define SLACK 0.08 /* In seconds: a level is a mean over 100 ms. */

/* The second lies across the end of the first 30 s, and the third comes after a long silence. */
static const double onsets[] = {1, 29.5, 71.3};

struct listener {
    size_t position, length;
    int32_t part; /* The most samples to give at once. */
    int reads, segments;
    double starts[COUNT_OF(onsets)], ends[COUNT_OF(onsets)];
    char text[128];
    bool has_bad_words;
    attn_engine *engine;
    const attn_transcriber *transcriber;
    attn_status status;
    atomic_bool is_done;
};

static int32_t give(void *user, float *samples, int32_t room)
{
    struct listener *self = user;
    if (++self->reads % 5 == 0)
        return ATTN_SPEECH_LATER;
    size_t count = (size_t)(room < self->part ? room : self->part);
    count = count < self->length - self->position ? count : self->length - self->position;
    for (size_t i = 0; i < count; i++, self->position++) {
        int last = COUNT_OF(onsets) - 1;
        while (last > 0 && onsets[last] * ATTN_SPEECH_RATE > (double)self->position)
            last--;
        toy_utter(samples + i, self->position, 1, onsets[last]);
    }
    return (int32_t)count;
}

static int32_t hear(void *user, const attn_segment *segment)
{
    struct listener *self = user;
    if (self->segments == COUNT_OF(onsets))
        return 1;
    self->starts[self->segments] = segment->start;
    self->ends[self->segments++] = segment->end;
    size_t used = strlen(self->text);
    (void)snprintf(self->text + used, sizeof self->text - used, "%s%s/%s", segment->separator,
                   segment->text, segment->language);
    if (segment->word_count) {
        const double *times = segment->word_times;
        self->has_bad_words |= segment->word_count != 2 ||
                               memcmp(segment->words, (int32_t[]){0, 3, 4, 7}, 16) != 0 ||
                               times[0] > times[1] || times[1] > times[2] || times[2] > times[3];
    }
    return 0;
}

static void finish(void *user, attn_status status)
{
    struct listener *self = user;
    self->status = status;
    self->is_done = true;
}

static attn_speech_request request_for(struct listener *listener)
{
    return (attn_speech_request){sizeof(attn_speech_request), .read = give, .segment = hear,
                                 .done = finish, .user = listener};
}

static void free_transcriber(void *transcriber)
{
    attn_transcriber_free(transcriber);
}

static attn_transcriber *new_transcriber(const attn_model *model)
{
    attn_transcriber *transcriber = NULL;
    attn_status status = attn_transcriber_create(model, &transcriber);
    ASSERT_THAT(status == ATTN_OK, "%s", attn_text_last_error());
    at_test_end(free_transcriber, transcriber);
    return transcriber;
}

START_TEST(each_sound_is_written_once_at_its_time)
{
    static const int32_t parts[] = {INT32_MAX, 777};
    struct listener listener = {.length = 74L * ATTN_SPEECH_RATE, .part = parts[_i % 2]};
    attn_speech_request request = request_for(&listener);
    request.flags = _i / 2 ? ATTN_SPEECH_WORDS : 0;
    attn_status status = attn_speech_transcribe(new_context(ATTN_GEMM_AUTO, 1),
                                                new_transcriber(toy_speech_model()), &request);
    ASSERT_THAT(status == ATTN_OK, "%s", attn_text_last_error());
    ck_assert_str_eq(listener.text, TOY_WORDS "/fr " TOY_WORDS "/fr " TOY_WORDS "/fr");
    ck_assert(!listener.has_bad_words);
    for (int i = 0; i < COUNT_OF(onsets); i++) {
        ck_assert(listener.starts[i] > onsets[i] - SLACK);
        ck_assert(listener.ends[i] < onsets[i] + 1.3 + SLACK);
        if (request.flags) /* The toy's attention says nothing of where its words lie. */
            continue;
        ASSERT_NEAR(listener.starts[i], onsets[i], SLACK);
        ASSERT_NEAR(listener.ends[i], onsets[i] + 1.3, SLACK);
    }
}
END_TEST

/* Settings are JSON as Python writes it. */
START_TEST(the_settings_say_whether_there_are_languages)
{
    static const char *const settings[] = {"{\"is_multilingual\":false}",
                                           "{\"is_multilingual\":true,\"max_time\":Infinity}"};
    attn_model *model = toy_speech_model();
    ASSERT_OK(attn_model_set_asset(model, "search.settings", settings[_i], strlen(settings[_i])));
    ck_assert_pstr_eq(attn_speech_language(new_transcriber(model), 1), _i ? "fr" : NULL);
}
END_TEST

/* Whisper's rule. The logits are the biases: token 2 is text, and each of the five times that may
 * close its segment is far less likely. */
START_TEST(a_time_comes_when_all_times_together_outweigh_the_text)
{
    static const char settings[] = "{\"no_timestamps_token_id\":4}";
    float time = logf((_i ? 1.02F : 0.98F) / 5);
    attn_model_options options = plain_model_options(4, 11);
    attn_model *model = new_model(&options);
    attn_parameters *table = attn_model_parameters(model);
    ASSERT_OK(attn_parameters_set(table, "decoder.output.weight", ZEROS(11, 4)));
    ASSERT_OK(
        attn_parameters_set(table, "decoder.output.bias",
                            FLOAT_VECTOR(-9, -9, 0, -9, -9, 1, time, time, time, time, time)));
    ASSERT_OK(attn_model_set_asset(model, "search.settings", settings, strlen(settings)));
    DEFAULTS(search, search);
    search.flags = ATTN_SEARCH_TIMES;
    search.beam = 1;
    search.max_length = 4;
    attn_batch batch = {.size = sizeof batch, .source = RANDOM_INTEGERS(0, 3, 1, 2)};
    attn_hypothesis best =
        hypothesis_of(translate(new_context(ATTN_GEMM_AUTO, 1), model, &batch, &search), 0, 0);
    ck_assert(best.tokens[0] == 5 && best.length > 2 && best.tokens[1] == 2);
    ck_assert_int_eq(best.tokens[2], _i ? 6 : 2);
}
END_TEST

static void *submit(void *argument)
{
    struct listener *self = argument;
    attn_speech_request request = request_for(self);
    request.prompt = "Ida";
    attn_status status = attn_speech_submit(self->engine, self->transcriber, &request, NULL);
    if (status != ATTN_OK)
        finish(self, status);
    return NULL;
}

START_TEST(threads_submit_while_an_engine_steps)
{
    attn_model *model = toy_speech_model();
    attn_context *context = new_context(ATTN_GEMM_DETERMINISTIC, 2);
    attn_engine *engine = new_engine(model, NULL);
    const attn_transcriber *transcriber = new_transcriber(model);
    struct listener listeners[3];
    pthread_t threads[COUNT_OF(listeners)];
    for (int i = 0; i < COUNT_OF(listeners); i++) {
        listeners[i] = (struct listener){.length = 3L * ATTN_SPEECH_RATE,
                                         .part = 4000 << i,
                                         .engine = engine,
                                         .transcriber = transcriber};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, submit, &listeners[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(listeners); i++) {
        while (!listeners[i].is_done)
            ASSERT_OK(attn_engine_step(context, engine, 0.01, NULL));
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        ck_assert_int_eq(listeners[i].status, ATTN_OK);
        ck_assert_str_eq(listeners[i].text, TOY_WORDS "/fr");
        ASSERT_NEAR(listeners[i].starts[0], onsets[0], SLACK);
    }
}
END_TEST

void add_tests(void)
{
    add_loop_test(each_sound_is_written_once_at_its_time, 4);
    add_loop_test(the_settings_say_whether_there_are_languages, 2);
    add_loop_test(a_time_comes_when_all_times_together_outweigh_the_text, 2);
    add_test(threads_submit_while_an_engine_steps);
}
