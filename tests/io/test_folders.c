/* Pretrained folders: their rules for tokens, and all that is refused. tests/peers holds their
 * numbers to Transformers. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/folder_files.h"
#include "support/trials/model.h"

static void edit_config(const char *folder, enum family family, const char *old,
                        const char *replacement)
{
    struct bytes file = edited(safetensors(folder_config(family), NULL, 0), old, replacement);
    write_bytes(path_in(folder, "config.json"), (struct bytes){file.data + 8, file.size - 8});
}

static attn_hypotheses *search_with(const attn_model *model, attn_search_options options)
{
    attn_batch batch = {.size = sizeof batch, .source = RESHAPE(INTEGER_VECTOR(4, 5, 3), 1, 3)};
    return translate(new_context(ATTN_GEMM_DETERMINISTIC, 1), model, &batch, &options);
}

START_TEST(a_folder_survives_as_one_file_in_each_precision)
{
    const char *folder = folder_of(_i % FAMILIES), *path = new_path();
    write_text(folder, "spiece.model", "pieces");
    write_text(folder, "tokenizer.json", "{}");
    write_text(folder, "vocab.json", "{}");
    attn_model *converted = load_model(folder), *direct;
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(converted), _i / FAMILIES));
    ASSERT_OK(attn_model_load_as(folder, _i / FAMILIES, &direct));
    ASSERT_OK(attn_model_save(direct, path));
    attn_model_free(direct);
    const attn_model *loaded = load_model(path);
    assert_same_bytes(saved_model(loaded), saved_model(converted));
    DEFAULTS(search, options);
    assert_same_hypothesis(hypothesis_of(search_with(loaded, options), 0, 0),
                           hypothesis_of(search_with(converted, options), 0, 0), 0);
    ck_assert(!attn_model_asset(loaded, "source.tokenizer", NULL) == (_i % FAMILIES != T5));
    ck_assert_ptr_nonnull(attn_model_asset(loaded, "pretrained.vocab.json", NULL));
    ck_assert_ptr_nonnull(attn_model_asset(loaded, "pretrained.tokenizer.json", NULL));
    ck_assert_ptr_nonnull(attn_model_asset(loaded, "pretrained.config.json", NULL));
}
END_TEST

START_TEST(forced_and_banned_tokens_hold_in_every_search)
{
    const char *folder = folder_of(T5), *path = new_path();
    write_text(folder, "generation_config.json",
               "{'forced_bos_token_id':5,'forced_eos_token_id':[2],'eos_token_id':2,'bad_words_ids'"
               ":[[0],[1],[2]],"
               "'suppress_tokens':[5,6],'num_beams':9,'repetition_penalty':1.0}");
    ASSERT_OK(attn_model_save(load_model(folder), path));
    DEFAULTS(search, options);
    options.flags = _i % 2 ? ATTN_SEARCH_SAMPLE : 0;
    options.n_best = options.beam = 3;
    options.min_length = options.max_length = 5;
    options.max_length_ratio = 0;
    options.prefixes = _i / 2 ? RESHAPE(INTEGER_VECTOR(6), 1, 1) : NULL;
    const attn_hypotheses *found = search_with(load_model(path), options);
    for (int rank = 0; rank < 3; rank++) {
        attn_hypothesis h = hypothesis_of(found, 0, rank);
        ck_assert(h.length == 5 && h.tokens[0] == 5 + _i / 2 && h.tokens[4] == 2);
        for (int t = 1; t < 4; t++)
            ck_assert(h.tokens[t] == 3 || h.tokens[t] == 4);
    }
}
END_TEST

START_TEST(a_forced_end_is_a_cut_unless_it_was_likeliest)
{
    attn_model *model = load_model(folder_of(MARIAN));
    attn_tensor *bias = ZEROS(FOLDER_VOCABULARY);
    set_element(bias, 0, _i ? 100 : -100);
    ASSERT_OK(attn_parameters_set(attn_model_parameters(model), "decoder.output.bias", bias));
    DEFAULTS(search, options);
    options.min_length = 8;
    attn_hypothesis h = hypothesis_of(search_with(model, options), 0, 0);
    ck_assert(h.length == 9 && h.tokens[8] == 0);
    ck_assert_uint_eq(h.flags, _i ? 0 : ATTN_HYPOTHESIS_CUT_OFF);
}
END_TEST

static const struct {
    enum family family;
    attn_status status;
    const char *old, *replacement, *file, *cause;
} bad_configs[] = {
    {T5, ATTN_UNSUPPORTED, "'t5'", "'led'", "config.json", "'model_type' is led"},
    {T5, ATTN_BAD_FILE, "model_type", "kind", "config.json", "no 'model_type'"},
    {T5, ATTN_BAD_FILE, "}", "", "config.json", "not valid JSON"},
    {T5, ATTN_UNSUPPORTED, "'relu'", "'gated-mish'", "config.json", "gated-mish"},
    {T5, ATTN_UNSUPPORTED, "{", "{'quantization_config':{'bits':8},", "config.json",
     "quantization_config"},
    {T5, ATTN_UNSUPPORTED, "{", "{'is_encoder_decoder':false,", "config.json",
     "is_encoder_decoder"},
    {T5, ATTN_BAD_FILE, "{", "{'layer_norm_epsilon':NaN,", "config.json",
     "'layer_norm_epsilon' must"},
    {T5, ATTN_BAD_FILE, "'d_ff':3", "'d_ff':36893488147419103235", "config.json", "'d_ff' must"},
    {T5, ATTN_BAD_FILE, "{", "{'note':Infinite,", "config.json", "not valid JSON"},
    {T5, ATTN_BAD_FILE, "'d_model':4", "'d_model':'4'", "config.json", "'d_model' must be a whole"},
    {T5, ATTN_BAD_FILE, "'num_layers':1", "'num_layers':2000000000", "config.json",
     "layers: 2000000000"},
    {T5, ATTN_BAD_FILE, "{", "{'decoder_start_token_id':7,", "config.json", "start_id: 7"},
    {T5, ATTN_BAD_FILE, "'d_ff':3", "'d_ff':16000000", "model.safetensors",
     "make it [16000000, 4]"},
    {T5, ATTN_BAD_FILE, "'vocab_size':7", "'vocab_size':8", "model.safetensors",
     "'shared.weight' is [7, 4]"},
    {T5, ATTN_BAD_FILE, "'num_layers':1", "'num_layers':2", "model.safetensors",
     "block.1.layer.0.layer_norm.weight' is missing"},
    {T5, ATTN_BAD_FILE, "'relu'", "'gated-gelu'", "model.safetensors", "wi_0.weight' is missing"},
    {T5, ATTN_BAD_FILE, "{", "{'tie_word_embeddings':false,", "model.safetensors",
     "'lm_head.weight' is missing"},
    {MARIAN, ATTN_UNSUPPORTED, "{", "{'normalize_before':true,", "config.json", "normalize_before"},
    {MARIAN, ATTN_BAD_FILE, "'encoder_attention_heads':2", "'encoder_attention_heads':3",
     "config.json", "3 heads"},
    {BART, ATTN_BAD_FILE, "'max_position_embeddings':9", "'max_position_embeddings':2000000000",
     "model.safetensors", "embed_positions"},
    {BART, ATTN_BAD_FILE, "'bart'", "'marian','decoder_start_token_id':0", "model.safetensors",
     "embed_positions"},
};

START_TEST(a_configuration_that_cannot_be_followed_is_refused)
{
    const char *folder = folder_of(bad_configs[_i].family);
    edit_config(folder, bad_configs[_i].family, bad_configs[_i].old, bad_configs[_i].replacement);
    assert_refused(folder, bad_configs[_i].status, bad_configs[_i].file, bad_configs[_i].cause);
}
END_TEST

START_TEST(weights_that_cannot_be_used_are_refused)
{
    const char *folder = folder_of(MARIAN), *path = path_in(folder, "model.safetensors");
    struct bytes whole = weights_of(MARIAN);
    write_bytes(path, (struct bytes){whole.data, whole.size - 1});
    assert_refused(folder, ATTN_BAD_FILE, "model.safetensors", "download it again");
    write_bytes(path, edited(whole, "F32", "I32"));
    assert_refused(folder, ATTN_UNSUPPORTED, "model.safetensors", "is I32");
    write_bytes(path, edited(whole, "final_logits_bias", "model.encoder.layer_norm.bias"));
    assert_refused(folder, ATTN_BAD_FILE, "model.safetensors", "has no place");
    write_text(folder, "model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    assert_refused(folder, ATTN_BAD_FILE, "model.safetensors", "git lfs pull");
    unlink(path);
    assert_refused(folder, ATTN_IO_ERROR, "model.safetensors", "download them");
    write_text(folder, "pytorch_model.bin", "no pickle");
    assert_refused(folder, ATTN_BAD_FILE, "pytorch_model.bin", "torch.save()");
    ck_assert_int_eq(symlink("nowhere", path), 0);
    assert_refused(folder, ATTN_IO_ERROR, "model.safetensors", "cannot open");
    ck_assert_int_eq(mkfifo(path_in(folder, "generation_config.json"), 0600), 0);
    assert_refused(folder, ATTN_IO_ERROR, "generation_config.json", "not a regular file");
}
END_TEST

static void assert_settings(const char *folder, const char *expected)
{
    size_t size;
    const char *stored = attn_model_asset(load_model(folder), "search.settings", &size);
    struct bytes text = safetensors(expected, NULL, 0);
    assert_same_bytes((struct bytes){(char *)stored, size},
                      (struct bytes){text.data + 8, text.size - 8});
}

START_TEST(the_settings_come_from_where_transformers_reads_them)
{
    const char *folder = folder_of(T5);
    edit_config(folder, T5, "{", "{'num_beams':4,'top_k':null,'task_specific_params':{'a':{}},");
    assert_settings(folder, "{'num_beams':4,'task_specific_params':{'a':{}}}");
    write_text(folder, "generation_config.json", "{'_from_model_config':true,'guidance_scale':2}");
    assert_settings(folder, "{'guidance_scale':2,'task_specific_params':{'a':{}}}");
}
END_TEST

START_TEST(json_is_read_as_python_writes_it)
{
    const char *starts[] = {"{'note':1000000000000000019884624838656,",
                            "{'note':[Infinity,-Infinity,{'a':NaN}],",
                            "{'note':-9223372036854775809,",
                            "{'note':1e999,",
                            "{'note\\\\':'NaN \\' 1e999',",
                            "\xef\xbb\xbf{\r\n'd_model':9,"};
    const char *folder = folder_of(T5);
    attn_tensor *expected = all_parameters(attn_model_parameters(load_model(folder)));
    edit_config(folder, T5, "{", starts[_i]);
    char generation[128];
    (void)snprintf(generation, sizeof generation, "%s'num_beams':2}", starts[_i]);
    write_text(folder, "generation_config.json", generation);
    ASSERT_IDENTICAL(all_parameters(attn_model_parameters(load_model(folder))), expected);
}
END_TEST

/* In a folder, and in a file of each precision, which is read as it is or converted. */
START_TEST(a_weight_that_is_not_finite_is_named)
{
    const char *folder = folder_of(T5), *path = new_path();
    attn_model *model = load_model(folder);
    struct bytes weights = weights_of(T5);
    memcpy(weights.data + weights.size - 4, _i % 2 ? "\0\0\xc0\x7f" : "\0\0\x80\xff", 4);
    write_bytes(path_in(folder, "model.safetensors"), weights);
    assert_refused(folder, ATTN_BAD_FILE, "model.safetensors",
                   "wo.weight' has a weight that is NaN");

    const char *name = "encoder.layers.0.feed_forward.output.weight";
    attn_tensor *matrix = get_parameter(attn_model_parameters(model), name);
    set_element(matrix, _i, _i % 2 ? NAN : INFINITY);
    ASSERT_OK(attn_parameters_set(attn_model_parameters(model), name, matrix));
    ASSERT_OK(attn_parameters_convert(attn_model_parameters(model), _i / 2));
    ASSERT_OK(attn_model_save(model, path));
    for (int precision = 0; precision < 3; precision++)
        ASSERT_STATUS(attn_model_load_as(path, precision, &model), ATTN_BAD_FILE, name);
}
END_TEST

static void write_index(const char *folder, const attn_file *tensors, const char *shard)
{
    char *index = test_allocate(1, FOLDER_BYTES);
    int used = sprintf(index, "{'weight_map':");
    for (int32_t i = 0; i < attn_file_count(tensors); i++)
        used += sprintf(index + used, "%c'%s':'%s'", i ? ',' : '{', attn_file_name(tensors, i),
                        i % 2 ? shard : "first");
    sprintf(index + used, "}}");
    write_text(folder, "model.safetensors.index.json", index);
}

START_TEST(shards_may_be_links_but_their_names_stay_in_the_folder)
{
    const char *whole = folder_of(BART), *folder = new_folder(),
               *weights = path_in(whole, "model.safetensors");
    const attn_file *tensors = open_file(weights);
    write_text(folder, "config.json", folder_config(BART));
    ck_assert_int_eq(symlink(weights, path_in(folder, "first")), 0);
    write_index(folder, tensors, "first");
    assert_same_bytes(saved_model(load_model(folder)), saved_model(load_model(whole)));

    write_index(folder, tensors, "second");
    assert_refused(folder, ATTN_IO_ERROR, "second", "cannot open");
    const char *outside[] = {weights, "../first", "..", "inner/../../first", ""};
    for (int i = 0; i < COUNT_OF(outside); i++) {
        write_index(folder, tensors, outside[i]);
        assert_refused(folder, ATTN_BAD_FILE, "model.safetensors.index.json", "outside the folder");
    }
}
END_TEST

void add_tests(void)
{
    add_loop_test(a_folder_survives_as_one_file_in_each_precision, 3 * FAMILIES);
    add_loop_test(forced_and_banned_tokens_hold_in_every_search, 4);
    add_loop_test(a_forced_end_is_a_cut_unless_it_was_likeliest, 2);
    add_loop_test(a_configuration_that_cannot_be_followed_is_refused, COUNT_OF(bad_configs));
    add_test(weights_that_cannot_be_used_are_refused);
    add_test(the_settings_come_from_where_transformers_reads_them);
    add_loop_test(json_is_read_as_python_writes_it, 6);
    add_loop_test(a_weight_that_is_not_finite_is_named, 6);
    add_test(shards_may_be_links_but_their_names_stay_in_the_folder);
}
