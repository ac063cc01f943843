# Turns one command's --help, as user/cli/options.c prints it, into man, bash or zsh text.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function man_line(text) {
    if (format == "man")
        print text
}

function print_man_option(names) {
    names = (letter ? "\\fB" roff(letter) "\\fR, " : "") "\\fB" roff(name) "\\fR"
    print ".TP\n" names (value ? " \\fI" roff(value) "\\fR" : "") "\n" roff(help)
}

function print_zsh_option(word, summary) {
    summary = help
    sub(/(\. |; ).*/, "", summary)
    gsub(/[][\\:]/, "\\\\&", summary)
    gsub(/'/, "'\\''", summary)
    printf "            '*%s[%s]%s'\n", word, summary, value ? ":value:{_bpfprof_value " name " " kind "}" : ""
}

function finish_option() {
    if (!name)
        return
    kind = match(value, /^[A-Z]+/) ? substr(value, 1, RLENGTH) : "TEXT"
    if (format == "man")
        print_man_option()
    if (format == "bash" && letter)
        printf "            [%s]='%s'\n", letter, value ? name " " kind : ""
    if (format == "bash")
        printf "            [%s]='%s'\n", name, value ? name " " kind : ""
    if (format == "zsh" && letter)
        print_zsh_option(letter (value ? "+" : ""))
    if (format == "zsh")
        print_zsh_option(name (value ? "=" : ""))
    name = ""
}

function set_verbatim(wanted) {
    if (wanted != verbatim)
        man_line(wanted ? ".EX" : ".EE")
    verbatim = wanted
}

NR == 1 {
    if (format != "man")
        print "    " command ")\n        bpfprof_options=("
    sub(/^[Uu]sage: /, "")
    man_line(".SH BPFPROF " toupper(command) "\n.B " roff($0))
    next
}

/^  (-[A-Za-z],|   ) --[a-z]/ {
    finish_option()
    set_verbatim(0)
    letter = substr($0, 3, 1) == "-" ? substr($0, 3, 2) : ""
    help = substr($0, 7)
    match(help, /^[^ ]+( [^ ]+)?/)
    split(substr(help, 1, RLENGTH), words, " ")
    name = words[1]
    value = words[2]
    help = substr(help, RLENGTH + 1)
    sub(/^ +/, "", help)
    next
}

name && /^        / {
    sub(/^ +/, "")
    help = help (help == "" ? "" : " ") $0
    next
}

{
    finish_option()
    set_verbatim(/^ /)
    if ($0 == "")
        new_paragraph = 1
    else if (new_paragraph && /^[A-Z][A-Za-z ,-]*:$/ && length($0) < 40)
        man_line(".SS " roff(substr($0, 1, length($0) - 1)))
    else
        man_line((new_paragraph ? ".PP\n" : "") roff($0))
    if ($0 != "")
        new_paragraph = 0
}

END {
    finish_option()
    set_verbatim(0)
    if (format != "man")
        print "        )\n        ;;"
}
