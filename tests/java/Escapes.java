// Objects that compiled code does without, makes late or does not lock: each is whole and itself wherever it shows.
import java.util.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.*;

public class Escapes {
    static final int TURNS = 20_000, LATE = TURNS - 500;
    static Object kept, other;

    static final class Cell {
        int number;
        long wide;
        volatile double real;
        byte narrow;
        Object link;

        Cell(int number) { this.number = number; }

        synchronized int add(int amount, int turn) {
            if (turn == LATE) System.out.println("held " + Thread.holdsLock(this) + " " + this);
            return number += amount;
        }

        synchronized int addTwice(int amount, int turn) { return add(amount, turn) + add(1000 / (turn - LATE - 7), 0); }

        @Override public String toString() { return number + "/" + wide + "/" + real + "/" + narrow + "/" + link; }
    }

    record Pair(long first, double second) {
        Pair plus(int amount) { return new Pair(first + amount, second + 0.5); }
    }

    static long rarely(int turn) {
        var cell = new Cell(turn);
        cell.narrow = (byte) turn;
        cell.real = turn / 4.0;
        var inner = new Cell(-turn);
        cell.link = inner;
        if (turn % 16 == 0) {
            kept = cell;
            cell.wide = turn;
            if (turn % 32 == 0) other = inner;
            inner.number++;
            return ((Cell) kept).wide + (kept == cell ? 1 : 0) + (other == cell.link ? 2 : 0) + kept.toString().hashCode();
        }
        if (turn % 16 == 1) return cell.toString().length();
        return cell.number + cell.narrow + inner.number;
    }

    /** It is still used after the rare path, so it must be one object on both. */
    static long rarelyThenUsed(int turn) {
        var cell = new Cell(turn);
        if (turn % 16 == 0) kept = cell;
        cell.number += 3;
        return cell.number + (turn % 16 == 0 ? ((Cell) kept).number : 0);
    }

    static long rarelyInLoop(int turn) {
        var cell = new Cell(0);
        for (int i = 0; i < 6; i++) {
            cell.number += i;
            if ((turn + i) % 64 == 0) {
                kept = cell;
                break;
            }
        }
        var again = new Cell(1);
        long same = 0;
        for (int i = 0; i < 3; i++) {
            if (turn % 8 == 0) {
                same += other == again ? 1 : 0;
                other = again;
            }
        }
        return same + ((Cell) kept).number;
    }

    static long carried(int turn) {
        var sum = new Pair(turn, 0);
        var before = new Pair(0, 0);
        for (int i = 0; i < turn % 9; i++) {
            before = sum;
            sum = i % 3 == 0 ? sum.plus(i) : sum.plus(-1);
            if (turn == LATE + 3) System.out.println(before + " " + sum);
        }
        if (turn % 10 == 0) return (kept = sum).hashCode();
        return sum.first() + before.first();
    }

    /** A phi and its input are two names for one object. */
    static long aliased(int turn) {
        var first = new Cell(1);
        var either = turn % 2 == 0 ? first : new Cell(2);
        either.number += 10;
        Cell left = new Cell(3), right = new Cell(4);
        for (int i = 0; i < turn % 5; i++) {
            left = i == 2 ? right : new Cell(i);
            left.number += 100;
        }
        return first.number + (either == first ? 1000 : 0) + 7 * left.number + 11 * right.number;
    }

    static long locked(int turn) {
        var cell = new Cell(turn);
        try {
            synchronized (cell) {
                for (int i = 0; i < 2; i++) cell.addTwice(i, turn);
                if (turn == LATE + 20) cell.notifyAll();
            }
        } catch (ArithmeticException expected) {
            System.out.println(expected.getStackTrace()[0].getMethodName() + " " + Thread.holdsLock(cell) + " " + cell);
        }
        if (turn == LATE + 40) System.out.println("held " + Thread.holdsLock(cell));
        return cell.number + new StringBuffer().append(turn % 10).length() + new AtomicLong(turn).get();
    }

    static long arrays(int turn) {
        byte[] bytes = {(byte) turn, 0, (byte) (turn >> 3)};
        char[] chars = {(char) -turn};
        boolean[] flags = {turn % 2 == 0, true};
        float[] floats = {turn, -0f};
        Object[] objects = {"text", null, bytes};
        long[] total = {0};
        IntConsumer add = amount -> total[0] += amount;
        for (int i = 0; i < 3; i++) add.accept(bytes[0] + chars[0] + i);
        bytes[1] += (byte) 200;
        if (turn == LATE || turn % 64 == 0) {
            kept = Arrays.deepToString(new Object[] {objects, chars, flags, floats, total}) + (objects[2] == bytes);
            return kept.hashCode();
        }
        return total[0] + bytes[1] + bytes[2] + (flags[0] ? 1 : 0) + (long) floats[0] + objects.length;
    }

    static final Integer[] INTEGERS = {-129, -128, 0, 127, 128, null};
    static final Long[] LONGS = {-128L, 127L, 128L, 1L << 32};

    static long boxes(int turn) {
        int number = turn % 300 - 150;
        Integer boxed = number, twin = number;
        Long wide = (long) number + (turn % 7 == 0 ? 1L << 32 : 0);
        Character letter = (char) number;
        Short small = (short) number;
        long same = boxed == INTEGERS[turn / 300 % INTEGERS.length] ? 1 : 0;
        same += wide == LONGS[turn / 300 % LONGS.length] ? 2 : 0;
        same += boxed == twin ? 4 : 0;
        if (turn % 50 == 0 || turn > LATE) {
            Object[] all = {boxed, wide, letter, small, boxed};
            Object[] fresh = {number, (long) wide, (char) number, (short) number, all[0]};
            for (int i = 0; i < all.length; i++) same = same * 3 + (all[i] == fresh[i] ? 1 : 0) + all[i].hashCode();
        }
        return same + boxed + wide + letter + small;
    }

    static long boxedSum(int turn) {
        Long sum = 0L;
        for (int i = 0; i < turn % 20; i++) sum += i;
        if (turn > LATE) return sum == Long.valueOf(sum.longValue()) ? 1 : 2;
        return sum;
    }

    static final Map<Integer, Integer> SQUARES = new HashMap<>();

    static long lookUp(int turn) {
        Integer key = turn * 7 % 400, found = SQUARES.get(key);
        if (found == null) SQUARES.put(key, found = key * key);
        return found;
    }

    static long thrown(int turn) {
        var cell = new Cell(turn);
        try {
            cell.wide = 5;
            if (turn % 100 == 0) throw new IllegalStateException(cell.toString());
            cell.wide = 10 / (turn - LATE - 1);
        } catch (IllegalStateException failure) {
            return failure.getMessage().hashCode() + failure.getStackTrace()[0].getLineNumber();
        } catch (ArithmeticException failure) {
            System.out.println(cell);
        }
        return cell.wide;
    }

    static long cyclic(int turn) {
        Cell first = new Cell(turn), second = new Cell(1);
        first.link = second;
        if (turn % 8 != 0) return ((Cell) first.link).number;
        second.link = first;
        if (turn > LATE) kept = second;
        return ((Cell) ((Cell) first.link).link).number;
    }

    static void report(String name, IntToLongFunction turn) {
        long total = 0;
        for (int i = 0; i < TURNS; i++) total = total * 31 + turn.applyAsLong(i);
        System.out.println(name + " " + total);
    }

    public static void main(String[] arguments) {
        report("rarely", Escapes::rarely);
        report("rarely, then used", Escapes::rarelyThenUsed);
        report("rarely in a loop", Escapes::rarelyInLoop);
        report("carried", Escapes::carried);
        report("aliased", Escapes::aliased);
        report("locked", Escapes::locked);
        report("arrays", Escapes::arrays);
        report("boxes", Escapes::boxes);
        report("boxed sum", Escapes::boxedSum);
        report("look up", Escapes::lookUp);
        report("thrown", Escapes::thrown);
        report("cyclic", Escapes::cyclic);
    }
}
