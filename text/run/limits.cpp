#include "run/limits.h"

#include <algorithm>

#include "base/failure.h"
#include "base/poll.h"

namespace attn
{

std::string name_of(int32_t side, int32_t item)
{
    std::string name = side == ATTN_TEXT_SOURCE ? "source" : "target";
    return item < 0 ? name : name + "s[" + std::to_string(item) + "]";
}

Limits::Limits(const attn_translator &translator, const Settings &settings, int32_t item)
    : translator(translator), settings(settings), item(item),
      positions(translator.options.max_positions ? translator.options.max_positions : SIZE_MAX),
      most_tokens(settings.max_tokens ? std::min(positions, settings.max_tokens + size_t{1})
                                      : positions)
{
}

// The bytes of white space that follow white space.
static size_t padding_in(std::string_view text)
{
    size_t padding = 0;
    bool is_after_space = false;
    for (size_t at = 0, turn = 0; at < text.size(); turn++) {
        poll_at(turn);
        UChar32 code = code_at(text, static_cast<int32_t>(at));
        size_t size = U8_LENGTH(code);
        padding += is_after_space && is_space(code) ? size : 0;
        is_after_space = is_space(code);
        at += size;
    }
    return padding;
}

size_t Limits::most_bytes(std::string_view text, int32_t side) const
{
    // A run of unknown characters may be one token, and this much is quickly read anyway.
    constexpr size_t least = 1 << 16;
    const Tokenizer &tokenizer = translator.tokenizer(side);
    size_t longest = std::max<size_t>(tokenizer.longest_token(), 1);
    if (most_tokens > text.size() / longest || text.size() <= least)
        return text.size();
    auto ids = [&](const char *probe) { return tokenizer.encode(characters_of(probe)).ids; };
    bool folds_spaces = translator.rules.normalizes || ids("a  a") == ids("a a");
    return std::max(least, most_tokens * longest) + (folds_spaces ? padding_in(text) : 0);
}

void Limits::refuse(const std::string &amount, bool fits_model, int32_t side) const
{
    if (settings.wants(ATTN_TEXT_SKIP_LONG))
        return;
    std::string limit =
        fits_model ? "the limit of " + std::to_string(settings.max_tokens) + " (max_tokens)"
                   : "the model's " + std::to_string(positions) + " positions";
    bool may_truncate = side == ATTN_TEXT_SOURCE && !settings.wants(ATTN_TEXT_TRUNCATE);
    throw Failure(ATTN_INVALID_ARGUMENT,
                  name_of(side, item) + ": " + amount + " more than " + limit + "; shorten it" +
                      (may_truncate ? ", or truncate (--truncate, ATTN_TEXT_TRUNCATE)" : ""));
}

bool Limits::admits(size_t length, int32_t side) const
{
    bool fits_model = length <= positions;
    if (length > most_tokens)
        refuse(std::to_string(length - fits_model) + " tokens, which is", fits_model, side);
    return length <= most_tokens;
}

void Limits::refuse_bytes(size_t size, int32_t side) const
{
    refuse(std::to_string(size) + " bytes, whose tokens would be", most_tokens < positions, side);
}

std::optional<Span> Limits::truncate(Tokens &tokens, const Lead &lead) const
{
    if (!settings.wants(ATTN_TEXT_TRUNCATE) || tokens.size() <= most_tokens ||
        most_tokens <= lead.tail())
        return std::nullopt;
    size_t first = most_tokens - lead.tail();
    size_t end = tokens.size() - lead.tail();
    if (!tokens.textual[first - 1]) // Nothing would be left but the prefix.
        return std::nullopt;
    Span dropped = {tokens.spans[first].begin, tokens.spans[end - 1].end};
    Tokens kept;
    for (size_t i = 0; i < first; i++)
        kept.add(tokens.ids[i], tokens.spans[i], tokens.textual[i]);
    for (size_t i = end; i < tokens.size(); i++)
        kept.add(tokens.ids[i], {dropped.begin, dropped.begin}, false);
    tokens = std::move(kept);
    return dropped;
}

} // namespace attn
