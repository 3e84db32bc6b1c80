/* --help, from the tables of flags. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/flags.h"

enum {
    HELP_INDENT = 28,
    HELP_WIDTH = 80
};

static const char *argument_name(const struct flag *flag)
{
    static const char *const names[] = {
        [FLAG_SWITCH] = "", [FLAG_CONSTANT] = "", [FLAG_CHOICE] = "NAME", [FLAG_INT32] = "N",
        [FLAG_INT64] = "N", [FLAG_SEED] = "N",    [FLAG_FLOAT] = "X",     [FLAG_DOUBLE] = "X",
    };
    return flag->kind >= FLAG_STRING ? flag->argument : names[flag->kind];
}

static void describe(const struct flag *flag, const void *values, struct buffer *text)
{
    struct buffer value = {0};
    buffer_append(text, text_of(flag->help));
    if (flag->kind == FLAG_CHOICE) {
        buffer_append(text, text_of(": "));
        flag_list_choices(flag, text);
    }
    if (flag_format(flag, values, &value) && strcmp(value.bytes, "no") != 0)
        buffer_printf(text, " [%s]", value.bytes);
    buffer_free(&value);
}

static void print_flag(const struct flag *flag, const void *values)
{
    struct buffer help = {0};
    describe(flag, values, &help);
    int column = printf("  --%s %s", flag->name, argument_name(flag));
    struct text rest = buffer_text(&help);
    for (struct text word = take_word(&rest); word.size; word = take_word(&rest)) {
        if (column + 1 + (int)word.size >= HELP_WIDTH)
            column = printf("\n") - 1;
        int gap = column < HELP_INDENT ? HELP_INDENT - column : 1;
        column += printf("%*s%.*s", gap, "", (int)word.size, word.bytes);
    }
    printf("\n");
    buffer_free(&help);
}

void flags_help(const char *introduction, const struct flag_group *groups)
{
    printf("%s", introduction);
    for (const struct flag_group *group = groups; group->flags; group++) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const struct flag *flag = group->flags; flag->name; flag++)
            print_flag(flag, group->values);
    }
    flush_output();
    exit(EXIT_SUCCESS);
}
