package gpunn;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.Map;

/**
 * A device, a stream, a cache of plans, and the tensors made there. On a GPU an operation does not
 * wait, but reading a tensor does. Threads that share a context take turns.
 */
public final class Context extends Operations implements AutoCloseable {
    /** How F32 is multiplied, in the order of gpunn_precision. */
    public enum Precision { DEFAULT, ACCURATE, IEEE, FAST }

    private final Memory memory;
    private final Call call;
    private long handle;

    /** The device that GPUNN_DEVICE names, else the first GPU, else the CPU. */
    public Context() {
        this("auto");
    }

    /** Opens "cuda", "cuda:N", "cpu" or "auto". */
    public Context(String device) {
        Loader.load();
        long[] created = {0};
        GpunnException.check(C.gpunn_context_create(device, 0, created));
        handle = created[0];
        memory = new Memory(handle);
        call = new Call(this);
    }

    /** "cpu" or "cuda:N". */
    public synchronized String device() {
        return C.gpunn_context_device(handle());
    }

    /** The card's name, or "CPU". */
    public synchronized String deviceName() {
        return C.gpunn_context_device_name(handle());
    }

    /** The method that the latest operation used. */
    public synchronized String lastMethod() {
        return C.gpunn_context_last_method(handle());
    }

    /** Why that method was chosen. */
    public synchronized String lastChoice() {
        return C.gpunn_context_last_choice(handle());
    }

    public synchronized void setPrecision(Precision precision) {
        GpunnException.check(C.gpunn_context_set_precision(handle(), precision.ordinal()));
    }

    /** Sends later work to another library's CUstream, or with 0 to the default stream. */
    public synchronized void setStream(long stream) {
        GpunnException.check(C.gpunn_context_set_stream(handle(), stream));
    }

    /** Waits for the context's work. */
    public synchronized void synchronize() {
        GpunnException.check(C.gpunn_context_synchronize(handle()));
    }

    /** A row-major tensor whose elements are not set. */
    public Tensor empty(Type type, long... shape) {
        return allocate(type, shape.clone(), Tensor.rowMajor(shape));
    }

    /** A row-major copy of what remains of a buffer. A direct one is the fastest. */
    public Tensor tensor(Type type, Buffer values, long... shape) {
        Tensor.checkedBytes(type, shape, values);
        return empty(type, shape).write(values);
    }

    /** An F32 copy. Without a shape it is a vector. */
    public Tensor tensor(float[] values, long... shape) {
        return tensor(Type.F32, FloatBuffer.wrap(values), orVector(shape, values.length));
    }

    /** An F64 copy. */
    public Tensor tensor(double[] values, long... shape) {
        return tensor(Type.F64, DoubleBuffer.wrap(values), orVector(shape, values.length));
    }

    /** An I32 copy, such as of labels. */
    public Tensor tensor(int[] values, long... shape) {
        return tensor(Type.I32, IntBuffer.wrap(values), orVector(shape, values.length));
    }

    /** On the CPU device, a row-major tensor that lies in what remains of a direct buffer. */
    public Tensor wrap(Type type, Buffer values, long... shape) {
        long bytes = Tensor.checkedBytes(type, shape, values);
        if (!values.isDirect() || values.isReadOnly() || !device().equals("cpu")) {
            throw new IllegalArgumentException(
                "only the CPU device can wrap a buffer, which must be direct and writable");
        }
        long unit = values instanceof ByteBuffer ? 1 : type.bytes / type.parts();
        long start = Pointer.nativeValue(Native.getDirectBufferPointer(values));
        Memory.Block block = new Memory.Block(start + unit * values.position(), bytes, values);
        return new Tensor(this, block, type, shape.clone(), Tensor.rowMajor(shape));
    }

    /** A tensor in another library's device memory, which must outlive its use. */
    public Tensor wrap(Type type, long address, long[] shape, long[] strides) {
        if (strides.length != shape.length) {
            throw new IllegalArgumentException("the shape and the strides differ in length");
        }
        Memory.Block block = new Memory.Block(address, Tensor.bytes(type, shape), null);
        return new Tensor(this, block, type, shape.clone(), strides.clone());
    }

    /** Waits for the context's work, and frees it with every tensor that is still open. */
    @Override
    public synchronized void close() {
        if (handle != 0) {
            memory.close();
            C.gpunn_context_destroy(handle);
            handle = 0;
        }
    }

    @Override
    synchronized Results run(String name, Map<String, Object> values, String[] outputs) {
        handle();
        return call.run(name, values, outputs);
    }

    synchronized long handle() {
        if (handle == 0) {
            throw new IllegalStateException("the context is closed");
        }
        return handle;
    }

    synchronized Tensor allocate(Type type, long[] shape, long[] strides) {
        handle();
        return new Tensor(this, memory.take(Tensor.bytes(type, shape)), type, shape, strides);
    }

    synchronized void release(Memory.Block block) {
        memory.release(block);
    }

    private static long[] orVector(long[] shape, int length) {
        return shape.length > 0 ? shape : new long[] {length};
    }
}
