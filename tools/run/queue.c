/* Reading ahead, and answering in order. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "run/runner.h"
#include "text/records.h"

enum {
    BATCHES_AHEAD = 32, /* So that a slow line at the front does not leave the model idle. */
    MOST_COST = 1 << 26,
    BYTES_PER_BYTE = 16, /* Of a result, for each of its source. */
    LONG_TARGET = 1 << 16
};

/* The lines that were read and not yet answered, in a ring. */
struct queue {
    struct line *lines;
    int32_t capacity, first, count;
    int64_t cost;
    bool has_refused;
};

static int64_t cost_of(const struct runner *runner, const struct line *line)
{
    int64_t size = (int64_t)line->text[SOURCE].size + (int64_t)line->text[TARGET].size;
    int64_t weights = line->options.flags & ATTN_TEXT_WEIGHTS ? size * size : 0;
    return (BYTES_PER_BYTE * size + weights) * runner->results_per_line;
}

/* A model may be meant to read JSON, so this is never more than a suspicion. */
static void suspect_records(const struct pairs *pairs)
{
    if (pairs->number == 1 && !pairs->layout.fields[SOURCE].size && is_record(pairs->sides[SOURCE]))
        note("%s looks like JSON Lines, but is read as text. To read a field, give --jsonl.",
             pairs_name(pairs, SOURCE));
}

static void add(struct runner *runner, struct queue *queue, enum reading reading)
{
    const struct pairs *pairs = &runner->pairs;
    struct line *line = &queue->lines[(queue->first + queue->count++) % queue->capacity];
    *line = (struct line){.number = pairs->number, .options = runner->options};
    if (reading == READ_REFUSED) {
        buffer_append(&line->refusal, buffer_text(&pairs->error));
        line->is_done = true;
        return;
    }
    suspect_records(pairs);
    for (int side = 0; side < SIDES; side++)
        buffer_append(&line->text[side], pairs->sides[side]);
    line->options.flags |= runner_needs_weights(runner) ? ATTN_TEXT_WEIGHTS : 0;
    line->cost = cost_of(runner, line);
    queue->cost += line->cost;
    runner->begin(runner, line);
}

/* Takes the lines that have arrived. It waits for one only if there is nothing else to do. */
static enum reading fill(struct runner *runner, struct queue *queue)
{
    while (queue->count < queue->capacity && queue->cost < MOST_COST) {
        enum reading reading = pairs_next(&runner->pairs, queue->count == 0);
        if (reading != READ_OK && reading != READ_REFUSED)
            return reading;
        add(runner, queue, reading);
    }
    return READ_LATER;
}

static bool is_target_over(const struct runner *runner, const struct line *line, int32_t limit)
{
    struct text target = buffer_text(&line->text[TARGET]);
    if (target.size == 0 || target.size > LONG_TARGET)
        return target.size > 0;
    attn_text_results *results = NULL;
    bool is_over = attn_text_tokenize(runner->translator, TARGET, target.bytes, target.size,
                                      &line->options, &results) == ATTN_OK &&
                   result_of(results, 0, 0).length - 1 > limit;
    attn_text_results_free(results);
    return is_over;
}

static void refuse_long(const struct runner *runner, struct line *line)
{
    int32_t positions = runner->max_positions;
    int32_t most = runner->options.max_tokens;
    bool is_models = positions && (!most || positions <= most);
    int32_t limit = is_models ? positions - 1 : most;
    int side = is_target_over(runner, line, limit) ? TARGET : SOURCE;
    buffer_printf(&line->refusal,
                  "%s, line %" PRId64 ": longer than the limit of %d tokens (%s), so its output is "
                  "empty; %s",
                  pairs_name(&runner->pairs, side), line->number, limit,
                  is_models ? "the model's positions, less the end token" : "--max-tokens",
                  side == SOURCE ? runner->too_long_advice : "shorten it");
}

/* A line that is refused fails the run, but keeps its place in the output and holds up no other. */
static void answer_first(struct runner *runner, struct queue *queue, struct buffer *out)
{
    struct line *line = &queue->lines[queue->first];
    if (line_result(line, 0).flags & ATTN_TEXT_TOO_LONG)
        refuse_long(runner, line);
    if (line->refusal.size) {
        complain("%s", line->refusal.bytes);
        queue->has_refused = true;
    }
    out->size = 0;
    runner->answer(runner, line, out);
    buffer_append(out, text_of("\n"));
    if (fwrite(out->bytes, 1, out->size, stdout) != out->size)
        flush_output();

    if (!line->shares_results)
        attn_text_results_free(line->results);
    for (int side = 0; side < SIDES; side++)
        buffer_free(&line->text[side]);
    buffer_free(&line->refusal);
    queue->cost -= line->cost;
    queue->first = (queue->first + 1) % queue->capacity;
    queue->count--;
}

static void answer_done(struct runner *runner, struct queue *queue)
{
    struct buffer out = {0};
    while (queue->count && queue->lines[queue->first].is_done)
        answer_first(runner, queue, &out);
    buffer_free(&out);
    /* Before the answer shows, since a session at a terminal may well end with Ctrl-C. */
    plot_save(&runner->plot);
    flush_output();
}

int runner_answer_all(struct runner *runner)
{
    int32_t capacity = (int32_t)lesser((int64_t)runner->options.batch * BATCHES_AHEAD, MAX_BATCH);
    struct queue queue = {.lines = allocate((size_t)capacity, sizeof(struct line)),
                          .capacity = capacity};
    if (runner->plot.path)
        plot_open(&runner->plot, runner->overwrite);
    enum reading reading = READ_LATER;
    while (reading == READ_LATER || queue.count) {
        if (reading == READ_LATER)
            reading = fill(runner, &queue);
        runner->advance(runner);
        answer_done(runner, &queue);
    }
    if (reading == READ_FAILED)
        complain("%s", runner->pairs.error.bytes);
    plot_close(&runner->plot);
    free(queue.lines);
    return reading == READ_FAILED || queue.has_refused ? EXIT_FAILURE : EXIT_SUCCESS;
}
