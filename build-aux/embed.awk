# Writes the kernel sources named on the command line as the C table of device/embedded.h.
BEGIN {
    print "#include \"device/embedded.h\""
    print "const gn_source gn_sources[] = {"
}
FNR == 1 {
    if (NR > 1)
        print "},"
    name = FILENAME
    sub(/^lib\//, "", name)
    printf "{\"%s\",\n", name
}
{
    gsub(/[\\"?]/, "\\\\&")
    print "\"" $0 "\\n\""
}
END {
    print "},"
    print "{0, 0}};"
}
