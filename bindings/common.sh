# shellcheck shell=sh
# What the checks of the bindings share. They work on a copy, so that the source stays clean.
. "${srcdir:-.}/tests/harness.sh"

unset LD_LIBRARY_PATH MAKEFLAGS MAKELEVEL MFLAGS
export CFLAGS='-O2 -Wall -Wextra -Werror'
mkdir "$tmp/copy"
cp -R "$srcdir/bindings" "$srcdir/include" "$tmp/copy"
chmod -R u+w "$tmp/copy"
cd "$tmp" || exit 99

# suite NAME COMMAND...: as check, but if the command passes, its own counts are added.
suite() {
    failed_before=$failed
    check "$@"
    [ $failed -eq $failed_before ] || return 0
    counts=$(grep -E '[0-9]+ (passed|failed)' "$tmp/.output" | tail -n 1)
    passed=$((passed + $(count_of passed)))
    skipped=$((skipped + $(count_of skipped)))
}

count_of() {
    echo " $counts" | sed -En "s/.* ([0-9]+) $1.*/\1/p" | grep . || echo 0
}

# says TEXT COMMAND...: the command fails, and prints the pattern.
says() {
    pattern=$1
    shift
    fails "$@" >"$tmp/said" 2>&1
    grep -E "$pattern" "$tmp/said" || same "$(cat "$tmp/said")" "$pattern"
}

# The first block of code in that language in a guide.
example() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`\`\`/!p}" "$srcdir/doc/$2"
}
