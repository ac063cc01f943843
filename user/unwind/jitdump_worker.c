#include "unwind/jitdump_worker.h"

#include "files/envelope.h"
#include "symbols/jit/jit_symbols.h"
#include "unwind/cfi/cfi_entry.h"
#include "unwind/replies.h"

static void keep_rule(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    (void)start;
    (void)end;
    ((struct address_facts *)context)->rule = *rule;
}

static void keep_row(const struct cfi_row *row, void *context)
{
    *(struct address_facts *)context = (struct address_facts){STEP_FROM_CFI, .row = *row};
    rules_from_row(row, keep_rule, context);
}

void jitdump_examine(struct jitdump *dump, int descriptor, const struct jitted_code *code,
                     uint64_t address, struct address_facts *facts)
{
    *facts = (struct address_facts){.source = STEP_FROM_NOTHING};
    if (!code)
        return;
    struct cfi_section section = {.address_size = sizeof(uint64_t)};
    section.bytes = jitdump_read_eh_frame(dump, descriptor, code, &section.address);
    address += code->first_start - code->start;
    struct cfi_function function = {0};
    for (uint64_t offset = 0, next; (next = cfi_next_entry(&section, offset)); offset = next) {
        if (cfi_read_function(&section, offset, &function) && function.start <= address &&
            address < function.end) {
            cfi_run_program(&function, address, address + 1, keep_row, facts);
            return;
        }
    }
}

static void answer(struct jit_cache *cache, struct received *request, struct message *reply)
{
    struct jitdump_request asked;
    received_get(request, &asked);
    AUTO_CLOSE int envelope = received_take_descriptor(request);
    int descriptor = envelope < 0 ? envelope : envelope_open(envelope);
    struct jit_symbols *symbols =
        jit_symbols_open(cache, (pid_t)asked.pid, asked.start_time, -1, descriptor);
    struct jitdump *dump = jit_symbols_dump(symbols);
    const struct jitted_code *code = jitdump_find(dump, asked.address, asked.time);
    uint8_t flags = dump->has_unwind_data ? JITDUMP_HAS_UNWIND_DATA : 0;
    if (code == jitdump_find(dump, asked.address, clock_read(CLOCK_MONOTONIC)))
        flags |= JITDUMP_CODE_IS_LATEST;
    struct address_facts facts;
    jitdump_examine(dump, descriptor, code, asked.address, &facts);
    message_begin(reply, request->type);
    message_put(reply, &flags);
    facts_write(&facts, reply);
    jit_symbols_close(cache, symbols);
}

static void serve(struct channel *channel)
{
    struct jit_cache cache = {0};
    struct message reply = {0};
    for (struct received request; channel_receive(channel, -1, &request) == 0;) {
        answer(&cache, &request, &reply);
        if (channel_send(channel, &reply, -1) < 0)
            return;
    }
}

const struct worker_kind jitdump_worker_kind = {"bpfprof-jitdump", .is_urgent = true,
                                                .memory_limit = 512 << 20, .serve = serve};
