// What goes around the texts of one item: the source prefix, and the family's special tokens with
// the languages among them.
#ifndef TEXT_RUN_LEAD_H
#define TEXT_RUN_LEAD_H

#include "rules/words.h"
#include "run/settings.h"

namespace attn
{

// The translator and the settings must outlive it.
class Lead
{
  public:
    // A language's tag at the start of the source replaces the settings'. Messages call it `name`.
    Lead(const attn_translator &translator, const Settings &settings, std::string_view source = {},
         const std::string &name = "source");

    // The source's first byte after such a tag, and that tag.
    int32_t start = 0;
    Span tag;

    // Fails if the side's tokens need a language that nobody has chosen.
    void require_languages(int32_t side) const;

    // Fails if the model would pick one of its target languages itself. A tag may come with each
    // source, so only a source's own lead can tell. A fine-tuning may have taught it to do without.
    void require_tag() const;

    // All the tokens that the model gets for a sentence, or is to write for it.
    Tokens encode(const Line &sentence, int32_t side = ATTN_TEXT_SOURCE) const;

    // The same with each word tokenized alone. An empty word gets no tokens.
    Tokens encode_words(const std::vector<Line> &lines, int32_t side, Words &words) const;

    // How many tokens follow a source's text.
    size_t tail() const
    {
        return frames[ATTN_TEXT_SOURCE].after.size();
    }

    // The tokens that a search is given before an answer's text. Without a language the model
    // finds them itself, unless the text is forced.
    std::vector<int32_t> prompt(bool is_text_forced) const;

    // The decoder's first input, or -1 for the model's own.
    int32_t start_id() const;

  private:
    bool has_slot(int32_t side, int32_t slot) const;

    const attn_translator &translator;
    const Settings &settings;
    LanguagePair languages;
    std::array<Frame, 2> frames;
};

} // namespace attn

#endif
