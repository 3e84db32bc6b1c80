#include "model/import/pattern.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "core/heap.h"
#include "io/numbers.h"
#include "io/refusal.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_."

enum {
    MAX_PATTERN = 200,
    MAX_GROUPS = 4
};

/* Repeats of groups and anchors inside them cost regcomp() exponential time, so they are out. */
bool is_plain_pattern(const char *pattern)
{
    int groups = 0;
    bool is_in_set = false;
    for (const char *c = pattern; *c; c++) {
        is_in_set = *c == '[' || (is_in_set && *c != ']');
        groups += *c == '(';
        if (*c == '\\' && (is_in_set || (c[1] != '.' && c[1] != 'd')))
            return false;
        if (strchr("*+?", *c) &&
            (c == pattern || strchr("*+?(|^", c[-1]) || (c[-1] == ')' && *c != '?')))
            return false;
        if ((*c == '^' && c != pattern && c[-1] != '[') || (*c == '$' && c[1]))
            return false;
    }
    size_t length = strspn(pattern, NAME_CHARACTERS "\\^$*+?|()[]-");
    return !pattern[length] && length <= MAX_PATTERN && groups <= MAX_GROUPS;
}

/* Most patterns are names, in which only a dot is special, and there can be one for each module. */
static bool matches_name(const char *pattern, const char *name, bool is_tail)
{
    size_t length = strlen(pattern);
    if (length > strlen(name))
        return false;
    const char *tail = name + strlen(name) - length;
    bool matches = tail == name || (is_tail && tail[-1] == '.');
    for (size_t i = 0; matches && i < length; i++)
        matches = pattern[i] == '.' || pattern[i] == tail[i];
    return matches;
}

/* glibc's regcomp() leaks if memory runs out in the middle of its work. What it needs grows with
 * the square of the length. */
static bool has_room_to_compile(int64_t length)
{
    void *room = heap_allocate(1024 + length * length, 32);
    bool has_room = room != NULL;
    heap_free(room);
    return has_room;
}

static attn_status match_expression(const char *pattern, const char *name, bool is_tail,
                                    bool *matches)
{
    char text[3 * MAX_PATTERN + 16];
    int used = sprintf(text, "%s", is_tail ? "^(.*\\.)?(" : "^(");
    for (const char *c = pattern; *c; c++) {
        bool is_digit = c[0] == '\\' && c[1] == 'd';
        used += is_digit ? sprintf(text + used, "[0-9]") : sprintf(text + used, "%c", *c);
        c += is_digit;
    }
    (void)sprintf(text + used, ")$");
    regex_t expression;
    int error = has_room_to_compile(used) ? regcomp(&expression, text, REG_EXTENDED | REG_NOSUB)
                                          : REG_ESPACE;
    if (!error) {
        errno = 0;
        error = regexec(&expression, name, 0, NULL, 0);
        error = errno == ENOMEM ? REG_ESPACE : error; /* glibc calls any failure REG_NOMATCH. */
        regfree(&expression);
    }
    *matches = !error;
    if (error == REG_ESPACE)
        return OUT_OF_MEMORY("a pattern");
    REQUIRE_SOUND(!error || error == REG_NOMATCH, "'%s' is not a regular expression", pattern);
    return ATTN_OK;
}

attn_status match_pattern(const char *pattern, const char *name, bool is_tail, bool *matches)
{
    if (!pattern[strspn(pattern, NAME_CHARACTERS)]) {
        *matches = matches_name(pattern, name, is_tail);
        return ATTN_OK;
    }
    struct number_style style; /* A range of characters depends on the locale. */
    TRY(plain_numbers_begin(&style));
    attn_status status = match_expression(pattern, name, is_tail, matches);
    plain_numbers_end(&style);
    return status;
}
