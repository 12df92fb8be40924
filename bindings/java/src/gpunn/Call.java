package gpunn;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Lays out an array of gpunn_argument, followed by its strings, and makes a call by name. */
final class Call {
    // Offsets in gpunn_argument, and in the gpunn_tensor that is its value.
    private static final int KIND = 8, COUNT = 12, VALUE = 16, SIZE = 160;
    private static final int TYPE = 24, RANK = 28, SHAPE = 32, STRIDES = 96;

    private static final int NUMBERS = 1, INTEGERS = 2, WORD = 3, TENSOR = 4, RESULT = 5;
    private static final int MOST_ARGUMENTS = 32, LONGEST_WORD = 63;
    private static final Type[] TYPES = Type.values();

    private final Context context;
    private final ByteBuffer buffer =
        ByteBuffer.allocateDirect((MOST_ARGUMENTS + 1) * (SIZE + 2 * (LONGEST_WORD + 1)))
            .order(ByteOrder.nativeOrder());
    private final long address = Pointer.nativeValue(Native.getDirectBufferPointer(buffer));
    private int count;
    private int textEnd;

    Call(Context context) {
        this.context = context;
    }

    Results run(String name, Map<String, Object> values, String[] outputs) {
        count = 0;
        textEnd = MOST_ARGUMENTS * SIZE;
        long call = text(name);
        values.forEach(this::add);
        int first = count;
        Map<String, Tensor> results = new LinkedHashMap<>();
        for (String output : outputs) {
            if (!values.containsKey(output)) {
                start(output, RESULT, 0);
            }
        }
        if (count > first) {
            GpunnException.check(C.gpunn_dynamic_describe(call, address, count));
        }
        List<Tensor> made = new ArrayList<>();
        try {
            for (String output : outputs) {
                if (values.containsKey(output)) {
                    results.put(output, (Tensor)values.get(output));
                } else {
                    made.add(allocate((first + made.size()) * SIZE));
                    results.put(output, made.get(made.size() - 1));
                }
            }
            GpunnException.check(C.gpunn_dynamic_run(context.handle(), call, address, count));
        } catch (GpunnException failure) {
            made.forEach(Tensor::close);
            throw failure;
        }
        return new Results(results, made);
    }

    private void add(String name, Object value) {
        if (value instanceof Tensor) {
            Tensor tensor = (Tensor)value;
            int at = start(name, TENSOR, 0);
            buffer.putLong(at + VALUE, tensor.addressIn(context));
            buffer.putInt(at + TYPE, tensor.type.ordinal() + 1)
                .putInt(at + RANK, tensor.shape.length);
            putLongs(at + SHAPE, tensor.shape);
            putLongs(at + STRIDES, tensor.strides);
        } else if (value instanceof long[]) {
            long[] integers = (long[])value;
            putLongs(start(name, INTEGERS, integers.length) + VALUE, integers);
        } else if (value instanceof double[]) {
            buffer.putDouble(start(name, NUMBERS, 1) + VALUE, ((double[])value)[0]);
        } else {
            buffer.putLong(start(name, WORD, 0) + VALUE, text((String)value));
        }
    }

    /** Returns the new argument's offset. */
    private int start(String name, int kind, int length) {
        if (count == MOST_ARGUMENTS) {
            throw new IllegalArgumentException("a call takes at most " + count + " arguments");
        }
        int at = SIZE * count++;
        buffer.putLong(at, text(name)).putInt(at + KIND, kind).putInt(at + COUNT, length);
        return at;
    }

    /** No name is as long as the limit, so the library refuses a word that is cut. */
    private long text(String word) {
        long start = address + textEnd;
        byte[] bytes = word.getBytes(StandardCharsets.UTF_8);
        for (int i = 0; i < Math.min(bytes.length, LONGEST_WORD); i++) {
            buffer.put(textEnd++, bytes[i]);
        }
        buffer.put(textEnd++, (byte)0);
        return start;
    }

    private Tensor allocate(int at) {
        int rank = buffer.getInt(at + RANK);
        Tensor tensor = context.allocate(TYPES[buffer.getInt(at + TYPE) - 1],
                                         getLongs(at + SHAPE, rank), getLongs(at + STRIDES, rank));
        buffer.putLong(at + VALUE, tensor.address());
        return tensor;
    }

    /** The library refuses a count past the room for values. */
    private void putLongs(int at, long[] values) {
        for (int i = 0; i < Math.min(values.length, Tensor.MAX_RANK); i++) {
            buffer.putLong(at + i * Long.BYTES, values[i]);
        }
    }

    private long[] getLongs(int at, int length) {
        long[] values = new long[length];
        for (int i = 0; i < length; i++) {
            values[i] = buffer.getLong(at + i * Long.BYTES);
        }
        return values;
    }
}
