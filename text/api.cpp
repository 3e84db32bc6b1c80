// The exported functions. Each checks its pointers, and lets no exception out.
#include "base/structs.h"
#include "run/call.h"
#include "run/lead.h"
#include "run/request.h"
#include "tokens/cleanup.h"

using namespace attn;

// The caller may be inside a callback of other work, whose end is not this call's.
template <typename Work> static attn_status with(const attn_translator *translator, Work work)
{
    Unwatched apart;
    return guarded([&] {
        require(translator, "translator: must not be NULL");
        work();
    });
}

// Runs `make`, and hands over the results that it returns.
template <typename Make>
static attn_status give_results(const attn_translator *translator, attn_text_results **results,
                                Make make)
{
    return with(translator, [&] {
        require(results, "results: must not be NULL");
        *results = std::make_unique<attn_text_results>(make()).release();
    });
}

static attn_text_results single(Result result)
{
    attn_text_results results;
    results.items.emplace_back().push_back(std::move(result));
    return results;
}

const char *attn_text_last_error(void)
{
    return last_message();
}

attn_status attn_translator_load(const char *path, attn_translator **translator)
{
    Unwatched apart;
    return guarded([&] {
        require(translator, "translator: must not be NULL");
        attn_model *loaded = nullptr;
        check(attn_model_load(path, &loaded));
        Model model(loaded, attn_model_free);
        try {
            *translator = std::make_unique<attn_translator>(loaded).release();
        } catch (const Failure &failure) {
            throw Failure(failure.status, path + std::string(": ") + failure.what());
        }
    });
}

attn_status attn_translator_create(const attn_model *model, attn_translator **translator)
{
    Unwatched apart;
    return guarded([&] {
        require(translator, "translator: must not be NULL");
        *translator = std::make_unique<attn_translator>(model).release();
    });
}

void attn_translator_free(attn_translator *translator)
{
    Release()(translator);
}

attn_status attn_text_options_init(attn_text_options *options, size_t size)
{
    return guarded([&] { write_struct(options, size, default_options(), "options"); });
}

attn_status attn_text_search_options(const attn_translator *translator,
                                     attn_search_options *options, size_t size)
{
    return with(translator, [&] { write_struct(options, size, unset_search(), "options"); });
}

attn_status attn_text_resolve_search(const attn_translator *translator,
                                     const attn_text_options *options, attn_search_options *search)
{
    return with(translator, [&] {
        require(search, "search: must not be NULL");
        attn_search_options known = read_struct(search, unset_search(), "search");
        const Settings settings(*translator, options);
        resolve(known, *translator, settings);
        if (known.start_id < 0)
            known.start_id = Lead(*translator, settings).start_id();
        write_struct(search, search->size, known, "search");
    });
}

attn_status attn_text_generates(const attn_translator *translator, const attn_text_options *options,
                                int32_t *generates)
{
    return with(translator, [&] {
        require(generates, "generates: must not be NULL");
        *generates = Settings(*translator, options).generates;
    });
}

const char *attn_text_language(const attn_translator *translator, int32_t side, int32_t index)
{
    if (!translator || (side != ATTN_TEXT_SOURCE && side != ATTN_TEXT_TARGET))
        return nullptr;
    const std::vector<Language> &languages = translator->pretrained.languages[side];
    bool exists = index >= 0 && static_cast<size_t>(index) < languages.size();
    return exists ? languages[index].code.c_str() : nullptr;
}

attn_status attn_text_submit(attn_engine *engine, const attn_translator *translator,
                             const attn_text_request *request, int64_t *id)
{
    return with(translator, [&] {
        require(engine && request, "engine and request: must not be NULL");
        require(attn_engine_model(engine) == translator->model.get(),
                "engine: its model is not the translator's");
        attn_text_request known = read_struct(request, attn_text_request{}, "request");
        require(!known.flags, "request: no flags are defined");
        require(known.done, "done: must not be NULL");
        require(known.source || !known.source_size, "source: must not be NULL");
        require(known.target || !known.target_size, "target: must not be NULL");
        require(std::max(known.source_size, known.target_size) < size_t{256} << 20,
                "source and target: must be shorter than 256 MiB");
        Settings settings(*translator, known.options);
        require_runnable(*translator, settings);
        auto plan = std::make_shared<const Plan>(*translator, settings, 1, known.target_size);
        int64_t number = submit(engine, std::move(plan), known, -1);
        if (id)
            *id = number;
    });
}

attn_status attn_text_translate(attn_context *context, const attn_translator *translator,
                                const attn_texts *texts, const attn_text_options *options,
                                attn_text_results **results)
{
    return give_results(translator, results,
                        [&] { return translate(Call(context, *translator, texts, options)); });
}

attn_status attn_text_score(attn_context *context, const attn_translator *translator,
                            const attn_texts *texts, const attn_text_options *options,
                            attn_text_results **results)
{
    return give_results(translator, results,
                        [&] { return score(Call(context, *translator, texts, options)); });
}

attn_status attn_text_align(attn_context *context, const attn_translator *translator,
                            const attn_translator *reverse, const attn_texts *texts,
                            const attn_text_options *options, attn_text_results **results)
{
    return give_results(translator, results,
                        [&] { return align(Call(context, *translator, texts, options), reverse); });
}

attn_status attn_text_tokenize(const attn_translator *translator, int32_t side, const char *text,
                               size_t size, const attn_text_options *options,
                               attn_text_results **results)
{
    return give_results(translator, results, [&] {
        require(text || !size, "text: must not be NULL");
        (void)translator->tokenizer(side);
        const Settings settings(*translator, options);
        const Timer timer(settings.timeout);
        require_text({text, size}, "text");
        return single(tokenize(*translator, side, {text, size}, settings));
    });
}

attn_status attn_text_detokenize(const attn_translator *translator, int32_t side,
                                 const int32_t *tokens, int32_t count, attn_text_results **results)
{
    return give_results(translator, results, [&] {
        require(count >= 0 && (tokens || !count), "tokens: must be an array of `count` ids");
        const Tokenizer &tokenizer = translator->tokenizer(side);
        for (int32_t i = 0; i < count; i++)
            if (tokens[i] < 0 || tokens[i] >= tokenizer.size())
                throw Failure(ATTN_INVALID_ARGUMENT, "tokens: token id " +
                                                         std::to_string(tokens[i]) +
                                                         " is outside the vocabulary of " +
                                                         std::to_string(tokenizer.size()));
        Result result;
        bool generates = Settings(*translator, nullptr).generates;
        tokenizer.spell(result.target, tokens, count, false, generates);
        if (generates && translator->pretrained.cleans_up)
            erase_bytes(result.target, result.carried, needless_spaces(result.target.text));
        if (std::count(tokens, tokens + count, tokenizer.unknown_id()))
            result.flags = ATTN_TEXT_UNKNOWN;
        return single(std::move(result));
    });
}

const char *attn_text_piece(const attn_translator *translator, int32_t side, int32_t token)
{
    if (!translator || (side != ATTN_TEXT_SOURCE && side != ATTN_TEXT_TARGET))
        return nullptr;
    const Tokenizer *tokenizer = translator->pretrained.tokenizers[side].get();
    bool exists = tokenizer && token >= 0 && token < tokenizer->size();
    return exists ? tokenizer->name(token).c_str() : nullptr;
}

void attn_text_results_free(attn_text_results *results)
{
    delete results;
}

int32_t attn_text_results_count(const attn_text_results *results, int32_t item)
{
    bool exists = results && item >= 0 && static_cast<size_t>(item) < results->items.size();
    return exists ? static_cast<int32_t>(results->items[item].size()) : 0;
}

attn_status attn_text_results_get(const attn_text_results *results, int32_t item, int32_t rank,
                                  attn_text_result *result)
{
    return guarded([&] {
        require(results && result, "results and result: must not be NULL");
        require(rank >= 0 && rank < attn_text_results_count(results, item),
                "there is no result of this item and rank");
        write_struct(result, result->size, results->items[item][rank].view(), "result");
    });
}
