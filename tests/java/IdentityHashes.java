// An identity hash stays the same while its object moves, ages, is locked and is waited on.
// @javac -XDstringConcat=inline
// @options -Xmx32m
import java.util.HashSet;
import java.util.IdentityHashMap;

public class IdentityHashes implements Cloneable {
    static Object garbage;
    int payload;

    static Object make(int n) {
        if (n % 4 == 0) return new Object();
        if (n % 4 == 1) return new byte[n % 23];
        if (n % 4 == 2) return new Object[n % 1000 == 2 ? 40_000 : n % 5];
        var object = new IdentityHashes();
        object.payload = n;
        return object;
    }

    static int changed(Object[] objects, int[] hashes) {
        int count = 0;
        for (int n = 0; n < objects.length; n++) {
            if (hashes[n] != 0 && (objects[n].hashCode() != hashes[n] || System.identityHashCode(objects[n]) != hashes[n])) count++;
            if (objects[n] instanceof IdentityHashes object && object.payload != n) count++;
        }
        return count;
    }

    public static void main(String[] args) throws Exception {
        Object[] objects = new Object[12_000];
        int[] hashes = new int[objects.length];
        var map = new IdentityHashMap<Object, Integer>();
        for (int n = 0; n < objects.length; n++) objects[n] = make(n);
        // A third is hashed in each round: young, then older and locked, then old.
        for (int round = 0; round < 3; round++) {
            for (int n = round; n < objects.length; n += 3) {
                synchronized (objects[round == 1 ? n : 0]) {
                    hashes[n] = objects[n].hashCode();
                    if (n % 3000 < 3) objects[round == 1 ? n : 0].wait(1);
                }
                map.put(objects[n], n);
            }
            for (int i = 0; i < 20_000; i++) garbage = new long[100];
            System.out.println("changed by young collections: " + changed(objects, hashes));
            synchronized (objects[round]) {
                System.gc();
            }
            System.out.println("changed by a full collection: " + changed(objects, hashes));
        }
        var distinct = new HashSet<Integer>();
        long found = 0;
        int copied = 0;
        for (int n = 0; n < objects.length; n++) {
            distinct.add(hashes[n]);
            found += map.get(objects[n]);
            if (objects[n] instanceof IdentityHashes object && object.clone().hashCode() == hashes[n]) copied++;
        }
        System.out.println(found + ", well spread: " + (distinct.size() > 11_900) + ", clones have their own: " + (copied < 3));
        System.out.println(System.identityHashCode(null));
    }
}
