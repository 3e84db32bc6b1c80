// The stages of a tokenizer.json. One that is not supported is refused by name.
#ifndef TEXT_PRETRAINED_DESCRIPTION_H
#define TEXT_PRETRAINED_DESCRIPTION_H

#include "base/json.h"
#include "pretrained.h"
#include "tokens/metaspace.h"
#include "tokens/subwords.h"

namespace attn
{

class Description
{
  public:
    // `wanted` is the type of model that the tokenizer's class needs, or empty for either.
    Description(const Json &tokenizer, std::string_view wanted);

    bool is_unigram() const;
    bool is_byte_level() const;

    // Of a byte-level one.
    bool adds_first_space() const;

    // Of any other.
    std::pair<Pipeline, Charsmap> metaspace() const;

    // A Unigram model's names and scores, by id.
    std::vector<std::pair<std::string, double>> scored_pieces() const;

    // A BPE model's merges.
    void add_pairs(Merges &merges) const;

    void check_decoder() const;

    // The tokens that the post-processor puts around a text.
    Frame frame() const;

    const Json model;

  private:
    void check_merging() const;

    Json tokenizer;
};

[[noreturn]] void refuse_described(const std::string &what, std::string_view value);

// As the file holds a table of normalizations.
std::string to_base64(std::string_view bytes);

// A line of merges.txt, or an early tokenizer.json's merge: two names and a space between them.
bool add_pair(Merges &merges, std::string_view line, size_t rank);

} // namespace attn

#endif
