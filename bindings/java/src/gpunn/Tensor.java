package gpunn;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.ShortBuffer;
import java.util.Arrays;

/**
 * An array on a context's device. Its elements are read and written in row-major order, whatever
 * its strides. A view shares its tensor's memory, and needs no closing of its own.
 */
public final class Tensor implements AutoCloseable {
    static final int MAX_RANK = 8;

    final Type type;
    final long[] shape;
    final long[] strides;
    private final Context context;
    private final Memory.Block block;
    private final long offset;
    private final boolean isView;

    Tensor(Context context, Memory.Block block, Type type, long[] shape, long[] strides) {
        this(context, block, type, shape, strides, 0, false);
    }

    private Tensor(Context context, Memory.Block block, Type type, long[] shape, long[] strides,
                   long offset, boolean isView) {
        this.context = context;
        this.block = block;
        this.type = type;
        this.shape = shape;
        this.strides = strides;
        this.offset = offset;
        this.isView = isView;
    }

    public Type type() {
        return type;
    }

    public long[] shape() {
        return shape.clone();
    }

    /** In elements. */
    public long[] strides() {
        return strides.clone();
    }

    /** Where the first element is, for other libraries on the same device. */
    public long address() {
        return addressIn(context);
    }

    /** A view with two axes exchanged. A negative axis counts from the end. */
    public Tensor transpose(int axis, int otherAxis) {
        int first = index(axis);
        int second = index(otherAxis);
        Tensor view = view(shape(), strides(), 0);
        view.shape[first] = shape[second];
        view.shape[second] = shape[first];
        view.strides[first] = strides[second];
        view.strides[second] = strides[first];
        return view;
    }

    /** A view of the indices from {@code start} up to, but without, {@code end}. */
    public Tensor slice(int axis, long start, long end) {
        int at = index(axis);
        if (start < 0 || end < start || end > shape[at]) {
            throw new IndexOutOfBoundsException(start + " to " + end + " is not within axis " +
                                                axis + " of " + this);
        }
        Tensor view = view(shape(), strides(), start * strides[at]);
        view.shape[at] = end - start;
        return view;
    }

    /** A view of a row-major tensor with another shape. */
    public Tensor reshape(long... lengths) {
        if (!isRowMajor() || bytes(type, lengths) != bytes(type, shape)) {
            throw new IllegalArgumentException(this + " is not row-major with the elements of " +
                                               Arrays.toString(lengths));
        }
        return view(lengths.clone(), rowMajor(lengths), 0);
    }

    /** Fills the tensor from what remains of a buffer, whose position stays as it is. */
    public Tensor write(Buffer values) {
        long bytes = checkedBytes(type, shape, values);
        synchronized (context) {
            if (isRowMajor()) {
                GpunnException.check(
                    C.gpunn_memory_transfer(context.handle(), values, bytes, address()));
                return this;
            }
            try (Tensor dense = context.tensor(type, values, shape)) {
                return context.copy(dense, new Options().into(this));
            }
        }
    }

    /** Waits for the tensor, and fills what remains of a buffer, whose position stays as it is. */
    public <B extends Buffer> B read(B values) {
        long bytes = checkedBytes(type, shape, values);
        if (values.isReadOnly()) {
            throw new ReadOnlyBufferException();
        }
        synchronized (context) {
            if (isRowMajor()) {
                GpunnException.check(
                    C.gpunn_memory_transfer(context.handle(), address(), bytes, values));
                return values;
            }
            try (Tensor dense = context.empty(type, shape)) {
                return context.copy(this, new Options().into(dense)).read(values);
            }
        }
    }

    /** The elements of an F32 or a COMPLEX_F32 tensor. */
    public float[] toFloats() {
        return read(FloatBuffer.allocate(numbers())).array();
    }

    /** The elements of an F64 or a COMPLEX_F64 tensor. */
    public double[] toDoubles() {
        return read(DoubleBuffer.allocate(numbers())).array();
    }

    /** The elements of an I32 tensor. */
    public int[] toInts() {
        return read(IntBuffer.allocate(numbers())).array();
    }

    /** Gives the memory back. The tensor and its views cannot be used after that. */
    @Override
    public void close() {
        if (!isView) {
            context.release(block);
        }
    }

    @Override
    public String toString() {
        return type + Arrays.toString(shape);
    }

    long addressIn(Context user) {
        user.handle();
        if (user != context) {
            throw new IllegalArgumentException(this + " belongs to another context");
        }
        if (block.isClosed) {
            throw new IllegalStateException(this + " is closed");
        }
        return block.address + offset * type.bytes;
    }

    static long bytes(Type type, long[] shape) {
        long bytes = type.bytes;
        for (long length : shape) {
            boolean overflows = length > 0 && bytes > Long.MAX_VALUE / length;
            if (length < 0 || overflows || shape.length > MAX_RANK) {
                throw new IllegalArgumentException(
                    Arrays.toString(shape) + " has a negative length, over 8 axes or 2^63 bytes");
            }
            bytes *= length;
        }
        return bytes;
    }

    static long[] rowMajor(long[] shape) {
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            strides[axis] = stride;
            stride *= Math.max(shape[axis], 1);
        }
        return strides;
    }

    static long checkedBytes(Type type, long[] shape, Buffer values) {
        long bytes = bytes(type, shape);
        if (type.bytesIn(values) != bytes) {
            throw new IllegalArgumentException(type + Arrays.toString(shape) + " has " + bytes +
                                               " bytes, but the data has " +
                                               type.bytesIn(values));
        }
        if (type.bytes > 1 && orderOf(values) != ByteOrder.nativeOrder()) {
            throw new IllegalArgumentException("the buffer needs order(ByteOrder.nativeOrder())");
        }
        return bytes;
    }

    private static ByteOrder orderOf(Buffer values) {
        if (values instanceof FloatBuffer) {
            return ((FloatBuffer)values).order();
        }
        if (values instanceof DoubleBuffer) {
            return ((DoubleBuffer)values).order();
        }
        if (values instanceof IntBuffer) {
            return ((IntBuffer)values).order();
        }
        return values instanceof ShortBuffer ? ((ShortBuffer)values).order()
                                             : ((ByteBuffer)values).order();
    }

    private boolean isRowMajor() {
        long[] dense = rowMajor(shape);
        for (int axis = 0; axis < shape.length; axis++) {
            if (shape[axis] > 1 && strides[axis] != dense[axis]) {
                return false;
            }
        }
        return true;
    }

    private int numbers() {
        return Math.toIntExact(bytes(type, shape) / type.bytes * type.parts());
    }

    private int index(int axis) {
        if (axis < -shape.length || axis >= shape.length) {
            throw new IndexOutOfBoundsException(this + " has no axis " + axis);
        }
        return axis < 0 ? axis + shape.length : axis;
    }

    private Tensor view(long[] lengths, long[] steps, long shift) {
        return new Tensor(context, block, type, lengths, steps, offset + shift, true);
    }
}
