#include "layers/transformer/sentences.h"

#include "core/arithmetic.h"
#include "core/pool.h"
#include "layers/attention/tiles.h"
#include "layers/tape.h"

/* One attention sublayer's arrays over all the sentences. Their gradients have this form too. */
struct attention_arrays {
    struct matrix queries, keys_values, contexts;
    struct softmax_row *rows;
};

struct sentence_job {
    const struct sentence_pass *self;
    const struct sublayer *sublayer;
    const struct attention_arrays *arrays, *d;
    struct matrix bias; /* By key - query, from 1 - longest on. */
    struct matrix
        d_biases; /* Each sentence's [heads, 2 longest - 1], so that the sum has an order. */
};

static const struct sentences *keys_of(const struct sentence_job *job)
{
    return job->sublayer->kind == CROSS_ATTENTION ? &job->self->source->sentences
                                                  : &job->self->sentences;
}

/* The `part`-th run of all the heads in each row of `m`. */
static struct heads heads_in(const struct stack *stack, struct matrix m, int64_t part)
{
    return (struct heads){m.data + part * attention_width(stack),
                          1,
                          stack->heads,
                          m.rows,
                          stack->head_width,
                          0,
                          stack->head_width,
                          m.stride};
}

static struct attend attend_of(const struct sentence_job *job, const struct attention_arrays *r,
                               int64_t item)
{
    const struct sentence_pass *self = job->self;
    const struct stack *stack = self->stack;
    struct matrix keys_values = sentence_rows(keys_of(job), r->keys_values, item);
    struct attend a = {
        .queries = heads_in(stack, sentence_rows(&self->sentences, r->queries, item), 0),
        .keys = heads_in(stack, keys_values, 0),
        .values = heads_in(stack, keys_values, 1),
        .output = heads_in(stack, sentence_rows(&self->sentences, r->contexts, item), 0),
        .scale = stack->score_scale,
        .rows = r->rows ? r->rows + self->sentences.starts[item] * stack->heads : NULL,
    };
    /* Beside int8 products, a long source's attention in float32 would take the most time. */
    a.rounds = is_int8(stack) && !stack->is_decoder && keys_values.rows > LONG_SOURCE &&
               kernels->has_bfloat16;
    if (job->sublayer->kind == SELF_ATTENTION && stack->is_decoder)
        a.selection.causal = ATTN_CAUSAL_TOP_LEFT;
    /* Each query reads the bias from one place further back. */
    if (job->bias.data)
        a.selection.mask = (struct mask){.data = job->bias.data + self->sentences.longest - 1,
                                         .strides = {0, job->bias.stride, -1, 1}};
    return a;
}

static void attend_sentence(struct worker *worker, void *context, int64_t item)
{
    const struct sentence_job *job = context;
    const struct sentence_pass *self = job->self;
    struct attend a = attend_of(job, job->arrays, item);
    if (self->weights.data && is_aligning(self->stack, job->sublayer))
        a.weights = take_heads(worker, worker->arena, &a.queries, a.keys.length);
    attend(worker, &a);
    if (!a.weights.data)
        return;
    struct matrix mean =
        slice_columns(sentence_rows(&self->sentences, self->weights, item), 0, a.keys.length);
    matrix_clear(mean);
    for (int64_t head = 0; head < a.weights.heads; head++)
        matrix_add(mean, head_of(&a.weights, 0, head));
    matrix_scale(mean, 1 / (float)a.weights.heads);
}

static void return_sentence(struct worker *worker, void *context, int64_t item)
{
    const struct sentence_job *job = context;
    struct attend a = attend_of(job, job->arrays, item);
    struct attend d = attend_of(job, job->d, item);
    struct matrix d_bias = slice_rows(job->d_biases, item * a.queries.heads, a.queries.heads);
    int64_t length = a.queries.length;
    if (length > 0)
        attend_backward(worker, &a,
                        &(struct attend_gradients){
                            .output = d.output,
                            .queries = d.queries,
                            .keys = d.keys,
                            .values = d.values,
                            .distances = slice_columns(
                                d_bias, job->self->sentences.longest - length, 2 * length - 1)});
}

/* Threads take a sentence each, or if there are too few, share each in turn. */
static void each_sentence(struct worker *worker, task_function *run, struct sentence_job *job)
{
    const struct sentences *sentences = &job->self->sentences;
    int64_t cost =
        times(sentences->rows, keys_of(job)->longest * 2 * attention_width(job->self->stack));
    parallel(worker, sentences->count, sentences->count < 2L * worker->threads ? 0 : cost, run,
             job);
}

static struct sentence_job job_of(struct worker *worker, const struct sentence_pass *self,
                                  const struct sublayer *sublayer)
{
    int64_t longest = self->sentences.longest;
    struct sentence_job job = {.self = self,
                               .sublayer = sublayer,
                               .arrays = &self->arrays[sublayer - self->stack->sublayers]};
    if (longest > 0)
        job.bias = distance_bias(worker, &sublayer->positions, 1 - longest, 2 * longest - 1);
    return job;
}

static void attend_all(struct worker *worker, struct attender *attender,
                       const struct sublayer *sublayer, struct matrix projected,
                       struct matrix contexts)
{
    const struct sentence_pass *self = (struct sentence_pass *)attender;
    int64_t width = attention_width(self->stack);
    struct attention_arrays *r = &self->arrays[sublayer - self->stack->sublayers];
    *r = (struct attention_arrays){.queries = projected, .contexts = contexts};
    if (sublayer->kind == CROSS_ATTENTION) {
        struct matrix source = self->source->states;
        r->keys_values = take_lined(worker, lasting(worker, self->keep), source.rows, 2 * width);
        (void)linear_forward(worker, &sublayer->source, source, r->keys_values, NULL);
    } else {
        r->keys_values = slice_columns(projected, width, 2 * width);
    }
    if (self->keep)
        r->rows = take(worker, self->keep, contexts.rows * self->stack->heads, sizeof *r->rows);
    struct sentence_job job = job_of(worker, self, sublayer);
    each_sentence(worker, attend_sentence, &job);
}

static void return_all(struct worker *worker, struct attender *attender,
                       const struct sublayer *sublayer, struct matrix d_contexts,
                       struct matrix d_projected)
{
    const struct sentence_pass *self = (struct sentence_pass *)attender;
    int64_t width = attention_width(self->stack);
    int64_t heads = self->stack->heads;
    bool is_cross = sublayer->kind == CROSS_ATTENTION;
    struct attention_arrays d = {
        .queries = d_projected,
        .keys_values = is_cross ? scratch_zeros(worker, self->source->states.rows, 2 * width)
                                : slice_columns(d_projected, width, 2 * width),
        .contexts = d_contexts};
    struct sentence_job job = job_of(worker, self, sublayer);
    job.d = &d;
    if (job.bias.data)
        job.d_biases = scratch_zeros(worker, self->sentences.count * heads, job.bias.columns);
    matrix_clear(d_projected);
    each_sentence(worker, return_sentence, &job);

    struct matrix d_bias = slice_rows(job.d_biases, 0, heads);
    for (int64_t row = heads; row < job.d_biases.rows; row += heads)
        matrix_add(d_bias, slice_rows(job.d_biases, row, heads));
    distance_bias_backward(&sublayer->positions, 1 - self->sentences.longest, d_bias,
                           self->gradients);
    if (is_cross)
        linear_backward(worker, &sublayer->source, self->source->states, NO_MATRIX, d.keys_values,
                        self->d_source, self->d_source, self->gradients);
}

struct sentences lay_sentences(struct worker *worker, const int32_t *lengths, int64_t count)
{
    struct sentences self = {.count = count};
    int64_t *starts = scratch(worker, count + 1, sizeof *starts);
    starts[0] = 0;
    for (int64_t item = 0; item < count; item++) {
        starts[item + 1] = self.rows += lengths[item];
        self.longest = greater(self.longest, lengths[item]);
    }
    int32_t *positions = scratch(worker, self.rows, sizeof *positions);
    for (int64_t item = 0; item < count; item++) {
        for (int32_t i = 0; i < lengths[item]; i++)
            positions[starts[item] + i] = i;
    }
    self.starts = starts;
    self.positions = positions;
    return self;
}

static void start_pass(struct worker *worker, struct sentence_pass *self)
{
    self->attender = (struct attender){attend_all, return_all};
    self->pass.attender = &self->attender;
    self->pass.positions = self->sentences.positions;
    self->arrays = scratch(worker, self->stack->count, sizeof *self->arrays);
}

void run_sentences(struct worker *worker, struct sentence_pass *self)
{
    start_pass(worker, self);
    if (self->sentences.tokens) {
        self->states = take_lined(worker, lasting(worker, self->keep), self->sentences.rows,
                                  self->stack->width);
        embed_tokens(self->stack, self->sentences.tokens, self->states);
    }
    stack_run(worker, self->stack, &self->pass, self->states, self->keep);
}

void run_sentences_part(struct worker *worker, struct sentence_pass *self, int sublayer)
{
    start_pass(worker, self);
    stack_run_part(worker, self->stack, &self->pass, self->states, sublayer);
}

struct matrix run_sentences_backward(struct worker *worker, struct sentence_pass *self,
                                     struct matrix d_states, attn_gradients *gradients)
{
    self->gradients = gradients;
    if (self->source && self->source->keep)
        self->d_source = scratch_zeros(worker, self->source->states.rows, self->stack->width);
    if (stack_run_backward(worker, self->stack, &self->pass, d_states, self->d_source.data != NULL,
                           gradients))
        embed_tokens_backward(self->stack, self->sentences.tokens, d_states, gradients);
    return self->d_source;
}
