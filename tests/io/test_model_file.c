/* Model files: what is saved comes back, and nothing else is taken for a model. */
#include <string.h>

#include "io/files.h"
#include "support/trials/model.h"

static attn_model_options options_of(const attn_model *model)
{
    attn_model_options options = {.size = sizeof options};
    ASSERT_OK(attn_model_get_options(model, &options));
    return options;
}

/* This reads the packed weights, which the table's values alone would not show. */
static float score_of(const attn_model *model)
{
    attn_batch batch = {.size = sizeof batch};
    batch.source = RESHAPE(INTEGER_VECTOR(4, 1, 3), 1, 3);
    batch.target = RESHAPE(INTEGER_VECTOR(1, 4, 0, 3), 1, 4);
    return hypothesis_of(score_pairs(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, &batch), 0, 0)
        .score;
}

static void assert_same_model(attn_model *a, attn_model *b)
{
    attn_model_options options[] = {options_of(a), options_of(b)};
    ck_assert_mem_eq(&options[0], &options[1], sizeof *options);
    ASSERT_IDENTICAL(all_parameters(attn_model_parameters(a)),
                     all_parameters(attn_model_parameters(b)));
    ASSERT_NEAR(score_of(a), score_of(b), 0);
    assert_same_bytes(saved_model(a), saved_model(b));
}

static attn_model *round_trip(attn_model *model)
{
    const char *path = new_path();
    ASSERT_OK(attn_model_save(model, path));
    attn_model *loaded = load_model(path);
    assert_same_model(loaded, model);
    return loaded;
}

START_TEST(a_narrow_model_comes_back_the_same_or_in_another_precision)
{
    draw_seed(_i);
    int32_t precision = 1 + _i % 2, other = draw_integer(0, 2);
    attn_model_options options =
        _i % 3 ? draw_model_options(_i < 6 ? LARGE : SMALL) : draw_transformer_options(SMALL);
    options.source_vocabulary = options.target_vocabulary += 1;
    attn_model *model = new_model(&options), *loaded;
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), precision));
    ck_assert_int_eq(attn_parameters_precision(attn_model_parameters(round_trip(model))),
                     precision);

    const char *path = new_path();
    ASSERT_OK(attn_model_save(model, path));
    ck_assert_str_eq(attn_file_metadata(open_file(path), "model.precision", NULL),
                     _i % 2 ? "int8" : "bfloat16");
    ASSERT_OK(attn_model_load_as(path, other, &loaded));
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), other));
    assert_same_model(loaded, model);
    attn_model_free(loaded);
}
END_TEST

START_TEST(a_narrow_file_is_a_half_or_a_quarter)
{
    attn_model_options options = plain_model_options(256, 1000);
    attn_model *model;
    ASSERT_OK(attn_model_create(&options, &model));
    double whole = (double)saved_model(model).size;
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), 1 + _i));
    ASSERT_NEAR((double)saved_model(model).size / whole, _i ? 0.25 : 0.5, 0.01);
    attn_model_free(model);
}
END_TEST

START_TEST(a_model_comes_back_the_same)
{
    attn_model *model = variant_model(_i);
    const attn_model *loaded = round_trip(model);
    size_t size = 1;
    ck_assert_ptr_nonnull(attn_model_asset(loaded, "empty", &size));
    ck_assert_uint_eq(size, 0);
    ck_assert_mem_eq(attn_model_asset(loaded, "source.vocabulary", &size), "a\0\xff\n", 5);
    ck_assert_uint_eq(size, 5);

    struct bytes bytes = saved_model(model);
    attn_model *from_memory = NULL;
    ASSERT_OK(attn_model_load_memory(bytes.data, bytes.size, &from_memory));
    memset(bytes.data, 0, bytes.size);
    assert_same_model(from_memory, model);
    attn_model_free(from_memory);
}
END_TEST

/* Its tensors span several of the chunks that are read and summed at a time. */
START_TEST(a_larger_model_has_the_documented_checksum)
{
    attn_model_options options = model_variant(2);
    options.source_vocabulary = 50001;
    struct bytes bytes = saved_model(round_trip(new_model(&options)));
    assert_same_bytes(edited(bytes, "{", "{"), bytes);
}
END_TEST

/* The names in docs/format.md, by the enums' values. For flags, the keys by bit. */
static const struct {
    const char *key, *names[31];
} choices[] = {
    {NULL, {"model.unidirectional", "model.tie_output", "model.tie_source"}},
    {"model.cell",
     {[ATTN_CELL_RNN] = "rnn",
      [ATTN_CELL_RNN_RELU] = "rnn_relu",
      [ATTN_CELL_GRU] = "gru",
      [ATTN_CELL_GRU_RESET_BEFORE] = "gru_reset_before",
      [ATTN_CELL_LSTM] = "lstm"}},
    {"model.wiring",
     {[ATTN_WIRING_BAHDANAU] = "bahdanau",
      [ATTN_WIRING_LUONG] = "luong",
      [ATTN_WIRING_CONDITIONAL] = "conditional"}},
    {"model.score",
     {[ATTN_SCORE_SCALED] = "scaled",
      [ATTN_SCORE_DOT] = "dot",
      [ATTN_SCORE_ADDITIVE] = "additive",
      [ATTN_SCORE_GENERAL] = "general",
      [ATTN_SCORE_LOCATION] = "location",
      [ATTN_SCORE_NONE] = "none"}},
    {"model.mode",
     {[ATTN_MODE_SOFT] = "soft", [ATTN_MODE_HARD] = "hard", [ATTN_MODE_SAMPLE] = "sample"}},
    {"model.readout_activation",
     {[ATTN_ACTIVATION_NONE] = "none",
      [ATTN_ACTIVATION_TANH] = "tanh",
      [ATTN_ACTIVATION_RELU] = "relu",
      [ATTN_ACTIVATION_MAXOUT] = "maxout"}},
    {"model.first_state",
     {[ATTN_FIRST_BRIDGE] = "bridge",
      [ATTN_FIRST_LAST] = "last",
      [ATTN_FIRST_ZERO] = "zero",
      [ATTN_FIRST_MEAN] = "mean"}},
    {"model.fixed_context",
     {[ATTN_FIXED_BOTH] = "both", [ATTN_FIXED_FORWARD] = "forward", [ATTN_FIXED_NONE] = "none"}},
};

static void assert_stored_by_name(const attn_model *model, const char *key, const char *name)
{
    ck_assert_ptr_nonnull(name);
    const char *path = new_path();
    ASSERT_OK(attn_model_save(model, path));
    ck_assert_pstr_eq(attn_file_metadata(open_file(path), key ? key : name, NULL),
                      key ? name : "true");
}

/* Fails if the library gains a flag or an enum value that the format has no name for. */
START_TEST(every_accepted_choice_is_stored)
{
    attn_model_options options = model_variant(4);
    options.flags = 0;
    options.score = ATTN_SCORE_ADDITIVE;
    options.wiring = ATTN_WIRING_BAHDANAU;
    options.mode = ATTN_MODE_SOFT;
    int32_t *fields[] = {(int32_t *)&options.flags,
                         &options.cell,
                         &options.wiring,
                         &options.score,
                         &options.mode,
                         &options.readout_activation,
                         &options.first_state,
                         &options.fixed_context};
    int accepted = 0;
    for (int value = 0; value < 31; value++) {
        describe_case("field %d, value %d", _i, value);
        *fields[_i] = _i == 0 ? 1 << value : value;
        attn_model *model = NULL;
        if (attn_model_create(&options, &model) != ATTN_OK)
            continue;
        attn_model_free(model);
        assert_stored_by_name(round_trip(new_model(&options)), choices[_i].key,
                              choices[_i].names[value]);
        accepted++;
    }
    ck_assert_int_ge(accepted, 3);
}
END_TEST

static void assert_refused(struct bytes bytes, attn_status status, const char *complaint)
{
    attn_model *model = NULL;
    ASSERT_STATUS(attn_model_load_memory(bytes.data, bytes.size, &model), status, complaint);
    ASSERT_THAT(!model && *attn_last_error(), "a refusal gave a model, or no message");
}

START_TEST(a_model_cut_at_any_length_is_refused)
{
    struct bytes whole = saved_model(variant_model(5));
    char *end = (char *)test_allocate_guarded(whole.size, true) + whole.size;
    for (size_t size = 0; size < whole.size; size++) {
        describe_case("length %zu", size);
        struct bytes cut = {memcpy(end - size, whole.data, size), size};
        assert_refused(cut, ATTN_BAD_FILE, size < 8 ? "only" : "cut short");
    }
}
END_TEST

/* The lowest bit turns a digit into a digit, and 0x20 changes a letter's case. */
START_TEST(a_model_with_any_byte_changed_is_refused)
{
    struct bytes bytes = saved_model(variant_model(5));
    for (size_t i = 0; i < bytes.size; i++) {
        int bits = _i == 0 ? 1 : _i == 1 ? 0x20 : draw_integer(1, 255);
        describe_case("byte %zu, bits %d", i, bits);
        bytes.data[i] = (char)(bytes.data[i] ^ bits);
        assert_refused(bytes, ATTN_BAD_FILE, "");
        bytes.data[i] = (char)(bytes.data[i] ^ bits);
    }
}
END_TEST

/* Each has a right checksum. */
static const struct {
    const char *old, *replacement;
    attn_status status;
    const char *complaint;
} edits[] = {
    {"'attn.format':'1'", "'attn.format':'2'", ATTN_UNSUPPORTED, "version is 2"},
    {"'attn.format':'1'", "'attn.format':'1\\u0000'", ATTN_BAD_FILE, "NUL"},
    {"'model.cell':'rnn'", "'model.cell':'rnn\\u0000_relu'", ATTN_BAD_FILE, "NUL"},
    {"'attn.format'", "'format'", ATTN_BAD_FILE, "not a libattn model"},
    {"'attn.crc32'", "'crc32'", ATTN_BAD_FILE, "no checksum"},
    {"'model.cell'", "'model.norm':'true','model.cell'", ATTN_UNSUPPORTED, "model.norm"},
    {"'model.cell':'rnn'", "'model.cell':'sru'", ATTN_UNSUPPORTED, "sru"},
    {"'model.cell':'rnn',", "", ATTN_BAD_FILE, "lacks 'model.cell'"},
    {"'model.cell'", "'model.tie_output':'yes','model.cell'", ATTN_BAD_FILE, "tie_output"},
    {"'model.heads':'1'", "'model.heads':'-1'", ATTN_BAD_FILE, "model.heads"},
    {"'model.heads':'1'", "'model.heads':'1 '", ATTN_BAD_FILE, "model.heads"},
    {"'model.heads':'1'", "'model.heads':'4294967297'", ATTN_BAD_FILE, "model.heads"},
    {"'model.end_id':'4'", "'model.end_id':'5'", ATTN_BAD_FILE, "end_id"},
    {"'model.encoder_layers':'1'", "'model.encoder_layers':'2'", ATTN_BAD_FILE, "is missing"},
    /* Terabytes, which would be ATTN_OUT_OF_MEMORY if they were allocated before the check. */
    {"'model.encoder_dim':'2'", "'model.encoder_dim':'2000000'", ATTN_BAD_FILE, "must be F32"},
    {"'F32'", "'I32'", ATTN_BAD_FILE, "must be F32"},
    {"'asset.empty'", "'empty'", ATTN_BAD_FILE, "'empty' has no place"},
    {"'asset.empty'", "'asset.no spaces'", ATTN_BAD_FILE, "name"},
    {"'U8'", "'F32'", ATTN_BAD_FILE, "vector of U8"},
};

START_TEST(an_unknown_or_wrong_configuration_is_explained)
{
    describe_case("edit %d", _i);
    struct bytes bytes = saved_model(variant_model(5));
    assert_refused(edited(bytes, edits[_i].old, edits[_i].replacement), edits[_i].status,
                   edits[_i].complaint);
}
END_TEST

START_TEST(notes_and_spelled_out_defaults_are_accepted)
{
    attn_model *model = variant_model(5);
    const char *path = new_path();
    write_bytes(path, edited(saved_model(model), "'model.cell'",
                             "'license':'MIT', 'model.tie_source':'false', 'model.cell'"));
    assert_same_model(load_model(path), model);
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_narrow_model_comes_back_the_same_or_in_another_precision, 24);
    add_loop_test(a_narrow_file_is_a_half_or_a_quarter, 2);
    add_loop_test(a_model_comes_back_the_same, VARIANTS);
    add_test(a_larger_model_has_the_documented_checksum);
    add_loop_test(every_accepted_choice_is_stored, COUNT_OF(choices));
    add_test(a_model_cut_at_any_length_is_refused);
    add_loop_test(a_model_with_any_byte_changed_is_refused, 3);
    add_loop_test(an_unknown_or_wrong_configuration_is_explained, COUNT_OF(edits));
    add_test(notes_and_spelled_out_defaults_are_accepted);
}
