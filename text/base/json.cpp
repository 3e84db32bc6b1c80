#include "base/json.h"

#include <charconv>
#include <clocale>

#include <jansson.h>

#include "base/failure.h"
#include "base/room.h"
#include "base/unicode.h"

namespace attn
{

namespace
{

// Jansson aborts on a real number where the locale's decimal point has several bytes.
class PlainNumbers
{
  public:
    PlainNumbers() : plain(newlocale(LC_ALL_MASK, "C", nullptr))
    {
        if (!plain)
            throw std::bad_alloc();
        before = uselocale(plain);
    }
    PlainNumbers(const PlainNumbers &) = delete;
    PlainNumbers &operator=(const PlainNumbers &) = delete;
    ~PlainNumbers()
    {
        uselocale(before);
        freelocale(plain);
    }

  private:
    locale_t plain;
    locale_t before;
};

// More than Jansson takes to parse the bytes.
uint64_t room_for(std::string_view bytes)
{
    constexpr uint64_t per_value = 256;
    constexpr uint64_t per_byte = 4;
    uint64_t values = 1;
    for (char byte : bytes)
        values += byte == ',' || byte == '[' || byte == '{';
    return values * per_value + bytes.size() * per_byte;
}

// Takes a string, a number, a word or else one byte.
std::string_view take_lexeme(std::string_view &text)
{
    auto is_in_word = [](char byte) {
        return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
               byte == '-' || byte == '+' || byte == '.';
    };
    size_t size = 1;
    if (text[0] == '"') {
        while (size < text.size() && text[size] != '"')
            size += 1 + (text[size] == '\\');
        size++;
    } else if (is_in_word(text[0])) {
        while (size < text.size() && is_in_word(text[size]))
            size++;
    }
    std::string_view lexeme = text.substr(0, size);
    text.remove_prefix(lexeme.size());
    return lexeme;
}

bool is_out_of_range(std::string_view lexeme)
{
    int64_t integer = 0;
    const char *end = lexeme.data() + lexeme.size();
    std::from_chars_result read = std::from_chars(lexeme.data(), end, integer);
    return lexeme == "NaN" || lexeme == "Infinity" || lexeme == "-Infinity" ||
           (read.ec == std::errc::result_out_of_range && read.ptr == end);
}

// Without a byte-order mark, and with null for the numbers that only Python reads.
std::string standard_json(std::string_view text)
{
    constexpr std::string_view mark = "\ufeff";
    text.remove_prefix(text.substr(0, mark.size()) == mark ? mark.size() : 0);
    std::string standard;
    standard.reserve(text.size());
    while (!text.empty()) {
        std::string_view lexeme = take_lexeme(text);
        standard += lexeme.size() > 2 && is_out_of_range(lexeme) ? "null" : lexeme;
    }
    return standard;
}

[[noreturn]] void refuse_damaged(const std::string &file, const char *cause)
{
    throw Failure(ATTN_BAD_FILE,
                  file + " is damaged or cut short (" + cause + "); download it again");
}

} // namespace

Json Json::parse(std::string_view bytes, const std::string &file)
{
    const std::string text = standard_json(bytes);
    require_room(room_for(text));
    const PlainNumbers plain;
    json_error_t error = {};
    Json json;
    json.value = json_loadb(text.data(), text.size(), JSON_ALLOW_NUL, &error);
    if (!json.value && (json_error_code(&error) == json_error_out_of_memory || !error.text[0]))
        throw std::bad_alloc();
    if (!json.is_object()) // Jansson's message may end inside a character.
        refuse_damaged(file,
                       json.value ? "not an object" : utf8_of(characters_of(error.text)).c_str());
    return json;
}

Json Json::parse_member(std::string_view bytes, const std::string &file, std::string_view key)
{
    const std::string quoted = '"' + std::string(key) + '"';
    std::string member;
    bool is_inside = false;
    char before = 0;
    for (int64_t depth = 0; !bytes.empty();) {
        std::string_view lexeme = take_lexeme(bytes);
        char first = lexeme[0];
        if (first == ' ' || first == '\n' || first == '\r' || first == '\t')
            continue;
        depth += (first == '{' || first == '[') - (first == '}' || first == ']');
        if (depth == 0 && first == '}')
            return parse('{' + member + '}', file)[key];
        if (depth == 1 && (before == '{' || before == ',' || first == ','))
            is_inside = lexeme == quoted && member.empty();
        if (is_inside)
            member += lexeme;
        before = first;
    }
    refuse_damaged(file, "its object does not end");
}

Json Json::adopt(json_t *made)
{
    if (!made)
        throw std::bad_alloc();
    Json json;
    json.value = made;
    return json;
}

Json Json::object()
{
    return adopt(json_object());
}

Json Json::array()
{
    return adopt(json_array());
}

Json Json::of_string(std::string_view text)
{
    return adopt(json_stringn(text.data(), text.size()));
}

Json Json::of_integer(int64_t number)
{
    return adopt(json_integer(number));
}

Json Json::of_number(double number)
{
    return adopt(json_real(number));
}

Json Json::of_boolean(bool truth)
{
    return adopt(json_boolean(truth));
}

Json::Json(json_t *shared) : value(json_incref(shared))
{
}

Json::Json(const Json &other) : Json(other.value)
{
}

Json &Json::operator=(Json other)
{
    std::swap(value, other.value);
    return *this;
}

Json::~Json()
{
    json_decref(value);
}

Json Json::operator[](std::string_view key) const
{
    return Json(json_object_getn(value, key.data(), key.size()));
}

std::vector<Json> Json::elements() const
{
    std::vector<Json> all;
    for (size_t i = 0; i < json_array_size(value); i++)
        all.push_back(Json(json_array_get(value, i)));
    return all;
}

std::vector<std::pair<std::string, Json>> Json::take_members() const
{
    std::vector<std::pair<std::string, Json>> all;
    while (void *first = json_object_iter(value)) {
        std::string key(json_object_iter_key(first), json_object_iter_key_len(first));
        all.emplace_back(key, Json(json_object_iter_value(first)));
        (void)json_object_deln(value, key.data(), key.size());
    }
    return all;
}

const Json &Json::set(std::string_view key, const Json &member) const
{
    if (json_object_setn(value, key.data(), key.size(), member.value) != 0)
        throw std::bad_alloc();
    return *this;
}

const Json &Json::append(const Json &element) const
{
    if (json_array_append(value, element.value) != 0)
        throw std::bad_alloc();
    return *this;
}

std::string Json::dump() const
{
    const PlainNumbers plain;
    std::string text(json_dumpb(value, nullptr, 0, JSON_COMPACT), '\0');
    if (text.empty() || json_dumpb(value, text.data(), text.size(), JSON_COMPACT) != text.size())
        throw std::bad_alloc();
    return text;
}

size_t Json::size() const
{
    return json_array_size(value) + json_object_size(value);
}

bool Json::is_object() const
{
    return json_is_object(value);
}

bool Json::is_null() const
{
    return !value || json_is_null(value);
}

bool Json::is_true() const
{
    return json_is_true(value);
}

bool Json::is_false() const
{
    return json_is_false(value);
}

std::string_view Json::string() const
{
    return {json_is_string(value) ? json_string_value(value) : "", json_string_length(value)};
}

std::optional<int64_t> Json::integer() const
{
    return json_is_integer(value) ? std::optional<int64_t>(json_integer_value(value))
                                  : std::nullopt;
}

std::optional<double> Json::number() const
{
    return json_is_number(value) ? std::optional(json_number_value(value)) : std::nullopt;
}

} // namespace attn
