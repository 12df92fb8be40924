#!/bin/sh
# doc/examples/train.c on the CPU: it learns, it repeats, ranks agree, and bad data is named.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tests/harness.sh
. "${srcdir:-.}/tests/harness.sh"

data=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}
export GPUNN_CACHE_DIR="$tmp/cache" GPUNN_DEVICE=cpu OPENBLAS_NUM_THREADS=1
cd "$tmp" || exit 99

# build PROGRAM FLAG...
build() {
    [ ! -x "$1" ] || return 0
    pkg-config --exists zlib || {
        echo "zlib's development files are not installed"
        exit 77
    }
    compile c "$srcdir/doc/examples/train.c" -o "$@" -I"$srcdir/include" -L"$builddir/.libs" \
        -Wl,-rpath,"$builddir/.libs" -lgpunn -lz -lm
}

need_data() {
    [ -r "$data/train-images-idx3-ubyte.gz" ] || {
        echo 'dataset-fashion-mnist is not installed'
        exit 77
    }
}

# losses COMMAND...: runs a narrow network, and prints each epoch's loss.
losses() {
    "$@" --data "$data" --width 4 >out
    sed -n 's/^epoch [0-9]*: loss \([0-9.]*\),.*/\1/p' out
}

the_loss_falls() {
    build train
    need_data
    losses ./train --images 320 --batch 16 --epochs 3 >falling
    cat falling
    awk 'NR > 1 && $1 >= last { bad = 1 } { last = $1 } END { exit bad || NR != 3 || last > 1.5 }' falling
}

a_run_repeats() {
    build train
    need_data
    losses ./train --images 32 --batch 16 --epochs 2 >first
    losses ./train --images 32 --batch 16 --epochs 2 >second
    [ -s first ]
    cmp first second
}

two_ranks_match_one() {
    need mpirun mpicc
    need_data
    build train
    CC=mpicc build mpi-train -DWITH_MPI
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    losses ./train --images 32 --batch 32 --epochs 3 >one
    grep -o 'accuracy [0-9.]*' out >accuracy
    losses mpirun -n 2 ./mpi-train --images 32 --batch 16 --epochs 3 >two
    grep -q ' on 2 x CPU' out
    same "$(grep -o 'accuracy [0-9.]*' out)" "$(cat accuracy)"
    paste one two | tee /dev/stderr |
        awk '($1 - $2) ^ 2 > 1e-10 { bad = 1 } END { exit bad || NR != 3 }'
}

# refuses TEXT ARGUMENT...
refuses() {
    text=$1
    shift
    status=0
    ./train "$@" 2>err || status=$?
    cat err
    same "$status" 1
    grep -qF -e "$text" err
}

bad_data_is_named() {
    build train
    mkdir bad
    refuses 'bad/train-labels-idx1-ubyte.gz: No such file or directory. Install' --data bad
    printf '\0\0\10\1\0\0\0\2\3\4' | gzip >labels.gz
    head -c 15 labels.gz >bad/train-labels-idx1-ubyte.gz
    refuses 'train-labels-idx1-ubyte.gz is truncated' --data bad
    head -c -3 labels.gz >bad/train-labels-idx1-ubyte.gz
    refuses 'train-labels-idx1-ubyte.gz is truncated' --data bad
    echo '<html>Not found</html>' >bad/train-labels-idx1-ubyte.gz
    refuses 'is not an IDX file' --data bad
    printf '\0\0\10\1\0\0\0\2\3\14' >bad/train-labels-idx1-ubyte
    refuses 'has the label 12' --data bad
    gzip -dc labels.gz >bad/train-labels-idx1-ubyte
    printf '\0\0\10\3\0\0\0\2\0\0\0\34\0\0\0\34pixels' >bad/train-images-idx3-ubyte
    refuses 'train-images-idx3-ubyte is truncated' --data bad
    refuses "--batch is '0'" --batch 0
}

for name in the_loss_falls a_run_repeats two_ranks_match_one bad_data_is_named; do
    check "$name" "$name"
done
finish
