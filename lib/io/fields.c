#include "io/fields.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/ids.h"
#include "io/json.h"
#include "io/numbers.h"

static struct number_text natural_text(uint64_t value)
{
    struct number_text result;
    (void)snprintf(result.text, sizeof result.text, "%" PRIu64, value);
    return result;
}

/* The value's bits, which are 0 for what an optional field leaves out. */
static uint64_t bits_of(const struct field *field, const char *member)
{
    if (field->kind == FIELD_INT64 || field->kind == FIELD_UINT64)
        return *(const uint64_t *)member;
    uint32_t bits;
    memcpy(&bits, member, sizeof bits);
    return field->kind == FIELD_FLAG ? bits & field->mask : bits;
}

static void write_ids(struct writer *writer, const char *prefix, const char *key,
                      const struct id_list *list)
{
    char text[MAX_IDS * sizeof "2147483647"] = "";
    for (int32_t i = 0, used = 0; i < list->count; i++)
        used += snprintf(text + used, sizeof text - (size_t)used, i ? ",%d" : "%d", list->ids[i]);
    writer_add_metadata(writer, prefix, key, text);
}

static void write_field(struct writer *writer, const char *prefix, const struct field *field,
                        const char *member)
{
    uint64_t bits = bits_of(field, member);
    if (field->is_optional && bits == 0)
        return;
    if (field->kind == FIELD_IDS) {
        write_ids(writer, prefix, field->key, (const struct id_list *)member);
        return;
    }
    struct number_text number =
        field->kind == FIELD_REAL ? real_text(*(const float *)member) : natural_text(bits);
    const char *text = field->kind == FIELD_CHOICE ? field->choices[bits]
                       : field->kind == FIELD_FLAG ? "true"
                                                   : number.text;
    writer_add_metadata(writer, prefix, field->key, text);
}

void fields_write(struct writer *writer, const char *prefix, const struct field *fields,
                  const void *object)
{
    struct number_style style;
    if (plain_numbers_begin(&style) != ATTN_OK) {
        writer->incomplete = true;
        return;
    }
    for (const struct field *field = fields; field->key; field++)
        write_field(writer, prefix, field, (const char *)object + field->offset);
    plain_numbers_end(&style);
}

static bool parse_choice(const char *text, const char *const *choices, int32_t *value)
{
    for (*value = 0; choices[*value]; ++*value) {
        if (strcmp(text, choices[*value]) == 0)
            return true;
    }
    return false;
}

static bool parse_ids(const char *text, struct id_list *list)
{
    for (char *end; list->count < MAX_IDS && *text >= '0' && *text <= '9'; text = end + 1) {
        long long id = strtoll(text, &end, 10);
        if (id > INT32_MAX)
            return false;
        list->ids[list->count++] = (int32_t)id;
        if (*end != ',')
            return *end == '\0';
    }
    return false;
}

static bool parse_field(const struct field *field, const char *text, char *member)
{
    uint64_t natural = 0;
    switch (field->kind) {
    case FIELD_INT32:
        if (!parse_natural(text, INT32_MAX, &natural))
            return false;
        *(int32_t *)member = (int32_t)natural;
        return true;
    case FIELD_INT64:
        /* These count, so they need room to go on. */
        return parse_natural(text, INT64_MAX / 2, (uint64_t *)member);
    case FIELD_UINT64:
        return parse_natural(text, UINT64_MAX, (uint64_t *)member);
    case FIELD_REAL:
        return parse_real(text, (float *)member);
    case FIELD_CHOICE:
        return parse_choice(text, field->choices, (int32_t *)member);
    case FIELD_IDS:
        return parse_ids(text, (struct id_list *)member);
    case FIELD_FLAG:
        if (strcmp(text, "true") != 0)
            return strcmp(text, "false") == 0;
        *(uint32_t *)member |= field->mask;
        return true;
    }
    return false;
}

static attn_status read_field(const attn_file *file, const char *key, const struct field *field,
                              char *member)
{
    const char *text;
    TRY(file_setting(file, key, &text));
    REQUIRE_SOUND(text || field->is_optional, "the metadata lacks '%s'", key);
    if (!text || parse_field(field, text, member))
        return ATTN_OK;
    REQUIRE_SOUND(field->kind == FIELD_CHOICE, "metadata '%s' cannot be '%.200s'", key, text);
    return FAIL(ATTN_UNSUPPORTED, "'%s' is '%.200s', which libattn %s does not know", key, text,
                attn_version());
}

attn_status fields_check(const struct field *fields, const void *object)
{
    for (const struct field *field = fields; field->key; field++) {
        const void *member = (const char *)object + field->offset;
        if (field->kind == FIELD_REAL) {
            float value = *(const float *)member;
            REQUIRE(value >= field->low && value <= field->high,
                    "%s: %g, but must be from %g to %g", field->key, (double)value,
                    (double)field->low, (double)field->high);
        } else if (field->kind == FIELD_CHOICE) {
            int32_t value = *(const int32_t *)member;
            int32_t last = 0;
            while (field->choices[last + 1])
                last++;
            REQUIRE(value >= 0 && value <= last, "%s: %d, but must be from 0 to %d", field->key,
                    value, last);
        }
    }
    return ATTN_OK;
}

static bool is_listed(const char *key, const struct field *const *lists)
{
    for (; *lists; lists++) {
        for (const struct field *field = *lists; field->key; field++) {
            if (strcmp(field->key, key) == 0)
                return true;
        }
    }
    return false;
}

struct known_keys {
    const char *prefix;
    const struct field *const *lists;
};

static attn_status check_key(void *job, const char *key, json_t *value)
{
    (void)value;
    const struct known_keys *known = job;
    const char *name = after_prefix(key, known->prefix);
    if (name && !is_listed(name, known->lists))
        return FAIL(ATTN_UNSUPPORTED, "the file sets '%.200s', which libattn %s does not know", key,
                    attn_version());
    return ATTN_OK;
}

attn_status fields_check_keys(const attn_file *file, const char *prefix,
                              const struct field *const *lists)
{
    return visit_members(file->metadata, check_key, &(struct known_keys){prefix, lists});
}

attn_status fields_read(const attn_file *file, const char *prefix, const struct field *fields,
                        void *object)
{
    struct number_style style;
    TRY(plain_numbers_begin(&style));
    attn_status status = ATTN_OK;
    for (const struct field *field = fields; status == ATTN_OK && field->key; field++)
        status = read_field(file, full_name(prefix, field->key).text, field,
                            (char *)object + field->offset);
    plain_numbers_end(&style);
    return status;
}
