/* Perl: its subs, its files, and the blocks that it calls back. */
#include <unistr.h>

#include "bpf/runtimes/perl/hooks.h"
#include "runtimes/perl/ops.h"
#include "runtimes/perl/release.h"

enum {
    NAME_IS_UTF8 = 1,
    SUB_IS_LEXICAL = 0x10000,
};

static void *detect(struct binary *binary, struct runtime_binaries *facts)
{
    return perl_describe(binary, &facts->interpreter) || interpreter_is_needed(binary, "libperl.so")
               ? binary
               : NULL;
}

static enum chain_outcome step_chain(struct chain *chain)
{
    return perl_step_chain(chain);
}

/* As UTF-8, or NULL. Perl keeps a name in Latin-1 if it can. */
static char *read_name(struct chain *chain, uint64_t name)
{
    uint32_t length = chain_word(chain, name + PERL_NAME_LENGTH);
    uint8_t bytes[PERL_MAX_TEXT + PERL_NAME_END];
    size_t size = MIN(length, PERL_MAX_TEXT);
    if (!name || !chain_read(chain, name + PERL_NAME_TEXT, bytes, size + PERL_NAME_END))
        return NULL;
    if (size < length || bytes[size + 1] & NAME_IS_UTF8)
        return must_format("%.*s", (int)size, bytes);
    uint8_t *text = must_calloc(2 * size + 1, 1);
    for (size_t i = 0, done = 0; i < size; i++)
        done += u8_uctomb(text + done, bytes[i], 2);
    return (char *)text;
}

static char *read_file(struct chain *chain, uint64_t statement)
{
    return perl_read_file(chain, statement) ? must_strdup((char *)chain->cursor.perl.text) : NULL;
}

static bool read_sub(struct chain *chain, const struct chain_frame *frame,
                     struct interpreted_function *function)
{
    const struct perl_cursor *cursor = &chain->cursor.perl;
    if (!perl_read_sub(chain, frame->object) || perl_identify_sub(chain) != frame->identity)
        return false;
    uint64_t first = perl_first_statement(chain);
    function->start_line = first ? cursor->read_op.line : 0;
    function->file = first ? read_file(chain, first) : NULL;
    struct perl_names names = perl_find_names(chain);
    AUTO_FREE char *name = read_name(chain, names.sub);
    AUTO_FREE char *package = read_name(chain, names.package);
    if (!name)
        return false;
    /* As the debugger has it. */
    if (strcmp(name, "__ANON__") == 0 && function->file)
        free(TAKE(name, must_format("%s[%s:%u]", name, function->file, function->start_line)));
    function->name = package && !(cursor->sub.flags & SUB_IS_LEXICAL)
                         ? must_format("%s::%s", package, name)
                         : TAKE(name, NULL);
    return true;
}

static bool read_function(struct chain *chain, const struct chain_frame *frame,
                          struct interpreted_function *function)
{
    enum perl_code_kind kind = frame->identity & PERL_KIND_MASK;
    function->position_is_line = true;
    if (kind == PERL_SUB)
        return read_sub(chain, frame, function);
    const char *file = function->file = read_file(chain, frame->object);
    if (!file || perl_identify_file(chain, kind) != frame->identity)
        return false;
    function->name = must_strdup(kind == PERL_SORT_BLOCK          ? "(sort block)"
                                 : kind == PERL_PATTERN_BLOCK     ? "(pattern block)"
                                 : strstr(file, "(eval ") == file ? "(eval)"
                                                                  : path_base_name(file));
    return true;
}

static const char *const plumbing[] = {
    /* The loop, and calls */
    "Perl_runops_*",
    "S_docatch",
    "Perl_call_*",
    "Perl_eval_[sp]v",
    "Perl_amagic_call",
    "Perl_try_amagic_*",
    "Perl_magic_methcall",
    "S_magic_methcall*",
    "S_sortcv*",
    "S_curse",
    "*invoke_defer*",
    "*invoke_finally*",
    "Perl_cx_*",
    "Perl_cxinc",
    "Perl_leave_*",
    "Perl_pad_push",
    "Perl_clear_defarray*",
    "Perl_*_eval_scope",
    "Perl_*_scope",
    "Perl_save_*",
    "Perl_free_tmps",
    "Perl_rpp_*",
    "Perl_pp_wrap",
    "Perl_xs_wrap",
    /* The instructions that are syntax and operators. Those that are builtins stay. */
    "Perl_pp_enter*",
    "Perl_pp_leave*",
    "Perl_pp_*state",
    "Perl_pp_meth*",
    "Perl_pp_arg*",
    "Perl_pp_multi*",
    "Perl_pp_pad*",
    "Perl_pp_gv*",
    "Perl_pp_rv2*",
    "Perl_pp_*assign",
    "Perl_pp_[ah]elem*",
    "Perl_pp_anon*",
    "Perl_pp_*refgen",
    "Perl_pp_i_*",
    "Perl_pp_p*[id][ne]c",
    "Perl_pp_*bit_*",
    "Perl_pp_*_shift",
    "Perl_pp_[lg][te]",
    "Perl_pp_s[lg][te]",
    "Perl_pp_eq",
    "Perl_pp_ne",
    "Perl_pp_seq",
    "Perl_pp_sne",
    "Perl_pp_[ns]cmp",
    "Perl_pp_add",
    "Perl_pp_subtract",
    "Perl_pp_divide",
    "Perl_pp_modulo",
    "Perl_pp_negate",
    "Perl_pp_concat",
    "Perl_pp_and",
    "Perl_pp_or",
    "Perl_pp_not",
    "Perl_pp_cond_expr",
    "Perl_pp_const",
    "Perl_pp_null",
    "Perl_pp_pushmark",
    "Perl_pp_shift",
    "Perl_pp_iter",
    "Perl_pp_unstack",
    "Perl_pp_next",
    "Perl_pp_last",
    "Perl_pp_return",
    "Perl_pp_require",
    "S_require_file",
    /* From main to a script */
    "perl_run",
    "S_run_body",
    NULL,
};

static const struct interpreter interpreter = {
    .mapping = "[perl]",
    .title = "Perl",
    .supported = "5.36 to 5.44 with threads",
    .step_chain = step_chain,
    .read_function = read_function,
    .plumbing = plumbing,
};

const struct runtime perl_runtime = {
    .name = "perl",
    .detect = detect,
    .name_functions = perl_name_handlers,
    .attach = interpreter_attach,
    .interpreter = &interpreter,
};
