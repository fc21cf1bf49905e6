/**
 * Value types: objects without identity, which Ibrik stores inline and keeps in registers.
 *
 * <p>Mark a record or a final class with {@link ibrik.value.ValueType}, then keep its instances in
 * {@link ibrik.value.Flattenable} fields or in arrays from {@link ibrik.value.Values#newFlatArray}.
 *
 * <p>The same classes run on any other Java virtual machine, where values are ordinary objects.
 */
package ibrik.value;
