# Reshapes a page of doc/ so that lowdown makes a conventional manual page of it: the title becomes
# NAME, headings move up a level, tables become lists that suit a narrow terminal, and links to
# other pages lose their targets. Variables: name, and see_also. $SYNOPSIS holds any declarations.
function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function unlink(text,    link) {
    while (match(text, /\[[^]]*\]\([^:)]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 1)
        sub(/\]\(.*/, "", link)
        text = substr(text, 1, RSTART - 1) link substr(text, RSTART + RLENGTH)
    }
    return text
}

function table_row(text,    cell, count, i, entry) {
    gsub(/\\\|/, "\001", text)
    count = split(text, cell, "|") - 1
    if (++row == 1) {
        for (i = 2; i <= count; i++)
            heading[i] = trim(cell[i])
    } else if (row > 2) {
        entry = trim(cell[2]) "\n:"
        for (i = 3; i <= count; i++) {
            if (trim(cell[i]) == "")
                continue
            entry = entry " " (count > 3 ? "*" heading[i] ":* " : "") trim(cell[i])
            if (count > 3 && entry !~ /[.?]$/)
                entry = entry "."
        }
        gsub(/\001/, "|", entry)
        print entry "\n"
    }
}

NR == 1 {
    sub("^# +(`?" name "`?:)? *", "")
    print "# NAME\n\n" name " - " $0 "\n"
    if (ENVIRON["SYNOPSIS"] != "")
        print "# SYNOPSIS\n\n```\n#include <gpunn.h>\n\n" ENVIRON["SYNOPSIS"] "\n```\n\n" \
            "Compile and link with `pkg-config --cflags --libs gpunn`.\n"
    next
}
!fenced && /^## / {
    has_section = 1
    print "# " toupper(substr($0, 4))
    next
}
!has_section && NF {
    has_section = 1
    print "# DESCRIPTION\n"
}
/^ *```/ { fenced = !fenced }
fenced { print; next }
/^\|/ { table_row(unlink($0)); next }
{
    row = 0
    sub(/^###/, "##")
    print unlink($0)
}
END { print "\n# SEE ALSO\n\n" see_also }
