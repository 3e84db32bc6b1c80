#include "support/trials/attention.h"

#include <math.h>

struct attention_trial {
    struct trial base;
    attn_attention_options options;
    attn_attention *layer;
    attn_attention_args args;
    struct attention_sizes sizes;
    int rank;
    int32_t item_count;
    int32_t head_axis, key_head_axis; /* The arrays' own heads: 1 unless the rank is 4. */
    struct port *queries, *keys, *values, *items, *lengths, *history, *output, *weights;
    double *mask;   /* [batch, heads, queries, keys], with the causal rule folded in. */
    double *chosen; /* The same shape. */
};

static int32_t draw_divisor(int32_t number)
{
    int32_t divisor = draw_integer(1, number);
    return number % divisor ? number : divisor;
}

attn_attention_options draw_attention_options(struct attention_sizes sizes)
{
    DEFAULTS(attention, options);
    options.score = sizes.score;
    options.mode = DRAW_FROM(ATTN_MODE_SOFT, ATTN_MODE_SOFT, ATTN_MODE_HARD, ATTN_MODE_SAMPLE);
    options.heads = sizes.heads;
    options.key_heads =
        sizes.score == ATTN_SCORE_ADDITIVE ? sizes.heads : draw_divisor(sizes.heads);
    options.projections = draw_one_in(2) ? (uint32_t)draw_integer(0, 15) : 0;
    uint32_t projections = projections_of(&options);
    options.biases = projections & (uint32_t)draw_integer(0, 15);
    options.hidden_dim = sizes.width * sizes.heads;
    options.query_dim = projections & ATTN_PROJECT_QUERY ? draw_width(SMALL) : options.hidden_dim;
    options.key_dim =
        projections & ATTN_PROJECT_KEY ? draw_width(SMALL) : sizes.width * options.key_heads;
    options.value_dim = projections & ATTN_PROJECT_VALUE ? draw_width(SMALL)
                                                         : sizes.value_width * options.key_heads;
    options.output_dim = projections & ATTN_PROJECT_OUTPUT ? draw_width(SMALL) : 0;
    if (sizes.score == ATTN_SCORE_LOCATION) {
        options.flags = draw_one_in(3) ? ATTN_LOCATION_NO_SUM : 0;
        options.location_filters = draw_integer(1, 6);
        options.location_window = DRAW_FROM(1, 3, 7, 31);
    }
    /* Unscaled scores of wide vectors would magnify float32's rounding past the tolerance. */
    if (draw_one_in(4) || (sizes.width > 40 && sizes.score != ATTN_SCORE_SCALED))
        options.scale = (float)DRAW_FROM(-2, 1, 2) / sqrtf((float)sizes.width + 3);
    return options;
}

bool share_values(attn_attention_options *options)
{
    if (!(options->projections & ATTN_PROJECT_VALUE) && options->key_dim % options->key_heads)
        return false;
    options->value_dim = options->key_dim;
    return true;
}

static attn_attention_args args_of(const struct attention_trial *self)
{
    attn_attention_args args = self->args;
    args.weights = self->base.brief ? NULL : self->weights->tensor;
    args.tape = self->base.tape;
    return args;
}

static attn_status forward(struct trial *trial, attn_context *context)
{
    const struct attention_trial *self = (struct attention_trial *)trial;
    attn_attention_args args = args_of(self);
    return attn_attention_forward(context, self->layer, &args);
}

static attn_status backward(struct trial *trial, attn_context *context)
{
    const struct attention_trial *self = (struct attention_trial *)trial;
    attn_attention_args recorded = args_of(self);
    attn_attention_backward_args args = {
        .size = sizeof args,
        .output_gradient = port_gradient(self->output),
        .weights_gradient = port_gradient(self->weights),
        .queries_gradient = port_gradient(self->queries),
        .keys_gradient = port_gradient(self->keys),
        .values_gradient = port_gradient(self->values),
        .history_gradient = port_gradient(self->history),
        .gradients = trial->gradients,
    };
    return attn_attention_backward(context, self->layer, trial->tape, &recorded, &args);
}

static int64_t item_of(const struct attention_trial *self, int64_t row)
{
    return entry_or(self->items, row, self->item_count == 1 ? 0 : row);
}

static void reference(struct trial *trial)
{
    const struct attention_trial *self = (struct attention_trial *)trial;
    attn_attention_options options = self->options;
    int64_t queries = self->sizes.queries, keys = self->sizes.keys;
    int64_t weights = options.heads * queries * keys, outputs = queries * output_width_of(&options);
    int64_t histories = (options.flags & ATTN_LOCATION_NO_SUM ? 1 : 2) * keys;
    const struct port *key_port = self->keys ? self->keys : self->queries;
    const struct port *value_port = self->values ? self->values : key_port;
    if (self->chosen && trial->scope.table->stored == 0)
        copy_doubles(self->chosen, doubles_of(self->weights->tensor),
                     element_count(self->weights->tensor));
    for (int64_t i = 0; i < (int64_t)self->sizes.batch * self->head_axis; i++) {
        int64_t row = i / self->head_axis, head = i % self->head_axis, item = item_of(self, row);
        int64_t first =
            (item * self->key_head_axis + head / (self->head_axis / self->key_head_axis)) * keys;
        struct attention_item one = {
            .queries = self->queries->values + i * queries * options.query_dim,
            .keys = key_port->values + first * options.key_dim,
            .values = value_port->values + first * options.value_dim,
            .query_count = queries,
            .key_count = keys,
            .length = entry_or(self->lengths, item, keys),
            .mask = self->mask + i * weights,
            .history =
                self->history ? self->history->values + row * histories : new_doubles(histories),
            .chosen = self->chosen ? self->chosen + i * weights : NULL,
            .weights = self->weights->values + i * weights,
        };
        copy_doubles(self->output->values + i * outputs,
                     reference_attention(trial->scope, options, one), outputs);
    }
}

static attn_tensor *draw_array(const struct attention_trial *self, int64_t batch, int64_t heads,
                               int64_t length, int64_t width)
{
    return self->rank == 2   ? RANDOM(length, width)
           : self->rank == 3 ? RANDOM(batch, length, width)
                             : RANDOM(batch, heads, length, width);
}

static struct port *add_keys(struct attention_trial *self, const char *name, int64_t width)
{
    attn_tensor *array =
        draw_array(self, self->item_count, self->key_head_axis, self->sizes.keys, width);
    return add_input(&self->base, name, spoil_padding(array, self->rank - 2, self->lengths));
}

/* Draws a mask with some of the weights' axes broadcast or left out, and fills self->mask. */
static void add_mask(struct attention_trial *self)
{
    const attn_tensor *weights = self->weights->tensor;
    int rank = draw_integer(1, weights->rank), skipped = weights->rank - rank;
    int64_t shape[ATTN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = draw_one_in(4) ? 1 : weights->shape[skipped + axis];
    bool is_bool = draw_one_in(2);
    attn_tensor *mask = new_tensor(is_bool ? ATTN_BOOL : ATTN_FLOAT32, rank, shape);
    /* Long hidden runs empty whole tiles and rows. */
    int run = DRAW_FROM(1, 1, 3, 300);
    bool hidden = false;
    for (int64_t i = 0; i < element_count(mask); i++) {
        hidden = i % run ? hidden : draw_one_in(3);
        set_element(mask, i,
                    is_bool  ? !hidden * DRAW_FROM(1, 2, 255)
                    : hidden ? -INFINITY
                             : draw_real(2));
    }
    attn_tensor whole = *weights;
    whole.type = mask->type;
    whole.data = mask->data;
    for (int axis = 0; axis < whole.rank; axis++)
        whole.strides[axis] =
            axis < skipped || shape[axis - skipped] == 1 ? 0 : mask->strides[axis - skipped];
    for (int64_t i = 0; i < element_count(&whole); i++)
        self->mask[i] = !is_bool ? element(&whole, i) : element(&whole, i) != 0 ? 0 : -INFINITY;
    struct port *port = add_input(&self->base, "mask", mask);
    port->gradient = NULL;
    self->args.mask = port->tensor;
}

static void add_weights(struct attention_trial *self)
{
    struct attention_sizes n = self->sizes;
    attn_tensor *weights = self->options.heads == 1
                               ? draw_array(self, n.batch, n.heads, n.queries, n.keys)
                           : self->rank == 2 ? ZEROS(n.heads, n.queries, n.keys)
                                             : ZEROS(n.batch, n.heads, n.queries, n.keys);
    int64_t count = element_count(weights);
    self->weights = add_output(&self->base, "weights", weights);
    self->weights->optional = true;
    if (!draw_one_in(3))
        self->weights->gradient = NULL;
    if (self->options.mode != ATTN_MODE_SOFT) {
        self->chosen = new_doubles(count);
        expect_hard_weights(&self->base, count);
    }
    self->mask = new_doubles(count);
    if (draw_one_in(2))
        add_mask(self);
    for (int64_t i = 0; i < count && self->args.causal; i++) {
        int64_t last = i / n.keys % n.queries, row = i / n.keys / n.queries / n.heads;
        if (self->args.causal == ATTN_CAUSAL_BOTTOM_RIGHT)
            last += entry_or(self->lengths, item_of(self, row), n.keys) - n.queries;
        if (i % n.keys > last)
            self->mask[i] = -INFINITY;
    }
}

static void add_inputs(struct attention_trial *self, bool is_self, bool shares_values)
{
    struct attention_sizes n = self->sizes;
    struct trial *trial = &self->base;
    self->item_count = n.batch;
    if (self->rank > 2 && !is_self && draw_one_in(3)) {
        self->item_count = draw_integer(1, n.batch + 1);
        if (self->item_count > 1 || draw_one_in(2))
            self->items =
                add_input(trial, "items", draw_integers(n.batch, 0, self->item_count - 1));
    }
    if (draw_one_in(2))
        self->lengths =
            add_input(trial, "key_lengths",
                      draw_integers(self->item_count, n.keys > 50 ? n.keys / 2 : 0, n.keys));
    self->queries = add_input(
        trial, "queries", draw_array(self, n.batch, n.heads, n.queries, self->options.query_dim));
    if (!is_self)
        self->keys = add_keys(self, "keys", self->options.key_dim);
    if (!shares_values)
        self->values = add_keys(self, "values", self->options.value_dim);
    if (n.score == ATTN_SCORE_LOCATION && !draw_one_in(5))
        self->history =
            add_input(trial, "history",
                      RANDOM(n.batch, self->options.flags & ATTN_LOCATION_NO_SUM ? 1 : 2, n.keys));
}

static void add_args(struct attention_trial *self, attn_context *context)
{
    attn_attention_args *args = &self->args;
    args->size = sizeof *args;
    args->seed = (uint64_t)draw_integer(0, 1000);
    args->queries = port_tensor(self->queries);
    args->keys = port_tensor(self->keys);
    args->values = port_tensor(self->values);
    args->items = port_tensor(self->items);
    args->key_lengths = port_tensor(self->lengths);
    args->history = port_tensor(self->history);
    args->output = port_tensor(self->output);
    if (!self->keys || !draw_one_in(3))
        return;
    args->memory = new_memory(context, self->layer, args->keys, args->values, args->key_lengths);
    args->keys = args->values = args->key_lengths = NULL;
    struct port *prepared[] = {self->keys, self->values, self->lengths};
    for (int i = 0; i < COUNT_OF(prepared); i++)
        if (prepared[i])
            prepared[i]->prepared = true;
}

struct trial *attention_trial_of(attn_context *context, struct attention_sizes sizes)
{
    struct attention_trial *self = test_allocate(1, sizeof *self);
    self->base = (struct trial){.forward = forward, .backward = backward, .reference = reference};
    bool is_location = sizes.score == ATTN_SCORE_LOCATION;
    sizes.queries = is_location ? 1 : sizes.queries;
    sizes.heads = is_location ? 1 : sizes.heads;
    self->sizes = sizes;
    self->rank = is_location ? 3 : draw_integer(sizes.batch == 1 ? 2 : 3, 4);
    self->head_axis = self->rank == 4 ? sizes.heads : 1;
    self->key_head_axis = draw_divisor(self->head_axis);
    sizes.heads /= self->head_axis;

    attn_attention_options options = draw_attention_options(sizes);
    bool is_self =
        sizes.queries == sizes.keys && self->key_head_axis == self->head_axis &&
        (projections_of(&options) & ATTN_PROJECT_KEY || options.key_dim == options.query_dim);
    options.key_dim = is_self ? options.query_dim : options.key_dim;
    bool shares_values = draw_one_in(3) && share_values(&options);
    self->options = options;
    if (!projections_of(&options) && draw_one_in(2))
        options.query_dim = options.key_dim = options.value_dim = options.hidden_dim = 0;
    self->layer = new_attention(&options);
    start_trial(&self->base, attn_attention_parameters(self->layer));

    self->args.causal = DRAW_FROM(0, 0, 0, ATTN_CAUSAL_TOP_LEFT, ATTN_CAUSAL_BOTTOM_RIGHT);
    add_inputs(self, is_self, shares_values);
    self->output = add_output(&self->base, "output",
                              draw_array(self, sizes.batch, self->head_axis, sizes.queries,
                                         output_width_of(&self->options)));
    add_weights(self);
    add_args(self, context);
    describe_case("attention of score %d, mode %d, projections %u, rank %d, batch %d on %d, heads "
                  "%d on %d, %d queries, %d keys, width %d, causal %d, scale %g%s%s%s%s%s%s",
                  sizes.score, options.mode, options.projections, self->rank, sizes.batch,
                  self->item_count, self->sizes.heads, options.key_heads * self->key_head_axis,
                  sizes.queries, sizes.keys, sizes.width, self->args.causal, options.scale,
                  is_self ? ", self" : "", shares_values ? ", shared values" : "",
                  self->args.mask ? ", mask" : "", self->lengths ? ", lengths" : "",
                  self->args.memory ? ", memory" : "",
                  self->weights->gradient ? ", weights_gradient" : "");
    return &self->base;
}

struct trial *attention_trial(attn_context *context, enum scale scale)
{
    bool large = scale == LARGE;
    struct attention_sizes sizes;
    sizes.score = draw_integer(ATTN_SCORE_SCALED, ATTN_SCORE_LOCATION);
    sizes.batch = draw_integer(1, 3);
    sizes.heads = large ? draw_integer(1, 2) : DRAW_FROM(1, 1, 2, 3, 4);
    sizes.keys = large ? draw_integer(50, 140) : draw_width(SMALL);
    sizes.queries = !large && draw_one_in(4) ? sizes.keys : draw_integer(1, large ? 40 : 9);
    sizes.width = large ? draw_integer(20, 40) : draw_width(SMALL);
    sizes.value_width = draw_width(scale);
    return attention_trial_of(context, sizes);
}
