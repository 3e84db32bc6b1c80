/* attn info */
#include <attn/attn.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/precision.h"
#include "commands.h"
#include "run/escape.h"
#include "text/settings.h"
#include "text/translator.h"
#include "train/recipe.h"

#define FAMILY_ASSET "pretrained.family"

struct request {
    const char *model, *adapter;
    bool parameters, recipe;
};

static const char introduction[] = "Usage: attn info [OPTION]... PATH\n"
                                   "Check a model, a checkpoint or a pretrained folder, and\n"
                                   "describe it in lines of the form 'name: value'.\n";

static const struct flag info_flags[] = {
    STRING(struct request, model, "model", "PATH", "another way to give the PATH"),
    ADAPTER_FLAG(struct request, adapter),
    SWITCH(struct request, parameters, "parameters", "also give each parameter's shape"),
    SWITCH(struct request, recipe, "recipe", "give only the options that it was trained with"),
    {0},
};

#define O attn_model_options

static const char *const activations[] = {"none", "tanh",      "relu", "maxout",
                                          "gelu", "gelu_tanh", "silu", NULL};
static const char *const positions[] = {"sinusoidal",        "learned", "relative",
                                        "relative_by_layer", "fairseq", NULL};

static const struct flag transformer_fields[] = {
    CHOICE(O, architecture, "architecture", architecture_names, NULL),
    NUMBER(O, embedding_dim, "embedding-dim", 1, INT32_MAX, NULL),
    NUMBER(O, attention_dim, "attention-dim", 1, INT32_MAX, NULL),
    NUMBER(O, encoder_layers, "encoder-layers", 1, INT32_MAX, NULL),
    NUMBER(O, decoder_layers, "decoder-layers", 0, INT32_MAX, NULL),
    NUMBER(O, heads, "heads", 1, INT32_MAX, NULL),
    NUMBER(O, decoder_heads, "decoder-heads", 1, INT32_MAX, NULL),
    NUMBER(O, feed_forward_dim, "feed-forward-dim", 1, INT32_MAX, NULL),
    NUMBER(O, decoder_feed_forward_dim, "decoder-feed-forward-dim", 1, INT32_MAX, NULL),
    CHOICE(O, activation, "activation", activations, NULL),
    CHOICE(O, positions, "positions", positions, NULL),
    NUMBER(O, max_positions, "max-positions", 1, INT32_MAX, NULL),
    {0},
};

static void describe_fields(const struct flag *fields, const void *values, struct buffer *out)
{
    struct buffer value = {0};
    for (const struct flag *field = fields; field->name; field++) {
        value.size = 0;
        if (flag_format(field, values, &value))
            buffer_printf(out, "%s: %s\n", field->name, value.bytes);
    }
    buffer_free(&value);
}

static void describe_transformer(const attn_model_options *options, struct buffer *out)
{
    static const struct {
        const char *name;
        uint32_t flag;
    } switches[] = {
        {"gated", ATTN_MODEL_GATED},           {"rms-norm", ATTN_MODEL_RMS_NORM},
        {"post-norm", ATTN_MODEL_POST_NORM},   {"tie-output", ATTN_MODEL_TIE_OUTPUT},
        {"tie-source", ATTN_MODEL_TIE_SOURCE},
    };
    describe_fields(transformer_fields, options, out);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        buffer_printf(out, "%s: %s\n", switches[i].name,
                      options->flags & switches[i].flag ? "yes" : "no");
}

/* If the model has this asset, which is text. */
static void describe_text(const attn_model *model, const char *asset, const char *name,
                          struct buffer *out)
{
    struct text text = asset_text(model, asset);
    if (!text.bytes)
        return;
    buffer_printf(out, "%s: ", name);
    append_plain(out, text);
    buffer_printf(out, "\n");
}

static void describe_languages(const attn_translator *translator, int side, struct buffer *out)
{
    if (!attn_text_language(translator, side, 0))
        return;
    buffer_printf(out, "%s-languages:", side_name(side));
    const char *code = NULL;
    for (int32_t i = 0; (code = attn_text_language(translator, side, i)); i++) {
        buffer_printf(out, " ");
        append_plain(out, text_of(code));
    }
    buffer_printf(out, "\n");
}

/* A model that works on ids alone has nothing to say here. */
static void describe_tokenizers(const attn_model *model, const char *path, struct buffer *out)
{
    attn_translator *translator = NULL;
    attn_status status = attn_translator_create(model, &translator);
    if (status == ATTN_UNSUPPORTED)
        return;
    if (status != ATTN_OK)
        die("%s: %s", path, attn_text_last_error());
    int32_t generates = 0;
    if (text_equals(asset_text(model, FAMILY_ASSET), text_of("whisper")))
        buffer_printf(out, "task: transcribe\n");
    else if (attn_text_generates(translator, NULL, &generates) == ATTN_OK)
        buffer_printf(out, "task: %s\n", generates ? "generate" : "translate");
    for (int side = 0; side < SIDES; side++)
        describe_languages(translator, side, out);
    attn_translator_free(translator);
}

/* Under the names of the flags that would override them. */
static void describe_settings(const attn_model *model, struct buffer *out)
{
    describe_text(model, PREFIX_ASSET, "source-prefix", out);
    describe_text(model, language_asset(SOURCE), "source-language", out);
    describe_text(model, language_asset(TARGET), "target-language", out);
    attn_text_options rules = stored_rule_choices(model);
    int32_t *choices[] = {&rules.split, &rules.lower, &rules.carry};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        *choices[i] = *choices[i] == ATTN_TEXT_AUTO ? ATTN_UNSET : *choices[i];
    describe_fields(rule_flags, &rules, out);

    struct search_settings search;
    search_settings_init(&search);
    search.options.flags |= ATTN_SEARCH_SKIP_UNSUPPORTED;
    search = search_settings_resolve(&search, model, NULL);
    /* It is stored as a float, whose further digits are noise. */
    search.options.repetition_penalty = round(search.options.repetition_penalty * 1e6) / 1e6;
    describe_fields(search_flags, &search, out);
    describe_fields(length_flags, &search, out);
    if (search.sample)
        describe_fields(sampling_flags, &search, out);
}

static void describe_options(const attn_model *model, struct buffer *out)
{
    attn_model_options options = {.size = sizeof options};
    check(attn_model_get_options(model, &options));
    buffer_printf(out, "source-vocab: %d\ntarget-vocab: %d\nstart-id: %d\nend-id: %d\n",
                  options.source_vocabulary, options.target_vocabulary, options.start_id,
                  options.end_id);
    struct recipe recipe = recipe_of_model(&options);
    if (options.architecture == ATTN_ARCHITECTURE_TRANSFORMER) {
        describe_transformer(&options, out);
    } else {
        describe_fields(model_flags, &recipe, out);
        describe_fields(recurrent_flags, &recipe, out);
    }
}

static void describe_parameters(const attn_parameters *table, bool each, struct buffer *out)
{
    int64_t total = 0;
    for (int32_t i = 0; i < attn_parameters_count(table); i++) {
        const char *name = attn_parameters_name(table, i);
        attn_tensor view;
        check(attn_parameters_describe(table, name, &view));
        total += elements_of(&view);
        if (!each)
            continue;
        buffer_printf(out, "parameter %s:", name);
        for (int32_t axis = 0; axis < view.rank; axis++)
            buffer_printf(out, "%s %" PRId64, axis ? " x" : "", view.shape[axis]);
        buffer_printf(out, "\n");
    }
    buffer_printf(out, "precision: %s\n", precision_names[attn_parameters_precision(table)]);
    buffer_printf(out, "parameters: %" PRId64 "\n", total);
}

static void describe_assets(const attn_model *model, struct buffer *out)
{
    const char *name = NULL;
    for (int32_t i = 0; (name = attn_model_asset_name(model, i)); i++) {
        size_t size = 0;
        (void)attn_model_asset(model, name, &size);
        buffer_printf(out, "asset %s: %zu bytes\n", name, size);
    }
}

static void describe_recipe(const attn_model *model, const char *path, struct buffer *out)
{
    struct text rest = {0};
    rest.bytes = attn_model_asset(model, RECIPE_ASSET, &rest.size);
    if (!rest.bytes)
        die("%s holds no recipe: it was not made by 'attn train'", path);
    for (struct text line = take_word(&rest); line.size; line = take_word(&rest)) {
        const char *equals = memchr(line.bytes, '=', line.size);
        struct text name = {line.bytes, equals ? (size_t)(equals - line.bytes) : line.size};
        struct text value = text_after(line, name.size);
        bool off = text_equals(value, text_of("=no"));
        buffer_append(out, text_of(off ? "--no-" : "--"));
        append_plain(out, off || text_equals(value, text_of("=yes")) ? name : line);
        buffer_append(out, text_of("\n"));
    }
}

int command_info(struct command_line *line)
{
    struct request request = {0};
    const struct flag_group groups[] = {{"Options", info_flags, &request}, {0}};
    line->takes_operand = true;
    flags_parse(line, groups);
    if (line->wants_help)
        flags_help(introduction, groups);
    if (!line->operand == !request.model)
        die_of_usage("name one model to describe: attn info FILE, or a pretrained folder");

    const char *path = line->operand ? line->operand : request.model;
    attn_model *model = load_adapted(path, request.adapter, OWN_PRECISION);
    struct buffer out = {0};
    if (request.recipe) {
        describe_recipe(model, path, &out);
    } else {
        describe_text(model, FAMILY_ASSET, "family", &out);
        describe_tokenizers(model, path, &out);
        describe_settings(model, &out);
        describe_options(model, &out);
        describe_parameters(attn_model_parameters(model), request.parameters, &out);
        describe_assets(model, &out);
    }
    (void)fputs(buffer_text(&out).bytes, stdout);
    buffer_free(&out);
    attn_model_free(model);
    return EXIT_SUCCESS;
}
