#include "io/numbers.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

attn_status plain_numbers_begin(struct number_style *saved)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return OUT_OF_MEMORY("a locale");
    saved->locale = uselocale(plain);
    saved->rounding = fegetround();
    (void)fesetround(FE_TONEAREST);
    return ATTN_OK;
}

void plain_numbers_end(const struct number_style *saved)
{
    (void)fesetround(saved->rounding);
    freelocale(uselocale(saved->locale));
}

struct number_text real_text(float value)
{
    struct number_text result = {"nan"};
    for (int digits = 1; !isnan(value) && digits <= FLT_DECIMAL_DIG; digits++) {
        (void)snprintf(result.text, sizeof result.text, "%.*g", digits, (double)value);
        if (strtof(result.text, NULL) == value)
            break;
    }
    return result;
}

bool parse_real(const char *text, float *value)
{
    char *end;
    *value = strtof(text, &end);
    return text[0] > ' ' && !*end;
}

bool parse_natural(const char *text, uint64_t greatest, uint64_t *value)
{
    if (!text[0] || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0 && *value <= greatest;
}
