#include "io/folder_files.h"

#include <string.h>

void write_text(const char *folder, const char *name, const char *text)
{
    struct bytes file = safetensors(text, NULL, 0);
    write_bytes(path_in(folder, name), (struct bytes){file.data + 8, file.size - 8});
}

struct bytes weights_of(enum family family)
{
    struct bytes bytes = {test_allocate(1, FOLDER_BYTES), 0};
    bytes.size = folder_weights(family, bytes.data);
    return bytes;
}

const char *folder_of(enum family family)
{
    const char *folder = new_folder();
    write_text(folder, "config.json", folder_config(family));
    write_bytes(path_in(folder, "model.safetensors"), weights_of(family));
    return folder;
}

void assert_refused(const char *folder, attn_status status, const char *file, const char *cause)
{
    attn_model *model = NULL;
    ASSERT_STATUS(attn_model_load(folder, &model), status, cause);
    ck_assert_ptr_null(model);
    ck_assert_msg(strstr(attn_last_error(), path_in(folder, file)) == attn_last_error(), "%s",
                  attn_last_error());
}
