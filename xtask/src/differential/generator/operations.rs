//! The expressions of each type, as templates. Each has one result on every correct virtual machine: none shows the bits
//! of a NaN, an identity hash, the identity of a value or of a large box, or a function that `Math` may round its own way.

use super::types::Primitive::*;
use super::types::Type;

#[rustfmt::skip]
const WHOLE: &[&str] = &[
    "($Q + $Q)", "($Q + $Q)", "($Q - $Q)", "($Q * $Q)", "($Q & $Q)", "($Q | $Q)", "($Q ^ $Q)", "($Q ^ $Q)", "(- $Q)", "(~$Q)",
    "($Q << $I)", "($Q >> $I)", "($Q >>> $I)", "($Q << $k)", "($Q >> $k)", "($Q >>> $k)", "($Q * $k)", "($Q + $k)", "($Q & $k)",
    "($Q / $k)", "($Q % $k)", "($Q / ($Q | 1))", "($Q % ($Q | 1))", "($Q / ($! ? 0 : $Q | 1))", "($Q * 31 + $Q)",
    "(#Q++)", "(--#Q)", "(#Q += $Q)", "($Z ? $Q : $Q)", "($Q < $Q ? $Q : $Q)", "((@Q) $I)", "((@Q) $J)", "((@Q) $D)", "((@Q) $F)",
    "((@Q) $B)", "((@Q) $C)", "((@Q) $S)", "((@Q) $A[$x])", "((@Q) $X)",
];

#[rustfmt::skip]
const WHOLE_LIBRARY: &[&str] = &[
    "Math.min($Q, $Q)", "Math.max($Q, $Q)", "Math.abs($Q)", "Math.floorMod($Q, $Q | 1)", "Math.floorDiv($Q, (@Q) $k)",
    "Math.floorMod($Q, (@Q) $k)", "Math.addExact($Q >> ($! ? 0 : 1), $Q >> 1)", "Math.subtractExact($Q >> ($! ? 0 : 1), $Q >> 1)",
    "Math.multiplyExact($! ? $Q : (@Q) $S, (@Q) $S)", "Math.negateExact($! ? $Q : $Q | 1)", "Math.incrementExact($! ? $Q : $Q & -2)",
    "@X.rotateLeft($Q, $I)", "@X.rotateRight($Q, $k)", "@X.reverse($Q)", "@X.reverseBytes($Q)", "@X.highestOneBit($Q)",
    "@X.lowestOneBit($Q)", "((@Q) @X.bitCount($Q))", "((@Q) @X.numberOfLeadingZeros($Q))", "((@Q) @X.numberOfTrailingZeros($Q))",
    "((@Q) @X.signum($Q))", "((@Q) @X.compare($Q, $Q))", "((@Q) @X.compareUnsigned($Q, $Q))", "@X.divideUnsigned($Q, $Q | 1)",
    "@X.remainderUnsigned($Q, $Q | 2)", "@X.compress($Q, $Q)", "@X.expand($Q, $Q)", "((@Q) Math.multiplyHigh($J, $J))",
    "((@Q) Math.unsignedMultiplyHigh($J, $J))", "((@Q) Math.round($D))", "((@Q) Math.round($F))", "((@Q) Double.compare($D, $D))",
    "((@Q) Float.floatToIntBits($F))", "((@Q) Double.doubleToLongBits($D))", "((@Q) Integer.toUnsignedLong($I))",
    "((@Q) Short.reverseBytes($S))", "((@Q) Character.reverseBytes($C))", "((@Q) Math.clamp($J, -100, 1000))",
    "((@Q) Math.toIntExact($! ? $J : $I))",
];

#[rustfmt::skip]
const INT_OF_OBJECTS: &[&str] = &[
    "$H.apply(mood, $I)", "$H.apply(mood, $I)", "($H instanceof Base `1 ? `1.apply(mood, $I) : 0)", "((Base) $H).twice(mood, $I)", "$H.twice(mood, $I)",
    "$L.applyAsInt($I, $I)", "$L.applyAsInt($I, $I)", "((int) $N.digest())", "((int) $V.digest())", "((int) digestOf($O))",
    "($O instanceof Integer `1 ? `1 : $I)", "($O instanceof @N `1 ? `1.intField : $I)", "($O instanceof @V `1 ? (int) `1.digest() : $I)",
    "((int) (Integer) ($! ? $O : (Object) $I))", "$X.hashCode()", "$X.compareTo($X)", "$A.length", "$T.length()", "$T.hashCode()",
    "$T.indexOf($T)", "$T.indexOf($I & 127, $I & 7)", "$T.lastIndexOf('o')", "$T.compareTo($T)", "((int) $T.concat(\"ab\").charAt($! ? $I : 1))",
    "Arrays.hashCode($T.getBytes(StandardCharsets.UTF_8))", "Arrays.hashCode($T.toCharArray())",
    "$T.indexOf($C)", "$T.compareToIgnoreCase($T)", "Arrays.hashCode($T.getBytes(StandardCharsets.US_ASCII))", "((int) $H.digest())",
    "(switch ($I & 7) { case 0, 5 -> $I; case 1 -> $I; case 2, 3 -> $k; default -> $I; })", "new int[] {$I, $I, $I}[$! ? 3 : $I & 1]",
];

#[rustfmt::skip]
const REAL: &[&str] = &[
    "($Q + $Q)", "($Q + $Q)", "($Q - $Q)", "($Q * $Q)", "($Q * $Q + $Q)", "($Q / $Q)", "($Q / $k)", "($Q % 7.5f)", "($Q % $Q)", "(- $Q)", "((@Q) $I)",
    "((@Q) $J)", "((@Q) $F)", "((@Q) $D)", "((@Q) $A[$x])", "((@Q) $X)", "($Q < $Q ? $Q : $Q)", "(!($Q >= $Q) ? $Q : $Q)", "Math.abs($Q)",
    "Math.min($Q, $Q)", "Math.max($Q, $Q)", "((@Q) Math.sqrt(Math.abs($Q)))", "((@Q) Math.floor($Q))", "((@Q) Math.ceil($Q))",
    "((@Q) Math.rint($Q))", "Math.signum($Q)", "Math.copySign($Q, (@Q) $I)", "Math.fma($Q, $Q, $Q)", "((@Q) Float.intBitsToFloat($I))",
    "((@Q) Double.longBitsToDouble($J))", "((@Q) Float.float16ToFloat(Float.floatToFloat16($F)))",
];

const NARROW: &[&str] =
    &["((@Q) $I)", "((@Q) $I)", "((@Q) ($Q + $Q))", "((@Q) $J)", "((@Q) $D)", "(#Q += $I)", "((@Q) $X)"];

#[rustfmt::skip]
const BOOLEAN: &[&str] = &[
    "($I < $I)", "($I <= $I)", "($I > $I)", "($I == $I)", "($P < $P)", "($P >= $P)", "($P != $P)", "($J > $J)", "(!($D <= $D))", "($F > $F)",
    "(($I & 1) == 0)", "(($I & 3) != 0)", "(($J & 15) == 3)", "($I % 3 == 0)", "(Integer.compareUnsigned($I, $I) < 0)", "($Z && $Z)",
    "($Z || $Z)", "($Z ^ $Z)", "($Z & $Z)", "(!$Z)", "$?", "$?", "$?", "(!$?)", "$!", "($N == $N)", "($N.next == null)", "($A == $A)",
    "($H instanceof Shape1)", "($H.getClass() == Shape0.class)", "($O instanceof Number)", "($O instanceof Digested)", "$T.equals($T)",
    "$T.startsWith($T)", "$X.equals($X)", "(Integer.valueOf($B) == Integer.valueOf($I & 3))", "Double.isNaN($D)", "Float.isInfinite($F)",
    "Thread.holdsLock($N)",
];

#[rustfmt::skip]
const TEXT: &[&str] = &[
    "cut($T + $T)", "cut($T + $I)", "cut($T.concat($T))", "String.valueOf($I)", "Long.toString($J)", "Integer.toHexString($I)",
    "cut(new StringBuilder($T).append($C).append($J).toString())", "$T.concat(\"xyz\").substring($! ? $I : $I & 3)", "$T.replace('o', $C)",
    "new String($T.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8)", "cut($T.repeat($I & 3))", "$T.trim()", "new String($T.toCharArray())", "new String($T.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.ISO_8859_1)",
];

const NODE: &[&str] = &[
    "new Node($I, $J)",
    "new Node($I, $J)",
    "new Node($I, $J).linkTo($N)",
    "$N.following()",
    "$N.copy()",
    "($? ? new Node($I, $J) : $N)",
    "$H.pass(mood, $N)",
    "($O instanceof Node `1 ? `1 : $N)",
];

const SHAPE: &[&str] = &[
    "((Shape) new Shape0($I))",
    "shape($I, $I)",
    "shape($I, $I)",
    "($? ? (Shape) new Shape1($I) : $H)",
    "($? ? (Shape) new Shape2($I) : $H)",
    "($? && $Z ? (Shape) new Shape3($I) : $H)",
];

const OBJECT: &[&str] = &[
    "((Object) $X)",
    "((Object) $I)",
    "((Object) $N)",
    "((Object) $V)",
    "((Object) $T)",
    "((Object) $H)",
    "($? ? $O : $O)",
];
const ANY: &[&str] = &["($Z ? $Q : $Q)", "($? ? $Q : $Q)"];
const NULLABLE: &[&str] = &["($Z ? $Q : $Q)", "($? ? $Q : $Q)", "($? ? $Q : $Q)", "($! ? null : $Q)"];
const ARRAY: &[&str] = &["($? ? $Q : $Q)", "($? ? $Q : $Q)", "($! ? Arrays.copyOf($Q, $n - 3) : $Q)"];
const VALUE: &[&str] =
    &["($Z ? $Q : $Q)", "($O instanceof @Q `1 ? `1 : $Q)", "((@Q) Objects.requireNonNull((Object) $Q))"];

/// Lists of templates, each as likely as the next.
pub fn of(result: Type) -> &'static [&'static [&'static str]] {
    match result {
        Type::Primitive(Int) => &[WHOLE, WHOLE, WHOLE, WHOLE_LIBRARY, INT_OF_OBJECTS, INT_OF_OBJECTS],
        Type::Primitive(Long) => &[WHOLE, WHOLE, WHOLE, WHOLE_LIBRARY],
        Type::Primitive(Float | Double) => &[REAL],
        Type::Primitive(Byte | Char | Short) => &[NARROW],
        Type::Primitive(Boolean) => &[BOOLEAN],
        Type::Boxed(_) => &[&["@X.valueOf($P)"], &["((@X) $P)"], NULLABLE],
        Type::Text => &[TEXT, TEXT, NULLABLE],
        Type::Node => &[NODE, NODE, NULLABLE],
        Type::Shape => &[SHAPE, SHAPE, NULLABLE],
        Type::Object => &[OBJECT, OBJECT, NULLABLE],
        Type::Array(_) | Type::Nodes | Type::Shapes => &[ARRAY, NULLABLE],
        Type::Function | Type::Values(_) => &[ANY],
        Type::Value(_) => &[VALUE],
    }
}
