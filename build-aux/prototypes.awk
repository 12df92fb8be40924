# Prints the public declarations of the named headers; with -v names=1, just the functions' names.
/^GPUNN_API / {
    text = ""
    inside = 1
}
inside {
    line = $0
    sub(/^(GPUNN_API |          )/, "", line)
    text = text line "\n"
}
inside && /;/ {
    inside = 0
    if (names && match(text, /[a-z0-9_]+\(/))
        print substr(text, RSTART, RLENGTH - 1)
    else
        printf "%s", text
}
