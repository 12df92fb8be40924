package gpunn;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;

/**
 * A context's blocks of device memory. Freeing one waits for the GPU, so the latest few are kept
 * for the next results of their size, which the stream orders after their last use.
 */
final class Memory {
    private static final int MOST_SPARE = 16;

    /** What tensors lie in. One that is not ours may have a holder, which keeps it alive. */
    static final class Block {
        final long address;
        final long bytes;
        final Object holder;
        boolean isClosed;

        Block(long address, long bytes, Object holder) {
            this.address = address;
            this.bytes = bytes;
            this.holder = holder;
        }
    }

    private final long context;
    private final Set<Block> used = new HashSet<>();
    private final Deque<Block> spare = new ArrayDeque<>();

    Memory(long context) {
        this.context = context;
    }

    Block take(long bytes) {
        Block block = new Block(address(bytes), bytes, null);
        used.add(block);
        return block;
    }

    private long address(long bytes) {
        for (Block block : spare) {
            if (block.bytes == bytes) {
                spare.remove(block);
                return block.address;
            }
        }
        long[] address = {0};
        if (C.gpunn_memory_allocate(context, bytes, address) != 0) {
            trim(0);
            GpunnException.check(C.gpunn_memory_allocate(context, bytes, address));
        }
        return address[0];
    }

    void release(Block block) {
        block.isClosed = true;
        if (used.remove(block)) {
            spare.addFirst(block);
            trim(MOST_SPARE);
        }
    }

    void close() {
        spare.addAll(used);
        used.clear();
        trim(0);
    }

    /** A fault of the device is for the next operation to report, not for a close. */
    private void trim(int most) {
        while (spare.size() > most) {
            C.gpunn_memory_free(context, spare.removeLast().address);
        }
    }
}
