/* English words to katakana, with a model-c2k*.safetensors file of the PyPI package e2k.
 *
 *   e2k [-b BEAM] [-n WORDS_AT_A_TIME] [-s SCALE_OF_THE_SCORES] MODEL < words
 *
 * Its decoder has two GRUs with separate states, which no wiring of attn_decoder has, so the step
 * is composed here and attn_search drives it:
 *
 *   s = first(embed(token), s);  c = attend(s);  t = second([s; c], t);  logits = output(t)
 */
#include <attn/attn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HEADS = 4,
    START = 1,
    END = 2,
    MAX_SYMBOLS = 256,
    MAX_LETTERS = 128, /* Of a word, with its start and end. */
    MAX_KANA = 16,
    MAX_ROWS = 1024 /* Words at a time, times the beam. */
};

struct alphabet {
    int32_t count;
    const char *symbols[MAX_SYMBOLS];
};

struct model {
    int32_t width;
    struct alphabet letters, kana;
    attn_embedding *letter_vectors, *kana_vectors;
    attn_encoder *encoder;
    attn_linear *annotate, *output;
    attn_cell *first, *second;
    attn_attention *attention;
};

struct words {
    int32_t count, longest;
    int32_t lengths[MAX_ROWS];
    int32_t ids[MAX_ROWS][MAX_LETTERS];
};

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "e2k: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(attn_status status)
{
    if (status != ATTN_OK)
        fail(attn_last_error());
}

/* A new array of zeros, [rows, steps, width], or without steps [rows, width]. Free its data. */
static attn_tensor zeros(int64_t rows, int64_t steps, int64_t width)
{
    attn_tensor view;
    if (steps)
        attn_tensor_3d(&view, ATTN_FLOAT32, NULL, rows, steps, width);
    else
        attn_tensor_2d(&view, ATTN_FLOAT32, NULL, rows, width);
    view.data = calloc(rows * view.strides[0], sizeof(float));
    if (!view.data)
        fail("out of memory");
    return view;
}

/* The metadata lists the symbols with a NUL between them. They last as long as the file. */
static void read_alphabet(const attn_file *file, const char *key, struct alphabet *alphabet)
{
    size_t size;
    const char *text = attn_file_metadata(file, key, &size);
    if (!text)
        fail("the file has no tables of symbols, so it is not a model of e2k");
    for (size_t at = 0; at < size && alphabet->count < MAX_SYMBOLS; at += strlen(text + at) + 1)
        alphabet->symbols[alphabet->count++] = text + at;
}

static attn_embedding *load_embedding(const attn_file *file, const char *prefix, int32_t vocabulary,
                                      int32_t dim)
{
    attn_embedding *layer;
    attn_embedding_options options;
    check(attn_embedding_options_init(&options, sizeof options));
    options.vocabulary = vocabulary;
    options.dim = dim;
    check(attn_embedding_create(&options, &layer));
    check(attn_parameters_load(attn_embedding_parameters(layer), file, prefix, 0));
    return layer;
}

static attn_encoder *load_encoder(const attn_file *file, const char *prefix, int32_t width)
{
    attn_encoder *layer;
    attn_encoder_options options;
    check(attn_encoder_options_init(&options, sizeof options));
    options.flags = ATTN_ENCODER_BIDIRECTIONAL;
    options.input_dim = options.hidden_dim = width;
    check(attn_encoder_create(&options, &layer));
    check(attn_parameters_load(attn_encoder_parameters(layer), file, prefix, 0));
    return layer;
}

static attn_linear *load_linear(const attn_file *file, const char *prefix, int32_t input_dim,
                                int32_t output_dim, int32_t activation)
{
    attn_linear *layer;
    attn_linear_options options;
    check(attn_linear_options_init(&options, sizeof options));
    options.input_dim = input_dim;
    options.output_dim = output_dim;
    options.activation = activation;
    check(attn_linear_create(&options, &layer));
    check(attn_parameters_load(attn_linear_parameters(layer), file, prefix, 0));
    return layer;
}

static attn_cell *load_gru(const attn_file *file, const char *prefix, int32_t input_dim,
                           int32_t hidden_dim)
{
    attn_cell *layer;
    attn_cell_options options;
    check(attn_cell_options_init(&options, sizeof options));
    options.input_dim = input_dim;
    options.hidden_dim = hidden_dim;
    check(attn_cell_create(&options, &layer));
    check(attn_parameters_load(attn_cell_parameters(layer), file, prefix, 0));
    return layer;
}

/* torch.nn.MultiheadAttention: all four projections, each with a bias. */
static attn_attention *load_attention(const attn_file *file, const char *prefix, int32_t width,
                                      float scale)
{
    attn_attention *layer;
    attn_attention_options options;
    check(attn_attention_options_init(&options, sizeof options));
    options.projections = options.biases =
        ATTN_PROJECT_QUERY | ATTN_PROJECT_KEY | ATTN_PROJECT_VALUE | ATTN_PROJECT_OUTPUT;
    options.query_dim = width;
    options.heads = HEADS;
    options.scale = scale;
    check(attn_attention_create(&options, &layer));
    check(attn_parameters_load(attn_attention_parameters(layer), file, prefix, 0));
    return layer;
}

static void load_model(const attn_file *file, float scale, struct model *model)
{
    attn_tensor stored;
    check(attn_file_describe(file, "e_emb.weight", &stored));
    int32_t width = model->width = (int32_t)stored.shape[1];
    read_alphabet(file, "in_table", &model->letters);
    read_alphabet(file, "out_table", &model->kana);
    model->letter_vectors = load_embedding(file, "e_emb.", model->letters.count, width);
    model->encoder = load_encoder(file, "encoder.", width);
    model->annotate = load_linear(file, "encoder_fc.0.", 2 * width, width, ATTN_ACTIVATION_TANH);
    model->kana_vectors = load_embedding(file, "k_emb.", model->kana.count, width);
    model->first = load_gru(file, "pre_decoder.", width, width);
    model->attention = load_attention(file, "attn.", width, scale);
    model->second = load_gru(file, "post_decoder.", 2 * width, width);
    model->output = load_linear(file, "fc.", width, model->kana.count, ATTN_ACTIVATION_NONE);
}

static void free_model(struct model *model)
{
    attn_embedding_free(model->letter_vectors);
    attn_encoder_free(model->encoder);
    attn_linear_free(model->annotate);
    attn_embedding_free(model->kana_vectors);
    attn_cell_free(model->first);
    attn_attention_free(model->attention);
    attn_cell_free(model->second);
    attn_linear_free(model->output);
}

static int32_t find(const struct alphabet *alphabet, const char *symbol)
{
    int32_t id = alphabet->count - 1;
    while (id >= 0 && strcmp(alphabet->symbols[id], symbol) != 0)
        id--;
    return id;
}

/* Reads up to `limit` lines. Like the package, it drops the characters that the model lacks. */
static int32_t read_words(const struct alphabet *letters, int32_t limit, struct words *words)
{
    int c;
    words->count = words->longest = 0;
    while (words->count < limit && (c = getchar()) != EOF) {
        int32_t *ids = words->ids[words->count], length = 0;
        ids[length++] = START;
        for (; c != '\n' && c != EOF; c = getchar()) {
            char lower[] = {(char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c), 0};
            int32_t id = find(letters, lower);
            if (id >= 0)
                ids[length++] = id;
            if (length == MAX_LETTERS)
                fail("a line is too long for a word");
        }
        ids[length++] = END;
        words->lengths[words->count++] = length;
        words->longest = length > words->longest ? length : words->longest;
    }
    return words->count;
}

static attn_memory *encode(attn_context *context, const struct model *model,
                           const struct words *words)
{
    attn_tensor ids, lengths;
    attn_tensor_1d(&lengths, ATTN_INT32, words->lengths, words->count);
    attn_tensor_2d(&ids, ATTN_INT32, words->ids, words->count, MAX_LETTERS);
    ids.shape[1] = words->longest;
    attn_tensor vectors = zeros(words->count, words->longest, model->width);
    attn_tensor states = zeros(words->count, words->longest, 2 * (int64_t)model->width);
    attn_recurrent_args args = {
        .size = sizeof args, .input = &vectors, .lengths = &lengths, .output = &states};

    attn_memory *memory;
    check(attn_embedding_forward(context, model->letter_vectors, &ids, &vectors));
    check(attn_encoder_forward(context, model->encoder, &args));
    check(attn_linear_forward(context, model->annotate, &states, &vectors, NULL));
    check(attn_memory_create(context, model->attention, &vectors, NULL, &lengths, &memory));
    free(vectors.data);
    free(states.data);
    return memory;
}

/* A view of some columns of a matrix's first rows. */
static attn_tensor columns(attn_tensor matrix, int64_t rows, int64_t first, int64_t count)
{
    matrix.data = (float *)matrix.data + first;
    matrix.shape[0] = rows;
    matrix.shape[1] = count;
    return matrix;
}

/* A matrix as [rows, 1, width]: one query for each row. */
static attn_tensor one_step(attn_tensor matrix)
{
    attn_tensor view;
    attn_tensor_3d(&view, ATTN_FLOAT32, matrix.data, matrix.shape[0], 1, matrix.shape[1]);
    view.strides[0] = matrix.strides[0];
    return view;
}

static void advance(attn_context *context, const attn_cell *cell, const attn_tensor *input,
                    const attn_tensor *state)
{
    attn_recurrent_args args = {
        .size = sizeof args, .input = input, .hidden = state, .next_hidden = state};
    check(attn_cell_forward(context, cell, &args));
}

/* A row of `state` is [y, s, c, t, logits], so that [s; c] is a view and needs no copy. */
static void step(attn_context *context, const struct model *model, const attn_memory *memory,
                 attn_search *search, attn_tensor state)
{
    int64_t rows = attn_search_rows(search), width = model->width;
    attn_tensor y = columns(state, rows, 0, width);
    attn_tensor s = columns(state, rows, width, width);
    attn_tensor s_and_c = columns(state, rows, width, 2 * width);
    attn_tensor t = columns(state, rows, 3 * width, width);
    attn_tensor logits = columns(state, rows, 4 * width, model->kana.count);
    attn_tensor query = one_step(s), c = one_step(columns(state, rows, 2 * width, width));
    attn_tensor tokens, items;
    attn_tensor_1d(&tokens, ATTN_INT32, attn_search_tokens(search), rows);
    attn_tensor_1d(&items, ATTN_INT32, attn_search_items(search), rows);
    attn_attention_args attend = {
        .size = sizeof attend, .queries = &query, .memory = memory, .items = &items, .output = &c};
    attn_search_args scores = {
        .size = sizeof scores, .flags = ATTN_SCORES_ARE_LOGITS, .scores = &logits};

    check(attn_embedding_forward(context, model->kana_vectors, &tokens, &y));
    advance(context, model->first, &y, &s);
    check(attn_attention_forward(context, model->attention, &attend));
    advance(context, model->second, &s_and_c, &t);
    check(attn_linear_forward(context, model->output, &t, &logits, NULL));
    check(attn_search_advance(context, search, &scores));
}

static attn_hypotheses *decode(attn_context *context, const struct model *model,
                               const attn_memory *memory, int32_t beam)
{
    attn_search *search;
    attn_search_options options;
    check(attn_search_options_init(&options, sizeof options));
    options.beam = beam;
    options.start_id = START;
    options.end_id = END;
    options.max_length = MAX_KANA;
    int64_t items = attn_memory_items(memory), row = 4 * (int64_t)model->width + model->kana.count;
    check(attn_search_create(&options, (int32_t)items, model->kana.count, &search));

    attn_tensor state = zeros(items * beam, 0, row), before = zeros(items * beam, 0, row);
    while (attn_search_rows(search) > 0) {
        const int32_t *parents = attn_search_parents(search);
        for (int32_t i = 0; i < attn_search_rows(search); i++)
            memcpy((float *)state.data + i * row, (float *)before.data + parents[i] * row,
                   row * sizeof(float));
        step(context, model, memory, search, state);
        attn_tensor spare = before;
        before = state;
        state = spare;
    }
    attn_hypotheses *found;
    check(attn_search_finish(search, &found));
    attn_search_free(search);
    free(state.data);
    free(before.data);
    return found;
}

static void print(const attn_hypotheses *found, const struct alphabet *kana)
{
    for (int32_t item = 0; item < attn_hypotheses_items(found); item++) {
        attn_hypothesis best = {.size = sizeof best};
        check(attn_hypotheses_get(found, item, 0, &best));
        for (int32_t i = 0; i < best.length && best.tokens[i] != END; i++)
            fputs(kana->symbols[best.tokens[i]], stdout);
        putchar('\n');
    }
    if (fflush(stdout) != 0)
        fail("the output could not be written");
}

int main(int argc, char **argv)
{
    const char *usage = "usage: e2k [-b BEAM] [-n WORDS_AT_A_TIME] [-s SCALE] MODEL < words";
    long beam = 1, batch = 1;
    float scale = NAN; /* The default: 1 / sqrt(a head's width). */
    for (int option; (option = getopt(argc, argv, "b:n:s:")) != -1;) {
        char *end = NULL;
        if (option == 'b' || option == 'n')
            *(option == 'b' ? &beam : &batch) = strtol(optarg, &end, 10);
        else if (option == 's')
            scale = strtof(optarg, &end);
        if (!end || end == optarg || *end)
            fail(usage);
    }
    if (optind != argc - 1)
        fail(usage);
    if (beam < 1 || batch < 1 || batch > MAX_ROWS / beam)
        fail("-b and -n must be positive, and their product at most 1024");

    static struct model model;
    static struct words words;
    attn_file *file;
    attn_context *context;
    check(attn_file_open(argv[optind], &file));
    load_model(file, scale, &model);
    check(attn_context_create(NULL, &context));
    while (read_words(&model.letters, (int32_t)batch, &words) > 0) {
        attn_memory *memory = encode(context, &model, &words);
        attn_hypotheses *found = decode(context, &model, memory, (int32_t)beam);
        print(found, &model.kana);
        attn_hypotheses_free(found);
        attn_memory_free(memory);
    }
    attn_context_free(context);
    free_model(&model);
    attn_file_free(file);
    return EXIT_SUCCESS;
}
