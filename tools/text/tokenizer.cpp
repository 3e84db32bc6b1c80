#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <attn/base.h>
#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

extern "C" {
#include "text/tokenizer.h"
}

struct tokenizer {
    sentencepiece::SentencePieceProcessor processor;
};

namespace
{

class Sentences : public sentencepiece::SentenceIterator
{
  public:
    explicit Sentences(text sentences) : rest(sentences.bytes, sentences.size)
    {
        Sentences::Next();
    }
    bool done() const override
    {
        return ended;
    }
    void Next() override
    {
        size_t end = rest.find('\n');
        ended = end == std::string_view::npos;
        current = rest.substr(0, end);
        rest.remove_prefix(ended ? 0 : end + 1);
    }
    const std::string &value() const override
    {
        return current;
    }
    sentencepiece::util::Status status() const override
    {
        return {};
    }

  private:
    std::string_view rest;
    std::string current;
    bool ended = false;
};

// No exception may unwind into C.
template <typename Work> auto guarded(Work work)
{
    try {
        return work();
    } catch (const std::bad_alloc &) {
        die("out of memory");
    } catch (const std::exception &error) {
        die("SentencePiece: %s", error.what());
    }
}

bool succeeded(const sentencepiece::util::Status &status, buffer *error)
{
    if (!status.ok())
        buffer_append(error, text_of(status.error_message()));
    return status.ok();
}

void require(const sentencepiece::util::Status &status)
{
    if (!status.ok())
        die("SentencePiece: %s", status.error_message());
}

} // namespace

bool tokenizer_learn(text sentences, const char *kind, int32_t vocabulary, buffer *result)
{
    return guarded([&] {
        const std::unordered_map<std::string, std::string> settings = {
            {"model_type", kind},
            {"vocab_size", std::to_string(vocabulary)},
            {"hard_vocab_limit", "false"},
            {"character_coverage", "1.0"},
            {"pad_id", std::to_string(PAD_ID)},
            {"unk_id", std::to_string(UNKNOWN_ID)},
            {"bos_id", std::to_string(START_ID)},
            {"eos_id", std::to_string(END_ID)},
            {"num_threads", "1"}, // The count is stored in the model, and changes unigram sums.
            {"minloglevel", "2"},
        };
        Sentences iterator(sentences);
        std::string model;
        if (!succeeded(sentencepiece::SentencePieceTrainer::Train(settings, &iterator, &model),
                       result))
            return false;
        buffer_append(result, {model.data(), model.size()});
        return true;
    });
}

tokenizer *tokenizer_load(text model, buffer *error)
{
    return guarded([&] {
        auto loaded = std::make_unique<tokenizer>();
        auto status = loaded->processor.LoadFromSerializedProto({model.bytes, model.size});
        return succeeded(status, error) ? loaded.release() : nullptr;
    });
}

void tokenizer_free(tokenizer *tokenizer)
{
    delete tokenizer;
}

int32_t tokenizer_size(const tokenizer *tokenizer)
{
    return tokenizer->processor.GetPieceSize();
}

text tokenizer_piece(const tokenizer *tokenizer, int32_t id)
{
    const std::string &piece = tokenizer->processor.IdToPiece(id);
    return {piece.data(), piece.size()};
}

int32_t tokenizer_find(const tokenizer *tokenizer, text piece)
{
    int32_t id = tokenizer->processor.PieceToId({piece.bytes, piece.size});
    return text_equals(tokenizer_piece(tokenizer, id), piece) ? id : -1;
}

void tokenizer_encode(const tokenizer *tokenizer, text text, ids *ids)
{
    guarded([&] {
        std::vector<int> encoded;
        require(tokenizer->processor.Encode({text.bytes, text.size}, &encoded));
        for (int id : encoded)
            ids_push(ids, id);
    });
}

void tokenizer_decode(const tokenizer *tokenizer, const int32_t *ids, size_t count, buffer *text)
{
    guarded([&] {
        std::string decoded;
        require(tokenizer->processor.Decode(std::vector<int>(ids, ids + count), &decoded));
        buffer_append(text, {decoded.data(), decoded.size()});
    });
}
