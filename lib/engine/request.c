#include "engine/request.h"

#include "core/arithmetic.h"
#include "core/options.h"
#include "core/tensor.h"
#include "layers/audio/front_end.h"
#include "model/settings/settings.h"
#include "search/hypotheses.h"
#include "search/rules/rules.h"

static attn_status resolve(const attn_model *model, const json_t *settings,
                           const attn_search_options *given, int64_t items,
                           attn_search_options *options)
{
    TRY(search_options_read(options, given));
    TRY(apply_settings(settings, NULL, options));
    search_options_complete(options);
    options->start_id = options->start_id == -1 ? model->options.start_id : options->start_id;
    options->end_id = options->end_id == -1 ? model->options.end_id : options->end_id;
    TRY(check_search_options(options, (int32_t)items, model->options.target_vocabulary));
    return check_fed_search(options, model->options.target_vocabulary, attends(model));
}

attn_status resolve_search(const attn_model *model, const attn_search_options *given, int64_t items,
                           attn_search_options *options)
{
    json_t *settings = NULL;
    attn_status status = parse_settings(model, &settings);
    status = status == ATTN_OK ? resolve(model, settings, given, items, options) : status;
    json_decref(settings);
    return status;
}

static attn_status copy_tokens(struct request *self, const attn_tensor *source)
{
    int32_t length = (int32_t)width_of(source);
    int32_t *tokens = arena_take(&self->memory, length, sizeof *tokens);
    if (!tokens)
        return OUT_OF_MEMORY("the request");
    for (int32_t i = 0; i < length; i++)
        tokens[i] = (int32_t)integer_at(source, i);
    self->source = (struct source){.tokens = tokens,
                                   .length = length,
                                   .stream = stream_of(source, 0, length),
                                   .weights_width = length};
    return ATTN_OK;
}

/* `samples` is NULL if they have been encoded already. */
static attn_status copy_samples(struct request *self, const attn_model *model,
                                const json_t *settings, const attn_tensor *samples)
{
    struct tokens heads = {0};
    TRY(read_alignment_heads(model, settings, &self->memory, &heads));
    REQUIRE(heads.count <= INT32_MAX / WINDOW_STATES, "the model has too many alignment heads");
    int32_t count = samples ? (int32_t)width_of(samples) : 0;
    float *copy = arena_take(&self->memory, count, sizeof *copy);
    if (!copy)
        return OUT_OF_MEMORY("the request");
    if (samples)
        row_read(copy, samples, 0);
    self->source = (struct source){.samples = copy,
                                   .sample_count = count,
                                   .length = WINDOW_STATES,
                                   .heads = heads.ids,
                                   .weights_width = (int32_t)heads.count * WINDOW_STATES};
    return ATTN_OK;
}

static attn_status copy_source(struct request *self, const attn_model *model,
                               const json_t *settings, const attn_tensor *source)
{
    const attn_search_options *options = &self->policy.options;
    TRY(hears(model) ? copy_samples(self, model, settings, source) : copy_tokens(self, source));
    self->source.beam = options->beam;
    self->source.seed = options->seed;
    if (options->streams)
        self->source.stream = integer_at(options->streams, 0);
    return ATTN_OK;
}

/* The harmless tokens are the target's, and say nothing of a source with other ids. */
static int32_t source_repeats(const struct request *self, const attn_model *model)
{
    if (!(self->policy.options.flags & ATTN_SEARCH_BREAK_LOOPS) || !self->source.tokens)
        return 0;
    bool shares_ids = model->options.flags & ATTN_MODEL_TIE_SOURCE;
    return count_repeats(self->source.tokens, self->source.length,
                         shares_ids ? &self->policy.repeatable : &(struct tokens){0});
}

/* Few answers reach a generous limit. The hypotheses of a beam share all but their ends. */
static int64_t expected_bytes(const struct request *self, const attn_model *model)
{
    enum {
        LONG_ANSWER = 256,
        OWN_TOKENS = 8
    };
    int64_t length =
        lesser(self->beam.limit, self->beam.forced.count + self->source.length + LONG_ANSWER);
    int64_t tokens = length + (self->rows - 1) * (is_sampling(&self->policy) ? length : OWN_TOKENS);
    int64_t weights = wants_weights(&self->policy)
                          ? times(tokens, self->source.weights_width * (int64_t)sizeof(float))
                          : 0;
    return plus(stepper_of(model)->track_bytes(model, self->source.length, tokens), weights);
}

/* A hypothesis that is far behind hardly ever wins. int8 gives up a little for speed anyway. */
static float margin_for(const attn_model *model, const attn_search_options *options)
{
    enum {
        MARGIN = 3 /* Of log-probability: a twentieth as likely. */
    };
    bool wants_best = options->n_best == 1 && !(options->flags & ATTN_SEARCH_SAMPLE) &&
                      options->stopping != ATTN_STOP_EXACT && options->coverage_penalty == 0;
    return wants_best && attn_parameters_precision(&model->table) == ATTN_PRECISION_INT8 ? MARGIN
                                                                                         : 0;
}

static attn_status start(struct request *self, const attn_model *model, const json_t *settings,
                         const attn_request *given)
{
    attn_search_options options;
    TRY(resolve(model, settings, given->search, 1, &options));
    TRY(policy_start(&self->policy, &self->memory, &options, &model->rules,
                     model->options.target_vocabulary));
    if (!self->like && (!given->source || width_of(given->source) == 0))
        return ATTN_OK;
    TRY(add_stored_rules(&self->policy, &self->memory, model, settings));
    self->policy.margin = margin_for(model, &options);
    TRY(copy_source(self, model, settings, given->source));
    struct source_facts facts = {self->source.length, self->source.heads != NULL,
                                 self->source.stream, source_repeats(self, model)};
    TRY(beam_start(&self->beam, &self->policy, &self->memory, 0, facts));
    self->rows = options.beam;
    self->bytes = expected_bytes(self, model);
    return ATTN_OK;
}

attn_status request_create(const attn_model *model, const attn_request *args,
                           const struct request *same, struct request **request)
{
    attn_request given = *args;
    attn_tensor tokens;
    if (same && same->source.tokens)
        given.source =
            attn_tensor_1d(&tokens, ATTN_INT32, same->source.tokens, same->source.length);
    if (given.source)
        TRY(check_sources(model, given.source, NULL, 1));
    struct request *self = heap_allocate(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY("the request");
    self->done = given.done;
    self->user = given.user;
    self->like = same ? object_retain(same->track) : NULL;
    json_t *settings = NULL;
    /* With nothing to search for and no options to check, the model's settings cannot matter. */
    attn_status status =
        given.source || given.search || same ? parse_settings(model, &settings) : ATTN_OK;
    status = status == ATTN_OK ? start(self, model, settings, &given) : status;
    json_decref(settings);
    if (status == ATTN_OK)
        *request = self;
    else
        request_free(self);
    return status;
}

void request_free(struct request *self)
{
    object_release(self->track);
    object_release(self->like);
    arena_destroy(&self->memory);
    heap_free(self);
}

attn_status request_finish(const struct request *self, attn_hypotheses **hypotheses)
{
    attn_hypotheses *results = hypotheses_create(1, self->policy.options.n_best);
    attn_status status = ATTN_OK;
    if (!results ||
        (self->rows == 0 && !hypotheses_add(results, 0, 0, 0, wants_weights(&self->policy), 0)))
        status = OUT_OF_MEMORY("the hypotheses");
    else if (self->rows > 0)
        status = beam_finish(&self->beam, results, 0);
    if (status == ATTN_OK)
        *hypotheses = results;
    else
        attn_hypotheses_free(results);
    return status;
}
