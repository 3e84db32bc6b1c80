// A value of Jansson's. One that is absent, or of another type, reads as empty.
//
// json_object_get() and json_object_iter_next() are never called: json-c exports those names too,
// and a host that links it would lend us its own.
#ifndef TEXT_BASE_JSON_H
#define TEXT_BASE_JSON_H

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
    // An object, or a failure that names the file.
    static Json parse(std::string_view bytes, const std::string &file);

    Json() = default;
    Json(const Json &other);
    Json &operator=(Json other);
    ~Json();

    Json operator[](std::string_view key) const;
    std::vector<Json> elements() const;

    // Empties the object.
    std::vector<std::pair<std::string, Json>> take_members() const;

    bool is_null() const;
    bool is_true() const;
    bool is_false() const;
    std::string_view string() const;
    std::optional<int64_t> integer() const;
    std::optional<double> number() const;

  private:
    explicit Json(json_t *shared);

    json_t *value = nullptr;
};

} // namespace attn

#endif
