#include "base/json.h"

#include <jansson.h>

#include "base/failure.h"
#include "base/room.h"

namespace attn
{

// More than Jansson takes to parse the bytes.
static uint64_t room_for(std::string_view bytes)
{
    constexpr uint64_t per_value = 256;
    constexpr uint64_t per_byte = 4;
    uint64_t values = 1;
    for (char byte : bytes)
        values += byte == ',' || byte == '[' || byte == '{';
    return values * per_value + bytes.size() * per_byte;
}

Json Json::parse(std::string_view bytes, const std::string &file)
{
    require_room(room_for(bytes));
    json_error_t error = {};
    Json json;
    json.value = json_loadb(bytes.data(), bytes.size(), JSON_ALLOW_NUL, &error);
    if (!json.value && (json_error_code(&error) == json_error_out_of_memory || !error.text[0]))
        throw std::bad_alloc();
    if (!json_is_object(json.value))
        throw Failure(ATTN_BAD_FILE, file + " is damaged or cut short (" +
                                         (json.value ? "not an object" : error.text) +
                                         "); download it again");
    return json;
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
