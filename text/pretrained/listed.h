// The added and special tokens that a folder lists, wherever Transformers has stored them.
#ifndef TEXT_PRETRAINED_LISTED_H
#define TEXT_PRETRAINED_LISTED_H

#include <unordered_map>

#include "pretrained/families.h"
#include "tokens/added.h"

namespace attn
{

class ListedTokens
{
  public:
    struct Entry {
        AddedToken token;          // Without its id.
        std::optional<int64_t> id; // If a file gives one.
        std::string file;          // Empty for one that only the class knows.
    };

    ListedTokens(const Folder &folder, const TokenizerClass &family);

    // Lists a special token of the class's, unless the folder has.
    void add_special(const std::string &name);

    const std::vector<Entry> &entries() const
    {
        return all;
    }
    bool is_special(const std::string &name) const;

  private:
    Entry &entry(const std::string &name);
    void add_numbered(const Json &token, std::optional<int64_t> id, const char *file);
    void add_named(const Json &token);
    void read_numbered(const Folder &folder);
    void read_named(const Folder &folder);

    const TokenizerClass &family;
    std::vector<Entry> all;
    std::unordered_map<std::string, size_t> places;
};

// What the folder calls <s>, </s>, <pad>, <unk> or <mask>. Any other name is its own.
std::string folder_name(const Folder &folder, const std::string &usual);

} // namespace attn

#endif
