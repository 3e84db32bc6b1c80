#include "toy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "learn/learn.h"

enum {
    LONGEST = 16, /* In tokens. */
    UPDATES = 300
};

void assert_text(const char *file, int line, attn_status actual, attn_status expected,
                 const char *text)
{
    if (actual != expected || (actual != ATTN_OK && !strstr(attn_text_last_error(), text)))
        fail_at(file, line, "%s: %s", attn_status_name(actual), attn_text_last_error());
}

void toy_sentence(int number, int side, char text[TOY_TEXT])
{
    static const char *const subjects[2][4] = {{"Dogs", "Cats", "Birds", "Men"},
                                               {"Chiens", "Chats", "Oiseaux", "Hommes"}};
    static const char *const verbs[2][3] = {{"see", "want", "eat"},
                                            {"voient", "désirent", "mangent"}};
    static const char *const objects[2][4] = {{"bread", "water", "fish", "rice"},
                                              {"pain", "eau", "poisson", "riz"}};
    (void)snprintf(text, TOY_TEXT, "%s %s %s.", subjects[side][number % 4],
                   verbs[side][number / 4 % 3], objects[side][number / 12]);
}

static struct learnt_tokenizer learn(int side, const char *kind, bool has_rules)
{
    char *all = test_allocate(TOY_SENTENCES, TOY_TEXT);
    size_t size = 0;
    for (int i = 0; i < TOY_SENTENCES; i++) {
        toy_sentence(i, side, all + size);
        size += strlen(all + size);
        all[size++] = '\n';
    }
    struct tokenizer_recipe recipe = {kind, 400, 0, has_rules};
    struct learnt_tokenizer learnt;
    attn_status status = learn_tokenizer(all, size, &recipe, &learnt);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    if (status != ATTN_OK && !has_rules && strstr(learn_error(), "Blob for normalization rule"))
        SKIP("this SentencePiece cannot read its NFKC table on a big-endian processor");
#endif
    ASSERT_THAT(status == ATTN_OK, "%s", learn_error());
    at_test_end(free, learnt.bytes);
    return learnt;
}

static void add_rules(attn_model *model)
{
    struct survey *survey = NULL;
    ASSERT_OK(survey_create(&survey));
    for (int i = 0; i < TOY_SENTENCES; i++) {
        char source[TOY_TEXT];
        char target[TOY_TEXT];
        toy_sentence(i, 0, source);
        toy_sentence(i, 1, target);
        ASSERT_OK(survey_add(survey, source, strlen(source), target, strlen(target)));
    }
    struct rule_settings settings = {
        .is_rewritten = true, .is_lossless = {true, true}, .source_end = -1};
    ASSERT_OK(store_rules(model, survey, &settings));
    ASSERT_OK(raise_length_limit(model, (struct length_limit){12, 3}));
    survey_free(survey);
}

static void free_model(void *model)
{
    attn_model_free(model);
}

attn_model *toy_model(const char *kind, bool has_rules)
{
    struct learnt_tokenizer source = learn(0, kind, has_rules);
    struct learnt_tokenizer target = learn(1, kind, has_rules);
    attn_model_options options;
    ASSERT_OK(attn_model_options_init(&options, sizeof options));
    options.source_vocabulary = source.tokens;
    options.target_vocabulary = target.tokens;
    options.embedding_dim = options.encoder_dim = options.readout_dim = 16;
    attn_model *model = NULL;
    ASSERT_OK(attn_model_create(&options, &model));
    at_test_end(free_model, model);
    ASSERT_OK(attn_parameters_initialize(attn_model_parameters(model), ATTN_INITIALIZE_UNIFORM, 1));
    ASSERT_OK(attn_model_set_asset(model, "source.tokenizer", source.bytes, source.size));
    ASSERT_OK(attn_model_set_asset(model, "target.tokenizer", target.bytes, target.size));
    if (has_rules)
        add_rules(model);
    return model;
}

static void train(attn_model *model)
{
    attn_translator *translator = toy_translator(model);
    int32_t ids[2][TOY_SENTENCES][LONGEST] = {0};
    int32_t lengths[2][TOY_SENTENCES];
    attn_tensor views[2][2];
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < TOY_SENTENCES; i++) {
            char text[TOY_TEXT];
            attn_text_results *results = NULL;
            toy_sentence(i, side, text);
            TEXT_OK(attn_text_tokenize(translator, side, text, strlen(text), NULL, &results));
            attn_text_result tokens = result_at(results, 0, 0);
            ASSERT_THAT(tokens.length <= LONGEST, "%d tokens", tokens.length);
            lengths[side][i] = tokens.length;
            memcpy(ids[side][i], tokens.tokens, (size_t)tokens.length * sizeof(int32_t));
            attn_text_results_free(results);
        }
        attn_tensor_2d(&views[side][0], ATTN_INT32, ids[side], TOY_SENTENCES, LONGEST);
        attn_tensor_1d(&views[side][1], ATTN_INT32, lengths[side], TOY_SENTENCES);
    }
    attn_batch batch = {.size = sizeof batch,
                        .source = &views[0][0],
                        .source_lengths = &views[0][1],
                        .target = &views[1][0],
                        .target_lengths = &views[1][1]};
    attn_trainer_options options;
    ASSERT_OK(attn_trainer_options_init(&options, sizeof options));
    options.learning_rate = 0.01F;
    attn_trainer *trainer = NULL;
    ASSERT_OK(attn_trainer_create(model, &options, &trainer));
    attn_context *context = toy_context();
    for (int i = 0; i < UPDATES; i++)
        ASSERT_OK(attn_trainer_step(context, trainer, &batch, NULL));
    attn_trainer_free(trainer);
}

static attn_model *trained;

static void free_trained(void)
{
    attn_model_free(trained);
}

const attn_model *toy_trained(void)
{
    if (trained)
        return trained;
    (void)atexit(free_trained);
    const char *path = getenv("ATTN_TEST_TOY");
    if (!path || attn_model_load(path, &trained) != ATTN_OK) {
        trained = attn_model_retain(toy_model("bpe", true));
        train(trained);
        if (path)
            ASSERT_OK(attn_model_save(trained, path));
    }
    return trained;
}

static void free_translator(void *translator)
{
    attn_translator_free(translator);
}

attn_translator *toy_translator(const attn_model *model)
{
    attn_translator *translator = NULL;
    TEXT_OK(attn_translator_create(model, &translator));
    at_test_end(free_translator, translator);
    return translator;
}

static void free_context(void *context)
{
    attn_context_free(context);
}

attn_context *toy_context(void)
{
    attn_context_options options = {sizeof options, 1, ATTN_GEMM_DETERMINISTIC};
    attn_context *context = NULL;
    ASSERT_OK(attn_context_create(&options, &context));
    at_test_end(free_context, context);
    return context;
}

static size_t put_utf8(uint32_t code, char *text)
{
    static const uint32_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1 + (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3f));
    text[0] = (char)(lead[size] | code);
    return size;
}

size_t awkward_text(char text[TOY_TEXT])
{
    /* clang-format off */
    static const char *const parts[] = {
        " ", " ", " ", " ", "Dogs", "eat", "rice", "Cats see fish. ", "MEN WANT WATER", ".", "! ",
        "\t", "\n", "\v", "\xc2\x85", "\u00a0", "\u2028", "\u2029", "\ufeff", "\u200b", "\u200c",
        "\u200d", "\u200f", "\u00ad", "\x01", "\u2581", "\u2585", "\ufffd", "<unk>", "<s>", "</s>",
        "<pad>", "<0x41>", "<", ">", "<b>", "</b>", "{count}", "%s", "a@b.org", "http://a.b/c",
        "(", ")", "\"", "\u2019", "e\u0301", "\u0301", "\u0323", "\u212b", "\u1112\u1161\u11ab",
        "\u0958", "\ufb01", "10\u2076", "\u00bd", "\uff0c", "\uff76\uff9e", "\u4f60\u597d\u3002",
        "\u0418\u0432\u0430\u043d", "\U0001f469\u200d\U0001f4bb", "1\ufe0f\u20e3",
    };
    /* clang-format on */
    size_t size = 0;
    for (int count = draw_integer(0, 15); count > 0; count--) {
        uint32_t code = (uint32_t)draw_integer(0, DRAW_FROM(0x7f, 0x7ff, 0xffff, 0x10ffff));
        if (draw_one_in(6) && (code < 0xd800 || code > 0xdfff))
            size += put_utf8(code, text + size);
        else
            size += (size_t)sprintf(text + size, "%s", parts[draw_integer(0, COUNT_OF(parts) - 1)]);
    }
    text[size] = '\0';
    return size;
}

attn_text_result result_at(const attn_text_results *results, int32_t item, int32_t rank)
{
    attn_text_result result = {.size = sizeof result};
    TEXT_OK(attn_text_results_get(results, item, rank, &result));
    return result;
}

void assert_spans(const int32_t *rows, int32_t count, int32_t width, const char *text, size_t size)
{
    int32_t last = 0;
    for (int32_t i = 0; i < 2 * count; i++) {
        int32_t offset = rows[i / 2 * width + i % 2];
        ASSERT_THAT(offset >= last && (size_t)offset <= size, "span %d has %d after %d", i / 2,
                    offset, last);
        ASSERT_THAT((size_t)offset == size || (text[offset] & 0xc0) != 0x80,
                    "span %d cuts a character", i / 2);
        last = offset;
    }
}

bool span_is(const char *text, const int32_t span[2], const char *expected)
{
    size_t size = (size_t)(span[1] - span[0]);
    return size == strlen(expected) && memcmp(text + span[0], expected, size) == 0;
}
