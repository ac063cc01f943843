#include "views/html/assets.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static void write_base64(const uint8_t *bytes, size_t size, FILE *stream)
{
    AUTO_FREE char *text = text_base64((struct span){bytes, size});
    fputs(text, stream);
}

static bool is_of_type(const struct asset *asset, const char *extension)
{
    const char *dot = strrchr(asset->path, '.');
    return dot && strcmp(dot, extension) == 0;
}

static void write_texts(const struct asset *const *assets, const char *extension, FILE *stream)
{
    for (; *assets; assets++)
        if (is_of_type(*assets, extension))
            fputs((*assets)->text, stream);
}

static void write_modules(const struct asset *const *assets, FILE *stream)
{
    const char *last = NULL;
    fputs("<script type=\"importmap\">{\"imports\": {", stream);
    for (; *assets; assets++) {
        const struct asset *asset = *assets;
        if (!is_of_type(asset, ".js"))
            continue;
        fprintf(stream, "%s\n\"%s\": \"data:text/javascript;base64,", last ? "," : "", asset->path);
        write_base64((const uint8_t *)asset->text, strlen(asset->text), stream);
        fputc('"', stream);
        last = asset->path;
    }
    fputs("\n}}</script>\n", stream);
    if (last)
        fprintf(stream, "<script type=\"module\">import \"%s\";</script>\n", last);
}

void assets_begin_page(const struct asset *const *assets, FILE *stream)
{
    fputs("<!doctype html>\n"
          "<html lang=\"en\">\n"
          "<head>\n"
          "<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"" ASSETS_POLICY "\">\n"
          "<title>bpfprof</title>\n"
          "<link rel=\"icon\" href=\"data:,\">\n"
          "<style>\n",
          stream);
    write_texts(assets, ".css", stream);
    fputs("</style>\n", stream);
    write_modules(assets, stream);
    fputs("</head>\n<body>\n", stream);
    write_texts(assets, ".html", stream);
}

void assets_end_page(FILE *stream)
{
    fputs("</body>\n</html>\n", stream);
}

void assets_write_data(const char *id, const void *data, size_t size, FILE *stream)
{
    fprintf(stream, "<script type=\"text/plain\" id=\"%s\">", id);
    write_base64(data, size, stream);
    fputs("</script>\n", stream);
}
