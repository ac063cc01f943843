/*
 * Files of the source tree, built into the program, and the frame of a page made from them.
 *
 * A page is one document with nothing left to fetch. Its scripts are ordinary modules, which import
 * each other by their path below user/, as C files include each other; an import map resolves those
 * paths to the embedded text.
 */
#pragma once

#include <stdio.h>

/* What a page may load: nothing but itself, and answers from the server that sent it. */
#define ASSETS_POLICY                                                                   \
    "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; " \
    "img-src data:; connect-src 'self'; base-uri 'none'"

struct asset {
    const char *path; /* below user/ */
    const char *text;
};

/*
 * Defines `const struct asset name`, with the file's text. The compiler does not report the file
 * as a dependency: scripts/make/page.mk does.
 */
#define ASSET_DEFINE(name, path)                                                 \
    __asm__(".pushsection .rodata\n"                                             \
            ".globl asset_text_" #name "\n"                                      \
            "asset_text_" #name ":\n"                                            \
            ".incbin \"user/" path "\"\n"                                        \
            ".byte 0\n"                                                          \
            ".popsection\n");                                                    \
    extern const char asset_text_##name[] __attribute__((visibility("hidden"))); \
    const struct asset name = {path, asset_text_##name}

/*
 * Writes a document up to the end of its markup, after which the caller may add data.
 * Of `assets`, which ends with NULL, .css files are the style, .html files the body, and .js files
 * the modules. The last module is the one that runs.
 */
void assets_begin_page(const struct asset *const *assets, FILE *stream);
void assets_end_page(FILE *stream);

/* A data block that a script reads by its ID. It is base64, so no content can close it. */
void assets_write_data(const char *id, const void *data, size_t size, FILE *stream);
