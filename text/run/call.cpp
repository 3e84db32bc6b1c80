#include "run/call.h"

#include <algorithm>
#include <numeric>

#include "base/structs.h"

namespace attn
{

static const char *const side_names[] = {"sources", "targets"};

attn_text_options default_options()
{
    attn_text_options options = {};
    options.size = sizeof options;
    options.batch = 32;
    options.max_tokens = 2048;
    return options;
}

attn_search_options default_search(const attn_translator &translator)
{
    attn_search_options search;
    check(attn_search_options_init(&search, sizeof search));
    search.stopping = ATTN_STOP_BEAM_SETTLED;
    search.max_length = translator.rules.max_length;
    search.max_length_ratio = static_cast<float>(translator.rules.max_length_ratio);
    return search;
}

Settings::Settings(const attn_translator &translator, const attn_text_options *given)
    : attn_text_options(read_struct(given, default_options(), "options")),
      prefix(source_prefix ? source_prefix : std::string_view(translator.source_prefix))
{
    auto is_rule = [](int32_t rule) { return rule >= ATTN_TEXT_AUTO && rule <= ATTN_TEXT_ON; };
    require(flags <= (ATTN_TEXT_WEIGHTS | ATTN_TEXT_LINKS | ATTN_TEXT_SKIP_LONG),
            "flags: not a set of attn_text_flags");
    require(is_rule(split), "split: not an attn_text_rule");
    require(is_rule(lower), "lower: not an attn_text_rule");
    require(is_rule(carry), "carry: not an attn_text_rule");
    require(batch >= 1, "batch: must be at least 1");
    require(max_tokens >= 0, "max_tokens: must not be negative");
    require(timeout >= 0, "timeout: must be 0, or a number of seconds");
    require_text(prefix, "source_prefix");
}

Call::Call(attn_context *context, const attn_translator &translator, const attn_texts *given,
           const attn_text_options *options)
    : context(context), translator(translator), settings(translator, options),
      texts(read_struct(given, attn_texts{}, "texts"))
{
    require(context, "context: must not be NULL");
    require(given, "texts: must not be NULL");
    require(texts.count >= 0, "count: must not be negative");
    require(texts.sources || !texts.count, "sources: must not be NULL");
    require(translator.attends() || !(wants(ATTN_TEXT_WEIGHTS) || wants(ATTN_TEXT_LINKS)),
            "the model has no attention, so it has no weights or links");
    for (int32_t side : {ATTN_TEXT_SOURCE, ATTN_TEXT_TARGET}) {
        (void)translator.tokenizer(side);
        for (int32_t item = 0; item < texts.count; item++)
            require_text(text(side, item), side_names[side], item);
    }
    require(std::count(texts.sources, texts.sources + texts.count, nullptr) == 0,
            "sources: none may be NULL");
}

std::string_view Call::text(int32_t side, int32_t item) const
{
    const char *const *all = side == ATTN_TEXT_SOURCE ? texts.sources : texts.targets;
    const size_t *sizes = side == ATTN_TEXT_SOURCE ? texts.source_sizes : texts.target_sizes;
    if (!all || !all[item])
        return "";
    return sizes ? std::string_view(all[item], sizes[item]) : all[item];
}

void Call::check_deadline() const
{
    if (settings.timeout > 0 && std::chrono::steady_clock::now() - started >=
                                    std::chrono::duration<double>(settings.timeout))
        throw Failure(ATTN_CANCELLED, "the call's time ran out");
}

// libattn tells of a cancelled context only by failing a call, and this is its smallest.
void Call::check_interruption() const
{
    float values[] = {0, 0};
    attn_tensor factor;
    attn_tensor product;
    attn_tensor_2d(&factor, ATTN_FLOAT32, &values[0], 1, 1);
    attn_tensor_2d(&product, ATTN_FLOAT32, &values[1], 1, 1);
    check(attn_gemm(context, 1, &factor, &factor, 0, &product));
    check_deadline();
}

bool Call::admits(size_t length, int32_t side, int32_t item, bool is_sentence) const
{
    size_t positions = is_sentence ? translator.options.max_positions : 0;
    size_t most = settings.max_tokens;
    bool fits_model = !positions || length <= positions;
    if (fits_model && (!most || length <= most + 1))
        return true;
    if (wants(ATTN_TEXT_SKIP_LONG))
        return false;
    std::string limit = fits_model ? "the limit of " + std::to_string(most) + " (max_tokens)"
                                   : "the model's " + std::to_string(positions) + " positions";
    throw Failure(ATTN_INVALID_ARGUMENT, side_names[side] + ("[" + std::to_string(item)) +
                                             "]: " + std::to_string(length - fits_model) +
                                             " tokens, which is more than " + limit +
                                             "; split it into sentences");
}

std::vector<std::vector<size_t>> Call::batches(const std::vector<size_t> &lengths,
                                               int32_t beam) const
{
    constexpr uint64_t most_area = 1 << 20; // A sentence's weights are its length squared.
    constexpr uint64_t most_rows = 2048;    // Hypotheses, each with a logit for every token.
    std::vector<size_t> order(lengths.size());
    std::iota(order.begin(), order.end(), 0);
    if (!settings.stream) // A reader wants the first sentences first.
        std::stable_sort(order.begin(), order.end(),
                         [&](size_t a, size_t b) { return lengths[a] < lengths[b]; });
    std::vector<std::vector<size_t>> all;
    uint64_t longest = 0;
    for (size_t index : order) {
        longest = std::max<uint64_t>(longest, lengths[index]);
        uint64_t size = all.empty() ? 0 : all.back().size() + 1;
        if (!size || size > static_cast<uint64_t>(settings.batch) || size * beam > most_rows ||
            longest * longest > most_area / size) {
            all.emplace_back();
            longest = lengths[index];
        }
        all.back().push_back(index);
    }
    return all;
}

Rows::Rows(const std::vector<const std::vector<int32_t> *> &rows)
{
    size_t width = 1;
    for (const auto *row : rows)
        width = std::max(width, row->size());
    for (const auto *row : rows) {
        padded.insert(padded.end(), row->begin(), row->end());
        padded.insert(padded.end(), width - row->size(), -1);
        counts.push_back(static_cast<int32_t>(row->size()));
    }
    auto count = static_cast<int64_t>(rows.size());
    attn_tensor_2d(&ids, ATTN_INT32, padded.data(), count, static_cast<int64_t>(width));
    attn_tensor_1d(&lengths, ATTN_INT32, counts.data(), count);
}

attn_hypothesis hypothesis_of(const Hypotheses &hypotheses, size_t item, int32_t rank)
{
    attn_hypothesis hypothesis = {};
    hypothesis.size = sizeof hypothesis;
    check(attn_hypotheses_get(hypotheses.get(), static_cast<int32_t>(item), rank, &hypothesis));
    return hypothesis;
}

} // namespace attn
