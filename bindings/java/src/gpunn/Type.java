package gpunn;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.ShortBuffer;

/** The type of a tensor's elements, in the order of gpunn_type, which starts at 1. */
public enum Type {
    F16(2, ShortBuffer.class),
    BF16(2, ShortBuffer.class),
    F32(4, FloatBuffer.class),
    F64(8, DoubleBuffer.class),
    /** Two floats, the real part first. */
    COMPLEX_F32(8, FloatBuffer.class),
    COMPLEX_F64(16, DoubleBuffer.class),
    I8(1, ByteBuffer.class),
    U8(1, ByteBuffer.class),
    I16(2, ShortBuffer.class),
    U16(2, ShortBuffer.class),
    I32(4, IntBuffer.class);

    /** Of one element. */
    public final int bytes;
    private final Class<? extends Buffer> holder;

    Type(int bytes, Class<? extends Buffer> holder) {
        this.bytes = bytes;
        this.holder = holder;
    }

    int parts() {
        return this == COMPLEX_F32 || this == COMPLEX_F64 ? 2 : 1;
    }

    /** What remains of a buffer of this type's numbers, or of plain bytes. */
    long bytesIn(Buffer buffer) {
        if (buffer instanceof ByteBuffer) {
            return buffer.remaining();
        }
        if (!holder.isInstance(buffer)) {
            throw new IllegalArgumentException("a tensor of " + this + " goes with a " +
                                               holder.getSimpleName() + " or an array like it");
        }
        return (long)buffer.remaining() * bytes / parts();
    }
}
