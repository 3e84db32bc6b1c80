// A SentencePiece model, read from its file and run here. Its library only learns them: that
// crashes on some damaged files and beside another release of itself, gives no spans, cannot be
// interrupted, and cannot go on in the middle of a word.
#ifndef TEXT_TOKENS_PIECE_MODEL_H
#define TEXT_TOKENS_PIECE_MODEL_H

#include "tokens/charsmap.h"
#include "tokens/protobuf.h"
#include "tokens/segmenter.h"
#include "tokens/vocabulary.h"

namespace attn
{

struct PieceModel {
    enum Type {
        unigram = 1,
        bpe = 2,
        word = 3,
        character = 4
    };
    struct Entry {
        std::string_view name;
        float score = 0;
        protobuf::PieceType type = protobuf::normal;

        Piece piece() const;
    };
    struct Normalization {
        Charsmap charsmap;
        std::string_view charsmap_bytes;
        bool marks_first = true; // add_dummy_prefix
        bool folds = true;       // remove_extra_whitespaces
        bool marks = true;       // escape_whitespaces
    };

    // Checks all of it. The bytes must outlive this, but not its segmenter.
    PieceModel(std::string_view bytes, const std::string &file);

    // Cuts text as SentencePiece does.
    Segmenter segmenter(Sums sums = Sums::floats) const;

    // Of the ordinary pieces.
    float lowest_score() const;

    // -1 if no control piece has this name.
    int32_t control_id(std::string_view name) const;

    std::vector<Entry> entries;
    std::string_view start_name = "<s>", end_name = "</s>";
    Type type = unigram;
    Normalization normalization, denormalization;
    bool has_normalization = false; // It comes last, and a file cut between two pieces parses.
    bool falls_back = false;
    bool marks_ends = false; // A word's mark follows it.
};

// Fails, naming the file, if these are not its contents but a pointer to them.
void refuse_lfs_pointer(std::string_view bytes, const std::string &file);

} // namespace attn

#endif
