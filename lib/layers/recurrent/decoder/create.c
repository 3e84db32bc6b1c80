/* A decoder's options and parameters. */
#include "core/options.h"
#include "layers/embedding.h"
#include "layers/recurrent/decoder/decoder.h"

enum {
    READ_ALL = ATTN_READ_STATE | ATTN_READ_INPUT | ATTN_READ_CONTEXT
};

static const attn_decoder_options defaults = {.size = sizeof defaults,
                                              .cell = ATTN_CELL_GRU,
                                              .layers = 1,
                                              .readout_activation = ATTN_ACTIVATION_MAXOUT};

attn_status attn_decoder_options_init(attn_decoder_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static int64_t feature_dim(const attn_decoder_options *o)
{
    return (o->readout_inputs & ATTN_READ_STATE ? o->hidden_dim : 0) +
           (o->readout_inputs & ATTN_READ_INPUT ? o->input_dim : 0) +
           (o->readout_inputs & ATTN_READ_CONTEXT ? o->context_dim : 0);
}

static attn_status resolve(attn_decoder_options *o)
{
    REQUIRE_FLAGS(o, flags, 2 * ATTN_DECODER_COMBINE_BIAS - 1);
    REQUIRE_FLAGS(o, readout_inputs, READ_ALL);
    REQUIRE_RANGE(o, wiring, ATTN_WIRING_BAHDANAU, ATTN_WIRING_CONDITIONAL);
    REQUIRE_RANGE(o, cell, ATTN_CELL_RNN, ATTN_CELL_LSTM);
    REQUIRE_RANGE(o, layers, 1, MAX_LAYERS);
    REQUIRE_RANGE(o, vocabulary, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, hidden_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, context_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, readout_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, readout_activation, ATTN_ACTIVATION_NONE, ATTN_ACTIVATION_MAXOUT);
    if (o->flags & ATTN_DECODER_ONE_HOT) {
        REQUIRE(!o->input_dim || o->input_dim == o->vocabulary,
                "input_dim: %d, but one-hot tokens are %d wide", o->input_dim, o->vocabulary);
        o->input_dim = o->vocabulary;
    }
    o->output_dim = o->output_dim ? o->output_dim : o->vocabulary;
    if (!o->readout_inputs)
        o->readout_inputs = o->wiring == ATTN_WIRING_LUONG ? ATTN_READ_STATE : READ_ALL;
    REQUIRE_RANGE(o, input_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, output_dim, 1, MAX_WIDTH);
    REQUIRE(feature_dim(o) > 0,
            "readout_inputs: the readout sees only a context, and there is none");
    REQUIRE(o->wiring == ATTN_WIRING_LUONG ||
                !(o->flags & (ATTN_DECODER_NO_INPUT_FEEDING | ATTN_DECODER_COMBINE_BIAS)),
            "flags: 0x%x holds one for the Luong wiring alone", o->flags);
    if (o->flags & ATTN_DECODER_TIE_OUTPUT) {
        long long width = o->readout_dim ? o->readout_dim : feature_dim(o);
        REQUIRE(o->vocabulary == o->output_dim && !(o->flags & ATTN_DECODER_ONE_HOT),
                "flags: a tied output needs an embedding with a row for each of the %d logits",
                o->output_dim);
        REQUIRE(
            width == o->input_dim,
            "readout_dim: the readout is %lld wide, but an output tied to the embedding needs %d",
            width, o->input_dim);
    }
    return ATTN_OK;
}

static attn_status check_attention(const attn_decoder_options *o, const attn_attention *attention)
{
    if (!attention) {
        REQUIRE(o->wiring == ATTN_WIRING_BAHDANAU,
                "wiring: without attention, it must be Bahdanau's");
        return ATTN_OK;
    }
    const attn_attention_options *a = &attention->options;
    if (a->precision != ATTN_PRECISION_FLOAT32)
        return FAIL(ATTN_UNSUPPORTED, "attention: a decoder's attends in float32");
    REQUIRE_RANGE(o, context_dim, 1, MAX_WIDTH);
    REQUIRE(!a->query_dim || a->query_dim == o->hidden_dim,
            "hidden_dim: %d, but the attention layer takes queries of width %d", o->hidden_dim,
            a->query_dim);
    REQUIRE(a->query_dim || o->hidden_dim % a->heads == 0,
            "hidden_dim: %d cannot be split into %d heads", o->hidden_dim, a->heads);
    if (a->value_dim && !attention->table.failure) {
        long long width = attention_output_dim(attention, a->value_dim);
        REQUIRE(width == o->context_dim, "context_dim: %d, but the attention layer gives %lld",
                o->context_dim, width);
    }
    return ATTN_OK;
}

static void add_parameters(attn_decoder *self)
{
    const attn_decoder_options *o = &self->options;
    attn_parameters *table = &self->table;
    if (o->vocabulary && !(o->flags & ATTN_DECODER_ONE_HOT))
        self->embedding = parameter_add(table, "embedding.", "weight",
                                        embedding_spec(o->vocabulary, o->input_dim));
    if (self->attention)
        parameters_include(table, "attention.", &self->attention->table);
    for (int i = 0; i < o->layers; i++)
        self->cells[i] =
            cell_add(table, "cell.", o->cell, i ? o->hidden_dim : o->input_dim + self->fed_dim,
                     o->hidden_dim, true, i, false, o->layers == 1);
    if (o->wiring == ATTN_WIRING_CONDITIONAL)
        self->second_cell = cell_add(table, "second_cell.", o->cell, o->context_dim, o->hidden_dim,
                                     true, 0, false, true);
    if (o->wiring == ATTN_WIRING_LUONG)
        self->combine = linear_add(table, "combine.", o->context_dim + o->hidden_dim, o->hidden_dim,
                                   ATTN_ACTIVATION_TANH,
                                   o->flags & ATTN_DECODER_COMBINE_BIAS ? 0 : ATTN_LINEAR_NO_BIAS);
    if (o->readout_dim)
        self->readout =
            linear_add(table, "readout.", feature_dim(o), o->readout_dim, o->readout_activation, 0);
    int64_t width = o->readout_dim ? o->readout_dim : feature_dim(o);
    self->output.weight =
        parameter_add_or_tie(table, "output.", "weight", weight_spec(o->output_dim, width),
                             o->flags & ATTN_DECODER_TIE_OUTPUT ? self->embedding : NULL);
    self->output.bias = parameter_add(table, "output.", "bias", bias_spec(o->output_dim, width));
}

static void destroy(void *self)
{
    attn_decoder *decoder = self;
    parameters_destroy(&decoder->table);
    object_release(decoder->attention);
}

attn_status decoder_build(const attn_decoder_options *options, const attn_attention *attention,
                          attn_decoder **decoder)
{
    attn_decoder_options o = *options;
    TRY(resolve(&o));
    TRY(check_attention(&o, attention));
    attn_decoder *self =
        object_create(sizeof *self + (size_t)o.layers * sizeof *self->cells, destroy);
    if (!self)
        return OUT_OF_MEMORY("the decoder");
    self->options = o;
    self->table.owner = self;
    self->attention = object_retain(attention);
    if (o.wiring == ATTN_WIRING_BAHDANAU)
        self->fed_dim = o.context_dim;
    else if (o.wiring == ATTN_WIRING_LUONG && !(o.flags & ATTN_DECODER_NO_INPUT_FEEDING))
        self->fed_dim = o.hidden_dim;
    if (o.flags & ATTN_DECODER_CONTEXT_FIRST)
        self->input_column = self->fed_dim;
    else
        self->fed_column = o.input_dim;
    add_parameters(self);
    *decoder = self;
    return ATTN_OK;
}

attn_status attn_decoder_create(const attn_decoder_options *options, attn_attention *attention,
                                attn_decoder **decoder)
{
    REQUIRE_SET(decoder);
    attn_decoder_options known = defaults;
    attn_decoder *self;
    TRY(OPTIONS_READ(&known, options));
    TRY(decoder_build(&known, attention, &self));
    TRY(layer_complete(&self->table));
    *decoder = self;
    return ATTN_OK;
}

void attn_decoder_free(attn_decoder *decoder)
{
    object_release(decoder);
}

attn_parameters *attn_decoder_parameters(attn_decoder *decoder)
{
    return decoder ? &decoder->table : NULL;
}
