#include "base/flags.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/foreign.h"

static const struct flag *find(const struct flag_group *groups, struct text name, void **field)
{
    for (const struct flag_group *group = groups; group->flags; group++) {
        for (const struct flag *flag = group->flags; flag->name; flag++) {
            if (text_equals(name, text_of(flag->name))) {
                *field = (char *)group->values + flag->offset;
                return flag;
            }
        }
    }
    return NULL;
}

static bool in_range(const struct flag *flag, double number)
{
    return number >= flag->least && number <= flag->most;
}

static bool store_number(const struct flag *flag, void *field, const char *value)
{
    char *end = NULL;
    errno = 0;
    if (flag->kind == FLAG_SEED) {
        *(uint64_t *)field = strtoull(value, &end, 10);
        return end != value && !*end && !errno && !strchr(value, '-');
    }
    bool whole = flag->kind == FLAG_INT32 || flag->kind == FLAG_INT64;
    double number = whole ? (double)strtoll(value, &end, 10) : strtod(value, &end);
    if (end == value || *end || !in_range(flag, number))
        return false;
    if (flag->kind == FLAG_INT32)
        *(int32_t *)field = (int32_t)number;
    else if (flag->kind == FLAG_INT64)
        *(int64_t *)field = (int64_t)number;
    else if (flag->kind == FLAG_FLOAT)
        *(float *)field = (float)number;
    else
        *(double *)field = number;
    return true;
}

static bool store(const struct flag *flag, void *field, const char *value)
{
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = strcmp(value, "yes") == 0;
        return *(bool *)field || strcmp(value, "no") == 0;
    case FLAG_CONSTANT:
        *(int32_t *)field = (int32_t)flag->least;
        return true;
    case FLAG_CHOICE:
        for (int32_t i = 0; flag->choices[i]; i++) {
            if (strcmp(value, flag->choices[i]) == 0) {
                *(int32_t *)field = i;
                return true;
            }
        }
        return false;
    case FLAG_STRING:
        *(const char **)field = value;
        return *value != '\0';
    case FLAG_TEXT:
        *(const char **)field = value;
        return is_utf8(text_of(value));
    case FLAG_LIST:
        buffer_append(field, (struct text){value, strlen(value) + 1});
        return *value != '\0';
    default:
        return store_number(flag, field, value);
    }
}

void flag_list_choices(const struct flag *flag, struct buffer *text)
{
    for (const char *const *choice = flag->choices; *choice; choice++)
        buffer_printf(text, "%s%s", choice == flag->choices ? "" : (choice[1] ? ", " : " or "),
                      *choice);
}

static _Noreturn void refuse_value(const struct flag *flag, const char *value)
{
    static struct buffer wanted;
    if (flag->kind == FLAG_CHOICE)
        flag_list_choices(flag, &wanted);
    else if (flag->kind == FLAG_STRING || flag->kind == FLAG_LIST)
        buffer_printf(&wanted, "a value");
    else if (flag->kind == FLAG_TEXT)
        buffer_printf(&wanted, "text in UTF-8");
    else if (flag->kind == FLAG_SEED)
        buffer_printf(&wanted, "a whole number from 0 to %" PRIu64, UINT64_MAX);
    else
        buffer_printf(&wanted, "a %snumber from %.15g to %.15g",
                      flag->kind >= FLAG_FLOAT ? "" : "whole ", flag->least, flag->most);
    die_of_usage("--%s takes %s, not '%s'%s%s", flag->name, wanted.bytes, value,
                 flag->hint ? "; " : "", flag->hint ? flag->hint : "");
}

/* The NAME of --NAME or --NAME=VALUE. */
static struct text name_in(const char *word)
{
    return (struct text){word + 2, strcspn(word + 2, "=")};
}

static _Noreturn void refuse_name(const struct command_line *line, const struct flag_group *groups,
                                  const char *word, struct text name)
{
    static struct buffer dashed;
    buffer_append(&dashed, name);
    for (char *at = dashed.bytes; (at = strchr(at, '_'));)
        *at = '-';
    const char *ours = our_flag_name(buffer_text(&dashed));
    ours = ours ? ours : dashed.bytes;
    void *field = NULL;
    if (find(groups, text_of(ours), &field))
        die_of_usage("unknown option '%s'; here it is --%s", word, ours);
    die_of_usage("unknown option '%s'; see 'attn %s --help'", word, line->command);
}

/* Stores the flag at words[at], and returns how many words it took. */
static int parse_flag(const struct command_line *line, const struct flag_group *groups, int at)
{
    const char *word = line->words[at];
    struct text name = word[1] == '-' ? name_in(word) : text_of("");
    void *field = NULL;
    const struct flag *flag = find(groups, name, &field);
    bool negated = !flag && text_starts_with(name, "no-");
    if (negated)
        flag = find(groups, text_after(name, 3), &field);
    if (!flag || (negated && flag->kind != FLAG_SWITCH))
        refuse_name(line, groups, word, name);

    const char *attached = strchr(word, '=');
    if (flag->kind == FLAG_SWITCH || flag->kind == FLAG_CONSTANT) {
        if (attached)
            die_of_usage("--%s takes no value", flag->name);
        (void)store(flag, field, negated ? "no" : "yes");
        return 1;
    }
    if (!attached && (at + 1 == line->count || strncmp(line->words[at + 1], "--", 2) == 0))
        die_of_usage("--%s needs a value", flag->name);
    const char *value = attached ? attached + 1 : line->words[at + 1];
    if (!store(flag, field, value))
        refuse_value(flag, value);
    return attached ? 1 : 2;
}

void flags_parse(struct command_line *line, const struct flag_group *groups)
{
    bool flags_ended = false;
    line->operand = NULL;
    for (int at = 0, taken = 1; at < line->count; at += taken) {
        const char *word = line->words[at];
        taken = 1;
        bool is_operand = flags_ended || word[0] != '-' || !word[1];
        if (is_operand && line->operands) {
            buffer_append(line->operands, (struct text){word, strlen(word) + 1});
        } else if (is_operand) {
            if (!line->takes_operand || line->operand)
                die_of_usage("unexpected argument '%s'; see 'attn %s --help'", word, line->command);
            line->operand = word;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            line->wants_help = true;
        } else {
            taken = parse_flag(line, groups, at);
        }
    }
}

bool flag_given(const struct command_line *line, const char *name)
{
    for (int at = 0; at < line->count; at++) {
        const char *word = line->words[at];
        if (strncmp(word, "--", 2) == 0 && text_equals(name_in(word), text_of(name)))
            return true;
    }
    return false;
}

/* With the fewest digits that read back as the same float. */
static void format_float(float number, struct buffer *text)
{
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, (double)number);
        if ((float)strtod(digits, NULL) == number)
            break;
    }
    buffer_append(text, text_of(digits));
}

static void format_double(double number, struct buffer *text)
{
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.15g", number);
    buffer_printf(text, "%.*g", strtod(digits, NULL) == number ? 15 : 17, number);
}

bool flag_format(const struct flag *flag, const void *values, struct buffer *text)
{
    const void *field = (const char *)values + flag->offset;
    size_t before = text->size;
    if (flag->kind == FLAG_SWITCH) {
        buffer_append(text, text_of(*(const bool *)field ? "yes" : "no"));
    } else if (flag->kind == FLAG_CHOICE) {
        for (int32_t i = 0; flag->choices[i]; i++)
            if (i == *(const int32_t *)field)
                buffer_append(text, text_of(flag->choices[i]));
    } else if (flag->kind == FLAG_SEED) {
        buffer_printf(text, "%" PRIu64, *(const uint64_t *)field);
    } else if (flag->kind == FLAG_INT32 && in_range(flag, *(const int32_t *)field)) {
        buffer_printf(text, "%" PRId32, *(const int32_t *)field);
    } else if (flag->kind == FLAG_INT64 && in_range(flag, (double)*(const int64_t *)field)) {
        buffer_printf(text, "%" PRId64, *(const int64_t *)field);
    } else if (flag->kind == FLAG_DOUBLE && in_range(flag, *(const double *)field)) {
        format_double(*(const double *)field, text);
    } else if (flag->kind == FLAG_FLOAT && *(const float *)field >= (float)flag->least &&
               *(const float *)field <= (float)flag->most) {
        format_float(*(const float *)field, text);
    }
    return text->size > before;
}

void flags_write(const struct flag_group *groups, struct buffer *text)
{
    struct buffer value = {0};
    for (const struct flag_group *group = groups; group->flags; group++) {
        for (const struct flag *flag = group->flags; flag->name; flag++) {
            value.size = 0;
            if (flag_format(flag, group->values, &value))
                buffer_printf(text, "%s=%s\n", flag->name, value.bytes);
        }
    }
    buffer_free(&value);
}

bool flags_read(const struct flag_group *groups, struct text text)
{
    while (text.size) {
        struct text setting = take_word(&text);
        char copy[128];
        if (setting.size == 0 || setting.size >= sizeof copy)
            return setting.size == 0;
        memcpy(copy, setting.bytes, setting.size);
        copy[setting.size] = '\0';
        const char *equals = strchr(copy, '=');
        if (!equals)
            return false;
        void *field = NULL;
        const struct flag *flag =
            find(groups, (struct text){copy, (size_t)(equals - copy)}, &field);
        if (!flag || flag->kind >= FLAG_STRING || !store(flag, field, equals + 1))
            return false;
    }
    return true;
}
