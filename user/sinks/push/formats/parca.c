/* Parca's ProfileStoreService.WriteRaw, by its JSON gateway. */
#include "base/file.h"
#include "base/text.h"
#include "profile/formats/gzip.h"
#include "sinks/push/formats/format.h"
#include "views/json.h"

static void write_label(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, "{\"name\":\"%s\",\"value\":", name);
    json_write_string(stream, value);
    fputc('}', stream);
}

static void write_series(FILE *stream, const struct series_part *part)
{
    fputs("{\"labels\":{\"labels\":[", stream);
    write_label(stream, "__name__", series_metric_name(&part->profile));
    vector_for_each(label, &part->labels) {
        fputc(',', stream);
        write_label(stream, label->key, label->value);
    }
    AUTO_VECTOR byte_vector packed = {0};
    gzip_compress((struct span){part->pprof.items, part->pprof.count}, &packed);
    AUTO_FREE char *text = text_base64((struct span){packed.items, packed.count});
    fprintf(stream, "]},\"samples\":[{\"rawProfile\":\"%s\"}]}", text);
}

static void encode(const push_item_vector *items, byte_vector *body)
{
    AUTO_FCLOSE FILE *stream = file_open_vector(body);
    fputs("{\"series\":[", stream);
    vector_for_each(item, items) {
        fputs(item == items->items ? "" : ",", stream);
        write_series(stream, item->part);
    }
    fputs("]}", stream);
}

const struct push_format parca_format = {
    .name = "parca",
    .route = "/api/profiles/writeraw",
    .content_type = "application/json",
    .encode = encode,
};
