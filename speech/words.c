#include "words.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

/* Takes the first character off a span that is not empty. The text is valid. */
static UChar32 take(const attn_text_result *text, struct span *bytes)
{
    UChar32 code = 0;
    U8_NEXT_UNSAFE(text->text, bytes->start, code);
    return code;
}

static bool is_space(UChar32 code)
{
    return u_isUWhiteSpace(code) || u_iscntrl(code);
}

static struct span without_spaces(const attn_text_result *text, struct span bytes)
{
    struct span kept = {bytes.end, bytes.end};
    while (bytes.start < bytes.end) {
        int32_t start = bytes.start;
        if (!is_space(take(text, &bytes)))
            kept = (struct span){lesser(kept.start, start), bytes.start};
    }
    return kept;
}

static bool is_spoken(const attn_text_result *text, struct span bytes)
{
    while (bytes.start < bytes.end)
        if (U_GET_GC_MASK(take(text, &bytes)) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK))
            return true;
    return false;
}

bool speech_is_unspaced(const attn_text_result *text, int32_t byte)
{
    UChar32 code = take(text, &(struct span){byte, byte + 1});
    int32_t kind = u_getIntPropertyValue(code, UCHAR_LINE_BREAK);
    return u_isalpha(code) && (kind == U_LB_IDEOGRAPHIC || kind == U_LB_COMPLEX_CONTEXT);
}

/* Whether only punctuation lies from a byte to the next space, as with French's " ?". */
static bool stands_alone(const attn_text_result *text, int32_t byte)
{
    for (struct span rest = {byte, (int32_t)text->text_size}; rest.start < rest.end;) {
        int32_t start = rest.start;
        if (is_space(take(text, &rest)))
            break;
        if (is_spoken(text, (struct span){start, rest.start}))
            return false;
    }
    return true;
}

static bool starts_word(const attn_text_result *text, const struct word *last, int32_t byte)
{
    if (!is_spoken(text, last->bytes))
        return false;
    return byte > last->bytes.end ? !stands_alone(text, byte) : speech_is_unspaced(text, byte);
}

int32_t speech_split_words(const attn_text_result *text, struct word *words)
{
    int32_t count = 0;
    /* The tokens of a character's first bytes have no text, and go with that of its last. */
    for (int32_t token = 0, first = 0; token < text->length; token++) {
        const int32_t *span = text->spans + 2 * (size_t)token;
        struct span bytes = without_spaces(text, (struct span){span[0], span[1]});
        if (length_of(bytes) == 0)
            continue;
        if (count == 0 || starts_word(text, &words[count - 1], bytes.start))
            words[count++] = (struct word){bytes, {first, token + 1}};
        words[count - 1].bytes.end = bytes.end;
        if (is_spoken(text, bytes))
            words[count - 1].tokens.end = token + 1;
        first = token + 1;
    }
    return count > 0 && is_spoken(text, words[0].bytes) ? count : 0;
}
