/* Tokenizers from a folder's files: byte-level BPE, and JSON as people have it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "toy.h"

enum {
    SPECIALS = 4,
    FIRST_MERGED = SPECIALS + 256,
    ROWS = FIRST_MERGED + 8
};

static const char merges[] = "#version: 0.2\na a\naa aa\nĠ t\nÃ ©\n";

static void set_text(attn_model *model, const char *asset, const char *text)
{
    ASSERT_OK(attn_model_set_asset(model, asset, text, strlen(text)));
}

static attn_model *family_model(const char *family)
{
    attn_model_options options;
    attn_model *model = NULL;
    ASSERT_OK(attn_model_options_init(&options, sizeof options));
    options.source_vocabulary = options.target_vocabulary = ROWS;
    options.embedding_dim = options.encoder_dim = 2;
    options.end_id = 2;
    ASSERT_OK(attn_model_create(&options, &model));
    set_text(model, "pretrained.family", family);
    return model;
}

/* A byte's id is its value plus SPECIALS. */
static attn_model *byte_level_model(const char *merges_file)
{
    char vocabulary[8192];
    int size = sprintf(vocabulary, "{\"<s>\":0,\"<pad>\":1,\"</s>\":2,\"<unk>\":3");
    for (int byte = 0, moved = 256; byte < 256; byte++) {
        bool stays = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        size +=
            sprintf(vocabulary + size, ",\"\\u%04x\":%d", stays ? byte : moved++, SPECIALS + byte);
    }
    (void)sprintf(vocabulary + size, ",\"aa\":260,\"aaaa\":261,\"Ġt\":262,\"Ã©\":263}");
    attn_model *model = family_model("bart");
    set_text(model, "pretrained.vocab.json", vocabulary);
    set_text(model, "pretrained.merges.txt", merges_file);
    return model;
}

static attn_translator *translator_of(attn_model *model)
{
    attn_translator *translator = toy_translator(model);
    attn_model_free(model); /* The translator retains it. */
    return translator;
}

static void assert_ids(const attn_translator *translator, const char *text, const int32_t *ids,
                       int32_t count)
{
    attn_text_results *results = NULL;
    TEXT_OK(attn_text_tokenize(translator, ATTN_TEXT_SOURCE, text, strlen(text), NULL, &results));
    attn_text_result tokens = result_at(results, 0, 0);
    ck_assert_int_eq(tokens.length, count);
    ck_assert_mem_eq(tokens.tokens, ids, sizeof *ids * (size_t)count);
    attn_text_results_free(results);
}

START_TEST(any_text_survives_bytes_and_back)
{
    attn_translator *translator = translator_of(byte_level_model(merges));
    attn_text_options options;
    TEXT_OK(attn_text_options_init(&options, sizeof options));
    options.flags = ATTN_TEXT_PLAIN;
    draw_seed(1);
    for (int trial = 0; trial < 500; trial++) {
        char text[TOY_TEXT + 2] = "a";
        size_t size = 1 + awkward_text(text + 1);
        text[size++] = '.';
        describe_case("trial %d: %s", trial, text);
        attn_text_results *encoded = NULL;
        attn_text_results *decoded = NULL;
        TEXT_OK(attn_text_tokenize(translator, 0, text, size, &options, &encoded));
        attn_text_result tokens = result_at(encoded, 0, 0);
        TEXT_OK(attn_text_detokenize(translator, 0, tokens.tokens, tokens.length, &decoded));
        attn_text_result back = result_at(decoded, 0, 0);
        ASSERT_THAT(back.text_size == size && !memcmp(back.text, text, size), "%s", back.text);
        assert_spans(tokens.spans, tokens.length, 2, text, size);
        ck_assert_mem_eq(tokens.spans, back.spans, 2 * sizeof(int32_t) * (size_t)back.length);
        attn_text_results_free(encoded);
        attn_text_results_free(decoded);
    }
}
END_TEST

START_TEST(merges_are_read_however_they_were_saved)
{
    const char *files[] = {merges,
                           "\xef\xbb\xbf#version: 0.2\r\na a\r\naa aa\r\nĠ t\r\nÃ ©\r\n\r\n",
                           "a a\naa aa\nĠ t\nÃ ©"};
    const int32_t ids[] = {0, 261, 260, SPECIALS + 'a', 262, 263, 2};
    assert_ids(translator_of(byte_level_model(files[_i])), "aaaaaaa té", ids, COUNT_OF(ids));
}
END_TEST

static double seconds_for_a_word(const attn_translator *translator, size_t size)
{
    char *word = malloc(size);
    ck_assert_ptr_nonnull(word);
    memset(word, 'a', size);
    attn_text_results *results = NULL;
    clock_t start = clock();
    TEXT_OK(attn_text_tokenize(translator, ATTN_TEXT_SOURCE, word, size, NULL, &results));
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    ck_assert_int_eq(result_at(results, 0, 0).length, size / 4 + 2);
    attn_text_results_free(results);
    free(word);
    return seconds;
}

START_TEST(a_long_word_takes_near_linear_time)
{
    attn_translator *translator = translator_of(byte_level_model(merges));
    double shorter = seconds_for_a_word(translator, 4000);
    double longer = seconds_for_a_word(translator, 80000);
    ASSERT_THAT(longer < 100 * shorter + 0.1, "%g s, and then %g s", shorter, longer);
}
END_TEST

static attn_model *unigram_model(void)
{
    attn_model *model = family_model("t5");
    set_text(model, "pretrained.tokenizer.json",
             "{\"pre_tokenizer\": {\"type\": \"Metaspace\", \"replacement\": \"▁\"},"
             " \"model\": {\"unk_id\": 1, \"vocab\": [[\"<pad>\", 0.0], [\"<unk>\", 0.0],"
             " [\"</s>\", 0.0], [\"▁\", -1.25], [\"a\", -1.25], [\"▁a\", -2.75]]}}");
    return model;
}

static const int32_t unigram_ids[] = {3, 4, 2};

START_TEST(numbers_that_only_python_reads_do_no_harm)
{
    attn_model *model = unigram_model();
    set_text(
        model, "pretrained.tokenizer_config.json",
        "\xef\xbb\xbf{\"model_max_length\": 1000000000000000019884624838656, \"a\": [Infinity,"
        " -Infinity, NaN], \"b\": \"\\\"added_tokens_decoder\\\": {\", \"added_tokens_decoder\":"
        " {\"6\": {\"content\": \"Infinity\"}}}");
    attn_translator *translator = translator_of(model);
    assert_ids(translator, "a", unigram_ids, COUNT_OF(unigram_ids));
    assert_ids(translator, "Infinity", (const int32_t[]){6, 2}, 2);
}
END_TEST

START_TEST(bad_files_are_named)
{
    static const struct {
        const char *name, *text;
        attn_status status;
        const char *message;
    } cases[] = {
        {"merges.txt", "a a\naa", ATTN_BAD_FILE, "line 2 is not a pair"},
        {"merges.txt", "a b\n", ATTN_BAD_FILE, "merges.txt makes a token"},
        {"added_tokens.json", "{\"new\": 268}", ATTN_BAD_FILE, "added_tokens.json has a token"},
        {"special_tokens_map.json", "{\"a\": [", ATTN_BAD_FILE, "special_tokens_map.json"},
        {"tokenizer_config.json", "{\"tokenizer_class\": \"BertTokenizerFast\"}", ATTN_UNSUPPORTED,
         "'BertTokenizer'"},
        {"tokenizer.json", "{\"model\": {\"type\": \"WordPiece\"}}", ATTN_UNSUPPORTED, "WordPiece"},
        {"tokenizer.json", "{\"model\": {\"merges\": [], \"dropout\": 0.1}}", ATTN_UNSUPPORTED,
         "dropout"},
        {"tokenizer.json",
         "{\"model\": {\"merges\": [], \"vocab\": {}}, \"normalizer\": {\"type\": \"NFC\"}}",
         ATTN_UNSUPPORTED, "'NFC'"},
        {"tokenizer.json",
         "{\"model\": {\"merges\": [], \"vocab\": {}}, \"pre_tokenizer\": {\"type\": \"Split\"}}",
         ATTN_UNSUPPORTED, "'Split'"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        describe_case("%s", cases[i].message);
        attn_model *model = byte_level_model(merges);
        attn_translator *translator = NULL;
        char asset[64];
        (void)snprintf(asset, sizeof asset, "pretrained.%s", cases[i].name);
        set_text(model, asset, cases[i].text);
        ASSERT_TEXT(attn_translator_create(model, &translator), cases[i].status, cases[i].message);
        attn_model_free(model);
    }
}
END_TEST

void add_tests(void)
{
    add_test(any_text_survives_bytes_and_back);
    add_loop_test(merges_are_read_however_they_were_saved, 3);
    add_test(a_long_word_takes_near_linear_time);
    add_test(numbers_that_only_python_reads_do_no_harm);
    add_test(bad_files_are_named);
}
