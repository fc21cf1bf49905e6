/**
 * The Java side of native extensions: the objects that stand for their counted ones, and a view of how those are
 * collected.
 */
package ibrik.bridge;
