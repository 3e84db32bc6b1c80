/* An attention layer's options and parameters. */
#include <math.h>

#include "core/options.h"
#include "layers/attention/attention.h"

enum {
    ALL_PROJECTIONS =
        ATTN_PROJECT_QUERY | ATTN_PROJECT_KEY | ATTN_PROJECT_VALUE | ATTN_PROJECT_OUTPUT,
    MAX_LOCATION = 4095,
};

static const attn_attention_options defaults = {.size = sizeof defaults,
                                                .heads = 1,
                                                .location_filters = 32,
                                                .location_window = 31,
                                                .scale = NAN};

attn_status attn_attention_options_init(attn_attention_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static bool is_additive(const attn_attention_options *o)
{
    return o->score == ATTN_SCORE_ADDITIVE || o->score == ATTN_SCORE_LOCATION;
}

static attn_status check_ranges(const attn_attention_options *o)
{
    REQUIRE_FLAGS(o, flags, ATTN_LOCATION_NO_SUM);
    REQUIRE_FLAGS(o, projections, ALL_PROJECTIONS);
    REQUIRE_FLAGS(o, biases, ALL_PROJECTIONS);
    REQUIRE_RANGE(o, score, ATTN_SCORE_SCALED, ATTN_SCORE_LOCATION);
    REQUIRE_RANGE(o, mode, ATTN_MODE_SOFT, ATTN_MODE_SAMPLE);
    REQUIRE_RANGE(o, query_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, key_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, value_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, hidden_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, output_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, heads, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, key_heads, 0, o->heads);
    REQUIRE_RANGE(o, location_filters, 1, MAX_LOCATION);
    REQUIRE_RANGE(o, location_window, 1, MAX_LOCATION);
    REQUIRE(o->location_window % 2 == 1, "location_window: %d, but must be odd",
            o->location_window);
    REQUIRE_RANGE(o, precision, ATTN_PRECISION_FLOAT32, ATTN_PRECISION_INT8);
    if (o->precision == ATTN_PRECISION_INT8 || (o->precision && is_additive(o)))
        return FAIL(ATTN_UNSUPPORTED,
                    "precision: attention is in float32, or for dot products in bfloat16");
    REQUIRE(!isinf(o->scale), "scale: must be finite");
    return ATTN_OK;
}

static int32_t or_else(int32_t value, int32_t fallback)
{
    return value ? value : fallback;
}

/* Fills in the widths that follow from others, and checks that they agree. */
static attn_status resolve(attn_attention_options *o)
{
    if (is_additive(o))
        o->projections |= ATTN_PROJECT_QUERY;
    if (is_additive(o) || o->score == ATTN_SCORE_GENERAL)
        o->projections |= ATTN_PROJECT_KEY;
    o->key_heads = or_else(o->key_heads, o->heads);
    REQUIRE(o->heads % o->key_heads == 0, "key_heads: %d does not divide %d heads", o->key_heads,
            o->heads);
    if (is_additive(o) && o->key_heads != o->heads)
        return FAIL(ATTN_UNSUPPORTED, "key_heads: the additive scores do not group heads");
    if (o->score == ATTN_SCORE_LOCATION && o->heads != 1)
        return FAIL(ATTN_UNSUPPORTED, "heads: the location score has one, not %d", o->heads);
    REQUIRE((o->biases & ~o->projections) == 0,
            "biases: 0x%x names a projection that the layer lacks", o->biases);
    REQUIRE(o->query_dim || !o->projections, "query_dim: must be set for a layer with parameters");

    int32_t group = o->heads / o->key_heads;
    o->hidden_dim = or_else(o->hidden_dim, o->query_dim);
    o->key_dim = or_else(o->key_dim,
                         o->projections & ATTN_PROJECT_KEY ? o->query_dim : o->hidden_dim / group);
    o->output_dim = or_else(o->output_dim, o->query_dim);
    if (o->projections & (ATTN_PROJECT_VALUE | ATTN_PROJECT_OUTPUT))
        o->value_dim = or_else(o->value_dim, o->key_dim);
    REQUIRE(o->hidden_dim % o->heads == 0, "heads: %d does not divide the width %d", o->heads,
            o->hidden_dim);
    REQUIRE(o->projections & ATTN_PROJECT_QUERY || o->hidden_dim == o->query_dim,
            "hidden_dim: %d, but queries of width %d are not projected", o->hidden_dim,
            o->query_dim);
    REQUIRE(o->projections & ATTN_PROJECT_KEY || !o->hidden_dim ||
                o->key_dim == o->hidden_dim / group,
            "key_dim: %d, but dot products with the queries need %d", o->key_dim,
            o->hidden_dim / group);
    REQUIRE(o->projections & ATTN_PROJECT_VALUE || o->value_dim % o->key_heads == 0,
            "value_dim: %d cannot be split into %d heads", o->value_dim, o->key_heads);
    return ATTN_OK;
}

/* `which` counts the projections in the order of attn_projection's bits. */
static struct linear add_projection(attn_attention *self, int which, int64_t input_dim,
                                    int64_t output_dim)
{
    /* The aliases are torch.nn.MultiheadAttention's names. */
    static const struct {
        const char *weight, *bias;
        struct alias weight_aliases[MAX_ALIASES], bias_alias;
    } names[] = {
        {"query.weight",
         "query.bias",
         {{"in_proj_weight", 0, 3}, {"q_proj_weight", 0, 1}},
         {"in_proj_bias", 0, 3}},
        {"key.weight",
         "key.bias",
         {{"in_proj_weight", 1, 3}, {"k_proj_weight", 0, 1}},
         {"in_proj_bias", 1, 3}},
        {"value.weight",
         "value.bias",
         {{"in_proj_weight", 2, 3}, {"v_proj_weight", 0, 1}},
         {"in_proj_bias", 2, 3}},
        {"output.weight", "output.bias", {{"out_proj.weight", 0, 1}}, {"out_proj.bias", 0, 1}},
    };
    struct linear linear = {0};
    if (!(self->options.projections >> which & 1))
        return linear;
    struct parameter_spec weight = weight_spec(output_dim, input_dim);
    struct parameter_spec bias = bias_spec(output_dim, input_dim);
    if (is_additive(&self->options) && which < 2)
        weight.role = ROLE_SCORE_MATRIX;
    if (self->options.projections == ALL_PROJECTIONS) {
        memcpy(weight.aliases, names[which].weight_aliases, sizeof weight.aliases);
        bias.aliases[0] = names[which].bias_alias;
    }
    linear.weight = parameter_add(&self->table, "", names[which].weight, weight);
    if (self->options.biases >> which & 1)
        linear.bias = parameter_add(&self->table, "", names[which].bias, bias);
    return linear;
}

static void add_parameters(attn_attention *self)
{
    const attn_attention_options *o = &self->options;
    int64_t group = o->heads / o->key_heads;
    self->query = add_projection(self, 0, o->query_dim, o->hidden_dim);
    self->key = add_projection(self, 1, o->key_dim, o->hidden_dim / group);
    self->value = add_projection(self, 2, o->value_dim, o->hidden_dim / group);
    self->output = add_projection(
        self, 3, o->projections & ATTN_PROJECT_VALUE ? o->hidden_dim : o->value_dim * group,
        o->output_dim);
    if (is_additive(o)) {
        struct parameter_spec v = bias_spec(o->hidden_dim, o->hidden_dim / o->heads);
        v.role = ROLE_SCORE_VECTOR;
        self->v = parameter_add(&self->table, "", "v", v);
    }
    if (o->score == ATTN_SCORE_LOCATION) {
        int64_t channels = o->flags & ATTN_LOCATION_NO_SUM ? 1 : 2;
        struct parameter_spec filters =
            weight_spec(o->location_filters, channels * o->location_window);
        filters.rank = 3;
        filters.shape[1] = channels;
        filters.shape[2] = o->location_window;
        self->filters.weight = parameter_add(&self->table, "location.", "filters", filters);
        self->location = linear_add(&self->table, "location.", o->location_filters, o->hidden_dim,
                                    ATTN_ACTIVATION_NONE, ATTN_LINEAR_NO_BIAS);
    }
}

static void destroy(void *self)
{
    parameters_destroy(&((attn_attention *)self)->table);
}

attn_status attention_build(const attn_attention_options *options, attn_attention **attention)
{
    attn_attention_options resolved = *options;
    TRY(check_ranges(&resolved));
    TRY(resolve(&resolved));
    attn_attention *self = object_create(sizeof *self, destroy);
    if (!self)
        return OUT_OF_MEMORY("the layer");
    self->options = resolved;
    self->table.owner = self;
    add_parameters(self);
    *attention = self;
    return ATTN_OK;
}

attn_status attn_attention_create(const attn_attention_options *options, attn_attention **attention)
{
    REQUIRE_SET(attention);
    attn_attention_options known = defaults;
    attn_attention *self;
    if (options)
        TRY(OPTIONS_READ(&known, options));
    TRY(attention_build(&known, &self));
    TRY(layer_complete(&self->table));
    *attention = self;
    return ATTN_OK;
}

void attn_attention_free(attn_attention *attention)
{
    object_release(attention);
}

attn_parameters *attn_attention_parameters(attn_attention *attention)
{
    return attention ? &attention->table : NULL;
}
