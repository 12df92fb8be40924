// Many small products at memory speed. A block brings GROUP pairs of matrices into shared memory,
// in their own order, and each thread sums TILE_M x TILE_N outputs of one product. An operand whose
// matrices lie back to back (its *_FLAT is 1) moves 16 bytes at a time; any other by elements.
// compile-check: 50-999 INPUT=f32 OUTPUT=f32 M=18 N=18 K=18 TILE_M=3 TILE_N=3 GROUP=7 THREADS=256 A_BY_ROWS=1 B_BY_ROWS=1 A_FLAT=1 B_FLAT=1 C_FLAT=1
// compile-check: 50-999 INPUT=f16 OUTPUT=f32 M=5 N=3 K=7 TILE_M=2 TILE_N=3 GROUP=80 THREADS=256 A_BY_ROWS=0 B_BY_ROWS=0 A_FLAT=0 B_FLAT=1 C_FLAT=0
#include "gemm/product.cuh"
#include "kernel/async.cuh"

using Sum = wide_t<INPUT>;
using vector = pack<uint32_t, 4>;

// GROUP matrices in shared memory. Where the size is a multiple of 32 bytes, each is followed by 16
// more, so that the threads of neighbouring products use different banks.
template <class T, int ROWS, int COLUMNS, bool BY_ROWS> struct matrix_group {
    static constexpr int SIZE = ROWS * COLUMNS;
    static constexpr int WIDTH = 16 / sizeof(T);
    static constexpr int PITCH = SIZE + (SIZE % (2 * WIDTH) == 0 ? WIDTH : 0);
    static constexpr int ROUNDS = (GROUP * SIZE / WIDTH + THREADS - 1) / THREADS;
    alignas(16) T item[GROUP * PITCH];

    DEVICE T &at(int matrix, int row, int column)
    {
        return item[matrix * PITCH + (BY_ROWS ? row * COLUMNS + column : column * ROWS + row)];
    }

    // The position-th element, as if the matrices lay back to back.
    DEVICE T &flat(int position)
    {
        return item[position + position / SIZE * (PITCH - SIZE)];
    }

    // Calls visit(round, shared, global) for this thread's vectors of a whole group.
    template <class Visit> DEVICE void each_vector(char *global, Visit visit)
    {
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            int index = round * THREADS + int(threadIdx.x);
            if (index < GROUP * SIZE / WIDTH)
                visit(round, reinterpret_cast<vector &>(flat(index * WIDTH)),
                      reinterpret_cast<vector *>(global)[index]);
        }
    }

    DEVICE void gather(const gn_product &product, int operand, int64_t first, int count)
    {
        const gn_matrix &source = product.matrix[operand];
#pragma unroll 4
        for (int position = threadIdx.x; position < count * SIZE; position += THREADS) {
            int within = position % SIZE;
            int row = BY_ROWS ? within / COLUMNS : within % ROWS;
            int column = BY_ROWS ? within % COLUMNS : within / ROWS;
            auto *data = reinterpret_cast<const T *>(
                gn_product_data(&product, operand, first + position / SIZE));
            flat(position) = data[row * source.row_stride + column * source.column_stride];
        }
    }
};

struct factors {
    matrix_group<INPUT, M, K, A_BY_ROWS> a;
    matrix_group<INPUT, K, N, B_BY_ROWS> b;

    // Both operands' loads are issued before either is stored.
    DEVICE void load(const gn_product &product, int64_t first, int count)
    {
        bool flat_a = A_FLAT && count == GROUP;
        bool flat_b = B_FLAT && count == GROUP;
        char *from_a = product.matrix[GN_GEMM_A].data + first * (M * K * sizeof(INPUT));
        char *from_b = product.matrix[GN_GEMM_B].data + first * (K * N * sizeof(INPUT));
        vector held_a[decltype(a)::ROUNDS + 1];
        vector held_b[decltype(b)::ROUNDS + 1];
        if (flat_a)
            a.each_vector(from_a, [&](int i, vector &, vector &global) { held_a[i] = global; });
        if (flat_b)
            b.each_vector(from_b, [&](int i, vector &, vector &global) { held_b[i] = global; });
        if (flat_a)
            a.each_vector(from_a, [&](int i, vector &shared, vector &) { shared = held_a[i]; });
        if (flat_b)
            b.each_vector(from_b, [&](int i, vector &shared, vector &) { shared = held_b[i]; });
        if (!flat_a)
            a.gather(product, GN_GEMM_A, first, count);
        if (!flat_b)
            b.gather(product, GN_GEMM_B, first, count);
    }
};

// A thread's outputs are neighbouring rows, and columns that are ACROSS apart.
constexpr int DOWN = (M + TILE_M - 1) / TILE_M;
constexpr int ACROSS = (N + TILE_N - 1) / TILE_N;
static_assert(GROUP * DOWN * ACROSS <= THREADS && TILE_M * TILE_N <= 32, "a thread for each tile");

extern "C" __global__ void __launch_bounds__(THREADS) tiny_gemm(GRID_CONSTANT gn_product product)
{
    __shared__ union {
        factors in;
        matrix_group<OUTPUT, M, N, true> out;
    } shared;
    int64_t first = int64_t(blockIdx.x) * GROUP;
    int count = int(min(product.batch - first, int64_t(GROUP)));
    follow_previous_kernel();
    shared.in.load(product, first, count);
    __syncthreads();

    int matrix = min(int(threadIdx.x / (DOWN * ACROSS)), GROUP - 1);
    int row = threadIdx.x / ACROSS % DOWN * TILE_M;
    int column = threadIdx.x % ACROSS;
    Sum sums[TILE_M][TILE_N] = {};
#pragma unroll
    for (int k = 0; k < K; k++) {
        Sum a[TILE_M];
        Sum b[TILE_N];
#pragma unroll
        for (int i = 0; i < TILE_M; i++) {
            a[i] = widen(shared.in.a.at(matrix, M % TILE_M ? min(row + i, M - 1) : row + i, k));
            a[i] = product.matrix[GN_GEMM_A].conjugate ? conjugate(a[i]) : a[i];
        }
#pragma unroll
        for (int j = 0; j < TILE_N; j++) {
            int place = column + j * ACROSS;
            b[j] =
                widen(shared.in.b.at(matrix, k, (j + 1) * ACROSS > N ? min(place, N - 1) : place));
            b[j] = product.matrix[GN_GEMM_B].conjugate ? conjugate(b[j]) : b[j];
        }
#pragma unroll
        for (int i = 0; i < TILE_M * TILE_N; i++)
            sums[i / TILE_N][i % TILE_N] =
                multiply_add(a[i / TILE_N], b[i % TILE_N], sums[i / TILE_N][i % TILE_N]);
    }

    uint32_t wanted = 0;
#pragma unroll
    for (int i = 0; i < TILE_M * TILE_N; i++)
        if (int(threadIdx.x) < count * DOWN * ACROSS && row + i / TILE_N < M &&
            column + i % TILE_N * ACROSS < N)
            wanted |= 1U << i;
    matrix_output<OUTPUT> output(product, first + matrix, 0, 0);
    output.finish<ACROSS>(row, column, sums, wanted);
    auto put = [&](auto place) {
#pragma unroll
        for (int i = 0; i < TILE_M * TILE_N; i++)
            if (wanted >> i & 1)
                place(row + i / TILE_N, column + i % TILE_N * ACROSS) =
                    narrow<OUTPUT>(sums[i / TILE_N][i % TILE_N]);
    };
    if (!C_FLAT || count < GROUP)
        return put(
            [&](int i, int j) -> OUTPUT & { return output.data[output.offset(GN_GEMM_C, i, j)]; });
    __syncthreads();
    put([&](int i, int j) -> OUTPUT & { return shared.out.at(matrix, i, j); });
    __syncthreads();
    shared.out.each_vector(product.matrix[GN_GEMM_C].data + first * (M * N * sizeof(OUTPUT)),
                           [](int, vector &from, vector &to) { to = from; });
}
