/* attn info */
#include <attn/attn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "run/escape.h"
#include "train/recipe.h"

struct request {
    bool parameters, recipe;
};

static const char introduction[] = "Usage: attn info [OPTION]... FILE\n"
                                   "Check a model or a checkpoint, and describe it in lines of\n"
                                   "the form 'name: value'.\n";

static const struct flag info_flags[] = {
    SWITCH(struct request, parameters, "parameters", "also give each parameter's shape"),
    SWITCH(struct request, recipe, "recipe", "give only the options that it was trained with"),
    {0},
};

static void describe_options(const attn_model *model, struct buffer *out)
{
    attn_model_options options = {.size = sizeof options};
    check(attn_model_get_options(model, &options));
    buffer_printf(out, "source-vocab: %d\ntarget-vocab: %d\nstart-id: %d\nend-id: %d\n",
                  options.source_vocabulary, options.target_vocabulary, options.start_id,
                  options.end_id);
    struct recipe recipe = recipe_of_model(&options);
    struct buffer value = {0};
    for (const struct flag *flag = model_flags; flag->name; flag++) {
        value.size = 0;
        if (flag_format(flag, &recipe, &value))
            buffer_printf(out, "%s: %s\n", flag->name, value.bytes);
    }
    buffer_free(&value);
}

static void describe_parameters(const attn_parameters *table, bool each, struct buffer *out)
{
    int64_t total = 0;
    for (int32_t i = 0; i < attn_parameters_count(table); i++) {
        const char *name = attn_parameters_name(table, i);
        attn_tensor view;
        check(attn_parameters_describe(table, name, &view));
        int64_t size = 1;
        for (int32_t axis = 0; axis < view.rank; axis++)
            size *= view.shape[axis];
        total += size;
        if (!each)
            continue;
        buffer_printf(out, "parameter %s:", name);
        for (int32_t axis = 0; axis < view.rank; axis++)
            buffer_printf(out, "%s %" PRId64, axis ? " x" : "", view.shape[axis]);
        buffer_printf(out, "\n");
    }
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
    if (!line->operand)
        die_of_usage("name the model to describe: attn info FILE");

    attn_model *model = NULL;
    check(attn_model_load(line->operand, &model));
    struct buffer out = {0};
    if (request.recipe) {
        describe_recipe(model, line->operand, &out);
    } else {
        describe_options(model, &out);
        describe_parameters(attn_model_parameters(model), request.parameters, &out);
        describe_assets(model, &out);
    }
    (void)fputs(buffer_text(&out).bytes, stdout);
    buffer_free(&out);
    attn_model_free(model);
    return EXIT_SUCCESS;
}
