/* A user's program on libattn-text, in C and C++ alike. It reaches SentencePiece and ICU. */
#include <attn/text.h>
#include <stdio.h>

/* A SentencePiece model: five pieces, each with its name and its type. */
static const char tokenizer[] = "\n\t\n\5<unk>\30\2"
                                "\n\10\n\4</s>\30\3"
                                "\n\7\n\3\342\226\201\30\1"
                                "\n\5\n\1a\30\1"
                                "\n\5\n\1b\30\1";

int main(void)
{
    attn_model_options options;
    attn_model *model = NULL;
    attn_translator *translator = NULL;
    attn_text_results *results = NULL;
    attn_text_result result;
    result.size = sizeof result;
    if (attn_model_options_init(&options, sizeof options))
        return 1;
    options.source_vocabulary = options.target_vocabulary = 5;
    options.end_id = 1;
    if (attn_model_create(&options, &model) ||
        attn_model_set_asset(model, "source.tokenizer", tokenizer, sizeof tokenizer - 1) ||
        attn_translator_create(model, &translator) ||
        attn_text_tokenize(translator, ATTN_TEXT_SOURCE, "ab", 2, NULL, &results) ||
        attn_text_results_get(results, 0, 0, &result)) {
        fprintf(stderr, "%s%s\n", attn_last_error(), attn_text_last_error());
        return 1;
    }
    for (int32_t i = 0; i < result.length; i++)
        printf("%s%c", attn_text_piece(translator, ATTN_TEXT_SOURCE, result.tokens[i]),
               i + 1 < result.length ? ' ' : '\n');
    attn_text_results_free(results);
    attn_translator_free(translator);
    attn_model_free(model);
    return 0;
}
