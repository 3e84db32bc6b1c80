/* Flags as tables, from which they are parsed, listed in --help, and kept in checkpoints.
 *
 * getopt_long() is not used because it accepts abbreviations, which a new flag could break. */
#ifndef TOOLS_BASE_FLAGS_H
#define TOOLS_BASE_FLAGS_H

#include "base/buffer.h"

enum flag_kind {
    FLAG_SWITCH,   /* bool; --no-NAME turns it off. */
    FLAG_CONSTANT, /* int32_t, set to `least`: short for a value of another flag. */
    FLAG_CHOICE,   /* int32_t, an index into `choices`. */
    FLAG_INT32,
    FLAG_INT64,
    FLAG_SEED, /* uint64_t */
    FLAG_FLOAT,
    FLAG_DOUBLE,
    FLAG_STRING, /* const char * */
    FLAG_TEXT,   /* const char *, in UTF-8. It may be empty. */
    FLAG_LIST    /* struct buffer of every value given, each ending in a NUL. */
};

/* A field whose value lies outside its flag's range or choices counts as not set. */
struct flag {
    const char *name; /* NULL ends a table. */
    enum flag_kind kind;
    size_t offset;
    const char *help;
    const char *argument; /* What --help calls a string. */
    double least, most;
    const char *const *choices; /* Ends with NULL. */
    const char *hint;           /* Optional: ends the message about a wrong value. */
};

/* Rows of a table over `type`. */
#define FLAG(type, field, name_, kind_, ...)                                                       \
    {                                                                                              \
        .name = (name_), .kind = (kind_), .offset = offsetof(type, field), __VA_ARGS__             \
    }
#define SWITCH(type, field, name, text) FLAG(type, field, name, FLAG_SWITCH, .help = (text))
#define SEED(type, field, name, text) FLAG(type, field, name, FLAG_SEED, .help = (text))
#define CONSTANT(type, field, name, value, text)                                                   \
    FLAG(type, field, name, FLAG_CONSTANT, .least = (value), .help = (text))
#define CHOICE(type, field, name, names, text)                                                     \
    FLAG(type, field, name, FLAG_CHOICE, .choices = (names), .help = (text))
#define STRING(type, field, name, value_name, text)                                                \
    FLAG(type, field, name, FLAG_STRING, .argument = (value_name), .help = (text))
#define TEXT(type, field, name, text)                                                              \
    FLAG(type, field, name, FLAG_TEXT, .argument = "TEXT", .help = (text))
#define NUMBER(type, field, name, from, to, text)                                                  \
    FLAG(type, field, name, NUMBER_KIND(((type *)0)->field), .least = (from), .most = (to),        \
         .help = (text))
#define NUMBER_KIND(value)                                                                         \
    _Generic(value, int32_t                                                                        \
             : FLAG_INT32, int64_t                                                                 \
             : FLAG_INT64, float                                                                   \
             : FLAG_FLOAT, double                                                                  \
             : FLAG_DOUBLE)

/* A table with the struct that its offsets point into. NULL `flags` ends a list of groups. */
struct flag_group {
    const char *title;
    const struct flag *flags;
    void *values;
};

struct command_line {
    const char *command;
    int count;
    char **words;        /* Those after the command's name. */
    const char *operand; /* Set by flags_parse(): the one word that is no flag, if allowed. */
    bool takes_operand;
    struct buffer *operands; /* Optional: receives any number of them, each ending in a NUL. */
    bool wants_help;         /* Set by flags_parse(). */
};

/* Stores the line's flags, or dies with a message about its usage. */
void flags_parse(struct command_line *line, const struct flag_group *groups);

/* Whether the line names this flag. */
bool flag_given(const struct command_line *line, const char *name);

/* Prints the introduction and the flags, with their present values, and exits. */
_Noreturn void flags_help(const char *introduction, const struct flag_group *groups);

/* Appends "a, b or c". */
void flag_list_choices(const struct flag *flag, struct buffer *text);

/* Appends a flag's value; false if it has none. */
bool flag_format(const struct flag *flag, const void *values, struct buffer *text);

/* Appends a line NAME=VALUE for each flag that is set. */
void flags_write(const struct flag_group *groups, struct buffer *text);

/* Reads such lines back; false if any is unknown or out of range. */
bool flags_read(const struct flag_group *groups, struct text text);

#endif
