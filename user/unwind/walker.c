#include "unwind/walker.h"

#include "unwind/probed_leaf.h"
#include "unwind/stepper.h"

enum {
    USUAL_FRAMES = 48
};

void walker_begin(struct walk_progress *progress, const struct miss_record *miss)
{
    progress->frames.count = 0;
    vector_reserve(&progress->frames, USUAL_FRAMES);
    progress->position = miss->position;
    progress->careful_frames = 0;
    progress->end = STACK_GOES_ON;
}

static struct walked_frame frame_at(const struct walk_position *position)
{
    return (struct walked_frame){position->address, position->address,
                                 .is_exact = position->is_exact,
                                 .sp = position->registers[REGISTER_SP]};
}

static enum stack_end step_as_described(struct stepper *stepper,
                                        const struct walk_progress *progress,
                                        const struct code_region *region,
                                        struct walk_position *position, struct walked_frame *frame)
{
    const struct walk_request *request = stepper->request;
    struct rule rule;
    stepper->obstacle = request->reader->find_rule(request->context, region->file,
                                                   position->address - region->bias, &rule);
    if (stepper->obstacle)
        return stepper->obstacle;
    bool is_careful = progress->frames.count < progress->careful_frames;
    if (rule.kind == RULE_GENERAL && !is_careful)
        return STACK_BAD_RULE;

    const struct address_facts *facts = NULL;
    if (is_careful || rule.kind == RULE_UNDESCRIBED) {
        facts = stepper_facts(stepper, region, position->address, position->is_exact);
        if (stepper->obstacle)
            return stepper->obstacle;
        /* The rule came from a debug file, after the kernel was given the chunk. */
        if (rule.kind == RULE_UNDESCRIBED && facts->source <= STEP_FROM_RULE)
            frame->inferred = facts->rule;
        if (facts->source == STEP_FROM_CFI)
            return position_step_by_row(position, &facts->row, request->snapshot);
        rule = facts->rule;
    }
    /* No call came before the trampoline's first instruction. */
    if (rule.kind == RULE_SIGNAL && request->depth + progress->frames.count && !position->is_exact)
        frame->address++;
    return !facts || facts->source == STEP_FROM_RULE
               ? stepper_follow_rule(stepper, &rule, position)
               : stepper_guess_in_file(stepper, region, facts, position, frame);
}

/* Where unwind data is withdrawn, or leads out of all code, the instructions may know better. */
static enum stack_end step_in_file(struct stepper *stepper, const struct walk_progress *progress,
                                   const struct code_region *region, struct walk_position *position,
                                   struct walked_frame *frame)
{
    const struct walk_request *request = stepper->request;
    struct walk_position other = *position;
    struct code_region unused;
    enum stack_end end = step_as_described(stepper, progress, region, position, frame);
    bool leads_astray =
        end == STACK_GOES_ON &&
        request->reader->find_code(request->context, position->address, &unused) == STACK_NOT_CODE;
    if (!leads_astray && end != STACK_NO_UNWIND_DATA)
        return end;
    const struct address_facts *facts =
        stepper_facts(stepper, region, other.address, other.is_exact);
    struct rule rule = facts->second_opinion;
    if ((!leads_astray && facts->source != STEP_FROM_RULE) || rule.kind != RULE_OFFSETS ||
        stepper_follow_rule(stepper, &rule, &other) != STACK_GOES_ON ||
        !stepper_follows_call(stepper, other.address))
        return end;
    *position = other;
    frame->inferred = rule;
    return STACK_GOES_ON;
}

static void read_sleeper(const struct walk_request *request, const struct code_region *region,
                         struct walk_position *position)
{
    runtime_for_each(id, region->runtimes->present)
        if (runtimes[id]->read_sleeper)
            runtimes[id]->read_sleeper((struct loaded_binary){region->runtimes, region->bias},
                                       request->miss, request->snapshot, position);
}

static enum stack_end explain_failed_read(const struct walk_request *request)
{
    if (request->miss->is_copy_cut)
        return STACK_RING_FULL;
    uint64_t distance =
        request->snapshot->failed_address - request->miss->position.registers[REGISTER_SP];
    if (distance >= MAX_STACK_COPY - COPY_PAGE_SIZE)
        return distance < 64ULL * MAX_STACK_COPY ? STACK_PAST_COPY : STACK_SWITCHED;
    return STACK_PAGE_ABSENT;
}

/* A new thread is in the middle of libc's clone, on a stack that has nothing on it yet. */
static bool is_newborn(const struct walk_request *request, const struct walk_progress *progress)
{
    if (!request->miss->is_newborn || request->depth + progress->frames.count != 1)
        return false;
    /* Any system call that returns 0 looks so, and generated code starts no threads. */
    struct code_region region = {0};
    if (progress->frames.count)
        request->reader->find_code(request->context, progress->frames.items[0].address, &region);
    return !progress->frames.count || region.file;
}

/*
 * Either the last frame's rule is wrong or the frame itself is, as when a C++ throw has put the
 * handler's address in its way. So it goes, and any before it that no call leads to.
 */
static enum stack_end drop_false_callers(struct stepper *stepper, struct walk_progress *progress)
{
    size_t count = progress->frames.count;
    for (; count && stepper->request->depth + count > 1; count--) {
        const struct walked_frame *last = &progress->frames.items[count - 1];
        if (last->is_exact || (count < progress->frames.count &&
                               stepper_is_likely_caller(stepper, last->rule_address, false)))
            break;
    }
    if (stepper->obstacle == STACK_WAITS_FOR_FILE)
        return STACK_WAITS_FOR_FILE;
    progress->frames.count = count;
    return STACK_NOT_CODE;
}

/* An interpreter starts a fiber with a null return address. */
static bool is_start_of_fiber(const struct walk_request *request,
                              const struct walk_progress *progress)
{
    size_t count = progress->frames.count;
    struct code_region region;
    return count && progress->position.address + 1 == 0 &&
           request->reader->find_code(request->context, progress->frames.items[count - 1].address,
                                      &region) == STACK_GOES_ON &&
           region.file && region.runtimes->interpreter.is_supported;
}

/* An entry point written in C has an ordinary rule, which takes argc for a return address. */
static enum stack_end end_at_non_code(struct stepper *stepper, struct walk_progress *progress)
{
    if (is_newborn(stepper->request, progress))
        return STACK_WHOLE;
    if (progress->position.registers[REGISTER_SP] !=
            stepper->request->miss->first_sp + CALL_PUSHES &&
        !is_start_of_fiber(stepper->request, progress))
        return drop_false_callers(stepper, progress);
    if (progress->frames.count)
        progress->frames.items[progress->frames.count - 1].inferred =
            (struct rule){.kind = RULE_ROOT};
    return STACK_WHOLE;
}

/* A rule keeps only a few registers, so one that a later frame needs may just have been dropped. */
static bool may_lack_a_register(const struct walk_progress *progress, enum stack_end end)
{
    bool lacks_frame_pointer = !(progress->position.known >> REGISTER_FP & 1) &&
                               (end == STACK_NO_UNWIND_DATA || end == STACK_NO_FRAME_POINTER);
    return progress->frames.count >= progress->careful_frames &&
           (end == STACK_BAD_RULE || lacks_frame_pointer);
}

static void start_over_carefully(struct stepper *stepper, struct walk_progress *progress)
{
    const struct walk_request *request = stepper->request;
    /* Asked for together, these come in one wait and not in one for each frame. */
    vector_for_each(frame, &progress->frames) {
        struct code_region region;
        if (request->reader->find_code(request->context, frame->rule_address, &region) ==
                STACK_GOES_ON &&
            region.file)
            stepper_facts(stepper, &region, frame->rule_address, frame->is_exact);
    }
    /* Growing by half bounds how often a stack of many such frames is walked. */
    size_t careful_frames = progress->frames.count + 1 + progress->careful_frames / 2;
    walker_begin(progress, request->miss);
    progress->careful_frames = careful_frames;
}

static enum stack_end take_step(struct walk_progress *progress, const struct walk_request *request)
{
    size_t count = progress->frames.count;
    struct stepper stepper = {request, STACK_GOES_ON,
                              count ? progress->frames.items[count - 1].address : 0};
    size_t depth = request->depth + progress->frames.count;
    if (depth >= MAX_USER_FRAMES)
        return STACK_TOO_DEEP;
    if (is_probed_return(&request->miss->returns, &progress->position))
        restore_probed_return(&request->miss->returns, &progress->position);
    struct walk_position position = progress->position;
    struct walked_frame frame = frame_at(&position);
    struct code_region region;
    enum stack_end end = request->reader->find_code(request->context, position.address, &region);
    /* The leaf is true wherever it is. A caller that is not in any code is not. */
    if (end == STACK_NOT_CODE && depth > 0)
        return end_at_non_code(&stepper, progress);
    bool was_tried = end == STACK_GOES_ON && !request->miss->is_copy_cut;
    if (end == STACK_GOES_ON && region.file && !depth && request->miss->probe_doubts) {
        probed_leaf_settle(&stepper, &region, &position);
        if (stepper.obstacle == STACK_WAITS_FOR_FILE)
            return stepper.obstacle;
        frame = frame_at(&position);
    }
    if (end == STACK_GOES_ON && region.file && request->snapshot->fetch)
        read_sleeper(request, &region, &position);
    if (end == STACK_GOES_ON && !region.loop_rule.kind && request->reader->step_generated)
        frame.is_claimed = request->reader->step_generated(request->context, &region, &position,
                                                           &frame.generated, &end);
    if (end == STACK_GOES_ON && !frame.is_claimed)
        end = region.file ? step_in_file(&stepper, progress, &region, &position, &frame)
              : region.loop_rule.kind
                  ? stepper_leave_loop(&stepper, region.loop_rule, &position, &frame)
                  : stepper_guess_in_generated_code(&stepper, &position, &frame);
    if (stepper.obstacle) {
        end = stepper.obstacle;
        frame = frame_at(&progress->position);
    }
    if (end == STACK_WAITS_FOR_FILE)
        return end;
    if (may_lack_a_register(progress, end)) {
        start_over_carefully(&stepper, progress);
        return STACK_GOES_ON;
    }
    vector_push(&progress->frames, frame);
    progress->position = position;
    /* A thread may look newborn after any system call, so the step must have been tried. */
    if (end != STACK_GOES_ON && was_tried && !stepper.obstacle && is_newborn(request, progress))
        return STACK_WHOLE;
    return end == STACK_PAGE_ABSENT ? explain_failed_read(request) : end;
}

enum stack_end walker_continue(struct walk_progress *progress, const struct walk_request *request)
{
    while (progress->end == STACK_GOES_ON) {
        enum stack_end end = take_step(progress, request);
        if (end == STACK_WAITS_FOR_FILE)
            return end;
        progress->end = end;
    }
    return progress->end;
}

void walker_give_up(struct walk_progress *progress, enum stack_end reason)
{
    vector_push(&progress->frames, frame_at(&progress->position));
    progress->end = reason;
}
