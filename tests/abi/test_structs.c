/* Option structs of older and newer programs, and the defaults, which are ABI too. */
#include <math.h>
#include <string.h>

#include "support/harness.h"

enum {
    TAIL = 16,
    UNTOUCHED = 0xa5
};

/* Room for any struct, and the fields that a later release adds. */
union options {
    uint32_t size;
    unsigned char bytes[512];
    attn_attention_options attention;
    attn_cell_options cell;
    attn_context_options context;
    attn_decoder_options decoder;
    attn_embedding_options embedding;
    attn_encoder_options encoder;
    attn_engine_options engine;
    attn_linear_options linear;
    attn_model_options model;
    attn_norm_options norm;
    attn_search_options search;
    attn_trainer_options trainer;
};

static attn_model *tiny_model(void)
{
    attn_model_options options;
    attn_model *model;
    ASSERT_OK(attn_model_options_init(&options, sizeof options));
    options.source_vocabulary = options.target_vocabulary = 5;
    options.embedding_dim = options.encoder_dim = options.readout_dim = 2;
    ASSERT_OK(attn_model_create(&options, &model));
    ASSERT_OK(attn_parameters_initialize(attn_model_parameters(model), ATTN_INITIALIZE_UNIFORM, 1));
    return model;
}

/* Defines init_KIND(), and create_KIND(), which frees what it made. */
#define DEFINE_KIND(kind, ...)                                                                     \
    static attn_status init_##kind(void *options, size_t size)                                     \
    {                                                                                              \
        return attn_##kind##_options_init(options, size);                                          \
    }                                                                                              \
    static attn_status create_##kind(const void *options)                                          \
    {                                                                                              \
        attn_model *model = tiny_model();                                                          \
        attn_##kind *made = NULL;                                                                  \
        attn_status status = attn_##kind##_create(__VA_ARGS__, &made);                             \
        attn_##kind##_free(made);                                                                  \
        attn_model_free(model);                                                                    \
        return status;                                                                             \
    }

DEFINE_KIND(attention, options)
DEFINE_KIND(cell, options)
DEFINE_KIND(context, options)
DEFINE_KIND(decoder, options, NULL)
DEFINE_KIND(embedding, options)
DEFINE_KIND(encoder, options)
DEFINE_KIND(engine, model, options)
DEFINE_KIND(linear, options)
DEFINE_KIND(model, options)
DEFINE_KIND(norm, options)
DEFINE_KIND(search, options, 1, 5)
DEFINE_KIND(trainer, model, options)

struct kind {
    attn_status (*init)(void *options, size_t size);
    attn_status (*create)(const void *options);
    size_t size;
    size_t older_size;      /* That of a release which lacked some of the last fields. */
    union options defaults; /* As the headers state them. */
    union options required; /* Non-zero where creation needs a value. */
};

#define KIND(kind, first_new_field)                                                                \
    init_##kind, create_##kind, sizeof(attn_##kind##_options),                                     \
        offsetof(attn_##kind##_options, first_new_field)

static const struct kind kinds[] = {
    {KIND(attention, location_window), .defaults.attention = {.heads = 1,
                                                              .location_filters = 32,
                                                              .location_window = 31,
                                                              .scale = NAN}},
    {KIND(cell, layers), .defaults.cell = {.kind = ATTN_CELL_GRU, .layers = 1},
     .required.cell = {.input_dim = 2, .hidden_dim = 2}},
    {KIND(context, gemm_mode), .required.context = {.threads = 1}},
    {KIND(decoder, readout_dim),
     .defaults.decoder = {.cell = ATTN_CELL_GRU,
                          .layers = 1,
                          .readout_activation = ATTN_ACTIVATION_MAXOUT},
     .required.decoder = {.vocabulary = 5, .input_dim = 2, .hidden_dim = 2}},
    /* Every field of an embedding's is required. */
    {init_embedding, create_embedding, sizeof(attn_embedding_options),
     offsetof(attn_embedding_options, dim) + sizeof(int32_t),
     .required.embedding = {.vocabulary = 5, .dim = 2}},
    {KIND(encoder, layers), .defaults.encoder = {.cell = ATTN_CELL_GRU, .layers = 1},
     .required.encoder = {.input_dim = 2, .hidden_dim = 2}},
    {KIND(engine, max_requests),
     .defaults.engine = {.max_rows = 160, .max_requests = 1024, .max_megabytes = 1024}},
    {KIND(linear, activation), .required.linear = {.input_dim = 2, .output_dim = 2}},
    {KIND(model, encoder_layers),
     .defaults.model = {.start_id = 2,
                        .end_id = 3,
                        .embedding_dim = 256,
                        .encoder_dim = 256,
                        .encoder_layers = 1,
                        .decoder_layers = 1,
                        .cell = ATTN_CELL_GRU,
                        .score = ATTN_SCORE_ADDITIVE,
                        .heads = 1,
                        .readout_dim = 256,
                        .readout_activation = ATTN_ACTIVATION_MAXOUT},
     .required.model =
         {.source_vocabulary = 5, .target_vocabulary = 5, .embedding_dim = 2, .encoder_dim = 2}},
    {KIND(norm, epsilon), .defaults.norm = {.epsilon = 1e-5F}, .required.norm = {.dim = 2}},
    {KIND(search, min_length),
     .defaults.search = {.beam = 5,
                         .n_best = 1,
                         .start_id = -1,
                         .end_id = -1,
                         .max_length = 10,
                         .max_length_ratio = 2,
                         .length_penalty = ATTN_LENGTH_AVERAGE,
                         .length_alpha = 1,
                         .stopping = ATTN_STOP_BEAM_SETTLED,
                         .temperature = 1,
                         .top_p = 1,
                         .repetition_penalty = 1},
     .required.search = {.start_id = 1}},
    {KIND(trainer, learning_rate),
     .defaults.trainer =
         {.learning_rate = NAN, .beta1 = NAN, .beta2 = NAN, .epsilon = NAN, .clip_norm = 1}},
};

/* Options of `size` bytes that can be created from, followed by bytes that no field may hold. */
static union options usable(const struct kind *kind, size_t size)
{
    union options options;
    memset(&options, UNTOUCHED, sizeof options);
    ASSERT_OK(kind->init(&options, size));
    ck_assert_uint_eq(options.size, size);
    ck_assert_uint_eq(options.bytes[size], UNTOUCHED);
    for (size_t at = 0; at < size && at < kind->size; at += 4) {
        if (memcmp(kind->required.bytes + at, "\0\0\0", 4) != 0)
            memcpy(options.bytes + at, kind->required.bytes + at, 4);
    }
    return options;
}

START_TEST(the_defaults_are_the_documented_ones)
{
    const struct kind *kind = &kinds[_i];
    union options options;
    ASSERT_OK(kind->init(&options, kind->size));
    ck_assert_mem_eq(options.bytes + 4, kind->defaults.bytes + 4, kind->size - 4);
}
END_TEST

START_TEST(an_older_struct_is_not_read_past_its_end)
{
    const struct kind *kind = &kinds[_i];
    union options options = usable(kind, kind->older_size);
    void *older = test_allocate_guarded(kind->older_size, true);
    ASSERT_OK(kind->create(memcpy(older, &options, kind->older_size)));
}
END_TEST

START_TEST(a_newer_struct_is_taken_only_if_its_tail_is_zero)
{
    const struct kind *kind = &kinds[_i];
    union options options = usable(kind, kind->size + TAIL);
    ASSERT_OK(kind->create(&options));
    for (size_t at = kind->size; at < kind->size + TAIL; at++) {
        options.bytes[at] = 1;
        ASSERT_STATUS(kind->create(&options), ATTN_UNSUPPORTED, "options: byte");
        options.bytes[at] = 0;
    }
}
END_TEST

START_TEST(what_an_older_struct_lacks_takes_its_default)
{
    const struct kind kind = {KIND(model, encoder_layers),
                              .required.model = {.source_vocabulary = 5, .target_vocabulary = 6}};
    union options older = usable(&kind, kind.older_size), newer;
    attn_model *model;
    ASSERT_OK(attn_model_create(&older.model, &model));

    memset(&newer, UNTOUCHED, sizeof newer);
    newer.size = (uint32_t)(kind.size + TAIL);
    ASSERT_OK(attn_model_get_options(model, &newer.model));
    ck_assert_int_eq(newer.model.target_vocabulary, 6);
    ck_assert_int_eq(newer.model.score, ATTN_SCORE_ADDITIVE);
    ck_assert_int_eq(newer.model.readout_dim, 256);
    ck_assert_mem_eq(newer.bytes + kind.size, (char[TAIL]){0}, TAIL);

    ASSERT_OK(attn_model_get_options(model, &older.model));
    ck_assert_int_eq(older.model.decoder_dim, 256);
    ck_assert_uint_eq(older.bytes[kind.older_size], UNTOUCHED);
    attn_model_free(model);
}
END_TEST

void add_tests(void)
{
    add_loop_test(the_defaults_are_the_documented_ones, COUNT_OF(kinds));
    add_loop_test(an_older_struct_is_not_read_past_its_end, COUNT_OF(kinds));
    add_loop_test(a_newer_struct_is_taken_only_if_its_tail_is_zero, COUNT_OF(kinds));
    add_test(what_an_older_struct_lacks_takes_its_default);
}
