#!/bin/sh
# gpunn-bench on the CPU device: what it reads, what it prints and how it exits.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

export GPUNN_CACHE_DIR="$tmp/cache"
cd "$tmp" || exit 99

# bench STATUS ARGUMENT...: leaves the output in `out` and `err`.
bench() {
    wanted=$1
    shift
    status=0
    "$builddir/gpunn-bench" --device cpu "$@" >out 2>err || status=$?
    cat out err
    same "$status" "$wanted"
}

# column N: that column of the rows in `out`, joined by commas.
column() {
    sed 1d out | cut -f "$1" | paste -sd, -
}

every_operation_verifies() {
    cat >cases <<-EOF
	# A comment, and an empty line

	gemm m=5 n=7 k=3 batch=2 trans=TN type=f32
	conv n=2 c=4 k=6 size=9x8 filter=3x2 stride=2x1 pad=1x0 pad-end=0x1 dilation=1x2 groups=2
	fft kind=c2r size=6x5 batch=3 # after a case too
	EOF
    bench 0 --verify --tsv cases
    same "$(head -n 1 out)" "$(printf 'case\tmethod\tgpunn_us\tpeer_us\tfloor_us\terror')"
    same "$(column 3)" nan,nan,nan
    same "$(column 5)" 2.00,2.00,2.00
    same "$(tail -n 1 out | cut -f 1,2)" "$(printf 'fft kind=c2r size=6x5 batch=3\tfftw')"
    awk -F '\t' 'NR > 1 && !($6 + 0 > 0 && $6 + 0 < 1e-5) { exit 1 }' out
    same "$(cat err)" 'cases: 3 passed, 0 wrong, 0 refused'
}

times_and_peers_are_printed() {
    bench 0 --compare --tsv --case 'fft size=1024 batch=1000'
    awk -F '\t' 'NR == 2 && $3 + 0 > 0 && $4 + 0 > 0 { found = 1 } END { exit !found }' out
    same "$(column 5)" 5.46 # 16.384 MB at 3 TB/s
    bench 0 --compare --case 'fft size=8' --case 'fft size=9'
    grep -Eq '^\[2/2\] fftw .*x .* fft size=9$' out
    grep -Eq 'speedup over the peer: mean [0-9.]+x of 2, worst [0-9.]+x \(fft size=[89]\)' out
}

the_floor_counts_operations() {
    bench 0 --verify --tsv --precision ieee --case 'gemm m=600 n=600 k=600'
    same "$(column 5)" 7.20
}

a_baseline_matches_by_meaning() {
    printf 'suite\tcase\tother_us\tfloor_us\r\na\tfft batch=1 type=f32 size=8\t1e6\t2\r\n' >base
    printf 'a\tfft size=16\t0.001\t2\r\n' >>base
    printf 'fft size=%s\n' 8 16 32 >cases
    bench 0 --tsv --baseline base cases
    same "$(column 4)" 1000000.00,0.00,nan
    grep -q 'of 2, worst .* (fft size=16)' err
    bench 0 --tsv --baseline base --compare cases
    awk -F '\t' 'NR == 2 && $4 + 0 >= 1e6 || NR == 3 && $4 != "0.00" || $4 == "nan" { exit 1 }' out
    cp out own
    bench 0 --tsv --verify --baseline own cases
    same "$(column 4)" "$(sed 1d own | cut -f 3 | paste -sd, -)"
}

a_bad_baseline_is_named() {
    echo 'case,time_us' >base
    bench 2 --baseline base --case 'fft size=8'
    grep -q "base:1: the header needs a column 'case'" err
    printf 'case\ttime_us\nfft size=8\t1,5\n' >base
    bench 2 --baseline base --case 'fft size=8'
    grep -q "base:2: the time is '1,5'" err
}

each_multiplies_cases() {
    bench 0 --verify --tsv --each pass=forward,data-grad --each 'type = f32, f64' \
        --case 'conv type=f16 n=1 c=1 k=1 size=4 filter=2' --case 'fft size=4'
    conv='conv n=1 c=1 k=1 size=4 filter=2'
    same "$(column 1)" "$conv pass=forward type=f32,$conv pass=forward type=f64,\
$conv pass=data-grad type=f32,$conv pass=data-grad type=f64,fft size=4 type=f32,fft size=4 type=f64"
    bench 2 --each layout=nhwc --case 'fft size=4'
    bench 2 --each type=f32,f33 --case 'fft size=4'
    grep -q "type is 'f33'" err
}

untidy_lines_are_read() {
    printf '\357\273\277  FFT\tSize = 4X6  kind="R2C" \r\n\r\nfft size=3' | bench 0 --verify --tsv -
    same "$(column 1)" 'FFT Size=4X6 kind=R2C,fft size=3'
}

# bad LINE MESSAGE
bad() {
    printf 'fft size=4\n%s\n' "$1" >cases
    bench 2 cases
    grep -F "gpunn-bench: cases:2: " err | grep -qF "$2"
    same "$(cat out)" ''
}

bad_lines_are_named() {
    bad 'gem m=1' "'gem' is no operation"
    bad 'gemm m=1 n=1' 'gemm needs a value for k'
    bad 'gemm m=1 n=1 k=1 size=3' "gemm has no key 'size'"
    bad 'gemm m=1 n=1 k=1 m=2' 'm is given twice'
    bad 'gemm m=1 n=1 k' "'k' is not of the form key=value"
    bad 'gemm m=1 n=1 k=1,024' "k is '1,024', but must be a whole number"
    bad 'gemm m=1 n=1 k=0' 'at least 1'
    bad 'gemm m=1 n=1 k=99999999999999999999' 'does not fit in 64 bits'
    bad 'gemm m=9999999999 n=9999999999 k=1' 'size in bytes does not fit in'
    bad 'fft size=2x2x2x2' '1 to 3 whole numbers'
    bad 'fft size=2 type=f16' 'fft takes: f32 f64'
    bad 'conv n=1 c=1 k=1 size=4x4 filter=1x1x1' 'filter has 3 numbers, but size has 2'
    bad 'conv n=1 c=3 k=2 size=4 filter=1 groups=2' 'not a multiple of groups'
    bad 'conv n=1 c=1 k=1 size=4 filter=5' 'filter'
    bad "$(printf 'fft size=\033[2J')" "size is '?[2J'"
    printf 'gem\nfft\n' >cases
    bench 2 cases
    same "$(grep -c cases: err)" 2
}

endless_input_is_refused() {
    yes gem | bench 2 -
    grep -q 'after 20 bad lines' err
    yes '#' | bench 2 -
    grep -q '1000000 lines at most' err
    yes 'fft size=4' | bench 2 -
    grep -q 'at most 100000 cases' err
    bench 2 /dev/zero
    grep -q 'over 4094 bytes' err
}

bad_files_and_options_are_named() {
    bench 2 missing
    grep -q 'missing: No such file' err
    : >empty
    bench 2 empty
    grep -q 'empty: it holds no case' err
    printf 'f\0f\0t\0\n\0' >wide
    bench 2 wide
    grep -q 'wide:1: .*not UTF-8' err
    printf 'fft size=4 # one\rfft size=8\r' >old
    bench 2 old
    grep -q 'old:1: lines end in CR alone' err
    bench 2 --plan best --case 'fft size=4'
    grep -q "'best' is not estimate or measure" err
    bench 2 --method nonesuch --case 'fft size=4'
    grep -q nonesuch err
    bench 2
    grep -q ^Usage err
}

refused_cases_do_not_stop_the_rest() {
    need_64_bits 'the large case is a bad line in a 32-bit program'
    printf '%s\n' 'gemm m=3000000 n=3000000 k=3000000' 'fft size=8' >cases
    bench 1 --verify --tsv cases
    same "$(column 2)" -,fftw
    same "$(column 6 | cut -d, -f 1)" refused
    grep -q 'cases:1: refused: .* host memory' err
    grep -q '1 passed, 0 wrong, 1 refused' err
}

other_families_verify() {
    printf '%s\n' 'fft kind=dct2 size=8' 'fftconv size=20 filter=5' 'stft size=40 frame=8 hop=4' \
        'qr n=3 batch=2' 'solve n=4' 'least_squares n=3' >cases
    bench 0 --verify cases
}

# The layers' own suite, in two small images.
every_layer_verifies() {
    sed -E 's/ n=[0-9]+/ n=2/; s/ c=[0-9]+/ c=32/; s/size=[0-9]+/size=8/; /filter=7/!s/x[0-9]+/x6/g' \
        "$srcdir/bench/layers.cases" >cases
    bench 0 --verify cases
    bench 2 --case 'max-pool n=1 c=1 size=4 filter=5' --case 'softmax n=1 c=2 pass=filter-grad' \
        --case 'group-norm n=1 c=6 groups=4' --case 'scale n=4000000000 c=4000000000'
    same "$(grep -cE 'padded input|forward or data-grad|multiple of groups|does not fit' err)" 4
}

warming_stores_plans_or_fails() {
    echo 'conv n=1 c=2 k=2 size=6 filter=3' >cases
    GPUNN_CACHE_DIR=$tmp/site bench 0 --warm cases
    grep -q "warmed $tmp/site" err
    GPUNN_CACHE_DIR=$tmp/site GPUNN_LOG=info bench 0 --verify cases
    grep -q 'from the tuning file' err
    GPUNN_CACHE_DIR=$tmp/cases/folder bench 1 --warm cases
    grep -q 'was not stored in .*Not a directory' err
}

# A stand-in for FFTW's f32 transform that does nothing, loaded ahead of the real one.
a_wrong_result_fails_and_is_not_timed() {
    mkdir -p fake
    echo 'void fftwf_execute_dft(void) {}' |
        compile c - -shared -fPIC -Wl,-soname,libfftw3f_threads.so.3 -Wl,--no-as-needed \
            -l:libfftw3f.so.3 -o fake/libfftw3f_threads.so.3
    export LD_LIBRARY_PATH="$tmp/fake"
    bench 1 --tsv --case 'fft size=8'
    same "$(tail -n 1 out | cut -f 3,6)" "$(printf 'nan\twrong')"
    grep -q 'wrong: the normwise error' err
}

for name in every_operation_verifies times_and_peers_are_printed the_floor_counts_operations \
    a_baseline_matches_by_meaning a_bad_baseline_is_named each_multiplies_cases \
    untidy_lines_are_read bad_lines_are_named bad_files_and_options_are_named \
    endless_input_is_refused \
    refused_cases_do_not_stop_the_rest other_families_verify every_layer_verifies \
    warming_stores_plans_or_fails a_wrong_result_fails_and_is_not_timed; do
    check "$name" "$name"
done
finish
