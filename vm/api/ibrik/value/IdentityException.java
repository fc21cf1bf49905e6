package ibrik.value;

/** Thrown on locking an instance of a {@link ValueType}, or on making a weak, soft or phantom reference to one. */
public class IdentityException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Makes one with no message. */
    public IdentityException() {}

    /**
     * Makes one with a message.
     *
     * @param message what needed an identity
     */
    public IdentityException(String message) {
        super(message);
    }
}
