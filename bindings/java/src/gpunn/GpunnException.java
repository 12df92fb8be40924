package gpunn;

/** A failure of libgpunn, with the library's message. */
public final class GpunnException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** In the order of gpunn_status, which starts at 1. */
    public enum Status {
        INVALID,
        UNSUPPORTED,
        NOT_INSTALLED,
        OUT_OF_MEMORY,
        DEVICE,
        NUMERICAL,
        NOT_PLANNED,
        /** A status of a later library. */
        OTHER
    }

    private final Status status;

    GpunnException(Status status, String message) {
        super(message);
        this.status = status;
    }

    public Status status() {
        return status;
    }

    /** Throws unless the status of a native call is success. */
    static void check(int status) {
        if (status != 0) {
            Status[] all = Status.values();
            throw new GpunnException(all[Math.min(status, all.length) - 1], C.gpunn_last_error());
        }
    }
}
