// Finds which of some names a text starts with. The names are sorted, so those that share a start
// are a range, and each byte of the text narrows it.
#ifndef TEXT_TOKENS_LEXICON_H
#define TEXT_TOKENS_LEXICON_H

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace attn
{

template <typename Value> class Lexicon
{
  public:
    struct Entry {
        std::string name;
        Value value;
    };

    Lexicon() = default;

    // Of those with one name, the last is kept. An empty name is never found.
    explicit Lexicon(std::vector<Entry> given) : entries(std::move(given))
    {
        std::reverse(entries.begin(), entries.end());
        std::stable_sort(entries.begin(), entries.end(),
                         [](const Entry &a, const Entry &b) { return a.name < b.name; });
        auto same = [](const Entry &a, const Entry &b) { return a.name == b.name; };
        entries.erase(std::unique(entries.begin(), entries.end(), same), entries.end());
    }

    bool empty() const
    {
        return entries.empty();
    }

    // Calls `visit` on each entry that starts the text, the shortest first.
    template <typename Visit> void starts_of(std::string_view text, Visit visit) const
    {
        const Entry *first = entries.data();
        const Entry *end = first + entries.size();
        for (size_t at = 0; at < text.size() && first != end; at++) {
            int byte = static_cast<unsigned char>(text[at]);
            first = first_from(first, end, at, byte);
            end = first_from(first, end, at, byte + 1);
            if (first != end && first->name.size() == at + 1)
                visit(*first);
        }
    }

    const Entry *longest_start(std::string_view text) const
    {
        const Entry *longest = nullptr;
        starts_of(text, [&](const Entry &entry) { longest = &entry; });
        return longest;
    }

  private:
    // Among names that agree before `at`, the first that has at least this byte there.
    static const Entry *first_from(const Entry *first, const Entry *end, size_t at, int byte)
    {
        return std::partition_point(first, end, [=](const Entry &entry) {
            return entry.name.size() <= at || static_cast<unsigned char>(entry.name[at]) < byte;
        });
    }

    std::vector<Entry> entries;
};

} // namespace attn

#endif
