#include "pretrained/description.h"

#include <cmath>

#include "base/failure.h"

namespace attn
{

void refuse_described(const std::string &what, std::string_view value)
{
    throw Failure(ATTN_UNSUPPORTED, "tokenizer.json: " + what + " '" + std::string(value) +
                                        "' is not supported for this model, so it works on token "
                                        "ids only");
}

namespace
{

[[noreturn]] void refuse_damage(const std::string &what)
{
    throw Failure(ATTN_BAD_FILE, "tokenizer.json is damaged: " + what);
}

constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string from_base64(std::string_view text)
{
    std::string bytes;
    uint32_t bits = 0;
    int count = 0;
    for (char digit : text.substr(0, text.find('='))) {
        size_t value = base64_digits.find(digit);
        if (value == std::string_view::npos)
            refuse_damage("precompiled_charsmap is not Base64");
        bits = bits << 6 | value;
        if ((count += 6) >= 8)
            bytes += static_cast<char>(bits >> (count -= 8));
    }
    return bytes;
}

// One step, or those of a sequence.
std::vector<Json> steps_of(const Json &stage, const char *list)
{
    if (stage["type"].string() == "Sequence")
        return stage[list].elements();
    return stage.is_null() ? std::vector<Json>() : std::vector{stage};
}

Rewrite replacement_of(const Json &step)
{
    static const struct {
        const char *kind, *pattern, *content;
        Rewrite rewrite;
    } known[] = {
        {"Regex", " {2,}", " ", Rewrite::fold_spaces},
        {"Regex", " {2,}", "\u2581", Rewrite::fold_to_mark},
        {"Regex", "\\A +| +\\z", "", Rewrite::trim_spaces},
        {"Regex", "\\A\u2581", "\u2581\u2581", Rewrite::double_first_mark},
        {"Regex", "\\n", " ", Rewrite::join_lines},
        {"String", " ", "\u2581", Rewrite::mark_spaces},
    };
    for (const auto &each : known)
        if (step["pattern"][each.kind].string() == each.pattern &&
            step["content"].string() == each.content)
            return each.rewrite;
    refuse_described("the normalizer", "Replace");
}

void read_normalizer(const Json &step, Pipeline &pipeline, Charsmap &charsmap)
{
    std::string_view type = step["type"].string();
    if (type == "Precompiled" && charsmap.empty()) {
        charsmap = Charsmap(from_base64(step["precompiled_charsmap"].string()), "tokenizer.json");
        pipeline.rewrites.push_back(Rewrite::charsmap);
    } else if (type == "Strip") {
        if (step["strip_left"].is_true())
            pipeline.rewrites.push_back(Rewrite::strip_left);
        if (step["strip_right"].is_true())
            pipeline.rewrites.push_back(Rewrite::strip_right);
    } else if (type == "Replace") {
        pipeline.rewrites.push_back(replacement_of(step));
    } else {
        refuse_described("the normalizer", type);
    }
}

Pipeline::Prefix prefix_of(const Json &metaspace)
{
    std::string_view scheme = metaspace["prepend_scheme"].string();
    if (scheme == "never" || metaspace["add_prefix_space"].is_false())
        return Pipeline::Prefix::never;
    return scheme == "first" ? Pipeline::Prefix::first : Pipeline::Prefix::always;
}

int32_t template_id(const Json &id)
{
    int64_t number = id.integer().value_or(-1);
    if (number < 0 || number > INT32_MAX)
        refuse_damage("its post-processor has a token without an id");
    return static_cast<int32_t>(number);
}

void read_template(const Json &step, Frame &frame)
{
    std::vector<int32_t> *ids = &frame.before;
    int texts = 0;
    for (const Json &item : step["single"].elements()) {
        if (item["Sequence"].is_object()) {
            ids = &frame.after;
            texts++;
        }
        Json token = step["special_tokens"][item["SpecialToken"]["id"].string()];
        for (const Json &id : token["ids"].elements())
            ids->push_back(template_id(id));
    }
    if (texts != 1)
        refuse_described("the post-processor", "TemplateProcessing without exactly one text");
}

// Whether a step only undoes what a supported pre-tokenizer or the byte fallback does.
bool is_plain_decoder(const Json &step)
{
    std::string_view type = step["type"].string();
    if (type == "Replace")
        return step["pattern"]["String"].string() == "\u2581" && step["content"].string() == " ";
    if (type == "Strip")
        return step["content"].string() == " " && step["start"].integer().value_or(0) <= 1 &&
               step["stop"].integer().value_or(0) == 0;
    if (type == "Metaspace")
        return step["replacement"].string() == "\u2581";
    return type == "ByteLevel" || type == "ByteFallback" || type == "Fuse";
}

} // namespace

std::string to_base64(std::string_view bytes)
{
    std::string text;
    uint32_t bits = 0;
    int count = 0;
    for (unsigned char byte : bytes) {
        bits = bits << 8 | byte;
        for (count += 8; count >= 6;)
            text += base64_digits[bits >> (count -= 6) & 63];
    }
    if (count)
        text += base64_digits[bits << (6 - count) & 63];
    return text.append(-text.size() % 4, '=');
}

Description::Description(const Json &tokenizer, std::string_view wanted)
    : model(tokenizer["model"]), tokenizer(tokenizer)
{
    std::string_view type = model["type"].string();
    if (type.empty()) // Early files leave it out.
        type = is_unigram() ? "Unigram" : "BPE";
    if (wanted.empty() ? type != "Unigram" && type != "BPE" : type != wanted)
        refuse_described("the model", type);
    if (is_unigram() && !model["unk_id"].integer())
        refuse_damage("it has no Unigram model with an unk_id");
    if (!is_unigram())
        check_merging();
}

void Description::check_merging() const
{
    for (const char *key : {"continuing_subword_prefix", "end_of_word_suffix"})
        if (!model[key].string().empty())
            refuse_described("the setting", key);
    if (model["dropout"].number().value_or(0) != 0)
        refuse_described("the setting", "dropout");
    if (model["ignore_merges"].is_true())
        refuse_described("the setting", "ignore_merges");
    if (!model["vocab"].is_object())
        refuse_damage("its model has no vocab");
}

bool Description::is_unigram() const
{
    std::string_view type = model["type"].string();
    return type.empty() ? model["merges"].is_null() : type == "Unigram";
}

bool Description::is_byte_level() const
{
    std::vector<Json> steps = steps_of(tokenizer["pre_tokenizer"], "pretokenizers");
    return !is_unigram() && !steps.empty() && steps.back()["type"].string() == "ByteLevel";
}

bool Description::adds_first_space() const
{
    for (const Json &step : steps_of(tokenizer["normalizer"], "normalizers"))
        refuse_described("the normalizer", step["type"].string());
    std::vector<Json> steps = steps_of(tokenizer["pre_tokenizer"], "pretokenizers");
    if (steps.size() != 1 || !is_byte_level())
        refuse_described("the pre-tokenizer", steps.empty() ? "null" : steps[0]["type"].string());
    if (steps[0]["use_regex"].is_false())
        refuse_described("the setting", "use_regex: false");
    return steps[0]["add_prefix_space"].is_true();
}

std::pair<Pipeline, Charsmap> Description::metaspace() const
{
    Pipeline pipeline;
    Charsmap charsmap;
    for (const Json &step : steps_of(tokenizer["normalizer"], "normalizers"))
        read_normalizer(step, pipeline, charsmap);
    bool marks_words = false;
    for (const Json &step : steps_of(tokenizer["pre_tokenizer"], "pretokenizers")) {
        std::string_view type = step["type"].string();
        if (!marks_words && type == "Metaspace" && step["replacement"].string() == "\u2581") {
            marks_words = true;
            pipeline.prefix = prefix_of(step);
            pipeline.splits_at_marks = !step["split"].is_false();
        } else if (!marks_words && type == "WhitespaceSplit") {
            pipeline.splits_at_white_space = true;
        } else {
            refuse_described("the pre-tokenizer", type);
        }
    }
    if (!marks_words)
        refuse_described("the pre-tokenizer", "null");
    return {pipeline, charsmap};
}

std::vector<std::pair<std::string, double>> Description::scored_pieces() const
{
    std::vector<std::pair<std::string, double>> pieces;
    for (const Json &entry : model["vocab"].elements()) {
        std::vector<Json> pair = entry.elements();
        double score = pair.size() == 2 ? pair[1].number().value_or(NAN) : NAN;
        if (!(std::fabs(score) < 1e20) || pair[0].string().empty())
            refuse_damage("piece " + std::to_string(pieces.size()) + " is not a name and a score");
        pieces.emplace_back(pair[0].string(), score);
    }
    if (static_cast<uint64_t>(model["unk_id"].integer().value_or(-1)) >= pieces.size())
        refuse_damage("its unk_id is not a piece");
    return pieces;
}

bool add_pair(Merges &merges, std::string_view line, size_t rank)
{
    size_t space = line.find(' ');
    if (space == 0 || space >= line.size() - 1 || line.empty() || line.rfind(' ') != space)
        return false;
    merges.add_pair(line.substr(0, space), line.substr(space + 1), static_cast<double>(rank));
    return true;
}

void Description::add_pairs(Merges &merges) const
{
    size_t rank = 0;
    for (const Json &merge : model["merges"].elements()) {
        if (std::vector<Json> pair = merge.elements(); pair.size() == 2)
            merges.add_pair(pair[0].string(), pair[1].string(), static_cast<double>(rank));
        else if (!add_pair(merges, merge.string(), rank))
            refuse_damage("merge " + std::to_string(rank) + " is not a pair");
        rank++;
    }
}

void Description::check_decoder() const
{
    for (const Json &step : steps_of(tokenizer["decoder"], "decoders"))
        if (!is_plain_decoder(step))
            refuse_described("the decoder", step["type"].string());
}

Frame Description::frame() const
{
    Frame frame;
    int frames = 0;
    for (const Json &step : steps_of(tokenizer["post_processor"], "processors")) {
        std::string_view type = step["type"].string();
        if (type != "ByteLevel" && ++frames > 1)
            refuse_described("a second post-processor", type);
        std::vector<Json> first = step["cls"].elements();
        std::vector<Json> last = step["sep"].elements();
        if (type == "TemplateProcessing")
            read_template(step, frame);
        else if (type == "RobertaProcessing" && first.size() == 2 && last.size() == 2)
            frame = {{template_id(first[1])}, {template_id(last[1])}};
        else if (type != "ByteLevel") // Which only moves spans.
            refuse_described("the post-processor", type);
    }
    return frame;
}

} // namespace attn
