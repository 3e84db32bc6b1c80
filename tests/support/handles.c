#include "support/handles.h"

#include <math.h>
#include <string.h>

/* Defines keep_NAME(), which has a handle freed when the test ends. */
#define DEFINE_KEEP(name)                                                                          \
    static void free_##name(void *handle)                                                          \
    {                                                                                              \
        attn_##name##_free(handle);                                                                \
    }                                                                                              \
    static attn_##name *keep_##name(attn_##name *handle)                                           \
    {                                                                                              \
        at_test_end(free_##name, handle);                                                          \
        return handle;                                                                             \
    }

DEFINE_KEEP(attention)
DEFINE_KEEP(cell)
DEFINE_KEEP(context)
DEFINE_KEEP(decoder)
DEFINE_KEEP(embedding)
DEFINE_KEEP(engine)
DEFINE_KEEP(encoder)
DEFINE_KEEP(gradients)
DEFINE_KEEP(hypotheses)
DEFINE_KEEP(linear)
DEFINE_KEEP(memory)
DEFINE_KEEP(model)
DEFINE_KEEP(norm)
DEFINE_KEEP(search)
DEFINE_KEEP(state)
DEFINE_KEEP(tape)
DEFINE_KEEP(trainer)

attn_context *new_context(int32_t gemm_mode, int32_t threads)
{
    attn_context_options options = {sizeof options, threads, gemm_mode};
    attn_context *context;
    ASSERT_OK(attn_context_create(&options, &context));
    return keep_context(context);
}

attn_tape *new_tape(void)
{
    attn_tape *tape;
    ASSERT_OK(attn_tape_create(&tape));
    return keep_tape(tape);
}

attn_gradients *new_gradients(const attn_parameters *parameters)
{
    attn_gradients *gradients;
    ASSERT_OK(attn_gradients_create(parameters, &gradients));
    return keep_gradients(gradients);
}

attn_memory *new_memory(attn_context *context, const attn_attention *attention,
                        const attn_tensor *keys, const attn_tensor *values,
                        const attn_tensor *lengths)
{
    attn_memory *memory;
    ASSERT_OK(attn_memory_create(context, attention, keys, values, lengths, &memory));
    return keep_memory(memory);
}

attn_state *new_state(const attn_decoder *decoder, const attn_state_args *args)
{
    attn_state *state;
    ASSERT_OK(attn_state_create(decoder, args, &state));
    return keep_state(state);
}

attn_state *copy_state(const attn_state *state)
{
    attn_state *copy;
    ASSERT_OK(attn_state_copy(state, &copy));
    return keep_state(copy);
}

attn_trainer *new_trainer(attn_model *model, const attn_trainer_options *options)
{
    attn_trainer *trainer;
    ASSERT_OK(attn_trainer_create(model, options, &trainer));
    return keep_trainer(trainer);
}

attn_trainer *new_optimizer(int32_t count, attn_parameters *const *tables,
                            const attn_trainer_options *options)
{
    attn_trainer *trainer;
    ASSERT_OK(attn_trainer_create_for_layers(count, tables, options, &trainer));
    return keep_trainer(trainer);
}

attn_model *new_ensemble(int32_t count, attn_model *const *models)
{
    attn_model *ensemble;
    ASSERT_OK(attn_model_create_ensemble(count, models, &ensemble));
    return keep_model(ensemble);
}

attn_engine *new_engine(const attn_model *model, const attn_engine_options *options)
{
    attn_engine *engine;
    ASSERT_OK(attn_engine_create(model, options, &engine));
    return keep_engine(engine);
}

attn_search *new_search(const attn_search_options *options, int32_t items, int32_t vocabulary)
{
    attn_search *search;
    ASSERT_OK(attn_search_create(options, items, vocabulary, &search));
    return keep_search(search);
}

attn_hypotheses *translate(attn_context *context, const attn_model *model, const attn_batch *batch,
                           const attn_search_options *options)
{
    attn_hypotheses *hypotheses;
    ASSERT_OK(attn_model_translate(context, model, batch, options, &hypotheses));
    return keep_hypotheses(hypotheses);
}

attn_hypotheses *score_pairs(attn_context *context, const attn_model *model,
                             const attn_batch *batch)
{
    attn_hypotheses *hypotheses;
    ASSERT_OK(attn_model_score(context, model, batch, &hypotheses));
    return keep_hypotheses(hypotheses);
}

attn_hypothesis hypothesis_of(const attn_hypotheses *hypotheses, int32_t item, int32_t rank)
{
    attn_hypothesis hypothesis = {.size = sizeof hypothesis};
    ASSERT_OK(attn_hypotheses_get(hypotheses, item, rank, &hypothesis));
    return hypothesis;
}

attn_tensor *get_parameter(const attn_parameters *parameters, const char *name)
{
    attn_tensor view;
    ASSERT_OK(attn_parameters_describe(parameters, name, &view));
    attn_tensor *value = new_tensor(ATTN_FLOAT32, view.rank, view.shape);
    ASSERT_OK(attn_parameters_get(parameters, name, value));
    return value;
}

attn_tensor *all_parameters(const attn_parameters *parameters)
{
    int32_t count = attn_parameters_count(parameters);
    attn_tensor **values = test_allocate(count, sizeof(attn_tensor *));
    int64_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        values[i] = get_parameter(parameters, attn_parameters_name(parameters, i));
        total += element_count(values[i]);
    }
    attn_tensor *all = ZEROS(total);
    float *next = all->data;
    for (int32_t i = 0; i < count; next += element_count(values[i++]))
        memcpy(next, values[i]->data, (size_t)element_count(values[i]) * sizeof *next);
    return all;
}

attn_tensor *all_gradients(attn_gradients *gradients)
{
    attn_tensor *view = test_allocate(1, sizeof *view);
    ASSERT_OK(attn_gradients_view(gradients, view));
    return view;
}

static void draw_parameters(attn_parameters *parameters)
{
    for (int32_t i = 0; i < attn_parameters_count(parameters); i++) {
        const char *name = attn_parameters_name(parameters, i);
        size_t mark = test_mark();
        attn_tensor *value = get_parameter(parameters, name);
        double fan_in = (double)value->shape[value->rank - 1];
        double bound = strstr(name, "bias") ? 0.5 : fmin(1, 2 / sqrt(fan_in));
        ASSERT_OK(attn_parameters_set(parameters, name, scattered_copy(randomize(value, bound))));
        test_rewind(mark);
    }
}

#define DEFINE_NEW_LAYER(name)                                                                     \
    attn_##name *new_##name(const attn_##name##_options *options)                                  \
    {                                                                                              \
        attn_##name *layer;                                                                        \
        ASSERT_OK(attn_##name##_create(options, &layer));                                          \
        draw_parameters(attn_##name##_parameters(keep_##name(layer)));                             \
        return layer;                                                                              \
    }

DEFINE_NEW_LAYER(attention)
DEFINE_NEW_LAYER(cell)
DEFINE_NEW_LAYER(embedding)
DEFINE_NEW_LAYER(encoder)
DEFINE_NEW_LAYER(linear)
DEFINE_NEW_LAYER(model)
DEFINE_NEW_LAYER(norm)

attn_decoder *new_decoder(const attn_decoder_options *options, attn_attention *attention)
{
    attn_decoder *decoder;
    ASSERT_OK(attn_decoder_create(options, attention, &decoder));
    draw_parameters(attn_decoder_parameters(keep_decoder(decoder)));
    return decoder;
}
