/* A struct's fields as named metadata, so that a file depends on no layout and no enum value. */
#ifndef ATTN_IO_FIELDS_H
#define ATTN_IO_FIELDS_H

#include "io/file.h"
#include "io/writer.h"

enum field_kind {
    FIELD_INT32, /* Not negative, nor is an int64. */
    FIELD_INT64,
    FIELD_UINT64,
    FIELD_REAL,
    FIELD_CHOICE, /* An int32 that indexes `choices`. */
    FIELD_FLAG,   /* The bit `mask` of a uint32. */
    FIELD_IDS     /* A struct id_list. */
};

/* A list of fields ends with a NULL key. */
struct field {
    const char *key;
    size_t offset;
    enum field_kind kind;
    uint32_t mask;
    const char *const *choices; /* Ends with NULL. */
    float low, high;            /* The range of a real, for fields_check(). */
    /* Left out of the file when zero. Every field added after the format's first release must be,
     * so that old files stay valid, and old readers refuse only the files that use it. */
    bool is_optional;
};

#define NUMBER_FIELD(type, member, field_kind)                                                     \
    {                                                                                              \
        .key = #member, .offset = offsetof(type, member), .kind = (field_kind)                     \
    }
#define OPTIONAL_FIELD(type, name, member, field_kind, names)                                      \
    {                                                                                              \
        .key = (name), .offset = offsetof(type, member), .kind = (field_kind), .choices = (names), \
        .is_optional = true                                                                        \
    }
#define REAL_FIELD(type, member, least, most)                                                      \
    {                                                                                              \
        .key = #member, .offset = offsetof(type, member), .kind = FIELD_REAL, .low = (least),      \
        .high = (most)                                                                             \
    }
#define CHOICE_FIELD(type, member, names)                                                          \
    {                                                                                              \
        .key = #member, .offset = offsetof(type, member), .kind = FIELD_CHOICE, .choices = (names) \
    }
#define FLAG_FIELD(type, name, bit)                                                                \
    {                                                                                              \
        .key = (name), .offset = offsetof(type, flags), .kind = FIELD_FLAG, .mask = (bit),         \
        .is_optional = true                                                                        \
    }

void fields_write(struct writer *writer, const char *prefix, const struct field *fields,
                  const void *object);

/* The object's reals and choices are in their ranges. */
attn_status fields_check(const struct field *fields, const void *object);

/* A key under the prefix that none of the lists has is ATTN_UNSUPPORTED. */
attn_status fields_check_keys(const attn_file *file, const char *prefix,
                              const struct field *const *lists);
#define FIELDS_CHECK_KEYS(file, prefix, ...)                                                       \
    fields_check_keys(file, prefix, (const struct field *const[]){__VA_ARGS__, NULL})

/* Fills in the fields, which start as zero. An unknown choice is ATTN_UNSUPPORTED. */
attn_status fields_read(const attn_file *file, const char *prefix, const struct field *fields,
                        void *object);

#endif
