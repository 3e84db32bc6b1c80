// Text as characters that remember where they came from, so that spans survive every rule.
#ifndef TEXT_BASE_UNICODE_H
#define TEXT_BASE_UNICODE_H

#include <string>
#include <string_view>
#include <vector>

#include <unicode/uchar.h>
#include <unicode/uscript.h>

namespace attn
{

// Bytes of a caller's text. An array of these is handed out as pairs of int32_t.
struct Span {
    int32_t begin = 0, end = 0;

    bool empty() const
    {
        return begin == end;
    }
    std::string_view of(std::string_view text) const
    {
        return text.substr(begin, end - begin);
    }
};

struct Character {
    UChar32 code;
    Span span;
};

using Line = std::vector<Character>;

constexpr UChar32 word_mark = 0x2581;

// Throws unless ICU succeeded.
void check_icu(UErrorCode status);

// Fails for text that is too long or not UTF-8.
void require_text(std::string_view text, const char *name, int32_t item = -1);

// Of valid text.
Line characters_of(std::string_view text);
Line characters_of(std::string_view text, Span part);
UChar32 code_at(std::string_view text, int32_t offset);     // 0 at the end.
UChar32 code_before(std::string_view text, int32_t offset); // 0 at the start.
Span trimmed(std::string_view text, Span span);

// The first `size` bytes of a span, or fewer if that would cut a character.
Span start_of(std::string_view text, Span span, size_t size);

void append_utf8(std::string &text, UChar32 code);
std::string utf8_of(const Line &line);
std::u16string utf16_of(const Line &line);
Line part_of(const Line &line, size_t first, size_t end);

// Appends other characters in place of those at `span`. The first takes the whole span.
void append_instead(Line &line, std::u16string_view characters, Span span);

// With each run of white space as one space, and none at the ends.
Line with_single_spaces(Line line);

// That, in NFC.
Line normalized(const Line &line);

// White space, or a byte-order mark.
bool is_space(UChar32 code);
bool is_invisible(UChar32 code);
bool is_blank(const Line &line);
bool has_letter(const Line &line);

bool is_apostrophe(UChar32 code);

// A letter or a number.
bool is_wordy(UChar32 code);

// An accent, a joiner or the like, which belongs to the character before it.
bool is_attached(UChar32 code);

// Of a script that puts no spaces between words, or such a script's punctuation.
bool is_unspaced(UChar32 code);

// USCRIPT_COMMON for anything but a letter.
UScriptCode script_of(UChar32 code);

} // namespace attn

#endif
