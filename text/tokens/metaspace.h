// How Transformers prepares text for a SentencePiece vocabulary. It is not quite SentencePiece's
// way: its table applies to graphemes, and each family treats spaces differently.
#ifndef TEXT_TOKENS_METASPACE_H
#define TEXT_TOKENS_METASPACE_H

#include "tokens/charsmap.h"
#include "tokens/segmenter.h"

namespace attn
{

// The normalizers of a tokenizer.json.
enum class Rewrite : uint8_t {
    charsmap,
    strip_left, // White space.
    strip_right,
    trim_spaces,  // U+0020 alone, at both ends.
    fold_spaces,  // Two or more become one.
    fold_to_mark, // Two or more become a word mark.
    mark_spaces,
    double_first_mark,
    join_lines
};

struct Pipeline {
    enum class Prefix : uint8_t {
        always, // A word mark starts the text, and what follows an added token.
        first,
        never
    };

    std::vector<Rewrite> rewrites;
    bool splits_at_white_space = false;
    bool splits_at_marks = true;
    Prefix prefix = Prefix::always;
};

class Metaspace : public PreTokenizer
{
  public:
    Metaspace(Pipeline pipeline, Charsmap charsmap)
        : pipeline(std::move(pipeline)), charsmap(std::move(charsmap))
    {
    }
    Line normalize(Line line) const override;
    Chunks split(const Line &line, Opening opening) const override;

  private:
    Pipeline pipeline;
    Charsmap charsmap;
};

} // namespace attn

#endif
