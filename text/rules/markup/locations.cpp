// Where things are: URLs, e-mail addresses, paths and the names of files.
#include "rules/markup/match.h"

namespace attn::markup
{

constexpr Text in_host = WORDY "-.";
constexpr Text in_file = WORDY "-._+~*@#$%";

// A name with a dot inside it.
static Text host_at(Text text, size_t at)
{
    Text host = text.substr(at, skip(text, at, in_host) - at);
    host = host.substr(0, host.find_last_not_of(".-") + 1);
    return host.find('.') != Text::npos && host[0] != '.' ? host : Text();
}

static bool starts_url(Text text)
{
    size_t scheme = skip(text, 0, LETTERS DIGITS "+");
    if (scheme && starts_with(text.substr(scheme), "://"))
        return is_at(text, scheme + 3, LETTERS DIGITS FOREIGN UNSPACED "/[{%$");
    if (starts_with(text, "mailto:"))
        return is_at(text, scheme + 1, in_address);
    Text host = host_at(text, 0);
    Text domain = host.substr(host.rfind('.') + 1);
    bool has_path =
        domain.size() >= 2 && is_at(domain, 0, LETTERS) && is_at(text, host.size(), "/");
    return starts_with(host, "www.") ||
           is_among(" com org net edu gov io info dev eu uk fr ru cn jp ", domain) || has_path;
}

// Punctuation at its end is the sentence's, as is a bracket that it did not open. Text that is
// written without spaces goes on at once, so its letters count only where a path has just begun.
size_t match_url(Text text)
{
    if (!starts_url(text))
        return 0;
    size_t kept = 0;
    int depth = 0;
    for (size_t at = 0; at < text.size() && !is_at(text, at, " <>\"`" OTHER); at++) {
        depth += is_at(text, at, "([{") - is_at(text, at, ")]}");
        if (depth < 0 || (is_at(text, at, UNSPACED) && !is_at(text, at - 1, "/=#" UNSPACED)))
            break;
        if (!is_at(text, at, ".,;:!?'*"))
            kept = at + 1;
    }
    return kept;
}

size_t match_address(Text text)
{
    size_t name = skip(text, 0, in_address);
    Text host = name && is_at(text, name, "@") ? host_at(text, name + 1) : Text();
    return host.empty() ? 0 : name + 1 + host.size();
}

// One name of a path, which may hold placeholders.
static size_t skip_file(Text text, size_t at)
{
    for (;;) {
        at = skip(text, at, in_file);
        Text rest = text.substr(at);
        size_t field = is_at(rest, 0, "<") && !is_at(rest, 1, "/") && is_at(text, at - 1, "/\\")
                           ? match_nested(rest, "<>")
                           : match_nested(rest, "{}");
        if (!field)
            return at;
        at += field;
    }
}

// The spaces of "\Program Files (x86)\" are in the path, since it goes on after them.
static size_t skip_spaced_folder(Text text, size_t at)
{
    constexpr int most_words = 3;
    size_t end = at;
    for (int words = 0; words < most_words && is_at(text, end, " "); words++) {
        if (is_at(text, end - 1, ".\\/") || !is_at(text, end + 1, WORDY "("))
            break;
        size_t first = end + 1;
        end = skip(text, first, WORDY "-_()");
        if (is_among(" and or to into from in with ", text.substr(first, end - first)))
            break;
        if (is_at(text, end, "\\") && is_at(text, end + 1, in_file))
            return end;
    }
    return at;
}

size_t match_folders(Text text)
{
    size_t end = 0;
    while (is_at(text, end, "/\\")) {
        bool is_windows = text[end] == '\\';
        end = skip_file(text, end + 1);
        end = is_windows ? skip_spaced_folder(text, end) : end;
    }
    // A full stop is the sentence's, unless it is one of the two that name the folder above.
    while (end && text[end - 1] == '.' && !(end >= 3 && text.substr(end - 3, 3) == "/.."))
        end--;
    return end;
}

static bool has_extension(Text name)
{
    constexpr Text extensions =
        " apk bak bat bin bmp c cfg conf cpp crt cs css csv dat db deb dll dmg doc docx env exe "
        "gif "
        "go gz h hpp htm html ico ini iso jar java jpeg jpg js json jsx key lock log md mov mp3 "
        "mp4 "
        "msi pdf pem php plist png ppt pptx properties ps1 py rb rpm rs sh sql svg tar tmp toml ts "
        "tsv tsx txt wav xls xlsx xml yaml yml zip ";
    size_t dot = name.rfind('.');
    // Two letters around a dot are initials: "D.C".
    return dot != Text::npos && name.size() > 3 && is_among(extensions, name.substr(dot + 1));
}

// The start that only a path has: "C:", "~", "..", or nothing before a slash. Else npos.
static size_t match_root(Text text, char before)
{
    size_t root = is_at(text, 0, LETTERS) && is_at(text, 1, ":") ? 2 : skip(text, 0, "~.");
    if (root > 2 || !is_at(text, root, "/\\"))
        return Text::npos;
    bool is_named = is_at(text, skip(text, 0, "/\\"), LETTERS "._{$%<") &&
                    is_in(" (\"'[=:>" OTHER UNSPACED, before);
    return root || is_named ? root : Text::npos;
}

// Without a root, "and/or" and "km/h" are words, and "1/2/2020" is a date.
static bool is_relative_path(Text path)
{
    constexpr Text folders = " app assets bin build config dist docs etc include lib scripts src "
                             "test tests tmp usr var ";
    size_t slash = path.find_first_of("/\\");
    if (slash == Text::npos) // A file alone, perhaps a hidden one.
        return has_extension(path) ||
               (path[0] == '.' && is_at(path, 1, LETTERS) && path.size() > 3);
    return has_extension(path) || path[0] == '.' || path.back() == '/' ||
           path.find('_') != Text::npos || is_among(folders, path.substr(0, slash)) ||
           (path[slash] == '\\' && !is_at(path, slash + 1, "nrt\"'"));
}

size_t match_path(Text text, char before)
{
    text = text.substr(0, longest_markup);
    if (size_t root = match_root(text, before); root != Text::npos) {
        // Quotation marks hold a path together, spaces and all.
        size_t quoted = before == '"' ? text.find('"') : Text::npos;
        return quoted != Text::npos ? quoted : root + match_folders(text.substr(root));
    }
    if (!is_at(text, 0, WORDY "._*") || (text[0] == '.' && !is_in(" (\"'", before)))
        return 0;
    size_t end = skip(text, 1, WORDY "-._");
    end += match_folders(text.substr(end));
    Text path = text.substr(0, text.substr(0, end).find_last_not_of('.') + 1);
    return !path.empty() && is_relative_path(path) ? path.size() : 0;
}

} // namespace attn::markup
