#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include "base/failure.h"
#include "learn/learn.h"
#include "tokens/escapes.h"
#include "tokens/piece_model.h"
#include "tokens/protobuf.h"
#include "tokens/tokenizer.h"

using namespace attn;

namespace
{

constexpr int32_t byte_pieces = 256;

// SentencePiece's own until 0.2.1, and then Abseil's.
using Status = decltype(sentencepiece::SentencePieceProcessor().status());
using Sentences = std::vector<std::string>;

class Iterator : public sentencepiece::SentenceIterator
{
  public:
    explicit Iterator(const Sentences &all) : at(all.begin()), end(all.end())
    {
    }
    bool done() const override
    {
        return at == end;
    }
    void Next() override
    {
        ++at;
    }
    const std::string &value() const override
    {
        return *at;
    }
    Status status() const override
    {
        return {};
    }

  private:
    Sentences::const_iterator at, end;
};

std::string train(const Sentences &sentences, const char *kind, int32_t size, bool is_lossless,
                  bool has_bytes = false)
{
    std::unordered_map<std::string, std::string> settings = {
        {"model_type", kind},
        {"vocab_size", std::to_string(size)},
        {"hard_vocab_limit", "false"},
        {"character_coverage", "1.0"},
        {"pad_id", std::to_string(PAD_ID)},
        {"unk_id", std::to_string(UNKNOWN_ID)},
        {"bos_id", std::to_string(START_ID)},
        {"eos_id", std::to_string(END_ID)},
        {"num_threads", "1"}, // The count is stored in the model, and changes unigram sums.
        {"minloglevel", "2"},
    };
    if (is_lossless)
        settings.insert({{"normalization_rule_name", "identity"},
                         {"split_digits", "true"},
                         {"byte_fallback", has_bytes ? "true" : "false"}});
    Iterator iterator(sentences);
    std::string model;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // Its successor is new in 0.2.3.
    Status status = sentencepiece::SentencePieceTrainer::Train(settings, &iterator, &model);
#pragma GCC diagnostic pop
    // A trainer that cannot read its NFKC table learns nothing, and only loading says so.
    if (status.ok())
        status = sentencepiece::SentencePieceProcessor().LoadFromSerializedProto(model);
    if (!status.ok())
        throw Failure(ATTN_INVALID_ARGUMENT, std::string(status.message()));
    return model;
}

// Puts a space for each character that is not among the `size` commonest.
void drop_rare_characters(Sentences &sentences, int32_t size, bool is_lossless)
{
    Tokenizer alphabet(train(sentences, "char", size, is_lossless), "the alphabet");
    for (std::string &sentence : sentences) {
        Tokens tokens = alphabet.encode(characters_of(sentence));
        sentence.clear();
        for (int32_t id : tokens.ids)
            sentence += id == UNKNOWN_ID || alphabet.name(id) == "\u2581" ? " " : alphabet.name(id);
    }
}

Sentences read_sentences(std::string_view text, bool is_lossless)
{
    Sentences sentences;
    bool has_text = false;
    for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
        Line line = characters_of(text.substr(0, end));
        has_text = has_text || !is_blank(line);
        sentences.push_back(utf8_of(is_lossless ? escaped(normalized(line)) : line));
        text.remove_prefix(end + 1);
    }
    require(has_text, "it has only control characters and others that are invisible");
    return sentences;
}

void describe(std::string model, const std::string &file, learnt_tokenizer *result)
{
    const PieceModel pieces(model, file);
    const std::string added_end = "<end of sentence>";
    int32_t earlier = pieces.control_id(added_end);
    int32_t start = pieces.control_id(pieces.start_name);
    result->tokens = static_cast<int32_t>(pieces.entries.size());
    result->end_id = earlier < 0 ? pieces.control_id(pieces.end_name) : earlier;
    if (result->end_id < 0) {
        model += protobuf::piece_field(added_end, 0, protobuf::control);
        result->end_id = result->tokens++;
    }
    result->start_id = start < 0 ? result->end_id : start;
    result->size = model.size();
    result->bytes = static_cast<char *>(std::malloc(model.size()));
    if (!result->bytes)
        throw std::bad_alloc();
    std::memcpy(result->bytes, model.data(), model.size());
}

} // namespace

const char *learn_error(void)
{
    return last_message();
}

// SentencePiece refuses a subword vocabulary that cannot hold every character, but the recipe's is
// only an upper bound.
attn_status learn_tokenizer(const char *sentences, size_t size, const tokenizer_recipe *recipe,
                            learnt_tokenizer *result)
{
    return guarded([&] {
        constexpr int32_t any_alphabet = 1000000;
        bool is_lossless = recipe->is_lossless;
        Sentences sample = read_sentences({sentences, size}, is_lossless);
        std::string_view kind = recipe->kind;
        bool has_subwords = kind == "bpe" || kind == "unigram";
        int32_t tokens = recipe->vocabulary;
        int32_t characters = 0;
        if (has_subwords || (is_lossless && kind == "char"))
            characters =
                Tokenizer(train(sample, "char", any_alphabet, is_lossless), "the alphabet").size();
        if (has_subwords && characters > tokens)
            drop_rare_characters(sample, tokens - 1, is_lossless);
        bool has_bytes = is_lossless && characters && characters + byte_pieces <= tokens;
        if (has_subwords && recipe->merges)
            tokens = std::min(tokens, characters + has_bytes * byte_pieces + recipe->merges);
        describe(train(sample, recipe->kind, tokens, is_lossless, has_bytes), "the new tokenizer",
                 result);
        result->characters = has_subwords ? characters - RESERVED_IDS : 0;
    });
}

attn_status adopt_tokenizer(const char *bytes, size_t size, const char *file,
                            learnt_tokenizer *result)
{
    return guarded([&] { describe({bytes, size}, file, result); });
}
