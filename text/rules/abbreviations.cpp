// One language's abbreviation is another's word, as "cat." and "mer." are, and a model does not say
// what it reads. So the common words before a full stop choose the list. The same words, with a
// capital after it, show that a sentence does begin there.
#include "rules/abbreviations.h"

#include <algorithm>
#include <memory>

#include <unicode/udata.h>
#include <unicode/ures.h>

namespace attn
{
namespace
{

using Languages = Abbreviations::Languages;

struct CommonWords {
    const char *code;
    std::string_view common_words;
};

enum {
    english,
    german,
    russian
};

constexpr CommonWords languages[Languages().size()] = {
    {"en", " the this that these those there he she it we you they his its our your their and but "
           "if when what who why how of to in on at for with from is are was were has have had "
           "not then however after please "},
    {"de", " der die das den dem des ein eine einen er sie es wir ich und aber wenn dann doch im "
           "am vom zum zur in mit von auf für bei nach ist sind war hat wird nicht diese dieser "},
    {"ru", " он она они мы это но на не что по "},
    {"es", " el la los las un una es son que de del en por para con pero se su este esta no "},
    {"fr", " le la les un une il elle ils nous vous je ce cette est sont et mais que de du des en "
           "dans pour avec sur au pas "},
    {"it", " il lo la gli le un una è sono che di del della in per con ma non si questo questa "},
    {"pt", " os um uma ele ela é são que de do da em no na por para com mas não se este esta "},
};

// These always stand before something.
constexpr std::string_view titles =
    " mr mrs ms messrs dr prof st mt ft jr sr sra srta sig dott mme "
    "mlle mm hr fr gen gov sen rep rev capt col lt sgt nr ";
constexpr std::string_view connectives =
    " vs cf ca av approx e.g i.e bzw z.b d.h u.a vgl sog p.ej ";

std::string lowered(Line word)
{
    for (Character &each : word)
        each.code = u_tolower(each.code);
    return utf8_of(word);
}

bool is_listed_word(std::string_view list, const Line &word)
{
    return list.find(" " + lowered(word) + " ") != std::string_view::npos;
}

Line word_at(const Line &line, size_t first)
{
    size_t end = first;
    while (end < line.size() && is_wordy(line[end].code))
        end++;
    return part_of(line, first, end);
}

struct Guess {
    Languages likeliest; // All, if nothing speaks for any.
    int words;           // That speak for each of those.
};

Guess guess_language(const Line &line, size_t end)
{
    constexpr size_t reach = 120;
    int counts[std::size(languages)] = {};
    for (size_t at = end - std::min(end, reach); at < end; at++) {
        if (!is_wordy(line[at].code) || (at && is_wordy(line[at - 1].code)))
            continue;
        std::string word = " " + lowered(word_at(line, at)) + " ";
        for (size_t i = 0; i < std::size(languages); i++)
            counts[i] += languages[i].common_words.find(word) != std::string_view::npos;
    }
    Guess guess = {{}, *std::max_element(std::begin(counts), std::end(counts))};
    for (size_t i = 0; i < std::size(languages); i++)
        guess.likeliest[i] = counts[i] == guess.words;
    return guess;
}

bool opens_sentence(const Line &word, Languages among)
{
    for (size_t i = 0; i < std::size(languages); i++)
        if (among[i] && u_isupper(word[0].code) && is_listed_word(languages[i].common_words, word))
            return true;
    return false;
}

// "J", or the last of several as in "U.S" or "p.m".
bool is_initial(const Line &word)
{
    bool is_last_alone = word.size() == 1 || word[word.size() - 2].code == '.';
    return is_last_alone && u_hasBinaryProperty(word.back().code, UCHAR_CASED) &&
           (word.size() > 1 || word[0].code != 'I');
}

// "9", "24.12" or "XIV", which a full stop makes an ordinal in much of Europe. A year is not one.
bool may_be_ordinal(const Line &word)
{
    std::string text = utf8_of(word);
    return text.find_first_not_of("IVX") == std::string::npos ||
           (text.find_first_not_of("0123456789.") == std::string::npos &&
            text.size() - (text.rfind('.') + 1) <= 3);
}

// "Mrd" or "tzv", in any language, but not a unit such as "km", nor capitals.
bool lacks_vowels(const Line &word)
{
    std::string text = utf8_of(word);
    return text.size() >= 3 && u_isalpha(word[0].code) && word[0].code < 0x80 &&
           text.find_first_not_of("bcdfghjklmnpqrstvwxz", 1) == std::string::npos &&
           text.find_first_of("aeiouyAEIOUY") == std::string::npos;
}

// "No. 5", "Fig. 3" or "Hauptstr. 12".
bool labels_number(const Line &word)
{
    constexpr size_t longest = 4;
    std::string text = utf8_of(word);
    return word.size() <= longest ? u_isupper(word[0].code) || is_listed_word(" no vol art ", word)
                                  : text.compare(text.size() - 3, 3, "str") == 0;
}

} // namespace

// An ICU that was built without a list only splits more.
Abbreviations::Abbreviations()
{
    for (size_t i = 0; i < std::size(languages); i++) {
        UErrorCode status = U_ZERO_ERROR;
        std::unique_ptr<UResourceBundle, void (*)(UResourceBundle *)> list(
            ures_open(U_ICUDATA_ALIAS "-brkitr", languages[i].code, &status), ures_close);
        for (const char *key : {"exceptions", "SentenceBreak"})
            ures_getByKey(list.get(), key, list.get(), &status);
        if (status == U_MISSING_RESOURCE_ERROR)
            continue;
        check_icu(status);
        for (int32_t index = 0; index < ures_getSize(list.get()); index++) {
            int32_t size = 0;
            const UChar *units = ures_getStringByIndex(list.get(), index, &size, &status);
            check_icu(status);
            Line entry;
            append_instead(entry, {units, static_cast<size_t>(size)}, {});
            std::string text = utf8_of(entry);
            size_t first = text.find_last_of(" -") + 1; // The last word of "n. Chr."
            listed[text.substr(first, text.size() - 1 - first)].set(i);
        }
    }
}

bool Abbreviations::goes_on(const Line &line, const Line &word, size_t next) const
{
    Line following = word_at(line, next);
    bool is_cased = u_isupper(line[next].code);
    if (is_listed_word(connectives, word) ||
        ((!is_cased || u_isupper(word[0].code)) && is_listed_word(titles, word)))
        return true;
    if (u_isdigit(line[next].code) && labels_number(word))
        return true;
    auto elided = std::find_if(word.rbegin(), word.rend(), [](const Character &each) {
        return is_apostrophe(each.code);
    }); // As in "l'avv."
    auto entry = listed.find(utf8_of({elided.base(), word.end()}));
    bool is_short = is_initial(word) || lacks_vowels(word);
    if (!is_short && !may_be_ordinal(word) && entry == listed.end())
        return false;

    Guess guess = guess_language(line, next);
    // Elsewhere than in English, names begin with common words: "M. Le Pen".
    Languages openers = is_initial(word) ? Languages().set(english) : guess.likeliest;
    if (!following.empty() && opens_sentence(following, openers))
        return false;
    // Most lists have small words that are English too, so those need some sign of their language.
    Languages lists = guess.words || u_isupper(word[0].code) ? guess.likeliest
                                                             : Languages().set(german).set(russian);
    if (is_short || (entry != listed.end() && (entry->second & lists).any()))
        return true;
    // Most other languages write ordinals as German does, and English has the word "I".
    bool is_german = guess.words > 0 && guess.likeliest[german];
    return may_be_ordinal(word) && (is_german || (guess.words < 2 && utf8_of(word) != "I"));
}

} // namespace attn
