#include "host/toy_speech.h"

#include <stdio.h>
#include <string.h>

#include "support/handles.h"

/* A byte's id is its value. */
enum token {
    SPACE_Y = 256,
    END,
    START,
    ENGLISH,
    FRENCH,
    TRANSLATE,
    TRANSCRIBE,
    PREVIOUS,
    NO_SPEECH,
    NO_TIMES,
    TIME_ZERO,
    TWO_SECONDS = TIME_ZERO + 100,
    VOCABULARY,
    WIDTH = 16
};

static void set_text(attn_model *model, const char *asset, const char *text)
{
    ASSERT_OK(attn_model_set_asset(model, asset, text, strlen(text)));
}

static void add_tokenizer(attn_model *model)
{
    static const char *const controls[] = {"endoftext",   "startoftranscript", "en",
                                           "fr",          "translate",         "transcribe",
                                           "startofprev", "nospeech",          "notimestamps"};
    char *text = test_allocate(1, 8192), *end = stpcpy(text, "{\"added_tokens\":[");
    for (int i = 0; i < COUNT_OF(controls); i++)
        end += sprintf(end, "%s{\"id\":%d,\"content\":\"<|%s|>\",\"special\":true}", i ? "," : "",
                       END + i, controls[i]);
    end = stpcpy(end, "],\"pre_tokenizer\":{\"type\":\"ByteLevel\",\"add_prefix_space\":false},"
                      "\"model\":{\"merges\":[\"Ġ y\"],\"vocab\":{");
    for (int byte = 0, moved = 256; byte < 256; byte++) {
        bool stays = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        end += sprintf(end, "\"\\u%04x\":%d,", stays ? byte : moved++, byte);
    }
    (void)sprintf(end, "\"Ġy\":%d}}}", SPACE_Y);
    set_text(model, "pretrained.tokenizer.json", text);
    set_text(model, "pretrained.family", "whisper");
}

/* Each token has a dimension, which is so large that the layers hardly matter, and which the output
 * layer reads as a vote for the next token. */
static void teach(attn_model *model)
{
    static const int32_t pairs[][2] = {{START, FRENCH},   {TRANSCRIBE, TIME_ZERO},
                                       {TIME_ZERO, ' '},  {' ', 'H'},
                                       {'H', 'i'},        {'i', ','},
                                       {',', SPACE_Y},    {SPACE_Y, 'o'},
                                       {'o', '.'},        {'.', TWO_SECONDS},
                                       {TWO_SECONDS, END}};
    attn_tensor *embedding = ZEROS(VOCABULARY, WIDTH), *output = ZEROS(VOCABULARY, WIDTH);
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        set_element(embedding, pairs[i][0] * WIDTH + i, 1000);
        set_element(output, pairs[i][1] * WIDTH + i, 5);
    }
    attn_parameters *parameters = attn_model_parameters(model);
    ASSERT_OK(attn_parameters_set(parameters, "decoder.embedding.weight", embedding));
    ASSERT_OK(attn_parameters_set(parameters, "decoder.output.weight", output));
    ASSERT_OK(attn_parameters_set(parameters, "decoder.norm.weight", fill(ZEROS(WIDTH), 1)));
    ASSERT_OK(attn_parameters_set(parameters, "decoder.norm.bias", ZEROS(WIDTH)));
}

attn_model *toy_speech_model(void)
{
    DEFAULTS(model, options);
    options.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    options.flags = ATTN_MODEL_NO_OUTPUT_BIAS;
    options.score = ATTN_SCORE_SCALED;
    options.positions = ATTN_POSITIONS_LEARNED;
    options.max_positions = 448;
    options.source_vocabulary = options.target_vocabulary = VOCABULARY;
    options.embedding_dim = options.feed_forward_dim = WIDTH;
    options.encoder_layers = options.decoder_layers = options.heads = 1;
    options.mel_bins = 4;
    options.start_id = START;
    options.end_id = END;
    draw_seed(0);
    attn_model *model = new_model(&options);
    teach(model);
    add_tokenizer(model);
    char settings[128];
    (void)snprintf(settings, sizeof settings,
                   "{\"is_multilingual\":true,\"length_penalty\":1.5,"
                   "\"no_timestamps_token_id\":%d}",
                   NO_TIMES);
    set_text(model, "search.settings", settings);
    return model;
}
