import ibrik.value.Flattenable;
import ibrik.value.ValueType;
import ibrik.value.Values;

/** From a record to a flat array and flat fields. */
public class Particles {
    @ValueType
    record Vec(double x, double y, double z) {
        Vec plus(Vec other) {
            return new Vec(x + other.x, y + other.y, z + other.z);
        }
    }

    static class Body {
        long id;
        boolean visible;
    }

    static class Particle extends Body {
        @Flattenable Vec position = new Vec(0, 0, 0);
        String name;
        short charge;
    }

    public static void main(String[] arguments) {
        Vec[] positions = Values.newFlatArray(Vec.class, 1_000_000);
        System.out.println("flat: " + Values.isFlat(positions));
        System.out.println("at first: " + positions[0]);

        for (int i = 0; i < positions.length; i++) {
            positions[i] = positions[i].plus(new Vec(i, 1, 0));
        }
        var particle = new Particle();
        particle.position = positions[42];
        System.out.println("moved: " + particle.position);
        System.out.println("== compares contents: " + (particle.position == new Vec(42, 1, 0)));

        try {
            positions[0] = null;
            System.out.println("null: stored");
        } catch (NullPointerException refusal) {
            System.out.println("null: refused");
        }
    }
}
