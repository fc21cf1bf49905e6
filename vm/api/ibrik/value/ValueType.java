package ibrik.value;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Declares that the instances of a record or a final class have no identity.
 *
 * <p>All the instance fields must be final and no instance method may be synchronized. The class must extend
 * {@code Object} or be a record, and must not implement {@code Cloneable}.
 *
 * <p>On Ibrik, two instances are {@code ==} if their primitive fields have the same bits and their other fields are
 * {@code ==}, and {@link System#identityHashCode} agrees with that. Locking an instance, or making a
 * {@link java.lang.ref.Reference} to it, throws {@link IdentityException}. Other virtual machines ignore this annotation.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface ValueType {}
