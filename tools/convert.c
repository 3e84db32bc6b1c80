/* attn convert */
#include <stdlib.h>
#include <string.h>

#include "base/outputs.h"
#include "base/precision.h"
#include "commands.h"
#include "text/settings.h"
#include "text/translator.h"

enum {
    FORMAT_ATTN,
    FORMAT_TRANSFORMERS
};

struct conversion {
    const char *model, *adapter, *output;
    int32_t format, precision;
    bool overwrite;
    attn_text_options text;
    struct search_settings search;
};

#define C struct conversion

static const char introduction[] =
    "Usage: attn convert --model PATH --output PATH [OPTION]...\n"
    "Write a model as one libattn file, or as a folder for Transformers, with its\n"
    "tokenizers. The settings given here are stored in place of the model's own.\n";

static const char *const formats[] = {"attn", "transformers", NULL};

static const struct flag convert_flags[] = {
    STRING(C, model, "model", "PATH", "the model: a file, a checkpoint or a pretrained folder"),
    ADAPTER_FLAG(C, adapter),
    STRING(C, output, "output", "PATH", "the file or folder to write"),
    CHOICE(C, format, "format", formats, "what to write it for"),
    PRECISION_FLAG(C, precision),
    SWITCH(C, overwrite, "overwrite", "replace an existing file, or an earlier export"),
    TEXT(C, text.source_prefix, "source-prefix", "what to put before each sentence"),
    {0},
};

static void parse(struct command_line *line, struct conversion *self)
{
    const struct flag_group groups[] = {
        {"Model and output", convert_flags, self},
        {NULL, language_flags, &self->text},
        {"Text rules", rule_flags, &self->text},
        {"Search", search_flags, &self->search},
        {NULL, length_flags, &self->search},
        {"Sampling", sampling_flags, &self->search},
        {0},
    };
    parse_with_search(line, introduction, groups, &self->search);
    if (!self->model || !self->output)
        die_of_usage("--model and --output are needed: what to read, and what to write");
    if (self->format == FORMAT_ATTN)
        return;
    if (self->precision != OWN_PRECISION && self->precision != ATTN_PRECISION_FLOAT32)
        die_of_usage("--format transformers writes float32; leave out --precision");
}

static void claim_output(const struct conversion *self)
{
    outputs_spare(self->model);
    outputs_spare(self->adapter);
    output_claim(self->output, self->format == FORMAT_ATTN ? OUTPUT_REPLACED : OUTPUT_FOLDER);
    if (!self->overwrite)
        output_require_empty(self->output);
}

static void store_settings(attn_model *model, const struct conversion *self)
{
    const char *prefix = self->text.source_prefix;
    if (prefix)
        check(attn_model_set_asset(model, PREFIX_ASSET, *prefix ? prefix : NULL, strlen(prefix)));
    store_languages(model, &self->text);
    store_rule_choices(model, &self->text);
    store_search(model, &self->search);
}

/* A language that is not stored is left for each run to choose, so any will do for the trial. */
static attn_status try_tokenizer(const attn_model *model, const attn_translator *translator)
{
    attn_text_options options;
    check_text(attn_text_options_init(&options, sizeof options));
    if (!asset_text(model, language_asset(SOURCE)).bytes)
        options.source_language = attn_text_language(translator, SOURCE, 0);
    if (!asset_text(model, language_asset(TARGET)).bytes)
        options.target_language = attn_text_language(translator, TARGET, 0);
    attn_text_results *results = NULL;
    attn_status status = attn_text_tokenize(translator, SOURCE, "", 0, &options, &results);
    attn_text_results_free(results);
    return status;
}

/* A file that works on ids alone is worth having, but not one whose tokenizers are damaged, or do
 * not take the settings that it stores. */
static void check_tokenizers(const attn_model *model, const struct conversion *self)
{
    attn_translator *translator = NULL;
    attn_status status = attn_translator_create(model, &translator);
    if (status == ATTN_OK)
        status = try_tokenizer(model, translator);
    const attn_text_options *text = &self->text;
    bool needs_text = (text->source_prefix && *text->source_prefix) || text->source_language ||
                      text->target_language;
    if (status == ATTN_UNSUPPORTED && !needs_text)
        note("%s: %s.", self->model, attn_text_last_error());
    else if (status != ATTN_OK)
        die("%s: %s", self->model, attn_text_last_error());
    attn_translator_free(translator);
}

static void export(const attn_model *model, const char *folder)
{
    outputs_hold_signals();
    attn_status status = attn_model_export(model, folder);
    outputs_allow_signals();
    check(status);
    struct text prefix = asset_text(model, PREFIX_ASSET);
    if (prefix.size)
        note("In Transformers, put '%.*s' before each source.", (int)prefix.size, prefix.bytes);
}

int command_convert(struct command_line *line)
{
    struct conversion self = {.precision = OWN_PRECISION};
    parse(line, &self);
    claim_output(&self);
    attn_model *model = load_adapted(self.model, self.adapter, self.precision);
    store_settings(model, &self);
    check_tokenizers(model, &self);
    if (self.format == FORMAT_ATTN)
        check(attn_model_save(model, self.output));
    else
        export(model, self.output);
    attn_model_free(model);
    return EXIT_SUCCESS;
}
