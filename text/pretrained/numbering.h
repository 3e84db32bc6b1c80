// Gathers a pretrained vocabulary: the ids of its files, then those that its class and its lists
// of added tokens give. It checks each against the model's rows.
#ifndef TEXT_PRETRAINED_NUMBERING_H
#define TEXT_PRETRAINED_NUMBERING_H

#include "pretrained/listed.h"
#include "tokens/tokenizer.h"

namespace attn
{

class Numbering
{
  public:
    Numbering(const Folder &folder, const TokenizerClass &family, int32_t rows);

    // A special token that has no row is left out, and so stays text. Any other is refused.
    void put(int64_t id, Piece piece, const std::string &file);

    // At the id after the highest so far. A special one is matched as an added token too.
    void append(Piece piece, const std::string &file);

    // From an object of names and ids.
    void put_all(const Json &ids, Piece (*piece_of)(std::string_view), const std::string &file);

    // The class's tokens before and after a SentencePiece model's.
    void append_first_tokens();
    void append_last_tokens();

    // Makes the last ones special, where a file has already numbered them.
    void mark_last_tokens();

    bool has(const std::string &name) const
    {
        return vocabulary.find(name) >= 0;
    }

    // Whether this is a sentinel or the like, which is text unless markers are wanted.
    bool is_special(const std::string &name) const;

    const Vocabulary &so_far() const
    {
        return vocabulary;
    }

    // Adds the listed tokens. With `has_own_ids`, their ids are another vocabulary's, so those
    // that are taken or too high are left out.
    std::shared_ptr<Tokenizer> finish(Segmenter segmenter, bool has_own_ids, bool keeps_spaces);

  private:
    void append_special(const std::string &name);
    std::vector<std::string> language_tags() const;
    std::vector<std::string> last_tokens() const;
    Piece special_piece(const std::string &name) const;
    void place_listed(bool reads_bytes, bool has_own_ids);

    const Folder &folder;
    const TokenizerClass &family;
    ListedTokens listed;
    std::vector<std::string> controls;
    std::string unknown;
    Vocabulary vocabulary;
    int32_t rows;
    int64_t next = 0;
};

// Fails, naming the file, unless the id is one of so many rows.
int32_t require_fit(int64_t id, int32_t rows, const std::string &file);

} // namespace attn

#endif
