// A value of Jansson's. One that is absent, or of another type, reads as empty.
//
// json_object_get() and json_object_iter_next() are never called: json-c exports those names too,
// and a host that links it would lend us its own.
#ifndef TEXT_BASE_JSON_H
#define TEXT_BASE_JSON_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct json_t;

namespace attn
{

class Json
{
  public:
    // An object, or a failure that names the file. A number that Python writes and Jansson cannot
    // hold, such as Infinity or 10^30, is null.
    static Json parse(std::string_view bytes, const std::string &file);

    // One member of such an object, at little cost however large the others are.
    static Json parse_member(std::string_view bytes, const std::string &file, std::string_view key);

    static Json object();
    static Json array();
    static Json of_string(std::string_view text);
    static Json of_integer(int64_t number);
    static Json of_number(double number);
    static Json of_boolean(bool truth);

    Json() = default;
    Json(const Json &other);
    Json &operator=(Json other);
    ~Json();

    Json operator[](std::string_view key) const;
    std::vector<Json> elements() const;

    // Empties the object.
    std::vector<std::pair<std::string, Json>> take_members() const;

    // These change the value for all who share it.
    const Json &set(std::string_view key, const Json &member) const;
    const Json &append(const Json &element) const;

    std::string dump() const;

    size_t size() const; // Of an array or an object.
    bool is_object() const;
    bool is_null() const;
    bool is_true() const;
    bool is_false() const;
    std::string_view string() const;
    std::optional<int64_t> integer() const;
    std::optional<double> number() const;

  private:
    explicit Json(json_t *shared);
    static Json adopt(json_t *made);

    json_t *value = nullptr;
};

} // namespace attn

#endif
