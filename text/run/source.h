// A source on its way in: split, lowered, rid of its literals, and tokenized.
#ifndef TEXT_RUN_SOURCE_H
#define TEXT_RUN_SOURCE_H

#include "rules/cutter.h"
#include "rules/literals.h"
#include "run/lead.h"

namespace attn
{

// How a request wants its source read.
struct Reading {
    int32_t split = ATTN_TEXT_AUTO, lower = ATTN_TEXT_AUTO, carry = ATTN_TEXT_AUTO;
    bool generates = false;       // Then no rule applies unless it is asked for, or stored.
    bool is_forced = false;       // Generating was asked for, so the stored choices do not count.
    size_t most_bytes = SIZE_MAX; // A longer sentence is ATTN_TEXT_TOO_LONG, and is not read.
    bool truncates = false;       // Unless this has its start read.
};

struct Sentence {
    uint32_t flags = 0;
    Span span;
    bool is_cut = false;   // Only its start was read, and the rest is in `lost`.
    std::string gap;       // The white space before it, if that has a line break.
    bool is_glued = false; // A tag joins it to the one before, with no space.
    Tokens tokens;         // None if nothing is left for the model.
    std::vector<Literal> literals;
    std::vector<Span> respelt, lost;
    std::vector<Span> watched; // Markup that the model gets, and is lost unless it comes out too.
};

// Reads a text from byte `start`, a sentence at a time, and polls as it goes. The translator, the
// lead and the text must outlive it.
class Sentences
{
  public:
    Sentences(const attn_translator &translator, const Reading &reading, const Lead &lead,
              std::string_view text, int32_t start);

    // Nothing after the last. A blank text has none.
    std::optional<Sentence> next();

  private:
    Line line_of(Span span) const;
    Sentence read(Part part) const;

    // sentence.cpp
    bool translates_numbers() const;
    Sentence read(const Line &written) const;
    void take_out(Sentence &sentence, Line &line, std::vector<Markup> markup) const;
    void note_unknown(Sentence &sentence, const Line &line) const;

    const attn_translator &translator;
    const Rules &rules;
    const Tokenizer &tokenizer;
    const Lead &lead;
    Reading reading; // With the stored choices in place of ATTN_TEXT_AUTO.
    std::string_view text;
    Span whole;
    bool keeps_margins;
    Cutter cutter;
    bool is_first = true;
};

} // namespace attn

#endif
