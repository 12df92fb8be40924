# Writes the kernel sources named on the command line as the C table of device/embedded.h.
BEGIN {
    print "#include \"device/embedded.h\""
    print "const gn_source gn_sources[] = {"
    for (i = 1; i < ARGC; i++)
        printf "{\"%s\", (const char[]){\n#embed <%s>\n, 0}},\n", substr(ARGV[i], 5), ARGV[i]
    print "{}};"
}
