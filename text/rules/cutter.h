// A text of any size, cut into the parts that are translated apart.
#ifndef TEXT_RULES_CUTTER_H
#define TEXT_RULES_CUTTER_H

#include <deque>

#include "rules/sentences.h"

namespace attn
{

// The places to cut at.
enum class Cuts {
    none,
    lines, // Blank lines, and the line breaks that end a sentence.
    sentences
};

struct Part {
    Span span;            // Without white space around it.
    bool is_code = false; // A fenced block.
};

// It looks at a few kilobytes at a time, so its time is linear and its memory bounded.
class Cutter
{
  public:
    Cutter(const Splitter &splitter, const Rules &rules, std::string_view text, int32_t start,
           Cuts cuts);

    // The next one, unless is_done().
    Part next();
    bool is_done() const
    {
        return rest.empty();
    }

    // The white space before the next part.
    Span gap() const
    {
        return {last_end, rest.begin};
    }

  private:
    int32_t line_end(int32_t at) const;
    int32_t fence_end(int32_t at) const;
    bool lacks(Span line, bool (*is_wanted)(UChar32)) const;
    int32_t paragraph_end() const;
    void read_window();
    int32_t sentence_end();

    const Splitter &splitter;
    const Rules &rules;
    std::string_view text;
    Cuts cuts;
    Span rest;
    int32_t last_end;
    Span unread;              // Of the current paragraph.
    std::deque<int32_t> ends; // Found in the part of it that has been read.
};

} // namespace attn

#endif
