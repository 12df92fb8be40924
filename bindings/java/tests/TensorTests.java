import gpunn.Context;
import gpunn.Options;
import gpunn.Report;
import gpunn.Tensor;
import gpunn.Type;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Memory, views, lifetimes and the diagnosis. */
final class TensorTests {
    static void addTo(Runner runner) {
        runner.test("views are read and written in row-major order", TensorTests::views);
        runner.test("buffers count from their position", TensorTests::buffers);
        runner.test("data that does not fit is refused", TensorTests::misfits);
        runner.test("what is closed cannot be used", TensorTests::closing);
        runner.test("threads take turns", TensorTests::threads);
        runner.test("the diagnosis is data", TensorTests::diagnosis);
    }

    private static void views(Context context) {
        Tensor matrix = context.tensor(new double[] {0, 1, 2, 3, 4, 5}, 2, 3);
        Runner.close(matrix.transpose(0, -1).toDoubles(), 0, 3, 1, 4, 2, 5);
        matrix.slice(1, 1, 2).write(DoubleBuffer.wrap(new double[] {7, 8}));
        Runner.close(matrix.reshape(6).slice(0, 1, 6).toDoubles(), 7, 2, 3, 8, 5);
        Tensor foreign = context.wrap(Type.F64, matrix.address(), new long[] {2}, new long[] {5});
        float[] narrow = context.copy(foreign, new Options().type(Type.F32)).toFloats();
        Runner.require(Arrays.equals(narrow, new float[] {0, 5}), Arrays.toString(narrow));
    }

    private static void buffers(Context context) {
        DoubleBuffer direct =
            ByteBuffer.allocateDirect(24).order(ByteOrder.nativeOrder()).asDoubleBuffer();
        for (DoubleBuffer buffer : new DoubleBuffer[] {DoubleBuffer.allocate(3), direct}) {
            buffer.put(1).put(1, 2).put(2, 3);
            Tensor tensor = context.tensor(Type.F64, buffer, 2);
            context.copy(tensor, new Options().set("scale", 2)).read(buffer);
            Runner.close(new double[] {buffer.get(0), buffer.get(1), buffer.get(2)}, 1, 4, 6);
        }
        if (context.device().equals("cpu")) {
            context.copy(context.tensor(new int[] {9}),
                         new Options().into(context.wrap(Type.F64, direct, 2)));
            Runner.close(new double[] {direct.get(0), direct.get(1), direct.get(2)}, 1, 9, 9);
        } else {
            Runner.fails(IllegalArgumentException.class, "CPU",
                         () -> context.wrap(Type.F64, direct, 2));
        }
    }

    private static void misfits(Context context) {
        Class<IllegalArgumentException> illegal = IllegalArgumentException.class;
        Runner.fails(illegal, "24 bytes, but the data has 20",
                     () -> context.tensor(new float[5], 2, 3));
        Runner.fails(illegal, "FloatBuffer", () -> context.tensor(new float[4]).toDoubles());
        Runner.fails(illegal, "nativeOrder",
                     () -> context.tensor(Type.F32, ByteBuffer.allocate(4)));
        Runner.fails(illegal, "negative", () -> context.empty(Type.F32, -1));
        Runner.fails(illegal, "2^63", () -> context.empty(Type.F32, 1L << 32, 1L << 32));
        Runner.fails(IndexOutOfBoundsException.class, "axis 0",
                     () -> context.empty(Type.F32, 2).slice(0, 1, 3));
        Runner.require(context.tensor(new float[0], 0, 3).toFloats().length == 0, "empty");
    }

    private static void closing(Context context) {
        Tensor tensor = context.tensor(new double[] {1, 2}), view = tensor.slice(0, 1, 2);
        view.close();
        Runner.close(view.toDoubles(), 2);
        tensor.close();
        tensor.close();
        Runner.fails(IllegalStateException.class, "closed", view::toDoubles);
        Runner.require(context.empty(Type.F64, 2).address() != context.empty(Type.F64, 2).address(),
                       "a block was handed out twice");
        Context other = new Context(context.device());
        Tensor stranger = other.tensor(new double[2]);
        Runner.fails(IllegalArgumentException.class, "another context",
                     () -> context.rfft(stranger));
        other.close();
        Runner.fails(IllegalStateException.class, "context is closed", stranger::toDoubles);
        stranger.close();
    }

    private static void threads(Context context) {
        IntStream.range(0, 200).parallel().forEach(i -> {
            try (Tensor a = context.tensor(new double[] {i}, 1, 1); Tensor c = context.gemm(a, a)) {
                Runner.close(c.toDoubles(), i * i);
            }
        });
    }

    private static void diagnosis(Context context) {
        boolean onGpu = !context.device().equals("cpu");
        Report report = onGpu ? Report.check("cuda") : Report.check();
        Runner.require(report.ok && report.json.contains("\"ok\": true"), report.findings);
        Runner.require(
            report.components.stream().anyMatch(part -> part.verified && !part.name.isEmpty()),
            report.json);
        Report strict = Report.check("cuda");
        Runner.require(strict.ok || strict.findings.get(0).severity == Report.Severity.ERROR &&
                                        strict.json.contains(strict.findings.get(0).code),
                       strict.json);
    }
}
