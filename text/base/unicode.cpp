#include "base/unicode.h"

#include <algorithm>

#include <unicode/unorm2.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include "base/failure.h"
#include "base/poll.h"

namespace attn
{

void check_icu(UErrorCode status)
{
    if (status == U_MEMORY_ALLOCATION_ERROR)
        throw std::bad_alloc();
    if (U_FAILURE(status))
        throw Failure(ATTN_UNSUPPORTED, std::string("ICU: ") + u_errorName(status));
}

void require_text(std::string_view text, const char *name, int32_t item)
{
    auto refuse = [&](const std::string &cause) {
        std::string index = item < 0 ? "" : "[" + std::to_string(item) + "]";
        throw Failure(ATTN_INVALID_ARGUMENT, name + index + ": " + cause);
    };
    if (text.size() >= size_t{256} << 20)
        refuse("longer than the limit of 256 MiB");
    auto size = static_cast<int32_t>(text.size());
    for (int32_t at = 0, turn = 0; at < size; turn++) {
        poll_at(turn);
        int32_t start = at;
        UChar32 code = 0;
        U8_NEXT(text.data(), at, size, code);
        if (code < 0)
            refuse("not valid UTF-8 at byte " + std::to_string(start));
    }
}

Line characters_of(std::string_view text)
{
    return characters_of(text, {0, static_cast<int32_t>(text.size())});
}

Line characters_of(std::string_view text, Span part)
{
    Line line;
    line.reserve(part.end - part.begin);
    for (int32_t at = part.begin; at < part.end;) {
        poll_at(line.size());
        Character next = {0, {at, at}};
        U8_NEXT_OR_FFFD(text.data(), at, part.end, next.code);
        next.span.end = at;
        line.push_back(next);
    }
    return line;
}

UChar32 code_at(std::string_view text, int32_t offset)
{
    UChar32 code = 0;
    auto size = static_cast<int32_t>(text.size());
    if (offset < size)
        U8_NEXT_OR_FFFD(text.data(), offset, size, code);
    return code;
}

UChar32 code_before(std::string_view text, int32_t offset)
{
    if (offset == 0)
        return 0;
    U8_BACK_1(reinterpret_cast<const uint8_t *>(text.data()), 0, offset);
    return code_at(text, offset);
}

Span trimmed(std::string_view text, Span span)
{
    for (size_t turn = 0; !span.empty() && is_space(code_at(text, span.begin)); poll_at(turn++))
        span.begin += U8_LENGTH(code_at(text, span.begin));
    for (size_t turn = 0; !span.empty() && is_space(code_before(text, span.end)); poll_at(turn++))
        span.end -= U8_LENGTH(code_before(text, span.end));
    return span;
}

Span start_of(std::string_view text, Span span, size_t size)
{
    if (size >= static_cast<size_t>(span.end - span.begin))
        return span;
    span.end = span.begin + static_cast<int32_t>(size);
    U8_SET_CP_START(reinterpret_cast<const uint8_t *>(text.data()), span.begin, span.end);
    return span;
}

void append_utf8(std::string &text, UChar32 code)
{
    char bytes[U8_MAX_LENGTH];
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, code);
    text.append(bytes, size);
}

std::string utf8_of(const Line &line)
{
    std::string text;
    for (const Character &each : line)
        append_utf8(text, each.code);
    return text;
}

std::u16string utf16_of(const Line &line)
{
    std::u16string text(U16_MAX_LENGTH * line.size(), 0);
    size_t size = 0;
    for (const Character &each : line)
        U16_APPEND_UNSAFE(text, size, each.code);
    text.resize(size);
    return text;
}

Line part_of(const Line &line, size_t first, size_t end)
{
    return {line.data() + first, line.data() + end};
}

void append_instead(Line &line, std::u16string_view characters, Span span)
{
    for (size_t at = 0; at < characters.size(); span.begin = span.end) {
        UChar32 code = 0;
        U16_NEXT_UNSAFE(characters, at, code);
        line.push_back({code, span});
    }
}

// A character with those that may combine with it.
static void append_composed(Line &line, const Line &cluster, const UNormalizer2 *nfc)
{
    constexpr size_t most_growth = 3; // Unicode guarantees it.
    std::u16string given = utf16_of(cluster);
    std::u16string composed(most_growth * given.size(), 0);
    UErrorCode status = U_ZERO_ERROR;
    int32_t size =
        unorm2_normalize(nfc, given.data(), static_cast<int32_t>(given.size()), composed.data(),
                         static_cast<int32_t>(composed.size()), &status);
    check_icu(status);
    composed.resize(size);
    if (composed == given)
        line.insert(line.end(), cluster.begin(), cluster.end());
    else
        append_instead(line, composed, {cluster.front().span.begin, cluster.back().span.end});
}

static Line composed(const Line &line)
{
    constexpr UChar32 first_mark = 0x300;
    constexpr size_t longest_cluster = 1024; // Sorting a cluster's marks takes quadratic time.
    UErrorCode status = U_ZERO_ERROR;
    const UNormalizer2 *nfc = unorm2_getNFCInstance(&status);
    check_icu(status);
    Line result;
    result.reserve(line.size());
    for (size_t first = 0, end = 1; first < line.size(); first = end++) {
        poll_at(first);
        while (end < line.size() && end - first < longest_cluster && line[end].code >= first_mark &&
               !unorm2_hasBoundaryBefore(nfc, line[end].code))
            end++;
        UChar32 code = line[first].code;
        if (end == first + 1 && (code < first_mark || unorm2_isInert(nfc, code)))
            result.push_back(line[first]);
        else
            append_composed(result, part_of(line, first, end), nfc);
        if (end - first == longest_cluster)
            poll();
    }
    return result;
}

Line with_single_spaces(Line line)
{
    size_t kept = 0;
    for (Character each : line) {
        if (!is_space(each.code))
            line[kept++] = each;
        else if (kept && line[kept - 1].code == ' ')
            line[kept - 1].span.end = each.span.end;
        else if (kept)
            line[kept++] = {' ', each.span};
    }
    line.resize(kept - (kept && line[kept - 1].code == ' '));
    return line;
}

Line normalized(const Line &line)
{
    return with_single_spaces(composed(line));
}

bool is_space(UChar32 code)
{
    if (code < 0x80)
        return code == ' ' || (code >= '\t' && code <= '\r');
    return code == 0xfeff || u_isUWhiteSpace(code);
}

bool is_invisible(UChar32 code)
{
    return u_charType(code) == U_CONTROL_CHAR ||
           u_hasBinaryProperty(code, UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

bool is_blank(const Line &line)
{
    return std::all_of(line.begin(), line.end(), [](const Character &each) {
        return is_space(each.code) || is_invisible(each.code);
    });
}

bool has_letter(const Line &line)
{
    return std::any_of(line.begin(), line.end(),
                       [](const Character &each) { return u_isalpha(each.code); });
}

bool is_apostrophe(UChar32 code)
{
    return code == '\'' || code == 0x2019;
}

bool is_wordy(UChar32 code)
{
    return U_GET_GC_MASK(code) & (U_GC_L_MASK | U_GC_N_MASK);
}

bool is_attached(UChar32 code)
{
    int32_t kind =
        code < 0x300 ? U_GCB_OTHER : u_getIntPropertyValue(code, UCHAR_GRAPHEME_CLUSTER_BREAK);
    return kind == U_GCB_EXTEND || kind == U_GCB_ZWJ || kind == U_GCB_SPACING_MARK ||
           kind == U_GCB_V || kind == U_GCB_T;
}

bool is_unspaced(UChar32 code)
{
    if (code < 0xe00) // Thai is the first.
        return false;
    int32_t width = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
    if (u_ispunct(code))
        return width == U_EA_WIDE || width == U_EA_FULLWIDTH || width == U_EA_HALFWIDTH;
    int32_t breaks = u_getIntPropertyValue(code, UCHAR_LINE_BREAK);
    return breaks == U_LB_COMPLEX_CONTEXT ||
           (is_wordy(code) && (breaks == U_LB_IDEOGRAPHIC || breaks == U_LB_NONSTARTER ||
                               breaks == U_LB_CONDITIONAL_JAPANESE_STARTER));
}

UScriptCode script_of(UChar32 code)
{
    UErrorCode status = U_ZERO_ERROR;
    return u_isalpha(code) ? uscript_getScript(code, &status) : USCRIPT_COMMON;
}

} // namespace attn
