#include "text/translator.h"

#include <string.h>

attn_translator *translator_of(const attn_model *model, const char *path)
{
    attn_translator *translator = NULL;
    attn_status status = attn_translator_create(model, &translator);
    for (int side = 0; side < SIDES && status == ATTN_OK; side++) {
        attn_text_results *results = NULL;
        status = attn_text_detokenize(translator, side, NULL, 0, &results);
        attn_text_results_free(results);
    }
    if (status != ATTN_OK)
        die("%s: %s", path, attn_text_last_error());
    return translator;
}

void tokenize(const attn_translator *translator, int side, struct text text, struct ids *ids)
{
    attn_text_results *results = NULL;
    check_text(attn_text_tokenize(translator, side, text.bytes, text.size, NULL, &results));
    attn_text_result result = result_of(results, 0, 0);
    size_t count = (size_t)result.length;
    memcpy(ids_extend(ids, count), result.tokens, count * sizeof *result.tokens);
    attn_text_results_free(results);
}

attn_text_result result_of(const attn_text_results *results, int32_t item, int32_t rank)
{
    attn_text_result result = {.size = sizeof result};
    check_text(attn_text_results_get(results, item, rank, &result));
    return result;
}
