#include "support/locales.h"

#include <locale.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"

/* It takes the folder, the byte order, and then a locale's source and its character map. It fails
 * for missing categories, but writes the others. */
static char compile[] = "printf 'LC_NUMERIC\\ndecimal_point \"<U066B>\"\\nthousands_sep \".\"\\n"
                        "grouping 3\\nEND LC_NUMERIC\\n' >\"$0/point\"; cd \"$0\" && "
                        "localedef --quiet -c \"$1\" -i \"$2\" -f \"$3\" \"$0/odd\"";

static void run(char **words)
{
    pid_t child;
    if (posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0)
        (void)waitpid(child, NULL, 0);
}

static void restore(void *folder)
{
    (void)setlocale(LC_ALL, "C");
    run((char *[]){"rm", "-rf", folder, NULL});
}

bool is_in_locale(enum test_locale locale)
{
    char text[16];
    (void)snprintf(text, sizeof text, "%.1f", 0.5);
    return strcmp(text, locale == TURKISH ? "0,5" : "0\u066b5") == 0;
}

void use_locale(enum test_locale locale)
{
    const char *root = getenv("TMPDIR");
    char *folder = test_allocate(1, (root ? strlen(root) : 0) + 32);
    (void)sprintf(folder, "%s/attn-locale-XXXXXX", root ? root : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    at_test_end(restore, folder);
    char *order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "--big-endian" : "--little-endian";
    bool is_turkish = locale == TURKISH;
    run((char *[]){"sh", "-c", compile, folder, order, is_turkish ? "tr_TR" : "./point",
                   is_turkish ? "ISO-8859-9" : "UTF-8", NULL});
    ck_assert_int_eq(setenv("LOCPATH", folder, 1), 0);
    (void)setlocale(is_turkish ? LC_ALL : LC_NUMERIC, "odd");
    ck_assert_int_eq(unsetenv("LOCPATH"), 0);
    if (!is_in_locale(locale))
        SKIP("needs localedef and its character maps");
}
