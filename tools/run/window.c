/* Reading ahead, batching by length, and answering in order. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "run/runner.h"

/* Memory goes with a sentence's area, its longer side squared: that is the size of its weights. */
enum {
    WINDOW_BATCHES = 32,
    WINDOW_BYTES = 1 << 22,
    WINDOW_AREA = 1 << 23,
    BATCH_AREA = 1 << 20,
    BATCH_ROWS = 2048 /* Hypotheses, each with a logit for every token. */
};

struct window {
    struct sentence *sentences;
    struct sentence **queue; /* Those that need a run. */
    attn_hypotheses **results;
    size_t capacity, count, queued, batches;
    struct batch batch;
    bool refused; /* Some line so far was too long. */
};

static int64_t length_of(const struct sentence *sentence)
{
    return greater((int64_t)sentence->tokens[SOURCE].count,
                   (int64_t)sentence->tokens[TARGET].count);
}

static int by_length(const void *left, const void *right)
{
    const struct sentence *a = *(struct sentence *const *)left;
    const struct sentence *b = *(struct sentence *const *)right;
    int64_t order = length_of(a) != length_of(b) ? length_of(a) - length_of(b) : a->line - b->line;
    return (order > 0) - (order < 0);
}

/* A sentence past the limit fails the run, but gets its empty line and holds up no other. */
static bool within_limit(const struct runner *runner, const struct sentence *sentence)
{
    for (int side = 0; side < SIDES; side++) {
        size_t count = sentence->tokens[side].count;
        if (count > MAX_SENTENCE_TOKENS + 1) {
            complain("%s, line %" PRId64 ": longer than the limit of %d tokens, so its output is "
                     "empty; put each sentence on its own line",
                     pairs_name(&runner->pairs, side), sentence->line, MAX_SENTENCE_TOKENS);
            return false;
        }
    }
    return true;
}

/* Waits for one line, and takes those that follow while they need no waiting. */
static enum reading fill(struct runner *runner, struct window *window)
{
    int64_t bytes = 0;
    int64_t area = 0;
    while (window->count < window->capacity && bytes < WINDOW_BYTES && area < WINDOW_AREA) {
        enum reading reading = pairs_next(&runner->pairs, window->count == 0);
        if (reading != READ_OK)
            return reading;
        struct sentence *sentence = &window->sentences[window->count++];
        sentence->line = runner->pairs.number;
        for (int side = 0; side < SIDES; side++) {
            buffer_append(&sentence->text[side], runner->pairs.sides[side]);
            bytes += (int64_t)runner->pairs.sides[side].size;
        }
        if (!runner->encode(runner, sentence))
            continue;
        area += length_of(sentence) * length_of(sentence) * runner->beam;
        if (within_limit(runner, sentence))
            window->queue[window->queued++] = sentence;
        else
            window->refused = true;
    }
    return READ_OK;
}

static size_t next_batch_size(const struct runner *runner, const struct window *window,
                              size_t first)
{
    int64_t size = 1;
    for (; size < runner->batch_size && first + (size_t)size < window->queued; size++) {
        int64_t longest = length_of(window->queue[first + (size_t)size]);
        if ((size + 1) * longest * longest > BATCH_AREA || (size + 1) * runner->beam > BATCH_ROWS)
            break;
    }
    return (size_t)size;
}

static void run_queue(struct runner *runner, struct window *window)
{
    qsort((void *)window->queue, window->queued, sizeof(struct sentence *), by_length);
    for (size_t first = 0, size = 0; first < window->queued; first += size) {
        struct sentence **chosen = window->queue + first;
        size = next_batch_size(runner, window, first);
        batch_clear(&window->batch);
        for (size_t i = 0; i < size; i++) {
            for (int side = 0; side < SIDES; side++) {
                const struct ids *tokens = &chosen[i]->tokens[side];
                int32_t *row = rows_add(&window->batch.sides[side], tokens->count);
                if (tokens->count)
                    memcpy(row, tokens->at, tokens->count * sizeof *row);
            }
        }
        attn_hypotheses *results = runner->run(runner, &window->batch);
        window->results[window->batches++] = results;
        for (size_t i = 0; i < size; i++) {
            chosen[i]->results = results;
            chosen[i]->item = (int32_t)i;
        }
    }
}

static void answer(struct runner *runner, const struct window *window)
{
    struct buffer line = {0};
    for (size_t i = 0; i < window->count; i++) {
        line.size = 0;
        runner->answer(runner, &window->sentences[i], &line);
        buffer_append(&line, text_of("\n"));
        if (fwrite(line.bytes, 1, line.size, stdout) != line.size)
            break;
    }
    buffer_free(&line);
    /* Before the answer shows, since a session at a terminal may well end with Ctrl-C. */
    if (runner->plot.count > runner->plot.saved)
        plot_save(&runner->plot);
    flush_output();
}

static void empty(struct window *window)
{
    for (size_t i = 0; i < window->count; i++) {
        struct sentence *sentence = &window->sentences[i];
        for (int side = 0; side < SIDES; side++) {
            buffer_free(&sentence->text[side]);
            ids_free(&sentence->tokens[side]);
            ids_free(&sentence->words[side]);
        }
        sentence->results = NULL;
    }
    for (size_t i = 0; i < window->batches; i++)
        attn_hypotheses_free(window->results[i]);
    window->count = window->queued = window->batches = 0;
}

int runner_answer_all(struct runner *runner)
{
    size_t capacity = (size_t)lesser((int64_t)runner->batch_size * WINDOW_BATCHES, MAX_BATCH);
    struct window window = {
        .sentences = allocate(capacity, sizeof(struct sentence)),
        .queue = allocate(capacity, sizeof(struct sentence *)),
        .results = allocate(capacity, sizeof(attn_hypotheses *)),
        .capacity = capacity,
    };
    enum reading reading = READ_OK;
    while (reading == READ_OK || reading == READ_LATER) {
        reading = fill(runner, &window);
        run_queue(runner, &window);
        answer(runner, &window);
        empty(&window);
    }
    if (reading == READ_FAILED)
        complain("%s", runner->pairs.error.bytes);
    batch_free(&window.batch);
    free(window.sentences);
    free((void *)window.queue);
    free((void *)window.results);
    return reading == READ_FAILED || window.refused ? EXIT_FAILURE : EXIT_SUCCESS;
}
