// Cholesky, LU, inverse and linear systems of small matrices, in registers.
//
// Lane l of a team holds rows l, l + LANES, ... A pivot's row is broadcast by shuffles, and rows
// are never moved: each remembers its place. Linear systems then substitute from shared memory.
// compile-check: 50-999 REAL=f32 TASK=0 PART=3 M=5 N=5 LANES=2 THREADS=128 ORDERS=9 TEAM_SIZE=38 WIDTH=1
// compile-check: 50-999 REAL=f64 TASK=1 PART=7 M=4 N=3 LANES=32 THREADS=128 ORDERS=526 TEAM_SIZE=32 WIDTH=1
// compile-check: 90-90 REAL=f32 TASK=2 PART=7 M=3 N=3 LANES=1 THREADS=128 ORDERS=10 TEAM_SIZE=15 WIDTH=1
// compile-check: 90-90 REAL=f32 TASK=3 PART=7 M=3 N=3 LANES=1 THREADS=128 ORDERS=8 TEAM_SIZE=15 WIDTH=2
#include "solve/team.cuh"

constexpr int HELD = held(M);
constexpr int PITCH = N | 1;
constexpr int SIZE = team_size(M * PITCH + 2 * K);
constexpr bool PIVOTS = TASK == GN_TASK_LU || TASK == GN_TASK_INVERSE || TASK == GN_TASK_GENERAL;

DEVICE real &entry(int team, int row, int column)
{
    return team_memory<SIZE>(team)[row * PITCH + column];
}

// The row that step k exchanged with row k.
DEVICE int &exchanged(int team, int k)
{
    return reinterpret_cast<int &>(entry(team, M, k));
}

// The row of a that was the pivot of step k.
DEVICE int &origin(int team, int k)
{
    return reinterpret_cast<int &>(entry(team, M, K + k));
}

DEVICE int row_of(int h)
{
    return h * LANES + member();
}

DEVICE bool exists(int h)
{
    return (h + 1) * LANES <= M || row_of(h) < M;
}

struct rows {
    real a[HELD][N];
    int place[HELD];
    real pivot[HELD];
    int status;

    // Rows past the last repeat it, and take no part.
    DEVICE rows()
    {
        real poison = 0;
#pragma unroll
        for (int h = 0; h < HELD; h++) {
            place[h] = exists(h) ? row_of(h) : -1;
#pragma unroll
            for (int j = 0; j < N; j++) {
                bool read = PART & GN_ABOVE || j < (h + 1) * LANES;
                a[h][j] = read ? entry(own_team(), exists(h) ? row_of(h) : M - 1, j) : 0;
                poison = read ? fma(a[h][j], real(0), poison) : poison;
            }
        }
        status = lanes_max<LANES>(poison == 0 ? GN_FINE : GN_NOT_FINITE);
        __syncwarp();
    }

    DEVICE void fail_if(bool broken)
    {
        status = broken ? max(status, gn_task_failure(TASK)) : status;
    }

    DEVICE void cholesky()
    {
#pragma unroll
        for (int k = 0; k < N; k++) {
            real diagonal = from_member(a[k / LANES][k], k % LANES);
            fail_if(!(diagonal > 0));
            real factor = any_reciprocal_root(diagonal);
#pragma unroll
            for (int h = k / LANES; h < HELD; h++)
                a[h][k] = row_of(h) >= k ? a[h][k] * factor : 0;
#pragma unroll
            for (int j = k + 1; j < N; j++) {
                real partner = from_member(a[j / LANES][k], j % LANES);
#pragma unroll
                for (int h = j / LANES; h < HELD; h++)
                    a[h][j] = fma(-a[h][k], partner, a[h][j]);
            }
        }
    }

    // Gives the place k to the largest entry of column k, and returns the lane that holds it.
    DEVICE int choose_pivot(int k)
    {
        candidate own = {0, 0};
#pragma unroll
        for (int h = 0; h < HELD; h++)
            if (place[h] >= k)
                own.challenge({magnitude_key(a[h][k]), uint32_t((M - place[h]) << 8 | row_of(h))});
        uint32_t tag = own.best<LANES>().tag;
        int from = M - int(tag >> 8);
#pragma unroll
        for (int h = 0; h < HELD; h++)
            place[h] = place[h] == from ? k : place[h] == k ? from : place[h];
        if (member() == 0)
            (TASK == GN_TASK_LU ? exchanged(own_team(), k) : origin(own_team(), k)) =
                TASK == GN_TASK_LU ? from : int(tag & 255);
        return int(tag % LANES);
    }

    // Gaussian elimination. For the inverse it is Gauss-Jordan: column k gives way to the column of
    // the identity that its pivot's row meets, and rows are divided by their pivots at the end.
    DEVICE void eliminate()
    {
        constexpr bool INVERTS = TASK == GN_TASK_INVERSE;
#pragma unroll
        for (int k = 0; k < K; k++) {
            int source = choose_pivot(k);
            auto of_pivot_row = [&](int j) {
                real value = a[0][j];
#pragma unroll
                for (int h = 1; h < HELD; h++)
                    value = choose(place[h] == k, a[h][j], value);
                return from_member(value, source);
            };
            real largest = of_pivot_row(k);
            fail_if(largest == 0);
            divisor divide(largest);
            real multiplier[HELD];
#pragma unroll
            for (int h = 0; h < HELD; h++) {
                bool changes = INVERTS ? place[h] != k : place[h] > k;
                multiplier[h] = changes ? divide(a[h][k]) : 0;
                pivot[h] = changes && k > 0 ? pivot[h] : largest;
                if (INVERTS)
                    a[h][k] = changes ? -multiplier[h] : 1;
                else
                    a[h][k] = changes ? multiplier[h] : a[h][k];
            }
#pragma unroll
            for (int j = INVERTS ? 0 : k + 1; j < N; j++) {
                if (j == k)
                    continue;
                real above = of_pivot_row(j);
#pragma unroll
                for (int h = 0; h < HELD; h++)
                    a[h][j] = fma(-multiplier[h], above, a[h][j]);
            }
        }
    }

    DEVICE void check_diagonal()
    {
        for (int i = member(); i < N && PART & GN_DIAGONAL; i += LANES)
            fail_if(entry(own_team(), i, i) == 0);
        status = int(lanes_max<LANES>(status));
    }

    // Puts the rows back in shared memory, each at its place.
    DEVICE void publish()
    {
        __syncwarp();
#pragma unroll
        for (int h = 0; h < HELD; h++) {
            divisor divide(TASK == GN_TASK_INVERSE ? pivot[h] : 1);
#pragma unroll
            for (int j = 0; j < N && exists(h); j++) {
                if constexpr (TASK == GN_TASK_INVERSE)
                    entry(own_team(), place[h], origin(own_team(), j)) = divide(a[h][j]);
                else
                    entry(own_team(), place[h], j) = a[h][j];
            }
        }
        __syncwarp();
        if (status != GN_FINE) {
#pragma unroll 1
            for (int i = member(); i < M * PITCH; i += LANES)
                entry(own_team(), 0, i) = not_a_number();
#pragma unroll 1
            for (int k = member(); k < K; k += LANES)
                exchanged(own_team(), k) = k;
        }
        __syncwarp();
    }
};

// Solves with the triangle that lies on SIDE of the diagonal, for WIDTH right-hand sides.
template <int SIDE, bool UNIT, bool TRANSPOSED> DEVICE void substitute(real (&x)[HELD][WIDTH])
{
    divisor divide[HELD];
#pragma unroll
    for (int h = 0; h < HELD; h++)
        divide[h] = divisor(exists(h) && !UNIT ? entry(own_team(), row_of(h), row_of(h)) : 1);
#pragma unroll
    for (int step = 0; step < N; step++) {
        int k = SIDE == GN_BELOW ? step : N - 1 - step;
        real solved[WIDTH];
#pragma unroll
        for (int c = 0; c < WIDTH; c++) {
            real &own = x[k / LANES][c];
            solved[c] = from_member(UNIT ? own : divide[k / LANES](own), k % LANES);
            own = member() == k % LANES ? solved[c] : own;
        }
#pragma unroll
        for (int h = 0; h < HELD; h++) {
            if (!exists(h) || !gn_part_holds(SIDE, row_of(h), k))
                continue;
            real factor =
                TRANSPOSED ? entry(own_team(), k, row_of(h)) : entry(own_team(), row_of(h), k);
#pragma unroll
            for (int c = 0; c < WIDTH; c++)
                x[h][c] = fma(-factor, solved[c], x[h][c]);
        }
    }
}

DEVICE void solve(const warp_share &share, int64_t begin, int64_t end, bool failed)
{
    const gn_stack &in = share.system.stack[GN_SOLVE_B];
    const gn_stack &out = share.system.stack[GN_SOLVE_RESULT];
    const real *b = share.matrix<real>(GN_SOLVE_B, own_team());
    real *result = share.matrix<real>(GN_SOLVE_RESULT, own_team());
#pragma unroll 1
    for (int64_t first = begin; first < end; first += WIDTH) {
        real x[HELD][WIDTH] = {};
        auto each = [&](auto visit) {
#pragma unroll
            for (int i = 0; i < HELD * WIDTH; i++)
                if (own_team() < share.count && exists(i / WIDTH) && first + i % WIDTH < end)
                    visit(x[i / WIDTH][i % WIDTH], row_of(i / WIDTH), first + i % WIDTH);
        };
        each([&](real &value, int row, int64_t column) {
            value = b[(PIVOTS ? origin(own_team(), row) : row) * in.row_stride +
                      column * in.column_stride];
        });
        __syncwarp();
        if constexpr (TASK == GN_TASK_TRIANGULAR) {
            substitute<PART & ~GN_DIAGONAL, !(PART & GN_DIAGONAL), false>(x);
        } else {
            substitute<GN_BELOW, PIVOTS, false>(x);
            substitute<GN_ABOVE, false, !PIVOTS>(x);
        }
        each([&](real &value, int row, int64_t column) {
            result[row * out.row_stride + column * out.column_stride] =
                failed ? not_a_number() : value;
        });
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) eliminate(GRID_CONSTANT gn_system system)
{
    constexpr bool SOLVES = TASK >= GN_TASK_GENERAL;
    [[maybe_unused]] int64_t columns = system.stack[GN_SOLVE_RESULT].columns;
    int64_t chunks = SOLVES ? max((columns + system.chunk - 1) / system.chunk, int64_t(1)) : 1;
    warp_share share(system, warp_share::this_warp() / chunks);
    follow_previous_kernel();
    if (share.count == 0)
        return;
    share.load<PART>([](int team, int i, int j) -> real & { return entry(team, i, j); });

    rows own;
    if constexpr (TASK == GN_TASK_TRIANGULAR) {
        own.check_diagonal();
    } else {
        if constexpr (PIVOTS)
            own.eliminate();
        else
            own.cholesky();
        own.publish();
    }

    int64_t begin = warp_share::this_warp() % chunks * system.chunk;
    if (begin == 0)
        share.report(own.status);
    if constexpr (SOLVES) {
        solve(share, begin, min(begin + system.chunk, columns), own.status != GN_FINE);
    } else {
        share.store<real, GN_SOLVE_RESULT, M, N>(
            [](int team, int i, int j) { return entry(team, i, j); });
        share.store<i32, GN_SOLVE_PIVOTS, 1, K>(
            [](int team, int, int k) { return exchanged(team, k); });
    }
}
