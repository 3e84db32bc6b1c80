#include "model/import/folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "io/header.h"
#include "io/json.h"
#include "io/python_json.h"
#include "io/torch.h"

struct path file_path(const struct folder *folder, const char *name)
{
    struct path path;
    bool has_slash = folder->path[strlen(folder->path) - 1] == '/';
    (void)snprintf(path.text, sizeof path.text, "%s%s%s", folder->path, has_slash ? "" : "/", name);
    return path;
}

bool folder_has(const struct folder *folder, const char *name)
{
    struct stat about;
    return lstat(file_path(folder, name).text, &about) == 0 || errno == EACCES;
}

attn_status blame_file(const struct folder *folder, const char *name, attn_status status)
{
    return status == ATTN_OK ? status : blame(file_path(folder, name).text, status);
}

attn_status read_json(const struct folder *folder, const char *name, json_t **object)
{
    static const char pointer[] = "version https://git-lfs";
    char *text = NULL;
    size_t size;
    attn_status status = read_whole_file(file_path(folder, name).text, MAX_HEADER, &text, &size);
    if (status == ATTN_OK && size >= strlen(pointer) && memcmp(text, pointer, strlen(pointer)) == 0)
        status = FAIL(ATTN_BAD_FILE, "it is a Git LFS pointer; run `git lfs pull`");
    if (status == ATTN_OK)
        status = parse_python_json(text, size, "the file", object);
    heap_free(text);
    return blame_file(folder, name, status);
}

attn_status read_configurations(struct folder *folder)
{
    if (!folder_has(folder, "config.json"))
        return blame(
            folder->path,
            FAIL(ATTN_IO_ERROR, "cannot read: it is a directory with no config.json; name %s",
                 folder_has(folder, "snapshots") ? "one of its snapshots"
                                                 : "a model file, or a pretrained model's folder"));
    TRY(read_json(folder, "config.json", &folder->config));
    return folder_has(folder, "generation_config.json")
               ? read_json(folder, "generation_config.json", &folder->generation)
               : ATTN_OK;
}

static const struct shard *shard_named(const struct folder *folder, const char *name)
{
    for (int i = 0; name && i < folder->count; i++) {
        if (strcmp(folder->shards[i].name, name) == 0)
            return &folder->shards[i];
    }
    return NULL;
}

static attn_status open_shard(struct folder *folder, const char *name)
{
    struct shard *shard = &folder->shards[folder->count++];
    shard->name = name;
    attn_status status = file_open(file_path(folder, name).text, folder->parse, &shard->file);
    if (status == ATTN_BAD_FILE && !strstr(attn_last_error(), "git lfs pull"))
        return FAIL(status, "%s; download it again", attn_last_error());
    return status;
}

static attn_status check_shard_name(const struct folder *folder, const char *tensor,
                                    const json_t *value)
{
    const char *name = json_string_value(value);
    REQUIRE_SOUND(name && strlen(name) == json_string_length(value),
                  "tensor '%.200s' has no file name", tensor);
    REQUIRE_SOUND(
        name[0] && !strchr(name, '/') && strcmp(name, "..") != 0 && strlen(name) <= NAME_MAX,
        "the shard '%.200s' is outside the folder, but must be a file beside this one", name);
    for (const char *c = name; *c; c++) /* A message would show the path as it is. */
        REQUIRE_SOUND(*c >= ' ' && *c <= '~', "the name of the shard '%.200s' is not plain ASCII",
                      name);
    if (folder->count == MAX_SHARDS && !shard_named(folder, name))
        return FAIL(ATTN_UNSUPPORTED, "there are more than %d shards; save the model in fewer",
                    MAX_SHARDS);
    return ATTN_OK;
}

static attn_status open_shard_of(void *job, const char *tensor, json_t *value)
{
    struct folder *folder = job;
    TRY(blame_file(folder, folder->weights, check_shard_name(folder, tensor, value)));
    const char *name = json_string_value(value);
    return shard_named(folder, name) ? ATTN_OK : open_shard(folder, name);
}

static attn_status open_shards(struct folder *folder)
{
    TRY(read_json(folder, folder->weights, &folder->index));
    json_t *map = member_of(folder->index, "weight_map");
    if (!json_is_object(map))
        return blame_file(folder, folder->weights, FAIL(ATTN_BAD_FILE, "it has no 'weight_map'"));
    return visit_members(map, open_shard_of, folder);
}

attn_status open_weights(struct folder *folder, const char *const names[WEIGHT_FORMS])
{
    for (int form = 0; form < WEIGHT_FORMS; form++) {
        if (!names[form] || !folder_has(folder, names[form]))
            continue;
        folder->weights = names[form];
        folder->parse = form < PICKLE ? safetensors_parse : torch_parse;
        return form == SAFETENSORS || form == PICKLE ? open_shard(folder, folder->weights)
                                                     : open_shards(folder);
    }
    return blame_file(folder, names[SAFETENSORS],
                      FAIL(ATTN_IO_ERROR,
                           "the weights are missing, and there is no %s either; download them",
                           names[PICKLE]));
}

struct found folder_find(const struct folder *folder, const char *name)
{
    const struct shard *shard = folder->shards;
    if (folder->index)
        shard = shard_named(
            folder, json_string_value(member_of(member_of(folder->index, "weight_map"), name)));
    return shard ? (struct found){shard->file, file_find(shard->file, name)} : (struct found){0};
}

void folder_close(struct folder *folder)
{
    for (int i = 0; i < folder->count; i++)
        attn_file_free(folder->shards[i].file);
    json_decref(folder->config);
    json_decref(folder->generation);
    json_decref(folder->index);
}
