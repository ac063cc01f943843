/* The input is a jitdump file, which grows between two readings. */
#include "support/memory_file.h"
#include "unwind/jitdump_worker.h"
#include "unwind/replies.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever the file says, the worker's answer must be one that bpfprof accepts. */
static void unwind(struct jitdump *dump, int descriptor, const struct jitted_code *code,
                   uint64_t address)
{
    struct address_facts facts;
    jitdump_examine(dump, descriptor, code, address, &facts);
    CLEANUP(message_deinit) struct message reply = {0};
    facts_write(&facts, &reply);
    struct cursor cursor = cursor_at((struct span){reply.body.items, reply.body.count}, 0);
    AUTO_FREE struct address_facts *accepted = facts_read(&cursor);
    if (!accepted)
        abort();
}

static void look_up_some(struct jitdump *dump, int descriptor)
{
    jitdump_update(dump, descriptor);
    for (size_t i = 0; i < dump->stays.count && i < 32; i++) {
        const struct jitted_code *stay = &dump->stays.items[i];
        uint64_t address = stay->start + i;
        const struct jitted_code *code = jitdump_find(dump, address, i % 2 ? stay->from : 0);
        struct symbol_frame frame;
        if (code && jitdump_describe(dump, descriptor, code, address, &frame) &&
            strlen(frame.name) + strlen(frame.file) > 8192)
            abort();
        unwind(dump, descriptor, code, address);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int descriptor = memory_file(data, size / 2);
    CLEANUP(jitdump_deinit) struct jitdump dump = {0};
    look_up_some(&dump, descriptor);
    append_to_file(descriptor, data + size / 2, size - size / 2);
    look_up_some(&dump, descriptor);
    return 0;
}
