/* A pickle is a program for a stack machine. Python's pickletools describes its opcodes. */
#include "io/pickle.h"

#include <stdio.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/heap.h"
#include "io/byte_order.h"
#include "io/refusal.h"

enum {
    MAX_DEPTH = 1 << 13,  /* A dict is filled 2,000 values at a time. */
    MAX_MEMORY = 32 << 20 /* Enough for some 10,000 tensors. */
};

struct machine {
    struct pickle_input *input;
    struct pickle_value **stack; /* NULL is a mark. */
    int64_t depth;
    struct pickle_value **memo;
    int64_t memo_size, remembered;
};

#define MALFORMED "the pickle is malformed"

static attn_status take_bytes(struct machine *m, uint64_t size, const char **bytes)
{
    struct pickle_input *input = m->input;
    REQUIRE_SOUND(size <= (uint64_t)(input->size - input->used), "the pickle is cut short");
    *bytes = input->bytes + input->used;
    input->used += (int64_t)size;
    return ATTN_OK;
}

static attn_status take_line(struct machine *m, const char **line, int *length)
{
    const char *start = m->input->bytes + m->input->used;
    const char *end = memchr(start, '\n', (size_t)lesser(m->input->size - m->input->used, 256));
    REQUIRE_SOUND(end, MALFORMED);
    *length = (int)(end - start);
    return take_bytes(m, (uint64_t)*length + 1, line);
}

/* NULL if that failed, for which exhausted() gives the status. */
static void *allocate(struct machine *m, size_t size)
{
    struct arena *memory = m->input->memory;
    void *place = memory->used <= MAX_MEMORY ? arena_take(memory, 1, size) : NULL;
    return place ? memset(place, 0, size) : NULL;
}

static attn_status exhausted(const struct machine *m)
{
    REQUIRE_SOUND(m->input->memory->used <= MAX_MEMORY, "the pickle holds too many values");
    return OUT_OF_MEMORY("the pickle");
}

static attn_status push(struct machine *m, struct pickle_value *value)
{
    REQUIRE_SOUND(m->depth < MAX_DEPTH, "the pickle is nested too deeply");
    m->stack[m->depth++] = value;
    return ATTN_OK;
}

static attn_status push_new(struct machine *m, struct pickle_value value)
{
    struct pickle_value *copy = allocate(m, sizeof *copy);
    if (!copy)
        return exhausted(m);
    *copy = value;
    return push(m, copy);
}

/* Whether the value `below` the top is there and of this kind. */
static bool has(const struct machine *m, int64_t below, enum pickle_kind kind)
{
    return below < m->depth && m->stack[m->depth - 1 - below] &&
           m->stack[m->depth - 1 - below]->kind == kind;
}

static attn_status push_integer(struct machine *m, int64_t integer)
{
    return push_new(m, (struct pickle_value){.kind = PICKLE_INTEGER, .integer = integer});
}

static attn_status push_long(struct machine *m, uint64_t size)
{
    const char *bytes;
    TRY(take_bytes(m, size, &bytes));
    uint64_t low = little_endian(bytes, (int)lesser((int64_t)size, 8));
    bool fits = size == 0 || (size <= 8 && !(bytes[size - 1] & 0x80));
    return push_integer(m, fits ? (int64_t)low : -1);
}

static attn_status push_text(struct machine *m, uint64_t size)
{
    const char *bytes;
    TRY(take_bytes(m, size, &bytes));
    REQUIRE_SOUND(!memchr(bytes, 0, (size_t)size), "a string in the pickle has a NUL character");
    char *text = allocate(m, (size_t)size + 1);
    if (!text)
        return exhausted(m);
    return push_new(m, (struct pickle_value){.kind = PICKLE_TEXT,
                                             .text = memcpy(text, bytes, (size_t)size),
                                             .count = (int64_t)size});
}

static attn_status push_name(struct machine *m, const char *name)
{
    for (int i = 0; m->input->names[i]; i++) {
        if (strcmp(m->input->names[i], name) == 0)
            return push_new(m, (struct pickle_value){.kind = PICKLE_NAME, .integer = i});
    }
    return FAIL(ATTN_UNSUPPORTED,
                "the pickle names '%s', which plain weights do not need and libattn never calls",
                name);
}

/* The module and the name are two lines of the input, or else two strings on the stack. */
static attn_status read_name(struct machine *m, bool is_on_stack)
{
    const char *parts[2];
    int lengths[] = {100, 100};
    REQUIRE_SOUND(!is_on_stack || (has(m, 0, PICKLE_TEXT) && has(m, 1, PICKLE_TEXT)), MALFORMED);
    m->depth -= is_on_stack ? 2 : 0;
    for (int i = 0; i < 2; i++) {
        if (is_on_stack)
            parts[i] = m->stack[m->depth + i]->text;
        else
            TRY(take_line(m, &parts[i], &lengths[i]));
    }
    char name[200];
    (void)snprintf(name, sizeof name, "%.*s.%.*s", lengths[0], parts[0], lengths[1], parts[1]);
    return push_name(m, name);
}

/* Moves the top `count` values into a container. */
static attn_status move_items(struct machine *m, int64_t count, struct pickle_value *container)
{
    for (int64_t i = m->depth - count; i < m->depth; i++) {
        REQUIRE_SOUND(i >= 0 && m->stack[i], MALFORMED);
        struct pickle_item *item = allocate(m, sizeof *item);
        if (!item)
            return exhausted(m);
        item->value = m->stack[i];
        *(container->last ? &container->last->next : &container->first) = item;
        container->last = item;
        container->count++;
    }
    m->depth -= count;
    return ATTN_OK;
}

/* Takes the last mark out of the stack, and counts the values that were above it. */
static attn_status drop_mark(struct machine *m, int64_t *count)
{
    int64_t mark = m->depth - 1;
    while (mark >= 0 && m->stack[mark])
        mark--;
    REQUIRE_SOUND(mark >= 0, MALFORMED);
    *count = --m->depth - mark;
    for (int64_t i = mark; i < m->depth; i++)
        m->stack[i] = m->stack[i + 1];
    return ATTN_OK;
}

enum {
    TO_MARK = -1
};

/* A tuple is made of the values. A list or a dict lies below them. */
static attn_status collect(struct machine *m, enum pickle_kind kind, int64_t count)
{
    if (count == TO_MARK)
        TRY(drop_mark(m, &count));
    if (kind == PICKLE_TUPLE) {
        struct pickle_value tuple = {.kind = kind};
        TRY(move_items(m, count, &tuple));
        return push_new(m, tuple);
    }
    REQUIRE_SOUND(has(m, count, kind) && (kind != PICKLE_DICT || count % 2 == 0), MALFORMED);
    return move_items(m, count, m->stack[m->depth - 1 - count]);
}

/* Gives the tuple on top another kind. Tuples never change, so the two share their items. */
static attn_status recast(struct machine *m, enum pickle_kind kind)
{
    REQUIRE_SOUND(has(m, 0, PICKLE_TUPLE) && (kind != PICKLE_CALL || has(m, 1, PICKLE_NAME)),
                  MALFORMED);
    struct pickle_value value = *m->stack[--m->depth];
    value.kind = kind;
    if (kind == PICKLE_CALL)
        value.integer = m->stack[--m->depth]->integer;
    if (kind == PICKLE_CALL && value.integer == 0 && value.count == 0)
        value.kind = PICKLE_DICT;
    return push_new(m, value);
}

/* A dict's attributes, such as a state dict's versions, are dropped. */
static attn_status drop_attributes(struct machine *m)
{
    REQUIRE_SOUND(has(m, 0, PICKLE_DICT) && has(m, 1, PICKLE_DICT), MALFORMED);
    m->depth--;
    return ATTN_OK;
}

static attn_status remember(struct machine *m, uint64_t index)
{
    REQUIRE_SOUND(index < (uint64_t)m->memo_size && m->depth && m->stack[m->depth - 1], MALFORMED);
    m->memo[index] = m->stack[m->depth - 1];
    m->remembered++;
    return ATTN_OK;
}

static attn_status recall(struct machine *m, uint64_t index)
{
    REQUIRE_SOUND(index < (uint64_t)m->memo_size && m->memo[index], MALFORMED);
    return push(m, m->memo[index]);
}

/* clang-format off */
enum opcode {
    PROTO = 0x80, FRAME = 0x95, STOP = '.', MARK = '(', NONE = 'N', NEWTRUE = 0x88, NEWFALSE = 0x89,
    BININT = 'J', BININT1 = 'K', BININT2 = 'M', LONG1 = 0x8a, BINUNICODE = 'X',
    SHORT_BINUNICODE = 0x8c, EMPTY_TUPLE = ')', TUPLE1 = 0x85, TUPLE2 = 0x86, TUPLE3 = 0x87,
    TUPLE = 't', EMPTY_LIST = ']', APPEND = 'a', APPENDS = 'e', EMPTY_DICT = '}', SETITEM = 's',
    SETITEMS = 'u', GLOBAL = 'c', STACK_GLOBAL = 0x93, REDUCE = 'R', BUILD = 'b', BINPERSID = 'Q',
    BINPUT = 'q', LONG_BINPUT = 'r', MEMOIZE = 0x94, BINGET = 'h', LONG_BINGET = 'j'
};

/* The bytes of the number that follows an opcode. */
static const uint8_t argument_bytes[256] = {
    [PROTO] = 1, [FRAME] = 8, [BININT] = 4, [BININT1] = 1, [BININT2] = 2, [LONG1] = 1,
    [BINUNICODE] = 4, [SHORT_BINUNICODE] = 1, [BINPUT] = 1, [LONG_BINPUT] = 4, [BINGET] = 1,
    [LONG_BINGET] = 4};

static attn_status execute(struct machine *m, int opcode, uint64_t argument)
{
    switch (opcode) {
    case PROTO: case FRAME: case STOP:      return ATTN_OK;
    case MARK:                              return push(m, NULL);
    case NONE:                              return push_new(m, (struct pickle_value){.kind = PICKLE_NONE});
    case NEWTRUE: case NEWFALSE:            return push_integer(m, opcode == NEWTRUE);
    case BININT: case BININT1: case BININT2: return push_integer(m, (int32_t)(uint32_t)argument);
    case LONG1:                             return push_long(m, argument);
    case BINUNICODE: case SHORT_BINUNICODE: return push_text(m, argument);
    case EMPTY_TUPLE:                       return collect(m, PICKLE_TUPLE, 0);
    case TUPLE1: case TUPLE2: case TUPLE3:  return collect(m, PICKLE_TUPLE, opcode - TUPLE1 + 1);
    case TUPLE:                             return collect(m, PICKLE_TUPLE, TO_MARK);
    case EMPTY_LIST:                        return push_new(m, (struct pickle_value){.kind = PICKLE_LIST});
    case APPEND: case APPENDS:              return collect(m, PICKLE_LIST, opcode == APPEND ? 1 : TO_MARK);
    case EMPTY_DICT:                        return push_new(m, (struct pickle_value){.kind = PICKLE_DICT});
    case SETITEM: case SETITEMS:            return collect(m, PICKLE_DICT, opcode == SETITEM ? 2 : TO_MARK);
    case GLOBAL: case STACK_GLOBAL:         return read_name(m, opcode == STACK_GLOBAL);
    case REDUCE:                            return recast(m, PICKLE_CALL);
    case BINPERSID:                         return recast(m, PICKLE_REFERENCE);
    case BUILD:                             return drop_attributes(m);
    case BINPUT: case LONG_BINPUT:          return remember(m, argument);
    case MEMOIZE:                           return remember(m, (uint64_t)m->remembered);
    case BINGET: case LONG_BINGET:          return recall(m, argument);
    default:
        return FAIL(ATTN_UNSUPPORTED, "the pickle has the opcode 0x%02x, which plain weights do not need", opcode);
    }
}
/* clang-format on */

static attn_status run(struct machine *m, const struct pickle_value **value)
{
    for (int opcode = 0; opcode != STOP;) {
        const char *bytes;
        TRY(take_bytes(m, 1, &bytes));
        opcode = (uint8_t)bytes[0];
        TRY(take_bytes(m, argument_bytes[opcode], &bytes));
        TRY(execute(m, opcode, little_endian(bytes, argument_bytes[opcode])));
    }
    REQUIRE_SOUND(m->depth == 1 && m->stack[0], MALFORMED);
    *value = m->stack[0];
    return ATTN_OK;
}

attn_status pickle_read(struct pickle_input *input, const struct pickle_value **value)
{
    struct machine m = {input, .memo_size = lesser(input->size + 256, MAX_MEMORY / CACHE_LINE)};
    m.stack = (struct pickle_value **)heap_allocate(MAX_DEPTH + m.memo_size, sizeof(void *));
    if (!m.stack)
        return OUT_OF_MEMORY("the pickle");
    m.memo = m.stack + MAX_DEPTH;
    attn_status status = run(&m, value);
    heap_free((void *)m.stack);
    return status;
}

const struct pickle_value *pickle_at(const struct pickle_value *value, int64_t index)
{
    static const struct pickle_value none = {.kind = PICKLE_NONE};
    const struct pickle_item *item = value->first;
    for (; item && index > 0; index--)
        item = item->next;
    return item ? item->value : &none;
}
