// Reads the input as a folder's tokenizer files, and tokenizes, spells and grows with them.
#include <cstdlib>
#include <cstring>

#include "base/failure.h"
#include "fuzz/tokenizer_input.h"
#include "pretrained.h"
#include "pretrained/growth.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
extern "C" [[noreturn]] void broken_promise(const char *condition);
#define PROMISE(condition) ((condition) ? (void)0 : broken_promise(#condition))

using namespace attn;

namespace
{

constexpr int32_t rows = 420;

using Model = std::unique_ptr<attn_model, void (*)(attn_model *)>;

std::string_view take_part(std::string_view &input)
{
    constexpr std::string_view separator = PART_SEPARATOR;
    std::string_view part = input.substr(0, input.find(separator));
    input.remove_prefix(std::min(input.size(), part.size() + separator.size()));
    return part;
}

void set_asset(attn_model *model, const char *name, std::string_view bytes)
{
    if (!bytes.empty())
        PROMISE(attn_model_set_asset(model, name, bytes.data(), bytes.size()) == ATTN_OK);
}

bool is_text(std::string_view text)
{
    return utf8_of(characters_of(text)) == text;
}

void check_spans(const Tokens &tokens, std::string_view text, const Tokenizer &tokenizer)
{
    int32_t end = 0;
    for (size_t i = 0; i < tokens.size(); i++) {
        Span span = tokens.spans[i];
        PROMISE(tokens.ids[i] >= 0 && tokens.ids[i] < tokenizer.size());
        PROMISE(end <= span.begin && span.begin <= span.end);
        PROMISE(static_cast<size_t>(span.end) <= text.size() && is_text(span.of(text)));
        end = span.end;
    }
}

void check_spelling(const Tokenizer &tokenizer, const std::vector<int32_t> &ids, bool markers)
{
    Spelling whole;
    Spelling start;
    tokenizer.spell(whole, ids.data(), ids.size(), false, markers);
    tokenizer.spell(start, ids.data(), ids.size() / 2, true, markers);
    PROMISE(is_text(whole.text) && is_text(start.text) && whole.tokens.ids == ids);
    PROMISE(!tokenizer.spells_in_order() || whole.text.rfind(start.text, 0) == 0);
    check_spans(whole.tokens, whole.text, tokenizer);
}

void exercise(const Tokenizer &tokenizer, std::string_view text)
{
    std::vector<int32_t> ids;
    for (unsigned char byte : text)
        ids.push_back((byte + static_cast<int32_t>(ids.size()) * 7) % tokenizer.size());
    for (bool markers : {false, true}) {
        Tokens tokens = tokenizer.encode(characters_of(text), markers);
        check_spans(tokens, text, tokenizer);
        check_spelling(tokenizer, tokens.ids, markers);
        check_spelling(tokenizer, ids, markers);
    }
}

void read_and_exercise(const attn_model *model, const attn_model_options &options,
                       std::string_view text)
{
    if (!asset_of(model, "pretrained.family")) {
        exercise(Tokenizer(asset_of(model, "source.tokenizer").value_or(""), "the model"), text);
        return;
    }
    const Pretrained read = read_pretrained(model, options);
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        PROMISE(read.tokenizers[side]->size() == rows);
        exercise(*read.tokenizers[side], text);
        const std::vector<Language> &languages = read.languages[ATTN_TEXT_TARGET];
        const Language *language = languages.empty() ? nullptr : &languages.back();
        Frame frame = read.frame(side, {language, language});
        for (const std::vector<int32_t> &ids : {frame.before, frame.after})
            for (int32_t id : ids)
                PROMISE(id >= 0 && id < rows);
    }
    (void)guarded([&] { (void)read.language(ATTN_TEXT_TARGET, text); });
}

// The files' only excuse is that they are bad, and a small one has no right to exhaust memory.
bool is_accepted(attn_status status)
{
    PROMISE(status == ATTN_OK || status == ATTN_BAD_FILE || status == ATTN_UNSUPPORTED);
    PROMISE(status == ATTN_OK || is_text(last_message()));
    return status == ATTN_OK;
}

bool grow(attn_model *model, std::string_view text)
{
    growth *made = nullptr;
    if (!is_accepted(growth_create(model, true, &made)))
        return false;
    PROMISE(growth_add(made, ATTN_TEXT_TARGET, text.data(), text.size()) == ATTN_OK);
    bool is_stored = is_accepted(growth_store(made, model));
    growth_free(made);
    return is_stored;
}

} // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    attn_model_options options;
    attn_model *made = nullptr;
    PROMISE(attn_model_options_init(&options, sizeof options) == ATTN_OK);
    options.source_vocabulary = options.target_vocabulary = rows;
    options.embedding_dim = options.encoder_dim = 2;
    options.end_id = 2;
    PROMISE(attn_model_create(&options, &made) == ATTN_OK);
    const Model model(made, attn_model_free);

    std::string_view input(reinterpret_cast<const char *>(data), size);
    set_asset(made, "pretrained.family", take_part(input));
    const std::string text = utf8_of(characters_of(take_part(input)));
    for (const char *asset : tokenizer_assets)
        set_asset(made, asset, take_part(input));
    set_asset(made, "target.tokenizer",
              std::string(asset_of(made, "source.tokenizer").value_or("")));
    auto run = [&] { read_and_exercise(made, options, text); };
    if (is_accepted(guarded(run)) && size % 4 == 0 && grow(made, text))
        (void)is_accepted(guarded(run));
    return 0;
}
