package ibrik.value;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Declares that a field or record component, whose type is a {@link ValueType}, is never null and may be stored inline.
 *
 * <p>On Ibrik the field starts as the type's {@linkplain Values#defaultValue default value}, and storing null throws
 * {@link NullPointerException}. A read that races with a write may see parts of both values, unless the field is
 * {@code volatile}.
 *
 * <p>Other virtual machines ignore this annotation, so a portable program assigns the field before it reads it.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.FIELD)
public @interface Flattenable {}
